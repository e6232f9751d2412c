#include "etforge/base/files.h"

#include <algorithm>
#include <system_error>

#include <fmt/format.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include "etforge/base/file_log.h"
#include "etforge/base/input_file.h"

namespace etforge {

static_assert(U_CHARSET_IS_UTF8, "ICU must take a file without a mark for UTF-8 in every locale");

ByteOrderMark byte_order_mark(std::string_view bytes) {
  ByteOrderMark mark;
  UErrorCode status = U_ZERO_ERROR;
  const std::string start(bytes.substr(0, 4));
  mark.encoding = ucnv_detectUnicodeSignature(start.data(), static_cast<int>(start.size()),
                                              &mark.size, &status);
  return mark;
}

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
  const ByteOrderMark mark = byte_order_mark(bytes);
  bytes.remove_prefix(mark.size);
  std::string text(mark.is_utf8() ? bytes : "");
  if (!mark.is_utf8()) {
    UErrorCode status = bytes.size() <= INT32_MAX ? U_ZERO_ERROR : U_INDEX_OUTOFBOUNDS_ERROR;
    const icu::LocalUConverterPointer from(ucnv_open(mark.encoding, &status));
    ucnv_setToUCallBack(from.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr,
                        &status);
    icu::UnicodeString(bytes.data(), static_cast<int>(bytes.size()), from.getAlias(), status)
        .toUTF8String(text);
    if (U_FAILURE(status))
      throw Error(code::kBadText,
                  fmt::format("{} starts as {}, but cannot be read as that", name, mark.encoding),
                  "save the file as UTF-8");
  }
  if (const std::size_t zero = text.find('\0'); zero != std::string::npos)
    throw Error(code::kBadText, fmt::format("{} is not text: byte {} is zero", name, zero),
                "UTF-16 needs a byte-order mark; if it is that, save the file as UTF-8");
  std::size_t kept = std::min(text.find('\r'), text.size());
  for (std::size_t at = kept; at < text.size(); ++at) {
    if (text[at] == '\r' && text[at + 1] == '\n') continue;
    text[kept++] = text[at] == '\r' ? '\n' : text[at];
  }
  text.resize(kept);
  return text;
}

std::string read_text(const Path& path, const Limits& limits) {
  return decode_text(read_bytes(path, limits), path.string());
}

std::string read_start(const Path& path, std::size_t bytes) {
  InputFile file(path.string());
  file.allow_cut();
  std::string start(bytes, '\0');
  start.resize(file.read(start.data(), start.size()));
  const auto [encoding, skipped] = byte_order_mark(start);
  std::string text;
  icu::UnicodeString(start.data() + skipped, static_cast<int>(start.size()) - skipped, encoding)
      .toUTF8String(text);
  std::erase(text, '\0');
  std::ranges::replace(text, '\r', '\n');
  return text;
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
