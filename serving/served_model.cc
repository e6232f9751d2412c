#include "etforge/serving/served_model.h"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include "etforge/generator/workload.h"
#include "etforge/trace/model_facts.h"

namespace etforge::serving {
namespace {

bool has_parameter(const InputOptions& options, std::string_view name) {
  return std::ranges::count(options.compiled->parameters(), name, &Parameter::name) > 0;
}

void check_servable(const std::string& name, const InputOptions& options) {
  for (const char* needed : {"mode", "micro_batch", "seq"}) {
    if (!options.compiled || !has_parameter(options, needed))
      throw Error(code::kNotServable,
                  fmt::format("{} is no model with a prefill and a decode", name),
                  "serve takes a bundled model, a config.json, or a workload that imports "
                  "lib/layers and calls run()");
  }
  for (const char* fixed :
       {"mode", "micro_batch", "global_batch", "seq", "steps", "attention", "mesh_order"}) {
    if (std::ranges::count(options.settings, fixed, &Settings::value_type::first) > 0)
      throw Error(code::kUsage, fmt::format("a server chooses `{}` itself", fixed),
                  "shape its batches with the load's flags, --max_batch_tokens and --max_seqs");
  }
}

void replace_setting(Settings& settings, const std::string& name, std::string value) {
  std::erase_if(settings, [&](const auto& setting) { return setting.first == name; });
  settings.emplace_back(name, std::move(value));
}

}  // namespace

ServedModel::ServedModel(std::string name, InputOptions options, Tokens longest)
    : name_(std::move(name)), options_(std::move(options)), longest_(std::max<Tokens>(longest, 2)) {
  check_servable(name_, options_);
  options_.usual_num_npus = 1;
  const PassShape first{true, 1, longest_};
  Input input = load(first);
  num_npus_ = input.num_npus();
  parameters_ = input.origin.parameters;
  warnings_ = input.warnings;
  const std::map<std::string, std::string> values(parameters_.begin(), parameters_.end());
  const auto size_of = [&](const char* axis) {
    return values.contains(axis) ? static_cast<Rank>(parse_unsigned(values.at(axis)).value_or(1))
                                 : 1;
  };
  tp_ = size_of("tp");
  stages_ = size_of("pp");
  const Rank ep = size_of("ep");
  const bool is_within_tp = values.contains("expert_tp") && values.at("expert_tp") == "false";
  replicas_per_engine_ = is_within_tp ? ep / std::gcd(ep, tp_) : ep;
  if (num_npus_ != tp_ * size_of("dp") * stages_)
    throw Error(code::kNotServable, name_ + " has axes besides tp, dp and pp, or several parts",
                "serve one model at a time");

  options_.num_npus = engine_npus();
  replace_setting(options_.settings, "dp", std::to_string(replicas_per_engine_));
  if (engine_npus() != num_npus_ || stages_ > 1) input = load(first);
  platform_ = input.platform();
  const Imperfections& faults = platform_.system.imperfections;
  if (faults.slows_compute() || !faults.slow_links.empty())
    throw Error(
        code::kUsage,
        "a server's replicas are alike, so its system can have neither slow parts nor jitter");
  known_[first] = std::move(input.set);
}

Input ServedModel::load(PassShape shape) const {
  InputOptions options = options_;
  Settings& settings = options.settings;
  settings.insert(settings.end(), {{"mode", shape.is_decode ? "decode" : "prefill"},
                                   {"micro_batch", std::to_string(shape.sequences)},
                                   {"seq", std::to_string(shape.length)},
                                   {"steps", "1"},
                                   {"attention", "flash"}});
  // Until the layout is known, the workload's own batch must do.
  if (num_npus_ > 0)
    settings.emplace_back("global_batch",
                          std::to_string(std::uint64_t{shape.sequences} * replicas_per_engine_));
  return Input::load(name_, options);
}

std::vector<Rank> ServedModel::npus_of(std::uint32_t replica) const {
  const Rank first =
      replica / replicas_per_engine_ * engine_npus() + replica % replicas_per_engine_ * tp_;
  std::vector<Rank> npus;
  for (Rank stage = 0; stage < stages_; ++stage) {
    for (Rank i = 0; i < tp_; ++i) npus.push_back(first + stage * replicas_per_engine_ * tp_ + i);
  }
  return npus;
}

PassShape ServedModel::prefill_of(Tokens tokens) const {
  const auto sequences = static_cast<std::uint32_t>(divide_up(tokens, longest_));
  return {false, sequences, static_cast<Tokens>(divide_up(tokens, sequences))};
}

const TraceSet& ServedModel::graphs(PassShape shape) {
  const auto known = known_.find(shape);
  return known != known_.end() ? known->second : known_[shape] = evaluate(shape);
}

ServedModel ServedModel::cut_to(std::uint32_t layers) const {
  if (!has_parameter(options_, "layers"))
    throw Error(code::kNotServable,
                name_ + " has no parameter `layers`, so it gives no draft model",
                "--draft_layers 0 drafts at no cost");
  InputOptions options = options_;
  std::erase_if(options.settings, [](const auto& setting) {
    return setting.first == "stage_layers" || setting.first == "vp";
  });
  replace_setting(options.settings, "layers", std::to_string(layers));
  replace_setting(options.settings, "pp", "1");
  options.num_npus = engine_npus() / stages_;
  return {name_, std::move(options), longest_};
}

// Each kind counts on the rank that has the most of it.
Bytes ServedModel::bytes_of(MemoryKind kind, PassShape shape) {
  Total most = 0;
  for (const MemoryPeak& peak : peak_memory_by_graph(graphs(shape)))
    most = std::max(most, peak.by_kind.at(static_cast<unsigned>(kind)));
  return static_cast<Bytes>(std::min<Total>(most, INT64_MAX));
}

// A straight line through the longest sequence and one of half its length. With windows the true
// size bends downwards, so shorter sequences are never given too little.
CacheSize ServedModel::sequence_size(const Stack::Serving& stack) {
  const Tokens half = longest_ / 2;
  const Bytes of_whole = bytes_of(MemoryKind::kCache, {true, 1, longest_});
  const Bytes of_half = bytes_of(MemoryKind::kCache, {true, 1, half});
  const Bytes per_token = (of_whole - of_half) / (longest_ - half);
  return {.per_token = per_token,
          .per_sequence = of_whole - std::min(of_whole, per_token * longest_),
          .block_tokens = static_cast<Tokens>(stack.block_tokens)};
}

CacheSize ServedModel::cache_size(const Stack& stack) {
  const Stack::Serving& rules = stack.serving;
  const Device& device = platform_.system.device;
  const auto weights = static_cast<double>(weight_bytes());
  const auto activations = static_cast<double>(
      bytes_of(MemoryKind::kActivations, prefill_of(static_cast<Tokens>(rules.max_batch_tokens))));
  const double fixed = weights + stack.reserve.context;
  const double unused = device.memory - fixed - activations;
  double capacity = rules.memory_fraction * unused;
  if (rules.memory_rule() != Stack::MemoryRule::kFree) {
    const bool has_activations = rules.memory_rule() == Stack::MemoryRule::kDevice;
    capacity = std::min(unused, rules.memory_fraction * device.memory - fixed -
                                    (has_activations ? activations : 0));
  }
  if (capacity < 1) {
    const auto text = [](double bytes) { return format_bytes(static_cast<Total>(bytes)); };
    throw Error(
        code::kNoRoomForCache,
        fmt::format("{} leaves no room for a KV cache: an NPU has {} of weights, {} of activations "
                    "and {} of context, and may use {:g}% of the {}'s {}",
                    name_, text(weights), text(activations), text(stack.reserve.context),
                    100 * rules.memory_fraction, device.name, text(device.memory)),
        unused > 0
            ? "raise --memory_fraction, or split the model further with tp, pp or ep"
            : "split the model further, as with --set tp=8, or narrow it with --set dtype=fp8");
  }
  CacheSize size = sequence_size(rules);
  size.capacity = static_cast<Bytes>(capacity);
  return size;
}

}  // namespace etforge::serving
