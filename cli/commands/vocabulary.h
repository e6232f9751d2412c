// The words that a shell can complete, taken from the tables of commands, flags and bundled files.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace etforge::cli {

// What may stand as an operand, or as the value of a flag.
struct Choices {
  enum class More : std::uint8_t { kNothing, kFiles, kFolders, kParameters };

  std::string list;  // The name of a WordList, or empty.
  More more = More::kNothing;

  // As the scripts call it.
  std::string_view more_name() const;
};

struct WordList {
  std::string name;
  std::vector<std::string> words;
};

struct Vocabulary {
  struct Flag {
    std::vector<std::string> spellings;  // With their dashes.
    std::string help;
    std::string value;  // What help calls it; empty for a switch.
    Choices choices;
  };
  struct Verb {
    std::string name;
    std::string summary;
    Choices operands;
    std::vector<Flag> flags;
  };

  std::vector<Verb> commands;
  std::vector<WordList> lists;
};

Vocabulary etforge_vocabulary();

}  // namespace etforge::cli
