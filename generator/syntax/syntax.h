#pragma once

#include <string>
#include <vector>

#include "etforge/generator/syntax/source.h"
#include "etforge/generator/values/number.h"

namespace etforge::language {

// The parser rejects deeper trees, so passes over a tree may safely recurse.
inline constexpr unsigned kDeepestSyntax = 400;

// The comments name each kind's children, in order.
enum class SyntaxKind : std::uint8_t {
  // Expressions.
  kLiteral,
  kName,
  kString,         // parts
  kList,           // items; also a pattern, whose items are names or patterns
  kRecord,         // key, value, key, value, ...
  kComprehension,  // item, clauses: each a condition, or a kFor without its block
  kNegate,         // operand
  kNot,            // operand
  kBinary,         // left, right
  kChain,          // operand, kLink nodes: keeps `a + b - c` flat instead of deeply nested
  kLink,           // operand
  kAnd,            // operands
  kOr,             // operands
  kField,          // object
  kIndex,          // object, index
  kCall,           // callee, arguments
  kNamed,          // [value]: a named argument, a function's parameter, or a mesh axis
  kFunction,       // parameters, body
  kIf,             // condition, block, condition, block, ..., [block]
  kAsync,          // [stream], block
  // Statements.
  kBlock,   // statements
  kLet,     // pattern, value
  kAssign,  // target, value
  kFor,     // pattern, sequence, block
  kWhile,   // condition, block
  kBreak,
  kContinue,
  kReturn,      // [value]
  kDefine,      // function
  kParam,       // default
  kDimensions,  // parameters
  kMesh,        // axes; one without a value is `auto`
  kImport,      // path, [kList of a part's named arguments]; the name is the alias
  kSearch,      // path
};

struct Syntax {
  SyntaxKind kind = SyntaxKind::kLiteral;
  Span span;
  std::string name;
  Operator op = Operator::kAssign;
  Value literal;
  std::vector<Syntax> children;
  unsigned height = 1;
  std::string comment;  // The description of a file, a parameter or a mesh axis.
};

// A kBlock for the file. Throws Error.
Syntax parse_file(const Source& source, Diagnostics& warnings);

// Parses the whole source as one expression. Throws Error, and treats warnings as errors.
Syntax parse_expression(const Source& source);

}  // namespace etforge::language
