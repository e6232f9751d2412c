#include "serving_accuracy.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <fmt/format.h>

#include "etforge/api/options.h"
#include "etforge/base/parallel.h"
#include "support/table_file.h"
#include "training_accuracy.h"

namespace etforge::bench {
namespace {

constexpr double kMillisecond = 1e6;

// The mapping that the reference data's README gives.
api::ServeRequest serve_request_of(test::Row row) {
  const std::map<std::string, std::string> systems = {{"H100-SXM", "dgx-h100"},
                                                      {"H200-SXM", "dgx-h200"},
                                                      {"B200-SXM", "dgx-b200"},
                                                      {"RTX-4090", "rtx-4090"},
                                                      {"RTX-PRO-6000-Server", "rtx-pro-6000"}};
  api::ServeRequest request{.inputs = {row["model"]},
                            .job = {.num_npus = std::stoull(row["gpus"]),
                                    .set = {{"tp", row["tp"]}, {"kv_dtype", row["kv_dtype"]}},
                                    .system = systems.at(row["device"]),
                                    .stack = row["engine"],
                                    .seed = "1"}};
  Settings& set = request.job.set;
  if (row["ep"] != "1") set.insert(set.end(), {{"ep", row["ep"]}, {"expert_tp", "false"}});
  if (row["precision"] == "mxfp4") {
    set.emplace_back("expert_dtype", "fp4");
  } else {
    set.emplace_back("dtype", row["precision"] == "nvfp4" ? "fp4" : row["precision"]);
  }
  const api::Options options = options_of(request.serving);
  for (const char* name : {"max_batch_tokens", "max_seqs", "memory_fraction", "recv_interval",
                           "batch_wait_steps", "batch_wait_ratio", "concurrency"}) {
    if (!row[name].empty()) find_option(options, name).set(row[name]);
  }
  request.serving.prefix_cache = row["prefix_cache"] == "true";
  return request;
}

double served_figure(const api::Result& result, const char* key, const char* statistic = nullptr) {
  return (statistic ? result[key][statistic] : result[key]).as_double().value_or(NAN);
}

double median_of_sizes(std::vector<double> errors) {
  for (double& error : errors) error = std::abs(error);
  std::ranges::sort(errors);
  return (errors[errors.size() / 2] + errors[(errors.size() - 1) / 2]) / 2;
}

struct ServingErrors {
  std::vector<double> tpot;
  std::vector<double> throughput;
  std::vector<double> ttft;

