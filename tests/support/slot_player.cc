#include "support/slot_player.h"

#include <algorithm>
#include <array>
#include <map>
#include <random>
#include <set>

#include "etforge/base/json.h"
#include "support/environment.h"
#include "support/proto_trace.h"

namespace etforge::test {
namespace {

using ChakraProtoMsg::Node;

std::int64_t number(const Node& node, std::string_view name) {
  const auto* found = attribute(node, name);
  if (!found) throw std::runtime_error(node.name() + " lacks " + std::string(name));
  return found->int64_val() + found->int32_val();
}

class SlotPlayer {
 public:
  SlotPlayer(const std::string& folder, std::uint64_t seed) : random_(seed) {
    groups_ = Json::parse(slurp(folder + "/comm_group.json"), "groups");
    const std::string network = slurp(folder + "/network.yml");
    std::istringstream counts(network.substr(network.find('[', network.find("npus_count")) + 1));
    std::size_t total = 1;
    char separator = ',';
    for (std::size_t size = 0; separator == ',' && counts >> size >> separator; total *= size)
      dims_.push_back(size);
    for (std::size_t rank = 0; rank < total; ++rank) {
      ranks_.push_back(
          {ProtoTrace::parse(slurp(folder + "/workload." + std::to_string(rank) + ".et")).nodes});
      if (ranks_.back().nodes.empty()) throw std::runtime_error("a rank has no nodes");
    }
  }

  void run() {
    for (std::size_t rank = 0; rank < ranks_.size(); ++rank) issue(rank);
    while (!running_.empty()) {
      std::swap(running_[random_() % running_.size()], running_.back());
      const auto [rank, node] = running_.back();
      running_.pop_back();
      ranks_[rank].finished.insert(node->id());
      if (node->type() != ChakraProtoMsg::COMM_RECV_NODE) slot(rank, *node) = nullptr;
      issue(rank);
    }
    for (const Rank& rank : ranks_) {
      if (rank.finished.size() != rank.nodes.size()) throw std::runtime_error("it stalls");
    }
    for (const auto& [key, channel] : channels_) {
      if (channel.sent != channel.posted.size()) throw std::runtime_error("a send has no receive");
    }
  }

 private:
  struct Rank {
    std::vector<Node> nodes;
    std::set<std::uint64_t> issued;
    std::set<std::uint64_t> finished;
    const Node* compute = nullptr;
    const Node* communication = nullptr;
    std::vector<std::size_t> waits_with;  // The members of the collective that it waits in.
  };
  struct Channel {
    std::size_t sent = 0;
    std::vector<const Node*> posted;
  };

  const Node*& slot(std::size_t rank, const Node& node) {
    return node.type() == ChakraProtoMsg::COMP_NODE ? ranks_[rank].compute
                                                    : ranks_[rank].communication;
  }

  void issue(std::size_t rank) {
    Rank& own = ranks_[rank];
    const auto is_finished = [&](std::uint64_t id) { return own.finished.contains(id); };
    for (const Node& node : own.nodes) {
      if (own.issued.contains(node.id()) || !std::ranges::all_of(node.data_deps(), is_finished) ||
          !std::ranges::all_of(node.ctrl_deps(), is_finished))
        continue;
      if (node.type() != ChakraProtoMsg::COMM_RECV_NODE) {
        if (slot(rank, node)) continue;
        slot(rank, node) = &node;
      }
      own.issued.insert(node.id());
      start(rank, node);
    }
  }

  void start(std::size_t rank, const Node& node) {
    if (node.type() < ChakraProtoMsg::COMP_NODE || attribute(node, "is_cpu_op")->bool_val()) {
      throw std::runtime_error(node.name() + " is of a kind that ASTRA-sim trips over");
    }
    if (node.type() == ChakraProtoMsg::COMM_COLL_NODE &&
        number(node, "comm_type") != ChakraProtoMsg::BROADCAST) {
      join(rank, node);
    } else if (node.type() == ChakraProtoMsg::COMM_SEND_NODE ||
               node.type() == ChakraProtoMsg::COMM_RECV_NODE) {
      exchange(rank, node);
    } else {
      running_.emplace_back(rank, &node);
    }
  }

  void exchange(std::size_t rank, const Node& node) {
    const std::array key = {number(node, "comm_src"), number(node, "comm_dst"),
                            number(node, "comm_tag"), number(node, "comm_size")};
    if (key[0] == key[1] || key[2] < 0 || key[2] >= 500'000'000 || key[3] == 0)
      throw std::runtime_error(node.name() + " is a bad message");
    Channel& channel = channels_[key];
    const std::size_t matched = std::min(channel.sent, channel.posted.size());
    if (node.type() == ChakraProtoMsg::COMM_SEND_NODE) {
      ++channel.sent;
      running_.emplace_back(rank, &node);
    } else {
      channel.posted.push_back(&node);
    }
    if (std::min(channel.sent, channel.posted.size()) > matched)
      running_.emplace_back(key[1], channel.posted[matched]);
  }

  std::vector<std::size_t> members_of(std::size_t rank, const Node& node) const {
    std::vector<std::size_t> members;
    if (const auto* name = attribute(node, "pg_name")) {
      for (const Json& member : groups_[name->string_val()].items())
        members.push_back(*member.as_unsigned());
      return members;
    }
    const auto& involved = attribute(node, "involved_dim")->bool_list().values();
    for (std::size_t other = 0; other < ranks_.size(); ++other) {
      bool is_member = true;
      std::size_t stride = 1;
      for (std::size_t d = 0; d < dims_.size(); stride *= dims_[d++]) {
        is_member = is_member && (involved[static_cast<int>(d)] ||
                                  other / stride % dims_[d] == rank / stride % dims_[d]);
      }
      if (is_member) members.push_back(other);
    }
    return members;
  }

  void join(std::size_t rank, const Node& node) {
    const std::vector<std::size_t> members = ranks_[rank].waits_with = members_of(rank, node);
    const std::set<std::int64_t> supported = {
        ChakraProtoMsg::ALL_REDUCE, ChakraProtoMsg::ALL_GATHER, ChakraProtoMsg::ALL_TO_ALL,
        ChakraProtoMsg::REDUCE_SCATTER};
    if (members.size() < 2 || std::ranges::count(members, rank) != 1 ||
        !supported.contains(number(node, "comm_type")) || number(node, "comm_size") == 0) {
      throw std::runtime_error(node.name() + " is a bad collective");
    }
    if (!std::ranges::all_of(
            members, [&](std::size_t member) { return ranks_[member].waits_with == members; }))
      return;
    for (const std::size_t member : members) {
      const Node& theirs = *ranks_[member].communication;
      if (number(theirs, "comm_type") != number(node, "comm_type") ||
          number(theirs, "comm_size") != number(node, "comm_size")) {
        throw std::runtime_error("members meet in different collectives");
      }
      ranks_[member].waits_with.clear();
      running_.emplace_back(member, &theirs);
    }
  }

  std::mt19937_64 random_;
  Json groups_;
  std::vector<std::size_t> dims_;
  std::vector<Rank> ranks_;
  std::map<std::array<std::int64_t, 4>, Channel> channels_;
  std::vector<std::pair<std::size_t, const Node*>> running_;
};

}  // namespace

std::string dry_run_with_resources(const std::string& folder, std::uint64_t seed) {
  try {
    SlotPlayer(folder, seed).run();
    return {};
  } catch (const std::runtime_error& fault) {
    return fault.what();
  }
}

}  // namespace etforge::test
