# A project of its own that links the installed library:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=<where etforge is installed> && cmake --build build
cmake_minimum_required(VERSION 3.22)
project(scale_out LANGUAGES CXX)

if(NOT TARGET etforge::api)
  find_package(etforge REQUIRED COMPONENTS all)
endif()
add_executable(scale_out main.cc)
target_link_libraries(scale_out PRIVATE etforge::api)
