#include "support/models.h"

#include <sstream>

namespace etforge::test {

InputOptions options_for(Rank num_npus, const std::string& settings) {
  InputOptions options{.num_npus = num_npus};
  std::istringstream words(settings);
  for (std::string word; words >> word;)
    options.settings.emplace_back(word.substr(0, word.find('=')), word.substr(word.find('=') + 1));
  return options;
}

Stats stats_of(const std::string& name, Rank num_npus, const std::string& settings) {
  return measure(Input::load(name, options_for(num_npus, settings)).set);
}

Stats::Traffic traffic_of(const Stats& stats, const std::string& axis, const std::string& kind) {
  const auto found = stats.by_axis.find({axis, kind});
  if (found == stats.by_axis.end()) return {};
  return {found->second.count / stats.num_npus, found->second.bytes / stats.num_npus};
}

Total memory_of(const Stats& stats, MemoryKind kind) {
  return stats.memory.by_kind.at(static_cast<std::size_t>(kind));
}

}  // namespace etforge::test
