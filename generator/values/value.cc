#include "etforge/generator/values/value.h"

#include <unordered_map>

#include <fmt/format.h>

#include "etforge/base/diagnostic.h"

namespace etforge::language {

void destroy(Object* object) {
  constexpr int kDeepest = 64;
  thread_local int depth = 0;
  thread_local std::vector<Object*>* deferred = nullptr;
  if (depth >= kDeepest) {
    deferred->push_back(object);
    return;
  }
  if (depth++ > 0) {
    delete object;
  } else {
    std::vector<Object*> later;
    deferred = &later;
    delete object;
    while (!later.empty()) {
      const Object* next = later.back();
      later.pop_back();
      delete next;
    }
    deferred = nullptr;
  }
  --depth;
}

// A list looks at its items as it ends, so they must all still be there.
FrozenValues::~FrozenValues() {
  for (List* list : lists_) list->items.clear();
}

void FrozenValues::freeze(const Value& value) {
  if (!value.is_counted()) return;
  objects_.emplace_back(value.object())->references = Object::kFrozen;
  if (!value.is(Kind::kList)) return;
  lists_.push_back(&value.as<List>());
  for (const Value& item : value.as<List>().items) freeze(item);
}

struct Record::Index {
  static constexpr std::size_t kFewestFields = 32;
  std::unordered_map<std::string_view, std::size_t> places;
};

Record::Record() = default;
Record::Record(const Record& other) : Object(other), fields(other.fields) {}
Record::~Record() = default;

Value* Record::find(const Value& key) {
  if (fields.size() >= Index::kFewestFields) return find(text_of(key));
  // Names in a program are shared constants, so a pointer usually decides.
  for (Field& field : fields) {
    if (field.key.is_identical(key)) return &field.value;
  }
  return find(text_of(key));
}

Value* Record::find(std::string_view key) {
  if (fields.size() < Index::kFewestFields) {
    for (Field& field : fields) {
      if (text_of(field.key) == key) return &field.value;
    }
    return nullptr;
  }
  if (!index_) index_ = std::make_unique<Index>();
  auto& places = index_->places;
  for (std::size_t i = places.size(); i < fields.size(); ++i)
    places.emplace(text_of(fields[i].key), i);
  const auto found = places.find(key);
  return found == places.end() ? nullptr : &fields[found->second].value;
}

std::vector<std::string> Record::keys() const {
  std::vector<std::string> names;
  names.reserve(fields.size());
  for (const Field& field : fields) names.push_back(text_of(field.key));
  return names;
}

std::string describe_kind(const Value& value) {
  switch (value.kind()) {
    case Kind::kInt:
    case Kind::kFloat:
    case Kind::kRatio:
    case Kind::kCoordinate:
      return describe(value.measure());
    case Kind::kBool:
      return "a boolean";
    case Kind::kString:
      return "a string";
    case Kind::kList:
      return "a list";
    case Kind::kRecord:
      return "a record";
    case Kind::kRange:
      return "a range";
    case Kind::kBuiltin:
    case Kind::kClosure:
    case Kind::kMethod:
      return "a function";
    case Kind::kAxis:
      return "an axis";
    case Kind::kPeer:
      return "a peer";
    case Kind::kDim:
      return "a dimension";
    case Kind::kTensor:
      return "a tensor";
    case Kind::kTape:
      return "a tape";
    case Kind::kHandle:
      return "an async handle";
    default:
      return "none";
  }
}

void wrong_type(std::string_view what, std::string_view expected, const Value& value) {
  throw Error(code::kWrongType,
              fmt::format("{} must be {}, but it is {}", what, expected, describe_kind(value)),
              value.is(Kind::kAxis) ? kAxisHint : "");
}

}  // namespace etforge::language
