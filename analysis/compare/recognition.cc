#include "etforge/analysis/compare/recognition.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "etforge/trace/annotations.h"
#include "etforge/trace/model_facts.h"

namespace etforge {
namespace {

struct ForwardProduct {
  // The scores of unfused attention are a batch of square results.
  bool is_attention() const { return is_fused || (batch > 1 && m == n); }

  NodeIndex node;
  std::uint64_t batch;
  std::uint64_t m;
  std::uint64_t n;
  std::uint64_t k;
  bool is_fused;
  DataType dtype;
};
using ForwardProducts = std::vector<ForwardProduct>;

// The widths of the first layer, on one rank.
struct LayerWidths {
  ForwardProduct attention;
  ForwardProduct projection;
  ForwardProduct down;
  std::uint64_t qkv = 0;
  std::uint64_t up = 0;
};

class TransformerReader {
 public:
  TransformerReader(const TraceSet& set, const Graph& graph) : set_(set), graph_(graph) {
    AnnotationCache annotations(graph);
    for (NodeIndex index = 0; index < graph.size(); ++index) {
      const Annotations& notes = annotations.of(graph.nodes[index]);
      if (graph.nodes[index].flops == 0 || !is_matrix(notes.op) || notes.shape.size() != 4)
        continue;
      trains_ = trains_ || notes.pass == Pass::kBackward;
      if (notes.pass <= Pass::kForward && std::ranges::count(notes.shape, 0U) == 0)
        products_.push_back({index, notes.shape[0], notes.shape[1], notes.shape[2], notes.shape[3],
                             notes.op == OperatorClass::kAttention, notes.dtype});
    }
  }

  std::optional<Settings> read() {
    const std::optional<LayerWidths> layer = first_layer();
    if (!layer) return std::nullopt;
    const auto& [attention, projection, down, qkv, up] = *layer;
    const ForwardProduct& logits = products_.back();
    if (logits.k != projection.n || qkv <= projection.k) return std::nullopt;
    // A layer may have products of the same shape as another of its own, or as the logits.
    const NodeIndex layer_end = down.node + 1;
    const std::uint64_t layer_runs = count_like(attention) / count_like(attention, layer_end);
    const std::uint64_t in_layers = layer_runs * count_like(logits, layer_end);
    if (count_like(logits) <= in_layers) return std::nullopt;
    const std::uint64_t passes = count_like(logits) - in_layers;
    if (layer_runs % passes != 0) return std::nullopt;
    const Node* reduction = first_reduction(projection.node, down.node);
    const Rank tp = reduction ? graph_.groups[reduction->link].size() : 1;
    const std::uint64_t micro_batch = projection.m / attention.m;
    const std::uint64_t steps = std::max<std::uint64_t>(model_facts(set_).steps, 1);

    add("layers", layer_runs / passes);
    add("hidden", projection.n);
    add("ffn", down.k * tp);
    add("mlp", up == down.k ? "gelu" : "swiglu");
    add("heads", projection.k / attention.k * tp);
    if (qkv != 3 * projection.k) add("kv_heads", (qkv - projection.k) / 2 / attention.k * tp);
    if (projection.k * tp != projection.n) add("head_dim", attention.k);
    add("vocab", logits.n * (splits_vocabulary(logits, reduction) ? tp : 1));
    add("seq", attention.m);
    add("micro_batch", micro_batch);
    if (passes > steps) add("global_batch", micro_batch * passes / steps * (set_.num_npus() / tp));
    if (steps > 1) add("steps", steps);
    add("tp", tp);
    if (tp > 1) add("sp", reduction && reduction->kind == CollectiveKind::kReduceScatter);
    if (trains_ && tp < set_.num_npus()) add("zero", zero_stage(reduction, passes > steps, passes));
    add("attention", attention.is_fused ? "flash" : "unfused");
    add("dtype", name_of(projection.dtype == DataType::kTf32 ? DataType::kFp32 : projection.dtype));
    add("mode", trains_ ? "train" : "forward");
    return std::move(settings_);
  }

 private:
  template <typename Value>
  void add(const char* name, const Value& value) {
    settings_.emplace_back(name, fmt::to_string(value));
  }

