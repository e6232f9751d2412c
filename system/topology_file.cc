#include "etforge/system/topology_file.h"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

#include <fmt/format.h>

#include "etforge/base/diagnostic.h"
#include "etforge/base/diagnostic_text.h"
#include "etforge/system/keys.h"

namespace etforge {
namespace {

constexpr std::string_view kWhiteSpace = " \t\r\n\v\f";

bool starts_with_digit(std::string_view word) {
  return !word.empty() && word[0] >= '0' && word[0] <= '9';
}

// Returns where the next word starts, past white space and comments.
std::size_t next_word_in(std::string_view text, std::size_t from) {
  std::size_t start = text.find_first_not_of(kWhiteSpace, from);
  while (start < text.size() && text[start] == '#')
    start = text.find_first_not_of(kWhiteSpace, text.find('\n', start));
  return std::min(start, text.size());
}

// Both formats are words between any white space.
class TopologyReader {
 public:
  TopologyReader(std::string_view text, std::string_view name) : text_(text), name_(name) {}

  Fabric read() && {
    read_header();
    read_switches();
    read_links();
    if (!peek().empty()) {
      next("");
      fail(fmt::format("the header gives {}, but more follows them", count_of(links_, "link")));
    }
    name_levels();
    find_rails();
    return std::move(fabric_);
  }

 private:
  std::string_view peek() const {
    const std::size_t start = next_word_in(text_, end_);
    return text_.substr(start, text_.find_first_of(kWhiteSpace, start) - start);
  }

  std::string_view next(std::string_view what) {
    if (peek().empty()) fail(fmt::format("the file ends where {} is due", what));
    word_ = peek();
    end_ = word_.data() - text_.data() + word_.size();
    return word_;
  }

  // Points at the latest word.
  [[noreturn]] void fail(std::string message, std::string_view code = code::kBadTopology) const {
    throw Error(Diagnostic{.code = code,
                           .message = std::move(message),
                           .location = locate(name_, text_, end_ - word_.size(), word_.size())});
  }

  std::uint64_t count(std::string_view what, std::uint64_t most) {
    const std::optional<std::uint64_t> value = parse_unsigned(next(what));
    if (!value) fail(fmt::format("{} must be a whole number, but it is `{}`", what, word_));
    if (*value > most)
      fail(fmt::format("{} may be at most {}, but it is {}", what, format_count(most), word_),
           most >= kMostFabricNpus ? code::kLimit : code::kBadTopology);
    return *value;
  }

  // SimAI's header has the name of a GPU as its sixth word, where the other format has a switch, a
  // node or a rate.
  bool has_simai_header() const {
    TopologyReader ahead(text_, name_);
    for (int i = 0; i < 5 && !ahead.peek().empty(); ++i) ahead.next("");
    const std::string_view word = ahead.peek();
    return !word.empty() &&
           (!starts_with_digit(word) ||
            (!parse_unsigned(word) && !parse_quantity(word, measures::kBandwidth)));
  }

  void read_header() {
    const bool is_simai = has_simai_header();
    nodes_ = count("the number of nodes", 2 * kMostFabricNpus);
    if (is_simai) {
      fabric_.machine_size = static_cast<Rank>(
          std::max<std::uint64_t>(count("the number of GPUs in a machine", nodes_), 1));
      nvswitches_ = count("the number of NVSwitches", nodes_);
    }
    switches_ = count("the number of switches", nodes_ - nvswitches_);
    if (const std::uint64_t npus = nodes_ - nvswitches_ - switches_;
        npus == 0 || npus > kMostFabricNpus)
      fail(fmt::format("that leaves {}, but a fabric has from 1 to {}", count_of(npus, "host"),
                       format_count(kMostFabricNpus)),
           npus == 0 ? code::kBadTopology : code::kLimit);
    links_ = count("the number of links", kMostFabricLinks);
    if (!is_simai) return;
    next("the type of GPU");
    // One derived simulator adds the GPUs of a node to the header's line.
    const std::string_view rest = text_.substr(end_, text_.find('\n', end_) - end_);
    TopologyReader ahead(rest, name_);
    if (ahead.peek().empty()) return;
    ahead.next("");
    if (ahead.peek().empty()) next("");
  }

  // The nodes that are no switches are the NPUs, in their order.
  void read_switches() {
    fabric_.npus = static_cast<Rank>(nodes_ - nvswitches_ - switches_);
    vertex_of_.assign(nodes_, kNoVertex);
    for (std::uint64_t i = 0; i < nvswitches_ + switches_; ++i) {
      const auto node = static_cast<std::uint32_t>(count("a switch's number", nodes_ - 1));
      if (vertex_of_[node] != kNoVertex) fail(fmt::format("switch {} is listed twice", node));
      vertex_of_[node] = fabric_.vertices();
      fabric_.switches.push_back({i < nvswitches_ ? "nvswitch" : "switch", node});
    }
    Vertex npu = 0;
    for (Vertex& vertex : vertex_of_) {
      if (vertex == kNoVertex) vertex = npu++;
    }
  }

