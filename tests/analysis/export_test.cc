#include "etforge/base/files.h"
#include "etforge/base/json.h"
#include "support/catch.h"
#include "support/environment.h"
#include "support/proto_trace.h"

namespace etforge::test {
namespace {

std::string output_of(const std::string& command, const Scratch& scratch) {
  const Outcome outcome = run(command, scratch);
  INFO(command << "\n" << outcome.err);
  REQUIRE(outcome.status == 0);
  return outcome.out;
}

// All but the manifest, which names its source.
auto generated_files(const std::string& folder) {
  auto files = folder_content(folder);
  files.erase("manifest.json");
  return files;
}

constexpr std::string_view kAwkwardName = R"(<a href="x">&lt;é\N\l{p|q}" ]; 1 -> 2 ]]>\)";

void write_named_node(std::string_view name, const Scratch& scratch) {
  ProtoTrace trace = ProtoTrace::from_text("id=1 type=COMP_NODE name=x us=1");
  trace.nodes.at(0).set_name(std::string(name));
  scratch.write("t.0.et", trace.bytes());
}

}  // namespace

TEST_CASE("exported JSON is one document, and generates the files that its source does") {
  for (const std::string input :
       {"collective --num_npus 1", "each_dimension --dims 2x3x2 --system tpu-v4",
        "collective --num_npus 6 --set kind=all_gather --set size=1001 "
        "--set astra.preferred-dataset-splits=2",
        "gpt2 --num_npus 4 --set tp=2 --set pp=2 --set layers=2 --system dgx-a100"}) {
    for (const std::string target : {" --target chakra", " --target astra-sim"}) {
      INFO(input << target);
      const Scratch scratch;
      const auto generate = [&](const std::string& from, const std::string& to) {
        output_of(std::string("etforge generate ").append(from).append(target).append(" -o " + to),
                  scratch);
        return generated_files(scratch / to);
      };
      const auto expected = generate(input, "first");
      for (const std::string& source : {input, std::string("first")}) {
        output_of("etforge export " + source + " -o all.json", scratch);
        const Json document = Json::parse(slurp(scratch / "all.json"), "all.json");
        CHECK(document["ranks"].items().size() == document["num_npus"].as_unsigned());
        CHECK((generate("all.json", "second") == expected));
      }
    }
  }
}

TEST_CASE("Chakra's own files come back from JSON byte for byte") {
  const auto shared = shared_dir();
  if (!shared) return;
  std::vector<Path> files = {*shared / "pytorch/public/chakra-feeder/chakra.0.et.gz",
                             *shared / "pytorch/flexflow/invented.1.et"};
  for (const auto& entry : std::filesystem::directory_iterator(*shared / "pytorch/tools/generator"))
    files.push_back(entry.path());
  for (const Path& file : files) {
    INFO(file);
    const Scratch scratch;
    output_of("etforge export " + file.string() + " -o t.json && etforge export t.json -o t.et",
              scratch);
    CHECK((slurp(scratch / "t.et") == read_bytes(file, {})));
  }
}

TEST_CASE("the jsonizer writes what Chakra's does, and etforge reads that") {
  const auto shared = shared_dir();
  if (!shared) return;
  for (const std::string name : {"one_metadata_node_all_types.0", "two_comp_nodes_dependent.0"}) {
    const Path trace = *shared / "pytorch/tools/generator" / (name + ".et");
    const Path json = *shared / "pytorch/tools" / ("jsonizer-" + name + ".json");
    const Scratch scratch;
    output_of("chakra_jsonizer --output_filename t.json --input_filename " + trace.string(),
              scratch);
    output_of("etforge export -o t.et " + json.string(), scratch);
    CHECK(slurp(scratch / "t.json") == slurp(json));
    CHECK(slurp(scratch / "t.et") == slurp(trace));
  }
}

TEST_CASE("the feeder's JSON has the graph of the trace that it was made from") {
  const auto shared = shared_dir();
  if (!shared) return;
  const Path folder = *shared / "pytorch/public/chakra-feeder";
  const Scratch scratch;
  const auto nodes_of = [&](const std::string& name) {
    output_of("etforge export -o t.et " + (folder / name).string(), scratch);
    return ProtoTrace::parse(slurp(scratch / "t.et")).nodes;
  };
  const auto issue_order = [](const std::vector<ChakraProtoMsg::Node>& nodes) {
    std::vector<std::vector<std::uint64_t>> rows;
    for (const ChakraProtoMsg::Node& node : nodes) {
      rows.push_back({node.id(), static_cast<std::uint64_t>(node.type()), node.duration_micros()});
      rows.emplace_back(node.data_deps().begin(), node.data_deps().end());
    }
    return rows;
  };
  const ProtoTrace trace = ProtoTrace::parse(read_bytes(folder / "chakra.0.et.gz", {}));
  CHECK((issue_order(nodes_of("chakra.0.json.gz")) == issue_order(trace.nodes)));
  CHECK(nodes_of("small_chakra.0.json.gz").size() == 7);
}

