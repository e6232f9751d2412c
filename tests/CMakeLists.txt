find_package(Catch2 REQUIRED)
include(Catch)

set(skip_status 77)

add_library(etforge_test_main STATIC support/main.cc support/environment.cc)
target_link_libraries(etforge_test_main PUBLIC Catch2::Catch2)
target_include_directories(etforge_test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(etforge_test_main PRIVATE
  ETFORGE_SOURCE_DIR="${PROJECT_SOURCE_DIR}" ETFORGE_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
  ETFORGE_CXX_FLAGS="${CMAKE_CXX_FLAGS}" ETFORGE_SKIP_STATUS=${skip_status})
etforge_warnings(etforge_test_main)
# A program with its own main() links only the other file.
set_target_properties(etforge_test_main PROPERTIES UNITY_BUILD OFF)

set(test_seconds 300)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize" OR CMAKE_BUILD_TYPE STREQUAL "Debug")
  set(test_seconds 3000)
endif()

# A test's name may hold no semicolon: CMake would split it, and the test would not run.
function(etforge_tests name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE etforge_test_main ${ARG_LIBRARIES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  etforge_warnings(${name})
  # The libraries do the work; optimising the tests themselves would only slow the build.
  target_compile_options(${name} PRIVATE -O0)
  catch_discover_tests(${name} PROPERTIES SKIP_RETURN_CODE ${skip_status} TIMEOUT ${test_seconds})
endfunction()
target_compile_options(etforge_test_main PRIVATE -O0)

add_subdirectory(feeder/chakra)
add_subdirectory(fuzz)

add_library(etforge_test_protobuf STATIC support/proto_trace.cc support/slot_player.cc)
target_link_libraries(etforge_test_protobuf PUBLIC etforge_test_main etforge::schema etforge::base)
add_executable(trace_tool support/trace_tool.cc)
target_link_libraries(trace_tool PRIVATE etforge_test_protobuf)
set_target_properties(trace_tool PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_library(etforge_test_support STATIC support/models.cc support/random_program.cc support/sets.cc)
target_link_libraries(etforge_test_support PUBLIC etforge_test_main etforge::api fmt::fmt)
add_executable(replay_transcript support/replay_transcript.cc)
target_link_libraries(replay_transcript PRIVATE etforge_test_main)
target_compile_definitions(replay_transcript PRIVATE ETFORGE_TOOL_DIR="${CMAKE_CURRENT_BINARY_DIR}")
add_executable(failing_tests support/failing_tests.cc)
target_link_libraries(failing_tests PRIVATE etforge_test_main)
add_library(kill_at_rename MODULE support/kill_at_rename.cc)
set_target_properties(replay_transcript failing_tests PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
foreach(target etforge_test_protobuf etforge_test_support failing_tests kill_at_rename
               replay_transcript trace_tool)
  etforge_warnings(${target})
  target_compile_options(${target} PRIVATE -O0)
endforeach()

# Each transcript, wherever it lies, and each page of the manual is a test.
file(GLOB_RECURSE transcripts CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     *.transcript ${PROJECT_SOURCE_DIR}/docs/*.md)
foreach(file README.md ${transcripts})
  add_test(NAME "transcript: ${file}" COMMAND replay_transcript ${PROJECT_SOURCE_DIR}/${file})
  set_tests_properties("transcript: ${file}" PROPERTIES TIMEOUT ${test_seconds})
endforeach()

etforge_tests(etforge_tests
  SOURCES diagnostics_test.cc random_programs_test.cc
          analysis/stats_test.cc
          base/base_test.cc
          support/skip_test.cc
          cli/output_safety_test.cc
          feeder/feeder_test.cc verifier/reference_data_test.cc
          generator/graph_test.cc
          simulator_bridge/real_astra_sim_test.cc simulator/simulation_test.cc
          trace/axis_test.cc trace/et_file_test.cc
          workloads/layouts_test.cc workloads/models_test.cc workloads/parts_test.cc workloads/strategies_test.cc
  LIBRARIES etforge_test_support etforge_test_protobuf fmt::fmt)
target_compile_definitions(etforge_tests PRIVATE ETFORGE_TOOL_DIR="${CMAKE_CURRENT_BINARY_DIR}")
add_dependencies(etforge_tests etforge et_generator failing_tests kill_at_rename
                 timeline_visualizer trace_tool)

etforge_tests(formats_tests
  SOURCES analysis/export_test.cc converter/flexflow_test.cc converter/text_workload_test.cc
  LIBRARIES etforge_test_protobuf)
foreach(tests etforge_tests formats_tests)
  add_dependencies(${tests} etforge chakra_jsonizer chakra_trace_link et_converter et_visualizer)
endforeach()

etforge_tests(analysis_tests
  SOURCES analysis/calibrate_network_test.cc
          analysis/calibrate_test.cc analysis/compare_test.cc analysis/least_squares_test.cc
          analysis/explain_test.cc analysis/lift_test.cc
          api/api_test.cc generator/outline_test.cc search/layout_search_test.cc
          search/sweep_test.cc
          collectives/algorithms_test.cc system/imperfections_test.cc
  LIBRARIES etforge_test_support fmt::fmt)
add_dependencies(analysis_tests etforge)

etforge_tests(kernel_tests
  SOURCES bench/kernel_accuracy_test.cc cost/kernel_formula_test.cc cost/kernel_table_test.cc
          ${PROJECT_SOURCE_DIR}/bench/kernel_accuracy.cc
  LIBRARIES etforge_test_support fmt::fmt)
add_dependencies(kernel_tests etforge)

etforge_tests(network_tests
  SOURCES cost/nccl_algorithms_test.cc simulator/fabric_test.cc simulator/link_sharing_test.cc simulator/reference_engine_test.cc
    simulator/shared_links_test.cc
  LIBRARIES etforge_test_support fmt::fmt)
add_dependencies(network_tests etforge)

etforge_tests(serving_tests
  SOURCES serving/request_file_test.cc serving/serve_test.cc serving/server_test.cc
  LIBRARIES etforge_test_support fmt::fmt)
add_dependencies(serving_tests etforge)

etforge_tests(congestion_tests
  SOURCES simulator_bridge/congestion_aware_test.cc LIBRARIES etforge_test_support fmt::fmt)
add_dependencies(congestion_tests etforge)

if(ETFORGE_BENCHMARKS)
  etforge_tests(accuracy_tests SOURCES bench/accuracy_test.cc)
  add_dependencies(accuracy_tests etforge_accuracy)
endif()

etforge_tests(robustness_tests
  SOURCES cli/install_test.cc cli/limits_test.cc cli/saved_files_test.cc fuzz/corpus_test.cc
          stored/stored_test.cc
  LIBRARIES etforge_fuzz_targets etforge::search)
add_dependencies(robustness_tests etforge et_generator timeline_visualizer)

etforge_tests(recording_tests
  SOURCES converter/communication_test.cc converter/damaged_json_test.cc converter/linking_test.cc
          converter/messages_test.cc converter/ranks_test.cc converter/real_recordings_test.cc
          converter/recorder.cc converter/transfers_test.cc converter/waits_test.cc converter/work_test.cc
  LIBRARIES etforge::analysis fmt::fmt)
add_dependencies(recording_tests etforge chakra_trace_link et_converter)

etforge_tests(report_tests
  SOURCES analysis/page_access_test.cc analysis/report_page_test.cc analysis/report_test.cc
          analysis/sweep_page_test.cc support/browser.cc support/models.cc support/pages.cc support/sets.cc
  LIBRARIES etforge::analysis etforge_test_protobuf fmt::fmt)
add_dependencies(report_tests etforge)

if(ETFORGE_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
  add_test(NAME pytest COMMAND Python::Interpreter -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(pytest PROPERTIES TIMEOUT ${test_seconds} ENVIRONMENT_MODIFICATION
    "PYTHONPATH=set:${PROJECT_BINARY_DIR}/python;PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
endif()

etforge_tests(etforge_model_tests
  SOURCES system/stack_test.cc workloads/architectures_test.cc workloads/experts_test.cc
          workloads/model_configs_test.cc workloads/training_test.cc
  LIBRARIES etforge_test_support fmt::fmt)
add_dependencies(etforge_model_tests etforge)
