add_library(etforge_fuzz_targets STATIC targets.cc)
target_link_libraries(etforge_fuzz_targets PUBLIC etforge::api)
etforge_warnings(etforge_fuzz_targets)

# Without libFuzzer the entry point is still compiled, so that it stays in order.
add_library(etforge_fuzz_entry OBJECT fuzzer.cc)
target_link_libraries(etforge_fuzz_entry PUBLIC etforge_fuzz_targets)
etforge_warnings(etforge_fuzz_entry)

if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  add_executable(etforge_fuzzer)
  target_link_libraries(etforge_fuzzer PRIVATE etforge_fuzz_entry)
  target_link_options(etforge_fuzzer PRIVATE -fsanitize=fuzzer)
endif()
