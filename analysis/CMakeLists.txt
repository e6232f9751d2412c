etforge_library(analysis
  SOURCES breakdown.cc chrome_trace.cc drawing.cc export.cc graph_part.cc log_timeline.cc
          replay.cc simulated_run.cc stats.cc timeline.cc
          calibrate/calibration.cc calibrate/fit.cc calibrate/fitter.cc calibrate/samples.cc
          compare/align.cc compare/call_order.cc compare/causes.cc compare/comparison.cc
          compare/comparison_json.cc compare/figures.cc compare/profile.cc compare/wording.cc
  PUBLIC etforge::input
  PRIVATE etforge::trace_json fmt::fmt)