  std::string text() const {
    if (tpot.empty()) return "";
    const auto near =
        std::ranges::count_if(tpot, [](double error) { return std::abs(error) <= 0.2; });
    return fmt::format("{:>5} {:>6.1f}% {:>9.1f}% {:>6.1f}% {:>6.0f}%", tpot.size(),
                       100 * median_of_sizes(tpot), 100 * median_of_sizes(throughput),
                       100 * median_of_sizes(ttft),
                       100.0 * static_cast<double>(near) / static_cast<double>(tpot.size()));
  }
};

}  // namespace

std::vector<ServingRow> serving_rows(const Path& folder, std::string_view filter) {
  std::vector<test::Row> table = test::read_table(folder / "runs.tsv");
  std::set<std::string> groups;
  for (test::Row& row : table) groups.insert(row["group"]);
  std::vector<ServingRow> rows;
  for (test::Row& row : table) {
    if (row["suspect"] == "1" || row["id"].find(filter) == std::string::npos) continue;
    api::ServeRequest request = serve_request_of(row);
    request.serving.num_requests = std::stoull(row["requests"]);
    request.serving.input_tokens = row["input_min"] + ".." + row["input_max"];
    request.serving.output_tokens = row["output_min"] + ".." + row["output_max"];
    // Every fourth group in the order of their names.
    const bool is_held_out = std::distance(groups.begin(), groups.find(row["group"])) % 4 == 2;
    rows.push_back({row["id"], row["group"], is_held_out, std::move(request),
                    std::stod(row["ttft_mean_ms"]) * kMillisecond,
                    std::stod(row["tpot_mean_ms"]) * kMillisecond,
                    std::stod(row["output_tokens_s_per_gpu_derived"]) * std::stod(row["gpus"])});
  }
  return rows;
}

void report_serving(const std::vector<ServingRow>& rows) {
  std::vector<api::Result> results(rows.size());
  std::vector<double> seconds(rows.size());
  parallel_for(rows.size(), [&](std::size_t i) {
    const double start = thread_seconds();
    results[i] = api::serve(rows[i].request, {.threads = 1});
    seconds[i] = thread_seconds() - start;
  });
  std::map<std::string, std::array<ServingErrors, 2>> groups;  // All rows, and those held out.
  std::size_t answered = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const ServingRow& row = rows[i];
    if (!results[i].ok()) {
      fmt::print("{:<62} {}\n", row.id, first_error(results[i].findings)->message);
      continue;
    }
    ++answered;
    const double tpot = served_figure(results[i], "tpot_ns", "mean") / row.tpot - 1;
    const double ttft = served_figure(results[i], "ttft_ns", "mean") / row.ttft - 1;
    const double throughput =
        served_figure(results[i], "output_tokens_per_second") / row.tokens_per_second - 1;
    fmt::print(
        "{:<62} TPOT {:>7.2f} ms {:>+6.1f}%  TTFT {:>8.1f} ms {:>+6.1f}%  tokens/s {:>+6.1f}%{}\n",
        row.id, row.tpot / kMillisecond, 100 * tpot, row.ttft / kMillisecond, 100 * ttft,
        100 * throughput, row.is_held_out ? "  held out" : "");
    const api::Job& job = row.request.job;
    for (const std::string& name :
         {std::string("all"), "model " + row.request.inputs[0].name, "stack " + *job.stack,
          fmt::format("{} on {}", *job.stack, *job.system)}) {
      for (ServingErrors& errors : std::span(groups[name]).first(row.is_held_out ? 2 : 1)) {
        errors.tpot.push_back(tpot);
        errors.throughput.push_back(throughput);
        errors.ttft.push_back(ttft);
      }
    }
  }
  constexpr std::string_view kColumns = " runs    TPOT   tokens/s    TTFT  in 20%";
  fmt::print("\nMedian errors; on the right, of the groups that are held out\n{:<24}{}  {}\n", "",
             kColumns, kColumns);
  for (const auto& [name, errors] : groups)
    fmt::print("{:<24}{}  {}\n", name, errors[0].text(), errors[1].text());
  if (rows.empty()) return;
  fmt::print("\nAnswered: {:.0f}%\nCPU time of a run: median {:.3f} s, longest {:.2f} s\n",
             100.0 * static_cast<double>(answered) / static_cast<double>(rows.size()),
             median_of_sizes(seconds), std::ranges::max(seconds));
}

void report_replays(const Path& folder) {
  const std::set<Path> replays{std::filesystem::directory_iterator(folder), {}};
  fmt::print("{:<36} mean TPOT  tokens/s  mean latency  p90 TTFT\n", "");
  for (const Path& replay : replays) {
    test::Row settings;
    for (test::Row& row : test::read_table(replay / "settings.tsv"))
      settings[row["key"]] = row["value"];
    std::map<std::string, test::Row> measured;
    for (test::Row& row : test::read_table(replay / "summary.tsv")) measured[row["metric"]] = row;
    api::ServeRequest request = serve_request_of(settings);
    request.serving.requests = replay / "requests.csv";
    const api::Result result = api::serve(request);
    if (!result.ok()) throw Error(*first_error(result.findings));
    const auto error = [&](const std::string& latency, const char* statistic) {
      return 100 * (served_figure(result, (latency + "_ns").c_str(), statistic) / kMillisecond /
                        std::stod(measured[latency + "_ms"][statistic]) -
                    1);
    };
    fmt::print("{:<36} {:>+8.1f}% {:>+8.1f}% {:>+12.1f}% {:>+8.1f}%\n", replay.filename().string(),
               error("tpot", "mean"),
               100 * (served_figure(result, "output_tokens_per_second") /
                          std::stod(measured["output_tokens_s"]["mean"]) -
                      1),
               error("e2e", "mean"), error("ttft", "p90"));
  }
}

}  // namespace etforge::bench
