#include "etforge/analysis/lift/lifting.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "etforge/analysis/lift/program_text.h"
#include "etforge/base/diagnostic_text.h"
#include "etforge/system/system_file.h"
#include "etforge/trace/model_facts.h"

namespace etforge {
namespace {

using lift::Statement;

// Ranks whose statements differ only in their times.
struct SharedProgram {
  lift::RankStatements statements;
  std::vector<Rank> ranks;
  bool stands_in = false;
};

template <typename Steps, typename Visit>
void for_each_statement(Steps& steps, Visit visit) {
  for (auto& step : steps) {
    visit(step.kernel);
    for (auto& statement : step.after) visit(statement);
  }
}

bool has_statement(const SharedProgram& program, bool Statement::* is_wanted) {
  bool is_found = false;
  for_each_statement(program.statements.steps,
                     [&](const Statement& each) { is_found = is_found || each.*is_wanted; });
  return is_found;
}

// Between two blocking collectives the slowest rank sets the pace, so its times are the ones kept.
void keep_slower_times(std::vector<lift::Step>& kept, const std::vector<lift::Step>& other) {
  double excess = 0;
  for (std::size_t start = 0, i = 0; i < kept.size(); ++i) {
    excess += other[i].kernel.time - kept[i].kernel.time;
    if (i + 1 < kept.size() && std::ranges::none_of(kept[i].after, &Statement::is_blocking_call))
      continue;
    for (; start <= i; ++start) {
      if (excess > 0) kept[start].kernel.time = other[start].kernel.time;
    }
    excess = 0;
  }
}

class ProgramCollector {
 public:
  void add(lift::RankStatements statements, std::span<const Rank> ranks, bool stands_in) {
    std::string text;
    for_each_statement(statements.steps,
                       [&](const Statement& each) { text.append(each.text).push_back('\n'); });
    const auto [entry, is_new] = places_.try_emplace(std::move(text), programs.size());
    if (is_new) {
      programs.push_back({std::move(statements), {}, stands_in});
    } else {
      keep_slower_times(programs[entry->second].statements.steps, statements.steps);
    }
    std::ranges::copy(ranks, std::back_inserter(programs[entry->second].ranks));
  }

  std::vector<SharedProgram> programs;

 private:
  std::map<std::string, std::size_t> places_;
};

std::vector<SharedProgram> collect_programs(const Simulation& run, const lift::JobMesh& mesh) {
  const Matching& matching = *run.matching;
  ProgramCollector collector;
  for (ClassIndex i = 0; i < matching.classes(); ++i) {
    const std::span<const Rank> ranks = matching.ranks(i);
    const std::size_t alike = mesh.describes_alike(matching.graph(i), ranks) ? ranks.size() : 1;
    for (std::size_t first = 0; first < ranks.size(); first += alike)
      collector.add({run, i, ranks[first], mesh}, ranks.subspan(first, alike),
                    model_facts(matching.graph(i)).stands_in != 0);
  }
  std::vector<SharedProgram>& programs = collector.programs;
  for (SharedProgram& program : programs) std::ranges::sort(program.ranks);
  // If the recorded ranks are all alike, the others are taken to be like them too.
  const auto recorded = std::ranges::find(programs, false, &SharedProgram::stands_in);
  if (std::ranges::count(programs, false, &SharedProgram::stands_in) == 1 &&
      !has_statement(*recorded, &Statement::is_message) &&
      std::ranges::all_of(matching.graph(matching.folding().class_of[recorded->ranks[0]]).groups,
                          &Group::is_axis))
    std::erase_if(programs, [](const SharedProgram& program) { return program.stands_in; });
  return std::move(programs);
}

// Lists the stretches of kernels that are in no loop.
std::string unfolded_note(const lift::FoldedProgram& program) {
  constexpr std::size_t kMostListed = 4;
  std::vector<std::string> stretches;
  for (auto part = program.parts.begin(); part != program.parts.end();) {
    const auto end = std::find_if(part, program.parts.end(),
                                  [](const lift::Repeat& each) { return each.is_loop(); });
    double time = 0;
    for (auto each = part; each != end; ++each) time += program.steps[1 + each->offset].kernel.time;
    if (end != part) {
      const std::string& text = program.steps[1 + part->offset].kernel.text;
      const std::size_t name = text.find('"');
      stretches.push_back(fmt::format("{} ({}) from {}", count_of(end - part, "kernel"),
                                      format_time(static_cast<Nanoseconds>(time)),
                                      text.substr(name, text.find('"', name + 1) + 1 - name)));
    }
    part = end == program.parts.end() ? end : end + 1;
  }
  if (stretches.size() > kMostListed) {
    stretches[kMostListed] = count_of(stretches.size() - kMostListed, "more run");
    stretches.resize(kMostListed + 1);
  }
  return fmt::to_string(fmt::join(stretches, "; "));
}

class WorkloadWriter {
 public:
  explicit WorkloadWriter(const Simulation& run)
      : run_(run), mesh_(*run.matching), programs_(collect_programs(run, mesh_)) {
    for (SharedProgram& program : programs_) {
      style_.shares_optimizer =
          style_.shares_optimizer || has_statement(program, &Statement::is_shared_out);
      variables_.merge(program.statements.variables);
      folded_.emplace_back(std::move(program.statements.steps),
                           std::max<std::uint64_t>(model_facts(*run.set).steps, 1));
    }
    constexpr double kNotableShare = 0.002;
    style_.notable_spread =
        kNotableShare * static_cast<double>(std::ranges::max(run.ends_by_rank()));
    const std::size_t layers = folded_[0].layers;
    // A run of several steps that has no layers repeats its steps instead.
    if (layers > 0 &&
        std::ranges::count(folded_, layers, &lift::FoldedProgram::layers) == std::ssize(folded_) &&
        !repeats_steps()) {
      result_.layers = layers * mesh_.stages();
      style_.layers = mesh_.stages() == 1 ? "layers" : "layers / pp.size";
    }
  }

