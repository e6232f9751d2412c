#include "published.h"

#include <algorithm>

#include <fmt/format.h>

#include "support/table_file.h"

namespace etforge::bench {
namespace {

using test::Row;

// Sets only what a row's columns and its source say, and notes where it has to assume.
class RunReader {
 public:
  explicit RunReader(Row row) : row_(std::move(row)), run_{row_["id"], row_["source"]} {}

  Measurement read() && {
    run_.is_for_fitting = number(run_.id.substr(run_.id.rfind('-') + 1)) % 2 == 1;
    run_.options.num_npus = number(row_["gpus"]);
    read_time();
    read_model();
    read_layout();
    read_system();
    return std::move(run_);
  }

 private:
  static Rank number(const std::string& text) {
    return text.empty() ? 0 : static_cast<Rank>(std::stoul(text));
  }
  bool is_from(std::initializer_list<std::string_view> sources) const {
    return std::ranges::count(sources, run_.source) > 0;
  }
  void set(const std::string& name, const std::string& value) {
    run_.options.settings.emplace_back(name, value);
  }
  void assume(const std::string& name, const std::string& value) {
    set(name, value);
    run_.assumed.push_back(name + "=" + value);
    // A constant that was fitted to a guessed layout would make up for the guess.
    if (name != "vocab") run_.is_for_fitting = false;
  }
  void copy(const std::string& column, const std::string& assumption = {}) {
    if (!row_[column].empty()) {
      set(column, row_[column]);
    } else if (!assumption.empty()) {
      assume(column, assumption);
    }
  }

  void read_time() {
    const std::string& time = row_[row_["step_s"].empty() ? "step_s_derived" : "step_s"];
    if (time.empty()) run_.left_out_because = "it gives no step time";
    run_.seconds = time.empty() ? 0 : std::stod(time);
  }

  void read_model() {
    const std::vector<std::string> named = runnable_workloads();
    run_.workload = std::ranges::count(named, row_["model"]) > 0 ? row_["model"] : "transformer";
    for (const char* column :
         {"layers", "hidden", "ffn", "heads", "kv_heads", "head_dim", "mlp", "seq", "global_batch"})
      copy(column);
    copy("vocab", "51200");
    if (is_from({"korthikanti22", "megatron-sc21", "vtrain-multi"})) {
      set("attention", "unfused");
      set("dropout", "true");
      set("overlap", "false");
    }
    const std::string& recompute = row_["recompute"];
    if (recompute == "full" || recompute == "selective" || recompute == "none") {
      set("recompute", recompute);
    } else {
      assume("recompute", "none");
    }
    if (row_["precision"].empty()) {
      assume("dtype", "bf16");
    } else {
      set("dtype", row_["precision"]);
    }
  }

  void read_layout() {
    for (const char* column : {"tp", "pp", "cp", "ep"}) copy(column);
    copy("micro_batch", "1");
    if (number(row_["pp"]) > 1) copy("vp", "1");
    if (!row_["sp"].empty()) {
      set("sp", row_["sp"] == "1" ? "true" : "false");
    } else if (number(row_["tp"]) > 1 && !is_from({"vtrain-multi"})) {
      assume("sp", "true");
    }
    const std::string& note = row_["note"];
    if (note.find("TP and PP traffic overlapped") != std::string::npos ||
        note.find("async TP") != std::string::npos) {
      set("tp_overlap", "true");
    } else if (is_from({"megatron-bridge"}) && number(row_["tp"]) > 1) {
      assume("tp_overlap", "true");
    }
    if (row_["dp_mode"].starts_with("zero")) set("zero", row_["dp_mode"].substr(4));
    if (row_["dp_mode"].empty() && !is_from({"korthikanti22", "vtrain-multi"})) assume("zero", "1");
    if (number(row_["ep"]) > 1 && number(row_["tp"]) > 1) {
      note.find("expert TP 1") == std::string::npos ? assume("expert_tp", "false")
                                                    : set("expert_tp", "false");
    }
  }

  void read_system() {
    const std::string& gpu = row_["gpu"];
    run_.options.system = gpu.starts_with("A100") ? "dgx-a100" : "dgx-h100";
    if (!row_["scale_out_gbps_per_gpu"].empty()) {
      set("system.network.1.bandwidth", row_["scale_out_gbps_per_gpu"] + "Gb/s");
    } else {
      run_.assumed.emplace_back("400 Gb/s");
    }
    if (gpu == "A100-40GB") set("system.device.memory_bandwidth", "1555GB/s");
    if (gpu.ends_with("500W")) {
      set("system.device.memory_bandwidth", "2400GB/s");
      run_.assumed.emplace_back("the SXM part's peak, which this one lacks");
      run_.is_for_fitting = false;
    }
  }

  Row row_;
  Measurement run_;
};

}  // namespace

std::vector<Measurement> training_runs(const Path& table) {
  std::vector<Measurement> runs;
  for (Row& row : test::read_table(table.string()))
    runs.push_back(RunReader(std::move(row)).read());
  return runs;
}

std::vector<Measurement> collective_runs(const Path& table) {
  const std::map<std::string, std::string> systems = {{"A100", "dgx-a100"},
                                                      {"H100", "dgx-h100"},
                                                      {"H200", "dgx-h200"},
                                                      {"B200", "dgx-b200"},
                                                      {"GB200", "gb200-nvl72"}};
  std::vector<Measurement> runs;
  for (Row& row : test::read_table(table.string())) {
    if (std::stoull(row["bytes"]) < (1U << 20U)) continue;
    const std::string kind = row["collective"] == "alltoall" ? "all_to_all" : row["collective"];
    runs.push_back(
        {.id = fmt::format("{} x{} {} {}", row["gpu"], row["ranks"], kind,
                           format_bytes(std::stoull(row["bytes"]))),
         .source =
             fmt::format("nccl {}{}", row["gpu"], row["nodes"] == "1" ? "" : ", several nodes"),
         .workload = "collective",
         .options = {.settings = {{"kind", kind}, {"size", row["bytes"]}, {"count", "1"}},
                     .num_npus = static_cast<Rank>(std::stoul(row["ranks"])),
                     .system = systems.at(row["gpu"].substr(0, row["gpu"].find('-')))},
         .seconds = std::stod(row["time_us"]) / 1e6,
         .is_for_fitting = runs.size() % 2 == 0 && row["nodes"] == "1"});
  }
  return runs;
}

}  // namespace etforge::bench
