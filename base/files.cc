#include "etforge/base/files.h"

#include <cerrno>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "etforge/base/input_file.h"

namespace etforge {
namespace {

void append_utf8(std::string& text, char32_t point) {
  if (point < 0x80) {
    text += static_cast<char>(point);
    return;
  }
  const unsigned tail = 1U + (point >= 0x800 ? 1U : 0U) + (point >= 0x10000 ? 1U : 0U);
  text += static_cast<char>((0xFF80U >> tail) | (point >> (6 * tail)));
  for (unsigned i = tail; i-- > 0;) text += static_cast<char>(0x80U | ((point >> (6 * i)) & 0x3FU));
}

std::string from_utf16(std::string_view bytes, bool big_endian, std::string_view name) {
  if (bytes.size() % 2 != 0) {
    throw Error(code::kBadText, fmt::format("{} is UTF-16 but ends inside a character", name));
  }
  const auto unit = [&](std::size_t at) {
    const auto high = static_cast<unsigned char>(bytes[big_endian ? at : at + 1]);
    const auto low = static_cast<unsigned char>(bytes[big_endian ? at + 1 : at]);
    return static_cast<char32_t>(high << 8U | low);
  };
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += 2) {
    char32_t point = unit(at);
    if ((point & 0xFC00U) == 0xD800U && at + 2 < bytes.size()) {
      at += 2;
      point = 0x10000 + ((point & 0x3FFU) << 10U) + (unit(at) & 0x3FFU);
    }
    append_utf8(text, point);
  }
  return text;
}

std::string to_utf8(std::string_view bytes, std::string_view name) {
  // Without a byte-order mark, UTF-16 shows in the zero half of a first ASCII character.
  const bool long_enough = bytes.size() >= 2;
  if (bytes.starts_with("\xFF\xFE") || (long_enough && bytes[0] != 0 && bytes[1] == 0)) {
    return from_utf16(bytes, false, name);
  }
  if (bytes.starts_with("\xFE\xFF") || (long_enough && bytes[0] == 0 && bytes[1] != 0)) {
    return from_utf16(bytes, true, name);
  }
  return std::string(bytes);
}

}  // namespace

std::string read_bytes(const Path& path, const Limits& limits) {
  constexpr std::size_t kChunk = 1U << 16U;
  InputFile file(path.string());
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
  const std::string raw = to_utf8(bytes, name);
  std::string text;
  text.reserve(raw.size());
  for (std::size_t at = raw.starts_with("\xEF\xBB\xBF") ? 3 : 0; at < raw.size(); ++at) {
    if (raw[at] == '\0') {
      throw Error(code::kBadText, fmt::format("{} is not text: byte {} is zero", name, at));
    }
    if (raw[at] == '\r' && raw[at + 1] == '\n') continue;
    text += raw[at] == '\r' ? '\n' : raw[at];
  }
  return text;
}

std::string read_text(const Path& path, const Limits& limits) {
  return decode_text(read_bytes(path, limits), path.string());
}

OutputFile::OutputFile(const Path& path, Path shown_as, bool executable)
    : shown_as_(std::move(shown_as)),
      file_(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC,
                   executable ? 0777 : 0666)) {
  if (file_ < 0) fail();
}

OutputFile::~OutputFile() {
  if (file_ >= 0) ::close(file_);
}

void OutputFile::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = ::write(file_, bytes.data(), bytes.size());
    if (written >= 0) bytes.remove_prefix(static_cast<std::size_t>(written));
    if (written < 0 && errno != EINTR) fail();
  }
}

void OutputFile::close() {
  if (::close(std::exchange(file_, -1)) != 0) fail();
}

void OutputFile::fail() const {
  const std::string cause = std::generic_category().message(errno);
  throw Error(code::kWriteFailed, fmt::format("cannot write {}: {}", shown_as_.string(), cause));
}

void write_file(const Path& path, std::string_view bytes, const Path& shown_as, bool executable) {
  OutputFile file(path, shown_as, executable);
  file.write(bytes);
  file.close();
}

void replace_file(const Path& path, std::string_view bytes) {
  std::error_code error;
  // A pipe or a device cannot be replaced, and a link should stay one.
  const auto type = std::filesystem::symlink_status(path, error).type();
  if (type != std::filesystem::file_type::regular &&
      type != std::filesystem::file_type::not_found) {
    write_file(path, bytes, path);
    return;
  }
  const Path staged =
      path.parent_path() / fmt::format(".{}.{}.partial", path.filename().string(), ::getpid());
  try {
    write_file(staged, bytes, path);
  } catch (const Error&) {
    std::filesystem::remove(staged, error);
    throw;
  }
  std::filesystem::rename(staged, path, error);
  if (error)
    throw Error(code::kWriteFailed,
                fmt::format("cannot write {}: {}", path.string(), error.message()));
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
