#include "recorder.h"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "etforge/base/diagnostic_text.h"
#include "etforge/base/json.h"
#include "etforge/driver/simulate.h"
#include "etforge/verifier/verify.h"
#include "support/catch.h"
#include "support/environment.h"

namespace etforge::test {
namespace {

constexpr double kEpoch = 1e6;
constexpr int kFirstOperator = 10;

std::string joined(const Values& values, std::string Value::* part, bool is_quoted = false) {
  std::vector<std::string> items;
  for (const Value& value : values)
    items.push_back(is_quoted ? json_quote(value.*part) : value.*part);
  return fmt::format("[{}]", fmt::join(items, ","));
}

std::string host_node(const Recorder::Operator& op, bool is_flat) {
  const std::string values = joined(op.inputs, &Value::value);
  const std::string shapes = joined(op.inputs, &Value::shape);
  const std::string types = joined(op.inputs, &Value::type, true);
  const int function_id = op.id < kFirstOperator ? 0 : op.id + 500;
  if (is_flat) {
    return fmt::format(
        "    {{\n"
        R"(      "name": {}, "id": {}, "rf_id": {}, "parent": {}, "tid": {}, "inputs": {}, "input_shapes": {}, "input_types": {})"
        "\n    }}",
        json_quote(op.name), op.id, function_id, op.parent, op.thread, values, shapes, types);
  }
  return fmt::format(
      "    {{\n"
      R"(      "id": {}, "name": {}, "ctrl_deps": {}, "inputs": {{"values": {}, "shapes": {}, "types": {}}},)"
      "\n"
      R"(      "attrs": [{{"name": "rf_id", "type": "uint64", "value": {}}},{{"name": "tid", "type": "uint64", "value": {}}}])"
      "\n    }}",
      op.id, json_quote(op.name), op.parent, values, shapes, types, function_id, op.thread);
}

std::string kineto_event(std::string_view category, const std::string& name, int process,
                         int thread, double start, double length, const std::string& args) {
  return fmt::format(
      "  {{\n"
      R"(    "ph": "X", "cat": "{}", "name": {}, "pid": {}, "tid": {}, "ts": {:.3f}, "dur": {:.3f},)"
      "\n"
      R"(    "args": {{{}}})"
      "\n  }}",
      category, json_quote(name), process, thread, kEpoch + start, length, args);
}

std::string after_comma(const std::string& members) {
  return members.empty() ? "" : ", " + members;
}

}  // namespace

Value tensor(const std::vector<int>& shape) {
  int elements = 1;
  for (const int size : shape) elements *= size;
  return {fmt::format(R"([3,4,0,{},4,"cuda:0"])", elements),
          fmt::format("[{}]", fmt::join(shape, ",")), "Tensor(float)"};
}
Value number(std::int64_t value) { return {std::to_string(value)}; }
Value flag(bool value) { return {value ? "true" : "false", "[]", "Bool"}; }
Value text(const std::string& value) { return {json_quote(value), "[]", "String"}; }
Value opaque() { return {"\"<Object>\"", "[]", "Object"}; }
Value list(const Values& items) {
  return {joined(items, &Value::value), joined(items, &Value::shape),
          "GenericList" + joined(items, &Value::type)};
}
Value numbers(const std::vector<int>& values) {
  Values items;
  for (const int value : values) items.push_back(number(value));
  return list(items);
}

Recorder::Operator& Recorder::op(const std::string& name, double start, double length,
                                 Values inputs, int thread) {
  const auto holder =
      std::find_if(operators.rbegin(), operators.rend(), [&](const Operator& other) {
        return other.thread == thread && other.start <= start &&
               start + length <= other.start + other.length && other.length > 0;
      });
  const int id = kFirstOperator + 3 * static_cast<int>(operators.size());
  return operators.emplace_back(Operator{name, start, length, std::move(inputs), thread, "", id,
                                         holder == operators.rend() ? 2 : holder->id});
}

int Recorder::runtime(const std::string& name, double start, double length, int thread) {
  event(kineto_event("cuda_runtime", name, 900 + rank_, 40 + thread, start, length,
                     fmt::format(R"("correlation": {})", ++correlations_)));
  return correlations_;
}

void Recorder::gpu(const std::string& name, int correlation, double start, double length,
                   int stream, const std::string& args, const std::string& category) {
  event(kineto_event(
      category, name, 0, stream, start, length,
      fmt::format(R"("stream": {}, "correlation": {}{})", stream, correlation, after_comma(args))));
}

void Recorder::kernel(const std::string& name, double launch, double start, double length,
                      int stream, const std::string& args) {
  gpu(name, runtime("cudaLaunchKernel", launch, 2), start, length, stream, args);
}

void Recorder::nccl(const std::string& call, const std::string& name, double start,
                    const Value& tensors, const std::string& group, int first, int stride, int size,
                    int partner) {
  if (!call.empty()) op(call, start, 10, {tensors, opaque()});
  op("record_param_comms", start + 1, 8,
     {tensors, number(1), list({text(group), text("undefined")}),
      number(partner >= 0 ? partner : (rank_ - first) / std::max(stride, 1)), text(name),
      numbers({}), numbers({}), number(first), number(stride), number(size)});
}

// As the observer writes them: each when it ends, and the root last.
std::string Recorder::host(const std::string& schema) const {
  std::vector<Operator> ended = operators;
  std::ranges::stable_sort(
      ended, {}, [](const Operator& op) { return std::pair(op.start + op.length, -op.id); });
  ended.insert(ended.begin(),
               {.name = "[pytorch|profiler|execution_trace|thread]", .id = 2, .parent = 1});
  ended.push_back(
      {.name = "[pytorch|profiler|execution_trace|process]", .thread = 0, .id = 1, .parent = 1});
  std::vector<std::string> nodes;
  nodes.reserve(ended.size());
  for (const Operator& op : ended) nodes.push_back(host_node(op, schema == "1.0.1"));
  return fmt::format(
      "{{\n  \"schema\": \"{}\", \"pid\": {}, \"start_ts\": 5,\n  \"nodes\": [\n{}\n  ],\n  "
      "\"finish_ts\": 9\n}}\n",
      schema, 900 + rank_, fmt::join(nodes, ",\n"));
}

std::string Recorder::device() const {
  std::vector<std::string> events;
  for (const Operator& op : operators) {
    if (op.name.starts_with("## process_group")) continue;
    const std::string function_id =
        has_function_ids ? fmt::format(R"(, "Record function id": {})", op.id + 500) : "";
    const bool is_label =
        op.name.find("::") == std::string::npos && op.name != "record_param_comms";
    events.push_back(kineto_event(
        is_label ? "user_annotation" : "cpu_op", op.name, 900 + rank_, 40 + op.thread, op.start,
        op.length,
        fmt::format(R"("External id": {}{}{})", op.id, function_id, after_comma(op.args))));
  }
  events.insert(events.end(), events_.begin(), events_.end());
  const std::string info =
      has_rank
          ? fmt::format(R"("distributedInfo": {{"rank": {}, "world_size": {}}},)", rank_, world_)
          : "";
  return fmt::format("{{\n  \"schemaVersion\": 1, {}\n  \"traceEvents\": [\n{}\n  ]{}\n}}\n", info,
                     fmt::join(events, ",\n"), after_comma(trailer));
}

Files files_of(const std::vector<Recorder>& ranks) {
  Files files;
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    files[fmt::format("host.{}.json", i)] = ranks[i].host();
    files[fmt::format("device.{}.json", i)] = ranks[i].device();
  }
  return files;
}

