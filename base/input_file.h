#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

struct gzFile_s;

namespace etforge {

// Reads a file from start to end, unpacking it if its content is gzip. Throws Error.
class InputFile {
 public:
  explicit InputFile(std::string path);
  ~InputFile();
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  // Returns less than `size` only at the end of the file.
  std::size_t read(char* buffer, std::size_t size);

  // Treats truncated gzip data as the end of the file instead of as an error.
  void allow_cut() { allows_cut_ = true; }

  const std::string& path() const { return path_; }
  bool is_gzip() const;
  std::uint64_t read_on_disk() const;
  std::uint64_t size_on_disk() const { return size_on_disk_; }

 private:
  void refuse_bomb(std::size_t got);

  std::string path_;
  gzFile_s* file_ = nullptr;
  std::uint64_t size_on_disk_ = 0;
  std::uint64_t unpacked_ = 0;
  bool allows_cut_ = false;
};

}  // namespace etforge
