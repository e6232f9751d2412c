#include "etforge/analysis/lift/job_mesh.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "etforge/trace/annotations.h"

namespace etforge::lift {
namespace {

bool is_within(const Axis::Digit& part, const Axis::Digit& whole) {
  return part.size > 1 && part.stride % whole.stride == 0 &&
         whole.stride * whole.size % (part.stride * part.size) == 0;
}

bool is_within(const Axis::Digit& part, const Axis& axis) {
  return std::ranges::any_of(axis.digits(),
                             [&](const Axis::Digit& whole) { return is_within(part, whole); });
}

Rank index_on(const Axis::Digit& digit, Rank rank) { return rank / digit.stride % digit.size; }

struct GroupUse {
  std::string_view name;  // As the traces call it.
  double bytes = 0;
  double reduced_in_forward = 0;
};

// Data parallelism reduces only gradients, so a group that reduces between two forward products
// splits tensors.
std::map<Axis, GroupUse> uses_of_groups(const TraceSet& set) {
  std::map<Axis, GroupUse> uses;
  for (const Graph& graph : set.graphs) {
    AnnotationCache annotations(graph);
    bool is_forward = false;
    std::vector<std::pair<GroupUse*, Bytes>> since_product;
    for (const Node& node : graph.nodes) {
      const Annotations& notes = annotations.of(node);
      if (node.flops > 0 && is_matrix(notes.op)) {
        is_forward = notes.pass <= Pass::kForward;
        for (const auto& [use, bytes] : since_product)
          use->reduced_in_forward += is_forward ? static_cast<double>(bytes) : 0;
        since_product.clear();
      }
      if (!node.is_collective() || !graph.groups[node.link].is_axis()) continue;
      GroupUse& use = uses[graph.groups[node.link].axis()];
      use.name = notes.axis;
      use.bytes += static_cast<double>(node.bytes);
      if (is_forward &&
          (node.kind == CollectiveKind::kAllReduce || node.kind == CollectiveKind::kReduceScatter))
        since_product.emplace_back(&use, node.bytes);
    }
  }
  return uses;
}

bool has_backward_pass(const Graph& graph) {
  AnnotationCache annotations(graph);
  return std::ranges::any_of(
      graph.nodes, [&](const Node& node) { return annotations.of(node).pass == Pass::kBackward; });
}

}  // namespace

JobMesh::JobMesh(const Matching& matching) : num_npus_(matching.set().num_npus()) {
  cut_into_axes(matching);
  name_axes(matching);
  check_growth(matching);
}

// Cuts wherever a group's digit begins or ends, as long as the cuts divide one another.
void JobMesh::cut_into_axes(const Matching& matching) {
  std::set<Rank> cuts = {num_npus_};
  for (std::uint32_t i = 0; i < matching.catalogue().size(); ++i) {
    const Group& group = matching.catalogue()[i];
    for (const Axis::Digit& digit : group.axis().digits())
      cuts.insert({digit.stride, digit.stride * digit.size});
  }
  Rank stride = 1;
  for (const Rank cut : cuts) {
    if (cut == stride || cut % stride != 0 || num_npus_ % cut != 0) continue;
    axes_.push_back({{stride, cut / stride}});
    stride = cut;
  }
}

void JobMesh::name_axes_within(const Axis& axis, std::string_view name) {
  for (MeshAxis& each : axes_) {
    if (each.name.empty() && is_within(each.digit, axis)) each.name = name;
  }
}

void JobMesh::name_axes(const Matching& matching) {
  constexpr double kLeastForwardShare = 0.1;
  const std::map<Axis, GroupUse> uses = uses_of_groups(matching.set());
  for (const std::string_view name : {"tp", "cp", "pp", "dp"}) {
    for (const auto& [axis, use] : uses) {
      if (use.name == name) name_axes_within(axis, name);
    }
  }
  for (const auto& [axis, use] : uses) {
    if (use.reduced_in_forward > kLeastForwardShare * use.bytes) name_axes_within(axis, "tp");
  }
  for (ClassIndex i = 0; i < matching.classes(); ++i) {
    for (const Peer& peer : matching.graph(i).peers) {
      if (const std::optional<Peer> shift = as_shift(peer, matching.ranks(i)))
        name_axes_within(shift->axis, "pp");
    }
  }
  name_axes_within(Axis(1, num_npus_), "dp");
  if (std::ranges::count(axes_, "dp", &MeshAxis::name) == 0)
    axes_.push_back({{num_npus_, 1}, "dp"});
  // Of several axes with one name, the outermost keeps it.
  std::map<std::string, int> seen;
  for (std::size_t i = axes_.size(); i-- > 0;) {
    const int outer = seen[axes_[i].name]++;
    if (outer > 0) axes_[i].name += fmt::format("_inner{}", outer);
    if (axes_[i].name == "dp") data_axis_ = i;
  }
}

void JobMesh::check_growth(const Matching& matching) {
  bool has_data_group = false;
  for (ClassIndex i = 0; i < matching.classes(); ++i) {
    const Graph& graph = matching.graph(i);
    for (const Group& group : graph.groups) {
      if (group.size() > 1 && (!group.is_axis() || product_for(group.axis()).empty()))
        why_fixed_ = "its groups form no mesh";
      has_data_group = has_data_group || is_within(axes_[data_axis_].digit, group.axis());
    }
    for (const Peer& peer : graph.peers) {
      const std::optional<Peer> shift = as_shift(peer, matching.ranks(i));
      if (!shift || is_within(axes_[data_axis_].digit, shift->axis))
        why_fixed_ = "its messages go to particular ranks";
    }
    if (std::ranges::any_of(graph.nodes, [&](const Node& node) { return is_uneven(graph, node); }))
      why_fixed_ = "its all-to-alls have a size for each rank";
  }
  if (!has_data_group && std::ranges::any_of(matching.set().graphs, has_backward_pass))
    why_fixed_ = "it trains without data parallelism, so it does not show the gradients' traffic";
}

Rank JobMesh::stages() const {
  const auto pipeline = std::ranges::find(axes_, "pp", &MeshAxis::name);
  return pipeline == axes_.end() ? 1 : pipeline->digit.size;
}

bool JobMesh::grows(const Group& group) const {
  return why_fixed_.empty() && is_within(axes_[data_axis_].digit, group.axis());
}

bool JobMesh::describes_alike(const Graph& graph, std::span<const Rank> ranks) const {
  return std::ranges::all_of(graph.groups,
                             [&](const Group& group) {
                               return !group.is_axis() || group.size() == 1 ||
                                      !product_for(group.axis()).empty();
                             }) &&
         std::ranges::all_of(graph.peers,
                             [&](const Peer& peer) { return as_shift(peer, ranks).has_value(); });
}

std::string JobMesh::declaration() const {
  std::vector<std::string> sizes;
  std::vector<std::string> conditions;
  for (const auto& [digit, name] : axes_) {
    const bool is_free = name == "dp" && why_fixed_.empty();
    sizes.push_back(fmt::format("{} = {}", name, is_free ? "auto" : fmt::to_string(digit.size)));
    if (!is_free) conditions.push_back(fmt::format("{}.size == {}", name, digit.size));
  }
  std::string text = fmt::format("mesh {}\n", fmt::join(sizes, ", "));
  if (why_fixed_.empty())
    text.insert(0,
                fmt::format("param usual_num_npus = {}  # as recorded; --num_npus adds replicas\n",
                            num_npus_));
  if (conditions.empty()) return text;
  return text + fmt::format("require({}, \"the measured times hold only for this layout\")\n",
                            fmt::join(conditions, " and "));
}

// Empty unless the axis is a product of the mesh's.
std::string JobMesh::product_for(const Axis& axis) const {
  std::vector<std::string_view> names;
  Rank size = 1;
  for (const Axis::Digit& whole : axis.digits()) {
    for (const auto& [digit, name] : axes_) {
      if (!is_within(digit, whole)) continue;
      names.push_back(name);
      size *= digit.size;
    }
  }
  return size == axis.size() && axis.partitions(num_npus_) ? fmt::to_string(fmt::join(names, " * "))
                                                           : "";
}

std::string JobMesh::name_of(const Group& group, Rank rank) const {
  const std::string product = group.is_axis() ? product_for(group.axis()) : "";
  return product.empty() ? fmt::format("group([{}])", fmt::join(group.members(rank), ", "))
                         : product;
}

// Returns the peer as a shift along one axis of the mesh, if it is the same one for all the ranks.
std::optional<Peer> JobMesh::as_shift(const Peer& peer, std::span<const Rank> ranks) const {
  for (const MeshAxis& each : axes_) {
    const Axis::Digit& digit = each.digit;
    const Rank places =
        (index_on(digit, peer.of(ranks[0])) + digit.size - index_on(digit, ranks[0])) % digit.size;
    Peer shift{Peer::Kind::kShift, places, Axis(digit.stride, digit.size)};
    if (places > 0 &&
        std::ranges::all_of(ranks, [&](Rank rank) { return shift.of(rank) == peer.of(rank); }))
      return shift;
  }
  return std::nullopt;
}

std::string JobMesh::peer_of(const Peer& peer, Rank rank) const {
  const std::optional<Peer> shift = as_shift(peer, {&rank, 1});
  if (!shift) return fmt::to_string(peer.of(rank));
  const std::string axis = product_for(shift->axis);
  const bool goes_up = peer.of(rank) > rank;
  if (shift->value == shift->axis.size() - 1 && !(goes_up && shift->value == 1))
    return axis + ".prev";
  return shift->value == 1 ? axis + ".next" : fmt::format("{}.shift({})", axis, shift->value);
}

std::string JobMesh::condition_for(std::span<const Rank> ranks) const {
  const auto among = [](std::string_view subject, const auto& values) {
    return values.size() == 1 ? fmt::format("{} == {}", subject, *values.begin())
                              : fmt::format("{} in [{}]", subject, fmt::join(values, ", "));
  };
  for (const auto& [digit, name] : axes_) {
    std::set<Rank> indices;
    for (const Rank rank : ranks) indices.insert(index_on(digit, rank));
    if (name != "dp" && indices.size() * (num_npus_ / digit.size) == ranks.size())
      return among(name + ".index", indices);
  }
  if (!why_fixed_.empty()) return among("rank", ranks);
  // Further replicas repeat the recorded ones in turn.
  std::vector<std::string> terms;
  for (const auto& [digit, name] : axes_) {
    const std::string index =
        name == "dp" ? fmt::format("dp.index % {}", digit.size) : name + ".index";
    terms.push_back(digit.stride == 1 ? index : fmt::format("{} * {}", index, digit.stride));
  }
  return among(fmt::to_string(fmt::join(terms, " + ")), ranks);
}

}  // namespace etforge::lift
