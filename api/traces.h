#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

namespace etforge {
class Input;
}

namespace etforge::api {

// A column of text in which values repeat. Row i holds `values[codes[i]]`.
struct TextColumn {
  std::vector<std::string> values;
  std::vector<std::uint32_t> codes;
};

// The nodes of one rank, by rising id.
struct NodeColumns {
  std::vector<std::uint64_t> id;
  TextColumn type;  // As Chakra names it, such as "COMP_NODE".
  TextColumn name;
  // The operator class of a compute node, or the kind of a collective; empty for other nodes.
  TextColumn kind;
  std::vector<std::uint64_t> flops;
  std::vector<std::uint64_t> bytes;
  std::vector<std::int64_t> duration_ns;  // 0 for a transfer whose time only a simulation gives.
  std::vector<std::int64_t> group_size;   // Of a collective, and else 0.
  std::vector<std::int64_t> peer;         // Of a message, and else -1.
  // The recording does not give this node's FLOPs or bytes, so their 0 means nothing.
  std::vector<std::uint8_t> amount_unknown;
};

// An input that load() has read or evaluated. It never changes, so threads may share it.
struct Traces {
  std::string name;
  std::uint64_t num_npus = 0;
  std::shared_ptr<const Input> input;
  std::vector<std::filesystem::path> files;  // What was read, which no output may replace.

  // Throws Error if there is no such rank.
  NodeColumns nodes(std::uint64_t rank) const;
};

}  // namespace etforge::api
