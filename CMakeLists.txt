cmake_minimum_required(VERSION 3.22)
project(etforge VERSION 0.2.0 LANGUAGES CXX)

option(ETFORGE_TESTS "Build the tests" ON)
option(ETFORGE_BENCHMARKS "Build the benchmarks" ${ETFORGE_TESTS})
option(ETFORGE_PYTHON "Build the Python module" OFF)
option(ETFORGE_WERROR "Treat compiler warnings as errors" OFF)
# Most of a file's time goes to the standard library's templates, which a batch compiles once.
option(CMAKE_UNITY_BUILD "Compile a target's files in batches" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16 CACHE STRING "The most files in a batch")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# Installed programs still find libraries that are not the system's, such as conda's.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# Rounding is then one instruction, and not a call.
add_compile_options(-fno-math-errno)
# -O3 takes longer to compile and runs no faster.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

# Protobuf 22 and later need their own package file, which names Abseil; Debian 12 has none.
find_package(protobuf CONFIG QUIET)
if(NOT protobuf_FOUND)
  find_package(Protobuf REQUIRED)
endif()
find_package(ZLIB REQUIRED)
find_package(TBB REQUIRED)
find_package(fmt REQUIRED)
find_package(cxxopts REQUIRED)
find_package(simdjson REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(mimalloc QUIET)
# Only its header is used. Debian has no package file for it.
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_package(yaml-cpp REQUIRED)
if(NOT TARGET yaml-cpp::yaml-cpp)
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

include(GNUInstallDirs)
include(cmake/targets.cmake)

# Each folder uses only those before it.
foreach(folder base trace feeder verifier generator converter system cost simulator simulator_bridge
               driver collectives input analysis serving search api cli)
  etforge_add_folder(${folder})
endforeach()

include(cmake/install.cmake)

if(ETFORGE_PYTHON)
  add_subdirectory(python)
endif()

if(ETFORGE_BENCHMARKS)
  add_subdirectory(bench)
endif()

if(ETFORGE_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples/simulator)
  add_subdirectory(examples/api)
  etforge_warnings(play_trace)
  etforge_warnings(scale_out)
endif()
