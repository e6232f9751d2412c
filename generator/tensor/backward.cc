// An input's gradient has the layout in which the operator read it, and is a partial sum wherever
// the work was split and the input was not. Gradients wait in that state until the operator that
// made the input needs them, so that those in one layout are added before any is communicated.
#include "etforge/generator/tensor/backward.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <span>

namespace etforge::language {
namespace {

using Way = GradientRule::Way;

class Deriver {
 public:
  Deriver(const ForwardGraph& forward_graph, bool defers_weights)
      : forward_graph_(forward_graph),
        result_{forward_graph.flow},
        flow_(result_.flow),
        weight_steps_(defers_weights ? result_.deferred : result_.steps) {
    for (const Step& step : forward_graph.steps) {
      if (!step.is_recomputed) continue;
      for (const BufferId id : step.writes) dropped_[id] = &step;
    }
  }

  Backward run() && {
    for (const BufferId id : forward_graph_.outputs) {
      if (!flow_.quantity_of(id).has_gradient) continue;
      result_.steps.push_back({.writes = {new_gradient(id, {flow_[id].layout.dims})}});
    }
    for (std::size_t i = forward_graph_.operations.size(); i-- > 0;) {
      const Operation& operation = forward_graph_.operations[i];
      const std::size_t first = result_.steps.size();
      flow_.site = operation.site;
      reverse(operation);
      for (Step& step : std::span(result_.steps).subspan(first))
        step.notes.is_captured = operation.notes.is_captured;
    }
    Step handed_on;
    for (const BufferId id : forward_graph_.inputs) {
      flow_.site = site_of_first_reader(id);
      if (const std::optional<BufferId> gradient = collect(id))
        handed_on.reads.push_back(*gradient);
    }
    result_.steps.push_back(std::move(handed_on));
    return std::move(result_);
  }

 private:
  SiteId site_of_first_reader(BufferId input) const {
    for (const Operation& operation : forward_graph_.operations) {
      if (operation.site == 0) break;
      for (const BufferId id : operation.inputs) {
        if (flow_[id].quantity == flow_[input].quantity) return operation.site;
      }
    }
    return 0;
  }

  BufferId add_gradient(BufferId of, Layout layout) {
    const Dataflow::Quantity& quantity = flow_.quantity_of(of);
    return flow_.add({quantity.name + ".grad", quantity.type.of_gradient()}, std::move(layout),
                     !quantity.weight);
  }

  BufferId new_gradient(BufferId of, Layout layout) {
    return waiting_[flow_[of].quantity].emplace_back(add_gradient(of, std::move(layout)));
  }

  BufferId sum(BufferId of, const std::vector<BufferId>& terms) {
    if (terms.size() == 1) return terms[0];
    const Layout layout = flow_[terms[0]].layout;
    const BufferId total = add_gradient(of, layout);
    const Flops flops = (layout.local_elements() * Fraction(terms.size() - 1)).rounded_up();
    Step step = compute_step(flow_.quantity_of(total).name + ".sum", flops,
                             flow_.bytes_of(terms) + flow_[total].bytes,
                             {.dtype = flow_.quantity_of(total).type.dtype,
                              .op = OperatorClass::kElementwise,
                              .pass = Pass::kBackward,
                              .shape = local_shape(layout)});
    step.site = flow_.site;
    step.reads = terms;
    step.writes = {total};
    result_.steps.push_back(std::move(step));
    return total;
  }

  // Converts a gradient to the type in which `reader` multiplies it.
  BufferId quantize(BufferId gradient, const Operation& reader) {
    const Fraction bytes_moved = reader.quantizes.value_or(Fraction(0));
    const Layout layout = flow_[gradient].layout;
    const std::string name = flow_.quantity_of(gradient).name;
    const BufferId narrow = flow_.add({name, flow_.quantity_of(reader.inputs[0]).type}, layout);
    Step step = compute_step(
        name + ".quantize", layout.local_elements().rounded_up(),
        (layout.local_elements() * bytes_moved).rounded_up(),
        {.op = OperatorClass::kElementwise, .pass = Pass::kBackward, .shape = local_shape(layout)});
    step.site = flow_.site;
    step.reads = {gradient};
    step.writes = {narrow};
    result_.steps.push_back(std::move(step));
    return narrow;
  }

