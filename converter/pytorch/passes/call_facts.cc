#include "etforge/converter/pytorch/passes/call_facts.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "etforge/base/ascii.h"

namespace etforge::pytorch {
namespace {

template <typename Value>
void learn(std::optional<Value>& known, const std::optional<Value>& offered) {
  if (!known) known = offered;
}

void learn(std::string& known, const std::string& offered) {
  if (known.empty()) known = offered;
}

std::optional<Bytes> size_of(const Argument& tensors) {
  const Argument* first = tensors.first_tensor();
  return first && first->type.bytes > 0 ? std::optional(tensors.bytes()) : std::nullopt;
}

std::optional<std::int64_t> positive(std::optional<std::int64_t> number) {
  return number > 0 ? number : std::nullopt;
}

void learn_splits(std::vector<std::int64_t>& known, WrittenList offered, Call& call) {
  if (!known.empty() || call.kind != CollectiveKind::kAllToAll) return;
  call.has_cut_splits = call.has_cut_splits || offered.is_cut;
  if (offered.is_cut || offered.numbers.empty()) return;
  known = std::move(offered.numbers);
  learn(call.group_size, {static_cast<std::int64_t>(known.size())});
}

void learn_members(std::optional<std::int64_t> first, std::optional<std::int64_t> stride,
                   Call& call) {
  if (!call.members.empty() || !first || *first < 0) return;
  if (positive(stride))
    call.members = {*first, static_cast<std::int64_t>(capped_sum(*first, *stride))};
}

std::vector<std::int64_t> elements_of_each(const Argument& list) {
  std::vector<std::int64_t> sizes;
  sizes.reserve(list.items.size());
  for (const Argument& tensor : list.items)
    sizes.push_back(static_cast<std::int64_t>(tensor.elements));
  return sizes;
}

bool has_root(const Call& call) {
  return call.kind == CollectiveKind::kBroadcast || call.kind == CollectiveKind::kReduce ||
         call.kind == CollectiveKind::kGather || call.kind == CollectiveKind::kScatter;
}

// A list of one list has a tensor for each member, and those may differ in size.
void learn_from_shares(std::string_view name, const Argument& whole, Call& call) {
  if (whole.items.size() == 1 && !whole.items[0].items.empty() && !holds_text(name, "coalesced")) {
    const std::vector<std::int64_t> shares = elements_of_each(whole.items[0]);
    learn(call.group_size, {std::ssize(shares)});
    call.is_uneven = std::ranges::adjacent_find(shares, std::not_equal_to()) != shares.end();
  } else if (call.input_bytes > 0 && call.output_bytes > 0) {
    const auto [share, all] = std::minmax(*call.input_bytes, *call.output_bytes);
    if (all % share == 0) learn(call.group_size, {static_cast<std::int64_t>(all / share)});
  }
}

// Returns the template argument at index `place` in a kernel's name, if it is a positive number.
std::optional<std::int64_t> template_argument(std::string_view name, Place place) {
  int depth = 0;
  for (std::size_t at = 0; at < name.size(); ++at) {
    if (name[at] == '>' && --depth == 0) break;
    if (name[at] == '<') ++depth;
    if (depth != 1 || (name[at] != '<' && name[at] != ',') || place-- > 0) continue;
    const std::size_t first = std::min(name.find_first_not_of(' ', at + 1), name.size());
    std::int64_t number = 0;
    std::from_chars(name.data() + first, name.data() + name.size(), number);
    return positive(number);
  }
  return std::nullopt;
}

// The inputs are a sequence number, the group, a rank, the name (blank in Kineto), and two splits.
std::string learn_from_inputs(const Arguments& arguments, Call& call) {
  std::size_t at = 3;
  const auto is = [&](std::size_t place, Argument::Kind kind) {
    return arguments[place].kind == kind;
  };
  while (at < arguments.size() && !is(at, Argument::Kind::kText) &&
         !(is(at, Argument::Kind::kOther) && is(at - 1, Argument::Kind::kNumber) &&
           is(at + 1, Argument::Kind::kList)))
    ++at;
  if (at >= arguments.size()) return {};
  learn_kind(arguments[at].text, call);
  const Argument& sequence = arguments[at - 3];
  learn(call.sequence, (sequence.items.empty() ? sequence : sequence.items[0]).as_number());
  const Argument& group = arguments[at - 2];
  if (group.items.size() == 2) {
    learn(call.group_name, group.items[0].text);
    learn(call.group_description, group.items[1].text);
  }
  if (call.group_handle == 0) call.group_handle = group.as_number().value_or(0);
  // That rank is the caller's own, or in later versions the root's.
  if (!call.is_collective()) learn(call.partner, arguments[at - 1].as_number());
  if (call.is_collective() && !has_root(call)) learn(call.own_index, arguments[at - 1].as_number());
  if (at > 3) learn(call.input_bytes, size_of(arguments[0]));
  learn_splits(call.input_splits, {arguments[at + 1].numbers()}, call);
  learn_splits(call.output_splits, {arguments[at + 2].numbers()}, call);
  const bool has_stride = arguments.size() >= at + 6;
  if (const auto size = positive(arguments[at + (has_stride ? 5 : 3)].as_number()))
    call.group_size = size;
  if (has_stride) learn_members(arguments[at + 3].as_number(), arguments[at + 4].as_number(), call);
  return arguments[at].text;
}

}  // namespace

void learn_kind(std::string_view name, Call& call) {
  using enum CollectiveKind;
  static constexpr auto kKinds =
      std::to_array<std::pair<std::string_view, CollectiveKind>>({{"barrier", kBarrier},
                                                                  {"reducescatter", kReduceScatter},
                                                                  {"allreduce", kAllReduce},
                                                                  {"allgather", kAllGather},
                                                                  {"alltoall", kAllToAll},
                                                                  {"broadcast", kBroadcast},
                                                                  {"gather", kGather},
                                                                  {"scatter", kScatter},
                                                                  {"reduce", kReduce}});
  if (call.type) return;
  if (constexpr std::string_view kNameless = "(anonymous namespace)";
      holds_text(name.substr(0, name.find(')') + 1), kNameless))
    name.remove_prefix(name.find(')'));
  std::string plain;
  for (const char c : name.substr(0, name.find('('))) {
    if (c != '_') plain += ascii::lower_case(c);
  }
  const auto has = [&](std::string_view word) { return plain.find(word) != std::string::npos; };
  for (const auto& [word, kind] : kKinds) {
    if (!has(word)) continue;
    call.type = NodeType::kCollective;
    call.kind = kind;
    return;
  }
  // A SendRecv kernel may be anything.
  if (has("send") != has("recv")) call.type = has("send") ? NodeType::kSend : NodeType::kRecv;
}

void learn_from_operator(std::string_view name, const Arguments& arguments, Call& call) {
  using enum CollectiveKind;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].is_boolean) call.is_async = arguments[i].number != 0;
  }
  const bool has_output = call.is_collective() && call.kind != kAllReduce && call.kind != kReduce &&
                          call.kind != kBroadcast && call.kind != kBarrier;
  const Argument& output = arguments[0];
  learn(call.input_bytes, size_of(arguments[has_output ? 1 : 0]));
  if (const Argument* tensor = output.first_tensor(); tensor && tensor->number != 0)
    call.storage = tensor->number;
  if (has_output) learn(call.output_bytes, size_of(output));
  if (!call.is_collective()) {
    const bool has_peer = name.find("any_source") == std::string_view::npos;
    if (has_peer) learn(call.partner, arguments[2].as_number());
    call.tag = arguments[has_peer ? 3 : 2].as_number().value_or(call.tag);
  } else if (call.kind == kBroadcast) {
    learn(call.partner, arguments[2].as_number());
  } else if (call.kind == kReduce || call.kind == kGather || call.kind == kScatter) {
    learn(call.partner, arguments[3].as_number());
  } else if (call.kind == kAllToAll) {
    const bool has_lists = !output.items.empty();
    learn_splits(call.output_splits,
                 {has_lists ? elements_of_each(output) : arguments[3].numbers()}, call);
    learn_splits(call.input_splits,
                 {has_lists ? elements_of_each(arguments[1]) : arguments[4].numbers()}, call);
  } else if (has_output) {
    learn_from_shares(name, arguments[call.kind == kAllGather ? 0 : 1], call);
  }
}

