#include "workbench.h"

#include <cmath>
#include <cstdlib>

#include <fmt/format.h>
#include <unistd.h>

#include "etforge/trace/et_reader.h"

namespace etforge::bench {

namespace fs = std::filesystem;

Words Workbench::etforge(const std::string& command, Words arguments) const {
  arguments.insert(arguments.begin(),
                   {(fs::path(self_).parent_path() / "etforge").string(), command, "--quiet"});
  return arguments;
}

Job Workbench::into_empty_folder(Words command) const {
  return {std::move(command), [this] {
            fs::remove_all(out());
            ::sync();
          }};
}

Job Workbench::generating(Words arguments) const {
  arguments.insert(arguments.end(), {"-o", out().string()});
  return into_empty_folder(etforge("generate", std::move(arguments)));
}

Job Workbench::writing(const std::string& job, std::size_t files, std::size_t size) const {
  return into_empty_folder(
      {self_, "--job", job, out().string(), std::to_string(files), std::to_string(size)});
}

// Nodes are counted only where files are few and small: a child starts with this process's peak
// memory.
Output Workbench::run_once(const Job& job) const {
  constexpr std::size_t kLargestCounted = 4 << 20;
  job.before();
  measure(job.command);
  Output output;
  for (const auto& entry : fs::directory_iterator(out())) {
    if (entry.path().extension() != ".et") continue;
    ++output.files;
    output.bytes += entry.file_size();
    if (entry.file_size() < kLargestCounted)
      output.nodes += read_trace_file(entry.path().string()).graph.size();
  }
  return output;
}

std::optional<Recording> Workbench::big_recording() const {
  const Path packed = shared_dir() / "pytorch/recorded/big-1";
  if (!fs::exists(packed)) {
    fmt::print("convert big-1: skipped, because there is no {}\n", packed.string());
    return std::nullopt;
  }
  Recording recording{scratch() / "whole", scratch() / "tenth"};
  constexpr const char* kUnpack = R"sh(mkdir "$2" "$3" && for f in host.0.json device.0.json; do
      gzip -dc "$1/$f.gz" > "$2/$f" && head -c $(($(wc -c < "$2/$f") / 10)) "$2/$f" > "$3/$f"; done)sh";
  if (!fs::exists(recording.whole))
    measure({"/bin/sh", "-c", kUnpack, "sh", packed.string(), recording.whole, recording.tenth});
  return recording;
}

Path shared_dir() {
  const char* given = std::getenv("ETFORGE_SHARED");
  return given ? given : ETFORGE_BENCH_DIR "/../../shared";
}

Words with_settings(Words words, const Words& settings) {
  for (const std::string& setting : settings) words.insert(words.end(), {"--set", setting});
  return words;
}

void row(std::string_view what, double ours, double baseline, double most, double allowance) {
  if (!std::isnormal(baseline)) throw std::runtime_error(fmt::format("no baseline for: {}", what));
  fmt::print("  {:<46} {:7.3f} s / {:7.3f} s = {:5.2f}x  (at most {:.3g}x{}: {})\n", what, ours,
             baseline, ours / baseline, most,
             allowance > 0 ? fmt::format(" + {} s", allowance) : "",
             ours <= most * baseline + allowance ? "met" : "MISSED");
}

void memory(const Cost& cost, double most_megabytes) {
  fmt::print("  {:<46} {:7.0f} MB  (under {:.0f}: {})\n", "peak memory", cost.peak_megabytes,
             most_megabytes, cost.peak_megabytes < most_megabytes ? "met" : "MISSED");
}

}  // namespace etforge::bench
