etforge_library(converter
  PUBLIC etforge::trace
  PRIVATE fmt::fmt simdjson::simdjson yaml-cpp::yaml-cpp)
etforge_embed(etforge_converter bundled_operators ${CMAKE_CURRENT_SOURCE_DIR}/pytorch/records *.yml)
