#include "etforge/converter/flexflow/dot_file.h"

#include <algorithm>

#include <fmt/format.h>

#include "etforge/base/ascii.h"

namespace etforge::dot_file {
namespace {

bool is_name_character(char c) {
  return ascii::is_letter(c) || ascii::is_digit(c) || c == '_' || c == '.' ||
         static_cast<unsigned char>(c) >= 0x80;
}

// A comment that does not end takes the rest of the text.
std::string_view skip_comments(std::string_view text) {
  for (;;) {
    text = trim_blanks(text);
    const bool is_block = text.starts_with("/*");
    if (!is_block && !text.starts_with("//") && !text.starts_with('#')) return text;
    const std::size_t end = is_block ? text.find("*/", 2) : text.find('\n');
    text.remove_prefix(end == std::string_view::npos ? text.size() : end + (is_block ? 2 : 1));
  }
}

// A name, a number, a string with its quotes, an arrow or one other character. Empty at the end.
std::string_view take_token(std::string_view& text) {
  text = skip_comments(text);
  std::size_t size = text.starts_with("->") || text.starts_with("--") ? 2 : 1;
  if (text.starts_with('"')) {
    while (size < text.size() && text[size] != '"') size += text[size] == '\\' ? 2 : 1;
    // An unterminated string becomes a lone quote token, which the parser rejects.
    size = size < text.size() ? size + 1 : 1;
  } else if (size == 1 && !text.empty() && (is_name_character(text[0]) || text[0] == '-')) {
    while (size < text.size() && is_name_character(text[size])) ++size;
  }
  const std::string_view token = text.substr(0, size);
  text.remove_prefix(token.size());
  return token;
}

bool is_keyword(std::string_view token, std::string_view keyword) {
  return std::ranges::equal(token, keyword, {}, [](char c) { return ascii::lower_case(c); });
}

class DigraphReader {
 public:
  explicit DigraphReader(const ForeignText& file) : file_(file), rest_(file.text) { advance(); }

  Digraph read() {
    accept("strict");
    expect("digraph");
    if (token_ != "{") identifier();
    expect("{");
    for (std::size_t depth = 1; depth > 0;) {
      if (accept("}")) {
        --depth;
      } else if (accept("subgraph")) {
        if (token_ != "{") identifier();
      } else if (accept("{")) {
        ++depth;
      } else if (!accept(";")) {
        read_statement();
      }
    }
    if (!token_.empty()) fail("the end of the file after one graph");
    return std::move(graph_);
  }

 private:
  [[noreturn]] void fail(std::string_view wanted) const {
    constexpr std::size_t kLongestShown = 40;
    std::string found = fmt::format("`{}`", token_.substr(0, kLongestShown));
    if (token_.empty()) found = "the end of the file";
    if (token_ == "\"") found = "a string that does not end";
    throw Error(
        file_.at(token_, code::kBadFlexflow, fmt::format("expected {}, not {}", wanted, found)));
  }

  std::string_view advance() { return std::exchange(token_, take_token(rest_)); }

  bool accept(std::string_view token) {
    if (!is_keyword(token_, token)) return false;
    advance();
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(fmt::format("`{}`", token));
  }

  std::string_view identifier() {
    if (token_.size() >= 2 && token_[0] == '"') {
      const std::string_view quoted = advance();
      return quoted.substr(1, quoted.size() - 2);
    }
    if (token_.empty() || !is_name_character(token_.back())) fail("a name or a string");
    return advance();
  }

  void read_statement() {
    if (accept("node") || accept("edge") || accept("graph")) {
      read_label();
      return;
    }
    std::string_view name = identifier();
    if (accept("=")) {
      identifier();
    } else if (token_ == "->") {
      while (accept("->")) {
        const std::string_view next = identifier();
        graph_.edges.push_back({std::exchange(name, next), next});
      }
      read_label();
    } else {
      graph_.nodes.push_back({name, read_label()});
    }
  }

  // Reads any attribute lists, and returns the label if they have one.
  std::optional<std::string_view> read_label() {
    std::optional<std::string_view> label;
    while (accept("[")) {
      while (!accept("]")) {
        const std::string_view key = identifier();
        expect("=");
        const std::string_view value = identifier();
        if (key == "label") label = value;
        if (!accept(",")) accept(";");
      }
    }
    return label;
  }

  const ForeignText& file_;
  std::string_view rest_;
  std::string_view token_;
  Digraph graph_;
};

}  // namespace

bool is_recognised(std::string_view start) {
  std::string_view token = take_token(start);
  if (is_keyword(token, "strict")) token = take_token(start);
  return is_keyword(token, "digraph") && (take_token(start) == "{" || take_token(start) == "{");
}

Digraph parse(const ForeignText& file) { return DigraphReader(file).read(); }

}  // namespace etforge::dot_file
