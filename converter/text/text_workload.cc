// A keyword selects two things: the order of a pass, and the NPUs of each column's collectives.
// Where Chakra's converter knows the keyword, nodes have its names and order.
#include "etforge/converter/text/text_workload.h"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "etforge/converter/text/text_file.h"
#include "etforge/converter/text/text_groups.h"
#include "etforge/trace/annotations.h"
#include "etforge/trace/model_facts.h"

namespace etforge {
namespace {

using text_file::Collective;
using text_file::Keyword;
using text_file::Layer;
using text_file::Phase;
using text_file::Suffix;
using Reach = TextGroups::Reach;

// The program whose interpretation of the file we follow.
enum class Dialect : std::uint8_t { kAstraSim, kSimai, kChakra };

struct TextSettings {
  std::uint64_t passes = 1;
  std::optional<Dialect> dialect;
  double megahertz = 0;
  bool updates = true;
  TextGroups::Settings groups;
};

TextSettings text_settings(const ForeignOptions& options) {
  // A cycle is a nanosecond in both simulators. Chakra's converter writes it as a microsecond.
  constexpr double kSimulatorMegahertz = 1000;
  using Names = std::vector<std::string>;
  const ForeignParameters given(options, Names{"passes", "dialect", "npu_frequency", "updates",
                                               "model_parallel_NPU_group", "groups"});
  TextSettings settings{.passes = given.count("passes").value_or(1),
                        .groups = {given.count("model_parallel_NPU_group")}};
  if (const auto place = given.choice("dialect", Names{"astra-sim", "simai", "chakra"}))
    settings.dialect = static_cast<Dialect>(*place);
  const bool is_chakra = settings.dialect == Dialect::kChakra;
  settings.megahertz =
      given.megahertz("npu_frequency").value_or(is_chakra ? 1 : kSimulatorMegahertz);
  settings.updates = given.flag("updates").value_or(!is_chakra);
  if (const auto place = given.choice("groups", Names{"named", "involved_dim", "omitted"}))
    settings.groups.form = static_cast<TextGroups::Form>(*place);
  return settings;
}

// Returns the groups of the collectives on activations, and of those on weights.
std::pair<Reach, Reach> reach_of(Keyword keyword) {
  using enum Reach;
  switch (keyword) {
    case Keyword::kModel:
    case Keyword::kInference:
      return {kAll, kNobody};
    case Keyword::kDataModel:
      return {kFirstDimension, kOtherDimensions};
    case Keyword::kModelData:
      return {kOtherDimensions, kFirstDimension};
    case Keyword::kTransformer:
    case Keyword::kCheckpointedTransformer:
      return {kInner, kOuter};
    default:
      return {kNobody, kAll};
  }
}

// Builds the graph. Each step returns its last node, which is the previous node for a collective
// that does not run. A parent of kNoNode is ignored.
class TextSchedule {
 public:
  TextSchedule(const ForeignText& file, const text_file::Workload& workload,
               const TextSettings& settings, const ForeignOptions& options, ForeignSet& result)
      : file_(file),
        limits_(options.limits),
        warnings_(result.warnings),
        graph_(result.set.graphs[0]),
        settings_(settings),
        workload_(workload),
        dialect_(settings.dialect.value_or(workload.is_for_simai ? Dialect::kSimai
                                                                 : Dialect::kAstraSim)),
        layers_(workload_.layers),
        groups_(file, workload_, settings_.groups, options, result),
        weights_ready_(layers_.size(), kNoNode) {}

  void build() {
    for (std::uint64_t pass = 0; pass < settings_.passes; ++pass) {
      add_pass();
      if (graph_.size() == 0) {
        throw Error(
            file_.at(workload_.keyword_word, code::kBadTextWorkload,
                     "MICRO runs only the weight gradients' collectives, and all are NONE"));
      }
      if (pass == 0) file_.check_nodes(Total{graph_.size()} * settings_.passes, limits_);
    }
    add_to_header({.steps = settings_.passes}, {}, graph_);
    report_collectives();
    report_dialect();
    report_pipeline();
  }

 private:
  using Parents = std::initializer_list<NodeIndex>;

