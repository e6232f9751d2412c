#include "etforge/serving/request_file.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <ranges>
#include <regex>
#include <unordered_map>

#include <fmt/format.h>

#include "etforge/base/cancellation.h"
#include "etforge/base/files.h"
#include "etforge/base/json.h"
#include "etforge/system/sheet.h"
#include "etforge/trace/duration.h"

namespace etforge::serving {
namespace {

// As plain_word() gives them.
using ColumnNames = std::array<std::string_view, 5>;
constexpr ColumnNames kInputColumns = {"inputtokens", "contexttokens", "numprefilltokens",
                                       "inputlength", "prompttokens"};
constexpr ColumnNames kOutputColumns = {"outputtokens", "generatedtokens", "numdecodetokens",
                                        "outputlength", "completiontokens"};
// Each with the nanoseconds of its unit. A `timestamp` is a date in a table, and in milliseconds in
// JSON.
constexpr auto kArrivalColumns =
    std::to_array<std::pair<std::string_view, double>>({{"arrivals", 1e9},
                                                        {"arrivedat", 1e9},
                                                        {"arrivalms", 1e6},
                                                        {"arrivalns", 1},
                                                        {"timestamps", 1e9},
                                                        {"timestampms", 1e6},
                                                        {"timestamp", 0}});

constexpr Tokens kTableBlock = 16;
constexpr Tokens kMooncakeBlock = 512;

[[noreturn]] void refuse_line(const Load& load, std::uint32_t line, std::string_view message,
                              std::string hint = {}) {
  throw Error(code::kBadRequests, fmt::format("{}, line {}: {}", load.file, line, message),
              std::move(hint));
}

std::uint32_t count_in(std::string_view text, std::string_view what, std::uint64_t least,
                       std::uint64_t most, const Load& load, std::uint32_t line) {
  const std::optional<std::uint64_t> count = parse_count(text);
  if (text.empty()) refuse_line(load, line, fmt::format("the {} is missing", what));
  if (!count || *count < least || *count > most)
    refuse_line(load, line,
                fmt::format("the {} must be a whole number from {} to {}, not `{}`", what, least,
                            format_count(most), text));
  return static_cast<std::uint32_t>(*count);
}

Request request_of(std::string_view input, std::string_view output, const Load& load,
                   std::uint32_t line) {
  return {.input_tokens = count_in(input, "number of input tokens", 1, kMostTokens, load, line),
          .output_tokens = count_in(output, "number of output tokens", 1, kMostTokens, load, line),
          .line = line,
          .first_id = static_cast<std::uint32_t>(load.prefix_ids.size())};
}

Nanoseconds time_in(std::string_view text, double unit, const Load& load, std::uint32_t line) {
  // This allows for times since 1970.
  constexpr double kLatest = 4e18;
  const double time = parse_double(text).value_or(-1) * unit;
  if (!(time >= 0 && time <= kLatest))
    refuse_line(load, line, fmt::format("`{}` is no time of arrival", text));
  return std::llround(time);
}

// From an ISO 8601 date and time, with or without a zone.
Nanoseconds date_in(const std::string& text, const Load& load, std::uint32_t line) {
  namespace chrono = std::chrono;
  static const std::regex form(R"((19[7-9]\d|20\d\d)-(\d\d)-(\d\d)[ T]([01]?\d|2[0-3]):([0-5]\d):)"
                               R"(([0-5]\d(?:\.\d{1,12})?)(?:Z|([-+]\d\d):?(\d\d))?)");
  std::smatch parts;
  const bool has_form = std::regex_match(text, parts, form);
  const auto part = [&](int i) { return parts[i].matched ? std::stoi(parts[i]) : 0; };
  const chrono::year_month_day date = chrono::year(part(1)) / part(2) / part(3);
  if (!has_form || !date.ok())
    refuse_line(load, line, fmt::format("`{}` is no date and time", text),
                "write it as in 2023-11-16 18:17:03.98, or give numbers in a column called "
                "arrival_s or arrival_ms");
  const int zone = 60 * part(7) + (parts[7].str().starts_with('-') ? -part(8) : part(8));
  const auto minute = chrono::sys_days(date) + chrono::minutes(60 * part(4) + part(5) - zone);
  return chrono::nanoseconds(minute.time_since_epoch()).count() +
         time_in(parts[6].str(), kNanosecondsPerSecond, load, line);
}

std::optional<std::size_t> find_column(const Sheet& sheet, const ColumnNames& names) {
  const auto is_one = [&](const std::string& column) {
    return std::ranges::count(names, column) > 0;
  };
  if (std::ranges::count_if(sheet.columns, is_one) > 1)
    throw Error(code::kBadRequests, sheet.name + " has two columns for the same length",
                "keep only one");
  const auto found = std::ranges::find_if(sheet.columns, is_one);
  if (found == sheet.columns.end()) return std::nullopt;
  return found - sheet.columns.begin();
}

// A file that has arrivals under another name must not be taken for one without.
void refuse_unknown_times(const std::vector<std::string>& columns, const Load& load) {
  for (const std::string& column : columns) {
    const std::string word = plain_word(column);
    // These are latencies that were measured.
    if (word.starts_with("timeto") || word.starts_with("timeper")) continue;
    for (const char* start : {"arriv", "time", "start", "date", "creat", "submi", "sentat",
                              "senttime", "sendtime", "requesttime"}) {
      if (word.starts_with(start))
        throw Error(code::kBadRequests,
                    fmt::format("`{}` in {} may be the arrival, but does not say its unit", column,
                                load.file),
                    "call it arrival_s, arrival_ms or arrival_ns, or leave it out");
    }
  }
}

struct ArrivalColumn {
  std::size_t index;
  double unit;  // As in kArrivalColumns.
};

// Of several, it takes the first in kArrivalColumns.
std::optional<ArrivalColumn> find_arrival_column(std::span<const std::string> names) {
  std::vector<std::string> words;
  std::ranges::transform(names, std::back_inserter(words), plain_word);
  for (const auto& [name, unit] : kArrivalColumns) {
    if (const auto found = std::ranges::find(words, name); found != words.end())
      return ArrivalColumn{static_cast<std::size_t>(found - words.begin()), unit};
  }
  return std::nullopt;
}

void read_arrivals(Sheet& sheet, Load& load) {
  const std::optional<ArrivalColumn> known = find_arrival_column(sheet.columns);
  load.has_arrivals = known.has_value();
  if (!known) {
    refuse_unknown_times(sheet.columns, load);
    return;
  }
  const auto [column, unit] = *known;
  if (unit > 0) sheet.normalise_numbers(column);
  for (std::size_t i = 0; i < sheet.rows.size(); ++i) {
    check_cancelled();
    const auto& [line, cells] = sheet.rows[i];
    load.requests[i].arrival =
        unit > 0 ? time_in(cells[column], unit, load, line) : date_in(cells[column], load, line);
  }
}

// A prompt's first blocks take the ids of the request that it shares them with.
void read_shared_prefixes(Sheet& sheet, const Limits& limits, Load& load) {
  const std::optional<std::size_t> length = sheet.find("shared_prefix_tokens");
  const std::optional<std::size_t> with = sheet.find("shared_with");
  if (length.has_value() != with.has_value())
    throw Error(code::kBadRequests,
                load.file + " has only one of the columns shared_prefix_tokens and shared_with");
  if (!length) return;
  sheet.normalise_counts(*length);
  sheet.normalise_counts(*with);
  load.prefix_block = kTableBlock;
  std::vector<PrefixId>& ids = load.prefix_ids;
  for (std::size_t i = 0; i < sheet.rows.size(); ++i) {
    const auto& [line, cells] = sheet.rows[i];
    Request& request = load.requests[i];
    request.first_id = ids.size();
    request.ids = request.input_tokens / kTableBlock;
    const std::size_t end = ids.size() + request.ids;
    if (end > std::min<std::uint64_t>(limits.max_total_nodes, UINT32_MAX))
      exceed_limit(load.file + " has too many blocks of prompts", "max_total_nodes",
                   limits.max_total_nodes);
    const Tokens shared = cells[*length].empty() ? 0
                                                 : count_in(cells[*length], "shared prefix", 0,
                                                            request.input_tokens, load, line);
    if (shared > 0) {
      if (i == 0) refuse_line(load, line, "the first request has no earlier one to share with");
      const Request& other =
          load.requests[count_in(cells[*with], "request in shared_with", 0, i - 1, load, line)];
      for (std::uint32_t k = 0; k < std::min(shared / kTableBlock, other.ids); ++k)
        ids.push_back(PrefixId{ids[other.first_id + k]});
    }
    while (ids.size() < end) ids.push_back(ids.size());
  }
}

// Where the first column holds free text, such as the prompt, a `#` may be a part of it.
void refuse_doubtful_comments(const Sheet& sheet, std::size_t input, std::size_t output,
                              const Load& load) {
  if (input == 0 || output == 0 || find_arrival_column(std::span(sheet.columns).first(1))) return;
  for (const auto& [line, cells] : sheet.commented_rows) {
    if (parse_count(cells[input]) && parse_count(cells[output]))
      refuse_line(load, line, "it starts with `#`, so it may be a request or a comment",
                  "put quotes around its first cell, or remove the line");
  }
}

// Whether a line of JSON lines holds a request, and not only blanks or a comment.
bool is_entry(std::string_view line) {
  line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
  return !line.empty() && !line.starts_with('#') && !line.starts_with("//");
}

// The first two characters, other than blanks, from the first entry on. They tell JSON from a
// table.
std::string opening_of(std::string_view text) {
  constexpr std::size_t kLength = 2;
  std::string opening;
  for (const auto part : std::views::split(text, '\n')) {
    if (!is_entry({part.begin(), part.end()})) continue;
    for (const char each : part) {
      if (each != ' ' && each != '\t') opening += each;
      if (opening.size() == kLength) return opening;
    }
  }
  return opening;
}

void read_request_table(std::string_view text, const Limits& limits, Load& load) {
  const auto is_header = [](const std::vector<std::string>& columns) {
    return std::ranges::find_first_of(columns, kInputColumns) != columns.end() &&
           std::ranges::find_first_of(columns, kOutputColumns) != columns.end();
  };
  std::optional<Sheet> sheet = Sheet::parse(text, load.file, is_header);
  if (!sheet)
    throw Error(code::kBadRequests, load.file + " has no header that names the lengths of requests",
                "give it the columns input_tokens and output_tokens, and perhaps arrival_s");
  const std::size_t input = *find_column(*sheet, kInputColumns);
  const std::size_t output = *find_column(*sheet, kOutputColumns);
  sheet->normalise_counts(input);
  sheet->normalise_counts(output);
  refuse_doubtful_comments(*sheet, input, output, load);
  for (const auto& [line, cells] : sheet->rows)
    load.requests.push_back(request_of(cells[input], cells[output], load, line));
  read_arrivals(*sheet, load);
  read_shared_prefixes(*sheet, limits, load);
}

Json object_in(std::string_view text, const Load& load, std::uint32_t line) {
  try {
    return Json::parse(text, load.file);
  } catch (const Error&) {
    refuse_line(load, line, "it is not valid JSON", "each line must be one whole object");
  }
}

std::optional<Nanoseconds> arrival_in(const Json& entry, const Load& load, std::uint32_t line) {
  constexpr double kMillisecond = 1e6;
  const bool is_first = load.requests.empty();
  const std::optional<ArrivalColumn> key = find_arrival_column(entry.keys());
  if (!key && is_first) refuse_unknown_times(entry.keys(), load);
  if (!key || entry.items()[key->index].is_null()) return std::nullopt;
  const std::string time = entry.items()[key->index].text();
  // As seconds since 1970, this is from 2001 to 2096.
  if (const double number = parse_double(time).value_or(0);
      is_first && key->unit == 0 && number >= 1e9 && number <= 4e9)
    refuse_line(load, line, fmt::format("the timestamp {} may be in seconds or milliseconds", time),
                "call it timestamp_s or timestamp_ms");
  return time_in(time, key->unit > 0 ? key->unit : kMillisecond, load, line);
}

void read_json_lines(std::string_view text, Load& load) {
  load.prefix_block = kMooncakeBlock;
  std::unordered_map<std::string, PrefixId> ids;
  std::uint32_t line = 0;
  for (const auto part : std::views::split(text, '\n')) {
    check_cancelled();
    ++line;
    const std::string_view content(part.begin(), part.end());
    if (!is_entry(content)) continue;
    const Json entry = object_in(content, load, line);
    const auto length = [&](const ColumnNames& names) {
      const auto found = std::ranges::find_first_of(entry.keys(), names, {}, plain_word);
      return found == entry.keys().end() ? "" : entry[*found].text();
    };
    Request request = request_of(length(kInputColumns), length(kOutputColumns), load, line);
    const std::optional<Nanoseconds> arrival = arrival_in(entry, load, line);
    if (load.requests.empty()) load.has_arrivals = arrival.has_value();
    if (load.has_arrivals != arrival.has_value())
      refuse_line(load, line, "either all requests have a timestamp, or none does");
    request.arrival = arrival.value_or(0);
    if (!entry["shared_with"].is_null())
      refuse_line(load, line, "only a table has `shared_with`", "in JSON lines, give `hash_ids`");
    const Json& hashes = entry["hash_ids"];
    if (!hashes.is_null() && hashes.kind() != Json::Kind::kArray)
      refuse_line(load, line, "hash_ids must be a list");
    // Only full blocks are ever reused.
    request.ids =
        std::min<std::size_t>(hashes.items().size(), request.input_tokens / kMooncakeBlock);
    for (const Json& hash : std::span(hashes.items()).first(request.ids)) {
      // With its parent in the key, an id that is used after two prefixes is two blocks.
      const bool is_first = load.prefix_ids.size() == request.first_id;
      const std::string key =
          is_first ? hash.text() : fmt::format("{} {}", load.prefix_ids.back(), hash.text());
      load.prefix_ids.push_back(ids.try_emplace(key, ids.size()).first->second);
    }
    load.requests.push_back(request);
  }
}

}  // namespace

Load read_request_file(const std::string& file, const Limits& limits) {
  const std::string text = read_text(file, limits);
  Load load{.file = file};
  try {
    const std::string opening = opening_of(text);
    if (opening == "[{")
      throw Error(code::kBadRequests, file + " is one JSON list, and not JSON lines",
                  "give each request a line of its own, as `jq -c '.[]'` does");
    if (opening.starts_with('{')) {
      read_json_lines(text, load);
    } else {
      read_request_table(text, limits, load);
    }
  } catch (Error& error) {
    if (error.diagnostic().code != code::kLimit) error.diagnostic().code = code::kBadRequests;
    throw;
  }
  if (load.requests.empty()) throw Error(code::kBadRequests, file + " has no requests");
  std::ranges::stable_sort(load.requests, {}, &Request::arrival);
  const Request first = load.requests[0];
  for (Request& request : load.requests) {
    request.arrival -= first.arrival;
    if (request.arrival > kLongestDuration)
      refuse_line(load, request.line,
                  fmt::format("it arrives over 100 days after the request on line {}", first.line));
  }
  return load;
}

}  // namespace etforge::serving
