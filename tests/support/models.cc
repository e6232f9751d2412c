#include "support/models.h"

#include <sstream>

#include "support/environment.h"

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

std::vector<std::map<std::string, std::string>> read_table(const Path& file) {
  std::istringstream lines(slurp(file));
  std::vector<std::string> names;
  std::vector<std::map<std::string, std::string>> rows;
  for (std::string line; std::getline(lines, line);) {
    const bool is_header = names.empty();
    if (!is_header) rows.emplace_back();
    std::istringstream cells(line);
    for (std::string cell; std::getline(cells, cell, '\t');) {
      if (is_header) {
        names.push_back(cell);
      } else {
        rows.back().emplace(names.at(rows.back().size()), cell);
      }
    }
  }
  return rows;
}

}  // namespace etforge::test
