// Finds the groups that a call could be on, using only its own rank's recording.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "etforge/converter/pytorch/job/groups.h"

namespace etforge::pytorch {

using Members = std::vector<Rank>;

struct Candidate {
  const Members* members;  // Interned by GroupCandidates, so equal lists have the same address.
  std::string name;
  std::string description;
};

bool has_backend(const ListedGroup& group, bool is_gloo);

// Each `run` parameter is an index into the job's runs.
class GroupCandidates {
 public:
  explicit GroupCandidates(const Job& job);

  // Returns at least one candidate, and exactly one if the call identifies its group.
  std::vector<Candidate> of(Index run, const Call& call);
  bool fits(Index run, const Call& call, const Members& members) const;
  const std::vector<ListedGroup>& listed(Index run) const { return listed_[run]; }

 private:
  const Members* intern(Members members);
  const Members* members_of(const std::string& name, const std::vector<std::int64_t>& first,
                            std::optional<std::int64_t> size);
  std::vector<Candidate> fitting_groups(Index run, const Call& call);
  std::vector<Candidate> regular_groups(Index run, const Call& call);

  const Job& job_;
  std::vector<std::vector<ListedGroup>> listed_;  // By run.
  std::set<Members> lists_;
  const Members* world_ = nullptr;
  std::map<std::string, std::set<Rank>> users_;  // By group name.
};

}  // namespace etforge::pytorch
