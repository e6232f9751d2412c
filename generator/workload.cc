#include "etforge/generator/workload.h"

#include <algorithm>
#include <mutex>
#include <set>
#include <unordered_set>

#include <fmt/format.h>

#include "etforge/base/cancellation.h"
#include "etforge/base/parallel.h"
#include "etforge/base/suggest.h"
#include "etforge/generator/vm/fact_sheet.h"
#include "etforge/generator/vm/interpreter.h"
#include "etforge/generator/workload_sources.h"

namespace etforge {
namespace {

using language::Candidates;
using language::ClassResult;

constexpr std::uint64_t kLeastBytesOfNode = 80;

// Evaluates classes as they are discovered, lowest rank first.
class ClassSearch {
 public:
  ClassSearch(const language::Program& program, WorkloadOptions options)
      : program_(program), options_(std::move(options)) {
    options_.shape = [this, shape_for = options_.shape](Rank num_npus) {
      const std::scoped_lock lock(mutex_);
      if (!shape_) shape_ = shape_for(num_npus);
      return *shape_;
    };
  }

  // Returns the result of each class, keyed by its lowest rank.
  std::map<Rank, ClassResult> run() {
    add({});
    tasks_.wait();
    if (failure_) std::rethrow_exception(failure_);
    return std::move(results_);
  }

  const std::optional<Shape>& shape() const { return shape_; }

 private:
  void add(Candidates candidates) {
    {
      const std::scoped_lock lock(mutex_);
      const Rank first = candidates.ranks.empty() ? 0 : candidates.ranks[0];
      pending_.emplace(first, std::move(candidates));
    }
    tasks_.run([this] { evaluate_next(); });
  }

  void evaluate_next() {
    std::unique_lock lock(mutex_);
    auto next = pending_.extract(pending_.begin());
    const Rank first = next.key();
    if (failure_ && first > failed_rank_) return;
    lock.unlock();
    try {
      check_cancelled();
      ClassResult result =
          language::Interpreter(program_, options_, std::move(next.mapped()),
                                [this](Candidates others) { add(std::move(others)); })
              .run();
      lock.lock();
      nodes_held_ += result.graph.size();
      if (nodes_held_ > options_.limits.max_total_nodes) {
        exceed_limit("the ranks differ too much: their classes hold too many nodes",
                     "max_total_nodes", options_.limits.max_total_nodes);
      }
      if (nodes_held_ > options_.limits.max_memory / kLeastBytesOfNode)
        exceed_limit("the ranks differ too much: their classes need too many bytes of memory",
                     "max_memory", options_.limits.max_memory);
      results_.emplace(first, std::move(result));
    } catch (...) {
      if (!lock.owns_lock()) lock.lock();
      if (failure_ && first > failed_rank_) return;
      failure_ = std::current_exception();
      failed_rank_ = first;
    }
  }

