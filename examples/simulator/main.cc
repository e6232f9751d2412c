// The smallest simulator: one rank, on which any number of nodes run at once for their durations.
#include <iostream>
#include <map>

#include "etforge/feeder/file_feeder.h"

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: play_trace TRACE.et\n";
    return 2;
  }
  etforge::FileFeeder feeder(argv[1]);
  std::multimap<etforge::Nanoseconds, const etforge::Node*> running;  // By their ends.
  for (etforge::Nanoseconds now = 0; !feeder.is_done();) {
    while (const etforge::Node* node = feeder.take()) running.emplace(now + node->duration, node);
    const auto first = running.extract(running.begin());
    now = first.key();
    std::cout << now << " ns: " << feeder.name(*first.mapped()) << " ends\n";
    feeder.finish(*first.mapped());
  }
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
