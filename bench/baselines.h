#pragma once

#include <span>
#include <string>

namespace etforge::bench {

// The jobs that run in a process of their own, as `etforge_bench --job NAME ARGUMENTS`:
//   write DIR FILES BYTES      writes so many files of that size from memory, on all cores
//   serialise DIR FILES NODES  builds, serialises and writes one protobuf message object a node
//   parse FILE                 parses each message with libprotobuf, into one reused object
//   dom DIR                    parses each JSON file there into a simdjson DOM
//   feed FILE                  takes and finishes every node through etforge's feeder
// Returns the exit status.
int run_job(std::span<const std::string> words);

}  // namespace etforge::bench
