#include "baselines.h"

#include <fstream>

#include <fcntl.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <google/protobuf/util/delimited_message_util.h>
#include <simdjson.h>

#include "et_def.pb.h"
#include "etforge/base/files.h"
#include "etforge/base/output/output_file.h"
#include "etforge/base/parallel.h"
#include "etforge/feeder/file_feeder.h"
#include "etforge/trace/io/set_reader.h"

namespace etforge::bench {
namespace {

namespace protobuf = google::protobuf;

void write_files(const Path& folder, std::size_t files, std::size_t bytes) {
  const std::string content(bytes, 'x');
  std::filesystem::create_directories(folder);
  parallel_for(files, [&](std::size_t i) {
    write_file(folder / ("workload." + std::to_string(i) + ".et"), content, folder);
  });
}

ChakraProtoMsg::AttributeProto& add_attribute(ChakraProtoMsg::Node& node, const char* name) {
  ChakraProtoMsg::AttributeProto& attribute = *node.add_attr();
  attribute.set_name(name);
  return attribute;
}

// The nodes of every_rank_differs.workload: two of each seven are all-reduces.
ChakraProtoMsg::Node make_node(std::uint64_t id, std::int64_t rank) {
  ChakraProtoMsg::Node node;
  node.set_id(id);
  if (id > 0) node.add_data_deps(id - 1);
  add_attribute(node, "is_cpu_op").set_bool_val(false);
  if (id % 7 == 3 || id % 7 == 6) {
    node.set_name("all_reduce");
    node.set_type(ChakraProtoMsg::COMM_COLL_NODE);
    add_attribute(node, "comm_type").set_int64_val(ChakraProtoMsg::ALL_REDUCE);
    add_attribute(node, "comm_size").set_int64_val(48 << 20);
    add_attribute(node, "pg_name").set_string_val(std::to_string(rank / 8 + 1));
    add_attribute(node, "etforge.axis").set_string_val("tp");
  } else {
    node.set_name("fwd." + std::to_string(id / 168) + "." + std::to_string(id / 7 % 12) +
                  ".attention");
    node.set_type(ChakraProtoMsg::COMP_NODE);
    node.set_duration_micros(233);
    add_attribute(node, "num_ops").set_int64_val(230'000'000'000 + rank);
    add_attribute(node, "tensor_size").set_uint64_val((230 << 20) + rank);
  }
  return node;
}

void serialise(const Path& folder, std::size_t files, std::size_t nodes) {
  std::filesystem::create_directories(folder);
  for (std::size_t rank = 0; rank < files; ++rank) {
    const Path path = folder / ("workload." + std::to_string(rank) + ".et");
    protobuf::io::FileOutputStream out(::open(path.c_str(), O_WRONLY | O_CREAT, 0666), 1 << 16);
    out.SetCloseOnDelete(true);
    for (std::uint64_t id = 0; id < nodes; ++id) {
      protobuf::util::SerializeDelimitedToZeroCopyStream(
          make_node(id, static_cast<std::int64_t>(rank)), &out);
    }
  }
}

std::size_t parse(const Path& file) {
  protobuf::io::FileInputStream in(::open(file.c_str(), O_RDONLY), 1 << 16);
  ChakraProtoMsg::GlobalMetadata header;
  protobuf::util::ParseDelimitedFromZeroCopyStream(&header, &in, nullptr);
  std::size_t count = 0;
  for (ChakraProtoMsg::Node node;
       protobuf::util::ParseDelimitedFromZeroCopyStream(&node, &in, nullptr); node.Clear())
    ++count;
  return count;
}

// One file, or those of a folder in turn.
std::size_t feed(const Path& file) {
  if (is_folder(file)) {
    std::size_t total = 0;
    for (const auto& entry : std::filesystem::directory_iterator(file))
      total += entry.path().extension() == ".et" ? feed(entry.path()) : 0;
    return total;
  }
  FileFeeder feeder(file.string());
  std::size_t count = 0;
  for (; const Node* node = feeder.take(); ++count) feeder.finish(*node);
  return count;
}

bool parse_json_files(const std::string& folder) {
  simdjson::dom::parser parser;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    simdjson::padded_string text(entry.file_size());
    std::ifstream(entry.path()).read(text.data(), static_cast<std::streamsize>(text.size()));
    if (parser.parse(text).error() != simdjson::SUCCESS) return false;
  }
  return true;
}

}  // namespace

int run_job(std::span<const std::string> words) {
  if (words.size() == 3 && words[0] == "read") {
    const std::array sets = {read_trace_set(find_rank_files(words[1]).value(), {}),
                             read_trace_set(find_rank_files(words[2]).value(), {})};
    return sets[0].total_nodes() > 0 && sets[1].total_nodes() > 0 ? 0 : 1;
  }
  if (words.size() == 2 && words[0] == "dom") return parse_json_files(words[1]) ? 0 : 1;
  if (words.size() == 2)
    return (words[0] == "parse" ? parse(words[1]) : feed(words[1])) > 0 ? 0 : 1;
  if (words.size() != 4) return 2;
  (words[0] == "write" ? write_files : serialise)(words[1], std::stoull(words[2]),
                                                  std::stoull(words[3]));
  return 0;
}

}  // namespace etforge::bench
