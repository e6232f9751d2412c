// Sharding needs no rule for each operator. Each mesh axis splits at most one named dimension of
// the work; the first input that is split on it decides which, and weights go first. Every input
// then takes that split if it has the dimension, and is replicated if not. The output takes it too,
// or else is a partial sum.
#include "etforge/generator/tensor/forward_graph.h"

#include <algorithm>
#include <span>

#include <fmt/format.h>

#include "etforge/generator/values/number.h"

namespace etforge::language {
namespace {

// Returns the share of the weights that is read. A few tokens, say, read only some experts.
Fraction share_of_weights_read(const Layout& input) {
  Fraction share;
  for (const Dim& dim : input.dims) share = share * dim.used;
  return share;
}

}  // namespace

BufferId ForwardGraph::buffer_of(const Tensor& tensor) {
  if (const auto known = buffers_.find(tensor.id); known != buffers_.end()) return known->second;
  const bool is_input = tensor.role == Role::kActivation;
  const bool is_scoped = !is_input && tensor.role != Role::kShared && !scope.empty();
  const std::string name = is_scoped ? scope + "." + tensor.name : tensor.name;
  if (tensor.role == Role::kShared || is_scoped) {
    const auto first = std::ranges::find_if(weights, [&](const Tensor& other) {
      return other.role == tensor.role && other.name == name;
    });
    if (first != weights.end() && first->is_like(tensor)) return buffers_.at(first->id);
  }
  Dataflow::Quantity quantity{tensor.name, tensor.type, tensor.has_gradient};
  if (!is_input) {
    quantity.weight = weights.size();
    weights.emplace_back(tensor).name = name;
  }
  const BufferId id = flow.add(std::move(quantity), tensor.layout, is_input && !tensor.is_held);
  if (is_input) inputs.push_back(id);
  buffers_[tensor.id] = id;
  return id;
}

Tensor ForwardGraph::tensor_for(BufferId id) {
  Tensor tensor;
  tensor.id = ++next_id_;
  tensor.name = flow.quantity_of(id).name;
  tensor.layout = flow[id].layout;
  tensor.type = flow.quantity_of(id).type;
  tensor.has_gradient = flow.quantity_of(id).has_gradient;
  buffers_[tensor.id] = id;
  return tensor;
}

ForwardGraph::Assignment ForwardGraph::assign_axes(const OperatorCall& call,
                                                   const std::vector<BufferId>& ids) {
  Assignment assignment;
  AxisSet taken;
  for (const bool weights_choose : {true, false}) {
    for (const BufferId id : ids) {
      if (flow.quantity_of(id).weight.has_value() != weights_choose) continue;
      for (const Dim& dim : sharding_.settled(flow[id].layout).dims) {
        if (dim.split.empty() || std::ranges::count(call.whole, dim.name) > 0) continue;
        assignment[dim.name] |= dim.split - taken;
        taken |= dim.split;
      }
    }
  }
  return assignment;
}

// Splits a matrix product over the `spread` axes that it does not use yet. Returns those axes.
AxisSet ForwardGraph::spread(const OperatorCall& call, Assignment& assignment) const {
  AxisSet idle = sharding_.spread;
  for (const auto& [name, axes] : assignment) idle = idle - axes;
  if (call.kind != OperatorClass::kMatmul || idle.empty()) return {};
  for (const Tensor* input : call.inputs) {
    for (const Dim& dim : input->layout.dims) {
      if (std::ranges::count(call.whole, dim.name) > 0 ||
          !ShardingPlan::divides(dim, assignment[dim.name] | idle))
        continue;
      assignment[dim.name] |= idle;
      return idle;
    }
  }
  return {};
}

Layout ForwardGraph::layout_under(const Assignment& assignment, std::vector<Dim> dims) {
  for (Dim& dim : dims) {
    const auto axes = assignment.find(dim.name);
    dim = sharding_.split(dim, axes == assignment.end() ? AxisSet() : axes->second);
  }
  return {std::move(dims)};
}

Tensor ForwardGraph::apply(const OperatorCall& call) {
  Operation operation{.name = call.name, .gradients = call.gradients, .site = flow.site};
  for (const Tensor* input : call.inputs) operation.inputs.push_back(buffer_of(*input));
  AxisSet passing =
      call.is_sum || call.is_linear ? flow[operation.inputs[0]].layout.partial : AxisSet();
  for (const BufferId id : operation.inputs)
    passing =
        call.is_sum ? passing & flow[id].layout.partial : passing - flow[id].layout.split_axes();
  operation.is_linear = call.is_linear;
  operation.quantizes = call.quantizes;
  if (call.is_linear) operation.passing = passing;

  Assignment assignment;
  if (!call.is_local) assignment = assign_axes(call, operation.inputs);
  for (auto& [name, axes] : assignment) axes = axes - passing;
  const AxisSet added = call.is_local ? AxisSet() : spread(call, assignment);
  Layout output = call.is_local ? Layout{call.output} : layout_under(assignment, call.output);
  output.check();
  operation.work = output.split_axes();
  bool has_gradient = false;
  for (std::size_t i = 0; i < operation.inputs.size(); ++i) {
    BufferId& id = operation.inputs[i];
    Layout held = flow[id].layout;
    const AxisSet stays_partial = i == 0 || call.is_sum ? passing : AxisSet();
    held.partial = held.partial - stays_partial;
    Layout wanted = call.is_local ? sharding_.settled(held) : layout_under(assignment, held.dims);
    wanted.partial = stays_partial;
    id = flow.reshard(id, wanted, Pass::kForward, steps);
    operation.work |= wanted.split_axes();
    has_gradient = has_gradient || (flow.quantity_of(id).has_gradient &&
                                    call.gradients[i].way != GradientRule::Way::kNone);
  }
  for (const BufferId id : operation.inputs) {
    if (const std::optional<std::size_t> which = flow.quantity_of(id).weight)
      weights[*which].summed_over |= operation.work - weights[*which].layout.split_axes();
  }

  const AxisSet contracted = operation.work - output.split_axes();
  const Fraction elements = output.local_elements();
  operation.flops = (call.flops * elements / Fraction(contracted.size())).rounded_up();
  if (call.bytes) operation.given_bytes = (*call.bytes * elements).rounded_up();
  operation.notes = {.dtype = call.precision, .op = call.kind, .pass = Pass::kForward};
  if (!is_matrix(call.kind)) operation.notes.shape = local_shape(output);
  describe(call, assignment, operation);
  output.partial = contracted | passing;
  BufferId result = flow.add({call.name, call.type, has_gradient && !call.type.is_index}, output);
  operation.outputs = {result};
  emit(call, operation);
  operations.push_back(std::move(operation));

  if (!added.empty()) {
    for (Dim& dim : output.dims) dim = sharding_.split(dim, dim.split - added);
    output.partial = output.partial - added;
    result = flow.reshard(result, output, Pass::kForward, steps);
  }
  return tensor_for(result);
}

// Notes what a matrix operator's kernel is like on this rank.
void ForwardGraph::describe(const OperatorCall& call, const Assignment& assignment,
                            Operation& operation) {
  if (call.shape.empty()) return;
  std::vector<Fraction> sizes;
  sizes.reserve(call.shape.size());
  for (const std::vector<Dim>& group : call.shape)
    sizes.push_back(layout_under(assignment, group).local_elements());
  const Layout& first = flow[operation.inputs[0]].layout;
  const Layout& second = flow[operation.inputs[operation.inputs.size() > 1 ? 1 : 0]].layout;
  Annotations& notes = operation.notes;
  notes.is_grouped = call.kind == OperatorClass::kMatmul && !call.shape[0].empty() &&
                     flow.quantity_of(operation.inputs.back()).weight &&
                     std::ranges::count(call.shape[1], Dim::Fit::kAverage, &Dim::fit) > 0;
  if (notes.is_grouped) {
    const Fraction used = share_of_weights_read(first);
    sizes[0] = sizes[0] * used;
    sizes[1] = sizes[1] / used;
  }
  for (const Fraction& size : sizes) notes.shape.push_back(size.rounded_up());
  // Attention's inputs are [batch, positions, heads, features]. A latent has no heads.
  const auto heads_of = [](const Layout& layout) {
    return layout.dims.size() == 4 ? layout.dims[2].local.rounded_up() : 1;
  };
  if (call.kind == OperatorClass::kAttention && first.dims.size() == 4)
    notes.attention = {heads_of(first), heads_of(second), call.window};
}

// Adds the operator's node, and notes what it saves.
void ForwardGraph::emit(const OperatorCall& call, Operation& operation) {
  std::vector<BufferId> writes = operation.outputs;
  for (const std::size_t i : call.saved_inputs) operation.saved.push_back(operation.inputs[i]);
  if (call.saves_output) operation.saved.push_back(writes[0]);
  if (call.extra_saved != Fraction(0)) {
    Layout extra = flow[writes[0]].layout;
    extra.dims.push_back({.local = call.extra_saved});
    writes.push_back(flow.add({.type = {DataType::kInt8}}, std::move(extra)));
    operation.saved.push_back(writes.back());
  }
  if (saves_tensors()) kept_.insert(kept_.end(), operation.saved.begin(), operation.saved.end());

  Total bytes = flow.bytes_of(writes);
  for (const BufferId id : operation.inputs) {
    const Fraction share = flow.quantity_of(id).weight
                               ? share_of_weights_read(flow[operation.inputs[0]].layout)
                               : Fraction();
    bytes += (Fraction(flow[id].bytes) * share).rounded_up();
  }
  steps.push_back(compute_step(call.name, operation.flops,
                               operation.given_bytes.value_or(Fraction(bytes).rounded_up()),
                               operation.notes));
  steps.back().site = operation.site;
  steps.back().reads = operation.inputs;
  steps.back().writes = std::move(writes);
}

Tensor ForwardGraph::reshard(const Tensor& tensor, const Layout& layout) {
  return tensor_for(flow.reshard(buffer_of(tensor), layout, Pass::kForward, steps));
}

// Returns the layout of one part of a split(). A sharded dimension keeps its axes if the part has
// it too. Otherwise they go to the dimension that renames it, or to the first new one.
Layout ForwardGraph::part_of(const Layout& whole, std::vector<Dim> dims) {
  Layout part = layout_under({}, std::move(dims));
  part.check();
  const auto is_new = [&](const Dim& dim) { return whole.find(dim.name) == nullptr; };
  for (std::size_t i = 0; i < whole.dims.size(); ++i) {
    const Dim& old = whole.dims[i];
    if (old.split.empty()) continue;
    auto heir = std::ranges::find(part.dims, old.name, &Dim::name);
    const bool is_renamed =
        i < part.dims.size() && is_new(part.dims[i]) && part.dims[i].size == old.size;
    if (heir == part.dims.end())
      heir = is_renamed ? part.dims.begin() + static_cast<std::ptrdiff_t>(i)
                        : std::ranges::find_if(part.dims, is_new);
    if (heir == part.dims.end())
      throw Error(code::kBadTensor,
                  fmt::format("no new dimension can take the split of `{}`", old.to_text()));
    // Copy the old dimension, because the padding rule refers to its old name.
    if (heir->size == old.size && heir->split.empty()) {
      const std::string name = heir->name;
      *heir = old;
      heir->name = name;
    } else {
      *heir = sharding_.split(*heir, heir->split | old.split);
    }
  }
  return part;
}

std::vector<Tensor> ForwardGraph::split(const Tensor& tensor,
                                        const std::vector<std::vector<Dim>>& parts) {
  const Layout whole = sharding_.settled(tensor.layout);
  const BufferId source = flow.reshard(buffer_of(tensor), whole, Pass::kForward, steps);
  Operation operation{.name = tensor.name, .inputs = {source}, .site = flow.site};
  std::vector<Tensor> tensors;
  Value elements = Value::integer(0);
  for (const std::vector<Dim>& dims : parts) {
    const Layout part = part_of(whole, dims);
    elements = calculate(Operator::kAdd, elements, part.elements().to_value());
    operation.outputs.push_back(
        flow.add({tensor.name, tensor.type, tensor.has_gradient}, part, flow[source].is_counted));
    tensors.push_back(tensor_for(operation.outputs.back()));
  }
  if (Fraction::of(elements, "") != whole.elements()) {
    throw Error(code::kBadTensor,
                fmt::format("{} has {} elements, but the new dimensions have {}", tensor.to_text(),
                            format_number(whole.elements().to_value()), format_number(elements)));
  }
  // A view is not saved if its source is not.
  const Step* maker = step_that_writes(source);
  steps.push_back({.reads = operation.inputs,
                   .writes = operation.outputs,
                   .is_recomputed = maker && maker->is_recomputed});
  operations.push_back(std::move(operation));
  return tensors;
}

bool ForwardGraph::saves_tensors() const {
  return std::ranges::all_of(
      regions_, [](const Region& region) { return region.treatment == Treatment::kCaptured; });
}

Step* ForwardGraph::step_that_writes(BufferId id) {
  const auto found = std::find_if(steps.rbegin(), steps.rend(), [&](const Step& step) {
    return std::ranges::count(step.writes, id) > 0;
  });
  return found == steps.rend() ? nullptr : &*found;
}

void ForwardGraph::begin_region(Treatment treatment) {
  regions_.push_back({treatment, steps.size(), operations.size()});
}

// Of nested regions that recompute, only the outermost has an effect.
void ForwardGraph::end_region() {
  const Region region = regions_.back();
  regions_.pop_back();
  const std::span own_steps = std::span(steps).subspan(region.first_step);
  const std::span own_operations = std::span(operations).subspan(region.first_operation);
  if (region.treatment == Treatment::kCaptured) {
    for (Step& step : own_steps) step.notes.is_captured = true;
    for (Operation& operation : own_operations) operation.notes.is_captured = true;
  } else if (saves_tensors() && region.treatment == Treatment::kRecomputed) {
    for (Step& step : own_steps) step.is_recomputed = !step.is_kept;
  } else if (saves_tensors() && !own_operations.empty()) {
    operations.back().rerun = {region.first_step, steps.size()};
  }
}

Tensor ForwardGraph::keep(const Tensor& tensor) {
  const BufferId id = buffer_of(tensor);
  if (Step* step = step_that_writes(id)) {
    step->is_kept = true;
    step->is_recomputed = false;
  }
  return tensor_for(id);
}

bool ForwardGraph::is_recomputed(const Tensor& tensor) {
  const Step* step = step_that_writes(buffer_of(tensor));
  return step != nullptr && step->is_recomputed;
}

Tensor ForwardGraph::add_output(const Tensor& tensor) {
  outputs.push_back(buffer_of(tensor));
  Tensor output = tensor_for(outputs.back());
  output.name = "input";  // The next tape sees it as its input.
  output.is_held = std::ranges::count(kept_, outputs.back()) > 0;
  return output;
}

}  // namespace etforge::language
