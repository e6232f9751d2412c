#include "etforge/generator/tensor/dataflow.h"

namespace etforge::language {
namespace {

// The last leg takes the place of `whole`, and the others run beside it.
Step in_legs(const Step& whole, const std::vector<Dim::Leg>& legs) {
  Steps all;
  for (const Dim::Leg& leg : legs) {
    Step& step = all.emplace_back(
        Step{.name = whole.name, .node = whole.node, .notes = whole.notes, .site = whole.site});
    step.node.bytes = (Fraction(whole.node.bytes) * leg.share).rounded_up();
    step.over = leg.over;
    step.axis_name = leg.axis_name;
  }
  Step last = std::move(all.back());
  all.pop_back();
  last.reads = whole.reads;
  last.writes = whole.writes;
  last.beside = std::move(all);
  return last;
}

}  // namespace

BufferId Dataflow::add(Quantity quantity, Layout layout, bool is_counted) {
  quantities_.push_back(std::move(quantity));
  return add_copy(quantities_.size() - 1, std::move(layout), is_counted);
}

BufferId Dataflow::add_copy(QuantityId quantity, Layout layout, bool is_counted) {
  const Bytes bytes = quantities_[quantity].type.bytes_of(layout);
  buffers_.push_back({quantity, std::move(layout), bytes, is_counted});
  return quantities_[quantity].copies.emplace_back(buffers_.size() - 1);
}

Bytes Dataflow::bytes_of(const std::vector<BufferId>& ids) const {
  Total total = 0;
  for (const BufferId id : ids) total += buffers_[id].bytes;
  return Fraction(total).rounded_up();
}

Step Dataflow::step_for(const Move& move, BufferId from, BufferId to, Pass pass) const {
  Step step{{from}, {to}};
  if (!move.kind) return step;
  step.name = quantity_of(from).name + '.' + std::string(name_of(*move.kind));
  step.node = {.bytes = buffers_[move.kind == CollectiveKind::kAllGather ? to : from].bytes,
               .type = NodeType::kCollective,
               .kind = *move.kind};
  step.notes.pass = pass;
  step.site = site;
  step.over = move.over;
  step.axis_name = move.axis_name;
  step.may_overlap =
      move.kind != CollectiveKind::kAllToAll && (move.over - sharding_->overlap).empty();
  // Legs are sized by the tokens at their source, which are even whatever the loads.
  if (move.legs && !move.shares.empty() && !move.goes_to_owners)
    step.node.bytes = buffers_[to].bytes;
  if (move.legs) return in_legs(step, *move.legs);
  if (move.shares.empty()) return step;

  // Every member has the same amount to exchange, and divides it among the members by `shares`.
  const Fraction amount(buffers_[move.goes_to_owners ? from : to].bytes);
  std::vector<Bytes> by_member;
  by_member.reserve(move.shares.size());
  for (const Fraction& share : move.shares) by_member.push_back((amount * share).rounded_up());
  const std::vector<Bytes> own(by_member.size(), by_member[sharding_->index_on(move.over)]);
  step.notes.send_sizes = move.goes_to_owners ? by_member : own;
  step.notes.recv_sizes = move.goes_to_owners ? own : by_member;
  step.node.bytes = 0;
  for (const Bytes size : step.notes.send_sizes) step.node.bytes += size;
  return step;
}

BufferId Dataflow::reshard(BufferId id, const Layout& layout, Pass pass, Steps& steps) {
  const QuantityId quantity = buffers_[id].quantity;
  for (const BufferId copy : quantities_[quantity].copies) {
    if (buffers_[copy].layout.is_placed_like(layout)) return copy;
  }
  for (const Move& move : sharding_->moves(buffers_[id].layout, layout)) {
    const BufferId next = add_copy(quantity, move.result, move.kind || buffers_[id].is_counted);
    steps.push_back(step_for(move, id, next, pass));
    if (move.kind == CollectiveKind::kAllGather) buffers_[next].gathered_by = steps.back();
    id = next;
  }
  return id;
}

Step compute_step(std::string name, Flops flops, Bytes bytes, Annotations notes) {
  if (bytes == 0) return {};
  return {.name = std::move(name),
          .node = {.flops = flops,
                   .bytes = bytes,
                   .type = NodeType::kCompute,
                   .origin = DurationOrigin::kModelled},
          .notes = std::move(notes)};
}

std::vector<std::uint64_t> local_shape(const Layout& layout) {
  std::vector<std::uint64_t> shape;
  shape.reserve(layout.dims.size());
  for (const Dim& dim : layout.dims) shape.push_back(dim.local.rounded_up());
  return shape;
}

}  // namespace etforge::language
