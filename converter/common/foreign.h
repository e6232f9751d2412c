// To add an input format, write a function from a ForeignText to a ForeignSet in a new folder of
// converter/. Build each rank's Graph with append(), as flexflow.cc does, and make a
// ForeignParameters, which refuses unknown --set names. Give it a ForeignKind in input/identify.h,
// a line in detect_foreign(), and a case in converter_of() in input/input.cc. Name it in kInputHelp
// and in docs/commands.md.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "etforge/base/limits.h"
#include "etforge/trace/shape.h"
#include "etforge/trace/trace_set.h"

// What the converters of other tools' text files have in common. Everything here throws Error.
namespace etforge {

// An input file. Its parts are passed around as views, from which diagnostics find their line.
struct ForeignText {
  std::string name;
  std::string text;

  Diagnostic at(std::string_view part, std::string_view code, std::string message,
                std::string hint = {}) const;
  // Parses any unambiguous form, such as "4096.0", "4,096" or "4.096e3". `what` names the part in
  // the message, as in "a size in bytes".
  std::uint64_t whole_number(std::string_view part, std::string_view code,
                             std::string_view what) const;
  // A trace's strings must be UTF-8, or protobuf refuses the file.
  std::string_view node_name(std::string_view part) const;
  // One warning for all of `parts`, shown at the first; none if there are none.
  void warn_of_all(std::span<const std::string_view> parts, std::string_view code,
                   std::string_view what, Diagnostics& warnings) const;
  // Throws if a rank with this many nodes exceeds the limit.
  void check_nodes(Total nodes, const Limits& limits) const;
};

struct ForeignOptions {
  std::map<std::string, std::string> parameters;  // From --set.
  std::optional<Rank> num_npus;
  // Returns the network's shape. It is called only if the result depends on it.
  std::function<Shape(Rank num_npus)> shape;
  Limits limits;
};

struct ForeignSet {
  TraceSet set;
  Diagnostics warnings;
};

// The values of --set. Each getter is empty if its name was not set.
class ForeignParameters {
 public:
  // Refuses a name that is not among `known`.
  ForeignParameters(const ForeignOptions& options, std::span<const std::string> known);

  std::optional<std::uint64_t> count(const std::string& name) const;  // At least 1.
  std::optional<double> megahertz(const std::string& name) const;
  std::optional<bool> flag(const std::string& name) const;
  // Returns the index of the value in `words`.
  std::optional<std::size_t> choice(const std::string& name,
                                    std::span<const std::string> words) const;

 private:
  [[noreturn]] void refuse(const std::string& name, std::string_view wanted) const;

  const std::map<std::string, std::string>& values_;
};

// Without the blanks at both ends. An empty result still points into `text`.
std::string_view trim_blanks(std::string_view text);

}  // namespace etforge
