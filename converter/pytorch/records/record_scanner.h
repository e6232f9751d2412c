#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "etforge/converter/pytorch/records/records.h"

namespace etforge::pytorch {

// Just past the `[` that opens the first list of records in `text`.
std::optional<std::size_t> find_record_list(std::string_view text);

// Whether the `{` at `at` looks like the start of a record, and not of an object inside one.
bool looks_like_record(std::string_view text, std::size_t at);

// The slow, careful parser: it reads one record at a time, and repairs or drops damaged ones. It
// gets the header, the trailer, and the pieces that the fast parser rejected.
class RecordScanner {
 public:
  RecordScanner(RecordedFile& file, const ParseOptions& options) : file_(file), options_(options) {}

  // Whether a record would begin next. Only then may a piece bypass the scanner.
  bool is_between_records() const { return is_in_list_ && has_comma_ && pending_.empty(); }
  std::size_t pending_bytes() const { return pending_.size() + header_.size(); }

  // `text` starts at byte `offset` of the file.
  void feed(std::string_view text, std::uint64_t offset);
  // At the end of the file.
  void finish();

 private:
  void scan(bool is_last);
  std::optional<std::size_t> next_sure_record();
  bool scan_header(bool is_last);
  bool scan_list(bool is_last);
  bool scan_record(bool is_last);
  bool accept(std::string_view record);
  void read_header();
  void report(Count count, std::uint64_t offset, std::string_view what);

  RecordedFile& file_;
  ParseOptions options_;
  std::string pending_;
  std::uint64_t offset_ = 0;              // Of pending_.
  std::size_t at_ = 0;                    // In pending_.
  std::optional<std::size_t> next_sure_;  // In pending_; stale once at_ has reached it.
  std::size_t retry_size_ = 0;
  std::string header_;
  std::size_t first_list_ = 0;  // Where in `header_` the first list of records was cut out.
  bool has_list_ = false;
  bool is_in_list_ = false;
  bool has_comma_ = false;
  std::string array_;
};

}  // namespace etforge::pytorch
