#include "etforge/converter/pytorch/records/json_repair.h"

#include <algorithm>
#include <array>

#include "etforge/base/ascii.h"
#include "etforge/base/json.h"
#include "etforge/converter/pytorch/records/record_parser.h"

namespace etforge::pytorch {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

// The key, if `"key":` stands at `at`.
std::optional<std::string_view> key_at(std::string_view text, std::size_t at) {
  if (at >= text.size() || text[at] != '"') return std::nullopt;
  const std::size_t end = text.find_first_of("\"\n", at + 1);
  if (end == kNowhere || text[end] != '"' ||
      !text.substr(skip_space(text, end + 1)).starts_with(':'))
    return std::nullopt;
  return text.substr(at + 1, end - at - 1);
}

class Repairer {
 public:
  explicit Repairer(std::string_view text) : text_(text) {}

  std::optional<Repaired> run(bool may_close) {
    if (!read_value()) return std::nullopt;
    while (!open_.empty()) {
      const std::size_t complete = result_.json.size();
      if (read_member()) continue;
      if (!may_close) return std::nullopt;
      result_.json.resize(complete);
      result_.json.append(open_.rbegin(), open_.rend());
      break;
    }
    result_.length = at_;
    return is_sound_json(result_.json) ? std::optional(std::move(result_)) : std::nullopt;
  }

 private:
  char peek() {
    at_ = skip_space(text_, at_);
    return at_ < text_.size() ? text_[at_] : '\0';
  }

  void note(std::string_view fault) {
    if (!result_.fault.empty()) return;
    result_.fault = fault;
    result_.fault_offset = at_;
  }

  // Reads the next member or item of the innermost open object or array, or its closing bracket.
  bool read_member() {
    const bool is_first = result_.json.back() == '{' || result_.json.back() == '[';
    unsigned commas = 0;
    for (; peek() == ','; ++at_) ++commas;
    if (peek() == open_.back()) {
      if (commas > 0) note("a stray comma");
      result_.json += text_[at_++];
      open_.pop_back();
      return true;
    }
    if (peek() == '\0' || peek() == '}' || peek() == ']') return false;
    if (commas != (is_first ? 0 : 1)) note(commas == 0 ? "a missing comma" : "a stray comma");
    if (!is_first) result_.json += ',';
    is_name_ = false;
    if (open_.back() == '}') {
      const std::optional<std::string_view> key = key_at(text_, at_);
      if (!key) return false;
      is_name_ = *key == "name" && open_.size() == 1;
      result_.json += json_quote(*key) + ":";
      at_ = text_.find(':', at_ + key->size() + 2) + 1;
    }
    return read_value();
  }

  bool read_value() {
    const char c = peek();
    if (c == '{' || c == '[') {
      result_.json += text_[at_++];
      open_ += c == '{' ? '}' : ']';
      return true;
    }
    return c == '"' ? read_string() : c != '\0' && !open_.empty() && read_word();
  }

  // Whether this quote ends the string. A name may hold anything, so a known key must follow it.
  bool ends_string(std::size_t quote) const {
    static constexpr auto kAfterName = std::to_array<std::string_view>(
        {"pid", "tid", "ts", "dur", "ph", "cat", "args", "id", "rf_id", "ctrl_deps", "parent",
         "inputs", "outputs", "attrs", "op_schema", "output_shapes"});
    std::size_t at = skip_space(text_, quote + 1);
    if (at == text_.size()) return false;
    if (text_[at] == open_.back()) {
      const std::size_t next = skip_space(text_, at + 1);
      return !is_name_ || next == text_.size() || text_[next] == ']' ||
             (text_[next] == ',' && skip_space(text_, next + 1) == text_.size());
    }
    const bool has_comma = text_[at] == ',';
    if (open_.back() == ']') return has_comma;
    if (has_comma) at = skip_space(text_, at + 1);
    const std::optional<std::string_view> key = key_at(text_, at);
    if (!key)
      return has_comma && !is_name_ && (at == text_.size() || text_[at] == ',' || text_[at] == '}');
    return !is_name_ || std::ranges::count(kAfterName, *key) > 0;
  }

  bool read_string() {
    const std::size_t sound_end = closing_quote(text_, at_ + 1);
    std::size_t end = sound_end;
    if (end == kNowhere || !ends_string(end)) {
      for (end = text_.find('"', at_ + 1); end != kNowhere && !ends_string(end);)
        end = text_.find('"', end + 1);
    }
    if (end == kNowhere) return false;
    const std::string_view quoted = text_.substr(at_, end + 1 - at_);
    if (end == sound_end && is_sound_json(quoted)) {
      result_.json += quoted;
    } else {
      // The writer escaped nothing, so take each byte literally.
      const std::string_view content = quoted.substr(1, quoted.size() - 2);
      if (content.find('\\') != kNowhere) note("an unescaped backslash");
      note(content.find('"') != kNowhere ? "an unescaped quote"
                                         : "a raw control character or undecodable byte");
      result_.json += json_quote(content);
    }
    at_ = end + 1;
    return true;
  }

  // A number, a literal, or text that lacks its quotes.
  bool read_word() {
    std::size_t end = text_.find_first_of(",}]\n\"", at_);
    const auto word = [&] {
      const std::string_view all = text_.substr(at_, end - at_);
      return all.substr(0, all.find_last_not_of(" \t\r") + 1);
    };
    if (end == kNowhere) return false;
    if (is_sound_json(word())) {
      result_.json += word();
      at_ = end;
      return true;
    }
    while (open_.back() == '}' && end != kNowhere && !word().empty() &&
           (text_[end] == ']' || (text_[end] == ',' && !key_at(text_, skip_space(text_, end + 1)))))
      end = text_.find_first_of(",}]\n\"", end + 1);
    if (end == kNowhere || text_[end] == '"') return false;
    const std::string lower = ascii::lower_case(word());
    if (lower.empty()) note("a missing value");
    note(lower.ends_with("inf") || lower.ends_with("infinity") || lower.ends_with("nan")
             ? "a bare infinity or NaN"
             : "text without quotes");
    result_.json += json_quote(word());
    at_ = end;
    return true;
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::string open_;  // A stack of the closing brackets still expected.
  bool is_name_ = false;
  Repaired result_;
};

}  // namespace

std::optional<Repaired> repair_object(std::string_view text, bool may_close) {
  if (!text.substr(skip_space(text, 0)).starts_with('{')) return std::nullopt;
  return Repairer(text).run(may_close);
}

std::size_t closing_quote(std::string_view text, std::size_t at) {
  for (; at < text.size(); ++at) {
    if (text[at] == '"') return at;
    if (text[at] == '\\') ++at;
  }
  return kNowhere;
}

std::optional<std::size_t> object_length(std::string_view text) {
  std::size_t depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') at = closing_quote(text, at + 1);
    if (at == kNowhere) break;
    if (c == '{' || c == '[') ++depth;
    if ((c == '}' || c == ']') && --depth == 0) return at + 1;
  }
  return std::nullopt;
}

}  // namespace etforge::pytorch
