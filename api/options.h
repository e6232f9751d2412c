// The members of requests by name. One table for each request gives the command line its flags and
// its help, Python its keywords, and every caller the same checks.
#pragma once

#include <string_view>
#include <variant>
#include <vector>

#include "etforge/api/api.h"

namespace etforge::api {

template <typename Member>
struct Bounded {
  Member* member;
  std::uint64_t least = 0;
  std::uint64_t most = INT64_MAX;
};
template <typename Member, typename... Bounds>
Bounded(Member*, Bounds...) -> Bounded<Member>;

enum class Writes : bool { kNo, kYes };

struct Option {
  std::string_view name;
  std::string_view value;  // What help calls its value; empty for a switch.
  std::string_view help;
  std::variant<bool*, Text*, Texts*, Settings*, Share*, Bounded<Number>, Bounded<std::uint64_t>>
      destination;
  Writes writes = Writes::kNo;  // Whether its value names an output.
  char letter = 0;

  // Stores the value that `text` spells, or adds it if the option is repeatable. A switch ignores
  // `text`. Throws Error with the code `usage`.
  void set(const std::string& text) const;
  // Throws the same if the member holds a number that set() would refuse.
  void check() const;
  // Whether the member differs from that of a new request.
  bool is_given() const;
  // The texts that set() would take to give the member its value.
  Texts texts() const;
  bool is_repeatable() const;
  // The member's address if it holds text, or else null. An option's older name has the same.
  const void* text_member() const;
};
using Options = std::vector<Option>;

Options joined(std::initializer_list<Options> parts);
bool has_option(const Options& options, std::string_view name);
// Throws Error with the code `usage` if there is none of that name.
const Option& find_option(const Options& options, const std::string& name);

// Each table points into its argument.
Options options_of(Job& job);
Options what_if_options(Job& job);
Options options_of(Limits& limits);
Options options_of(Timing& timing);
Options options_of(DrawnPart& drawn);
Options options_of(JobRequest& request);
Options options_of(FolderRequest& request);
Options options_of(VerifyRequest& request);
Options options_of(SimulateRequest& request);
Options options_of(ExplainRequest& request);
Options options_of(CompareRequest& request);
Options options_of(CalibrateRequest& request);
Options options_of(Serving& serving);
Options options_of(ServeRequest& request);
Options options_of(SweepRequest& request);
Options options_of(ExportRequest& request);
Options options_of(ReportRequest& request);
Options options_of(ProveRequest& request);
Options options_of(ListRequest& request);

}  // namespace etforge::api
