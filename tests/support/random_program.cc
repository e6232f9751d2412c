#include "support/random_program.h"

#include <algorithm>
#include <array>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "etforge/base/hash.h"

namespace etforge::test {
namespace {

// All ranks meet their collectives and messages in program order, and sends are async, so nothing
// can deadlock.
class Writer {
 public:
  explicit Writer(std::uint64_t seed) : state_(seed) {
    for (Rank& size : sizes_) size = pick<Rank>({1, 2, 2, 3, 4});
    num_npus_ = sizes_[0] * sizes_[1] * sizes_[2];
  }

  RandomProgram program(bool with_fault) {
    RandomProgram result{fmt::format("mesh a = {}, b = {}, c = {}\nlet handles = []\n", sizes_[0],
                                     sizes_[1], sizes_[2])};
    const Rank count = 3 + below(10);
    const Rank faulty = with_fault ? below(count) : count;
    for (Rank i = 0; i < count; ++i) result.text += (i == faulty ? fault() : statement(0)) + "\n";

    Shape shape;
    for (Rank left = num_npus_; left > 1 || shape.sizes.empty(); left /= shape.sizes.back()) {
      Rank size = shape.count() == 2 ? left : 1 + below(left);
      while (left % size != 0) ++size;
      shape.sizes.push_back(size);
    }
    result.options.shape.dims = shape;
    result.options.system = pick<std::string>({"dgx-h100", "dgx-h100", "mi300x", "tpu-v4"});
    for (const auto& setting : Settings{{"astra.preferred-dataset-splits", "4"},
                                        {"astra.roofline-enabled", "1"},
                                        {"astra.endpoint-delay", "0"},
                                        {"astra.collective-optimization", "baseline"},
                                        {"astra.all-reduce-implementation", "halvingDoubling"},
                                        {"astra.all-gather-implementation", "[ring]"},
                                        {"astra.track-local-mem", "1"}}) {
      if (below(6) == 0) result.options.settings.push_back(setting);
    }
    return result;
  }

 private:
  Rank below(Rank end) { return static_cast<Rank>((state_ = mix(state_, 1)) % end); }
  template <typename Item>
  Item pick(std::initializer_list<Item> items) {
    return std::data(items)[below(static_cast<Rank>(items.size()))];
  }
  std::string word(std::initializer_list<const char*> words) { return pick(words); }
  std::string size() { return word({"0", "3", "1000", "64 KiB", "1 MiB", "1_000_003"}); }

  std::string axis() {
    return word({"a", "b", "c", "world", "dims[0]", "dims[-1]", "(a * b)", "(c * a)", "(b * c)"});
  }

  std::string group() {
    if (below(4) > 0) return axis();
    std::vector<Rank> ranks(num_npus_);
    std::iota(ranks.begin(), ranks.end(), 0);
    if (below(2) == 0) {
      Rank inner = 1 + below(sizes_[0] * sizes_[2]);
      while (sizes_[0] * sizes_[2] % inner != 0) ++inner;
      return fmt::format("(a * c).split({})[{}]", inner, below(2));
    }
    for (Rank i = 0; i < num_npus_; ++i) std::swap(ranks[i], ranks[i + below(num_npus_ - i)]);
    ranks.resize(1 + below(num_npus_));
    if (below(2) == 0) std::ranges::sort(ranks);
    return fmt::format("group([{}])", fmt::join(ranks, ", "));
  }

  std::string condition() {
    const Rank number = below(num_npus_);
    return pick({fmt::format("rank == {}", number), fmt::format("rank % 3 < {}", number % 3),
                 std::string("c.index == 0"), fmt::format("rank in [0, {}]", number),
                 std::string("a.index != b.index")});
  }

