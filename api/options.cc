#include "etforge/api/options.h"

#include <algorithm>

#include <fmt/format.h>

#include "etforge/base/suggest.h"
#include "etforge/base/units.h"

namespace etforge::api {
namespace {

template <typename Member>
std::uint64_t checked(const Option& option, const Bounded<Member>& bounds, Number value,
                      const std::string& text) {
  if (value && *value >= bounds.least && *value <= bounds.most) return *value;
  const std::string range = bounds.most == INT64_MAX
                                ? fmt::format("of at least {}", bounds.least)
                                : fmt::format("from {} to {}", bounds.least, bounds.most);
  throw Error(code::kUsage,
              fmt::format("--{} takes a whole number {}, not `{}`", option.name, range, text));
}

[[noreturn]] void refuse_share(const Option& option, const std::string& text) {
  throw Error(code::kUsage,
              fmt::format("--{} takes a percentage such as 2%, not `{}`", option.name, text));
}

struct Setter {
  const Option& option;
  const std::string& text;

  void operator()(bool* member) const { *member = true; }
  void operator()(Texts* member) const { member->push_back(text); }

  void operator()(Text* member) const {
    if (option.writes == Writes::kYes && member->value_or(text) != text) {
      throw Error(
          code::kUsage,
          fmt::format("--{} names both {} and {}, but takes only one", option.name, **member, text),
          "run the command once for each");
    }
    *member = text;
  }

  void operator()(Settings* member) const {
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos || equals == 0) {
      throw Error(code::kUsage, fmt::format("--{} takes NAME=VALUE, not `{}`", option.name, text),
                  fmt::format("as in --{} layers=12", option.name));
    }
    member->emplace_back(text.substr(0, equals), text.substr(equals + 1));
  }

  void operator()(Share* member) const {
    // A bare 0.02 could be meant either way.
    const std::optional<double> percent = text == "0" ? 0 : parse_percent(text);
    if (!(percent >= 0)) refuse_share(option, text);
    *member = *percent / 100;
  }

  template <typename Member>
  void operator()(const Bounded<Member>& bounds) const {
    *bounds.member = checked(option, bounds, parse_count(text), text);
  }
};

struct Checker {
  const Option& option;

  void operator()(const void* /*member*/) const {}
  void operator()(Share* member) const {
    if (!(member->value_or(0) >= 0)) refuse_share(option, fmt::format("{}%", 100 * **member));
  }
  template <typename Member>
  void operator()(const Bounded<Member>& bounds) const {
    if (const Number value = *bounds.member) checked(option, bounds, value, std::to_string(*value));
  }
};

struct Speller {
  Texts operator()(const bool* member) const { return *member ? Texts{""} : Texts(); }
  Texts operator()(const Text* member) const { return *member ? Texts{**member} : Texts(); }
  Texts operator()(const Texts* member) const { return *member; }
  Texts operator()(const Share* member) const {
    return *member ? Texts{fmt::format("{}%", 100 * **member)} : Texts();
  }
  Texts operator()(const Settings* member) const {
    Texts texts;
    for (const auto& [name, value] : *member) texts.push_back(fmt::format("{}={}", name, value));
    return texts;
  }
  template <typename Member>
  Texts operator()(const Bounded<Member>& bounds) const {
    const Number value = *bounds.member;
    return value ? Texts{std::to_string(*value)} : Texts();
  }
};

struct IsGiven {
  template <typename Member>
  bool operator()(Member* member) const {
    return *member != Member();
  }
  template <typename Member>
  bool operator()(const Bounded<Member>& bounds) const {
    return (*this)(bounds.member);
  }
};

}  // namespace

void Option::set(const std::string& text) const { std::visit(Setter{*this, text}, destination); }

void Option::check() const { std::visit(Checker{*this}, destination); }

bool Option::is_given() const { return std::visit(IsGiven(), destination); }

Texts Option::texts() const { return std::visit(Speller(), destination); }

bool Option::is_repeatable() const {
  return std::holds_alternative<Texts*>(destination) ||
         std::holds_alternative<Settings*>(destination);
}

const void* Option::text_member() const {
  if (Texts* const* several = std::get_if<Texts*>(&destination)) return *several;
  Text* const* single = std::get_if<Text*>(&destination);
  return single ? *single : nullptr;
}

Options joined(std::initializer_list<Options> parts) {
  Options all;
  for (const Options& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

bool has_option(const Options& options, std::string_view name) {
  return std::ranges::count(options, name, &Option::name) > 0;
}

const Option& find_option(const Options& options, const std::string& name) {
  const auto found = std::ranges::find(options, name, &Option::name);
  if (found != options.end()) return *found;
  Texts names;
  for (const Option& option : options) names.emplace_back(option.name);
  throw Error(code::kUsage, fmt::format("there is no option `{}`", name), suggest(name, names));
}

Options options_of(Limits& limits) {
  // Node indices have 31 bits.
  return {{"max_npus", "N", "Limit on NPUs", Bounded{&limits.max_npus, 1, INT32_MAX}},
          {"max_steps", "N", "Limit on the steps of one rank's evaluation",
           Bounded{&limits.max_steps, 1}},
          {"max_nodes", "N", "Limit on the nodes of one rank",
           Bounded{&limits.max_nodes, 1, INT32_MAX}},
          {"max_total_nodes", "N", "Limit on the nodes held for all classes of ranks",
           Bounded{&limits.max_total_nodes, 1}},
          {"max_call_depth", "N", "Limit on nested calls", Bounded{&limits.max_call_depth, 1}},
          {"max_bytes", "N", "Limit on the size of one text file, string or node",
           Bounded{&limits.max_bytes, 1, INT32_MAX}},
          {"max_memory", "N",
           "Limit on the bytes that a conversion or a workload's traces hold (default: the "
           "machine's memory)",
           Bounded{&limits.max_memory, 1}}};
}

}  // namespace etforge::api
