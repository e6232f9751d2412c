#include "etforge/generator/values/data_types.h"

#include <algorithm>
#include <array>
#include <utility>

#include "etforge/generator/values/arguments.h"

namespace etforge::language {

std::optional<DataType> find_data_type(std::string_view word) {
  using enum DataType;
  static constexpr auto kOtherNames = std::to_array<std::pair<std::string_view, DataType>>(
      {{"bfloat16", kBf16},      {"float16", kFp16},   {"f16", kFp16},
       {"half", kFp16},          {"float32", kFp32},   {"f32", kFp32},
       {"float", kFp32},         {"single", kFp32},    {"tensorfloat32", kTf32},
       {"tfloat32", kTf32},      {"float64", kFp64},   {"f64", kFp64},
       {"double", kFp64},        {"float8", kFp8},     {"f8", kFp8},
       {"e4m3", kFp8},           {"e5m2", kFp8},       {"fp8e4m3", kFp8},
       {"fp8e5m2", kFp8},        {"float8e4m3", kFp8}, {"float8e4m3fn", kFp8},
       {"float8e4m3fnuz", kFp8}, {"float8e5m2", kFp8}, {"float8e5m2fnuz", kFp8},
       {"float4", kFp4},         {"e2m1", kFp4},       {"i8", kInt8}});
  // Ignore a framework's prefix, such as "torch.".
  const std::string letters = bare_letters(word.substr(word.rfind('.') + 1));  // npos + 1 is 0.
  for (const auto& [name, type] : kOtherNames) {
    if (name == letters) return type;
  }
  return find_by_name<DataType>(letters, kDataTypes);
}

DataType to_data_type(const Value& word) {
  const std::string& text = to_string_value(word, "`dtype`");
  if (const std::optional<DataType> usual = find_by_name<DataType>(text, kDataTypes)) return *usual;
  const std::optional<DataType> other = find_data_type(text);
  return other ? *other : to_enum<DataType>(word, "`dtype`", kDataTypes);
}

}  // namespace etforge::language
