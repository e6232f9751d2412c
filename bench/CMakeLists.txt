add_executable(etforge_bench baselines.cc benchmarks.cc main.cc measure.cc refusals.cc scaling.cc
               serving_jobs.cc uneven_jobs.cc workbench.cc)
target_include_directories(etforge_bench PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(etforge_bench PRIVATE etforge::feeder etforge::trace etforge::schema fmt::fmt
                      simdjson::simdjson)
target_compile_definitions(etforge_bench PRIVATE ETFORGE_BENCH_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
add_dependencies(etforge_bench etforge timeline_visualizer)
etforge_warnings(etforge_bench)

add_executable(etforge_accuracy accuracy.cc collective_accuracy.cc kernel_accuracy.cc published.cc
               serving_accuracy.cc serving_fit.cc stack_fit.cc training_accuracy.cc training_rows.cc)
target_include_directories(etforge_accuracy PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(etforge_accuracy PRIVATE etforge::api fmt::fmt)
etforge_warnings(etforge_accuracy)
