# The part that the feeder links, which needs only zlib.
etforge_library(input_file SOURCES input_file.cc PRIVATE ZLIB::ZLIB)
target_compile_features(etforge_input_file PUBLIC cxx_std_20)

etforge_library(base
  PUBLIC etforge::input_file
  PRIVATE fmt::fmt ICU::uc simdjson::simdjson TBB::tbb yaml-cpp::yaml-cpp ZLIB::ZLIB)
target_include_directories(etforge_base SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_compile_definitions(etforge_base PRIVATE ETFORGE_VERSION="${PROJECT_VERSION}")
