// The functions that add to the graph.
#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "etforge/generator/values/arguments.h"
#include "etforge/generator/values/data_types.h"
#include "etforge/generator/vm/interpreter.h"
#include "etforge/trace/chunk_schedule.h"
#include "etforge/trace/node_attributes.h"

namespace etforge::language {
namespace {

// The parts of `attrs` that are not stored directly in a field of Node.
struct UserAttributes {
  std::string extras;
  std::int64_t peer = -1;
  std::vector<bool> involved;
};

// Applies `attrs` to `node`, whose forms must mark the attributes that the call's arguments set.
UserAttributes apply_attributes(Interpreter& interpreter, const Value& attrs, Node& node) {
  UserAttributes result;
  if (!is_given(attrs)) return result;
  const std::string encoded = encode_attributes(attrs, interpreter.budget());
  NodeLinks links{.peer = -1};
  for_each_attribute(encoded, [&](const Attribute& attribute, std::string_view field) {
    const std::optional<AttributeType> form = form_of(node, attribute.name);
    if (form && (present(*form) || attribute.name == schema::kPgName)) {
      throw Error(code::kBadCall,
                  fmt::format("`attrs` cannot set {}, which comes from the call's own arguments",
                              attribute.name));
    }
    if (form && (attribute.name == schema::kCommSrc || attribute.name == schema::kCommDst)) {
      links.own_rank = interpreter.view().own_rank();
    }
    if (attribute.name == schema::kInvolvedDim) {
      for (const std::int64_t flag : attribute.integers()) result.involved.push_back(flag != 0);
    }
    if (!absorb_attribute(attribute, node, links)) result.extras += field;
  });
  result.peer = links.peer;
  return result;
}

// Gives standard forms to the attributes whose type `attrs` did not choose.
void complete_forms(Node& node) {
  const AttributeForms usual = standard_forms(node);
  for (const auto form : {&AttributeForms::on_host, &AttributeForms::bytes, &AttributeForms::work,
                          &AttributeForms::link, &AttributeForms::self, &AttributeForms::tag}) {
    if (!present(node.forms.*form)) node.forms.*form = usual.*form;
  }
}

void set_time(Node& node, const Value& time) {
  if (is_given(time)) node.duration = to_time(time, "`time`");
  if (!is_given(time) && node.has_work()) node.origin = DurationOrigin::kModelled;
}

// Attributes that name ranks or dimensions mean those of the whole job.
void refuse_in_part(const RankView& view) {
  if (view.sees_whole_job()) return;
  throw Error(code::kBadCall, "a part with only some of the ranks cannot address ranks by `attrs`",
              "use a collective with `over`, or send() and recv()");
}

// A collective that names no group runs over the flagged network dimensions, or over all ranks.
Group unnamed_group(RankView& view, const std::vector<bool>& involved) {
  refuse_in_part(view);
  const bool spans_all = std::ranges::count(involved, false) == 0;
  return Group(spans_all ? Axis(1, view.num_npus()) : view.shape().axis(involved))
      .with_communicator(Group::kUnnamed);
}

Value compute(Interpreter& interpreter, Arguments arguments) {
  enum : std::uint8_t {
    kName,
    kTime,
    kFlops,
    kBytes,
    kDtype,
    kAttrs,
    kKind,
    kShape,
    kBeside,
    kBackward
  };
  Node node{.type = NodeType::kCompute};
  if (is_given(arguments[kFlops])) node.flops = to_flops(arguments[kFlops], "`flops`");
  if (is_given(arguments[kBytes])) node.bytes = to_bytes(arguments[kBytes], "`bytes`");
  Annotations notes;
  if (is_given(arguments[kDtype])) notes.dtype = to_data_type(arguments[kDtype]);
  if (is_given(arguments[kKind]))
    notes.op = to_enum<OperatorClass>(arguments[kKind], "`kind`", kOperatorClasses);
  if (is_given(arguments[kShape])) {
    for (const Value& size : items_of(arguments[kShape], "`shape`", interpreter.budget()))
      notes.shape.push_back(to_whole_between(size, "a size in `shape`", 1, INT64_MAX));
    if (is_matrix(notes.op) && notes.shape.size() != 4)
      throw Error(code::kBadCall, "the `shape` of a matrix product is [batch, m, n, k]");
  }
  if (is_given(arguments[kBackward]))
    notes.pass =
        flag_or(arguments[kBackward], "`backward`", false) ? Pass::kBackward : Pass::kForward;
  node.forms = standard_forms(node);
  node.forms.on_host = {};
  const UserAttributes attributes = apply_attributes(interpreter, arguments[kAttrs], node);
  if (!present(node.forms.on_host)) node.forms.on_host = AttributeType::kBool;
  set_time(node, arguments[kTime]);
  if (flag_or(arguments[kBeside], "`beside`", false)) {
    if (!is_given(arguments[kTime])) throw Error(code::kBadCall, "`beside` needs a `time`");
    node.origin = DurationOrigin::kRecorded;
  }
  interpreter.emitter().emit(node, name_or(arguments[kName], "compute"), notes, attributes.extras);
  return Value::none();
}

// Returns the collective's axis, or nothing if the group has one rank or excludes this one.
std::optional<Value> axis_of(Interpreter& interpreter, const Value& over) {
  if (is_given(over) && !over.is(Kind::kAxis)) {
    throw Error(
        code::kWrongType, fmt::format("`over` must be an axis, but it is {}", describe_kind(over)),
        over.is_sequence() ? "make a group of ranks with group([...]), and join axes with `*`"
                           : "");
  }
  const Value& axis = is_given(over) ? over : interpreter.view().world();
  if (axis.as<AxisValue>().group.size() == 1 || !interpreter.view().is_member(axis))
    return std::nullopt;
  return axis;
}

struct CollectiveCall {
  Node node;
  Value over;
  Value name;
  Value attrs;
  Value algorithm;
  Value time;
  Annotations notes;
};

// Returns the algorithm in the syntax of --expand. `algorithm` is that text, a function, or a list
// of those with one item per network dimension.
std::string algorithm_text(Interpreter& interpreter, const Value& algorithm) {
  const bool is_list = algorithm.is(Kind::kList);
  std::vector<std::string> names;
  for (const Value& part : is_list ? algorithm.as<List>().items : std::vector{algorithm}) {
    if (!part.is(Kind::kClosure) && !part.is(Kind::kString))
      wrong_type("`algorithm`", "a name, a function or a list of those", part);
    if (part.is(Kind::kClosure) && interpreter.name_of_function(part) == "fn")
      throw Error(code::kBadAlgorithm, "an algorithm must be a top-level function with a name");
    names.push_back(part.is(Kind::kString) ? text_of(part) : interpreter.name_of_function(part));
  }
  return fmt::to_string(fmt::join(names, "/"));
}

Value emit_collective(Interpreter& interpreter, CollectiveCall call) {
  const std::optional<Value> over = axis_of(interpreter, call.over);
  if (!over) return Value::none();
  const AxisValue& axis = over->as<AxisValue>();
  Node& node = call.node;
  node.type = NodeType::kCollective;
  set_time(node, call.time);
  node.forms = {.bytes = AttributeType::kInt64, .work = AttributeType::kInt64};
  UserAttributes attributes = apply_attributes(interpreter, call.attrs, node);
  if (is_given(call.algorithm)) {
    AttributeWriter(attributes.extras)
        .text(kAlgorithmAttribute, algorithm_text(interpreter, call.algorithm));
    interpreter.note_algorithm();
  }
  complete_forms(node);
  if (!attributes.involved.empty() && !is_given(call.over)) {
    node.link =
        interpreter.emitter().link_to(unnamed_group(interpreter.view(), attributes.involved));
    node.forms.link = {};
  } else {
    node.link = interpreter.emitter().link_to(axis, interpreter.view().num_npus());
    call.notes.axis = axis.name;
  }
  interpreter.emitter().emit(node, name_or(call.name, name_of(node.kind)), call.notes,
                             attributes.extras);
  return Value::none();
}

template <CollectiveKind Which>
Value collective(Interpreter& interpreter, Arguments a) {
  return emit_collective(
      interpreter,
      {{.bytes = to_bytes(a[0], "`size`"), .kind = Which}, a[1], a[2], a[3], a[4], a.back()});
}

template <CollectiveKind Which>
Value rooted_collective(Interpreter& interpreter, Arguments a) {
  CollectiveCall call{
      {.bytes = to_bytes(a[0], "`size`"), .kind = Which}, a[1], a[3], a[4], a[5], a.back()};
  if (is_given(a[2])) {
    const Rank members =
        a[1].is(Kind::kAxis) ? a[1].as<AxisValue>().group.size() : interpreter.view().world_size();
    call.notes.root = to_whole_between(a[2], "`root`, a member's index,", 0, members - 1);
  }
  return emit_collective(interpreter, std::move(call));
}

Value barrier(Interpreter& interpreter, Arguments a) {
  return emit_collective(interpreter,
                         {{.kind = CollectiveKind::kBarrier}, a[0], a[1], a[2], a[3], a.back()});
}

Value all_to_all(Interpreter& interpreter, Arguments a) {
  const Value sizes = std::exchange(a[4], std::move(a[5]));
  if (is_given(a[0]) == is_given(sizes))
    throw Error(code::kBadCall, "all_to_all() needs either `size` or `sizes`");
  if (is_given(a[0])) return collective<CollectiveKind::kAllToAll>(interpreter, a);

  CollectiveCall call{{.kind = CollectiveKind::kAllToAll}, a[1], a[2], a[3], a[4], a.back()};
  const std::optional<Value> over = axis_of(interpreter, call.over);
  if (!over) return Value::none();
  const auto size_between = [&](const Value& from, const Value& to) {
    Budget& budget = interpreter.budget();
    const Value size = sizes.is_sequence() ? get_item(get_item(sizes, from, budget), to, budget)
                                           : interpreter.call(sizes, {from, to});
    return to_bytes(size, "what `sizes` gives");
  };
  const Value own = Value::integer(interpreter.view().settled_index_on(*over));
  Value total = Value::integer(0);
  for (Rank i = 0; i < over->as<AxisValue>().group.size(); ++i) {
    call.notes.send_sizes.push_back(size_between(own, Value::integer(i)));
    call.notes.recv_sizes.push_back(size_between(Value::integer(i), own));
    total = calculate(Operator::kAdd, total,
                      Value::integer(static_cast<std::int64_t>(call.notes.send_sizes.back())));
  }
  call.node.bytes = static_cast<Bytes>(total.as_int());
  return emit_collective(interpreter, std::move(call));
}

template <NodeType Type>
Value message(Interpreter& interpreter, Arguments arguments) {
  enum : std::uint8_t { kSize, kPeer, kTag, kName, kAttrs, kTime };
  constexpr bool kSends = Type == NodeType::kSend;
  Emitter& emitter = interpreter.emitter();
  Node node{.bytes = to_bytes(arguments[kSize], "`size`"), .type = Type};
  node.forms = {.bytes = AttributeType::kInt64, .link = AttributeType::kInt32};
  if (const Value& tag = arguments[kTag]; is_given(tag)) {
    node.tag = tag.is(Kind::kString) ? emitter.string_tag(text_of(tag))
                                     : to_whole_between(tag, "`tag`", 0, INT32_MAX);
    node.forms.tag = AttributeType::kInt32;
  }
  // A part's messages never match those of another part on the same ranks.
  if (!emitter.prefix().empty() && node.tag >= 0) {
    node.tag = emitter.string_tag(fmt::format("#{}", node.tag));
    node.forms.tag = AttributeType::kInt32;
  }
  const Value& other = arguments[kPeer];
  const Peer peer = interpreter.view().to_peer(other, kSends ? "`to`" : "`from`");
  if (interpreter.view().is_self(peer)) {
    interpreter.budget().allot_items(1);
    emitter.note_self_message(node);
    return Value::none();
  }
  const UserAttributes attributes = apply_attributes(interpreter, arguments[kAttrs], node);
  complete_forms(node);
  set_time(node, arguments[kTime]);
  node.link = emitter.link_to(peer);
  Annotations notes;
  if (other.is(Kind::kPeer)) notes.axis = other.as<PeerValue>().axis.as<AxisValue>().name;
  emitter.emit(node, name_or(arguments[kName], kSends ? "send" : "recv"), notes, attributes.extras);
  return Value::none();
}

template <NodeType Type>
Value memory(Interpreter& interpreter, Arguments a) {
  Node node{
      .bytes = to_bytes(a[0], "`size`"), .type = Type, .forms = {.bytes = AttributeType::kUint64}};
  const UserAttributes attributes = apply_attributes(interpreter, a[2], node);
  complete_forms(node);
  set_time(node, a[3]);
  interpreter.emitter().emit(node, name_or(a[1], Type == NodeType::kLoad ? "load" : "store"), {},
                             attributes.extras);
  return Value::none();
}

// Implements node(). The node has only the attributes in `attrs`, with their meaning in a file.
Value bare_node(Interpreter& interpreter, Arguments a) {
  Node node;
  node.type = a[0].is_number()
                  ? static_cast<NodeType>(to_whole_between(a[0], "`type`", 0, kNodeTypes - 1))
                  : to_enum<NodeType>(a[0], "`type`", kNodeTypes);
  const UserAttributes attributes = apply_attributes(interpreter, a[3], node);
  set_time(node, a[2]);
  if (node.is_message()) refuse_in_part(interpreter.view());
  if (node.is_message()) node.link = interpreter.emitter().link_to(Peer{.value = attributes.peer});
  if (node.type == NodeType::kCollective) {
    const Group group = unnamed_group(interpreter.view(), attributes.involved);
    node.link = interpreter.emitter().link_to(group);
    node.stands_alone = node.on_host && !present(node.forms.work);
    if (node.kind == CollectiveKind::kAllGather) {
      const Value shard = Value::integer(static_cast<std::int64_t>(node.bytes));
      node.bytes = calculate(Operator::kMultiply, shard, Value::integer(group.size())).as_int();
    }
  }
  interpreter.emitter().emit(node, name_or(a[1], name_of(node.type)), {}, attributes.extras);
  return Value::none();
}

template <int Sign>
Value change_memory(Interpreter& interpreter, Arguments a) {
  interpreter.emitter().change_memory(
      is_given(a[1]) ? to_enum<MemoryKind>(a[1], "`kind`", kMemoryKinds) : MemoryKind::kActivations,
      Sign * static_cast<std::int64_t>(to_bytes(a[0], "`size`")));
  return Value::none();
}

Value allocated(Interpreter& interpreter, Arguments a) {
  return Value::integer(
      interpreter.emitter().held(to_enum<MemoryKind>(a[0], "`kind`", kMemoryKinds)),
      measures::kBytes);
}

Value facts(Interpreter& interpreter, Arguments arguments) {
  const Value* argument = arguments.data();
  for (const auto fact :
       {&ModelFacts::parameters, &ModelFacts::tokens, &ModelFacts::samples, &ModelFacts::steps}) {
    if (is_given(*argument))
      interpreter.facts().*fact = to_whole_between(*argument, "a count", 0, INT64_MAX);
    ++argument;
  }
  return Value::none();
}

Value wait(Interpreter& interpreter, Arguments arguments) {
  std::vector<Value> pending(arguments.begin(), arguments.end());
  while (!pending.empty()) {
    const Value item = std::move(pending.back());
    pending.pop_back();
    if (item.is(Kind::kHandle)) {
      interpreter.budget().spend(std::ssize(item.as<Handle>().nodes));
      interpreter.emitter().wait(item.as<Handle>().nodes);
    } else if (item.is(Kind::kString)) {
      interpreter.emitter().wait(text_of(item));
    } else if (item.is(Kind::kList)) {
      for (Value& inner : items_of(item, "", interpreter.budget()))
        pending.push_back(std::move(inner));
    } else if (!item.is(Kind::kNone)) {
      wrong_type("what wait() takes", "an async handle, a stream's name or a list of those", item);
    }
  }
  return Value::none();
}

}  // namespace

std::vector<Builtin> operation_builtins() {
  using enum CollectiveKind;
  return {
      {"compute(name?, time?, flops?, bytes?, dtype?, attrs?, kind?, shape?, beside?, backward?)",
       compute},
      {"all_reduce(size, over?, name?, attrs?, algorithm?, time?)", collective<kAllReduce>},
      {"all_gather(size, over?, name?, attrs?, algorithm?, time?)", collective<kAllGather>},
      {"reduce_scatter(size, over?, name?, attrs?, algorithm?, time?)", collective<kReduceScatter>},
      {"all_to_all(size?, over?, name?, attrs?, sizes?, algorithm?, time?)", all_to_all},
      {"broadcast(size, over?, root?, name?, attrs?, algorithm?, time?)",
       rooted_collective<kBroadcast>},
      {"reduce(size, over?, root?, name?, attrs?, algorithm?, time?)", rooted_collective<kReduce>},
      {"gather(size, over?, root?, name?, attrs?, algorithm?, time?)", rooted_collective<kGather>},
      {"scatter(size, over?, root?, name?, attrs?, algorithm?, time?)",
       rooted_collective<kScatter>},
      {"barrier(over?, name?, attrs?, algorithm?, time?)", barrier},
      {"send(size, ~to, tag?, name?, attrs?, time?)", message<NodeType::kSend>},
      {"recv(size, ~from, tag?, name?, attrs?, time?)", message<NodeType::kRecv>},
      {"load(size, name?, attrs?, time?)", memory<NodeType::kLoad>},
      {"store(size, name?, attrs?, time?)", memory<NodeType::kStore>},
      {"node(type, name?, time?, attrs?)", bare_node},
      {"wait(...)", wait},
      {"allocate(size, kind?)", change_memory<1>},
      {"free(size, kind?)", change_memory<-1>},
      {"allocated(kind)", allocated},
      {"facts(parameters?, tokens?, samples?, steps?)", facts},
  };
}

}  // namespace etforge::language
