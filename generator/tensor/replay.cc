#include "etforge/generator/tensor/replay.h"

#include <utility>

#include <fmt/format.h>

#include "etforge/generator/tensor/backward.h"

namespace etforge::language {

std::string_view name_of(Part part) {
  static constexpr std::array<std::string_view, kParts> kNames = {"inference", "forward",
                                                                  "backward", "inputs", "weights"};
  return kNames.at(static_cast<std::size_t>(part));
}

// A backward liveness analysis: a buffer lives from a write to the last read before the next write.
// That covers saving for the backward pass, recomputing and gathering again. On entry `is_live`
// marks the buffers that are live after the steps, and on return those that are live before them.
Tape::Plan Tape::plan(Steps steps, const Dataflow& flow, std::vector<bool>& is_live) {
  const auto count = [&](BufferId id, std::int64_t& total) {
    if (flow[id].is_counted && __builtin_add_overflow(total, flow[id].bytes, &total))
      memory_overflows();
  };
  is_live.resize(flow.size());
  Plan plan(steps.size());
  for (std::size_t i = steps.size(); i-- > 0;) {
    for (const BufferId id : steps[i].writes) {
      count(id, plan[i].allocates);
      if (!is_live[id]) count(id, plan[i].frees);
      is_live[id] = false;
    }
    for (const BufferId id : steps[i].reads) {
      if (!is_live[id]) count(id, plan[i].frees);
      is_live[id] = true;
    }
    plan[i].step = std::move(steps[i]);
  }
  pair_up(plan);
  Plan flat;
  for (Planned& planned : plan) {
    for (Step& other : std::exchange(planned.step.beside, {})) {
      other.notes = planned.step.notes;
      flat.push_back({.step = std::move(other), .runs_beside_next = true});
    }
    flat.push_back(std::move(planned));
  }
  return flat;
}

// Frameworks split a matrix operator and its collectives into pieces, and pipeline those. We model
// that by overlapping them, with the collectives first in the plan.
void Tape::pair_up(Plan& plan) {
  std::vector<Planned*> nodes;
  for (Planned& each : plan) {
    if (each.step.node.type != NodeType::kInvalid) nodes.push_back(&each);
  }
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const OperatorClass op = nodes[i]->step.notes.op;
    if (op != OperatorClass::kMatmul && op != OperatorClass::kAttention) continue;
    for (; i + 1 < nodes.size() && nodes[i + 1]->step.may_overlap; ++i)
      std::swap(nodes[i]->step, nodes[i + 1]->step);
    for (std::size_t j = i; j > 0 && nodes[j - 1]->step.may_overlap; --j)
      nodes[j - 1]->runs_beside_next = true;
  }
}

Bytes Tape::saved_bytes() {
  if (!plans_[static_cast<std::size_t>(Part::kForward)]) make_plans(Part::kForward);
  Bytes bytes = 0;
  for (const BufferId id : kept_) {
    if (forward_graph_.flow[id].is_counted) bytes += forward_graph_.flow[id].bytes;
  }
  return bytes;
}

void Tape::make_plans(Part part) {
  const auto plan_of = [&](Part which) -> std::optional<Plan>& {
    return plans_[static_cast<std::size_t>(which)];
  };
  std::vector<bool> is_live;
  if (part == Part::kInputs) {
    Backward halves = derive_backward(forward_graph_, true);
    halves.steps.insert(halves.steps.begin(), {.reads = kept_});
    plan_of(Part::kWeights) = plan(std::move(halves.deferred), halves.flow, is_live);
    plan_of(Part::kInputs) = plan(std::move(halves.steps), halves.flow, is_live);
    return;
  }
  if (part == Part::kForward) {
    Backward whole = derive_backward(forward_graph_, false);
    plan_of(Part::kBackward) = plan(std::move(whole.steps), whole.flow, is_live);
    for (BufferId id = 0; id < is_live.size(); ++id) {
      if (is_live[id]) kept_.push_back(id);
    }
  }
  Steps forward = {{.writes = forward_graph_.inputs}};
  forward.insert(forward.end(), forward_graph_.steps.begin(), forward_graph_.steps.end());
  forward.push_back({.reads = forward_graph_.outputs});
  plan_of(part) = plan(std::move(forward), forward_graph_.flow, is_live);
}