  double quantity(std::string_view what, Measure measure, std::string_view example, double least) {
    const double value = parse_quantity(next(what), measure).value_or(-1);
    if (!(value >= least && value <= kLargestQuantity))
      fail(fmt::format("{} must be like {}, but it is `{}`", what, example, word_));
    return value;
  }

  bool is_nvswitch(Vertex vertex) const {
    return vertex >= fabric_.npus && vertex < fabric_.npus + nvswitches_;
  }

  // As in ns-3, only the last link of a pair carries traffic. As in SimAI, NVSwitches come first.
  void read_links() {
    std::unordered_map<std::uint64_t, std::size_t> by_ends;
    for (std::uint64_t i = 0; i < links_; ++i) {
      const Vertex first =
          vertex_of_[count(fmt::format("the first node of link {}", i + 1), nodes_ - 1)];
      const Vertex second = vertex_of_[count("a link's second node", nodes_ - 1)];
      if (first == second) fail("a link joins a node to itself");
      Fabric::Link link{std::min(first, second), std::max(first, second)};
      link.bandwidth =
          quantity("a link's rate", measures::kBandwidth, "400Gbps", kSmallestQuantity);
      link.latency = quantity("a link's delay", measures::kTime, "0.0005ms", 0);
      if (const double errors = parse_double(next("a link's error rate")).value_or(-1);
          !(errors >= 0 && errors <= 1))
        fail(fmt::format("a link's error rate must be from 0 to 1, but it is `{}`", word_));
      link.order = is_nvswitch(link.a) || is_nvswitch(link.b) ? 0 : 1;
      const auto [known, is_new] =
          by_ends.try_emplace(std::uint64_t{link.a} << 32U | link.b, fabric_.links.size());
      if (is_new) fabric_.links.emplace_back();
      fabric_.links[known->second] = link;
    }
  }

  // Calls a switch a leaf, a spine or a core by its distance from the NPUs, and a tier by its ends.
  void name_levels() {
    constexpr std::array<std::string_view, 4> kKinds = {"npu", "leaf", "spine", "core"};
    std::vector<std::size_t> level(fabric_.vertices(), kKinds.size() - 1);
    std::fill_n(level.begin(), fabric_.npus, 0);
    for (std::size_t round = 0; round + 2 < kKinds.size(); ++round) {
      for (const Fabric::Link& link : fabric_.links) {
        level[link.a] = std::min(level[link.a], level[link.b] + 1);
        level[link.b] = std::min(level[link.b], level[link.a] + 1);
      }
    }
    const auto kind_of = [&](Vertex vertex) {
      return is_nvswitch(vertex) ? "nvswitch" : kKinds.at(level[vertex]);
    };
    for (Vertex vertex = fabric_.npus; vertex < fabric_.vertices(); ++vertex)
      fabric_.switches[vertex - fabric_.npus].kind = kind_of(vertex);
    for (Fabric::Link link : std::exchange(fabric_.links, {})) {
      if (level[link.a] > level[link.b]) std::swap(link.a, link.b);
      fabric_.join(link, fmt::format("{}-{}", kind_of(link.a), kind_of(link.b)));
    }
  }

  // A machine has rails if its first two NPUs leave it by different leaves.
  void find_rails() {
    std::array<Vertex, 2> leaves = {kNoVertex, kNoVertex};
    double slowest = kLargestQuantity;
    for (const Fabric::Link& link : fabric_.links) {
      if (link.a >= fabric_.npus) continue;
      slowest = std::min(slowest, link.bandwidth);
      if (link.a < 2 && !is_nvswitch(link.b))
        leaves.at(link.a) = std::min(leaves.at(link.a), link.b);
    }
    fabric_.npu_bandwidth = slowest;
    if (nvswitches_ == 0) fabric_.machine_size = 1;
    if (leaves[0] != leaves[1]) fabric_.rails = fabric_.machine_size;
  }

  static constexpr Vertex kNoVertex = ~Vertex{0};

  std::string_view text_;
  std::string_view name_;
  std::string_view word_;
  std::size_t end_ = 0;  // Of the latest word.
  std::uint64_t nodes_ = 0;
  std::uint64_t nvswitches_ = 0;
  std::uint64_t switches_ = 0;
  std::uint64_t links_ = 0;
  std::vector<Vertex> vertex_of_;  // By the file's node.
  Fabric fabric_;
};

}  // namespace

bool is_topology_file(std::string_view text) {
  return starts_with_digit(text.substr(next_word_in(text, 0)));
}

Fabric parse_topology(std::string_view text, std::string_view name) {
  return TopologyReader(text, name).read();
}

}  // namespace etforge
