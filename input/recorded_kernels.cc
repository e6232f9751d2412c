#include "etforge/input/recorded_kernels.h"

#include <map>

namespace etforge {
namespace {

std::map<KernelFamily, std::vector<KernelRow>> rows_of_kernels(const TraceSet& set) {
  std::map<KernelFamily, std::vector<KernelRow>> rows;
  for (const Graph& graph : set.graphs) {
    AnnotationCache annotations(graph);
    for (const Node& node : graph.nodes) {
      if (!node.is_device_compute() || node.origin != DurationOrigin::kRecorded ||
          node.duration == 0 || node.flops == 0)
        continue;
      const Annotations& notes = annotations.of(node);
      const auto flops = static_cast<double>(node.flops);
      const std::optional<KernelShape> shape = KernelShape::of(notes, flops);
      if (!shape) continue;
      // The kernels of one product share its FLOPs in proportion to their times.
      const double share =
          notes.op == OperatorClass::kAttention ? 1 : std::min(flops / shape->work().flops, 1.0);
      rows[shape->family].push_back({shape->sizes, static_cast<double>(node.duration) / share});
    }
  }
  return rows;
}

}  // namespace

std::shared_ptr<const KernelTable> read_kernels(const std::string& name, const Limits& limits) {
  if (!is_folder(name) && !name.ends_with(".json") && !name.ends_with(".json.gz"))
    return KernelTable::read(name, limits);
  const Input run = Input::load(name, {.prefers_recordings = true, .limits = limits});
  const Device device = run.without_network().device;
  auto table = std::make_shared<KernelTable>(KernelTable{name, name});
  for (auto& [family, rows] : rows_of_kernels(run.set)) {
    table->parts.push_back(
        {.device = device.stands_in_for.empty() ? device.name : device.stands_in_for,
         .precision = std::string(name_of(family.dtype)),
         .family = family,
         .series = std::make_shared<KernelSeries>(std::move(rows))});
  }
  if (table->parts.empty())
    throw Error(code::kBadSystem,
                name + " has no recorded product or attention kernel with a shape",
                "record a GPU's run with record_shapes=True");
  table->files_read = files_of_input(name, true, limits);
  return table;
}

}  // namespace etforge
