etforge_library(analysis
  SOURCES breakdown.cc chrome_trace.cc log_timeline.cc stats.cc timeline.cc
  PUBLIC etforge::input
  PRIVATE fmt::fmt)