void learn_from_library(const OperatorRow& row, const Arguments& arguments, Call& call) {
  call.type = row.type;
  call.kind = row.kind;
  call.is_uneven = call.is_uneven || row.is_uneven;
  if (arguments.size() > 0 || row.input == kNoPlace) call.size_loss = SizeLoss::kNotInInputs;
  Place input = row.input;
  if (input == kFirstTensor) {
    input = 0;
    while (input < arguments.size() && !arguments[input].first_tensor()) ++input;
  }
  learn(call.input_bytes, size_of(arguments[input]));
  learn(call.output_bytes, size_of(arguments[row.output]));
  learn(call.group_name, arguments[row.group].text);
  learn(call.group_size, positive(arguments[row.group_size].as_number()));
  learn(call.partner, arguments[row.partner].as_number());
  if (call.members.empty()) call.members = arguments[row.members].numbers();
  learn(call.group_size, positive(std::ssize(call.members)));
  if (row.kind == CollectiveKind::kAllGather || row.kind == CollectiveKind::kReduceScatter)
    learn_from_shares("", {}, call);
}

void learn_from_kernel(std::string_view name, const OperatorRow& row, Call& call) {
  if (row.form == Form::kCall) {
    if (!call.type) {
      call.type = row.type;
      call.kind = row.kind;
    }
    learn(call.likely_group_size, template_argument(name, row.group_size));
    return;
  }
  Call named;
  learn_kind(name, named);
  learn_kind(name, call);
  // PyTorch runs a call with uneven shares as one broadcast, or one reduction, for each member.
  const auto runs_as = [&](CollectiveKind kind, CollectiveKind part) {
    return call.kind == kind && named.kind == part;
  };
  call.is_uneven = call.is_uneven ||
                   runs_as(CollectiveKind::kAllGather, CollectiveKind::kBroadcast) ||
                   runs_as(CollectiveKind::kReduceScatter, CollectiveKind::kReduce);
}

