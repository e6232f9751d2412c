etforge_library(input
  SOURCES input.cc old_cases.cc
  PUBLIC etforge::generator etforge::simulator_bridge
  PRIVATE fmt::fmt)
