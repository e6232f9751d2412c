#include "etforge/system/fabric/allocation.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "etforge/base/diagnostic.h"

namespace etforge {
namespace {

bool lists_its_npus(const Allotment& job) { return job.placement.kind == Placement::Kind::kListed; }

Rank ranks_per_machine(const Allotment& job, Rank machine_size) {
  return std::min(job.ranks_in_machine, machine_size);
}

std::uint64_t machines_needed(const Allotment& job, Rank machine_size) {
  return divide_up(job.ranks, ranks_per_machine(job, machine_size));
}

// Takes the job's machines out of `free`.
std::vector<Rank> take_machines(const Allotment& job, Rank machine_size, std::uint64_t seed,
                                std::vector<Rank>& free) {
  const auto count = static_cast<Rank>(machines_needed(job, machine_size));
  if (count > free.size())
    throw Error(code::kBadShape,
                fmt::format("`{}` needs {}, but the fabric has {} free", job.name,
                            count_of(count, "machine"), free.size()),
                "raise the scenario's `num_npus`, or the fabric's `npus`");
  const std::vector<Rank> chosen =
      job.placement.npus_for(count, static_cast<Rank>(free.size()), 1, seed);
  const Rank each = ranks_per_machine(job, machine_size);
  std::vector<Rank> npus(job.ranks);
  for (Rank rank = 0; rank < job.ranks; ++rank)
    npus[rank] = free[chosen[rank / each]] * machine_size + rank % each;
  constexpr Rank kTaken = ~Rank{0};
  for (const Rank index : chosen) free[index] = kTaken;
  std::erase(free, kTaken);
  return npus;
}

}  // namespace

std::uint64_t npus_needed(const std::vector<Allotment>& jobs, Rank machine_size) {
  std::set<Rank> listed;
  std::uint64_t machines = 0;
  for (const Allotment& job : jobs) {
    for (const Rank npu : job.placement.listed) listed.insert(npu / machine_size);
    if (!lists_its_npus(job)) machines += machines_needed(job, machine_size);
  }
  return machine_size * std::max<std::uint64_t>(machines + listed.size(),
                                                listed.empty() ? 0 : *listed.rbegin() + 1);
}

std::vector<std::vector<Rank>> allocate_npus(const std::vector<Allotment>& jobs,
                                             const Fabric& fabric, std::uint64_t seed) {
  std::vector<std::vector<Rank>> npus(jobs.size());
  std::map<Rank, std::size_t> job_on;
  std::vector<bool> is_used(divide_up(fabric.npus, fabric.machine_size));
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    if (!lists_its_npus(jobs[i])) continue;
    npus[i] = jobs[i].placement.npus_for(jobs[i].ranks, fabric.npus, fabric.machine_size, seed);
    for (const Rank npu : npus[i]) {
      if (const auto [first, is_new] = job_on.try_emplace(npu, i); !is_new)
        throw Error(code::kBadShape, fmt::format("both `{}` and `{}` are placed on NPU {}",
                                                 jobs[first->second].name, jobs[i].name, npu));
      is_used[npu / fabric.machine_size] = true;
    }
  }
  std::vector<Rank> free;
  for (Rank machine = 0; machine < fabric.npus / fabric.machine_size; ++machine) {
    if (!is_used[machine]) free.push_back(machine);
  }
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    if (!lists_its_npus(jobs[i])) npus[i] = take_machines(jobs[i], fabric.machine_size, seed, free);
  }
  return npus;
}

}  // namespace etforge
