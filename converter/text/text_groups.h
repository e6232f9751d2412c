#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "etforge/converter/common/foreign.h"
#include "etforge/converter/text/text_file.h"

namespace etforge {

// The groups of a text workload's collectives, and the attributes that go with them.
class TextGroups {
 public:
  // The NPUs that a collective runs over.
  enum class Reach : std::uint8_t {
    kNobody,
    kAll,
    kFirstDimension,
    kOtherDimensions,
    kInner,           // A model-parallel group.
    kOuter,           // One NPU from each model-parallel group of a pipeline stage.
    kExperts,         // Adjacent members of a kOuter group.
    kExpertReplicas,  // One NPU from each kExperts group of a kOuter group.
  };
  // How a collective's node states its group.
  enum class Form : std::uint8_t { kNamed, kInvolvedDim, kOmitted };

  struct Settings {
    std::optional<std::uint64_t> model_parallel_npus;  // In place of the file's.
    Form form = Form::kNamed;
  };

  struct Entry {
    std::uint32_t link = 0;
    Rank size = 0;
    bool is_named = false;
    std::string extras;
  };

  // Adds groups to the only graph of `result`, and warnings to `result`.
  TextGroups(const ForeignText& file, const text_file::Workload& workload, const Settings& settings,
             const ForeignOptions& options, ForeignSet& result);

  // Returns the group for `reach`. Diagnostics point at `word`, the collective. Throws Error.
  const Entry& of(Reach reach, bool on_weights, std::string_view word);

 private:
  Entry make(Reach reach, bool on_weights, std::string_view word);
  Axis axis_of(Reach reach);
  std::vector<std::uint64_t> flags_of(Reach reach, const Axis& axis);
  const Shape& shape();
  Rank model_parallel_npus();
  Rank divide(Rank npus, const std::optional<text_file::Count>& by, std::string_view into) const;
  void warn(std::string_view word, std::string message, std::string hint);

  const ForeignText& file_;
  const text_file::Workload& workload_;
  Settings settings_;
  const ForeignOptions& options_;
  Diagnostics& warnings_;
  Rank num_npus_;
  LinkTable<Group> table_;
  std::map<std::pair<Reach, bool>, Entry> entries_;
  std::optional<Shape> shape_;
  Rank model_parallel_npus_ = 0;
};

}  // namespace etforge