  // Sums the pending gradients of `id` in its layout. The gradient of a partial sum is replicated.
  // The result stays a partial sum only on axes that a linear `reader` can pass through.
  std::optional<BufferId> collect(BufferId id, const Operation* reader = nullptr) {
    std::vector<BufferId> terms = std::move(waiting_[flow_[id].quantity]);
    if (terms.empty()) return std::nullopt;
    Layout layout{flow_[id].layout.dims};
    if (reader && reader->is_linear) {
      layout.partial = flow_[terms[0]].layout.partial - reader->work - reader->passing;
      for (const BufferId term : terms)
        layout.partial = layout.partial & flow_[term].layout.partial;
    }
    const bool quantizes = reader != nullptr && reader->quantizes.has_value();
    // A gradient that needs no more sums is quantized first, so that it travels in the narrow type.
    if (quantizes && terms.size() == 1 && flow_[terms[0]].layout.partial.empty())
      return flow_.reshard(quantize(terms[0], *reader), layout, Pass::kBackward, result_.steps);
    std::vector<BufferId> placed;
    while (!terms.empty()) {
      const Layout first = flow_[terms[0]].layout;
      const auto others = std::ranges::stable_partition(terms, [&](BufferId term) {
                            return flow_[term].layout.is_placed_like(first);
                          }).begin();
      placed.push_back(
          flow_.reshard(sum(id, {terms.begin(), others}), layout, Pass::kBackward, result_.steps));
      terms.erase(terms.begin(), others);
    }
    const BufferId total = sum(id, placed);
    return quantizes ? quantize(total, *reader) : total;
  }

  // Appends to `steps` what it takes to have these buffers again, if they were not saved.
  void restore(const std::vector<BufferId>& ids, Pass pass, Steps& steps) {
    // Each step waits here, marked, until those that make its inputs have been appended.
    struct Pending {
      const Step* step;
      Steps* list;
      bool has_inputs = false;
    };
    std::vector<Pending> pending;
    const auto ask_for = [&](const std::vector<BufferId>& wanted, Steps* list) {
      for (const BufferId id : wanted | std::views::reverse) {
        const auto dropped = dropped_.find(id);
        const std::optional<Step>& gather = forward_graph_.flow[id].gathered_by;
        // A gathered copy is too large to wait for the deferred steps, so they gather it
        // themselves.
        if (gather) {
          pending.push_back({&*gather, list});
        } else if (dropped != dropped_.end()) {
          pending.push_back({dropped->second, &result_.steps});
        }
      }
    };
    ask_for(ids, &steps);
    while (!pending.empty()) {
      const auto [step, list, has_inputs] = pending.back();
      if (restored_.contains({list, step})) {
        pending.pop_back();
      } else if (!has_inputs) {
        pending.back().has_inputs = true;
        ask_for(step->reads, list);
      } else {
        restored_.emplace(list, step);
        list->emplace_back(*step).notes.pass = step->is_recomputed ? Pass::kRecompute : pass;
        pending.pop_back();
      }
    }
  }

  // Runs a checkpoint's steps again.
  void rerun(std::span<const Step> steps) {
    for (const Step& step : steps) {
      std::vector<BufferId> dropped = step.reads;
      std::erase_if(dropped, [&](BufferId id) { return !dropped_.contains(id); });
      restore(dropped, Pass::kRecompute, result_.steps);
      result_.steps.emplace_back(step).notes.pass = Pass::kRecompute;
    }
  }

