#include "etforge/base/output/shards.h"

#include <fmt/format.h>

#include "etforge/base/diagnostic_text.h"
#include "etforge/base/output/output_file.h"
#include "etforge/base/output/staging.h"
#include "etforge/base/units.h"

namespace etforge {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kJoining = ".joining";

Path parts_folder(const Path& folder) {
  std::error_code ignored;
  Path whole = fs::weakly_canonical(fs::absolute(folder, ignored), ignored);
  if (!whole.has_filename()) whole = whole.parent_path();
  return whole.concat(".shards");
}

std::vector<std::uint32_t> missing_parts(const Path& job, std::uint32_t count) {
  std::vector<std::uint32_t> missing;
  for (std::uint32_t index = 0; index < count; ++index) {
    if (!is_folder(job / std::to_string(index))) missing.push_back(index);
  }
  return missing;
}

// Returns the count from a job folder's name, "<16 hex digits>-of-<count>", or 0 for other names.
std::uint32_t shards_of(const Path& job) {
  constexpr std::size_t kDigits = 16;
  const std::string name = job.stem().string();
  if (name.size() <= kDigits || name.compare(kDigits, 4, "-of-") != 0) return 0;
  return static_cast<std::uint32_t>(parse_unsigned(name.substr(kDigits + 4)).value_or(0));
}

Path job_folder(const Path& folder, std::uint64_t job, std::uint32_t count) {
  return parts_folder(folder) / fmt::format("{:016x}-of-{}", job, count);
}

// A job array records its first task as an empty file, named by this prefix and the task's number.
constexpr std::string_view kFirstTask = "first-task-";

Shard as_repeated_task(const Path& folder, std::uint64_t job, const Shard& shard) {
  if (!shard.first_task) return shard;
  for (const std::string& name : entries_of(parts_folder(folder))) {
    const std::uint32_t count = shards_of(name);
    const Path waiting = job_folder(folder, job, count);
    for (const std::string& mark :
         count > shard.count ? entries_of(waiting) : std::vector<std::string>()) {
      if (!mark.starts_with(kFirstTask)) continue;
      const std::uint64_t first = parse_unsigned(mark.substr(kFirstTask.size())).value_or(0);
      if (first <= *shard.first_task && *shard.first_task + shard.count <= first + count)
        return {static_cast<std::uint32_t>(*shard.first_task + shard.index - first), count};
    }
  }
  return shard;
}

}  // namespace

ShardParts::ShardParts(const Path& folder, std::uint64_t job, Shard shard)
    : shard_(as_repeated_task(folder, job, shard)), job_(job_folder(folder, job, shard_.count)) {
  if (!shard_.first_task || shard_.count == 1) return;
  std::error_code ignored;
  fs::create_directories(job_, ignored);
  write_file(job_ / fmt::format("{}{}", kFirstTask, *shard_.first_task), "", job_);
}

std::vector<std::uint32_t> ShardParts::join(const Finish& finish) const {
  const std::vector<std::uint32_t> missing = missing_parts(job_, shard_.count);
  // If this shard's own part is gone, another process is already joining the parts.
  if (!missing.empty()) return is_folder(own_part()) ? missing : std::vector<std::uint32_t>();
  // Several processes may get here. Only the one whose rename succeeds joins the parts.
  const Path joining = Path(job_).concat(fmt::format("{}-{}", kJoining, shard_.index));
  std::error_code error;
  fs::remove_all(joining, error);
  fs::rename(job_, joining, error);
  if (error) return {};
  try {
    std::vector<Path> parts;
    parts.reserve(shard_.count);
    for (std::uint32_t index = 0; index < shard_.count; ++index)
      parts.push_back(joining / std::to_string(index));
    finish(parts);
  } catch (...) {
    fs::rename(joining, job_, error);
    throw;
  }
  // What other jobs left for this folder is now out of date.
  for (const auto& entry : fs::directory_iterator(job_.parent_path(), error)) {
    if (shards_of(entry.path()) > 0) fs::remove_all(entry.path(), error);
  }
  fs::remove(job_.parent_path(), error);
  return {};
}

std::optional<Diagnostic> find_missing_shards(const Path& folder) {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(parts_folder(folder), ignored)) {
    const std::uint32_t count = shards_of(entry.path());
    if (count == 0) continue;
    const std::vector<std::uint32_t> missing = missing_parts(entry.path(), count);
    return Diagnostic{
        code::kMissingShard,
        missing.empty()
            ? fmt::format("the {} of {} have not been joined", count_of(count, "shard"),
                          folder.string())
            : fmt::format("{} is being written in {}, and still lacks {} {}", folder.string(),
                          count_of(count, "shard"), missing.size() == 1 ? "shard" : "shards",
                          format_ranks(missing)),
        fmt::format("run those with the same command and --shard I/{}, or remove {}.shards", count,
                    folder.string())};
  }
  return std::nullopt;
}

}  // namespace etforge
