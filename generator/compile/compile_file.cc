#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "etforge/base/suggest.h"
#include "etforge/generator/compile/compiler.h"

namespace etforge::language {

std::string identity_of(const Source& source) {
  std::error_code ignored;
  return source.path.empty() ? source.name
                             : std::filesystem::weakly_canonical(source.path, ignored).string();
}

const Module::Binding* Module::exported(const std::string& name) const {
  if (name.starts_with('_')) return nullptr;
  for (const auto* scope : {&own, &imported}) {
    if (const auto found = scope->find(name); found != scope->end()) return &found->second;
  }
  return nullptr;
}

std::vector<std::string> Module::names() const {
  std::vector<std::string> all;
  for (const auto* scope : {&own, &imported}) {
    for (const auto& [name, binding] : *scope) all.push_back(name);
  }
  return all;
}

void Compiler::fail(const Syntax& where, std::string_view code, std::string message,
                    std::string hint) const {
  fail_at(source(), where.span, code, std::move(message), std::move(hint));
}

void Compiler::warn_of_no_effect(const Source& file, Span span, std::string message,
                                 std::string hint) {
  constexpr std::size_t kMostWarnings = 10;
  if (warnings_.size() >= kMostWarnings) return;
  warnings_.push_back(as_warning({.code = code::kNoEffect,
                                  .message = std::move(message),
                                  .hint = std::move(hint),
                                  .location = locate(file, span)}));
}

// An unused parameter is often a misspelt attempt to set the default of an imported one.
void Compiler::warn_of_unused_parameters() {
  if (program_.sources.size() == 1) return;
  std::vector<bool> is_used(program_.globals.size());
  for (const Function& function : program_.functions) {
    for (const Instruction& instruction : function.code) {
      if (instruction.op == Op::kLoad && instruction.storage == Storage::kGlobal)
        is_used[instruction.a] = true;
    }
  }
  std::vector<std::string> imported;
  for (const auto& [name, declared] : shared().parameters) {
    if (declared.first_source != 0) imported.push_back(name);
  }
  for (const auto& [name, declared] : shared().parameters) {
    if (declared.first_source == 0 && !is_used[declared.global] && !declared.is_dimension &&
        !program_.parameters[declared.parameter].is_axis && name != kMeshOrder &&
        name != kUsualNumNpus && name != kMeasuredOn)
      warn_of_no_effect(program_.sources[0], declared.first_span,
                        fmt::format("nothing uses the parameter `{}`", name),
                        suggest(name, imported));
  }
}

Diagnostics Compiler::take_warnings() {
  warn_of_unused_parameters();
  append(warnings_, streams_.warnings());
  return std::move(warnings_);
}

Module& Compiler::compile_file(Source file) {
  Module& module = shared().modules[identity_of(file)];
  module.source = static_cast<std::uint32_t>(program_.sources.size());
  Diagnostics doubts;
  const Syntax tree = parse_file(program_.sources.emplace_back(std::move(file)), doubts);
  append(warnings_, std::move(doubts));
  streams_.note(program_.sources.back(), tree);
  if (module.source == 0) program_.description = tree.comment;

  Unit unit{.function =
                &program_.functions.emplace_back(Function{.source = module.source, .part = part_}),
            .module = &module,
            .tree = &tree};
  Unit* const importer = std::exchange(unit_, &unit);
  ++open_files_;
  for (const Syntax& statement : tree.children) hoist(statement);
  for (const Syntax& each : tree.children) statement(each, false);
  emit_constant(tree, Value::none());
  emit(tree, {Op::kReturn});
  --open_files_;
  unit_ = importer;
  module.is_complete = true;
  return module;
}

// A function may use top-level names that are defined further down.
void Compiler::hoist(const Syntax& statement) {
  switch (statement.kind) {
    case SyntaxKind::kLet: {
      std::vector<const Syntax*> patterns = {statement.children.data()};
      while (!patterns.empty()) {
        const Syntax* pattern = patterns.back();
        patterns.pop_back();
        if (pattern->kind == SyntaxKind::kName) hoist_name(pattern->name);
        for (const Syntax& item : pattern->children) patterns.push_back(&item);
      }
      break;
    }
    case SyntaxKind::kDefine:
      hoist_name(statement.children[0].name);
      break;
    case SyntaxKind::kParam:
      hoist_name(statement.name);
      break;
    case SyntaxKind::kDimensions:
    case SyntaxKind::kMesh:
      for (const Syntax& axis : statement.children) hoist_name(axis.name);
      break;
    default:
      break;
  }
}

void Compiler::hoist_name(const std::string& name) {
  if (!unit_->module->own.contains(name)) unit_->module->own[name] = {add_global(name)};
}

std::uint32_t Compiler::add_global(std::string name) {
  program_.globals.push_back(std::move(name));
  return static_cast<std::uint32_t>(program_.globals.size() - 1);
}

void Compiler::declaration(const Syntax& statement) {
  if (!is_top_level())
    fail(statement, code::kSyntax,
         "`import`, `param`, `dim`, `mesh` and `search` belong at the top level of a file");
  if (statement.kind == SyntaxKind::kSearch && part_ == 0 && !program_.search)
    program_.search = find_import(source(), statement.children[0]);
  if (statement.kind == SyntaxKind::kImport) import(statement);
  if (statement.kind == SyntaxKind::kParam) param(statement, false);
  if (statement.kind == SyntaxKind::kDimensions) {
    for (const Syntax& each : statement.children) param(each, true);
  }
  if (statement.kind == SyntaxKind::kMesh) mesh(statement);
}

// A file beside the importer comes before a bundled one, unless it is the importer itself.
Source Compiler::find_import(const Source& importer, const Syntax& path) const {
  std::string name = text_of(path.literal);
  if (!importer.path.empty()) {
    for (const std::string& spelling : {name + ".workload", name}) {
      const Path file = importer.path.parent_path() / spelling;
      std::error_code ignored;
      const bool is_self = std::filesystem::equivalent(file, importer.path, ignored);
      if (is_file(file) && !(is_self && Source::bundled(name))) return Source::read(file, limits_);
    }
  }
  if (name.ends_with(".workload")) name.resize(name.rfind('.'));
  if (std::optional<Source> bundled = Source::bundled(name)) return std::move(*bundled);
  fail_at(importer, path.span, code::kBadImport,
          fmt::format("there is no workload \"{}\", neither beside this file nor bundled", name),
          suggest(name, names_of(bundled_workloads())));
}

bool Compiler::is_open(std::uint32_t source) const {
  return std::ranges::any_of(namespaces_[part_].modules, [&](const auto& entry) {
    return entry.second.source == source && !entry.second.is_complete;
  });
}

// A repeated import only brings in the file's names. If the importer sets other defaults or gives a
// second alias, it expects the file to run again, so warn or fail.
void Compiler::import_again(const Syntax& statement, const Module& module) {
  const Module& importer = *unit_->module;
  const Source& file = program_.sources[module.source];
  bool expects_run = false;
  for (const auto& [name, declared] : shared().parameters) {
    const std::string& in_force = program_.parameters[declared.parameter].default_text;
    if (declared.latest_source != importer.source || declared.first_source >= importer.source ||
        importer.source < module.source || !module.exported(name))
      continue;
    if (declared.latest_default == in_force || is_open(declared.first_source)) continue;
    expects_run = true;
    warn_of_no_effect(
        source(), declared.latest_span,
        fmt::format("`{}` stays {}, as {} has run already", name, in_force, file.name),
        fmt::format("import {} first", source().name));
  }
  for (const auto& [alias, binding] : importer.imported) {
    const Module* other = binding.alias_of;
    if (!other || other->world || statement.name.empty() || alias == statement.name) continue;
    expects_run =
        expects_run || other == &module || (!file.is_users && other->source < module.source);
  }
  if (expects_run) emit(statement, {.op = Op::kImportAgain, .a = module.source});
}

// Compiles a file, and a call of its top level.
Module& Compiler::run_file(const Syntax& statement, Source file) {
  if (open_files_ >= kDeepestImport) {
    fail(statement, code::kLimit,
         fmt::format("imports are nested more than {} deep", kDeepestImport));
  }
  emit(statement, {Op::kBeginImport});
  emit(statement, {.op = Op::kClosure, .a = static_cast<std::uint32_t>(program_.functions.size())});
  emit(statement, {.op = Op::kCall, .a = static_cast<std::uint32_t>(program_.call_sites.size())});
  emit(statement, {Op::kPop});
  emit(statement, {.op = Op::kEndImport, .a = static_cast<std::uint32_t>(program_.sources.size())});
  program_.call_sites.emplace_back();
  const TextLocation here = locate(source(), statement.span);
  try {
    return compile_file(std::move(file));
  } catch (Error& error) {
    error.diagnostic().notes.push_back(
        fmt::format("imported at {}:{}:{}", here.file, here.line, here.column));
    throw;
  }
}

void Compiler::import(const Syntax& statement) {
  Source file = find_import(source(), statement.children[0]);
  const std::string identity = identity_of(file);
  const bool is_part = imports_part(statement, file);
  for (const Namespace& each : namespaces_) {
    const auto known = each.modules.find(identity);
    if (known != each.modules.end() && !known->second.is_complete)
      fail(statement, code::kBadImport, fmt::format("{} ends up importing itself", file.name));
  }
  if (is_part) {
    import_part(statement, std::move(file));
    return;
  }
  // A file runs once, where it is first imported.
  const auto known = shared().modules.find(identity);
  const bool has_run = known != shared().modules.end();
  const Module* module = has_run ? &known->second : &run_file(statement, std::move(file));
  if (has_run) import_again(statement, *module);
  if (!statement.name.empty()) {
    unit_->module->imported[statement.name] = {.alias_of = module};
    return;
  }
  for (const std::string& name : module->names()) {
    if (const Module::Binding* binding = module->exported(name))
      unit_->module->imported[name] = *binding;
  }
}

void Compiler::refuse_reserved(const Syntax& named, std::string_view what) const {
  const std::string& name = named.name;
  if (name == "system" || name == "astra" || name == "layout")
    fail(named, code::kSyntax, fmt::format("`{}` is reserved, and cannot name {}", name, what));
}

// Returns the parameter's number, and whether this is its first declaration, whose value belongs in
// `global`. A part's files share one namespace in which the first wins, so a file sets the defaults
// of another by declaring them before it imports that one.
std::pair<std::uint32_t, bool> Compiler::add_parameter(const Syntax& declared, std::uint32_t global,
                                                       bool is_axis) {
  refuse_reserved(declared, "a parameter or an axis");
  const std::string& name = declared.name;
  const std::uint32_t here = unit_->module->source;
  const Declared fresh{static_cast<std::uint32_t>(program_.parameters.size()), global, here,
                       declared.span, here};
  const auto [entry, is_first] = shared().parameters.emplace(name, fresh);
  std::string default_text = "auto";
  for (const Syntax& value : declared.children) default_text = text_at(source(), value.span);
  if (is_first) program_.parameters.push_back({program_.parts[part_].prefix + name, default_text});
  Parameter& parameter = program_.parameters[entry->second.parameter];
  if (!is_first && entry->second.latest_source == here) {
    fail(
        declared, code::kSyntax,
        fmt::format("`{}` is already {}", name, parameter.is_axis ? "a mesh axis" : "a parameter"));
  }
  // Files are numbered as they are opened, so a later one is an import of this one.
  if (const std::uint32_t first = entry->second.first_source;
      first > here && default_text != parameter.default_text) {
    warn_of_no_effect(source(), declared.span,
                      fmt::format("`{}` stays {}, as {} declared it first", name,
                                  parameter.default_text, program_.sources[first].name),
                      "declare it before the import");
  }
  if (Mesh& mesh = program_.parts[part_].mesh;
      is_first && (name == kMeshOrder || name == kUsualNumNpus)) {
    if (!mesh.axes.empty() && source().is_users)
      fail(declared, code::kBadMesh, fmt::format("`{}` must be declared before the mesh", name));
    (name == kMeshOrder ? mesh.order : mesh.usual_num_npus) = global;
  }
  entry->second.latest_source = here;
  entry->second.latest_span = declared.span;
  entry->second.latest_default = default_text;
  parameter.is_bundled = parameter.is_bundled || !source().is_users;
  if (is_first) parameter.is_librarys = !source().is_users && source().name.starts_with("lib/");
  parameter.is_axis = parameter.is_axis || is_axis;
  if (parameter.description.empty()) parameter.description = declared.comment;
  return {entry->second.parameter, is_first};
}

void Compiler::param(const Syntax& statement, bool is_dimension) {
  const std::uint32_t global = unit_->module->own.at(statement.name).global;
  if (const auto [number, is_first] = add_parameter(statement, global, false); is_first) {
    expression(statement.children[0]);
    emit(statement, {.op = Op::kParam, .a = number});
  } else {
    emit(statement, Op::kLoad, {Storage::kGlobal, shared().parameters.at(statement.name).global});
    // An axis keeps only its default there.
    if (program_.parameters[number].is_axis) emit(statement, {.op = Op::kParam, .a = number});
  }
  if (is_dimension) {
    shared().parameters.at(statement.name).is_dimension = true;
    emit(statement, {.op = Op::kDimension, .a = constant(make_string(statement.name))});
  }
  emit(statement, Op::kStore, declare(statement, statement.name));
}

// The first mesh fixes the order. A later one adds the axes that it lacks, each just outside its
// own inner neighbour, or else innermost.
void Compiler::mesh(const Syntax& statement) {
  Mesh& mesh = program_.parts[part_].mesh;
  const std::uint32_t here = unit_->module->source;
  // Files are numbered as they are opened, so a later one is an import of this one.
  if (!mesh.axes.empty() && mesh.completed_in > here) {
    fail(statement, code::kBadMesh,
         fmt::format("{} has declared the mesh already", program_.sources[mesh.completed_in].name),
         "move this `mesh` before the import");
  }
  if (std::exchange(unit_->has_mesh, true))
    fail(statement, code::kBadMesh, "a file has only one mesh");
  std::ptrdiff_t place = 0;
  for (const Syntax& axis : statement.children) {
    const auto [number, is_first] = add_parameter(axis, add_global(axis.name), true);
    const std::uint32_t size = shared().parameters.at(axis.name).global;
    if (is_first) {
      axis.children.empty() ? emit_constant(axis, Value::none()) : expression(axis.children[0]);
      emit(axis, Op::kStore, {Storage::kGlobal, size});
    }
    auto known = std::ranges::find(mesh.axes, axis.name, &Mesh::Axis::name);
    if (known == mesh.axes.end()) {
      known = mesh.axes.insert(mesh.axes.begin() + place, {axis.name, number, size});
      mesh.completed_in = here;
    }
    place = known - mesh.axes.begin() + 1;
  }
  for (const Syntax& axis : statement.children) {
    std::ranges::find(mesh.axes, axis.name, &Mesh::Axis::name)
        ->globals.push_back(declare(axis, axis.name).index);
  }
  emit(statement, {.op = Op::kMesh, .a = here});
}

Program compile(Source source, const Limits& limits) {
  Program program;
  Compiler compiler(program, limits);
  compiler.compile_file(std::move(source));
  program.warnings = compiler.take_warnings();
  for (const Value& constant : program.constants) program.frozen.freeze(constant);
  return program;
}

}  // namespace etforge::language
