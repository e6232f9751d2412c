find_package(Catch2 REQUIRED)
include(Catch)

add_library(etforge_test_main STATIC support/main.cc support/environment.cc)
target_link_libraries(etforge_test_main PUBLIC Catch2::Catch2)
target_include_directories(etforge_test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(etforge_test_main PRIVATE
  ETFORGE_SOURCE_DIR="${PROJECT_SOURCE_DIR}" ETFORGE_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
etforge_warnings(etforge_test_main)

function(etforge_tests name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE etforge_test_main ${ARG_LIBRARIES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  etforge_warnings(${name})
  # The libraries do the work; optimising the tests themselves would only slow the build.
  target_compile_options(${name} PRIVATE -O0)
  catch_discover_tests(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED, because" TIMEOUT 300)
endfunction()
target_compile_options(etforge_test_main PRIVATE -O0)

add_subdirectory(feeder/chakra)
