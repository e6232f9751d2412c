#include "etforge/cli/chakra_tools/chakra_tools.h"

int main(int argc, char** argv) {
  return etforge::cli::run_timeline_visualizer({argv + 1, argv + argc});
}