Tape::Plan& Tape::begin(Part part) {
  std::int64_t& awaiting = part == Part::kWeights ? awaiting_weights_ : awaiting_backward_;
  if (part > Part::kForward) --awaiting;
  if (part > Part::kForward && awaiting < 0) {
    throw Error(code::kBadTensor,
                fmt::format(R"(the tape's "{}" pass has no "{}" pass before it)", name_of(part),
                            name_of(part == Part::kWeights ? Part::kInputs : Part::kForward)));
  }
  if (part == Part::kForward) ++awaiting_backward_;
  if (part == Part::kInputs) ++awaiting_weights_;
  std::optional<Plan>& known = plans_[static_cast<std::size_t>(part)];
  if (!known) make_plans(part);
  return *known;
}

// `name` holds the prefix of the node's name, and is restored before returning.
void Tape::emit(Planned& planned, std::string& name, Emitter& emitter) {
  Step& step = planned.step;
  if (planned.allocates != 0) emitter.change_memory(MemoryKind::kActivations, planned.allocates);
  if (step.node.type != NodeType::kInvalid) {
    if (!planned.is_prepared || planned.stream != emitter.stream()) {
      if (step.node.is_collective()) step.node.link = emitter.link_to(Group(step.over.axis()));
      step.node.forms = standard_forms(step.node);
      step.notes.axis = step.axis_name;
      step.node.extras = emitter.extras_for(step.notes, {});
      planned.is_prepared = true;
      planned.stream = emitter.stream();
    }
    if (step.site != 0) [[unlikely]]
      emitter.note_site(step.site);
    name += step.name;
    emitter.emit(step.node, name);
    name.resize(name.size() - step.name.size());
  }
  if (planned.frees != 0) emitter.change_memory(MemoryKind::kActivations, -planned.frees);
}

std::span<Tape::Planned> Tape::emit_piece(std::span<Planned> steps, std::string& name,
                                          Emitter& emitter) {
  std::vector<NodeIndex> beside;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (steps[i].runs_beside_next) emitter.begin_async("");
    emit(steps[i], name, emitter);
    const Node& node = steps[i].step.node;
    if (steps[i].runs_beside_next) {
      std::ranges::copy(emitter.end_async(), std::back_inserter(beside));
    } else if (node.is_collective() || (!beside.empty() && node.type != NodeType::kInvalid)) {
      emitter.wait(beside);
      return steps.subspan(i + 1);
    }
  }
  return {};
}

std::size_t Tape::replay(std::span<const Run> runs, Emitter& emitter) {
  struct Lane {
    std::span<Planned> left;
    std::string name;
    std::vector<NodeIndex> tail;
  };
  std::vector<Lane> lanes;
  std::size_t steps = 0;
  for (const Run& run : runs) {
    lanes.push_back({run.tape->begin(run.part), run.prefix.empty() ? "" : run.prefix + '.'});
    steps += lanes.back().left.size();
  }
  const bool is_alone = lanes.size() == 1;
  while (std::ranges::any_of(lanes, [](const Lane& lane) { return !lane.left.empty(); })) {
    for (Lane& lane : lanes) {
      if (!is_alone) emitter.begin_async("");
      emitter.wait(lane.tail);
      lane.left = emit_piece(lane.left, lane.name, emitter);
      if (!is_alone) lane.tail = emitter.end_async();
    }
  }
  for (const Lane& lane : lanes) emitter.wait(lane.tail);
  return steps;
}

}  // namespace etforge::language
