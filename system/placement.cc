#include "etforge/system/placement.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "etforge/base/diagnostic_text.h"
#include "etforge/base/hash.h"
#include "etforge/system/fabric_spec.h"

namespace etforge {
namespace {

// Reads numbers and ranges between white space or commas. A # starts a comment.
std::vector<Rank> parse_npus(std::string_view text, const std::string& name) {
  constexpr std::string_view kSeparators = " \t\r\n,";
  std::vector<Rank> npus;
  std::vector<bool> is_taken(kMostFabricNpus);
  for (std::size_t at = 0;
       (at = text.find_first_not_of(kSeparators, at)) != std::string_view::npos;) {
    const std::string_view word =
        text.substr(at, text.find_first_of(text[at] == '#' ? "\n" : " \t\r\n,#", at) - at);
    const auto fail = [&](std::string message) {
      throw Error(Diagnostic{.code = code::kBadSystem,
                             .message = std::move(message),
                             .location = locate(name, text, at, word.size())});
    };
    if (word[0] != '#') {
      const std::size_t dash = word.find('-');
      const std::optional<std::uint64_t> first = parse_unsigned(word.substr(0, dash));
      const std::optional<std::uint64_t> last =
          dash == std::string_view::npos ? first : parse_unsigned(word.substr(dash + 1));
      if (!first || !last || *first > *last || *last >= kMostFabricNpus)
        fail(fmt::format("`{}` is neither an NPU's number nor a range such as 8-15", word));
      for (auto npu = static_cast<Rank>(*first); npu <= *last; ++npu) {
        if (is_taken[npu]) fail(fmt::format("NPU {} is listed twice", npu));
        is_taken[npu] = true;
        npus.push_back(npu);
      }
    }
    at += word.size();
  }
  return npus;
}

}  // namespace

Placement Placement::read(const std::string& text, const Path& file, const Limits& limits) {
  if (bare_letters(text) == "packed") return {};
  if (bare_letters(text) == "random") return {Kind::kRandom};
  // A long list would be too long for a file's name.
  const bool is_list =
      !text.empty() && text.find_first_not_of("0123456789-, \n") == std::string::npos;
  if (is_list) return {Kind::kListed, parse_npus(text, "the placement")};
  if (!is_file(file))
    throw Error(code::kBadSystem, fmt::format("`{}` is neither packed, random nor a file", text),
                "a file lists the NPU of each rank in turn, as in `0-7 64-71`");
  return {Kind::kListed, parse_npus(read_text(file, limits), file.string())};
}

std::string Placement::text() const {
  if (kind == Kind::kListed) return fmt::format("{} ", fmt::join(listed, " "));
  return kind == Kind::kPacked ? "packed" : "random";
}

std::vector<Rank> Placement::npus_for(Rank ranks, Rank npus, Rank machine_size,
                                      std::uint64_t seed) const {
  if (kind == Kind::kListed) {
    if (listed.size() < ranks)
      throw Error(code::kBadShape,
                  fmt::format("the placement lists {}, but the job has {}",
                              count_of(listed.size(), "NPU"), count_of(ranks, "rank")));
    const auto is_named = [&](Rank rank) { return listed[std::size_t{2} * rank] == rank; };
    if (ranks > 1 && listed.size() == std::size_t{2} * ranks &&
        std::ranges::all_of(std::views::iota(Rank{0}, ranks), is_named))
      throw Error(code::kBadShape, "the placement seems to hold pairs of a rank and an NPU",
                  "list only the NPUs, in the order of the ranks");
    std::vector<Rank> chosen(listed.begin(), listed.begin() + ranks);
    if (const Rank highest = std::ranges::max(chosen); highest >= npus)
      throw Error(code::kBadShape,
                  fmt::format("the placement has NPU {}, but the fabric has only {}", highest,
                              count_of(npus, "NPU")),
                  "a fabric is as large as the job, unless it gives its `npus`");
    return chosen;
  }
  std::vector<Rank> machines(divide_up(npus, machine_size));
  std::iota(machines.begin(), machines.end(), 0);
  // A last machine that is not full keeps its place. std::shuffle would differ between libraries.
  for (Rank i = npus / machine_size; kind == Kind::kRandom && i > 1; --i)
    std::swap(machines[i - 1], machines[mix(mix(seed, npus), i) % i]);
  std::vector<Rank> chosen(ranks);
  for (Rank rank = 0; rank < ranks; ++rank)
    chosen[rank] = machines[rank / machine_size] * machine_size + rank % machine_size;
  return chosen;
}

}  // namespace etforge