std::string Converted::warnings() const {
  std::string all;
  for (const Diagnostic& warning : report.statistics.warnings) all += render(warning);
  return all;
}

std::vector<NodeIndex> Converted::all(std::string_view name, Rank rank) const {
  std::vector<NodeIndex> found;
  for (const Node& node : set.graph(rank).nodes) {
    if (set.graph(rank).name(node) == name) found.push_back(static_cast<NodeIndex>(node.id));
  }
  return found;
}

NodeIndex Converted::index(std::string_view name, Rank rank) const {
  INFO("looking for " << name);
  REQUIRE(!all(name, rank).empty());
  return all(name, rank)[0];
}

Annotations Converted::notes(std::string_view name, Rank rank) const {
  return Annotations::decode(set.graph(rank).extras(node(name, rank)));
}

double Converted::time_of(std::string_view name, Rank rank) const {
  Nanoseconds time = node(name, rank).duration;
  for (const NodeIndex part : all(std::string(name) + " (continued)", rank))
    time += set.graph(rank).nodes[part].duration;
  return static_cast<double>(time) / kMicrosecond;
}

std::string Converted::caller_of(std::string_view name) const {
  for (const Dependency edge : set.graph(0).parents(index(name))) {
    if (edge.is_control()) return std::string(set.graph(0).name(set.graph(0).nodes[edge.parent()]));
  }
  return "";
}

