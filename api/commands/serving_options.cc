#include "etforge/api/commands/serving_options.h"

#include <cmath>

#include <fmt/format.h>

namespace etforge::api {
namespace {

constexpr std::uint64_t kMostRunning = 1'000'000;
constexpr std::uint64_t kMostDrafted = 64;

// From "0.9" or "90%".
double fraction_of(std::string_view flag, const std::string& text) {
  const std::optional<double> percent = parse_percent(text);
  const double value = percent ? *percent / 100 : parse_double(text).value_or(-1);
  if (value >= 0 && value <= 1) return value;
  throw Error(code::kUsage,
              fmt::format("--{} takes a share such as 0.9 or 90%, not `{}`", flag, text));
}

serving::LoadOptions load_options(const Serving& flags, std::uint64_t seed) {
  if (flags.concurrency && flags.rate)
    throw Error(code::kUsage, "--concurrency and --rate are two kinds of load; give one of them");
  if (flags.requests && (flags.input_tokens || flags.output_tokens))
    throw Error(
        code::kUsage,
        "--requests gives the lengths, so it goes with neither --input_tokens nor --output_tokens");
  serving::LoadOptions load{.file = flags.requests,
                            .concurrency = flags.concurrency,
                            .num_requests = flags.num_requests,
                            .seed = seed};
  if (flags.input_tokens)
    load.input_tokens = serving::TokenRange::parse("input_tokens", *flags.input_tokens);
  if (flags.output_tokens)
    load.output_tokens = serving::TokenRange::parse("output_tokens", *flags.output_tokens);
  if (flags.rate) {
    load.rate = parse_double(*flags.rate).value_or(0);
    if (!(*load.rate > 0) || !std::isfinite(*load.rate))
      throw Error(code::kUsage,
                  fmt::format("--rate takes requests a second, above 0, not `{}`", *flags.rate));
  }
  return load;
}

serving::ServerOptions server_options(const Serving& flags, std::uint64_t seed) {
  if ((flags.draft_tokens.value_or(0) > 0 && !flags.acceptance) ||
      (!flags.draft_tokens && (flags.acceptance || flags.draft_layers)))
    throw Error(code::kUsage, "speculative decoding needs both --draft_tokens and --acceptance",
                "as in --draft_tokens 3 --acceptance 70%");
  serving::ServerOptions server{
      .max_batch_tokens = flags.max_batch_tokens,
      .max_seqs = flags.max_seqs,
      .policy = {.has_prefix_cache = flags.prefix_cache,
                 .recv_interval = static_cast<std::uint32_t>(flags.recv_interval.value_or(1)),
                 .batch_wait_steps = static_cast<std::uint32_t>(flags.batch_wait_steps.value_or(0)),
                 .batch_wait_ratio =
                     fraction_of("batch_wait_ratio", flags.batch_wait_ratio.value_or("0")),
                 .acceptance = fraction_of("acceptance", flags.acceptance.value_or("0")),
                 .seed = seed},
      .router = choice_of(flags.router, "router", serving::kRouters, serving::Router::kLeastLoad)};
  if (flags.memory_fraction)
    server.memory_fraction = fraction_of("memory_fraction", *flags.memory_fraction);
  return server;
}

std::uint64_t seed_of(const Text& text) {
  if (const std::optional<std::uint64_t> seed = parse_count(text.value_or("0"))) return *seed;
  throw Error(code::kUsage, fmt::format("--seed takes a whole number, not `{}`", *text));
}

}  // namespace

Options options_of(Serving& serving) {
  return {
      {"requests", "FILE", "Arrivals and lengths: a CSV table, or JSON lines", &serving.requests},
      {"concurrency", "C", "A closed loop: so many requests at once (default: 32)",
       Bounded{&serving.concurrency, 1, kMostRunning}},
      {"rate", "R", "An open loop: so many requests a second, as a Poisson process", &serving.rate},
      {"num_requests", "N",
       "How many to send (default: 10 times the concurrency, or 100 s of the rate and at least "
       "1,000)",
       Bounded{&serving.num_requests, 1}},
      {"input_tokens", "MIN..MAX", "The length of a prompt (default: 1024)", &serving.input_tokens},
      {"output_tokens", "MIN..MAX", "The length of an answer (default: 256)",
       &serving.output_tokens},
      {"max_batch_tokens", "N", "The most tokens in a replica's step (default: the stack's)",
       Bounded{&serving.max_batch_tokens, 1, serving::kMostTokens}},
      {"max_seqs", "N", "The most requests that a replica runs at once (default: the stack's)",
       Bounded{&serving.max_seqs, 1, kMostRunning}},
      {"memory_fraction", "0.9", "Sizes the KV cache, as the stack's own option does",
       &serving.memory_fraction},
      {"prefix_cache", "", "Reuse the prefixes that a file's prompts share", &serving.prefix_cache},
      {"recv_interval", "N", "Look for new requests only every N decode steps (default: 1)",
       Bounded{&serving.recv_interval, 1, kMostRunning}},
      {"batch_wait_steps", "N", "While others decode, new prompts wait up to so many steps",
       Bounded{&serving.batch_wait_steps, 0, kMostRunning}},
      {"batch_wait_ratio", "0.9", "They stop waiting once they fill this share of a step",
       &serving.batch_wait_ratio},
      {"router", "RULE", "Among replicas: least-load (default), round-robin or prefix",
       &serving.router},
      {"prefill_npus", "N", "So many of the NPUs only prefill, and send their caches to the others",
       Bounded{&serving.prefill_npus, 0, INT32_MAX}},
      {"prefill_set", "NAME=VALUE", "As --set, but only for those NPUs; repeatable",
       &serving.prefill_set},
      {"draft_tokens", "K", "Speculative decoding: the tokens drafted for each step",
       Bounded{&serving.draft_tokens, 0, kMostDrafted}},
      {"draft_layers", "N", "The layers of the draft model; 0 if drafting is free (default: 1)",
       Bounded{&serving.draft_layers, 0, kMostDrafted}},
      {"acceptance", "70%", "The chance that a drafted token is accepted, if those before it were",
       &serving.acceptance}};
}

Options server_job_options(Job& job) {
  const Options all = options_of(job);
  const auto with_help = [&](const char* name, const char* help) {
    Option option = find_option(all, name);
    option.help = help;
    return option;
  };
  return {find_option(all, "set"),
          with_help("num_npus", "The number of NPUs (default: those of one replica)"),
          find_option(all, "system"),
          with_help("stack", "The software: vllm (default), sglang, trtllm or a file"),
          find_option(all, "kernels"),
          find_option(all, "fabric"),
          with_help("seed", "For the lengths, the arrivals and the acceptance of drafts")};
}

InputOptions server_input(const InputSource& source, Job job, const Session& session) {
  job.seed.reset();  // It is the load's, and not the system's.
  InputOptions input = input_options(job, session);
  attach_source(source, input);
  input.progress = {};
  return input;
}

ServerCandidate server_of(const Serving& serving, const Text& seed_text, InputOptions input) {
  if (!serving.prefill_set.empty() && !serving.prefill_npus)
    throw Error(code::kUsage, "--prefill_set needs --prefill_npus");
  const std::uint64_t seed = seed_of(seed_text);
  return {
      .deployment = {.input = std::move(input),
                     .prefill_npus = static_cast<Rank>(serving.prefill_npus.value_or(0)),
                     .prefill_settings = serving.prefill_set,
                     .draft_tokens = static_cast<serving::Tokens>(serving.draft_tokens.value_or(0)),
                     .draft_layers = static_cast<std::uint32_t>(serving.draft_layers.value_or(1))},
      .server = server_options(serving, seed),
      .load = load_options(serving, seed)};
}

}  // namespace etforge::api
