#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "etforge/base/units.h"

namespace etforge {

// A small JSON document: a configuration file or a command's result. Objects keep their order,
// and integers keep all their digits.
class Json {
 public:
  enum class Kind : std::uint8_t { kNull, kBool, kNumber, kString, kArray, kObject };

  Json() = default;
  Json(bool value) : kind_(Kind::kBool), text_(value ? "true" : "false") {}
  template <std::integral Integer>
  Json(Integer value) : kind_(Kind::kNumber), text_(std::to_string(value)) {}
  Json(Total value) : kind_(Kind::kNumber), text_(to_decimal(value)) {}
  Json(double value);
  Json(std::string value) : kind_(Kind::kString), text_(std::move(value)) {}
  Json(std::string_view value) : Json(std::string(value)) {}
  Json(const char* value) : Json(std::string(value)) {}

  static Json array();
  template <typename Range>
  static Json array(const Range& items) {
    Json result = array();
    for (const auto& item : items) result.push(Json(item));
    return result;
  }
  static Json object(std::initializer_list<std::pair<std::string_view, Json>> members = {});

  // Throws Error, naming the file `name`.
  static Json parse(std::string_view text, std::string_view name);
  // Indented, with a final newline.
  std::string dump() const;

  Kind kind() const { return kind_; }
  // A string's content, or how a number or boolean is written.
  const std::string& text() const { return text_; }
  std::optional<double> as_double() const;
  std::optional<std::uint64_t> as_unsigned() const;

  // An array's items, or an object's values in the order of keys().
  const std::vector<Json>& items() const { return items_; }
  const std::vector<std::string>& keys() const { return keys_; }
  // Returns a JSON null if the key is absent or this is not an object. If the key is repeated, the
  // last one wins, as in Python and ASTRA-sim.
  const Json& operator[](std::string_view key) const;
  bool is_null() const { return kind_ == Kind::kNull; }

  void push(Json item) { items_.push_back(std::move(item)); }
  // Appends a member without checking whether the key already exists.
  void add(std::string key, Json value);
  void set(std::string_view key, Json value);

 private:
  void dump(std::string& out, std::size_t indent) const;
  std::optional<std::size_t> place_of(std::string_view key) const;

  Kind kind_ = Kind::kNull;
  std::string text_;
  std::vector<std::string> keys_;
  std::vector<Json> items_;
};

// `text` as a JSON string. Bytes that are not UTF-8 become U+FFFD.
std::string json_quote(std::string_view text);

bool is_utf8(std::string_view text);
// Replaces each byte that is not valid UTF-8 with U+FFFD.
std::string as_utf8(std::string_view text);

}  // namespace etforge
