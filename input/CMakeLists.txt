etforge_library(input
  PUBLIC etforge::collectives etforge::converter etforge::driver
  PRIVATE etforge::trace_json fmt::fmt)
