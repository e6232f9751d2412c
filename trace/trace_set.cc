#include "etforge/trace/trace_set.h"

namespace etforge {

std::vector<std::vector<Rank>> TraceSet::ranks_by_graph() const {
  return places_by_label(graph_of);
}

Total TraceSet::total_nodes() const {
  Total total = 0;
  for (const GraphIndex graph : graph_of) total += graphs[graph].size();
  return total;
}

std::vector<Rank> renumber(std::vector<std::uint32_t>& labels) {
  constexpr std::uint32_t kUnseen = ~std::uint32_t{0};
  std::vector<std::uint32_t> new_label;
  std::vector<Rank> firsts;
  for (Rank place = 0; place < labels.size(); ++place) {
    std::uint32_t& label = labels[place];
    if (label >= new_label.size()) new_label.resize(label + 1, kUnseen);
    if (new_label[label] == kUnseen) {
      new_label[label] = static_cast<std::uint32_t>(firsts.size());
      firsts.push_back(place);
    }
    label = new_label[label];
  }
  return firsts;
}

std::vector<std::vector<Rank>> places_by_label(const std::vector<std::uint32_t>& labels) {
  std::vector<std::vector<Rank>> places;
  for (Rank place = 0; place < labels.size(); ++place) {
    if (labels[place] >= places.size()) places.resize(labels[place] + 1);
    places[labels[place]].push_back(place);
  }
  return places;
}

void copy_work(const Graph& from, NodeIndex index, Graph& to, NodeIndex place) {
  const Node& own = from.nodes[index];
  if (own.type != NodeType::kCompute) return;
  Node& node = to.nodes[place];
  if (from.name(own) != to.name(node)) node.name = to.strings.add(from.name(own));
  node.duration = own.duration;
  node.flops = own.flops;
  node.bytes = own.bytes;
  node.origin = own.origin;
  node.forms = own.forms;
}

}  // namespace etforge