TEST_CASE("a name stays text in JSON") {
  const Scratch scratch;
  const std::string name = std::string(kAwkwardName) + "\n\x01";
  write_named_node(name, scratch);
  output_of(
      "etforge export t.0.et -o t.json && chakra_jsonizer --input_filename t.0.et "
      "--output_filename old.json && etforge export old.json -o back.et",
      scratch);
  const Json document = Json::parse(slurp(scratch / "t.json"), "t.json");
  CHECK(document["ranks"].items().at(0)["nodes"].items().at(0)["name"].text() == name);
  CHECK(slurp(scratch / "back.et") == slurp(scratch / "t.0.et"));
}

TEST_CASE("markup and broken UTF-8 in a name stay text in DOT and GraphML") {
  if (!has_program("dot") || !has_program("xmllint")) return;
  const Scratch scratch;
  const std::string name = "</script><b><!--\u2028";
  write_named_node(name + "??", scratch);
  std::string bytes = slurp(scratch / "t.0.et");
  scratch.write("t.0.et", bytes.replace(bytes.find("??"), 2, "\xFF\xE2"));
  for (const std::string command : {"etforge export t.0.et -o t.graphml && cp t.graphml t.xml",
                                    "etforge export t.0.et -o t.dot && dot -Tsvg -o t.xml t.dot"}) {
    CHECK(output_of(command + " && xmllint --nonet --xpath 'string(/)' t.xml", scratch) ==
          Containing{name + "\uFFFD\uFFFD"});
  }
}

TEST_CASE("the run script holds no name, and runs in a folder of any name") {
  const Scratch scratch;
  const std::string name = "-a $(touch ran) `touch ran` \"; touch ran";
  scratch.write(name + ".workload", "compute(\"$(touch ran)\", time = 1 us)");
  scratch.write("simulator", "#!/bin/sh\nls workload.0.et && echo sys[0] finished sys[1] finished");
  output_of("etforge generate './" + name + ".workload' --num_npus 2 -o './" + name + "'", scratch);
  CHECK(slurp(scratch / (name + "/run_astra_sim.sh")) != Containing{"touch"});
  CHECK(
      output_of("chmod +x simulator && ASTRA_SIM=./simulator sh -- '" + name + "/run_astra_sim.sh'",
                scratch) == Containing{"All 2 ranks finished."});
  CHECK(output_of("find . -name ran", scratch).empty());
}

TEST_CASE("a name stays text in GraphML") {
  if (!has_program("xmllint")) return;
  const Scratch scratch;
  write_named_node(std::string(kAwkwardName) + "\x01", scratch);
  CHECK(output_of("etforge export t.0.et -o t.graphml && "
                  "xmllint --xpath 'string(//*[@key=\"label\"])' t.graphml",
                  scratch) == Containing{std::string(kAwkwardName) + "\uFFFD"});
}

TEST_CASE("a graph that is too large for Graphviz to place is drawn whole, without overlaps") {
  if (!has_program("dot")) return;
  constexpr std::size_t kNodes = 6000;
  const Scratch scratch;
  // A tree, whose root lacks its parent.
  std::string text;
  for (std::size_t id = 1; id <= kNodes; ++id)
    text +=
        "id=" + std::to_string(id) + " type=COMP_NODE name=n deps=" + std::to_string(id / 2) + "\n";
  scratch.write("t.0.et", ProtoTrace::from_text(text).bytes());
  output_of("chakra_visualizer --input_filename t.0.et --output_filename t.dot", scratch);
  CHECK(output_of(R"(grep -o 'pos="[0-9][^"]*"' t.dot | sort -u | wc -l)", scratch) ==
        std::to_string(kNodes + 1) + "\n");
  output_of("etforge export t.0.et -o t.svg", scratch);
  CHECK(output_of(R"(grep -c 'class="edge"' t.svg)", scratch) == std::to_string(kNodes) + "\n");
}

TEST_CASE("Graphviz draws a name as text") {
  if (!has_program("dot") || !has_program("xmllint")) return;
  const Scratch scratch;
  const auto drawn_text = [&](const std::string& command) {
    return output_of(command + " && xmllint --nonet --xpath 'string(//*[@class=\"node\"])' t.svg",
                     scratch);
  };
  const std::string old_tool = "chakra_visualizer --input_filename t.0.et --output_filename ";
  write_named_node(kAwkwardName, scratch);
  CHECK(drawn_text("etforge export t.0.et -o t.svg") == Containing{kAwkwardName});
  CHECK(drawn_text(old_tool + "t.svg") == Containing{kAwkwardName});
  CHECK(output_of(old_tool + "t.dot && cat t.dot", scratch) == Containing{"pos="});
  CHECK(output_of("etforge export t.0.et -o t.pdf && head -c 5 t.pdf", scratch) == "%PDF-");

  std::string long_name;
  while (long_name.size() < 50'000) long_name += kAwkwardName;
  write_named_node(long_name, scratch);
  CHECK(drawn_text("etforge export t.0.et -o t.svg") == Containing{kAwkwardName});
}

}  // namespace etforge::test
