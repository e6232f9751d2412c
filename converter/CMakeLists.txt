etforge_library(converter
  SOURCES dot_file.cc flexflow.cc foreign.cc text_file.cc text_workload.cc
  PUBLIC etforge::trace
  PRIVATE fmt::fmt)
