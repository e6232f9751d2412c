#include "etforge/api/commands/fabric_view.h"

#include <fmt/format.h>

#include "etforge/api/commands/drawn_part.h"
#include "etforge/api/text/fabric_text.h"
#include "etforge/api/text/wrapping.h"
#include "etforge/base/output/output_file.h"
#include "etforge/input/sorted_settings.h"
#include "etforge/system/fabric/builders.h"
#include "etforge/system/system_shape.h"

namespace etforge::api {
namespace {

constexpr Rank kShownNpus = 1024;

Fabric fabric_at_start(const System& system) {
  Fabric fabric = build_fabric(system);
  fabric.apply(system.fabric->faults, 0);
  return fabric;
}

}  // namespace

void list_fabric(System system, std::string_view text, Session& session) {
  Json json = system.to_json()["fabric"];
  const bool has_size = std::ranges::count(system.network, Dimension::kAuto, &Dimension::size) == 0;
  if (!has_size) settle_shape(system, kShownNpus, {});
  const FabricOutline outline(fabric_at_start(system));
  const bool is_topology = system.fabric->builder == FabricBuilder::kTopologyFile;
  const std::string comment = wrapped_yaml(outline_text(outline));
  session.answer(is_topology ? comment : fmt::format("{}\n{}", text, comment),
                 Json::object({{"name", system.fabric->name},
                               {"fabric", is_topology ? Json::object() : json},
                               {"outline", outline.to_json()}}));
}

void export_fabric(const ExportRequest& request, const std::string& output, Session& session) {
  const InputOptions options = input_options(request.job, session);
  const PlatformChoice choice(
      sort_settings_for_traces(options, "the fabric", "a network").platform);
  const System system =
      choice.settle(options.num_npus.value_or(choice.num_npus().value_or(kShownNpus))).system;
  if (!system.fabric) throw Error(code::kUsage, "no INPUT was given, and no --fabric to draw");
  const std::string suffix = Path(output).extension().string();
  if (suffix != ".dot" && suffix != ".svg" && suffix != ".pdf")
    throw Error(code::kUsage, "a fabric is drawn as .dot, .svg or .pdf");
  const FabricDrawing drawing(fabric_at_start(system));
  const Session::Writing writing(session);
  replace_file(output, suffix == ".dot" ? drawing.dot
                                        : lay_out(drawing.dot, suffix.substr(1),
                                                  layout_options(request.drawn, session)));
  session.note(fmt::format("Wrote {} as {} boxes and {} to {}", system.fabric->name,
                           format_count(drawing.boxes), count_of(drawing.edges, "edge"), output));
  session.answer(
      "", Json::object({{"output", output}, {"nodes", drawing.boxes}, {"edges", drawing.edges}}));
}

}  // namespace etforge::api
