#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "etforge/generator/compile/program.h"
#include "etforge/generator/syntax/stream_names.h"
#include "etforge/generator/syntax/syntax.h"

namespace etforge::language {

inline constexpr unsigned kDeepestImport = 100;

// The canonical path or the bundled name.
std::string identity_of(const Source& source);

// The top-level names of one file.
struct Module {
  struct Binding {
    std::uint32_t global = 0;
    const Module* alias_of = nullptr;  // For `import ... as name`.
  };

  std::uint32_t source = 0;
  std::optional<Binding> world;  // The ranks of the part whose main file this is.
  std::map<std::string, Binding> own;
  std::map<std::string, Binding> imported;
  std::set<std::string> defined;  // The names in `own` whose definitions were compiled so far.
  bool is_complete = false;

  // Returns the binding that an importer sees for `name`, or null.
  const Binding* exported(const std::string& name) const;
  std::vector<std::string> names() const;
};

// Compiles syntax trees to instructions. compile_file.cc handles files, imports, parameters and the
// mesh, compile_parts.cc handles parts, compile_names.cc handles scopes, and compile_code.cc
// handles statements and expressions.
class Compiler {
 public:
  Compiler(Program& program, const Limits& limits) : program_(program), limits_(limits) {}
  Module& compile_file(Source file);
  // Call it once, after the main file.
  Diagnostics take_warnings();

 private:
  struct Variable {
    Storage storage;
    std::uint32_t index;
  };
  struct Local {
    std::string name;
    bool is_captured = false;
    std::vector<std::size_t> uses;  // Instructions to change if it turns out to be captured.
  };
  struct Loop {
    std::uint32_t mark;  // The local that holds the stack's height.
    unsigned open_asyncs;
    std::size_t start;
    std::vector<std::size_t> breaks;
    bool leaves_early = false;
  };
  // A function being compiled.
  struct Unit {
    Function* function;
    Module* module;
    Unit* enclosing = nullptr;     // Null at a file's top level.
    const Syntax* tree = nullptr;  // Of the file, at its top level.
    std::vector<Local> locals;
    std::vector<std::string> capture_names;
    std::vector<Loop> loops;
    bool has_mesh = false;
    unsigned open_scopes = 0;
    unsigned open_asyncs = 0;
  };
  struct Declared {
    std::uint32_t parameter;
    std::uint32_t global;
    std::uint32_t first_source;
    Span first_span;
    std::uint32_t latest_source;
    Span latest_span;
    std::string latest_default;
    bool is_dimension = false;
  };
  // What the files of one part share.
  struct Namespace {
    std::map<std::string, Module> modules;  // By canonical path or bundled name.
    std::map<std::string, Declared> parameters;
  };
  // A lexical scope. Its destructor removes the locals that were declared in it.
  class Scope {
   public:
    explicit Scope(Unit& unit) : unit_(unit), first_(unit.locals.size()) { ++unit.open_scopes; }
    ~Scope();

   private:
    Unit& unit_;
    std::size_t first_;
  };

  const Source& source() const { return program_.sources[unit_->function->source]; }
  Namespace& shared() { return namespaces_[part_]; }
  [[noreturn]] void fail(const Syntax& where, std::string_view code, std::string message,
                         std::string hint = {}) const;
  void warn_of_no_effect(const Source& file, Span span, std::string message, std::string hint);
  void warn_of_unused_parameters();
  bool is_top_level() const { return !unit_->enclosing && unit_->open_scopes == 0; }

  void hoist(const Syntax& statement);
  void hoist_name(const std::string& name);
  void declaration(const Syntax& statement);
  std::uint32_t add_global(std::string name);
  void import(const Syntax& statement);
  Module& run_file(const Syntax& statement, Source file);
  bool is_open(std::uint32_t source) const;
  void import_again(const Syntax& statement, const Module& module);
  Source find_import(const Source& importer, const Syntax& path) const;
  void param(const Syntax& statement, bool is_dimension);
  void mesh(const Syntax& statement);
  std::pair<std::uint32_t, bool> add_parameter(const Syntax& declared, std::uint32_t global,
                                               bool is_axis);
  void refuse_reserved(const Syntax& named, std::string_view what) const;

  bool is_model(const Source& file, unsigned depth);
  unsigned count_models(const Source& file, const Syntax& tree, unsigned depth);
  bool imports_part(const Syntax& statement, const Source& file);
  void import_part(const Syntax& statement, Source file);
  void check_arguments(const Syntax& statement, std::span<const Syntax> arguments,
                       const Module& module);

  std::uint32_t add_local(std::string name);
  Variable declare(const Syntax& where, const std::string& name);
  void bind(const Syntax& pattern);
  static std::optional<Variable> find_lexical(Unit& unit, const std::string& name);
  const Module::Binding* find_global(const std::string& name) const;
  const Module* module_named(const Syntax& object);
  void load_name(const Syntax& name);
  void load_member(const Module& module, const Syntax& field);
  Variable assignable(const Syntax& name);
  [[noreturn]] void fail_unknown(const Syntax& name, bool is_assigned) const;

  std::size_t emit(const Syntax& where, Instruction instruction);
  void emit(const Syntax& where, Op op, Variable variable, std::uint32_t b = 0,
            Operator operation = Operator::kAssign);
  void emit_constant(const Syntax& where, const Value& value);
  std::uint32_t constant(const Value& value);
  // Points an earlier jump at the next instruction.
  std::optional<Value> literal_of(const Syntax& syntax);
  void land(std::size_t jump);

  void statement(const Syntax& syntax, bool wants_value);
  void block(const Syntax& syntax, bool wants_value);
  void assignment(const Syntax& syntax);
  template <typename Body>
  void iterate(const Syntax& pattern, const Syntax& sequence, Body body);
  void while_loop(const Syntax& syntax);
  void begin_loop(const Syntax& where);
  bool end_loop(const Syntax& where);
  void leave(const Syntax& syntax);
  void expression(const Syntax& syntax);
  void conditional(const Syntax& syntax, bool wants_value);
  void logical(const Syntax& syntax);
  bool is_requirement(const Syntax& call) const;
  void requirement_arguments(const Syntax& condition, const Syntax& message);
  void call(const Syntax& syntax);
  void function(const Syntax& syntax);
  void comprehension(const Syntax& syntax);
  void comprehension_loop(const Syntax& syntax, std::size_t place, std::uint32_t result);
  void async(const Syntax& syntax);

  Program& program_;
  const Limits& limits_;
  Unit* unit_ = nullptr;
  StreamNames streams_;
  std::deque<Namespace> namespaces_{1};  // By part.
  std::uint32_t part_ = 0;
  unsigned open_files_ = 0;
  std::map<std::string, std::uint32_t> string_constants_;
  std::map<std::string, bool> is_model_;  // By canonical path or bundled name.
  Diagnostics warnings_;
};

}  // namespace etforge::language
