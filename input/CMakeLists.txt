etforge_library(input
  SOURCES foreign.cc hugging_face.cc input.cc old_cases.cc
  PUBLIC etforge::generator etforge::simulator_bridge
  PRIVATE etforge::converter etforge::trace_json fmt::fmt)
