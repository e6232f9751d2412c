// The instructions that deal out the ranks: to a part, and to the axes of its mesh.
#include <algorithm>

#include <fmt/format.h>

#include "etforge/generator/values/data_types.h"
#include "etforge/generator/vm/interpreter.h"
#include "etforge/generator/vm/settings.h"

namespace etforge::language {

void Interpreter::begin_part(std::uint32_t part) {
  if (view_.mesh().empty() && !program_.parts[part_].mesh.axes.empty()) {
    throw Error(code::kBadMesh, "this part comes before the mesh is complete",
                "move it after the `mesh`, or after the import that declares the mesh");
  }
  Value& over = settled_top(1)[0];
  if (over.is(Kind::kNone)) over = view_.world();
  if (over.is_sequence()) over = group_of(*this, over);
  if (!over.is(Kind::kAxis)) wrong_type("`over`", "an axis, a group or a range of ranks", over);
  over = view_.add_part(over, program_.parts[part].prefix);
  result_.facts[part].copies = view_.copies_of(part);
}

void Interpreter::enter_part(std::uint32_t part) {
  part_ = part;
  view_.enter_part(part);
  emitter_.enter({program_.parts[part].prefix, view_.origin(), !view_.takes_part()});
}

// Returns the axes in the order and with the sizes that the program and the settings ask for.
std::vector<MeshAxis> Interpreter::wanted_mesh() {
  const WorkloadPart& part = program_.parts[part_];
  std::vector<MeshAxis> mesh;
  for (const Mesh::Axis& declared : part.mesh.axes) {
    MeshAxis& axis = mesh.emplace_back(MeshAxis{part.prefix + declared.name});
    Value size = globals_[declared.size];
    if (const auto setting = options_.settings.find(axis.name);
        setting != options_.settings.end()) {
      size = setting->second == "auto"
                 ? Value::none()
                 : parse_setting(axis.name, setting->second, Value::integer(1));
    }
    view_.settle(size);
    replace_by_size(size);
    if (!size.is(Kind::kNone))
      axis.size = to_whole_between(size, fmt::format("the size of `{}`", axis.name), 1, INT32_MAX);
  }
  if (!part.mesh.order) return mesh;
  // A mesh of the user's may be complete before the library declares the parameter.
  if (const Value& order = globals_[*part.mesh.order]; order.is_set()) {
    reorder_mesh(mesh, to_text(order), part.prefix);
  } else if (const auto setting = options_.settings.find(part.prefix + kMeshOrder);
             setting != options_.settings.end()) {
    reorder_mesh(mesh, setting->second, part.prefix);
  }
  return mesh;
}

void Interpreter::declare_mesh(std::uint32_t source) {
  const WorkloadPart& part = program_.parts[part_];
  if (source != part.mesh.completed_in) {
    view_.await_axes();
    return;
  }
  std::vector<MeshAxis> mesh = wanted_mesh();
  if (part_ == 0) {
    WorkloadOptions counts{.num_npus = options_.num_npus,
                           .num_npus_source = options_.num_npus_source,
                           .limits = options_.limits};
    counts.usual_num_npus = options_.usual_num_npus;
    if (const std::optional<std::uint32_t> usual = part.mesh.usual_num_npus;
        usual && globals_[*usual].is_set())
      counts.usual_num_npus = to_whole_between(globals_[*usual], "`usual_num_npus`", 1, INT32_MAX);
    view_.begin(settle_mesh(mesh, counts));
  } else {
    const bool has_all = view_.world_size() == view_.num_npus();
    settle_mesh(mesh, {.num_npus = view_.world_size(),
                       .num_npus_source = has_all ? "the job" : "`over`",
                       .limits = options_.limits});
  }
  Axis rest = view_.world().as<AxisValue>().group.axis();
  for (const MeshAxis& axis : mesh) {
    const auto pieces = rest.split(*axis.size);
    if (!pieces) {
      throw Error(code::kBadMesh,
                  fmt::format("the ranks of `over` lie in runs that do not nest with `{}`, of {}",
                              axis.name, *axis.size),
                  "choose sizes of which one divides the other");
    }
    rest = pieces->second;
    const Mesh::Axis& declared =
        *std::ranges::find(part.mesh.axes, axis.name.substr(part.prefix.size()), &Mesh::Axis::name);
    const Value made = view_.add_mesh_axis(pieces->first, axis.name);
    for (const std::uint32_t global : declared.globals) globals_[global] = made;
    result_.parameters[declared.parameter] = std::to_string(*axis.size);
  }
}

}  // namespace etforge::language