void learn_from_functional(const Arguments& arguments, Call& call) {
  // Only the tensor of `out=` comes after the group.
  std::size_t end = arguments.size();
  if (end > 0 && arguments[end - 1].kind == Argument::Kind::kTensor) --end;
  if (end > 0) learn(call.group_name, arguments[end - 1].text);
  call.is_async = true;
}

void learn_from_label(std::string_view name, const Arguments& arguments, Call& call) {
  learn_kind(name, call);
  Argument all;
  for (std::size_t i = 0; i < arguments.size(); ++i) all.items.push_back(arguments[i]);
  call.is_sparse = call.is_sparse || holds_text(name, "sparse");
  if (call.kind != CollectiveKind::kScatter) {
    learn(call.input_bytes, size_of(all));
  } else if (call.is_gloo) {
    // The root's label lists every member's share.
    learn(call.output_bytes, size_of(arguments[0]));
  }
  // "nccl:send 0->1" and "nccl:recv 1<-0" end with the peer.
  const std::size_t arrow = name.find_last_of("->");
  std::int64_t peer = 0;
  if (arrow != std::string_view::npos &&
      std::from_chars(name.data() + arrow + 1, name.data() + name.size(), peer).ec == std::errc())
    learn(call.partner, {peer});
}

std::string learn_from_record(const Arguments& arguments, Call& call) {
  std::string name = learn_from_inputs(arguments, call);
  learn(name, arguments["Collective name"].text());
  learn_kind(name, call);
  const Bytes element = element_type(arguments["dtype"].text()).bytes;
  const auto size_from = [&](std::string_view key) {
    const std::optional<std::uint64_t> count = arguments[key].as_unsigned();
    return count && element > 0 ? std::optional(capped_product(*count, element)) : std::nullopt;
  };
  learn(call.input_bytes, size_from("In msg nelems"));
  learn(call.output_bytes, size_from("Out msg nelems"));
  learn(call.group_name, arguments["Process Group Name"].text());
  learn(call.group_description, arguments["Process Group Description"].text());
  learn(call.group_size, positive(integer_in(arguments["Group size"])));
  learn(call.sequence, integer_in(arguments["Seq"]));
  if (!call.is_collective())
    learn(call.global_peer,
          integer_in(arguments[call.type == NodeType::kSend ? "Dst Rank" : "Src Rank"]));
  if (call.is_collective() && !has_root(call)) learn(call.own_index, integer_in(arguments["Rank"]));
  learn_splits(call.input_splits, list_in(arguments["In split size"]), call);
  learn_splits(call.output_splits, list_in(arguments["Out split size"]), call);
  if (WrittenList members = list_in(arguments["Process Group Ranks"]);
      members.numbers.size() >= std::max<std::size_t>(call.members.size(), 1)) {
    if (!members.is_cut)
      learn(call.group_size, {static_cast<std::int64_t>(members.numbers.size())});
    call.members = std::move(members.numbers);
  }
  learn_members(integer_in(arguments["Global rank start"]),
                integer_in(arguments["Global rank stride"]), call);
  // torchcomms records an all-gather's list of results as its input, and calls uneven shares `_v`.
  if (call.kind == CollectiveKind::kAllGather && call.output_bytes &&
      call.input_bytes > call.output_bytes)
    std::swap(call.input_bytes, call.output_bytes);
  call.is_uneven = call.is_uneven || name.ends_with("_v");
  return name;
}

}  // namespace etforge::pytorch
