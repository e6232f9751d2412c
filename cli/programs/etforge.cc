#include "etforge/cli/commands/commands.h"

int main(int argc, char** argv) { return etforge::cli::run_etforge({argv + 1, argv + argc}); }
