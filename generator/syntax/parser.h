#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "etforge/generator/syntax/lexer.h"
#include "etforge/generator/syntax/syntax.h"

namespace etforge::language {

// Recursive descent. parser.cc has the statements, parse_expression.cc the expressions, and
// parse_number.cc the commas between digits.
class Parser {
 public:
  Parser(const Source& source, Diagnostics& warnings)
      : source_(source), warnings_(warnings), input_(tokenize(source)) {}

  Syntax file();
  Syntax lone_expression();

 private:
  // Enters one level of nesting, and sets whether line ends are skipped inside it.
  class Nested {
   public:
    Nested(Parser& parser, bool skips_newlines);
    ~Nested();

   private:
    Parser& parser_;
    bool before_;
  };

  const Token& peek();
  // Returns the token after peek(), even if it is a line end.
  const Token& second();
  const Token& advance();
  bool is_at(std::string_view spelling);
  bool accept(std::string_view spelling);
  const Token& expect(std::string_view spelling, std::string_view purpose);
  void expect_closing(std::string_view spelling, const Token& opening);
  const Token& expect_name(std::string_view purpose);
  [[noreturn]] void fail_expected(std::string_view expected, std::string hint = {});
  static bool is_reserved(std::string_view word);

  // A node that runs from `start` to the last token taken.
  Syntax finish(SyntaxKind kind, Span start, std::vector<Syntax> children,
                std::string_view name = {});
  template <typename... Children>
  Syntax node(SyntaxKind kind, Span start, Children&&... children) {
    std::vector<Syntax> all;
    (all.push_back(std::forward<Children>(children)), ...);
    return finish(kind, start, std::move(all));
  }
  // Items separated by commas, after `opening` and up to `closing`.
  template <typename Read>
  std::vector<Syntax> delimited(const Token& opening, std::string_view closing, Read read) {
    const Nested nested(*this, true);
    std::vector<Syntax> items;
    while (!is_at(closing) && peek().kind != TokenKind::kEnd) {
      read(items);
      if (!accept(",")) break;
    }
    expect_closing(closing, opening);
    return items;
  }

  std::vector<Syntax> statements();
  Syntax block(std::string_view purpose);
  Syntax statement();
  std::optional<Syntax> keyword_statement();
  Syntax pattern();
  Syntax patterns();
  Syntax mesh(Span start);
  Syntax dimensions(Span start);
  Syntax file_name(std::string_view statement);
  Syntax import(Span start);
  std::string comment_on_line(std::uint32_t offset) const;
  std::string first_comment() const;

  Syntax expression();
  // An expression that a comma ends: an item of a list, or an argument without a name.
  Syntax item();
  Syntax expression_before_block();
  bool takes_block(const Syntax& callee) const;
  Syntax logical(SyntaxKind kind);
  Syntax negation();
  Syntax comparison();
  Syntax arithmetic(int level);
  Syntax unary();
  Syntax postfix();
  Syntax primary();
  Syntax number();
  bool digits_go_on(std::size_t comma) const;
  void check_separating_comma(const Token& left, const Token& right);
  Syntax word();
  Syntax binary(Operator op, Syntax left, Syntax right);
  Syntax argument();
  Syntax string();
  Syntax list(const Token& opening);
  void comprehension_clauses(std::vector<Syntax>& parts);
  Syntax record(const Token& opening);
  Syntax function(Span start, std::string_view name);
  Syntax conditional(Span start);

  const Source& source_;
  Diagnostics& warnings_;
  Tokens input_;
  std::size_t at_ = 0;
  std::uint32_t taken_end_ = 0;
  unsigned depth_ = 0;
  bool skips_newlines_ = false;
  bool precedes_block_ = false;
  bool comma_separates_ = false;
};

}  // namespace etforge::language