  void add_pass() {
    switch (workload_.keyword) {
      case Keyword::kMicro:
        for (const Layer& layer : layers_) exchange(layer, layer.weight_gradient, kNoNode);
        break;
      case Keyword::kInference:
        end_of_pass_ = forward(0, layers_.size(), end_of_pass_, kNoNode, Pass::kForward);
        break;
      case Keyword::kData:
      case Keyword::kDlrm:
      case Keyword::kDlrmEnhanced:
        add_data_parallel_pass();
        break;
      default:
        add_model_parallel_pass();
    }
  }

  // DLRM is data parallel, but the embedding's (layer 0) all-to-all overlaps the bottom layers.
  void add_data_parallel_pass() {
    const bool is_dlrm = workload_.keyword != Keyword::kData;
    const std::size_t bottom = workload_.last_bottom_layer;
    // The top layers need the embeddings. Chakra's converter waits one layer earlier.
    const std::size_t first_user =
        dialect_ == Dialect::kChakra ? std::max<std::size_t>(bottom, 1) : bottom + 1;
    NodeIndex last = kNoNode;
    NodeIndex embedding = kNoNode;
    for (std::size_t i = 0; i < layers_.size(); ++i) {
      const Layer& layer = layers_[i];
      const NodeIndex lookup = i == first_user ? embedding : kNoNode;
      last = compute(layer, Pass::kForward, {last, weights_ready_[i], lookup});
      if (!is_dlrm || layer.forward.collective != Collective::kAllToAll) continue;
      const NodeIndex exchanged = exchange(layer, layer.forward, last, Reach::kAll);
      if (i == 0) embedding = exchanged;
    }
    embedding = kNoNode;
    const bool awaits_gradient =
        workload_.keyword == Keyword::kDlrm || dialect_ == Dialect::kChakra;
    for (std::size_t i = layers_.size(); i-- > 0;) {
      const Layer& layer = layers_[i];
      last = compute(layer, Pass::kWeightGradient,
                     {last, i == 0 && awaits_gradient ? embedding : kNoNode});
      weights_ready_[i] = exchange(layer, layer.weight_gradient, last);
      if (i > 0) last = compute(layer, Pass::kBackward, {last});
      if (is_dlrm && i == bottom + 1)
        embedding = exchange(layers_[0], layers_[0].input_gradient, last, Reach::kAll);
    }
  }

  void add_model_parallel_pass() {
    // Only the transformers' loops send the input gradient of layer 0.
    const bool sends_first = reach_of(workload_.keyword).first == Reach::kInner;
    NodeIndex last = forward(0, layers_.size(), end_of_pass_, kNoNode, Pass::kForward);
    NodeIndex gradient = kNoNode;
    for (std::size_t i = layers_.size(); i-- > 0;) {
      const Layer& layer = layers_[i];
      if (layer.replays_from.value_or(i) < i)
        last = forward(*layer.replays_from, i, last, std::exchange(gradient, kNoNode),
                       Pass::kRecompute);
      const NodeIndex input = compute(layer, Pass::kBackward, {last, gradient});
      gradient = i > 0 || sends_first ? exchange(layer, layer.input_gradient, input) : input;
      end_of_pass_ = gradient == input ? kNoNode : gradient;
      // Only in SimAI does a transformer's weight gradient wait for that collective.
      last = compute(layer, Pass::kWeightGradient,
                     {sends_first && dialect_ == Dialect::kSimai ? gradient : input});
      weights_ready_[i] = exchange(layer, layer.weight_gradient, last);
    }
  }

  // The layers from `first` up to `end`, each blocked by the collective of the one before.
  NodeIndex forward(std::size_t first, std::size_t end, NodeIndex last, NodeIndex also, Pass pass) {
    for (std::size_t i = first; i < end; ++i) {
      const NodeIndex weights = pass == Pass::kForward ? weights_ready_[i] : kNoNode;
      last = compute(layers_[i], pass, {last, std::exchange(also, kNoNode), weights});
      last = exchange(layers_[i], layers_[i].forward, last);
    }
    return last;
  }

