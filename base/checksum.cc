#include "etforge/base/checksum.h"

#include <array>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "etforge/base/input_file.h"

namespace etforge {

std::uint64_t checksum_of(std::string_view bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

std::optional<std::uint64_t> checksum_of_file(const Path& file) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(file, ignored)) return std::nullopt;
  try {
    InputFile input(file.string());
    RunningChecksum checksum;
    std::array<char, 1U << 16U> piece;
    while (const std::size_t size = input.read(piece.data(), piece.size()))
      checksum.add({piece.data(), size});
    return checksum.value();
  } catch (const Error&) {
    return std::nullopt;
  }
}

RunningChecksum::RunningChecksum() : state_(std::make_shared<XXH3_state_t>()) {
  XXH3_64bits_reset(static_cast<XXH3_state_t*>(state_.get()));
}

void RunningChecksum::add(std::string_view bytes) {
  XXH3_64bits_update(static_cast<XXH3_state_t*>(state_.get()), bytes.data(), bytes.size());
}

std::uint64_t RunningChecksum::value() const {
  return XXH3_64bits_digest(static_cast<const XXH3_state_t*>(state_.get()));
}

}  // namespace etforge
