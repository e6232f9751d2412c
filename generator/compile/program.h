#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "etforge/generator/compile/parameter.h"
#include "etforge/generator/syntax/source.h"
#include "etforge/generator/values/number.h"

namespace etforge::language {

// The interpreter's instructions, which work on a stack. The comments give the operands `a` and
// `b`, and the stack before and after.
enum class Op : std::uint8_t {
  kConstant,     // a: constant.  -> value
  kPop,          // value ->
  kLoad,         // a: variable.  -> value
  kStore,        // a: variable.  value ->
  kDeclare,      // a: local. Gives it a new cell, if it is captured; b: whether to keep its value.
  kUpdate,       // a: variable, b: how many keys, with `operation`.  keys value ->
  kProperty,     // a: built-in value, such as `rank`.  -> value
  kNegate,       // value -> value
  kNot,          // value -> value
  kBinary,       // With `operation`.  left right -> value
  kField,        // a: the name's constant.  object -> value
  kIndex,        // object index -> value
  kFormat,       // a: count.  parts -> string
  kList,         // a: count.  items -> list
  kRecord,       // a: count.  keys and values -> record
  kUnpack,       // a: count.  list -> items, the first on top
  kAppend,       // a: the local that holds a list.  item ->
  kClosure,      // a: function.  -> closure
  kCall,         // a: call site.  callee arguments -> result
  kReturn,       // value ->
  kJump,         // a: target
  kJumpIfFalse,  // a: target.  condition ->
  kJumpIfSet,    // a: target, b: local
  kIterate,      // a: two locals, the sequence and the index; b: 1 if no early exit.  sequence ->
  kNext,         // a: target when done, b: the same locals.  -> item
  kMarkStack,    // a: local. Notes the stack's height, for `break` and `continue`.
  kUnwindStack,  // a: the same local
  kBeginAsync,   // stream or none ->
  kEndAsync,     // -> handle
  kBeginImport,  // -> how many nodes there are
  kEndImport,    // a: source. Notes whether the file emitted nodes.  earlier node count ->
  kImportAgain,  // a: source. Fails if the file emitted nodes, since it cannot run again.
  kParam,        // a: parameter.  default -> value
  kDimension,    // a: the name's constant.  size -> dimension
  kMesh,         // a: source. Makes the mesh's axes, if that file completes it.
  kBeginPart,    // a: part.  its ranks, or none -> its world
};

// Where the variable of a kLoad, kStore, kUpdate or kDeclare is.
enum class Storage : std::uint8_t { kLocal, kLocalCell, kCaptured, kGlobal };

struct Instruction {
  Op op;
  Storage storage = Storage::kLocal;
  Operator operation = Operator::kAssign;
  std::uint32_t a = 0;
  std::uint32_t b = 0;
};

struct Function {
  struct Capture {
    bool is_local;  // Whether `index` is a local of the enclosing function, or one of its captures.
    std::uint32_t index;
  };

  std::string name;  // Empty for a file's top level.
  std::uint32_t source = 0;
  std::uint32_t part = 0;
  std::vector<std::string> parameters;
  std::vector<bool> is_required;
  std::uint32_t locals = 0;  // The parameters come first.
  std::vector<Capture> captures;
  std::vector<Instruction> code;
  std::vector<Span> spans;  // By instruction.
};

struct CallSite {
  std::uint32_t positional = 0;
  std::vector<std::string> names;  // Of the arguments after those.
};

// The parameter that reorders a mesh.
inline constexpr const char* kMeshOrder = "mesh_order";
// The parameter that gives the number of NPUs where nothing else does.
inline constexpr const char* kUsualNumNpus = "usual_num_npus";
// A workload whose times were measured names the bundled system of that run in this parameter.
inline constexpr const char* kMeasuredOn = "measured_on";

// What the `mesh` statements of one part's files add up to.
struct Mesh {
  struct Axis {
    std::string name;
    std::uint32_t parameter;
    std::uint32_t size;                  // The global that holds its default, or none for `auto`.
    std::vector<std::uint32_t> globals;  // Its variable in each file that declares it.
  };

  std::vector<Axis> axes;                       // Innermost first.
  std::uint32_t completed_in = 0;               // The last source to add an axis.
  std::optional<std::uint32_t> order;           // The global that holds kMeshOrder.
  std::optional<std::uint32_t> usual_num_npus;  // And the one that holds kUsualNumNpus.
};

// A workload within the workload. Its files are compiled anew for it, so it has its own variables,
// parameters and mesh. Part 0 is the workload itself.
struct WorkloadPart {
  std::string prefix;  // "actor.", which starts the names of its parameters, axes and nodes.
  std::uint32_t parent = 0;
  Mesh mesh;

  std::string_view name() const { return std::string_view(prefix).substr(0, prefix.size() - 1); }
};

// A compiled workload with its imports. Threads share it, and its constants are frozen.
struct Program {
  FrozenValues frozen;
  std::deque<Source> sources;
  std::deque<Function> functions;  // The first is the main file's top level.
  std::vector<Value> constants;
  std::vector<CallSite> call_sites;
  std::vector<std::string> globals;
  std::vector<Parameter> parameters;
  std::vector<WorkloadPart> parts = {{}};    // Each comes after its parent.
  std::set<std::uint32_t> borrowed_globals;  // Those that a file other than their own names.
  std::optional<Source> search;  // The file that the first `search` outside the parts names.
  std::string description;
  Diagnostics warnings;
};

// Throws Error.
Program compile(Source source, const Limits& limits);

}  // namespace etforge::language
