// A part's files are compiled again, so it has its own variables, parameters and mesh. A call into
// another part switches the tracer, the view of the ranks, and the prefix of what is emitted. A
// part's axes are digits of the job's rank numbers, counted from its first rank, so its ranks fold
// wherever it lies. On other ranks its code runs with nothing emitted.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "etforge/generator/compile/builtin_table.h"
#include "etforge/generator/compile/program.h"
#include "etforge/generator/ranks/emitter.h"
#include "etforge/generator/ranks/mesh.h"
#include "etforge/generator/ranks/rank_view.h"
#include "etforge/generator/values/operators.h"
#include "etforge/generator/vm/fact_sheet.h"
#include "etforge/generator/vm/node_watch.h"

namespace etforge::language {

class Tracer;

struct ClassResult {
  std::vector<Rank> ranks;
  Rank num_npus = 0;
  Graph graph;
  std::vector<std::string> string_tags;
  std::vector<std::string> parameters;  // The value of each, as text.
  std::vector<std::string> printed;
  std::vector<PartFacts> facts;  // By part. The graph has them only if there is just one.
  bool has_algorithms = false;
  bool is_outline = false;  // Whether the compute nodes are right only for the lowest rank.
};

// Runs a program for one class of ranks. Call frames are on the heap, so a program's recursion does
// not use the C++ stack. Calls and error reports are in interpreter_calls.cc, and meshes and parts
// in interpreter_ranks.cc.
class Interpreter {
 public:
  Interpreter(const Program& program, const WorkloadOptions& options, Candidates candidates,
              RankView::SplitOff split_off);
  ~Interpreter();

  // Before run(): has it fill in `watch`, which must outlive it.
  void watch(NodeWatch& watch) { watch_ = &watch; }
  // Throws Error, with the source location, the call stack and the rank.
  ClassResult run();

  // After run(): calls the top-level function of this name. Throws Error as run() does.
  Value call_global(const std::string& name, std::initializer_list<Value> arguments);
  // The same for a function that the program has handed out.
  Value call_back(const Value& callee, std::initializer_list<Value> arguments);

  // For built-in functions.
  const WorkloadOptions& options() const { return options_; }
  RankView& view() { return view_; }
  Emitter& emitter() { return emitter_; }
  Budget& budget() { return budget_; }
  Tracer& tracer();
  // Remembers the calls that are open, if nodes are watched.
  SiteId site();
  Value call(const Value& callee, std::initializer_list<Value> arguments);
  void print(std::string line);
  ModelFacts& facts() { return result_.facts[part_].model; }
  // Whether a top-level variable that holds this value is named in a file other than its own.
  bool is_borrowed(const Value& value) const;
  void note_algorithm() { result_.has_algorithms = true; }
  const std::string& name_of_function(const Value& closure) const {
    return program_.functions[closure.as<Closure>().function].name;
  }
  // The file whose code is running.
  const Source& source() const { return program_.sources[frames_.back().function->source]; }

 private:
  struct Frame {
    const Function* function;
    const Instruction* next;  // Stale while this is the running frame; see `next_`.
    std::size_t locals;       // The stack index of its first local. The callee is just below.
  };
  // Caches which parameter each named argument of a call site binds to, for its latest callee.
  struct Binding {
    const void* callee = nullptr;
    std::vector<std::uint32_t> slots;
  };
  struct Signature {
    const std::string& name;
    const std::vector<std::string>& parameters;
    const std::vector<bool>& is_required;
  };

  // Entries above the top of the stack own no object, so they can be overwritten directly.
  void push(Value value) { new (top_++) Value(std::move(value)); }
  Value pop() { return std::move(*--top_); }
  void drop_to(const Value* height) {
    while (top_ > height) pop();
  }
  std::span<Value> settled_top(std::size_t count);

  void execute(std::size_t until_depth);
  void execute_rare(const Instruction& instruction);
  Value& variable(const Instruction& instruction);
  [[noreturn]] void fail_unset() const;
  void binary(Operator op, Value& left, Value right);
  void update(const Instruction& instruction);
  void get_field(const Value& name);
  bool take_samples(std::span<Value> values);
  void format(std::size_t count);
  void unpack(std::size_t count);
  void make_closure(std::uint32_t function);
  void declare_cell(const Instruction& instruction);
  void begin_iteration(const Instruction& instruction);
  void end_import(std::uint32_t source);
  void import_again(std::uint32_t source) const;
  void set_parameter(std::uint32_t index);
  void declare_mesh(std::uint32_t source);
  std::vector<MeshAxis> wanted_mesh();
  void begin_part(std::uint32_t part);
  void enter_part(std::uint32_t part);

  void reserve_stack(std::size_t slots);
  void invoke(const CallSite& site, Binding& binding);
  void bind(const Signature& signature, const CallSite& site, Binding& binding,
            std::size_t positional);
  void enter(const Function& function);
  void leave();
  void call_builtin(const Builtin& function, std::size_t count);
  void add_context(Diagnostic& diagnostic);
  CallStack open_calls();
  void note_new_nodes();

  const Program& program_;
  const WorkloadOptions& options_;
  Budget budget_;
  RankView view_;
  Emitter emitter_;
  ClassResult result_;
  std::vector<std::unique_ptr<Tracer>> tracers_;  // By part.
  std::uint32_t part_ = 0;                        // That of the running function.

  const Value* constants_;
  std::vector<Value> globals_;
  std::vector<bool> has_emitted_;  // By source, for the imports that have run.
  std::vector<Value> stack_;
  std::vector<Frame> frames_;
  std::vector<Binding> bindings_;  // By call site.
  Value* top_ = nullptr;
  Value* locals_ = nullptr;
  const Instruction* code_ = nullptr;
  const Instruction* next_ = nullptr;
  unsigned native_depth_ = 0;
  // A recursive local function makes a reference cycle, so the destructor clears all these cells.
  std::vector<Value> cells_;
  std::size_t cells_kept_ = 0;
  std::vector<Value> named_;
  std::string text_;
  NodeWatch* watch_ = nullptr;
};

}  // namespace etforge::language
