#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <exception>
#include <string>
#include <string_view>

// The protobuf wire format, without message objects. Tests compare it with libprotobuf.
namespace etforge::wire {

static_assert(std::endian::native == std::endian::little,
              "fixed-width fields are copied as they lie");

enum class Type : std::uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

inline constexpr std::size_t kLongestVarint = 10;

// Thrown for bytes that are not a valid message. The file's reader adds the location.
class Malformed : public std::exception {
 public:
  explicit Malformed(const char* reason) : reason_(reason) {}
  const char* what() const noexcept override { return reason_; }

 private:
  const char* reason_;
};

struct Field {
  std::uint64_t number = 0;
  Type type = Type::kVarint;
  std::uint64_t bits = 0;    // Unless delimited.
  std::string_view payload;  // If delimited.
  std::string_view encoded;  // The whole field, key included.
};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : at_(bytes.data()), end_(at_ + bytes.size()) {}

  bool at_end() const { return at_ == end_; }
  std::string_view rest() const { return {at_, end_}; }

  std::uint64_t varint() {
    if (at_ != end_ && static_cast<unsigned char>(*at_) < 0x80) {
      return static_cast<unsigned char>(*at_++);
    }
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && at_ != end_; shift += 7) {
      const auto byte = static_cast<unsigned char>(*at_++);
      value |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
    throw Malformed("a number does not end");
  }

  std::string_view bytes(std::uint64_t count) {
    if (count > static_cast<std::uint64_t>(end_ - at_)) throw Malformed("a field does not end");
    at_ += count;
    return {at_ - count, count};
  }

  // A value that is not delimited.
  std::uint64_t scalar(Type type) {
    if (type == Type::kVarint) return varint();
    if (type != Type::kFixed32 && type != Type::kFixed64)
      throw Malformed("a field has no known type");
    const std::string_view raw = bytes(type == Type::kFixed32 ? 4 : 8);
    std::uint64_t value = 0;
    std::memcpy(&value, raw.data(), raw.size());
    return value;
  }

  // False at the end of the message.
  [[gnu::always_inline]] bool next(Field& field) {
    if (at_end()) return false;
    const char* start = at_;
    const std::uint64_t key = varint();
    field.number = key >> 3U;
    field.type = static_cast<Type>(key & 7U);
    if (field.number == 0) throw Malformed("a field has the number 0");
    if (field.type == Type::kDelimited) {
      field.payload = bytes(varint());
    } else {
      field.bits = scalar(field.type);
    }
    field.encoded = {start, at_};
    return true;
  }

 private:
  const char* at_;
  const char* end_;
};

template <typename Visit>
void for_each_field(std::string_view message, Visit visit) {
  Field field;
  for (Reader reader(message); reader.next(field);) visit(field);
}

// Calls visit(bits) for each value of a repeated number field, packed or not.
template <typename Visit>
void for_each_scalar(const Field& field, Type type, Visit visit) {
  if (field.type == type) {
    visit(field.bits);
    return;
  }
  if (field.type != Type::kDelimited) throw Malformed("a list holds the wrong type");
  for (Reader packed(field.payload); !packed.at_end();) visit(packed.scalar(type));
}

constexpr std::size_t varint_size(std::uint64_t value) {
  return (static_cast<std::size_t>(std::bit_width(value | 1U)) + 6) / 7;
}

constexpr std::uint64_t key(std::uint64_t number, Type type) {
  return number << 3U | static_cast<std::uint64_t>(type);
}

// The put functions write where there is known to be room, and return the end.
inline char* put_varint(char* out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7U) *out++ = static_cast<char>(value | 0x80U);
  *out++ = static_cast<char>(value);
  return out;
}

inline char* put_scalar(char* out, Type type, std::uint64_t bits) {
  if (type == Type::kVarint) return put_varint(out, bits);
  const std::size_t size = type == Type::kFixed32 ? 4 : 8;
  std::memcpy(out, &bits, size);
  return out + size;
}

inline char* put_bytes(char* out, std::string_view bytes) {
  if (!bytes.empty()) std::memcpy(out, bytes.data(), bytes.size());
  return out + bytes.size();
}

inline void append_scalar(std::string& out, Type type, std::uint64_t bits) {
  std::array<char, kLongestVarint> buffer{};
  out.append(buffer.data(), put_scalar(buffer.data(), type, bits));
}

inline void append_field(std::string& out, std::uint64_t number, Type type, std::uint64_t bits) {
  append_scalar(out, Type::kVarint, key(number, type));
  append_scalar(out, type, bits);
}

inline void append_field(std::string& out, std::uint64_t number, std::string_view payload) {
  append_scalar(out, Type::kVarint, key(number, Type::kDelimited));
  append_scalar(out, Type::kVarint, payload.size());
  out += payload;
}

}  // namespace etforge::wire
