add_library(chakra_test_files STATIC trace_files.cc)
target_link_libraries(chakra_test_files PUBLIC etforge::schema PRIVATE ZLIB::ZLIB)
target_compile_options(chakra_test_files PRIVATE -O0)
etforge_warnings(chakra_test_files)

# The two versions give the same names to different classes, so each has its own programs.
foreach(version v1 v3)
  etforge_tests(chakra_${version}_tests
    SOURCES ${version}_test.cc
    LIBRARIES etforge::chakra_feeder_${version} chakra_test_files)

  add_executable(chakra_${version}_cxx17 cxx17_simulator.cc)
  target_link_libraries(chakra_${version}_cxx17
    PRIVATE etforge::chakra_feeder_${version} chakra_test_files)
  set_target_properties(chakra_${version}_cxx17 PROPERTIES
    CXX_STANDARD 17 CXX_EXTENSIONS OFF RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_compile_options(chakra_${version}_cxx17 PRIVATE -O0 -pedantic-errors)
  etforge_warnings(chakra_${version}_cxx17)
  add_test(NAME "${version}: a C++17 simulator builds and runs"
    COMMAND chakra_${version}_cxx17 ${CMAKE_CURRENT_BINARY_DIR}/cxx17_${version}.et)
endforeach()
