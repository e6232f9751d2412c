etforge_library(chakra_common
  SOURCES attribute_value.cc encoded_trace.cc
  PUBLIC etforge::feeder etforge::schema)

etforge_library(chakra_feeder_v1
  SOURCES v1/node_table.cc v1/et_feeder.cc v1/et_feeder_node.cc
  PUBLIC etforge::schema
  PRIVATE etforge::chakra_common)

etforge_library(chakra_feeder_v3
  SOURCES progress.cc v3/dependancy_solver.cc v3/et_feeder.cc v3/et_feeder_node.cc
  PUBLIC etforge::schema
  PRIVATE etforge::chakra_common)

# These folders land on a simulator's include path, so our other headers stay out of them.
foreach(version v1 v3)
  target_include_directories(etforge_chakra_feeder_${version}
    PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/${version}>)
endforeach()
