#include "etforge/base/input_file.h"

#include <algorithm>
#include <cerrno>
#include <system_error>

#include <sys/stat.h>
#include <zlib.h>

#include "etforge/base/diagnostic.h"

namespace etforge {
namespace {

[[noreturn]] void fail(const std::string& path, const std::string& reason) {
  throw Error(code::kReadFailed, "cannot read " + path + ": " + reason);
}

}  // namespace

InputFile::InputFile(std::string path) : path_(std::move(path)) {
  struct stat status{};
  if (::stat(path_.c_str(), &status) == 0) {
    if (S_ISDIR(status.st_mode)) fail(path_, "it is a folder");
    size_on_disk_ = static_cast<std::uint64_t>(status.st_size);
  }
  file_ = gzopen(path_.c_str(), "rbe");
  if (!file_) fail(path_, std::generic_category().message(errno));
}

InputFile::~InputFile() { gzclose(file_); }

std::size_t InputFile::read(char* buffer, std::size_t size) {
  const std::size_t got = gzfread(buffer, 1, size, file_);
  refuse_bomb(got);
  if (got == size) return got;
  int status = Z_OK;
  gzerror(file_, &status);
  if (status == Z_ERRNO) fail(path_, std::generic_category().message(errno));
  if (status == Z_BUF_ERROR && allows_cut_) return got;
  if (status == Z_BUF_ERROR) fail(path_, "its gzip data is cut short");
  if (status != Z_OK) fail(path_, "its gzip data is damaged");
  return got;
}

void InputFile::refuse_bomb(std::size_t got) {
  // Traces compress by a factor of up to about 50, but a run of one byte compresses by 1,000.
  constexpr std::uint64_t kHarmless = 256U << 20U;
  constexpr std::uint64_t kMostPacking = 250;
  unpacked_ += got;
  if (unpacked_ <= kHarmless || size_on_disk_ == 0 || unpacked_ / kMostPacking <= read_on_disk())
    return;
  throw Error(code::kLimit,
              path_ + " unpacks to more than " + std::to_string(kMostPacking) + " times its size",
              "if that is intended, unpack it first");
}

std::uint64_t InputFile::read_on_disk() const {
  return static_cast<std::uint64_t>(std::max<z_off_t>(gzoffset(file_), 0));
}

bool InputFile::is_gzip() const { return gzdirect(file_) == 0; }

}  // namespace etforge
