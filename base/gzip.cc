#include "etforge/base/gzip.h"

#include <algorithm>
#include <new>

#define ZLIB_CONST
#include <zlib.h>

namespace etforge {

std::string gzipped(std::string_view bytes, int level) {
  constexpr int kGzipWindow = 15 + 16;
  constexpr int kMemoryLevel = 8;
  constexpr std::size_t kPiece = std::size_t{1} << 20U;  // zlib counts in 32 bits.
  z_stream stream{};
  if (deflateInit2(&stream, level, Z_DEFLATED, kGzipWindow, kMemoryLevel, Z_DEFAULT_STRATEGY) !=
      Z_OK)
    throw std::bad_alloc();
  std::string packed;
  std::string buffer(std::min(kPiece, bytes.size() + 64), '\0');
  for (int status = Z_OK; status == Z_OK;) {
    if (stream.avail_in == 0) {
      stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
      stream.avail_in = std::min(kPiece, bytes.size());
      bytes.remove_prefix(stream.avail_in);
    }
    stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream.avail_out = buffer.size();
    status = deflate(&stream, bytes.empty() ? Z_FINISH : Z_NO_FLUSH);
    packed.append(buffer, 0, buffer.size() - stream.avail_out);
  }
  deflateEnd(&stream);
  return packed;
}

}  // namespace etforge
