#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "etforge/base/file_log.h"

namespace etforge::cli {

// What a flag's value names. Only kOutputs may be given more than one.
enum class FlagUse : std::uint8_t { kOther, kOutput, kOutputs };

struct Flag {
  std::string_view name;
  std::string_view value;  // What help calls its value; empty for a switch.
  std::string_view help;
  char letter = 0;
  FlagUse use = FlagUse::kOther;
};

using Flags = std::vector<Flag>;

// A parsed command line. `-` and `_` are the same in a flag's name. Throws Error with the code
// `usage`.
class Arguments {
 public:
  // With `takes_beginnings`, a flag may be cut short as long as it stays the only one to begin so,
  // as in Python's programs.
  Arguments(const Flags& flags, std::span<const std::string> words, bool takes_beginnings);

  // It knows the files that the flags name, and is to hear of all others that the command reads.
  const std::shared_ptr<FileLog>& files() const { return files_; }

  const std::vector<std::string>& positional() const { return positional_; }
  bool has(std::string_view flag) const { return !all(flag).empty(); }
  std::span<const std::string> all(std::string_view flag) const;
  // The last one given.
  std::optional<std::string> text(std::string_view flag) const;
  std::optional<std::uint64_t> number(std::string_view flag, std::uint64_t least,
                                      std::uint64_t most = INT64_MAX) const;
  std::optional<double> megahertz(std::string_view flag) const;
  // From "2%", as 0.02.
  std::optional<double> share(std::string_view flag) const;

  // --input_filename and --output_filename, which Chakra's tools require.
  std::pair<std::string, std::string> old_file_names() const;

  void remove(std::string_view flag, bool (*is_unwanted)(std::string_view value));
  // Makes `--set_a` count as a later `--set`, for the suffix "_a".
  void adopt_suffix(std::string_view suffix);

 private:
  void note_files(const Flags& flags) const;

  std::shared_ptr<FileLog> files_ = std::make_shared<FileLog>();
  std::vector<std::string> positional_;
  std::map<std::string, std::vector<std::string>, std::less<>> values_;
};

}  // namespace etforge::cli
