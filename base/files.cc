#include "etforge/base/files.h"

#include <algorithm>
#include <system_error>

#include <fmt/format.h>

#include "etforge/base/file_log.h"
#include "etforge/base/input_file.h"

namespace etforge {
namespace {

std::string from_utf16(std::string_view bytes, bool big_endian, std::string_view name) {
  if (bytes.size() % 2 != 0) {
    throw Error(code::kBadText, fmt::format("{} is UTF-16 but ends inside a character", name));
  }
  std::u16string units(bytes.size() / 2, 0);
  for (std::size_t i = 0; i < units.size(); ++i) {
    const auto high = static_cast<unsigned char>(bytes[2 * i + (big_endian ? 0 : 1)]);
    const auto low = static_cast<unsigned char>(bytes[2 * i + (big_endian ? 1 : 0)]);
    units[i] = static_cast<char16_t>(high << 8U | low);
  }
  // The sample that tells a file's kind may end between the halves of a pair.
  if ((units.back() & 0xFC00U) == 0xD800U) units.back() = u'\uFFFD';
  try {
    return Path(units).string();  // The standard library's only converter that is not deprecated.
  } catch (const std::filesystem::filesystem_error&) {
    throw Error(code::kBadText, fmt::format("{} starts as UTF-16 but is not valid as that", name));
  }
}

std::string to_utf8(std::string bytes, std::string_view name) {
  // Without a byte-order mark, UTF-16 shows in the zero half of a first ASCII character.
  const bool long_enough = bytes.size() >= 2;
  if (bytes.starts_with("\xFF\xFE") || (long_enough && bytes[0] != 0 && bytes[1] == 0)) {
    return from_utf16(bytes, false, name);
  }
  if (bytes.starts_with("\xFE\xFF") || (long_enough && bytes[0] == 0 && bytes[1] != 0)) {
    return from_utf16(bytes, true, name);
  }
  return bytes;
}

// In place, since a log may take much of the memory.
std::string decoded(std::string bytes, std::string_view name) {
  std::string text = to_utf8(std::move(bytes), name);
  if (const std::size_t zero = text.find('\0'); zero != std::string::npos)
    throw Error(code::kBadText, fmt::format("{} is not text: byte {} is zero", name, zero));
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  std::size_t kept = std::min(text.find('\r'), text.size());
  for (std::size_t at = kept; at < text.size(); ++at) {
    if (text[at] == '\r' && text[at + 1] == '\n') continue;
    text[kept++] = text[at] == '\r' ? '\n' : text[at];
  }
  text.resize(kept);
  return text;
}

}  // namespace

std::string read_bytes(const Path& path, const Limits& limits) {
  constexpr std::size_t kChunk = 1U << 16U;
  InputFile file(path.string());
  note_read(path, limits);
  std::string bytes;
  for (std::size_t got = kChunk; got == kChunk;) {
    const std::size_t before = bytes.size();
    bytes.resize(before + kChunk);
    got = file.read(bytes.data() + before, kChunk);
    bytes.resize(before + got);
    if (bytes.size() > limits.max_bytes) {
      exceed_limit(path.string() + " holds too many bytes", "max_bytes", limits.max_bytes);
    }
  }
  return bytes;
}

std::string decode_text(std::string_view bytes, std::string_view name) {
  return decoded(std::string(bytes), name);
}

std::string read_text(const Path& path, const Limits& limits) {
  return decoded(read_bytes(path, limits), path.string());
}

bool is_file(const Path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored) && !is_folder(path);
}

bool is_folder(const Path& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

}  // namespace etforge