bool Converted::precedes(std::string_view first, std::string_view second, Rank rank) const {
  const Graph& graph = set.graph(rank);
  std::vector<bool> follows(graph.size());
  follows[index(first, rank)] = true;
  for (NodeIndex node = 0; node < graph.size(); ++node) {
    for (const Dependency edge : graph.parents(node))
      follows[node] = follows[node] || follows[edge.parent()];
  }
  return follows[index(second, rank)];
}

std::vector<std::string> Converted::calls(Rank rank) const {
  const Graph& graph = set.graph(rank);
  std::vector<std::string> found;
  for (const Node& node : graph.nodes) {
    if (node.is_collective())
      found.push_back(fmt::format("{} {} on {}", name_of(node.kind), node.bytes,
                                  format_ranks(graph.groups[node.link].members(rank))));
    const bool sends = node.type == NodeType::kSend;
    if (node.is_message())
      found.push_back(fmt::format("{} {} {} {}", sends ? "send" : "recv", node.bytes,
                                  sends ? "to" : "from", graph.peers[node.link].of(rank)));
  }
  return found;
}

double Converted::replay(std::string_view instant) const {
  TraceSet copy = set;
  for (Graph& graph : copy.graphs) {
    for (Node& node : graph.nodes) node.duration = graph.name(node) == instant ? 1 : node.duration;
  }
  const Simulation simulation = simulate(
      std::move(copy), PlatformChoice({.shape = {.num_dims = 1}}).settle(set.num_npus()), {});
  REQUIRE(!has_errors(simulation.findings));
  Nanoseconds end = 0;
  for (ClassIndex owner = 0; owner < simulation.matching->classes(); ++owner)
    end = std::max(end, simulation.end_of(owner));
  return static_cast<double>(end / 100) / 10;  // NOLINT(bugprone-integer-division): to a tenth
}

Converted convert_folder(const std::string& folder, const RecordingOptions& options) {
  Converted converted{convert_recordings(find_recordings(folder), options)};
  for (const Diagnostic& finding : verify(converted.set, {})) {
    if (finding.code != code::kNeedsBuffering) FAIL(render(finding));
  }
  return converted;
}

Converted convert(const Files& files, const RecordingOptions& options) {
  const Scratch scratch;
  for (const auto& [name, content] : files) scratch.write(name, content);
  return convert_folder(scratch.path().string(), options);
}

std::vector<Recorder> job_of(int world, const RecordRank& record) {
  std::vector<Recorder> ranks;
  for (int rank = 0; rank < world; ++rank) record(ranks.emplace_back(rank, world), rank);
  return ranks;
}

Converted convert_job(int world, const RecordRank& record) {
  return convert(files_of(job_of(world, record)));
}

Value floats(int count) { return list({tensor({count})}); }

void gloo(Recorder& run, const std::string& call, const std::string& label, double start,
          double length, const Values& inputs, int worker) {
  run.op(call, start, 5, inputs);
  run.op(label, start + 5, length, {}, worker);
}

std::string replaced(std::string text, std::string_view old_part, std::string_view new_part) {
  const std::size_t at = text.find(old_part);
  REQUIRE(at != std::string::npos);
  return text.replace(at, old_part.size(), new_part);
}

}  // namespace etforge::test
