#include "etforge/base/output/output_file.h"

#include <cerrno>
#include <optional>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <unistd.h>

#include "etforge/base/output/staging.h"

namespace etforge {
namespace {

namespace fs = std::filesystem;

// Follows symlinks to the file that is to be replaced, so that the symlinks survive. Returns
// nothing for a pipe, a device or a descriptor such as /dev/stdout, which cannot be replaced.
std::optional<Path> replaceable_file(Path path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  for (int links = 0; links < kMostLinks; ++links) {
    const fs::file_type type = fs::symlink_status(path, error).type();
    if (type == fs::file_type::regular || type == fs::file_type::not_found) return path;
    const Path folder = fs::canonical(fs::absolute(path, error).parent_path(), error);
    if (type != fs::file_type::symlink || folder.string().starts_with("/proc/")) break;
    path = folder / fs::read_symlink(path, error);
  }
  return std::nullopt;
}

}  // namespace

OutputFile::OutputFile(const Path& path, Path shown_as, Mode mode)
    : shown_as_(std::move(shown_as)),
      file_(::open(path.c_str(),
                   O_WRONLY | O_CREAT | O_CLOEXEC | (mode == Mode::kAppend ? O_APPEND : O_TRUNC),
                   mode == Mode::kExecutable ? 0777 : 0666)) {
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

void OutputFile::fail() const { fail_to_write(shown_as_, {errno, std::generic_category()}); }

void write_file(const Path& path, std::string_view bytes, const Path& shown_as, bool executable) {
  OutputFile file(path, shown_as,
                  executable ? OutputFile::Mode::kExecutable : OutputFile::Mode::kPlain);
  file.write(bytes);
  file.close();
}

void replace_file(const Path& path, std::string_view bytes) {
  const std::optional<Path> target = replaceable_file(path);
  if (!target) {
    write_file(path, bytes, path);
    return;
  }
  const Staging staging(target->parent_path(), target->filename().string(), path);
  const Path staged = staging.path() / "new";
  write_file(staged, bytes, path);
  std::error_code error;
  if (const fs::file_status earlier = fs::status(*target, error); !error)
    fs::permissions(staged, earlier.permissions(), error);
  fs::rename(staged, *target, error);
  if (error) fail_to_write(path, error);
}

}  // namespace etforge
