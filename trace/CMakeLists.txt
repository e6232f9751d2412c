# One rank's graph and its reader: the part that the feeder links, which needs only zlib.
etforge_library(graph
  SOURCES attribute.cc axis.cc et_reader.cc graph.cc group.cc node.cc old_schemas.cc
  PUBLIC etforge::input_file)

# The generated classes of the schema. etforge's own reader and writer do without them.
set(schema_dir ${CMAKE_CURRENT_BINARY_DIR}/schema)
file(MAKE_DIRECTORY ${schema_dir})
add_custom_command(
  OUTPUT ${schema_dir}/et_def.pb.cc ${schema_dir}/et_def.pb.h
  COMMAND protobuf::protoc --cpp_out=${schema_dir} -I ${CMAKE_CURRENT_SOURCE_DIR} et_def.proto
  DEPENDS et_def.proto)
add_library(etforge_schema STATIC ${schema_dir}/et_def.pb.cc)
add_library(etforge::schema ALIAS etforge_schema)
target_include_directories(etforge_schema SYSTEM PUBLIC $<BUILD_INTERFACE:${schema_dir}>)
set_target_properties(etforge_schema PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(etforge_schema PUBLIC protobuf::libprotobuf)

# Traces as JSON, which is the one part of the programs that uses those classes.
etforge_library(trace_json
  SOURCES io/json_reader.cc io/json_writer.cc io/node_batch.cc
  PUBLIC etforge::trace
  PRIVATE etforge::schema fmt::fmt simdjson::simdjson)

etforge_library(trace PUBLIC etforge::graph etforge::base PRIVATE fmt::fmt)
