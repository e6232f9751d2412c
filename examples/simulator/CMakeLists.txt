# A project of its own that links the installed feeder:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=<where etforge is installed> && cmake --build build
cmake_minimum_required(VERSION 3.22)
project(play_trace LANGUAGES CXX)

if(NOT TARGET etforge::feeder)
  find_package(etforge REQUIRED)
endif()
add_executable(play_trace main.cc)
target_link_libraries(play_trace PRIVATE etforge::feeder)
