#include "etforge/api/text/table.h"

#include <algorithm>

#include "etforge/api/text/wrapping.h"
#include "etforge/base/diagnostic_text.h"

namespace etforge::api {

std::string Table::laid_out(bool wraps) const {
  std::vector<std::size_t> widths(alignment_.size());
  for (const std::vector<std::string>& row : rows_) {
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max<std::size_t>(widths[i], count_characters(row[i]));
  }
  std::string text;
  for (const std::vector<std::string>& row : rows_) {
    std::string line = indent_;
    for (std::size_t i = 0; i + (wraps ? 1 : 0) < row.size(); ++i) {
      const std::string padding(widths[i] - count_characters(row[i]), ' ');
      line += (alignment_[i] == 'r' ? padding + row[i] : row[i] + padding) + "  ";
    }
    text += wraps ? wrapped(row.back(), line, std::string(count_characters(line), ' '))
                  : line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

}  // namespace etforge::api
