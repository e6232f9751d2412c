etforge_library(analysis
  SOURCES breakdown.cc chrome_trace.cc drawing.cc export.cc graph_part.cc layered_layout.cc log_timeline.cc
          replay.cc simulated_run.cc stats.cc timeline.cc transfer_kind.cc
          calibrate/calibration.cc calibrate/fit.cc calibrate/fitter.cc calibrate/samples.cc
          compare/align.cc compare/call_order.cc compare/causes.cc compare/comparison.cc
          compare/comparison_json.cc compare/figures.cc compare/profile.cc compare/wording.cc
          sweep/journal.cc sweep/layouts.cc sweep/probe.cc sweep/sweep.cc sweep/sweep_formats.cc
          sweep/trial.cc sweep/variation.cc
          report/memory_curve.cc report/page.cc report/report.cc report/shown_ranks.cc
          report/tracks.cc report/traffic_map.cc
  PUBLIC etforge::input
  PRIVATE etforge::trace_json fmt::fmt)
etforge_embed(etforge_analysis page_files ${CMAKE_CURRENT_SOURCE_DIR}/report/page *)
