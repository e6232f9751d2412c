#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "etforge/base/input_file.h"
#include "etforge/trace/wire.h"

namespace etforge {

// The length-prefixed messages of a file, through a small buffer.
class MessageStream {
 public:
  MessageStream(const std::string& path, std::uint64_t longest_message)
      : file_(path), longest_message_(longest_message) {}

  // Valid until the next call; empty at the end of the file. Throws wire::Malformed.
  std::optional<std::string_view> next() {
    offset_ = consumed_;
    if (!fill(wire::kLongestVarint) && unread_.empty()) return std::nullopt;
    wire::Reader prefix(unread_);
    const std::uint64_t length = prefix.varint();
    if (length > longest_message_) throw wire::Malformed("a message is longer than --max_bytes");
    const std::size_t total = unread_.size() - prefix.rest().size() + length;
    if (!fill(total)) throw wire::Malformed("the file ends inside a message");
    const std::string_view message = unread_.substr(total - length, length);
    unread_.remove_prefix(total);
    consumed_ += total;
    return message;
  }

  // The offset to report in an error: the start of the latest message, unless blame() moved it.
  std::uint64_t offset() const { return offset_; }
  void blame(std::uint64_t offset) { offset_ = offset; }

  const std::string& path() const { return file_.path(); }
  bool is_gzip() const { return file_.is_gzip(); }
  double share_read() const {
    return static_cast<double>(consumed_) /
           static_cast<double>(std::max(file_.size_on_disk(), consumed_));
  }

 private:
  static constexpr std::size_t kChunk = 1U << 16U;

  // Buffers `wanted` bytes, or returns false. The buffer grows only as data really arrives.
  bool fill(std::size_t wanted) {
    while (unread_.size() < wanted) {
      const std::size_t kept = unread_.size();
      if (kept > 0) std::memmove(buffer_.data(), unread_.data(), kept);
      buffer_.resize(std::max({buffer_.size(), kChunk, 2 * kept}));
      const std::size_t got = file_.read(buffer_.data() + kept, buffer_.size() - kept);
      unread_ = {buffer_.data(), kept + got};
      if (got == 0) return false;
    }
    return true;
  }

  InputFile file_;
  std::uint64_t longest_message_;
  std::vector<char> buffer_;
  std::string_view unread_;
  std::uint64_t consumed_ = 0;
  std::uint64_t offset_ = 0;
};

}  // namespace etforge
