etforge_library(input
  SOURCES hugging_face.cc input.cc old_cases.cc
  PUBLIC etforge::generator etforge::simulator_bridge
  PRIVATE fmt::fmt)
