#pragma once

#include <string_view>

namespace etforge::pytorch {

// Writes a JSON list as Python prints it, which is how Chakra's nodes hold inputs and outputs.
// `out` needs twice the size of `json`. Returns the end, or null if a word is not valid JSON.
char* put_python_text(char* out, std::string_view json);

}  // namespace etforge::pytorch
