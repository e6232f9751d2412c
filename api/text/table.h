#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace etforge::api {

// Text in aligned columns.
class Table {
 public:
  // `alignment` has `l` or `r` for each column.
  explicit Table(std::string_view alignment, std::string_view indent = "  ")
      : alignment_(alignment), indent_(indent) {}

  void add(std::vector<std::string> row) { rows_.push_back(std::move(row)); }
  std::string text() const { return laid_out(false); }
  // The same, with the last column wrapped to the width of a page.
  std::string wrapped_text() const { return laid_out(true); }

 private:
  std::string laid_out(bool wraps) const;

  std::string alignment_;
  std::string indent_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace etforge::api
