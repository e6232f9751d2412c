etforge_library(analysis PUBLIC etforge::input PRIVATE etforge::trace_json fmt::fmt)
etforge_embed(etforge_analysis page_files ${CMAKE_CURRENT_SOURCE_DIR}/report/page *)
