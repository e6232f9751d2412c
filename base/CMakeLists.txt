# The part that the feeder links, which needs only zlib.
etforge_library(input_file SOURCES input_file.cc PRIVATE ZLIB::ZLIB)
target_compile_features(etforge_input_file PUBLIC cxx_std_20)

etforge_library(base
  SOURCES checksum.cc diagnostic_text.cc file_log.cc files.cc folder_switch.cc gzip.cc json.cc
          locked_folder.cc output_file.cc parallel.cc process.cc shards.cc staged_folder.cc staging.cc suggest.cc
          thousands.cc units.cc yaml_file.cc
  PUBLIC etforge::input_file
  PRIVATE fmt::fmt simdjson::simdjson TBB::tbb yaml-cpp::yaml-cpp ZLIB::ZLIB)
target_include_directories(etforge_base SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
