# A project that install_test.cc builds against the installed libraries.
cmake_minimum_required(VERSION 3.22)
project(outside LANGUAGES CXX)
find_package(etforge REQUIRED COMPONENTS chakra all)

set(chakra_tests ${CMAKE_CURRENT_SOURCE_DIR}/../../feeder/chakra)
foreach(version v1 v3)
  add_executable(with_${version} ${chakra_tests}/cxx17_simulator.cc ${chakra_tests}/trace_files.cc)
  target_link_libraries(with_${version} PRIVATE etforge::chakra_feeder_${version} ZLIB::ZLIB)
endforeach()

add_subdirectory(../../../examples/api api)
