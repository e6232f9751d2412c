etforge_library(analysis PUBLIC etforge::input PRIVATE etforge::trace_json fmt::fmt)
# Eigen is only headers, so the installed library does not need it. They are slow to compile, so
# their one user stays out of the batches.
target_link_libraries(etforge_analysis PRIVATE $<BUILD_INTERFACE:Eigen3::Eigen>)
set_source_files_properties(calibrate/least_squares.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
etforge_embed(etforge_analysis page_files ${CMAKE_CURRENT_SOURCE_DIR}/report/page *)
