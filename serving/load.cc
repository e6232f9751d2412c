#include "etforge/serving/load.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "etforge/base/hash.h"
#include "etforge/serving/request_file.h"
#include "etforge/trace/duration.h"

namespace etforge::serving {
namespace {

constexpr std::uint32_t kUsualConcurrency = 32;
constexpr std::uint64_t kUsualRounds = 10;  // Of a closed loop.
// An open loop runs for so long, within these numbers of requests.
constexpr double kUsualSeconds = 100;
constexpr double kFewestUsual = 1000;
constexpr double kMostUsual = 300'000;

Load drawn_lengths(const LoadOptions& options, std::uint64_t count, const Limits& limits) {
  if (count > limits.max_nodes)
    exceed_limit(count_of(count, "request") + " are too many", "max_nodes", limits.max_nodes);
  const auto draw = [&](TokenRange range, Draw stream, std::uint64_t index) {
    return range.least + static_cast<Tokens>(uniform_draw(options.seed, stream, index) *
                                             (range.most - range.least + 1));
  };
  Load load;
  load.requests.reserve(count);
  for (std::uint64_t i = 0; i < count; ++i) {
    load.requests.push_back({.input_tokens = draw(options.input_tokens, Draw::kInput, i),
                             .output_tokens = draw(options.output_tokens, Draw::kOutput, i)});
  }
  return load;
}

void draw_arrivals(double rate, std::uint64_t seed, Load& load) {
  Nanoseconds time = 0;
  for (std::size_t i = 0; i < load.requests.size(); ++i) {
    load.requests[i].arrival = time;
    const double gap =
        -std::log1p(-uniform_draw(seed, Draw::kArrival, i)) * kNanosecondsPerSecond / rate;
    if (gap > static_cast<double>(kLongestDuration))
      throw Error(code::kUsage,
                  fmt::format("at --rate {:g}, months pass between two requests", rate),
                  "it counts requests a second");
    time += to_duration(gap);
    check_simulated_time(time);
  }
}

}  // namespace

double uniform_draw(std::uint64_t seed, Draw stream, std::uint64_t index) {
  const std::uint64_t bits = mix(mix(mix(0, seed), static_cast<std::uint64_t>(stream)), index);
  return static_cast<double>(bits >> 11U) * 0x1p-53;
}

const Request& Load::longest() const {
  return *std::ranges::max_element(requests, {}, &Request::longest_context);
}

std::string Load::describe(const Request& request) const {
  return fmt::format("{} ({} input and {} output tokens)",
                     file.empty() ? fmt::format("request {}", &request - requests.data())
                                  : fmt::format("the request on line {} of {}", request.line, file),
                     format_count(request.input_tokens), format_count(request.output_tokens));
}

TokenRange TokenRange::parse(std::string_view flag, std::string_view text) {
  const std::size_t dots = text.find("..");
  const std::optional<std::uint64_t> least = parse_count(text.substr(0, dots));
  const std::optional<std::uint64_t> most =
      dots == std::string_view::npos ? least : parse_count(text.substr(dots + 2));
  if (!least || !most || *least < 1 || *least > *most || *most > kMostTokens)
    throw Error(code::kUsage,
                fmt::format("--{} takes a length or a rising range, from 1 to {}, not `{}`", flag,
                            format_count(kMostTokens), text),
                "write it as in 1024 or 819..1024");
  return {static_cast<Tokens>(*least), static_cast<Tokens>(*most)};
}

Load make_load(const LoadOptions& options, const Limits& limits) {
  const std::uint32_t concurrency =
      options.concurrency.value_or(options.file || options.rate ? 0 : kUsualConcurrency);
  const std::uint64_t usual =
      concurrency > 0 ? kUsualRounds * concurrency
                      : static_cast<std::uint64_t>(std::clamp(
                            kUsualSeconds * options.rate.value_or(0), kFewestUsual, kMostUsual));
  Load load = options.file ? read_request_file(*options.file, limits)
                           : drawn_lengths(options, options.num_requests.value_or(usual), limits);
  if (options.num_requests > load.requests.size())
    throw Error(code::kUsage, fmt::format("--num_requests is {}, but {} has only {}",
                                          format_count(*options.num_requests), load.file,
                                          format_count(load.requests.size())));
  if (options.num_requests) load.requests.resize(*options.num_requests);
  load.concurrency = concurrency;
  load.has_arrivals = load.has_arrivals || options.rate || concurrency > 0;
  if (options.rate) draw_arrivals(*options.rate, options.seed, load);

  Total tokens = 0;
  for (const Request& request : load.requests) tokens += request.output_tokens;
  // Serving a token costs about a quarter of an instruction of a workload.
  constexpr std::uint64_t kTokensPerStep = 4;
  if (tokens > Total{kTokensPerStep} * limits.max_steps)
    exceed_limit(
        fmt::format("the requests have {}, which count as {} steps",
                    count_of(tokens, "output token"), format_count(tokens / kTokensPerStep)),
        "max_steps", limits.max_steps);
  return load;
}

}  // namespace etforge::serving