  NodeIndex compute(const Layer& layer, Pass pass, Parents parents) {
    static constexpr std::array<std::string_view, kPasses> kSuffixes = {"UPDATE", "FWD", "BWD_IG",
                                                                        "BWD_WG", "FWD_IN_BCKWD"};
    const std::array<text_file::Count, kPasses> times = {
        layer.update_cycles, layer.forward.cycles, layer.input_gradient.cycles,
        layer.weight_gradient.cycles, layer.forward.cycles};
    const auto index = static_cast<std::size_t>(pass);
    std::string extras;
    // In ASTRA-sim 1.0 an update delays what waits for it, and nothing else.
    Annotations{.stream = pass == Pass::kNone ? "update" : "", .pass = pass}.append_to(extras);
    return add({.duration = duration_of(times.at(index)), .type = NodeType::kCompute},
               fmt::format("COMP_NODE_{}_{}", layer.name, kSuffixes.at(index)), extras, parents);
  }

  Nanoseconds duration_of(const text_file::Count& cycles) const {
    const long double time =
        static_cast<long double>(cycles.value) * kMicrosecond / settings_.megahertz;
    if (time <= kLongestDuration) return std::llround(time);
    throw Error(file_.at(cycles.word, code::kBadTextWorkload, "this lasts over 100 days",
                         "--set npu_frequency says how long a cycle is"));
  }

  // The collective of a phase, and the update that follows it.
  NodeIndex exchange(const Layer& layer, const Phase& phase, NodeIndex last,
                     std::optional<Reach> reach = {}) {
    const bool on_weights = &phase == &layer.weight_gradient;
    if (!reach) reach = on_weights ? reach_of(layer.keyword).second : reach_of(layer.keyword).first;
    if (phase.collective == Collective::kNone || reach == Reach::kNobody) return last;
    issued_.insert(&phase);
    // AICB writes a size of 0 for a collective that the layout does not need.
    if (dialect_ == Dialect::kSimai && phase.bytes.value == 0) return last;
    if (phase.suffix != Suffix::kNone)
      reach = phase.suffix == Suffix::kExperts ? Reach::kExperts : Reach::kExpertReplicas;
    const TextGroups::Entry& group = groups_.of(*reach, on_weights, phase.collective_word);
    const bool is_marked =
        workload_.keyword == Keyword::kDataModel && &phase == &layer.input_gradient;
    const auto call = [&](CollectiveKind kind, Collective spelled) {
      // Except for SimAI, an all-gather's size is what each member puts in.
      const bool is_shard = kind == CollectiveKind::kAllGather && dialect_ != Dialect::kSimai;
      if (is_shard && group.size > 1 && first_gather_.empty()) first_gather_ = phase.bytes.word;
      const Total bytes = Total{phase.bytes.value} * (is_shard ? group.size : 1);
      if (bytes > INT64_MAX)
        throw Error(file_.at(phase.bytes.word, code::kBadTextWorkload,
                             "the gathered buffer would have over 2^63 bytes"));
      last = add({.bytes = static_cast<Bytes>(bytes),
                  .link = group.link,
                  .type = NodeType::kCollective,
                  .kind = kind},
                 fmt::format("COMM_COLL_NODE_{}{}_{}", layer.name, is_marked ? "_IG_COMM_" : "",
                             name_of(spelled)),
                 group.extras, {last});
      if (!group.is_named) graph_.nodes[last].forms.link = {};
    };
    const Collective wanted = phase.collective;
    if (wanted == Collective::kAllReduce || wanted == Collective::kAllReduceAllToAll)
      call(CollectiveKind::kAllReduce, Collective::kAllReduce);
    if (wanted == Collective::kAllToAll || wanted == Collective::kAllReduceAllToAll)
      call(CollectiveKind::kAllToAll, Collective::kAllToAll);
    if (wanted == Collective::kAllGather) call(CollectiveKind::kAllGather, wanted);
    if (wanted == Collective::kReduceScatter) call(CollectiveKind::kReduceScatter, wanted);
    if (wanted == Collective::kBroadcast) call(CollectiveKind::kBroadcast, wanted);

    if (!settings_.updates || layer.update_cycles.value == 0 || group.size == 1) return last;
    return compute(layer, Pass::kNone, {last});
  }

  NodeIndex add(Node node, const std::string& name, const std::string& extras, Parents parents) {
    file_.check_nodes(Total{graph_.size()} + 1, limits_);
    for (const NodeIndex parent : std::set<NodeIndex>(parents)) {
      if (parent != kNoNode) graph_.dependencies.emplace_back(parent);
    }
    node.id = graph_.size();
    node.name = graph_.strings.intern(name);
    node.extras = graph_.strings.intern(extras);
    node.forms = standard_forms(node);
    return graph_.append(node);
  }

