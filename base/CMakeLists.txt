# The part that the feeder links, which needs only zlib.
etforge_library(input_file SOURCES input_file.cc PRIVATE ZLIB::ZLIB)
target_compile_features(etforge_input_file PUBLIC cxx_std_20)

etforge_library(base
  SOURCES diagnostic_text.cc files.cc gzip.cc json.cc output_file.cc parallel.cc process.cc shards.cc
          staged_folder.cc staging.cc suggest.cc units.cc
  PUBLIC etforge::input_file
  PRIVATE fmt::fmt simdjson::simdjson TBB::tbb ZLIB::ZLIB)
