#include "etforge/generator/tensor/axis_set.h"

#include <algorithm>

#include <fmt/format.h>

#include "etforge/base/diagnostic.h"

namespace etforge::language {

AxisSet::AxisSet(const Axis& axis) {
  std::vector<Axis::Digit> digits = axis.digits();
  std::ranges::sort(digits);
  for (const Axis::Digit digit : digits) append({digit.stride, digit.stride * digit.size});
}

Rank AxisSet::size() const {
  Rank product = 1;
  for (const Span span : spans_) product *= span.high / span.low;
  return product;
}

Axis AxisSet::axis() const {
  Axis joint;
  for (const Span span : spans_) joint = *joint.times(Axis(span.low, span.high / span.low));
  return joint;
}

bool AxisSet::covers(Rank stride) const {
  return std::ranges::any_of(spans_,
                             [&](Span span) { return span.low <= stride && stride < span.high; });
}

void AxisSet::append(Span span) {
  if (!spans_.empty() && spans_.back().high == span.low) {
    spans_.back().high = span.high;
  } else {
    spans_.push_back(span);
  }
}

AxisSet AxisSet::combine(const AxisSet& other, bool (*keep)(bool, bool)) const {
  if (other.empty()) return keep(true, false) ? *this : other;
  if (empty()) return keep(false, true) ? other : *this;
  std::vector<Rank> cuts;
  for (const AxisSet* set : {this, &other}) {
    for (const Span span : set->spans_) cuts.insert(cuts.end(), {span.low, span.high});
  }
  std::ranges::sort(cuts);
  AxisSet result;
  for (std::size_t i = 0; i + 1 < cuts.size(); ++i) {
    if (cuts[i + 1] % cuts[i] != 0) {
      throw Error(
          code::kBadMesh,
          fmt::format(
              "the ranks are cut both into runs of {} and into runs of {}, which do not nest",
              cuts[i], cuts[i + 1]),
          "choose sizes of which one divides the other");
    }
    if (cuts[i] != cuts[i + 1] && keep(covers(cuts[i]), other.covers(cuts[i])))
      result.append({cuts[i], cuts[i + 1]});
  }
  return result;
}

AxisSet AxisSet::operator|(const AxisSet& other) const {
  return combine(other, [](bool ours, bool theirs) { return ours || theirs; });
}

AxisSet AxisSet::operator&(const AxisSet& other) const {
  return combine(other, [](bool ours, bool theirs) { return ours && theirs; });
}

AxisSet AxisSet::operator-(const AxisSet& other) const {
  return combine(other, [](bool ours, bool theirs) { return ours && !theirs; });
}

}  // namespace etforge::language
