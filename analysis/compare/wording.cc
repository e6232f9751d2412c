#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "etforge/analysis/compare/differences.h"
#include "etforge/base/diagnostic_text.h"

namespace etforge {
namespace {

// Allows for the rounding errors in means, which are sums of doubles.
constexpr double kRounding = 1e-9;
constexpr double kLeastShown = 1e-5;

Total rounded(double value) { return static_cast<Total>(std::round(value)); }

// "3 all-reduces"
std::string counted(std::uint64_t count, const TransferKind& kind) {
  std::string noun(kind.type == NodeType::kRecv ? "receive" : kind.name());
  std::ranges::replace(noun, '_', '-');
  return count_of(count, noun);
}

std::string size_of(const CallDifference::Call& call) {
  return "of " + (call.bytes ? format_bytes(*call.bytes) : "unknown size");
}

// "of 32 KiB over 8 ranks"
std::string extent(const CallDifference::Call& call) {
  return size_of(call) +
         (call.kind.members == 0 ? "" : " over " + count_of(call.kind.members, "rank"));
}

std::string sentence_of(const CallDifference& difference) {
  const auto& [a, b] = difference.calls;
  const std::string calls = counted(difference.count, a.kind) + " " + extent(a);
  const std::string_view verb = difference.count == 1 ? "is" : "are";
  switch (difference.kind) {
    case CallDifference::Kind::kOnlyInA:
      return fmt::format("A has {} that B lacks", calls);
    case CallDifference::Kind::kOnlyInB:
      return fmt::format("B has {} that A lacks", calls);
    case CallDifference::Kind::kChanged:
      return fmt::format("{} in A {} {} in B", calls, verb,
                         a.kind == b.kind ? size_of(b) : extent(b));
    case CallDifference::Kind::kMoved:
      return fmt::format("{} {} in another place in B", calls, verb);
    case CallDifference::Kind::kOtherRanks:
      return fmt::format("{} {} with other ranks ({} in A; {} in B)", calls, verb,
                         difference.partners[0], difference.partners[1]);
  }
  return {};
}

std::string format_share(double share) {
  return share >= 10 ? format_count(rounded(100 * share)) + "%"
                     : fmt::format("{:.{}f}%", 100 * share, share < 0.001 ? 3 : 1);
}

}  // namespace

std::string format_change(double change) {
  if (std::isinf(change)) return "new";
  if (std::abs(change) < kLeastShown) return "=";
  const std::string size = format_share(std::abs(change));
  return (change < 0 ? "-" : "+") + size;
}

std::string Figure::text(std::size_t side) const {
  const std::optional<double>& value = values.at(side);
  if (!value) return "?";
  if (unit == Unit::kFlops) return format_flops(rounded(*value));
  if (unit == Unit::kBytes) return format_bytes(rounded(*value));
  if (unit == Unit::kNanoseconds) return format_time(std::llround(*value));
  return *value < 100 ? fmt::format("{:.3g}", *value) : format_count(rounded(*value));
}

double Figure::change() const {
  const auto& [a, b] = values;
  return !a || !b || *a == *b ? 0 : (*b - *a) / *a;
}

bool Deviation::exceeds(double tolerance) const { return size > tolerance + kRounding; }

std::string Deviation::text() const {
  return std::isinf(size) ? "only B has " + what
                          : fmt::format("they differ by {} in {}", format_share(size), what);
}

std::optional<Difference> describe_figure(Difference::Kind kind, const Figure& figure) {
  const double change = figure.change();
  if (std::abs(change) < kLeastShown) return std::nullopt;
  Difference difference{kind, figure.what};
  if (std::isinf(change) || change == -1) {
    const std::size_t side = change > 0 ? 1 : 0;
    difference.text =
        fmt::format("Only {} has {}: {}.", side == 0 ? "A" : "B", figure.what, figure.text(side));
  } else if (change > 2 || change < -2.0 / 3) {
    const std::size_t more = change > 0 ? 1 : 0;
    const double factor = change > 0 ? 1 + change : 1 / (1 + change);
    difference.text =
        fmt::format("{} has {} times the {}: {} to {}'s {}.", "AB"[more],
                    factor < 100 ? fmt::format("{:.3g}", factor) : format_count(rounded(factor)),
                    figure.what, figure.text(more), "BA"[more], figure.text(1 - more));
  } else {
    const char* const less = figure.unit == Figure::Unit::kNanoseconds ? "less" : "fewer";
    difference.text =
        fmt::format("B has {} {} {}: {} to A's {}.", format_share(std::abs(change)),
                    change > 0 ? "more" : less, figure.what, figure.text(1), figure.text(0));
  }
  return difference;
}

Difference describe_calls(const CallDifference& difference, std::size_t ranks_compared) {
  const std::vector<Rank>& ranks = difference.ranks;
  const std::string where =
      ranks.size() == ranks_compared
          ? ""
          : fmt::format(" on {} {}", ranks.size() == 1 ? "rank" : "ranks", format_ranks(ranks));
  return {Difference::Kind::kCalls, difference.calls[0].kind.text(),
          fmt::format("{}{}, {}{}.", sentence_of(difference), where,
                      difference.count > 1 ? "the first " : "", difference.place),
          ranks, difference.node};
}

std::string Comparison::verdict(double tolerance) const {
  const Deviation& largest = of_work_and_traffic;
  std::vector<std::string> causes;
  for (const Difference& difference : differences) {
    // Name the parameters as a cause only if the traces show no other.
    if (difference.kind == Difference::Kind::kCause &&
        (causes.empty() || difference.what != "parameters"))
      causes.push_back(difference.what);
  }
  if (largest.exceeds(tolerance)) {
    return causes.empty() ? fmt::format("A and B do not agree: {}.", largest.text())
                          : fmt::format("A and B differ in {}.", join_words(causes));
  }
  std::string text = largest.exceeds(0)
                         ? fmt::format("A and B agree in work and traffic, within {}",
                                       format_share(std::max(largest.size, kLeastShown)))
                         : "A and B have the same work and traffic";
  if (!causes.empty()) return fmt::format("{}, but differ in {}.", text, join_words(causes));
  const bool has_other_calls =
      std::ranges::count(differences, Difference::Kind::kCalls, &Difference::kind) > 0;
  return text + (has_other_calls ? ", but not call for call." : ", call for call.");
}

}  // namespace etforge
