#include "etforge/converter/pytorch/records/record_scanner.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "etforge/converter/pytorch/records/json_repair.h"
#include "etforge/converter/pytorch/records/record_parser.h"

namespace etforge::pytorch {
namespace {

// Moves `at` past white space and `token`, if that is next.
bool take_token(std::string_view text, std::size_t& at, std::string_view token) {
  const std::size_t start = skip_space(text, at);
  if (!text.substr(start).starts_with(token)) return false;
  at = start + token.size();
  return true;
}

// The next place after `from` where a record surely starts, even if the one before is unfinished.
std::optional<std::size_t> next_record(std::string_view text, std::size_t from) {
  for (std::size_t at = text.find('{', from + 1); at != std::string_view::npos;
       at = text.find('{', at + 1)) {
    const char before = text[text.find_last_not_of(" \t", at - 1)];
    if ((before == '\n' || before == '\r' || before == ',' || before == '}') &&
        looks_like_record(text, at))
      return at;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::size_t> find_record_list(std::string_view text) {
  std::optional<std::size_t> first;
  for (const std::string_view key : {"\"traceEvents\"", "\"nodes\""}) {
    for (std::size_t at = text.find(key); at < first.value_or(text.size());
         at = text.find(key, at)) {
      at += key.size();
      if (take_token(text, at, ":") && take_token(text, at, "[")) first = at;
    }
  }
  return first;
}

bool looks_like_record(std::string_view text, std::size_t at) {
  constexpr std::size_t kLongestAttributeName = 64;
  ++at;
  for (const std::string_view key :
       {"\"ph\"", "\"id\"", "\"args\"", "\"attrs\"", "\"cat\"", "\"fw_parent\""}) {
    if (take_token(text, at, key)) return take_token(text, at, ":");
  }
  if (!take_token(text, at, "\"name\"") || !take_token(text, at, ":") ||
      !take_token(text, at, "\""))
    return false;
  // An attribute starts with a name too, and goes on with its type.
  const std::size_t length = text.substr(at, kLongestAttributeName).find('"');
  if (length == std::string_view::npos) return text.size() - at > kLongestAttributeName;
  at += length + 1;
  return take_token(text, at, ",") && take_token(text, at, "\"") && at + 2 < text.size() &&
         !take_token(text, at, "ty");
}

void RecordScanner::feed(std::string_view text, std::uint64_t offset) {
  if (pending_.empty()) offset_ = offset;
  pending_ += text;
  // Retry unfinished text only once it has doubled, which keeps the total time linear.
  if (pending_.size() >= retry_size_) scan(false);
}

void RecordScanner::scan(bool is_last) {
  file_.batches.emplace_back();
  next_sure_ = 0;
  for (at_ = 0;
       at_ < pending_.size() && (is_in_list_ ? scan_list(is_last) : scan_header(is_last));) {
  }
  pending_.erase(0, at_);
  offset_ += at_;
  retry_size_ = 2 * pending_.size();
}

// Caches next_record(), since a run of unrecognised records would each repeat the same search.
std::optional<std::size_t> RecordScanner::next_sure_record() {
  if (next_sure_ && *next_sure_ <= at_) next_sure_ = next_record(pending_, at_);
  return next_sure_;
}

// Each scan_ function returns false if it needs more text.
bool RecordScanner::scan_header(bool is_last) {
  const std::string_view rest = std::string_view(pending_).substr(at_);
  std::optional<std::size_t> list = find_record_list(rest);
  // Chrome's format allows the list of events alone.
  if (std::size_t at = 0; header_.empty() && take_token(rest, at, "[")) list = at;
  if (!list && !is_last) return false;
  header_ += rest.substr(0, list.value_or(rest.size()));
  at_ += list.value_or(rest.size());
  if (!list) return true;
  header_ += ']';
  if (!std::exchange(has_list_, true)) first_list_ = header_.size();
  is_in_list_ = has_comma_ = true;
  return true;
}

bool RecordScanner::scan_list(bool is_last) {
  at_ = skip_space(pending_, at_);
  if (at_ == pending_.size()) return true;
  const char c = pending_[at_];
  if (c == '{') return scan_record(is_last);
  if (c == ',' || c == ']') {
    has_comma_ = true;
    is_in_list_ = c == ',';
    ++at_;
    return true;
  }
  if (c == '}') {
    report(Count::kRepairedJson, offset_ + at_++, "has a stray brace, which was passed over");
    return true;
  }
  const std::optional<std::size_t> next = next_sure_record();
  if (!next && !is_last) return false;
  report(Count::kLostRecords, offset_ + at_, "has text that is no record, which was dropped");
  at_ = next.value_or(pending_.size());
  has_comma_ = true;
  return true;
}

bool RecordScanner::scan_record(bool is_last) {
  const std::optional<std::size_t> next = next_sure_record();
  const std::string_view text =
      std::string_view(pending_).substr(at_, next.value_or(pending_.size()) - at_);
  const std::uint64_t offset = offset_ + at_;
  std::optional<std::size_t> length = object_length(text);
  // A sound record may hold objects that look like records.
  if (!length && next)
    length = object_length(std::string_view(pending_).substr(at_, 2 * text.size() + (1U << 16U)));
  if (!length || !accept(std::string_view(pending_).substr(at_, *length))) {
    if (!next && !is_last) return false;
    const std::optional<Repaired> repaired = repair_object(text, false);
    if (repaired && accept(repaired->json)) {
      report(Count::kRepairedJson, offset + repaired->fault_offset,
             fmt::format("has {}, which was repaired", repaired->fault));
      length = repaired->length;
    } else {
      // The last record of a list is followed by the trailer, and that of a cut file by nothing.
      const std::size_t close = next ? std::string_view::npos : text.rfind("\n  ]");
      if (next || close != std::string_view::npos)
        report(Count::kLostRecords, offset,
               "has a record that is damaged beyond repair, which was dropped");
      at_ += std::min(close, text.size());
      has_comma_ = true;
      return true;
    }
  }
  if (!std::exchange(has_comma_, false))
    report(Count::kRepairedJson, offset, "has a missing comma, which was repaired");
  at_ += *length;
  return true;
}

bool RecordScanner::accept(std::string_view record) {
  if (!is_sound_json(record)) return false;
  array_.assign("[").append(record).append("]").append(kParserPadding, ' ');
  return parse_records({array_.data(), record.size() + 2}, options_, file_.batches.back());
}

void RecordScanner::finish() {
  scan(true);
  if (!has_list_) return;
  if (is_in_list_) {
    ++file_.statistics[Count::kCutFiles];
    file_.statistics.warn({code::kDamagedJson,
                           fmt::format("{} is cut short at byte {}; its complete records were kept",
                                       file_.path, offset_),
                           "stop the profiler and the observer before the process ends"});
  }
  read_header();
}

void RecordScanner::read_header() {
  const std::optional<Repaired> repaired = repair_object(header_, true);
  if (!repaired) return;
  file_.header = Json::parse(repaired->json, file_.path);
  if (repaired->fault.empty() || is_sound_json(header_)) return;
  const std::size_t at = repaired->fault_offset;
  report(Count::kRepairedJson, at < first_list_ ? at : offset_ - (header_.size() - at),
         fmt::format("has {}, which was repaired", repaired->fault));
}

void RecordScanner::report(Count count, std::uint64_t offset, std::string_view what) {
  constexpr std::uint64_t kMostNamed = 3;
  const std::uint64_t seen = ++file_.statistics[count];
  if (seen > kMostNamed) return;
  file_.statistics.warn(
      {.code = code::kDamagedJson,
       .message = fmt::format("{} at byte {} {}", file_.path, offset, what),
       .hint = seen == kMostNamed ? "further places in this file are only counted" : ""});
}

}  // namespace etforge::pytorch
