#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "etforge/analysis/compare/differences.h"
#include "etforge/base/diagnostic_text.h"

namespace etforge {
namespace {

using Causes = std::vector<Difference>;

// Shares of the work or the traffic below this are ignored.
constexpr double kNotablePart = 0.01;

void add_cause(Causes& causes, std::string what, const std::string& evidence) {
  std::string text = fmt::format("They differ in {}: {}.", what, evidence);
  causes.push_back({.what = std::move(what), .text = std::move(text)});
}

void compare_parameters(const Settings& a, const Settings& b, Causes& causes) {
  std::vector<std::string> changes;
  for (const auto& [name, value] : a) {
    const std::string* other = find_setting(b, name);
    // Figures are for one step, whichever and however many there are.
    if (other && *other != value && name != "steps" && name != "step")
      changes.push_back(fmt::format("{} is {} in A and {} in B", name, value, *other));
  }
  if (!changes.empty()) add_cause(causes, "parameters", fmt::to_string(fmt::join(changes, "; ")));
}

void compare_dtypes(const Profile& a, const Profile& b, Causes& causes) {
  const auto dtypes = [](const Profile& side) {
    std::vector<std::string> names;
    for (unsigned i = 0; i < kDataTypes; ++i) {
      if (side.matrix_flops_by_dtype.at(i) > 10 * kNotablePart * side.matrix_flops())
        names.emplace_back(name_of(static_cast<DataType>(i)));
    }
    return join_words(names);
  };
  if (a.matrix_flops() > 0 && b.matrix_flops() > 0 && dtypes(a) != dtypes(b))
    add_cause(causes, "the dtype",
              fmt::format("A computes in {}, and B in {}", dtypes(a), dtypes(b)));
}

// Returns the length, at indices `first` to `last` of the shapes, that accounts for the most FLOPs.
// Batched products are attention's or the experts', and count only if there are no others.
std::uint64_t common_side(const Profile& side, std::size_t first, std::size_t last) {
  std::map<std::uint64_t, std::pair<double, double>> flops;
  for (const auto& [shape, products] : side.forward_products) {
    for (std::size_t i = first; i <= last; ++i) {
      if (i > first && shape.at(i) == shape.at(first)) continue;
      auto& [plain, batched] = flops[shape.at(i)];
      (shape[0] == 1 ? plain : batched) += products.flops;
    }
  }
  return std::ranges::max_element(flops, {}, [](const auto& entry) { return entry.second; })->first;
}

std::string largest_only_in(const Profile& side, const Profile& other) {
  std::pair<double, std::string> largest;
  for (const auto& [shape, products] : side.forward_products) {
    if (products.flops > largest.first && !other.forward_products.contains(shape))
      largest = {products.flops,
                 fmt::to_string(fmt::join(std::span(shape).subspan(shape[0] == 1 ? 1 : 0), " x "))};
  }
  return largest.second;
}

double forward_flops(const Profile& side) {
  double flops = 0;
  for (const auto& [shape, products] : side.forward_products) flops += products.flops;
  return flops;
}

void compare_widths(const Profile& a, const Profile& b, Causes& causes) {
  std::vector<std::string> parts;
  if (const std::string only = largest_only_in(a, b); !only.empty())
    parts.push_back("A's largest product that B lacks is " + only);
  if (const std::string only = largest_only_in(b, a); !only.empty())
    parts.push_back("B's largest product that A lacks is " + only);
  // Equal FLOPs suggest fusion, as when one side has Q, K and V in one product.
  const bool is_same_work = std::abs(forward_flops(b) / forward_flops(a) - 1) < 1e-9;
  add_cause(
      causes,
      is_same_work ? "how products are fused or split" : "the layers' widths or how they are split",
      fmt::to_string(fmt::join(parts, ", and ")));
}

void compare_passes(const Profile& a, const Profile& b, Causes& causes) {
  if (a.forward_products.empty() || b.forward_products.empty()) return;
  const auto goes_back = [](const Profile& side) {
    return side.flops.at(static_cast<std::size_t>(OperatorClass::kMatmul)) >
           1.5 * forward_flops(side);
  };
  if (goes_back(a) != goes_back(b))
    add_cause(causes, "the passes",
              fmt::format("only {} has a backward pass, which a model leaves out with mode=forward",
                          goes_back(a) ? "A" : "B"));
}

// Another layout already changes a rank's tokens, widths and layers, so those are then not causes.
void compare_products(const Profile& a, const Profile& b, bool has_other_layout, Causes& causes) {
  if (a.forward_products.empty() || b.forward_products.empty()) return;
  const auto compare_side = [&](std::size_t first, std::size_t last, const char* what,
                                const char* as) {
    const std::uint64_t in_a = common_side(a, first, last);
    const std::uint64_t in_b = common_side(b, first, last);
    if (in_a != in_b)
      add_cause(causes, what,
                fmt::format("most matrix products have {} {} in A, and {} in B", as,
                            format_count(in_a), format_count(in_b)));
  };
  const std::size_t known = causes.size();
  compare_side(2, 3, "the hidden size", "a side of");
  if (has_other_layout) return;
  compare_side(1, 1, "the tokens in a pass", "a height of");

  const auto shape_of = [](const auto& entry) { return entry.first; };
  if (!std::ranges::equal(a.forward_products, b.forward_products, {}, shape_of, shape_of)) {
    if (causes.size() == known) compare_widths(a, b, causes);
    return;
  }
  const auto count = [](const Profile& side) {
    double all = 0;
    for (const auto& [shape, products] : side.forward_products) all += products.count;
    return all;
  };
  if (std::abs(count(b) / count(a) - 1) > kNotablePart) {
    add_cause(
        causes, "the number of layers, micro-batches or steps",
        fmt::format("they run the same matrix products forwards, A {:.6g} of them and B {:.6g}",
                    count(a), count(b)));
  }
}

std::vector<TransferKind> main_transfers(const Profile& side, double least_part = kNotablePart) {
  double all = 0;
  for (const auto& [kind, traffic] : side.traffic) all += traffic.bytes;
  std::vector<TransferKind> kinds;
  for (const auto& [kind, traffic] : side.traffic) {
    if ((kind.members > 1 || kind.type == NodeType::kSend) &&
        (traffic.has_unknown_size || traffic.bytes > least_part * all))
      kinds.push_back(kind);
  }
  return kinds;
}

void compare_layouts(const Profile& a, const Profile& b, Causes& causes) {
  // A single rank's file may not record the size of its job.
  const bool has_same_size = a.num_npus == b.num_npus || std::min(a.num_npus, b.num_npus) == 1;
  const auto has_all_of = [](const Profile& side, const Profile& other) {
    return std::ranges::includes(main_transfers(side, kNotablePart / 100), main_transfers(other));
  };
  if (has_same_size && has_all_of(a, b) && has_all_of(b, a)) return;
  const auto layout = [](const Profile& side) {
    std::vector<std::string> kinds;
    for (const TransferKind kind : main_transfers(side)) kinds.push_back(kind.text());
    return fmt::format("{} and uses {}", count_of(side.num_npus, "NPU"),
                       kinds.empty() ? "no transfer" : join_words(kinds));
  };
  add_cause(causes, "the layout", fmt::format("A has {}; B has {}", layout(a), layout(b)));
}

}  // namespace

std::vector<Difference> find_causes(const Comparison::Side& a, const Comparison::Side& b) {
  Causes causes;
  compare_layouts(a.profile, b.profile, causes);
  compare_products(a.profile, b.profile, !causes.empty(), causes);
  compare_passes(a.profile, b.profile, causes);
  compare_dtypes(a.profile, b.profile, causes);
  compare_parameters(a.parameters, b.parameters, causes);
  return causes;
}

}  // namespace etforge
