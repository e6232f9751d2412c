#pragma once

#include <fstream>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace etforge::test {

// A row of a tab-separated table, by column name. An empty cell may be missing.
using Row = std::map<std::string, std::string>;

inline std::vector<Row> read_table(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot read " + path);
  std::vector<std::string> names;
  std::vector<Row> rows;
  for (std::string line; std::getline(file, line);) {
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
