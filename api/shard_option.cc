#include "etforge/api/shard_option.h"

#include <cstdlib>

#include <fmt/format.h>

#include "etforge/base/units.h"

namespace etforge::api {
namespace {

using Place = std::pair<std::uint64_t, std::uint64_t>;  // Index and count.

std::optional<std::uint64_t> number_in_environment(const char* name) {
  const char* text = std::getenv(name);
  return text ? parse_unsigned(text) : std::nullopt;
}

// A batch script has SLURM_PROCID too, but only srun sets the count of its step.
std::optional<Place> place_in_launch() {
  for (const auto& [index_name, count_name] :
       {std::pair("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
        {"PMI_RANK", "PMI_SIZE"},
        {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}}) {
    const auto index = number_in_environment(index_name);
    const auto count = number_in_environment(count_name);
    if (index && count) return Place(*index, *count);
  }
  return std::nullopt;
}

std::optional<Place> place_in_array() {
  const auto id = number_in_environment("SLURM_ARRAY_TASK_ID");
  const auto count = number_in_environment("SLURM_ARRAY_TASK_COUNT");
  if (!id || !count) return std::nullopt;
  const std::uint64_t first = number_in_environment("SLURM_ARRAY_TASK_MIN").value_or(0);
  const std::uint64_t step =
      std::max<std::uint64_t>(number_in_environment("SLURM_ARRAY_TASK_STEP").value_or(1), 1);
  const std::uint64_t last = first + (*count - 1) * step;
  if (number_in_environment("SLURM_ARRAY_TASK_MAX").value_or(last) != last)
    throw Error(code::kUsage, "--shard auto needs a Slurm array without gaps",
                "give --shard $SLURM_ARRAY_TASK_ID/N");
  return Place((*id - first) / step, *count);
}

Place launcher_place() {
  const std::optional<Place> inner = place_in_launch();
  const std::optional<Place> outer = place_in_array();
  if (!inner && !outer)
    throw Error(code::kUsage, "--shard auto found neither mpirun, srun nor a Slurm array",
                "give --shard I/N");
  const auto [index, count] = inner.value_or(Place(0, 1));
  const auto [task, tasks] = outer.value_or(Place(0, 1));
  return {task * count + index, tasks * count};
}

}  // namespace

Shard shard_of(const Text& given) {
  constexpr std::uint64_t kMostShards = 1U << 20U;
  const std::string text = given.value_or("0/1");
  const std::size_t slash = text.find('/');
  const auto [index, count] =
      text == "auto" ? launcher_place()
                     : Place(parse_unsigned(text.substr(0, slash)).value_or(kMostShards),
                             parse_unsigned(text.substr(slash + 1)).value_or(0));
  if (index >= count || count > kMostShards)
    throw Error(code::kUsage,
                fmt::format("--shard takes I/N with I from 0 to N - 1, or auto, not `{}`", text));
  Shard shard{static_cast<std::uint32_t>(index), static_cast<std::uint32_t>(count)};
  const auto task = number_in_environment("SLURM_ARRAY_TASK_ID");
  if (text == "auto" && task && number_in_environment("SLURM_ARRAY_TASK_COUNT") == count &&
      number_in_environment("SLURM_ARRAY_TASK_STEP").value_or(1) <= 1)
    shard.first_task = static_cast<std::uint32_t>(*task - index);
  return shard;
}

}  // namespace etforge::api
