etforge_library(feeder SOURCES feeder.cc file_feeder.cc PUBLIC etforge::graph)

add_subdirectory(chakra)