  // A layer is products of the hidden width, attention, its projection, and a feed-forward layer
  // whose first products are once or twice as wide as the input of its last.
  std::optional<LayerWidths> first_layer() const {
    const auto is_plain = [](const ForwardProduct& each) {
      return each.batch == 1 && !each.is_fused;
    };
    const auto attention = std::ranges::find_if(products_, &ForwardProduct::is_attention);
    const auto projection = std::find_if(attention, products_.end(), is_plain);
    if (projection == products_.end()) return std::nullopt;
    std::uint64_t qkv = 0;
    for (auto each = products_.begin(); each != attention; ++each)
      qkv += each->k == projection->n ? each->n : 0;
    std::uint64_t up = 0;
    for (auto each = projection + 1; each != products_.end() && is_plain(*each); ++each) {
      if (each->n == projection->n && (up == each->k || up == 2 * each->k))
        return LayerWidths{*attention, *projection, *each, qkv, up};
      up += each->n;
    }
    return std::nullopt;
  }

  // Among the nodes before `end`.
  std::uint64_t count_like(const ForwardProduct& model, NodeIndex end = kNoNode) const {
    return std::ranges::count_if(products_, [&](const ForwardProduct& each) {
      return each.node < end &&
             std::tie(each.batch, each.m, each.n, each.k, each.is_fused) ==
                 std::tie(model.batch, model.m, model.n, model.k, model.is_fused);
    });
  }

  // If it is split, the tensor ranks communicate between the logits and the next product.
  bool splits_vocabulary(const ForwardProduct& logits, const Node* of_tensors) const {
    AnnotationCache annotations(graph_);
    for (NodeIndex index = logits.node + 1; of_tensors && index < graph_.size(); ++index) {
      const Node& node = graph_.nodes[index];
      if (node.is_collective() && node.link == of_tensors->link) return true;
      if (const Annotations& notes = annotations.of(node);
          node.flops > 0 && is_matrix(notes.op) && notes.pass > Pass::kForward)
        break;
    }
    return false;
  }

  const Node* first_reduction(NodeIndex begin, NodeIndex end) const {
    for (NodeIndex index = begin; index < end; ++index) {
      const Node& node = graph_.nodes[index];
      if (node.is_collective() &&
          (node.kind == CollectiveKind::kAllReduce || node.kind == CollectiveKind::kReduceScatter))
        return &node;
    }
    return nullptr;
  }

  // ZeRO 3 gathers weights in the backward pass too, and ZeRO 2 scatters gradients after each pass.
  int zero_stage(const Node* of_tensors, bool accumulates, std::uint64_t passes) const {
    AnnotationCache annotations(graph_);
    bool is_backward = false;
    bool has_gathered = false;  // Since the last backward product.
    bool gathers_in_backward = false;
    std::uint64_t pass = 0;
    std::set<std::uint64_t> scattering_passes;
    for (const Node& node : graph_.nodes) {
      if (const Annotations& notes = annotations.of(node); node.flops > 0 && is_matrix(notes.op)) {
        const bool was_backward = std::exchange(is_backward, notes.pass > Pass::kForward);
        if (is_backward && !was_backward) ++pass;
        if (std::exchange(has_gathered, false) && is_backward && was_backward)
          gathers_in_backward = true;
      }
      if (!node.is_collective() || (of_tensors && node.link == of_tensors->link)) continue;
      has_gathered = has_gathered || node.kind == CollectiveKind::kAllGather;
      if (node.kind == CollectiveKind::kReduceScatter) scattering_passes.insert(pass);
    }
    if (scattering_passes.empty()) return 0;
    if (gathers_in_backward) return 3;
    return accumulates && scattering_passes.size() == passes ? 2 : 1;
  }

  const TraceSet& set_;
  const Graph& graph_;
  ForwardProducts products_;
  bool trains_ = false;
  Settings settings_;
};

}  // namespace

std::optional<Settings> recognise_transformer(const TraceSet& set) {
  const auto graph = std::ranges::find_if(
      set.graphs, [](const Graph& each) { return model_facts(each).stands_in == 0; });
  if (graph == set.graphs.end()) return std::nullopt;
  return TransformerReader(set, *graph).read();
}

}  // namespace etforge