  void report_collectives() {
    std::vector<std::string_view> unused;
    std::vector<std::string_view> doubled;
    for (const Layer& layer : layers_) {
      for (const Phase* phase : {&layer.forward, &layer.input_gradient, &layer.weight_gradient}) {
        // Files fill in layer 0 like the rest, though nothing needs its input gradient.
        const bool is_needed =
            phase->collective != Collective::kNone && phase != &layers_[0].input_gradient;
        if (!issued_.contains(phase)) {
          if (is_needed) unused.push_back(phase->collective_word);
        } else if (phase->collective == Collective::kAllReduceAllToAll) {
          doubled.push_back(phase->collective_word);
        }
      }
    }
    file_.warn_of_all(unused, code::kLeftOut,
                      "this kind of parallelism never runs a collective in this place", warnings_);
    file_.warn_of_all(
        doubled, code::kAssumed,
        "this is taken as an all-reduce and then an all-to-all, each of the size given", warnings_);
  }

  // AICB's files for SimAI can look like ASTRA-sim's with these two keywords, so warn of the guess.
  void report_dialect() {
    const bool may_be_simai =
        workload_.keyword == Keyword::kMicro ||
        (workload_.keyword == Keyword::kCheckpointedTransformer && !workload_.has_checkpoints);
    if (settings_.dialect || !may_be_simai || first_gather_.empty()) return;
    warnings_.push_back(
        as_warning(file_.at(first_gather_, code::kAssumed,
                            "an all-gather's size is taken as what each member puts in, as in "
                            "ASTRA-sim 1.0; for SimAI it is the whole buffer",
                            "choose with --set dialect=astra-sim or --set dialect=simai")));
  }

  void report_pipeline() {
    const std::optional<text_file::Count>& stages = workload_.pipeline_stages;
    if (!stages || stages->value <= 1) return;
    const auto count_in = [](const std::optional<text_file::Count>& count) {
      return count ? std::max(static_cast<double>(count->value), 1.0) : 1.0;
    };
    const double bubble = (count_in(stages) - 1) / count_in(workload_.microbatches) /
                          count_in(workload_.layers_in_stage);
    warnings_.push_back(as_warning(file_.at(
        stages->word, code::kLeftOut,
        "the file lists the work of one pipeline stage, so the messages between stages and the "
        "bubble are left out",
        fmt::format(
            "SimAI estimates the bubble as (pp - 1) / (ga * vpp), or {:.3g}% of the passes' time",
            100 * bubble))));
  }

  const ForeignText& file_;
  const Limits& limits_;
  Diagnostics& warnings_;
  Graph& graph_;
  const TextSettings& settings_;
  const text_file::Workload& workload_;
  Dialect dialect_;
  const std::vector<Layer>& layers_;
  TextGroups groups_;
  // In the next pass, each layer waits for its own weights, and layer 0 also for `end_of_pass_`.
  std::vector<NodeIndex> weights_ready_;
  NodeIndex end_of_pass_ = kNoNode;
  std::set<const Phase*> issued_;
  std::string_view first_gather_;  // The first all-gather whose size the dialect decides.
};

Rank num_npus_of(const ForeignText& file, const text_file::Workload& workload,
                 const ForeignOptions& options) {
  constexpr Rank kDefaultNpus = 64;
  if (options.num_npus || !workload.num_npus) return options.num_npus.value_or(kDefaultNpus);
  const text_file::Count& stated = *workload.num_npus;
  if (stated.value == 0)
    throw Error(file.at(stated.word, code::kBadTextWorkload, "there are no NPUs"));
  if (stated.value > options.limits.max_npus)
    exceed_limit(fmt::format("{} speaks of {}", file.name, count_of(stated.value, "NPU")),
                 "max_npus", options.limits.max_npus);
  return static_cast<Rank>(stated.value);
}

}  // namespace

ForeignSet convert_text_workload(const ForeignText& file, const ForeignOptions& options) {
  ForeignSet result;
  const TextSettings settings = text_settings(options);
  const text_file::Workload workload = text_file::parse(file, result.warnings);
  result.set.graphs.emplace_back();
  result.set.graph_of.assign(num_npus_of(file, workload, options), 0);
  TextSchedule(file, workload, settings, options, result).build();
  return result;
}

}  // namespace etforge
