#include "etforge/base/json.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include <fmt/format.h>
#include <simdjson.h>

#include "etforge/base/diagnostic_text.h"

namespace etforge {
namespace {

constexpr std::size_t kDeepestNesting = 200;

// The parser bounds the depth of this recursion.
Json convert(simdjson::dom::element element) {
  using Type = simdjson::dom::element_type;
  switch (element.type()) {
    case Type::ARRAY: {
      Json array = Json::array();
      for (const auto item : simdjson::dom::array(element)) array.push(convert(item));
      return array;
    }
    case Type::OBJECT: {
      Json object = Json::object();
      for (const auto [key, value] : simdjson::dom::object(element)) {
        object.add(std::string(key), convert(value));
      }
      return object;
    }
    case Type::INT64:
      return element.get_int64().value_unsafe();
    case Type::UINT64:
      return element.get_uint64().value_unsafe();
    case Type::DOUBLE:
      return element.get_double().value_unsafe();
    case Type::STRING:
      return element.get_string().value_unsafe();
    case Type::BOOL:
      return element.get_bool().value_unsafe();
    default:
      return {};
  }
}

bool is_sound(simdjson::ondemand::value value, std::size_t depth);

template <typename Items, typename ValueOf>
bool are_sound(simdjson::simdjson_result<Items> items, std::size_t depth, ValueOf value_of) {
  for (auto item : items) {
    simdjson::ondemand::value value;
    if (value_of(item).get(value) != simdjson::SUCCESS || !is_sound(value, depth + 1)) return false;
  }
  return true;
}

// Returns whether the value is valid JSON. If not, the parser is left at the first error.
bool is_sound(simdjson::ondemand::value value, std::size_t depth) {
  using Type = simdjson::ondemand::json_type;
  Type type{};
  if (depth >= kDeepestNesting || value.type().get(type) != simdjson::SUCCESS) return false;
  switch (type) {
    case Type::array:
      return are_sound(value.get_array(), depth, [](auto item) { return item; });
    case Type::object:
      return are_sound(value.get_object(), depth, [](auto field) { return field.value(); });
    case Type::number:
      return value.get_double().error() == simdjson::SUCCESS;
    case Type::string:
      return value.get_string().error() == simdjson::SUCCESS;
    case Type::boolean:
      return value.get_bool().error() == simdjson::SUCCESS;
    default:
      return value.raw_json_token().starts_with("null");
  }
}

// Reparses with simdjson's On-Demand API, since only that one can locate (some) errors.
std::optional<std::size_t> offset_of_fault(const simdjson::padded_string& text) {
  simdjson::ondemand::parser parser;
  simdjson::ondemand::document document;
  simdjson::ondemand::value root;
  const char* place = nullptr;
  if (parser.iterate(text).get(document) != simdjson::SUCCESS ||
      document.get_value().get(root) != simdjson::SUCCESS)
    return std::nullopt;
  is_sound(root, 0);
  if (document.current_location().get(place) != simdjson::SUCCESS) return std::nullopt;
  return place - text.data();
}

}  // namespace

Json::Json(double value) {
  if (!std::isfinite(value)) return;
  kind_ = Kind::kNumber;
  text_ = fmt::format("{}", value);
}

Json Json::array() {
  Json result;
  result.kind_ = Kind::kArray;
  return result;
}

Json Json::object(std::initializer_list<std::pair<std::string_view, Json>> members) {
  Json result;
  result.kind_ = Kind::kObject;
  for (const auto& [key, value] : members) result.add(std::string(key), value);
  return result;
}

Json Json::parse(std::string_view text, std::string_view name) {
  simdjson::dom::parser parser;
  const simdjson::padded_string padded(text);
  simdjson::dom::element root;
  simdjson::error_code error = parser.allocate(text.size(), kDeepestNesting);
  if (error == simdjson::SUCCESS) error = parser.parse(padded).get(root);
  if (error != simdjson::SUCCESS) {
    // Some versions of simdjson put the error's name and a colon first.
    std::string_view reason = simdjson::error_message(error);
    if (const std::size_t blank = reason.find(' '); reason.substr(0, blank).ends_with(':'))
      reason.remove_prefix(blank + 1);
    Error refusal(code::kBadJson, fmt::format("{} is not valid JSON: {}", name, reason),
                  "JSON allows no comments, single quotes or trailing commas");
    if (const std::optional<std::size_t> offset = offset_of_fault(padded))
      refusal.diagnostic().location = locate(name, text, *offset);
    throw std::move(refusal);
  }
  return convert(root);
}

std::string Json::dump() const {
  std::string out;
  dump(out, 0);
  return out + '\n';
}

void Json::dump(std::string& out, std::size_t indent) const {
  if (kind_ < Kind::kArray) {
    if (kind_ == Kind::kNull) out += "null";
    out += kind_ == Kind::kString ? json_quote(text_) : text_;
    return;
  }
  const bool is_object = kind_ == Kind::kObject;
  const bool one_line = std::ranges::all_of(
      items_, [&](const Json& item) { return !is_object && item.kind_ < Kind::kArray; });
  out += is_object ? '{' : '[';
  for (std::size_t i = 0; i < items_.size(); ++i) {
    if (i > 0) out += one_line ? ", " : ",";
    if (!one_line) out.append("\n").append(indent + 2, ' ');
    if (is_object) out.append(json_quote(keys_[i])).append(": ");
    items_[i].dump(out, indent + 2);
  }
  if (!one_line) out.append("\n").append(indent, ' ');
  out += is_object ? '}' : ']';
}

std::optional<double> Json::as_double() const {
  return kind_ == Kind::kNumber ? parse_double(text_) : std::nullopt;
}

std::optional<std::uint64_t> Json::as_unsigned() const {
  return kind_ == Kind::kNumber ? parse_unsigned(text_) : std::nullopt;
}

std::optional<std::size_t> Json::place_of(std::string_view key) const {
  for (std::size_t place = keys_.size(); place-- > 0;) {
    if (keys_[place] == key) return place;
  }
  return std::nullopt;
}

const Json& Json::operator[](std::string_view key) const {
  static const Json absent;
  const std::optional<std::size_t> place = place_of(key);
  return place ? items_[*place] : absent;
}

void Json::add(std::string key, Json value) {
  keys_.push_back(std::move(key));
  items_.push_back(std::move(value));
}

void Json::set(std::string_view key, Json value) {
  if (const std::optional<std::size_t> place = place_of(key)) {
    items_[*place] = std::move(value);
  } else {
    add(std::string(key), std::move(value));
  }
}

std::string json_quote(std::string_view text) {
  std::string out = "\"";
  while (!text.empty()) {
    const auto byte = static_cast<unsigned char>(text[0]);
    std::string_view character = text.substr(0, std::max(1, std::countl_one(byte)));
    if (byte == '"' || byte == '\\') {
      out.append("\\").append(character);
    } else if (byte == '\n') {
      out += "\\n";
    } else if (byte < ' ') {
      out += fmt::format("\\u{:04x}", byte);
    } else if (byte < 0x80 || is_utf8(character)) {
      out += character;
    } else {
      out += "\\ufffd";
      character = character.substr(0, 1);
    }
    text.remove_prefix(character.size());
  }
  return out + '"';
}

bool is_utf8(std::string_view text) { return simdjson::validate_utf8(text); }

std::string as_utf8(std::string_view text) {
  std::string repaired;
  while (!text.empty()) {
    const std::string_view character =
        text.substr(0, std::max(1, std::countl_one(static_cast<unsigned char>(text[0]))));
    const bool is_valid = is_utf8(character);
    repaired += is_valid ? character : "\uFFFD";
    text.remove_prefix(is_valid ? character.size() : 1);
  }
  return repaired;
}

}  // namespace etforge
