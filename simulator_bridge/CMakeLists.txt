etforge_library(simulator_bridge PUBLIC etforge::simulator PRIVATE fmt::fmt yaml-cpp::yaml-cpp)
