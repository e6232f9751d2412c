#include "etforge/cli/shared_flags.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <unistd.h>

#include "etforge/base/thousands.h"

namespace etforge::cli {
namespace {

struct LimitFlag {
  std::string_view name;
  std::uint64_t Limits::* limit;
  std::string_view help;
};

constexpr auto kLimitFlags = std::to_array<LimitFlag>({
    {"max_npus", &Limits::max_npus, "Limit on NPUs"},
    {"max_steps", &Limits::max_steps, "Limit on the steps of one rank's evaluation"},
    {"max_nodes", &Limits::max_nodes, "Limit on the nodes of one rank"},
    {"max_total_nodes", &Limits::max_total_nodes,
     "Limit on the nodes held for all classes of ranks"},
    {"max_call_depth", &Limits::max_call_depth, "Limit on nested calls"},
    {"max_bytes", &Limits::max_bytes, "Limit on the size of one text file, string or node"},
    {"max_memory", &Limits::max_memory,
     "Limit on the bytes that converting a recording holds (default: the machine's memory)"},
});

std::pair<std::string, std::string> split_setting(const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos || equals == 0) {
    throw Error(code::kUsage, fmt::format("--set takes NAME=VALUE, not `{}`", text),
                "as in --set layers=12");
  }
  return {text.substr(0, equals), text.substr(equals + 1)};
}

// These flags are short for keys of the system.
void add_imperfections(const Arguments& arguments, Settings& settings) {
  for (const char* flag : {"slow_rank", "slow_link"}) {
    for (const std::string& text : arguments.all(flag))
      settings.push_back(slow_part_setting(flag, text));
  }
  for (const char* key : {"jitter", "seed"}) {
    if (const std::optional<std::string> value = arguments.text(key))
      settings.emplace_back(fmt::format("system.{}", key), *value);
  }
}

}  // namespace

Flags with_input_flags(Flags own) {
  own.insert(
      own.end(),
      {
          {"set", "NAME=VALUE",
           "Set a parameter, a mesh axis, system.KEY or astra.KEY; repeatable"},
          {"num_npus", "N", "The number of NPUs"},
          {"dims", "8x4x2", "The network's shape, innermost first"},
          {"num_dims", "D", "The number of network dimensions, to be sized automatically"},
          {"system", "SYSTEM", "A bundled system, a system file, or a folder of ASTRA-sim files"},
          {"comm_group", "FILE",
           "The traces' group file, if it is not comm_group.json beside them"},
          {"step", "N", "Of a recorded run, only ProfilerStep#N"},
          {"operators", "FILE",
           "For a recorded run: rows for operators and kernels of your own; repeatable"},
          {"expand", "[KIND=]ALGORITHM",
           "Turn collectives into messages, as with ring or ring/direct:4; repeatable"},
          {"algorithms", "FILE", "A workload file with algorithms of your own; repeatable"},
          {"slow_rank", "RANKS=20%", "These ranks take so much longer to compute; repeatable"},
          {"slow_link", "DIM:RANKS=50%",
           "Their links in that dimension have so much of their bandwidth; repeatable"},
          {"jitter", "5%", "Each compute node takes up to so much longer"},
          {"seed", "N", "For --jitter"},
          {"no_fold", "", "Treat every rank apart; the result is the same, only slower"},
      });
  for (const LimitFlag& flag : kLimitFlags) own.push_back({flag.name, "N", flag.help});
  return own;
}

InputOptions input_options(const Arguments& arguments, Console& console) {
  InputOptions options{.system = arguments.text("system").value_or(""),
                       .group_file = arguments.text("comm_group"),
                       .step = arguments.number("step", 0),
                       .fold = !arguments.has("no_fold"),
                       .progress = console.progress("Reading")};
  options.limits.files = arguments.files();
  options.limits.max_memory = static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES)) *
                              static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
  for (const LimitFlag& flag : kLimitFlags) {
    // Node indices have 31 bits.
    const bool is_index = flag.limit == &Limits::max_nodes || flag.limit == &Limits::max_npus ||
                          flag.limit == &Limits::max_bytes;
    if (const auto value = arguments.number(flag.name, 1, is_index ? INT32_MAX : INT64_MAX))
      options.limits.*flag.limit = *value;
  }
  for (const std::string& setting : arguments.all("set"))
    options.settings.push_back(split_setting(setting));
  add_imperfections(arguments, options.settings);
  std::ranges::copy(arguments.all("expand"), std::back_inserter(options.expansions));
  std::ranges::copy(arguments.all("algorithms"), std::back_inserter(options.algorithm_files));
  std::ranges::copy(arguments.all("operators"), std::back_inserter(options.operator_files));
  if (const std::optional<std::uint64_t> count = arguments.number("num_npus", 1)) {
    if (*count > options.limits.max_npus)
      exceed_limit(count_of(*count, "NPU") + " are too many", "max_npus", options.limits.max_npus);
    options.num_npus = static_cast<Rank>(*count);
  }
  options.shape.num_dims = arguments.number("num_dims", 1, kMostDimensions);
  if (const std::optional<std::string> dims = arguments.text("dims"))
    options.shape.dims = Shape::parse(*dims);
  return options;
}

Input load_input(const Arguments& arguments, const InputOptions& options, Console& console) {
  const std::vector<std::string>& names = arguments.positional();
  if (names.empty()) throw Error(code::kUsage, "no INPUT was given");
  Input input = Input::load_all(names, options);
  report_loading(input, console);
  return input;
}

std::optional<RankSet> ranks_of(const Arguments& arguments, std::string_view flag) {
  const std::string text = arguments.text(flag).value_or("all");
  refuse_thousands_commas(text);
  std::optional<RankSet> ranks = RankSet::parse(text);
  if (!ranks && text != "all")
    throw Error(code::kUsage, fmt::format("--{} takes ranks, not `{}`", flag, text),
                "write `all`, or a list such as 0,8-11");
  return ranks;
}

void check_ranks(const std::optional<RankSet>& ranks, std::string_view flag, Rank num_npus) {
  if (ranks && ranks->highest() >= num_npus)
    throw Error(code::kUsage, fmt::format("--{} takes ranks among 0-{}, not {}", flag, num_npus - 1,
                                          ranks->highest()));
}

void report_loading(Input& input, Console& console) {
  for (const std::string& line : input.printed) console.note(line);
  if (console.mode().strict && !input.warnings.empty()) throw Error(input.warnings[0]);
  console.report(std::move(input.warnings));
}

}  // namespace etforge::cli