  std::string compute() {
    return pick({fmt::format("compute(\"t\", time = {} ns)", below(90'000)),
                 fmt::format("compute(\"f\", flops = {} GFLOP, bytes = 1 MiB)", below(40)),
                 std::string("compute(\"by stage\", time = (c.index + 1) * 20 us)"),
                 std::string("compute(\"part.{rank % 3}\", flops = (rank % 3 + 1) * 1 GFLOP)"),
                 fmt::format("if {} {{ compute(\"slow\", time = 300 us) }}", condition()),
                 std::string("compute(\"host\", time = 9 us, attrs = {is_cpu_op: true})"),
                 fmt::format("load({})", size()), std::string("node(METADATA_NODE)")});
  }

  std::string collective() {
    const std::string over = group();
    switch (below(7)) {
      case 0:
        return fmt::format("barrier(over = {})", over);
      case 1:
        return fmt::format(
            "all_to_all(sizes = fn(s, d) {{ (s * 7 + d * 3) % 4 * 1 KiB }}, over = {})", over);
      case 2:
        return fmt::format("if c.index == 0 {{ all_reduce({}, over = a * b) }}", size());
      default: {
        const std::string kind = word({"all_reduce", "all_reduce", "all_gather", "reduce_scatter",
                                       "all_to_all", "broadcast", "reduce", "gather", "scatter"});
        return fmt::format("{}({}, over = {})", kind, size(), over);
      }
    }
  }

  std::string messages() {
    const std::string along = axis();
    const std::string bytes = size();
    const std::string tag = word({"0", "0", "7", "\"grad\"", "600_000_000"});
    const auto send = [&](const std::string& to) {
      return fmt::format("async {{ send({}, to = {}, tag = {}) }}", bytes, to, tag);
    };
    const auto recv = [&](const std::string& from) {
      return fmt::format("recv({}, from = {}, tag = {})", bytes, from, tag);
    };
    switch (below(4)) {
      case 0: {
        const Rank places = below(4);
        return send(fmt::format("{}.shift({})", along, places)) + "\n" +
               recv(fmt::format("{}.shift(-{})", along, places));
      }
      case 1:
        return fmt::format("if {0}.index > 0 {{ {1} }}\nif {0}.index < {0}.size - 1 {{ {2} }}",
                           along, recv(along + ".prev"), send(along + ".next"));
      case 2:
        return fmt::format("{1}\nif {0}.index == 0 {{ for i in 0..{0}.size {{ {2} }} }}", along,
                           send(along + ".at(0)"), recv(along + ".at(i)"));
      default:
        return send("(rank + 1) % num_npus") + "\n" + recv("world.prev");
    }
  }

  std::string statement(int depth) {
    const Rank choice = below(depth < 2 ? 10 : 7);
    if (choice < 2) return compute();
    if (choice < 5) return collective();
    if (choice < 6) return messages();
    if (choice < 7) return word({"wait(handles)", "wait(\"s\")"});
    std::string body = statement(depth + 1);
    body += "\n" + statement(depth + 1);
    if (choice == 7) return fmt::format("for round in 0..2 {{\n{}\n}}", body);
    return fmt::format("handles += [async {}{{\n{}\n}}]", choice == 8 ? "\"s\" " : "", body);
  }

  std::string fault() {
    const std::string along = axis();
    const std::string when = condition();
    return pick(
        {fmt::format("if {} {{ all_reduce(8, over = {}) }}", when, along),
         fmt::format("all_reduce(if {} {{ 8 }} else {{ 16 }}, over = {})", when, along),
         fmt::format("recv(8, from = {0}.prev)\nsend(8, to = {0}.next)", along),
         fmt::format("send(8, to = {0}.next)\nrecv(8, from = {0}.prev)", along),
         fmt::format("if {} {{ send(8, to = {}.next) }}", when, along),
         fmt::format("if {} {{ barrier(a); barrier(a * b) }} else {{ barrier(a * b); barrier(a) }}",
                     when)});
  }

  std::uint64_t state_;
  std::array<Rank, 3> sizes_{};
  Rank num_npus_;
};

}  // namespace

RandomProgram random_program(std::uint64_t seed, bool with_fault) {
  return Writer(seed).program(with_fault);
}

}  // namespace etforge::test
