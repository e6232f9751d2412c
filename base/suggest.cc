#include "etforge/base/suggest.h"

#include <algorithm>
#include <cctype>
#include <vector>

#include "etforge/base/diagnostic_text.h"

namespace etforge {
namespace {

constexpr std::string_view kSuggestion = "did you mean `";

bool same_letter(char a, char b) {
  const auto fold = [](char c) {
    return c == '-' ? '_' : std::tolower(static_cast<unsigned char>(c));
  };
  return fold(a) == fold(b);
}

// Counts insertions, deletions, replacements and swaps of adjacent letters.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::vector<std::size_t>> cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                             cost[i - 1][j - 1] + (same_letter(a[i - 1], b[j - 1]) ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost[a.size()][b.size()];
}

}  // namespace

std::string suggest(std::string_view word, std::span<const std::string> candidates) {
  constexpr std::size_t kLongestWord = 200;
  if (word.size() > kLongestWord) return {};
  // Allow one typo for every three letters, but never a replacement of the whole word.
  std::size_t best = std::min(word.size(), std::max<std::size_t>(word.size() / 3, 1) + 1);
  const std::string* closest = nullptr;
  for (const std::string& candidate : candidates) {
    if (candidate.size() > kLongestWord) continue;
    const std::size_t distance = edit_distance(word, candidate);
    if (distance < best) {
      best = distance;
      closest = &candidate;
    }
  }
  return closest ? std::string(kSuggestion) + *closest + "`?" : "";
}

bool is_suggestion(std::string_view hint) { return hint.starts_with(kSuggestion); }

std::string suggest_or_list(std::string_view word, std::span<const std::string> candidates) {
  std::string hint = suggest(word, candidates);
  if (!hint.empty() || candidates.empty()) return hint;
  return "choose from " + join_words(candidates, "or");
}

}  // namespace etforge
