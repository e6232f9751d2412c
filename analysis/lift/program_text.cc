#include "etforge/analysis/lift/program_text.h"

#include <algorithm>
#include <numeric>
#include <span>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace etforge::lift {
namespace {

std::string time_text(double nanoseconds) {
  constexpr double kShortest = 10'000;
  return nanoseconds < kShortest ? fmt::format("{:.0f} ns", nanoseconds)
                                 : fmt::format("{:.1f} us", nanoseconds / kMicrosecond);
}

class ProgramWriter {
 public:
  ProgramWriter(const FoldedProgram& program, const ProgramStyle& style)
      : program_(program), style_(style), depth_(style.depth) {}

  std::string write() && {
    write_between({0}, 0, 0);
    write_parts(program_.parts, {1});
    return std::move(text_);
  }

 private:
  // Steps that one statement stands for, in the order of the open loops' rounds.
  using Places = std::vector<std::size_t>;
  struct OpenLoop {
    std::string variable;
    std::size_t count;
    std::string end;  // Its count in the workload.
    bool is_of_layers;
  };

  void line(std::string_view content) {
    text_ += fmt::format("{:{}}{}\n", "", 2 * depth_, content);
  }
  void open(std::string_view head) {
    line(fmt::format("{} {{", head));
    ++depth_;
  }
  void close() {
    --depth_;
    line("}");
  }

  // Returns the mean, unless the rounds are few and differ notably.
  std::string time_of_rounds(const std::vector<double>& times) const {
    constexpr std::size_t kMostListed = 16;
    std::size_t rounds = 1;
    std::string index;
    for (const OpenLoop& loop : loops_) {
      const std::string round =
          loop.is_of_layers ? fmt::format("layer % {}", loop.count) : loop.variable;
      index = index.empty() ? round : fmt::format("({}) * {} + {}", index, loop.count, round);
      rounds *= loop.count;
    }
    const auto [least, most] = std::ranges::minmax(times);
    if (rounds != times.size() || rounds > kMostListed || most - least <= style_.notable_spread)
      return time_text(std::accumulate(times.begin(), times.end(), 0.0) /
                       static_cast<double>(times.size()));
    std::vector<std::string> listed(times.size());
    std::ranges::transform(times, listed.begin(), time_text);
    return fmt::format("[{}][{}]", fmt::join(listed, ", "), index);
  }

  // `index` counts the statements after the kernel, which is -1.
  void write_statement(const Places& places, int index) {
    const auto at = [&](std::size_t place) -> const Statement& {
      const Step& step = program_.steps[place];
      return index < 0 ? step.kernel : step.after[index];
    };
    const Statement& first = at(places[0]);
    std::vector<double> times;
    for (const std::size_t place : places) times.push_back(at(place).time);
    const bool is_in_layer = std::ranges::any_of(loops_, &OpenLoop::is_of_layers);
    const bool holds_all_weights = first.is_optimizer ||
                                   (first.gradients > 0 && !program_.layers_reduce) ||
                                   (first.gathered > 0 && !program_.layers_gather);
    const bool grows =
        !style_.layers.empty() && holds_all_weights && !(is_in_layer && first.is_optimizer);
    std::string content;
    for (const char c : first.text) {
      if (c == Statement::kTime) {
        content += time_of_rounds(times) + (grows ? " * weights" : "");
        if (first.is_optimizer && style_.shares_optimizer) content += " / replicas";
      } else if (c == Statement::kSizeStart) {
        content += grows ? "round(" : "";
      } else if (c == Statement::kSizeEnd) {
        content += grows ? " * weights)" : "";
      } else {
        content += c;
      }
    }
    line(content);
  }

  void write_parts(const std::vector<Repeat>& parts, const Places& bases) {
    for (const Repeat& part : parts) {
      Places places;
      for (const std::size_t base : bases) {
        for (std::size_t round = 0; round < part.count; ++round)
          places.push_back(base + part.offset + round * part.length);
      }
      if (part.is_loop()) {
        const OpenLoop& loop = loops_.emplace_back(describe(part));
        open(fmt::format("for {} in 0..{}", loop.variable, loop.end));
        write_parts(part.body, places);
        close();
        loops_.pop_back();
      } else {
        write_statement(places, -1);
        write_between(places, 0, 0);
      }
    }
  }

  OpenLoop describe(const Repeat& loop) const {
    const auto layer = program_.layer_loops.find(&loop);
    if (style_.layers.empty() || layer == program_.layer_loops.end())
      return {loops_.empty() ? "i" : fmt::format("i{}", loops_.size() + 1), loop.count,
              fmt::to_string(loop.count), false};
    return {
        "layer", loop.count,
        layer->second == 0 ? style_.layers : fmt::format("{} - {}", style_.layers, layer->second),
        true};
  }