  LiftedWorkload write(std::string_view source, std::string_view system) && {
    const std::string body = bodies();
    if (result_.layers == 0)
      result_.notes.emplace_back(
          "Its layers do not form loops of one length, so there is no parameter `layers`.");
    if (!mesh_.why_fixed().empty())
      result_.notes.push_back(
          fmt::format("The number of NPUs cannot change, since {}.", mesh_.why_fixed()));
    std::string name(source);
    std::ranges::replace_if(name, [](char c) { return c == '\n' || c == '\r'; }, ' ');
    std::string& text = result_.text;
    text = fmt::format(
        "# Lifted from {}, with the times that its devices took and none of its host's.\n"
        "# A transfer without a time is modelled; the run's system is {}.\n\n",
        name, system);
    for (const std::string& note : result_.notes) text += fmt::format("# {}\n", note);
    text += "\nimport \"lib/lifted\"\n\n";
    if (find_bundled_system(std::string(system)))
      text += fmt::format("param measured_on = \"{}\"  # the default for --system\n", system);
    text += declarations(body) + "\n" + body;
    return std::move(result_);
  }

 private:
  bool repeats_steps() const {
    const lift::FoldedProgram& program = folded_[0];
    return program.layers == model_facts(*run_.set).steps && program.layer_loops.size() == 1 &&
           std::ranges::any_of(program.parts, [&](const lift::Repeat& part) {
             return program.layer_loops.contains(&part);
           });
  }

  std::string bodies() {
    const bool has_several = programs_.size() > 1;
    style_.depth = has_several ? 1 : 0;
    std::string text;
    for (std::size_t i = 0; i < programs_.size(); ++i) {
      const std::string body = lift::program_text(folded_[i], style_);
      text += has_several
                  ? fmt::format("if {} {{\n{}}}\n", mesh_.condition_for(programs_[i].ranks), body)
                  : body;
      if (const std::string note = unfolded_note(folded_[i]); !note.empty())
        result_.notes.push_back(
            fmt::format("In no loop{}: {}.",
                        has_several ? ", on rank " + format_ranks(programs_[i].ranks) : "", note));
    }
    return text;
  }

  // Declares only what `body` uses.
  std::string declarations(std::string_view body) const {
    const auto uses = [&](std::string_view word) {
      return body.find(word) != std::string_view::npos;
    };
    std::string text = result_.layers > 0 ? fmt::format("param layers = {}\n", result_.layers) : "";
    text += mesh_.declaration();
    const ModelFacts facts = model_facts(*run_.set);
    if (facts.steps > 1) text += fmt::format("facts(steps = {})\n", facts.steps);
    if (uses(" * weights")) {
      double share = 0;
      for (const lift::FoldedProgram& program : folded_)
        share += program.weights_in_layers / static_cast<double>(folded_.size());
      text += fmt::format("let weights = 1 + {:.3f} * (layers / {} - 1)  # against the run's\n",
                          share, result_.layers);
    }
    if (uses(" / replicas"))
      text += fmt::format(
          "let replicas = dp.size / {}  # against the run's; they share the optimizer\n",
          mesh_.data_parallel_size());
    if (uses("as_recorded("))
      text +=
          fmt::format("fn as_recorded(time) {{ if dp.size == {} {{ time }} else {{ none }} }}\n",
                      mesh_.data_parallel_size());
    for (const std::string& variable : variables_) text += fmt::format("let {} = []\n", variable);
    return text;
  }

  const Simulation& run_;
  lift::JobMesh mesh_;
  std::vector<SharedProgram> programs_;
  std::vector<lift::FoldedProgram> folded_;
  std::set<std::string> variables_;
  lift::ProgramStyle style_;
  LiftedWorkload result_;
};

}  // namespace

LiftedWorkload lift_run(const Simulation& run, std::string_view source, std::string_view system) {
  return WorkloadWriter(run).write(source, system);
}

}  // namespace etforge
