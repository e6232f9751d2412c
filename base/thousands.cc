#include "etforge/base/thousands.h"

#include <fmt/format.h>

#include "etforge/base/diagnostic.h"

namespace etforge {

void refuse_thousands_commas(std::string_view list) {
  constexpr std::string_view kDigits = "0123456789";
  for (std::size_t at = list.find(','); at != std::string_view::npos; at = list.find(',', at + 1)) {
    std::string_view left = list.substr(0, at);
    left.remove_prefix(left.find_last_not_of(kDigits) + 1);  // npos + 1 is 0.
    const std::string_view rest = list.substr(at + 1);
    const std::string_view right = rest.substr(0, rest.find_first_not_of(kDigits));
    if (left.empty() || left[0] == '0' || right.size() != 3) continue;
    const std::string_view unit = rest.substr(3, rest.find_first_of(",:", 3) - 3);
    const bool has_unit = !unit.empty() && unit.find_first_of(kDigits) == std::string_view::npos;
    if (right[0] != '0' && !has_unit) continue;
    throw Error(code::kUsage, fmt::format("`{},{}{}` would be two values", left, right, unit),
                fmt::format("if it is one, write {}{}{}{}", left, right, unit,
                            has_unit ? "; if two, give each its unit" : ""));
  }
}

}  // namespace etforge
