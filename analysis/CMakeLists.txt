etforge_library(analysis
  SOURCES breakdown.cc chrome_trace.cc drawing.cc export.cc graph_part.cc log_timeline.cc
          replay.cc stats.cc timeline.cc
  PUBLIC etforge::input
  PRIVATE etforge::trace_json fmt::fmt)
