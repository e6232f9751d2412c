#pragma once

#include <string_view>

namespace etforge::pytorch {

// Writes a JSON list as Python prints it, which is how Chakra's nodes hold inputs and outputs.
// `out` needs room for twice its size. Returns the end, or null on a word that JSON lacks.
char* put_python_text(char* out, std::string_view json);

}  // namespace etforge::pytorch
