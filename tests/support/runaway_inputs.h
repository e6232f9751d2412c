// Inputs that would never end or never fit. Tests check the refusals, and a benchmark times them.
#pragma once

#include <array>
#include <string_view>

namespace etforge::test {

struct RunawayInput {
  std::string_view name;
  std::string_view preparation;  // For the shell, as is the command.
  std::string_view command;
  std::string_view refusal;  // A part of it.
};

// A bomb is 2,048 packed copies of 4 MiB, which take 8 MB.
#define ETFORGE_BOMB(start, filler, file)                                    \
  filler                                                                     \
      " | head -c 4194304 | gzip > part; for i in 1 2 3 4 5 6 7 8 9 10 11; " \
      "do cat part part > twice; mv twice part; done; { " start " | gzip; cat part; } > " file

inline constexpr auto kRunawayInputs = std::to_array<RunawayInput>({
    {"nested brackets", R"({ printf 'let a = '; yes '(' | head -1000000 | tr -d '\n'; } > w)",
     "etforge verify w", "error[limit]"},
    {"nested blocks", "yes 'if true {' | head -1000000 > w", "etforge verify w", "error[limit]"},
    {"nested JSON", R"(yes '{"model_type": [' | head -1000000 > config.json)",
     "etforge verify config.json", "error[bad-json]"},
    {"nested YAML", R"({ printf 'device: '; yes '[' | head -1000000 | tr -d '\n'; } > s.yml)",
     "etforge simulate collective --system s.yml", "error[bad-system]"},
    {"nested subgraphs", "{ echo 'digraph {'; yes 'subgraph {' | head -1000000; } > g.dot",
     "etforge verify g.dot", "error[bad-flexflow]"},
    {"nesting in a recording",
     R"({ echo '{"traceEvents": [{"args": '; yes '[' | head -1000000; } > device.json)",
     "etforge verify device.json", "error[bad-recording]"},
    {"endless recursion", "echo 'fn f(n) { f(n + 1) }; f(0)' > w", "etforge verify w",
     "--max_call_depth"},
    {"an endless loop", "echo 'let n = 0; while true { n += 1 }' > w", "etforge verify w",
     "--max_steps"},
    {"an endless loop on every rank", "echo 'let n = random(rank); while true { n += 1 }' > w",
     "etforge verify w", "--max_steps"},
    {"endless nodes", "echo 'while true { compute(time = 1 us) }' > w", "etforge verify w",
     "--max_nodes"},
    {"an endless record", R"(echo 'let r = {}; for i in 0..100000000 { r["{i}"] = i }' > w)",
     "etforge verify w", "--max_steps"},
    {"an endless search",
     R"(echo 'let s = "a"; for i in 0..22 { s += s }; while not ("b" in s) { }' > w)",
     "etforge verify w", "--max_steps"},
    {"10^9 NPUs by flag", "", "etforge generate data_parallel --num_npus 1000000000 -o out",
     "--max_npus"},
    {"10^9 NPUs by shape", "", "etforge generate collective --dims 1000x1000x1000 -o out",
     "--max_npus"},
    {"10^9 NPUs by mesh", "echo 'mesh a = 100000, b = 10000; barrier()' > w", "etforge verify w",
     "--max_npus"},
    {"10^9 NPUs by a file's name",
     "etforge generate collective --num_npus 2 -q -o few && mv few/workload.1.et "
     "few/workload.999999999.et && rm few/*.json few/*.yml",
     "etforge verify few", "--max_npus"},
    {"10^12 requests", "", "etforge serve llama-3.1-8b --num_requests 1000000000000",
     "--max_nodes"},
    {"10^10 output tokens", "",
     "etforge serve llama-3.1-8b --num_requests 100000 --output_tokens 100000", "--max_steps"},
    {"a window of a day", "",
     "etforge serve llama-3.1-8b --num_requests 20000 --traces out --window 0s..86400s",
     "shorter --window"},
    {"a fabric of 2^22 NPUs", "",
     "etforge simulate collective --num_npus 4194304 --fabric fat-tree", "a fabric has at most"},
    {"10^10 paths on a fabric", "",
     "etforge simulate collective --set kind=all_to_all --num_npus 131072 --fabric fat-tree",
     "--max_steps"},
    {"10^11 values to vary", "", "etforge sweep collective --vary size=1:100000000000:1",
     "error[bad-sweep]"},
    {"a declared length of 2^60", R"(printf '\200\200\200\200\200\200\200\200\020abc' > long.0.et)",
     "etforge verify long.0.et", "longer than --max_bytes"},
    {"10^12 declared layers", R"(printf 'DATA\n1000000000000\n' > layers.txt)",
     "etforge verify layers.txt", "error[bad-text-workload]"},
    {"a gzip bomb as a workload", ETFORGE_BOMB("echo 'barrier()'", "yes ''", "w"),
     "etforge verify w", "error[limit]"},
    {"a gzip bomb as a trace", ETFORGE_BOMB("true", "cat /dev/zero", "bomb.0.et"),
     "etforge verify bomb.0.et", "error[limit]"},
    {"a gzip bomb as a recording",
     ETFORGE_BOMB(R"(echo '{"traceEvents": [')", R"(yes '{"ph": "i"},   ')", "device.json.gz"),
     "etforge convert device.json.gz -o out", "error[limit]"},
    {"a gzip bomb as a log", ETFORGE_BOMB("true", "yes ''", "log.gz"),
     "timeline_visualizer --input_filename log.gz --output_filename t.json", "error[limit]"},
});

#undef ETFORGE_BOMB

}  // namespace etforge::test
