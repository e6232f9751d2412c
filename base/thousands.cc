#include "etforge/base/thousands.h"

#include <fmt/format.h>

#include "etforge/base/diagnostic.h"

namespace etforge {

void refuse_thousands_commas(std::string_view list) {
  constexpr std::string_view kDigits = "0123456789";
  for (std::size_t at = list.find(','); at != std::string_view::npos; at = list.find(',', at + 1)) {
    std::string_view left = list.substr(0, at);
    left.remove_prefix(left.find_last_not_of(kDigits) + 1);  // npos + 1 is 0.
    std::string_view right = list.substr(at + 1);
    right = right.substr(0, right.find_first_not_of(kDigits));
    if (left.empty() || left[0] == '0' || right.size() != 3 || right[0] != '0') continue;
    throw Error(code::kUsage, fmt::format("`{},{}` would be two values", left, right),
                fmt::format("if it is one, write {}{}", left, right));
  }
}

}  // namespace etforge
