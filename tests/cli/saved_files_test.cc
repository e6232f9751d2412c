// Each kind of text file gives the same result however an editor saved it, and wherever it lies.
#include <functional>
#include <map>

#include <fmt/format.h>

#include "support/catch.h"
#include "support/environment.h"

namespace etforge::test {
namespace {

struct SavedInput {
  std::map<std::string, std::string> files;
  std::string command;   // "$D" is their folder.
  std::string expected;  // A part of the result that follows from the files.
};

std::string with_all(std::string text, std::string_view part, std::string_view replacement) {
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos;
       at += replacement.size())
    text.replace(at, part.size(), replacement);
  return text;
}

std::string as_utf16(const std::string& text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : std::filesystem::path(text).u16string()) {
    bytes += static_cast<char>(big_endian ? unit >> 8U : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8U);
  }
  return bytes;
}

std::map<std::string, std::function<std::string(const std::string&)>> ways_to_save() {
  const auto crlf = [](const std::string& text) { return with_all(text, "\n", "\r\n"); };
  return {
      {"CRLF", crlf},
      {"byte-order mark", [](const std::string& text) { return "\uFEFF" + text; }},
      {"Notepad's UTF-16",
       [=](const std::string& text) { return as_utf16("\uFEFF" + crlf(text), false); }},
      {"big-endian UTF-16",
       [](const std::string& text) { return as_utf16("\uFEFF" + text, true); }},
      {"tabs", [](const std::string& text) { return with_all(text, "  ", "\t"); }},
      {"trailing blanks", [](const std::string& text) { return with_all(text, "\n", " \t\n"); }},
      {"empty lines", [](const std::string& text) { return "\n" + with_all(text, "\n", "\n\n"); }},
      {"no final newline",
       [](const std::string& text) { return text.substr(0, text.size() - 1); }}};
}

std::vector<SavedInput> saved_inputs() {
  return {
      {{{"a.workload",
         "import \"b.workload\"\nfor i in 0..2 {\n  compute(\"\u00E9\", time = t)\n}\n"},
        {"b.workload", "# D\u00E9j\u00E0 vu.\nparam t  = read_json(\"t.json\").t * 1.5 us\n"},
        {"t.json", "{\n  \"t\": 2\n}\n"}},
       R"(etforge simulate "$D/a.workload" --json)",
       R"("step_time_ns": 6000,)"},
      {{{"s.yml",
         "base: dgx-a100\nnetwork:\n  - topology:  ring\n    size: auto\n"
         "    bandwidth: 12.5 GB/s\n    latency: 1.5 us\n"}},
       R"(etforge list "$D/s.yml" --json | grep -v '"name"')",
       R"("bandwidth": "12.5 GB/s")"},
      {{{"layers.txt",
         "DATA\n1\nconv  -1  100  NONE  0  100  NONE  0  200  ALLREDUCE  4096  10\n"}},
       R"(etforge stats "$D/layers.txt" --num_npus 2 --json -q | grep -v message)",
       R"("bytes": 8192)"},
      {{{"tasks.dot",
         "digraph {\n  node1 [label=\"{ npu=0 | a | x | COMP_NODE | t=0.000002 }\"];\n}\n"}},
       R"(etforge simulate "$D/tasks.dot" --json)",
       R"("step_time_ns": 2000,)"},
      {{{"config.json",
         "{\n  \"model_type\": \"llama\",\n  \"hidden_size\": 64,\n  \"vocab_size\": 100,\n"
         "  \"intermediate_size\": 128,\n  \"num_hidden_layers\": 1,\n"
         "  \"num_attention_heads\": 4\n}\n"}},
       R"(etforge stats "$D/config.json" --num_npus 2 --json)",
       R"("parameters": 53952,)"},
      {{{"groups.json", "{\n  \"1\": [0, 1],\n  \"2\": [2, 3]\n}\n"}},
       R"(echo 'mesh a = 2, b = 2; all_reduce(1 KiB, over = a)' > w; etforge generate w -q -o t &&
          rm t/comm_group.json && etforge stats t --comm_group "$D/groups.json" --json)",
       R"("group_size": 2,)"},
      {{{"system.json",
         "{\n  \"all-reduce-implementation\": [\"ring\"],\n  \"preferred-dataset-splits\": 1,\n"
         "  \"collective-optimization\": \"baseline\",\n  \"local-mem-bw\": 1600.5\n}\n"},
        {"network.yml",
         "topology:  [ Ring ]\nnpus_count:\n  - 6\nbandwidth: [ 12.5 ]\nlatency: [ 500.0 ]\n"}},
       R"(etforge simulate collective --system "$D" --engine astra-model --json | grep -v '"system"')",
       R"("num_npus": 6,)"},
      {{{"run.log",
         "issue,id=0,cycle=1500,node_id=1,node_name=\u00E9\n"
         "callback,id=0,cycle=4000,node_id=1,node_name=\u00E9\n"}},
       R"(timeline_visualizer --input_filename "$D/run.log" --output_filename t.json && cat t.json)",
       R"("ts":1.500,"dur":2.500)"},
      {{{"device.json",
         "{\"traceEvents\": [\n  {\"ph\": \"X\", \"cat\": \"cpu_op\", \"name\": \"a\", \"pid\": "
         "1,\n"
         "  \"tid\": 1, \"ts\": 100.5, \"dur\": 2.5}\n]}\n"}},
       R"(etforge simulate "$D" --json -q)",
       R"("step_time_ns": 2500,)"}};
}

}  // namespace

TEST_CASE("files give the same result however they are saved, in any folder and locale") {
  for (const SavedInput& input : saved_inputs()) {
    INFO(input.command);
    const auto result_of = [&](const std::string& folder, const std::string& locale,
                               const auto& save) {
      const Scratch scratch;
      for (const auto& [name, text] : input.files)
        scratch.write((std::filesystem::path(folder) / name).string(), save(text));
      const Outcome outcome =
          run(fmt::format("D='{}'; export LC_ALL={}\n{}", folder, locale, input.command), scratch);
      INFO(outcome.err);
      CHECK(outcome.status == 0);
      return outcome.out;
    };
    const std::string plain = result_of("plain", "C", std::identity());
    CHECK(plain == Containing{input.expected});
    for (const auto& [way, save] : ways_to_save()) {
      const std::string& shown = way;
      INFO(shown);
      CHECK(result_of("donn\u00E9es d \u00E9t\u00E9", "de_DE.UTF-8", save) == plain);
    }
  }
}

TEST_CASE("UTF-16 without a byte-order mark is refused, and the message says so") {
  for (const SavedInput& input : saved_inputs()) {
    for (const bool big_endian : {false, true}) {
      INFO(input.command);
      const Scratch scratch;
      for (const auto& [name, text] : input.files)
        scratch.write("saved/" + name, as_utf16(text, big_endian));
      CHECK(run("D=saved\n" + input.command, scratch).err ==
            Containing{"UTF-16 needs a byte-order mark; if it is that, save the file as UTF-8"});
    }
  }
}

TEST_CASE("a comment in Latin-1 does no harm, but damaged UTF-16 is refused") {
  const Scratch scratch;
  scratch.write("latin", "compute(time = 1 us)\r\n# caf\xE9 noir\r\n");
  CHECK(run("etforge verify latin --strict", scratch).status == 0);
  scratch.write("wide", as_utf16("\uFEFFcompute()\n# ", true) + "\xDE\xDE");
  CHECK(run("etforge verify wide", scratch).err ==
        Containing{"error[bad-text]: wide starts as UTF-16BE, but cannot be read as that\n"});
}

}  // namespace etforge::test