  // Whether two steps have the same statements after their kernels, from the one at `from` on.
  bool is_alike(std::size_t a, std::size_t b, std::size_t from) const {
    return std::ranges::equal(std::span(program_.steps[a].after).subspan(from),
                              std::span(program_.steps[b].after).subspan(from), {},
                              &Statement::text, &Statement::text);
  }

  // Writes what follows the kernel. The rounds of the open loops before `level` are all alike.
  void write_between(const Places& places, std::size_t from, std::size_t level) {
    const std::vector<Statement>& first = program_.steps[places[0]].after;
    const auto has_next_of_first = [&](std::size_t place) {
      const std::vector<Statement>& own = program_.steps[place].after;
      return from < own.size() && own[from].text == first[from].text;
    };
    for (; from < first.size() && std::ranges::all_of(places, has_next_of_first); ++from)
      write_statement(places, static_cast<int>(from));
    if (has_no_more(places, from)) return;

    const std::vector<Branch> branches = branches_of(places, from, level);
    if (branches.size() == 1) {
      write_between(places, from, level + 1);
      return;
    }
    // The waits for weights that were all gathered before the loop are spread over its rounds.
    const bool stretches =
        !program_.layers_gather && std::ranges::all_of(places, [&](std::size_t place) {
          return std::ranges::all_of(
              std::span(program_.steps[place].after).subspan(from),
              [](const Statement& each) { return each.text.starts_with("wait("); });
        });
    for (std::size_t i = 0; i < branches.size(); ++i) {
      const bool is_rest = i + 1 == branches.size();
      if (is_rest && has_no_more(branches[i].places, from)) break;
      const std::string head =
          is_rest ? "" : " if " + condition(loops_[level], branches[i].rounds, stretches);
      if (i > 0) --depth_;
      open(i == 0 ? head.substr(1) : "} else" + head);
      write_between(branches[i].places, from, level + 1);
    }
    close();
  }

  bool has_no_more(const Places& places, std::size_t from) const {
    return std::ranges::all_of(
        places, [&](std::size_t place) { return program_.steps[place].after.size() == from; });
  }

  struct Branch {
    std::vector<std::size_t> rounds;
    Places places;
  };

  // Sorts the rounds of one loop by what follows the kernel. The commonest branch comes last.
  std::vector<Branch> branches_of(const Places& places, std::size_t from, std::size_t level) const {
    std::size_t inner = 1;
    for (std::size_t i = level + 1; i < loops_.size(); ++i) inner *= loops_[i].count;
    const std::size_t count = loops_[level].count;
    const auto places_of = [&](std::size_t start) {
      return std::span(places).subspan(start * inner, inner);
    };
    std::vector<Branch> branches;
    for (std::size_t round = 0; round < count; ++round) {
      auto branch = std::ranges::find_if(branches, [&](const Branch& other) {
        return std::ranges::equal(
            places_of(other.rounds[0]), places_of(round),
            [&](std::size_t a, std::size_t b) { return is_alike(a, b, from); });
      });
      if (branch == branches.end()) branch = branches.emplace(branch);
      branch->rounds.push_back(round);
      for (std::size_t start = round; start * inner < places.size(); start += count)
        std::ranges::copy(places_of(start), std::back_inserter(branch->places));
    }
    std::ranges::stable_sort(branches, {}, [&](const Branch& branch) {
      return std::pair(branch.rounds.size(),
                       branch.rounds[0] != 0 && branch.rounds[0] != count - 1);
    });
    return branches;
  }

  // With more layers, the first and the last stay apart, and any other pattern repeats or
  // stretches.
  static std::string condition(const OpenLoop& loop, const std::vector<std::size_t>& rounds,
                               bool stretches) {
    if (loop.is_of_layers && rounds.size() == 1 && rounds[0] == loop.count - 1)
      return fmt::format("layer + 1 == {}", loop.end);
    std::string subject = loop.variable;
    if (loop.is_of_layers && stretches) {
      subject = fmt::format("layer * {} // ({})", loop.count, loop.end);
    } else if (loop.is_of_layers && rounds.back() > 0) {
      subject = fmt::format("layer % {}", loop.count);
    }
    return rounds.size() == 1 ? fmt::format("{} == {}", subject, rounds[0])
                              : fmt::format("{} in [{}]", subject, fmt::join(rounds, ", "));
  }

  const FoldedProgram& program_;
  const ProgramStyle& style_;
  int depth_;
  std::vector<OpenLoop> loops_;
  std::string text_;
};

}  // namespace

std::string program_text(const FoldedProgram& program, const ProgramStyle& style) {
  return ProgramWriter(program, style).write();
}

}  // namespace etforge::lift
