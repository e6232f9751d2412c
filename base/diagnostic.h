#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "etforge/base/codes.h"

namespace etforge {

enum class Severity : std::uint8_t { kWarning, kError };

// A place in a text file, with the line itself so that it can be shown without the file.
struct TextLocation {
  std::string file;
  std::uint32_t line = 0;    // From 1.
  std::uint32_t column = 0;  // From 1, in characters.
  std::uint32_t length = 1;  // Characters to underline.
  std::string line_text;

  bool operator==(const TextLocation&) const = default;
};

// One thing to tell the user: what was seen, where, and what to do about it.
struct Diagnostic {
  std::string_view code;  // From codes.h.
  std::string message;
  std::string hint;
  Severity severity = Severity::kError;
  std::optional<TextLocation> location;
  std::vector<std::string> notes;         // Context, such as the calls that led here.
  std::vector<std::uint32_t> ranks;       // Every rank that it applies to, rising.
  std::vector<std::uint64_t> nodes;       // Ids of the nodes that the message names.
  std::vector<std::uint32_t> node_ranks;  // The rank of each of those nodes.

  bool operator==(const Diagnostic&) const = default;
};

inline Diagnostic as_warning(Diagnostic diagnostic) {
  diagnostic.severity = Severity::kWarning;
  return diagnostic;
}

using Diagnostics = std::vector<Diagnostic>;

inline const Diagnostic* first_error(const Diagnostics& diagnostics) {
  for (const Diagnostic& diagnostic : diagnostics) {
    if (diagnostic.severity == Severity::kError) return &diagnostic;
  }
  return nullptr;
}

inline bool has_errors(const Diagnostics& diagnostics) {
  return first_error(diagnostics) != nullptr;
}

inline void append(Diagnostics& to, Diagnostics more) {
  for (Diagnostic& diagnostic : more) to.push_back(std::move(diagnostic));
}

// What every library here throws when it cannot go on.
class Error : public std::exception {
 public:
  explicit Error(Diagnostic diagnostic) : diagnostic_(std::move(diagnostic)) {}
  Error(std::string_view code, std::string message, std::string hint = {})
      : diagnostic_{.code = code, .message = std::move(message), .hint = std::move(hint)} {}

  const char* what() const noexcept override { return diagnostic_.message.c_str(); }
  const Diagnostic& diagnostic() const { return diagnostic_; }
  // For callers that add a location or context on the way up.
  Diagnostic& diagnostic() { return diagnostic_; }

 private:
  Diagnostic diagnostic_;
};

}  // namespace etforge
