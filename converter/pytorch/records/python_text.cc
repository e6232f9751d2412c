#include "etforge/converter/pytorch/records/python_text.h"

#include <array>

#include "etforge/trace/wire.h"

namespace etforge::pytorch {
namespace {

// `at` is just past the opening quote, and ends up past the closing one.
char* put_python_string(char* out, const char*& at, const char* end) {
  *out++ = '\'';
  for (; at != end && *at != '"'; ++at) {
    if (*at == '\\' && at + 1 != end) {
      ++at;
      if (*at != '"' && *at != '/') *out++ = '\\';
    } else if (*at == '\'') {
      *out++ = '\\';
    }
    *out++ = *at;
  }
  if (at != end) ++at;
  *out++ = '\'';
  return out;
}

char* put_python_word(char* out, const char*& at, const char* end) {
  static constexpr auto kWords =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"false", "False"},
                                                                    {"true", "True"},
                                                                    {"null", "None"},
                                                                    {"e", "e"},
                                                                    {"E", "e"},
                                                                    {"{", "{"},
                                                                    {"}", "}"}});
  for (const auto& [word, python] : kWords) {
    if (!std::string_view(at, end).starts_with(word)) continue;
    at += word.size();
    return wire::put_bytes(out, python);
  }
  return nullptr;
}

}  // namespace

char* put_python_text(char* out, std::string_view json) {
  const char* const end = json.data() + json.size();
  for (const char* at = json.data(); at != end && out;) {
    const char c = *at;
    if ((c >= '+' && c <= ':') || c == '[' || c == ']') {
      // Without a branch: commas come too irregularly to be predicted.
      out[0] = c;
      out[1] = ' ';
      out += c == ',' ? 2 : 1;
      ++at;
    } else if (c == '"') {
      out = put_python_string(out, ++at, end);
    } else if (c <= ' ') {
      ++at;
    } else {
      out = put_python_word(out, at, end);
    }
  }
  return out;
}

}  // namespace etforge::pytorch
