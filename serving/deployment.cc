#include "etforge/serving/deployment.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include <fmt/format.h>

#include "etforge/driver/simulate.h"
#include "etforge/input/sorted_settings.h"
#include "etforge/serving/trace_builder.h"

namespace etforge::serving {
namespace {

// Whether the system's file names one.
bool has_own_stack(InputOptions options) {
  std::erase_if(options.settings,
                [](const auto& setting) { return setting.first.starts_with("system.stack"); });
  return PlatformChoice(sort_settings(options).platform).without_network().chosen_stack.has_value();
}

InputOptions options_of_prefill_pool(const DeploymentOptions& options) {
  InputOptions input = options.input;
  if (input.num_npus.value_or(0) <= options.prefill_npus)
    throw Error(code::kUsage, "--num_npus counts both pools, so it must be above --prefill_npus");
  input.num_npus = options.prefill_npus;
  for (const auto& [name, value] : options.prefill_settings) {
    if (std::ranges::count(kPoolLimits, name) > 0) continue;
    if (name.starts_with("system.") && !name.starts_with("system.device") &&
        !name.starts_with("system.stack"))
      throw Error(
          code::kUsage,
          fmt::format("both pools share one network, so --prefill_set cannot set {}", name));
    replace_setting(input.settings, name, value);
  }
  return input;
}

// Adds idle NPUs to fill the last of several machines.
Rank in_whole_machines(Rank num_npus, const InputOptions& options) {
  const Dimension machine = PlatformChoice(sort_settings(options).platform).system().network.at(0);
  const Rank unit = machine.granularity > 0 ? machine.granularity : machine.size;
  return unit > 0 && num_npus > unit ? divide_up(num_npus, unit) * unit : num_npus;
}

Nanoseconds time_of_messages(const std::vector<CacheMessage>& messages, const Platform& platform,
                             Rank num_npus) {
  TraceBuilder traces(num_npus);
  for (const CacheMessage& message : messages) traces.add_message(message, "cache", {}, {});
  const Simulation run = simulate(std::move(traces).finish(), platform, {});
  if (const Diagnostic* fault = first_error(run.findings)) throw Error(*fault);
  return std::ranges::max(run.ends_by_rank());
}

}  // namespace

Deployment::Deployment(const std::string& name, DeploymentOptions options, const Load& load)
    : name_(name), options_(std::move(options)) {
  InputOptions& input = options_.input;
  warnings_ = input.compile(name);
  if (!input.compiled && !input.loaded) Input::load(name, input);  // It may be no input at all.
  // It comes first, so that the flags change or replace it.
  if (!has_own_stack(input))
    input.settings.insert(input.settings.begin(),
                          {"system.stack", std::string(kUsualServingStack)});

  InputOptions decoding = input;
  if (options_.prefill_npus > 0) {
    add_pool(options_of_prefill_pool(options_), "--prefill_npus", load);
    *decoding.num_npus -= options_.prefill_npus;
  }
  add_pool(std::move(decoding), pools_.empty() ? "--num_npus" : "--num_npus less --prefill_npus",
           load);
  if (pools_[0].model.parameter_count() != pools_.back().model.parameter_count())
    throw Error(code::kUsage,
                "--prefill_set changes the model, but both pools must run the same one");
  if (options_.draft_tokens > 0 && options_.draft_layers > 0)
    pools_.back().draft = pools_.back().model.cut_to(options_.draft_layers);
  for (PlacedPool& pool : pools_) use_stack(pool, pool.model.platform().system.stack);
  input.num_npus = in_whole_machines(num_npus_, input);
}

void Deployment::add_pool(InputOptions options, const std::string& npus_source, const Load& load) {
  const Request& longest = load.longest();
  ServedModel& model =
      pools_
          .emplace_back(PlacedPool{num_npus_, ServedModel(name_, std::move(options),
                                                          longest.longest_context(), npus_source)})
          .model;
  try {
    model.graphs({true, 1, model.longest()});
  } catch (const Error& error) {
    // The model takes short sequences, so the fault is the request's.
    throw Error(code::kRequestTooLarge, fmt::format("{} is too long for {}: {}",
                                                    load.describe(longest), name_, error.what()));
  }
  num_npus_ += model.num_npus();
  for (const Diagnostic& warning : model.warnings()) {
    if (std::ranges::count(warnings_, warning) == 0) warnings_.push_back(warning);
  }
}

void Deployment::use_stack(PlacedPool& pool, const Stack& stack) const {
  pool.stack = stack;
  pool.cost = std::make_unique<ModelCost>(pool.model, stack, pool.draft ? &*pool.draft : nullptr,
                                          options_.draft_tokens);
}

Server Deployment::server(const ServerOptions& options) {
  Server server{.policy = options.policy,
                .router = options.router,
                .transfer_time = std::bind_front(&Deployment::transfer_time, this)};
  server.policy.draft_tokens = options_.draft_tokens;
  for (PlacedPool& pool : pools_) {
    Stack stack = pool.stack;
    Stack::Serving& rules = stack.serving;
    if (options.max_batch_tokens) rules.max_batch_tokens = *options.max_batch_tokens;
    if (options.max_seqs) rules.max_seqs = *options.max_seqs;
    if (options.memory_fraction) rules.memory_fraction = *options.memory_fraction;
    if (&pool == &pools_.back()) {
      server.policy.stack = rules;
    } else {
      for (const auto& [name, value] : options_.prefill_settings) {
        if (std::ranges::count(kPoolLimits, name) > 0) stack.set("serving." + name, value);
      }
      server.prefill_rules = rules;
    }
    server.pools.push_back({pool.engines(), pool.model.replicas_per_engine(), pool.model.stages(),
                            pool.model.cache_size(stack), pool.cost.get()});
  }
  return server;
}

// Each rank of the decoding replica gets its whole part, from the ranks that lie opposite it.
std::vector<CacheMessage> Deployment::cache_messages(std::uint32_t from, std::uint32_t to,
                                                     Tokens tokens) {
  PlacedPool& decoding = pools_[1];
  if (!sent_size_) sent_size_ = decoding.model.sequence_size(decoding.stack.serving);
  const std::vector<Rank> senders = pools_[0].model.npus_of(from);
  const std::vector<Rank> receivers =
      decoding.model.npus_of(to - pools_[0].engines() * pools_[0].model.replicas_per_engine());
  const std::size_t count = std::lcm(senders.size(), receivers.size());
  const Bytes bytes = divide_up(sent_size_->bytes_for(tokens), count / receivers.size());
  std::vector<CacheMessage> messages;
  messages.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    messages.push_back({senders[i * senders.size() / count],
                        decoding.first_npu + receivers[i * receivers.size() / count], bytes});
  }
  return messages;
}

// It is interpolated between powers of two.
Nanoseconds Deployment::transfer_time(std::uint32_t from, std::uint32_t to, Tokens tokens) {
  if (!cluster_)
    cluster_ = PlatformChoice(sort_settings(options_.input).platform).settle(cluster_npus());
  const auto simulated = [&](Tokens at) {
    const auto [entry, is_new] = transfer_times_.try_emplace({from, to, at});
    if (is_new)
      entry->second = time_of_messages(cache_messages(from, to, at), *cluster_, cluster_npus());
    return static_cast<double>(entry->second);
  };
  const Tokens low = std::bit_floor(tokens);
  return std::llround(
      std::lerp(simulated(low), simulated(2 * low), static_cast<double>(tokens - low) / low));
}

}  // namespace etforge::serving
