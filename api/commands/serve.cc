#include <fmt/format.h>

#include "etforge/analysis/report/page.h"
#include "etforge/api/commands/folder_output.h"
#include "etforge/api/commands/serving_options.h"
#include "etforge/api/text/serving_text.h"
#include "etforge/base/output/output_file.h"
#include "etforge/serving/window_traces.h"
#include "etforge/trace/duration.h"

namespace etforge::api {
namespace {

// Without a start, it begins with the prefill of the middle request.
struct AskedWindow {
  std::optional<Nanoseconds> start;
  Nanoseconds length = 100'000'000;
};

AskedWindow asked_window(const ServeRequest& request) {
  if (!request.window) return {};
  if (!request.traces) throw Error(code::kUsage, "--window is for --traces");
  const std::string& text = *request.window;
  const auto time_of = [](const std::string& part) { return parse_duration(part).value_or(-1); };
  const std::size_t dots = text.find("..");
  AskedWindow window{.length = time_of(text)};
  if (dots != std::string::npos) {
    window.start = time_of(text.substr(0, dots));
    window.length = time_of(text.substr(dots + 2)) - *window.start;
  }
  if (window.start.value_or(0) < 0 || window.length <= 0)
    throw Error(code::kUsage, fmt::format("--window takes a span of time, not `{}`", text),
                "write 10s..10.2s, or 200ms for so much of the middle of the run");
  return window;
}

Json pools_json(const ServedRun& served) {
  Json pools = Json::array();
  for (std::size_t i = 0; i < served.server.pools.size(); ++i) {
    const serving::Pool& pool = served.server.pools[i];
    const serving::ServerRun::PoolUse& use = served.run.pools[i];
    const serving::TimeParts shares = time_shares(pool, use, served.run.duration);
    Json time = Json::object();
    for (unsigned part = 0; part < serving::kTimeParts; ++part)
      time.add(std::string(name_of(static_cast<serving::TimePart>(part))), shares[part]);
    Json entry = Json::object({{"role", served.role_of(i)},
                               {"num_npus", served.deployment.pools()[i].model.num_npus()},
                               {"replicas", pool.replicas()},
                               {"iterations", use.iterations},
                               {"mean_batch", use.mean_batch(pool)},
                               {"cache_bytes", pool.cache.capacity},
                               {"peak_cache_share", use.peak_cache_share},
                               {"time_shares", std::move(time)}});
    if (pool.cache.per_token > 0)
      entry.add("cache_tokens", pool.cache.tokens_held(served.load.longest().longest_context()));
    pools.push(std::move(entry));
  }
  return pools;
}

std::string serving_page(const ServedRun& served, Json data, const Diagnostics& findings) {
  constexpr std::size_t kMostRequests = 4000;
  const std::vector<serving::Outcome>& outcomes = served.run.outcomes;
  Json requests = Json::array();
  for (std::size_t i = 0; i < outcomes.size(); i += divide_up(outcomes.size(), kMostRequests)) {
    const serving::Request& request = served.load.requests[i];
    Json row =
        Json::array(std::array<std::int64_t, 4>{static_cast<std::int64_t>(i), outcomes[i].arrival,
                                                request.input_tokens, request.output_tokens});
    for (const serving::Latency latency :
         {serving::Latency::kTtft, serving::Latency::kTpot, serving::Latency::kE2e}) {
      const std::optional<double> time = latency_of(latency, request, outcomes[i]);
      row.push(time ? Json(std::llround(*time)) : Json());
    }
    requests.push(std::move(row));
  }
  Json samples = Json::array();
  for (const serving::ServerRun::Sample& sample : served.run.samples)
    samples.push(Json::array(
        std::array<Json, 4>{sample.time, sample.waiting, sample.running, sample.cache_share}));
  data.add("input", served.deployment.name());
  data.add("load", load_text(served));
  data.add("requests", std::move(requests));
  data.add("samples", std::move(samples));
  data.add("findings", findings_for_page(findings));
  return page_of("serve", "Serving " + served.deployment.name(), data);
}

Json write_window(const FolderOutput& output, const AskedWindow& asked,
                  serving::Deployment& deployment, const ServedRun& served, Session& session) {
  const Nanoseconds duration = served.run.duration;
  const Nanoseconds start =
      asked.start.value_or(served.run.outcomes[served.run.outcomes.size() / 2].first_scheduled);
  std::optional<serving::WindowTraces> traces =
      window_traces(deployment, served.server, served.load, {start, start + asked.length});
  if (!traces)
    throw Error(
        code::kUsage,
        fmt::format("no iteration starts between {} and {}, of the run's {}", format_time(start),
                    format_time(start + asked.length), format_time(duration)),
        "choose another --window");
  Input input =
      Input::from_set(std::move(traces->set), deployment.name(), deployment.cluster_options());
  const auto [first, last] = traces->span;
  input.origin.parameters = {{"--window", fmt::format("{}ns..{}ns", first, last)}};
  Replay unused;
  Json json = output.write(input, deployment.cluster_options(), unused, session);
  session.note(fmt::format("They hold {} and {} of caches, which take {} from {} on.",
                           count_of(traces->iterations, "iteration"),
                           count_of(traces->transfers, "transfer"), format_time(last - first),
                           format_time(first)));
  json.add("iterations", traces->iterations);
  json.add("transfers", traces->transfers);
  json.add("start_ns", first);
  json.add("time_ns", last - first);
  return json;
}

void run_serve(const ServeRequest& request, Session& session) {
  if (request.inputs.size() != 1) throw Error(code::kUsage, "serve takes one MODEL");
  for (const std::string& file : request.output) {
    if (!file.ends_with(".csv") && !file.ends_with(".html"))
      throw Error(code::kUsage, fmt::format("-o takes a .csv or .html file, not `{}`", file));
  }
  const AskedWindow window = asked_window(request);
  InputOptions input = server_input(request.inputs[0], request.job, session);
  input.output_folder = request.traces.value_or("");
  const ServerCandidate asked = server_of(request.serving, request.job.seed, std::move(input));
  const serving::Load load = make_load(asked.load, session.limits());
  serving::Deployment deployment(request.inputs[0].name, asked.deployment, load);
  session.require(deployment.warnings());
  if (request.serving.prefix_cache && load.prefix_ids.empty())
    session.note("No prompts share a prefix, so --prefix_cache changes nothing.");
  if ((asked.server.policy.batch_wait_steps > 0) != (asked.server.policy.batch_wait_ratio > 0))
    session.require({as_warning(
        {code::kIgnoredSetting,
         "prompts wait only if both --batch_wait_steps and --batch_wait_ratio are above 0"})});

  const serving::Server server = deployment.server(asked.server);
  const serving::ServerRun run = run_server(server, load);
  const ServedRun served{deployment, server, load,
                         asked.load, run,    {server, load, run, deployment.num_npus()}};
  if (served.summary.overload) session.require({*served.summary.overload});
  Json json = Json::object();
  served.summary.add_to(json);
  json.add("system", deployment.system().name);
  json.add("stack", deployment.system().stack.name);
  json.add("pools", pools_json(served));
  if (request.traces) {
    const FolderOutput output({.inputs = request.inputs, .output = request.traces});
    json.add("traces", write_window(output, window, deployment, served, session));
  }
  for (const std::string& file : request.output) {
    replace_file(file, file.ends_with(".csv") ? requests_csv(load, run)
                                              : serving_page(served, json, session.findings()));
    session.note("Wrote " + file);
  }
  session.answer(serving_text(served), std::move(json));
}

}  // namespace

Options options_of(ServeRequest& request) {
  return joined({options_of(request.serving),
                 {{"output", "FILE", "Write each request as .csv, or plots as .html; repeatable",
                   &request.output, Writes::kYes, 'o'},
                  {"traces", "DIR", "Write the window's iterations as a folder that ASTRA-sim runs",
                   &request.traces, Writes::kYes},
                  {"window", "10s..10.2s",
                   "For --traces (default: 100ms, in the middle of the run)", &request.window}},
                 server_job_options(request.job)});
}

Result serve(const ServeRequest& request, const Context& context) {
  return Session::run(request, context, run_serve);
}

}  // namespace etforge::api
