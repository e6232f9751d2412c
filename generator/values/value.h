#pragma once

#include <bit>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "etforge/base/units.h"
#include "etforge/trace/node.h"

namespace etforge::language {

enum class Kind : std::uint8_t {
  kUnset,  // A variable before its definition, or an argument that was left out.
  kNone,
  kBool,
  kInt,
  kFloat,
  kBuiltin,
  // The rest live on the heap.
  kRatio,
  kString,
  kList,
  kRecord,
  kRange,
  kClosure,
  kMethod,
  kCell,
  kAxis,
  kPeer,
  kCoordinate,
  kHandle,
  kDim,
  kTensor,
  kTape,
};

// A reference-counted heap object. It belongs to one evaluation, and so to one thread, unless it is
// frozen: then nothing counts its references or changes it.
struct Object {
  static constexpr std::uint32_t kFrozen = ~std::uint32_t{0};

  Object() = default;
  Object(const Object& /*other*/) {}
  Object& operator=(const Object&) = delete;
  virtual ~Object() = default;

  std::uint32_t references = 1;
};

// An object that is defined outside this folder, such as a tensor, and so compares and prints
// itself.
struct OpaqueObject : Object {
  // `other` is of the same kind.
  virtual bool equals(const OpaqueObject& other) const = 0;
  // `is_nested` says that it is an item of a list or a record.
  virtual std::string printed(bool is_nested) const = 0;
};

// Frees without recursion, however deeply objects nest.
void destroy(Object* object);

class Value {
 public:
  Value() = default;
  Value(const Value& other) : tag_(other.tag_), bits_(other.bits_) {
    if (is_counted()) ++object()->references;
  }
  Value(Value&& other) noexcept : tag_(std::exchange(other.tag_, {})), bits_(other.bits_) {}
  Value& operator=(Value other) noexcept {
    std::swap(tag_, other.tag_);
    std::swap(bits_, other.bits_);
    return *this;
  }
  ~Value() {
    if (is_counted() && --object()->references == 0) destroy(object());
  }

  static Value none() { return {Kind::kNone, 0}; }
  static Value boolean(bool value) { return {Kind::kBool, value ? 1 : 0}; }
  static Value integer(std::int64_t value, Measure measure = {}) {
    return {Kind::kInt, value, measure};
  }
  static Value real(double value, Measure measure = {}) {
    return {Kind::kFloat, std::bit_cast<std::int64_t>(value), measure};
  }
  static Value builtin(std::uint32_t index) { return {Kind::kBuiltin, index}; }
  template <typename Type, typename... Arguments>
  static Value make(Arguments&&... arguments) {
    Object* object = new Type(std::forward<Arguments>(arguments)...);
    return {Type::kKind, std::bit_cast<std::int64_t>(object)};
  }

  Kind kind() const { return static_cast<Kind>(tag_ & 0xFFU); }
  bool is(Kind other) const { return kind() == other; }
  bool is_set() const { return !is(Kind::kUnset); }
  bool is_number() const { return is(Kind::kInt) || is(Kind::kFloat) || is(Kind::kRatio); }
  bool is_sequence() const { return is(Kind::kList) || is(Kind::kRange); }

  Measure measure() const {
    return std::bit_cast<Measure>(static_cast<MeasureBits>(tag_ >> kMeasureShift));
  }
  Value with_measure(Measure measure) && {
    tag_ = (tag_ & 0xFFFFU) | bits_of(measure);
    return std::move(*this);
  }
  // The type that it has as a Chakra attribute, if one was chosen, as by int32(5).
  AttributeType attribute_type() const { return static_cast<AttributeType>(tag_ >> 8U & 0xFFU); }
  void set_attribute_type(AttributeType type) {
    tag_ = (tag_ & ~std::uint64_t{0xFF00}) | static_cast<std::uint64_t>(type) << 8U;
  }

  // The accessors do not check the kind.
  bool as_bool() const { return bits_ != 0; }
  std::int64_t as_int() const { return bits_; }
  double as_float() const { return std::bit_cast<double>(bits_); }
  template <typename Type>
  Type& as() const {
    return *static_cast<Type*>(object());
  }
  // For changing a list, record or string: copies it first if another value shares it.
  template <typename Type>
  Type& own() {
    if (object()->references > 1) *this = make<Type>(std::as_const(as<Type>()));
    return as<Type>();
  }
  bool is_identical(const Value& other) const {
    return kind() == other.kind() && bits_ == other.bits_;
  }

