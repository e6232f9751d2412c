// Ranks, axes and peers.
#include <fmt/format.h>

#include "etforge/base/suggest.h"
#include "etforge/generator/vm/interpreter.h"

namespace etforge::language {
namespace {

Value dims(Interpreter& interpreter, Arguments /*arguments*/) {
  RankView& view = interpreter.view();
  std::vector<Value> axes;
  axes.reserve(view.shape().count());
  for (std::size_t d = 0; d < view.shape().count(); ++d) {
    axes.push_back(view.make_axis(Group(view.shape().axis(d)), fmt::format("dims[{}]", d)));
  }
  return make_list(std::move(axes));
}

Value group(Interpreter& interpreter, Arguments arguments) {
  std::vector<Rank> members;
  for (const Value& item : items_of(arguments[0], "`ranks`", interpreter.budget())) {
    members.push_back(
        to_whole_between(item, "a member of a group", 0, interpreter.view().num_npus() - 1));
  }
  if (members.empty()) throw Error(code::kOutOfRange, "a group needs at least one rank");
  const Group listed = Group::listed(members);
  for (Rank i = 0; i < members.size(); ++i) {
    if (listed.index_of(members[i]) != i)
      throw Error(code::kOutOfRange, fmt::format("the group lists rank {} twice", members[i]));
  }
  return interpreter.view().make_axis(listed, "");
}

Value at(const Value& axis, std::int64_t index) {
  const Group& members = axis.as<AxisValue>().group;
  const Peer peer = members.is_axis() ? Peer{Peer::Kind::kAt, index, members.axis()}
                                      : Peer{.value = members.member(0, index)};
  return Value::make<PeerValue>(peer, axis);
}

Value shift(Interpreter& interpreter, const Value& axis, std::int64_t places) {
  const Group& members = axis.as<AxisValue>().group;
  const std::int64_t size = members.size();
  places = (places % size + size) % size;
  if (members.is_axis())
    return Value::make<PeerValue>(Peer{Peer::Kind::kShift, places, members.axis()}, axis);
  return at(axis, (interpreter.view().settled_index_on(axis) + places) % size);
}

// Splits an axis irregularly, by giving the rank explicit lists of its inner and outer groups.
std::pair<Group, Group> split_members(RankView& view, const Value& axis, Rank inner_size) {
  const Group& whole = axis.as<AxisValue>().group;
  const auto index = static_cast<Rank>(view.settled_index_on(axis));
  const std::vector<Rank> members = whole.members(whole.is_axis() ? view.own_rank() : 0);
  const auto first = members.begin() + (index - index % inner_size);
  std::vector<Rank> outer;
  for (std::size_t i = index % inner_size; i < members.size(); i += inner_size)
    outer.push_back(members[i]);
  return {Group::listed({first, first + inner_size}), Group::listed(std::move(outer))};
}

Value split_axis(Interpreter& interpreter, Arguments arguments) {
  RankView& view = interpreter.view();
  const AxisValue& axis = arguments[0].as<AxisValue>();
  const auto inner_size =
      static_cast<Rank>(to_whole_between(arguments[1], "the inner size", 1, INT32_MAX));
  if (axis.group.size() % inner_size != 0) {
    throw Error(code::kBadMesh,
                fmt::format("`{}` has {}, which do not split into groups of {}", axis.name,
                            count_of(axis.group.size(), "rank"), inner_size));
  }
  const auto regular = axis.group.is_axis() ? axis.group.axis().split(inner_size) : std::nullopt;
  const auto [inner, outer] = regular ? std::pair(Group(regular->first), Group(regular->second))
                                      : split_members(view, arguments[0], inner_size);
  return make_list(
      {view.make_axis(inner, axis.name + ".inner"), view.make_axis(outer, axis.name + ".outer")});
}

Value named(Interpreter& interpreter, Arguments arguments) {
  return interpreter.view().make_axis(arguments[0].as<AxisValue>().group,
                                      to_string_value(arguments[1], "`name`"));
}

}  // namespace

Value get_rank_field(Interpreter& interpreter, const Value& object, const std::string& name) {
  if (object.is(Kind::kPeer)) {
    if (name == "rank")
      return Value::integer(interpreter.view().rank_of(object.as<PeerValue>().peer));
    throw Error(code::kUnknownName, fmt::format("a peer has no field `{}`", name),
                "it has only `rank`");
  }
  if (name == "size") return Value::integer(object.as<AxisValue>().group.size());
  if (name == "index") return interpreter.view().index_on(object);
  if (name == "next") return shift(interpreter, object, 1);
  if (name == "prev") return shift(interpreter, object, -1);
  if (const std::optional<std::uint32_t> method = find_builtin("." + name))
    return Value::make<Method>(*method, object);
  const std::vector<std::string> fields = {"size", "index", "next",    "prev", "shift",
                                           "at",   "split", "without", "named"};
  throw Error(code::kUnknownName, fmt::format("an axis has no field `{}`", name),
              suggest_or_list(name, fields));
}

Value join_axes(Interpreter& interpreter, const Value& inner, const Value& outer) {
  const AxisValue& a = inner.as<AxisValue>();
  const AxisValue& b = outer.as<AxisValue>();
  if (!a.group.is_axis() || !b.group.is_axis()) {
    throw Error(code::kBadMesh, "a list of ranks cannot be joined with `*`",
                "only mesh axes, network dimensions and their parts can");
  }
  const std::optional<Axis> joint = a.group.axis().times(b.group.axis());
  if (!joint)
    throw Error(code::kBadMesh,
                fmt::format("`{}` and `{}` overlap, so they cannot be joined", a.name, b.name));
  // An axis of one rank adds nothing to the name.
  std::string name = a.name + "*" + b.name;
  if (a.group.size() == 1 || b.group.size() == 1) name = b.group.size() == 1 ? a.name : b.name;
  return interpreter.view().make_axis(Group(*joint), std::move(name));
}

std::vector<Builtin> mesh_builtins() {
  return {
      {"rank", [](Interpreter& interpreter, Arguments) { return interpreter.view().rank_value(); }},
      {"num_npus", [](Interpreter& interpreter,
                      Arguments) { return Value::integer(interpreter.view().num_npus()); }},
      {"world", [](Interpreter& interpreter, Arguments) { return interpreter.view().world(); }},
      {"dims", dims},
      {"group(ranks)", group},
      {".shift(axis, places)",
       [](Interpreter& interpreter, Arguments a) {
         return shift(interpreter, a[0], to_whole(a[1], "a shift"));
       }},
      {".at(axis, index)",
       [](Interpreter&, Arguments a) {
         return at(a[0], to_whole_between(a[1], "a member's index", 0,
                                          a[0].as<AxisValue>().group.size() - 1));
       }},
      {".split(axis, size)", split_axis},
      {".named(axis, name)", named},
  };
}

}  // namespace etforge::language