  void reverse(const Operation& operation) {
    const auto [first, end] = operation.rerun;
    rerun(std::span(forward_graph_.steps).subspan(first, end - first));
    std::vector<BufferId> incoming;
    for (const BufferId id : operation.outputs) {
      if (const std::optional<BufferId> gradient = collect(id, &operation))
        incoming.push_back(*gradient);
    }
    if (incoming.empty()) return;
    if (operation.gradients.empty()) {
      const BufferId input = operation.inputs[0];
      result_.steps.push_back({incoming, {new_gradient(input, flow_[input].layout)}});
      return;
    }

    std::vector<std::size_t> joint;
    for (std::size_t i = 0; i < operation.inputs.size(); ++i) {
      const BufferId input = operation.inputs[i];
      if (!flow_.quantity_of(input).has_gradient) continue;
      const Way way = operation.gradients[i].way;
      if (way == Way::kSame) waiting_[flow_[input].quantity].push_back(incoming[0]);
      if (way == Way::kOwn) add_node(operation, incoming[0], {i});
      if (way == Way::kJoint) joint.push_back(i);
    }
    if (!joint.empty()) add_node(operation, incoming[0], joint);
  }

  // Adds the node that computes the gradients of the inputs listed in `which`.
  void add_node(const Operation& operation, BufferId incoming,
                const std::vector<std::size_t>& which) {
    const GradientRule& rule = operation.gradients[which[0]];
    const BufferId first = operation.inputs[which[0]];
    const bool is_for_weight = rule.way == Way::kOwn && flow_.quantity_of(first).weight;
    Steps& steps = is_for_weight ? weight_steps_ : result_.steps;
    Annotations notes = operation.notes;
    notes.pass = is_for_weight ? Pass::kWeightGradient : Pass::kBackward;

    std::vector<BufferId> reads = operation.saved;
    if (rule.way == Way::kOwn) {
      // A product's gradient for one factor needs only the other.
      if (const auto own = std::ranges::find(reads, first);
          own != reads.end() && is_matrix(notes.op))
        reads.erase(own);
      if (notes.shape.size() == 4 && is_matrix(notes.op))
        std::swap(notes.shape[which[0] == 0 ? 2 : 1], notes.shape[3]);
    }
    restore(reads, notes.pass, steps);
    reads.push_back(incoming);
    std::vector<BufferId> writes;
    for (const std::size_t i : which) {
      Layout layout{flow_[operation.inputs[i]].layout.dims};
      layout.partial = (operation.work - layout.split_axes()) | flow_[incoming].layout.partial;
      if (i > 0) layout.partial |= operation.passing;
      writes.push_back(new_gradient(operation.inputs[i], std::move(layout)));
    }

    const Bytes bytes = operation.given_bytes.value_or(0) > 0
                            ? (Fraction(*operation.given_bytes) * rule.work).rounded_up()
                            : flow_.bytes_of(reads) + flow_.bytes_of(writes);
    std::string name = operation.name + (is_for_weight ? ".wgrad" : ".grad");
    Step step = compute_step(std::move(name), (Fraction(operation.flops) * rule.work).rounded_up(),
                             bytes, std::move(notes));
    step.site = flow_.site;
    step.reads = std::move(reads);
    step.writes = writes;
    steps.push_back(std::move(step));
    for (std::size_t i = 0; i < which.size(); ++i)
      return_to_weight(operation.inputs[which[i]], writes[i], steps);
  }

  // A weight that was gathered for the operator gets its gradient scattered back.
  void return_to_weight(BufferId input, BufferId gradient, Steps& steps) {
    const std::optional<std::size_t> which = flow_.quantity_of(input).weight;
    if (!which) return;
    Layout stored = forward_graph_.weights[*which].layout;
    if ((stored.split_axes() - flow_[input].layout.split_axes()).empty()) return;
    stored.partial = flow_[gradient].layout.partial - stored.split_axes();
    flow_.reshard(gradient, stored, Pass::kWeightGradient, steps);
  }

  const ForwardGraph& forward_graph_;
  Backward result_;
  Dataflow& flow_;
  Steps& weight_steps_;
  std::map<QuantityId, std::vector<BufferId>> waiting_;
  std::map<BufferId, const Step*> dropped_;  // With the step that makes each.
  std::set<std::pair<const Steps*, const Step*>> restored_;
};

}  // namespace

Backward derive_backward(const ForwardGraph& forward_graph, bool defers_weights) {
  return Deriver(forward_graph, defers_weights).run();
}

}  // namespace etforge::language
