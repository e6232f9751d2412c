#include "etforge/base/file_log.h"

#include <fmt/format.h>

namespace etforge {
namespace {

void refuse_if_same(const Path& input, const Path& output) {
  std::error_code ignored;
  if (!std::filesystem::equivalent(input, output, ignored)) return;
  throw Error(code::kForeignFile,
              fmt::format("{} is an input, and would be replaced", output.string()),
              "give the output another name");
}

}  // namespace

void FileLog::note_read(const Path& file) {
  if (outer_) outer_->note_read(file);
  const std::scoped_lock lock(mutex_);
  for (const Path& output : outputs_) refuse_if_same(file, output);
  read_.insert(file.string());
}

void FileLog::note_output(const Path& file) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(file, ignored)) return;
  const std::scoped_lock lock(mutex_);
  for (const std::string& input : read_) refuse_if_same(input, file);
  outputs_.push_back(file);
}

std::vector<Path> FileLog::files_read() const {
  const std::scoped_lock lock(mutex_);
  return {read_.begin(), read_.end()};
}

void note_read(const Path& file, const Limits& limits) {
  if (limits.files) limits.files->note_read(file);
}

Limits without_log(Limits limits) {
  limits.files = nullptr;
  return limits;
}

}  // namespace etforge