 private:
  friend class FrozenValues;
  using MeasureBits = std::uint32_t;
  static constexpr unsigned kMeasureShift = 16;
  static std::uint64_t bits_of(Measure measure) {
    return std::uint64_t{std::bit_cast<MeasureBits>(measure)} << kMeasureShift;
  }

  Value(Kind kind, std::int64_t bits, Measure measure = {})
      : tag_(static_cast<std::uint64_t>(kind) | bits_of(measure)), bits_(bits) {}
  bool is_object() const { return kind() >= Kind::kRatio; }
  bool is_counted() const { return is_object() && object()->references != Object::kFrozen; }
  Object* object() const { return std::bit_cast<Object*>(bits_); }

  // From the low byte: kind, attribute type, measure. One word, because a load that spans several
  // recent narrow stores stalls the processor.
  std::uint64_t tag_ = 0;
  std::int64_t bits_ = 0;
};

// A quotient that is not whole, in lowest terms.
struct Ratio : Object {
  static constexpr Kind kKind = Kind::kRatio;
  using Division = std::pair<std::int64_t, std::int64_t>;
  Ratio(std::int64_t top, std::int64_t bottom, Division cause)
      : numerator(top), denominator(bottom), origin(std::move(cause)) {}

  std::int64_t numerator;
  std::int64_t denominator;
  Division origin;  // The division that left a remainder, for messages; {0, 0} if none did.
};

struct String : Object {
  static constexpr Kind kKind = Kind::kString;
  explicit String(std::string_view content) : text(content) {}
  std::string text;
};

struct List : Object {
  static constexpr Kind kKind = Kind::kList;
  explicit List(std::vector<Value> content = {}) : items(std::move(content)) {}
  std::vector<Value> items;
};

struct Record : Object {
  static constexpr Kind kKind = Kind::kRecord;
  struct Field {
    Value key;  // A string.
    Value value;
  };

  Record();
  Record(const Record& other);
  Record& operator=(const Record&) = delete;
  ~Record() override;

  Value* find(const Value& key);
  Value* find(std::string_view key);
  std::vector<std::string> keys() const;

  std::vector<Field> fields;  // In order of creation. None is ever removed.

 private:
  struct Index;
  std::unique_ptr<Index> index_;  // Of a large record, as far as it has been searched.
};

struct Range : Object {
  static constexpr Kind kKind = Kind::kRange;
  Range(std::int64_t from, std::int64_t stride, std::int64_t length)
      : first(from), step(stride), count(length) {}
  std::int64_t first;
  std::int64_t step;
  std::int64_t count;
};

// A variable that a function has captured.
struct Cell : Object {
  static constexpr Kind kKind = Kind::kCell;
  Value value;
};

struct Closure : Object {
  static constexpr Kind kKind = Kind::kClosure;
  explicit Closure(std::uint32_t index) : function(index) {}
  std::uint32_t function;
  std::vector<Value> cells;
};

// A built-in function with its first argument, such as `tp.shift`.
struct Method : Object {
  static constexpr Kind kKind = Kind::kMethod;
  Method(std::uint32_t index, Value first) : builtin(index), self(std::move(first)) {}
  std::uint32_t builtin;
  Value self;
};

// Owns values that any number of evaluations may use at once, and must outlive those.
class FrozenValues {
 public:
  FrozenValues() = default;
  FrozenValues(FrozenValues&&) = default;
  ~FrozenValues();

  // Takes a number, a string, or a list of such values.
  void freeze(const Value& value);

 private:
  std::vector<std::unique_ptr<Object>> objects_;
  std::vector<List*> lists_;
};

inline Value make_string(std::string_view text) { return Value::make<String>(text); }
inline Value make_list(std::vector<Value> items) { return Value::make<List>(std::move(items)); }
inline const std::string& text_of(const Value& string) { return string.as<String>().text; }

// Of a list or a range.
inline std::int64_t length_of(const Value& sequence) {
  return sequence.is(Kind::kRange) ? sequence.as<Range>().count
                                   : std::ssize(sequence.as<List>().items);
}

inline Value item_of(const Value& sequence, std::int64_t index) {
  if (sequence.is(Kind::kList)) return sequence.as<List>().items[static_cast<std::size_t>(index)];
  const Range& range = sequence.as<Range>();
  return Value::integer(static_cast<std::int64_t>(range.first + __int128_t{index} * range.step));
}

// For an axis that stands where a number is wanted.
inline constexpr const char* kAxisHint = "an axis has a `.size` and an `.index`";

// "a list", "a time": for messages.
std::string describe_kind(const Value& value);

// Throws "<what> must be <expected>, but it is <kind of value>".
[[noreturn]] void wrong_type(std::string_view what, std::string_view expected, const Value& value);

}  // namespace etforge::language
