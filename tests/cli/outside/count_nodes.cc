#include <iostream>

#include "etforge/analysis/stats.h"
#include "etforge/input/input.h"

int main(int /*argc*/, char** argv) {
  const etforge::Stats stats = etforge::measure(etforge::Input::load(argv[1], {}).set);
  std::cout << etforge::count_of(stats.nodes, "node") << '\n';
}
