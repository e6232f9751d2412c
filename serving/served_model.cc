#include "etforge/serving/served_model.h"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include "etforge/generator/workload.h"
#include "etforge/input/sorted_settings.h"
#include "etforge/trace/model_facts.h"

namespace etforge::serving {
namespace {

void check_servable(const std::string& name, const InputOptions& options) {
  for (const char* needed : {"mode", "micro_batch", "seq"}) {
    if (!options.has_parameter(needed))
      throw Error(code::kNotServable,
                  fmt::format("{} is no model with a prefill and a decode", name),
                  "serve takes a bundled model, a config.json, or a workload that imports "
                  "lib/layers and calls run()");
  }
  for (const char* fixed :
       {"mode", "micro_batch", "global_batch", "seq", "steps", "attention", "mesh_order", "vp"}) {
    if (find_setting(options.settings, fixed))
      throw Error(code::kUsage, fmt::format("a server chooses `{}` itself", fixed),
                  "shape its batches with the load's flags, --max_batch_tokens and --max_seqs");
  }
}

}  // namespace

ServedModel::ServedModel(std::string name, InputOptions options, Tokens longest,
                         std::string npus_source)
    : name_(std::move(name)), options_(std::move(options)), longest_(std::max<Tokens>(longest, 2)) {
  check_servable(name_, options_);
  // A pool need not fill a network, so its layout is found without one.
  const SortedSettings sorted = sort_settings(with_shape({true, 1, 1}));
  const Generated first = options_.compiled->generate(
      {.settings = sorted.parameters,
       .defaults = PlatformChoice(sorted.platform).without_network().stack.parameters,
       .num_npus = options_.num_npus,
       .num_npus_source = std::move(npus_source),
       .usual_num_npus = 1,
       .limits = options_.limits});
  num_npus_ = first.set.num_npus();
  parameter_count_ = model_facts(first.set).parameters;
  const std::map<std::string, std::string> values(first.parameters.begin(), first.parameters.end());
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
  Input input = load({true, 1, 1});
  warnings_ = input.warnings;
  platform_ = input.platform();
  const Imperfections& faults = platform_.system.imperfections;
  if (faults.slows_compute() || !faults.slow_links.empty())
    throw Error(
        code::kUsage,
        "a server's replicas are alike, so its system can have neither slow parts nor jitter");
  known_[{true, 1, 1}] = std::move(input.set);
}

InputOptions ServedModel::with_shape(PassShape shape) const {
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
  return options;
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
  if (!options_.has_parameter("layers"))
    throw Error(code::kNotServable,
                name_ + " has no parameter `layers`, so it gives no draft model",
                "--draft_layers 0 drafts at no cost");
  InputOptions options = options_;
  remove_setting(options.settings, "stage_layers");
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

// The size grows at one rate at first, and at another once the windows are full.
CacheSize ServedModel::sequence_size(const Stack::Serving& stack) {
  const auto size_at = [&](Tokens length) {
    return bytes_of(MemoryKind::kCache, {true, 1, length});
  };
  const Bytes first_rate = size_at(2) - size_at(1);
  CacheSize size{.per_token = std::min(size_at(longest_) - size_at(longest_ - 1), first_rate),
                 .per_sequence = size_at(1) - std::min(first_rate, size_at(1)),
                 .block_tokens = static_cast<Tokens>(stack.block_tokens)};
  size.per_window_token = first_rate - size.per_token;
  const Bytes straight = size.per_sequence + size.per_token * longest_;
  if (size.per_window_token > 0 && size_at(longest_) > straight)
    size.window = divide_up(size_at(longest_) - straight, size.per_window_token);
  return size;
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
