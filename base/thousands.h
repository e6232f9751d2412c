#pragma once

#include <string_view>

namespace etforge {

// For a list whose items commas separate. Throws Error if a comma can only be meant to mark
// thousands, as in "0-1,023", since nobody writes an item with a leading zero after one without.
void refuse_thousands_commas(std::string_view list);

}  // namespace etforge
