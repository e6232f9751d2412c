// Recognises recordings by the first bytes of their files.
#include <algorithm>
#include <utility>

#include "etforge/base/files.h"
#include "etforge/base/parallel.h"
#include "etforge/converter/pytorch/recording.h"
#include "etforge/trace/io/rank_files.h"

namespace etforge {
namespace {

// A recording is a host, Kineto or linked trace, plain or gzipped. A file that is named as JSON but
// is empty or cannot be read may have been one.
enum class Content : std::uint8_t { kOther, kRecording, kLost, kTimeline };

bool starts_recording(const std::string& start) {
  const std::size_t first = start.find_first_not_of(" \t\r\n");
  const auto has = [&](std::string_view key) { return start.find(key) != std::string::npos; };
  if (first == std::string::npos || (start[first] != '{' && start[first] != '[')) return false;
  if (start[first] == '[') return has("\"ph\"") && has("\"cat\"");
  const bool is_host = has("\"nodes\"") &&
                       (has("\"rf_id\"") || has("\"start_ts\"") || has("-chakra.")) &&
                       !has("\"int64Val\"") && !has("\"uint64Val\"");
  return is_host || has("\"traceEvents\"") || has("\"deviceProperties\"");
}

bool has_json_suffix(const Path& file) {
  return (file.extension() == ".gz" ? file.stem() : file).extension() == ".json";
}

Content content_of(const Path& file) {
  constexpr std::size_t kSample = 1U << 16U;
  std::error_code ignored;
  if (has_trace_suffix(file) || !std::filesystem::is_regular_file(file, ignored))
    return Content::kOther;
  const Content if_blank = has_json_suffix(file) ? Content::kLost : Content::kOther;
  try {
    const std::string start = read_start(file, kSample);
    if (start.empty()) return if_blank;
    if (start.starts_with(kTimelineStart)) return Content::kTimeline;
    return starts_recording(start) ? Content::kRecording : Content::kOther;
  } catch (const Error&) {
    return if_blank;
  }
}

// Returns a folder's entries, or just `path` if it is a file.
std::vector<Path> entries_of(const Path& path) {
  if (!is_folder(path)) return {path};
  std::error_code ignored;
  return {std::filesystem::directory_iterator(path, ignored), {}};
}

}  // namespace

std::vector<Path> find_recordings(const Path& input) {
  std::vector<Path> candidates = entries_of(input);
  // Each rank, or each kind of trace, may have a folder of its own.
  const auto is_json = [](const Path& file) {
    return has_json_suffix(file) && content_of(file) != Content::kTimeline;
  };
  if (std::ranges::none_of(candidates, is_json)) {
    for (const Path& entry : std::exchange(candidates, {}))
      std::ranges::copy(entries_of(entry), std::back_inserter(candidates));
  }
  std::ranges::sort(candidates);
  std::vector<Content> contents(candidates.size());
  parallel_for(candidates.size(), [&](std::size_t i) { contents[i] = content_of(candidates[i]); });
  std::vector<Path> files;
  if (std::ranges::count(contents, Content::kRecording) == 0) return files;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    if (contents[i] == Content::kRecording || contents[i] == Content::kLost)
      files.push_back(candidates[i]);
  }
  return files;
}

}  // namespace etforge