  const language::Program& program_;
  WorkloadOptions options_;
  std::mutex mutex_;
  std::optional<Shape> shape_;
  std::map<Rank, Candidates> pending_;
  std::map<Rank, ClassResult> results_;
  std::uint64_t nodes_held_ = 0;
  std::exception_ptr failure_;
  Rank failed_rank_ = 0;
  TaskGroup tasks_;
};

// String tags become, in alphabetical order, the lowest positive numbers that no rank uses.
void number_string_tags(std::map<Rank, ClassResult>& classes) {
  std::map<std::string, std::int64_t> numbers;
  for (const auto& [rank, result] : classes) {
    for (const std::string& tag : result.string_tags) numbers.try_emplace(tag);
  }
  if (numbers.empty()) return;
  std::unordered_set<std::int64_t> taken;
  for (const auto& [rank, result] : classes) {
    for (const Node& node : result.graph.nodes) {
      if (node.tag > 0) taken.insert(node.tag);
    }
  }
  std::int64_t next = 0;
  for (auto& [tag, number] : numbers) {
    while (taken.contains(++next)) continue;
    number = next;
  }
  for (auto& [rank, result] : classes) {
    for (Node& node : result.graph.nodes) {
      if (node.tag > language::Emitter::kFirstStringTag) continue;
      // `attrs` can set an even lower tag, which is not a string tag.
      const std::int64_t which = language::Emitter::kFirstStringTag - node.tag;
      if (which < std::ssize(result.string_tags)) node.tag = numbers.at(result.string_tags[which]);
    }
  }
}

// Empty if the program needs more than an outline, or is so small that one would gain nothing.
std::optional<std::map<Rank, ClassResult>> try_outline(ClassSearch& search, bool folds) {
  try {
    std::map<Rank, ClassResult> classes = search.run();
    Total nodes = 0;
    bool is_outline = false;
    bool has_algorithms = false;
    for (const auto& [lowest, result] : classes) {
      nodes += Total{result.ranks.size()} * result.graph.size();
      is_outline = is_outline || result.is_outline;
      has_algorithms = has_algorithms || result.has_algorithms;
    }
    if (is_outline ? nodes >= kFewestNodesOfOutline && !has_algorithms : folds) return classes;
  } catch (const language::OutlineFails&) {
    return std::nullopt;
  }
  return std::nullopt;
}

// Evaluates one rank by itself.
std::function<void(Rank, Graph&)> own_work_of(std::shared_ptr<const language::Program> program,
                                              WorkloadOptions options) {
  return [program = std::move(program), options = std::move(options)](Rank rank, Graph& outline) {
    const Graph own =
        language::Interpreter(*program, options, {{rank}}, [](const Candidates&) {}).run().graph;
    for (NodeIndex index = 0; index < own.size(); ++index) copy_work(own, index, outline, index);
  };
}

std::string setting_hint(const std::string& name, const std::vector<std::string>& names) {
  constexpr std::size_t kMostListed = 12;
  if (name == "num_npus") return "use --num_npus";
  return names.size() > kMostListed && suggest(name, names).empty()
             ? "`etforge list` with the workload's name shows its parameters"
             : suggest_or_list(name, names);
}

// Returns the settings by the parameters' full names. A name that the workload itself lacks sets
// the parameter of each part that has it, unless a longer name sets that.
std::map<std::string, std::string> resolve_settings(const std::vector<Parameter>& parameters,
                                                    const WorkloadOptions& options) {
  std::vector<std::string> names;
  names.reserve(parameters.size());
  for (const Parameter& parameter : parameters) names.push_back(parameter.name);
  std::vector<std::pair<std::string, std::string>> given(options.settings.begin(),
                                                         options.settings.end());
  std::ranges::stable_sort(given, std::greater(),
                           [](const auto& each) { return each.first.size(); });
  std::map<std::string, std::string> settings;
  for (const auto& [name, value] : given) {
    const bool is_exact = std::ranges::count(names, name) > 0;
    bool is_known = false;
    for (const std::string& full : names) {
      if (is_exact ? full != name : !full.ends_with("." + name)) continue;
      settings.try_emplace(full, value);
      is_known = true;
    }
    if (is_known) continue;
    throw Error(code::kBadSetting,
                fmt::format("--set {}: the workload has no parameter or axis of that name", name),
                setting_hint(name, names));
  }
  return settings;
}

}  // namespace

Workload::Workload(Source source, const Limits& limits)
    : program_(std::make_shared<language::Program>(language::compile(std::move(source), limits))) {}

const std::string& Workload::description() const { return program_->description; }
const std::vector<Parameter>& Workload::parameters() const { return program_->parameters; }

std::optional<std::string> Workload::measured_on() const {
  const auto found = std::ranges::find(parameters(), language::kMeasuredOn, &Parameter::name);
  if (found == parameters().end()) return std::nullopt;
  std::string name = found->default_text;
  std::erase(name, '"');
  return name;
}

std::vector<Parameter> Workload::axes() const {
  std::vector<Parameter> all;
  for (const language::WorkloadPart& part : program_->parts) {
    for (const language::Mesh::Axis& axis : part.mesh.axes)
      all.push_back(parameters()[axis.parameter]);
  }
  return all;
}

WorkloadOptions Workload::resolved(WorkloadOptions options) const {
  options.settings = resolve_settings(parameters(), options);
  return options;
}

std::uint64_t Workload::fingerprint() const {
  std::uint64_t state = 0;
  for (const Source& source : program_->sources) state = mix_text(state, source.text);
  return state;
}

Generated Workload::generate(const WorkloadOptions& options) const {
  WorkloadOptions whole = resolved(options);
  whole.allows_outline = false;
  // An outline decides the order of a lowered trace, so it must not depend on `fold`.
  WorkloadOptions outlining = whole;
  outlining.allows_outline = outlining.fold = true;
  ClassSearch search(*program_, outlining);
  auto outline = options.allows_outline ? try_outline(search, options.fold) : std::nullopt;
  ClassSearch whole_search(*program_, whole);
  std::map<Rank, ClassResult> classes = outline ? std::move(*outline) : whole_search.run();
  // The caller's function may be gone by the time that a rank is evaluated again.
  whole.shape = [shape = (outline ? search : whole_search).shape()](Rank) { return shape.value(); };
  number_string_tags(classes);
  if (program_->parts.size() > 1) {
    language::FactSheet sheet(program_->parts);
    for (const auto& [lowest, result] : classes) sheet.add(result.facts);
    const ModelFacts facts = sheet.whole();
    for (auto& [lowest, result] : classes) add_to_header(facts, {}, result.graph);
  }

  Generated generated{.warnings = program_->warnings};
  const ClassResult& first = classes.at(0);
  for (std::size_t i = 0; i < parameters().size(); ++i) {
    generated.parameters.emplace_back(parameters()[i].name, first.parameters[i]);
  }
  generated.set.graph_of.resize(first.num_npus);
  std::set<std::string> printed_before;
  for (auto& [lowest, result] : classes) {
    for (const Rank rank : result.ranks) generated.set.graph_of[rank] = generated.set.graphs.size();
    generated.has_algorithms = generated.has_algorithms || result.has_algorithms;
    generated.set.graphs.push_back(std::move(result.graph));
    if (result.is_outline) generated.set.outline = {own_work_of(program_, whole), fingerprint()};
    for (const std::string& line : result.printed) {
      if (!printed_before.contains(line)) generated.printed.push_back(line);
    }
    printed_before.insert(result.printed.begin(), result.printed.end());
  }
  if (!whole.probe && !whole.search)
    generated.set.sources = workload_sources(program_, std::move(whole), generated.set.graphs);
  return generated;
}

}  // namespace etforge
