#include "support/proto_trace.h"

#include <algorithm>
#include <sstream>

#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/util/delimited_message_util.h>

#include "support/environment.h"

namespace etforge::test {
namespace {

namespace protobuf = google::protobuf;
using ChakraProtoMsg::AttributeProto;

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream in(text);
  for (std::string part; std::getline(in, part, separator);) {
    if (!part.empty()) parts.push_back(part);
  }
  return parts;
}

void set_value(AttributeProto& attribute, const std::string& value) {
  const std::string inner = value.size() < 2 ? "" : value.substr(1, value.size() - 2);
  if (value[0] == '"') {
    attribute.set_string_val(inner);
  } else if (value.starts_with("[\"")) {
    for (const std::string& item : split(inner, ','))
      attribute.mutable_string_list()->add_values(item.substr(1, item.size() - 2));
  } else if (value[0] == '[') {
    for (const std::string& item : split(inner, ','))
      attribute.mutable_bool_list()->add_values(item == "t");
  } else if (value == "true" || value == "false") {
    attribute.set_bool_val(value == "true");
  } else if (value.find('.') != std::string::npos) {
    attribute.set_double_val(std::stod(value));
  } else {
    attribute.set_int64_val(std::stoll(value));
  }
}

void set_field(ChakraProtoMsg::Node& node, const std::string& key, const std::string& value) {
  ChakraProtoMsg::NodeType type{};
  if (key == "id") {
    node.set_id(std::stoull(value));
  } else if (key == "name") {
    node.set_name(value);
  } else if (key == "us") {
    node.set_duration_micros(std::stoull(value));
  } else if (key == "type" && ChakraProtoMsg::NodeType_Parse(value, &type)) {
    node.set_type(type);
  } else if (key == "deps" || key == "ctrl") {
    for (const std::string& id : split(value, ','))
      (key == "deps" ? node.mutable_data_deps() : node.mutable_ctrl_deps())->Add(std::stoull(id));
  } else {
    AttributeProto& added = *node.add_attr();
    added.set_name(key);
    set_value(added, value);
  }
}

}  // namespace

ProtoTrace ProtoTrace::parse(const std::string& bytes) {
  protobuf::io::ArrayInputStream in(bytes.data(), static_cast<int>(bytes.size()));
  ProtoTrace trace;
  bool at_end = false;
  bool is_valid = protobuf::util::ParseDelimitedFromZeroCopyStream(&trace.header, &in, &at_end);
  while (is_valid)
    is_valid =
        protobuf::util::ParseDelimitedFromZeroCopyStream(&trace.nodes.emplace_back(), &in, &at_end);
  if (!at_end || trace.nodes.empty())
    throw std::runtime_error("libprotobuf cannot parse the trace");
  trace.nodes.pop_back();
  return trace;
}

ProtoTrace ProtoTrace::from_text(const std::string& text) {
  ProtoTrace trace;
  trace.header.set_version("0.0.4");
  for (const std::string& line : split(text, '\n')) {
    ChakraProtoMsg::Node& node = trace.nodes.emplace_back();
    for (const std::string& word : split(line, ' '))
      set_field(node, word.substr(0, word.find('=')), word.substr(word.find('=') + 1));
  }
  return trace;
}

std::string ProtoTrace::bytes() const {
  std::ostringstream out;
  protobuf::util::SerializeDelimitedToOstream(header, &out);
  for (const ChakraProtoMsg::Node& node : nodes)
    protobuf::util::SerializeDelimitedToOstream(node, &out);
  return out.str();
}

const AttributeProto* attribute(const ChakraProtoMsg::Node& node, std::string_view name) {
  for (const AttributeProto& each : node.attr()) {
    if (each.name() == name) return &each;
  }
  return nullptr;
}

std::string canonical_text(ChakraProtoMsg::Node node) {
  std::vector<AttributeProto> attributes(node.attr().begin(), node.attr().end());
  std::erase_if(attributes,
                [](const AttributeProto& each) { return each.name().starts_with("etforge."); });
  std::ranges::stable_sort(attributes, {},
                           [](const AttributeProto& each) { return std::string(each.name()); });
  node.mutable_attr()->Assign(attributes.begin(), attributes.end());
  std::string text;
  protobuf::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  if (!printer.PrintToString(node, &text)) return "unprintable";
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

std::map<std::string, std::string> folder_content(const std::string& folder) {
  std::map<std::string, std::string> content;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.is_regular_file()) content[entry.path().filename().string()] = slurp(entry.path());
  }
  return content;
}

}  // namespace etforge::test
