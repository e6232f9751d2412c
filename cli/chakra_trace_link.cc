#include "etforge/cli/programs.h"

int main(int argc, char** argv) { return etforge::cli::run_trace_link({argv + 1, argv + argc}); }
