// The file is cut where a record seems to start, and the pieces are parsed in parallel as separate
// arrays. A piece's result is used only if the scanner, which follows in order, is between records
// at that cut. So a wrong cut costs time, but never changes what is read.
#include "etforge/converter/pytorch/records/record_reader.h"

#include <algorithm>
#include <cstring>

#include <fmt/format.h>

#include "etforge/base/files.h"
#include "etforge/base/input_file.h"
#include "etforge/base/parallel.h"
#include "etforge/converter/pytorch/records/json_repair.h"
#include "etforge/converter/pytorch/records/record_parser.h"
#include "etforge/converter/pytorch/records/record_scanner.h"

namespace etforge::pytorch {
namespace {

// Small enough that a piece and simdjson's index of it fit in a core's private cache.
constexpr std::size_t kPieceBytes = 1U << 17U;

struct Piece {
  std::vector<char> buffer;  // A spare byte, the text, and padding.
  std::size_t size = 0;
  std::uint64_t offset = 0;
  std::uint64_t bytes_on_disk = 0;
  bool is_framed = false;  // It starts and ends at a cut.
  std::optional<Batch> batch;

  std::string_view text() const { return {buffer.data() + 1, size}; }
};

// The last place where a record seems to start, after the `},` of another.
std::optional<std::size_t> last_cut(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  for (std::size_t at = text.rfind('{'); at != std::string_view::npos && at > 0;
       at = text.rfind('{', at - 1)) {
    const std::size_t comma = text.find_last_not_of(kSpace, at - 1);
    if (comma == std::string_view::npos || comma == 0 || text[comma] != ',') continue;
    const std::size_t brace = text.find_last_not_of(kSpace, comma - 1);
    if (brace != std::string_view::npos && text[brace] == '}' && looks_like_record(text, at))
      return at;
  }
  return std::nullopt;
}

class PieceSource {
 public:
  PieceSource(const std::string& path, const Limits& limits) : file_(path) {
    file_.allow_cut();
    rest_.resize(4);
    rest_.resize(file_.read(rest_.data(), rest_.size()));
    // Only UTF-8 is read in pieces. read_text() decodes the rest, or says why it is not text.
    const ByteOrderMark mark = byte_order_mark(rest_);
    is_at_end_ = !mark.is_utf8() || rest_.find('\0') != std::string::npos;
    offset_ = is_at_end_ ? 0 : mark.size;
    rest_ = is_at_end_ ? read_text(path, limits) : rest_.substr(offset_);
  }

  bool next(Piece& piece) {
    piece.buffer.resize(
        std::max(piece.buffer.size(), 1 + rest_.size() + kPieceBytes + kParserPadding));
    char* const data = piece.buffer.data() + 1;
    std::ranges::copy(rest_, data);
    const std::size_t got = is_at_end_ ? 0 : file_.read(data + rest_.size(), kPieceBytes);
    is_at_end_ = got < kPieceBytes;
    const std::string_view text(data, rest_.size() + got);

    std::optional<std::size_t> cut = has_list_ ? last_cut(text) : find_record_list(text);
    if (cut && !std::exchange(has_list_, true)) cut = skip_space(text, *cut);
    piece.size = cut.value_or(text.size());
    piece.offset = std::exchange(offset_, offset_ + piece.size);
    piece.bytes_on_disk = file_.read_on_disk() - std::exchange(read_on_disk_, file_.read_on_disk());
    piece.is_framed = std::exchange(is_at_cut_, cut.has_value()) && cut;
    rest_ = text.substr(piece.size);
    return !text.empty();
  }

 private:
  InputFile file_;
  std::string rest_;
  std::uint64_t offset_ = 0;
  std::uint64_t read_on_disk_ = 0;
  bool is_at_end_ = false;
  bool is_at_cut_ = false;
  bool has_list_ = false;
};

void parse_piece(Piece& piece, const ParseOptions& options) {
  piece.batch.reset();
  if (!piece.is_framed) return;
  const std::size_t comma = 1 + piece.text().rfind(',');
  piece.buffer[0] = '[';
  piece.buffer[comma] = ']';
  Batch& batch = piece.batch.emplace();
  if (parse_records({piece.buffer.data(), comma + 1}, options, batch)) {
    batch.nodes.shrink_to_fit();
    batch.events.shrink_to_fit();
  } else {
    piece.batch.reset();
  }
  piece.buffer[comma] = ',';
}

std::uint64_t memory_of(const Batch& batch) {
  return batch.text->bytes() + batch.nodes.capacity() * sizeof(HostNode) +
         batch.events.capacity() * sizeof(Event);
}

void count_passed_over(RecordedFile& file) {
  const PassedOver* first = nullptr;
  for (const Batch& batch : file.batches) {
    file.statistics[Count::kPythonFunctions] += batch.passed_over.python_functions;
    file.statistics[Count::kAsideEvents] += batch.passed_over.aside;
    file.statistics[Count::kUnknownEvents] += batch.passed_over.unknown;
    if (!first && batch.passed_over.unknown > 0) first = &batch.passed_over;
  }
  if (!first) return;
  constexpr std::size_t kMostShown = 60;
  file.statistics.warn(
      {code::kConversionLoss,
       fmt::format("dropped {} of no known kind from {}; the first is `{}`, of {}",
                   count_of(file.statistics[Count::kUnknownEvents], "timed event"), file.path,
                   first->unknown_name.substr(0, kMostShown),
                   first->unknown_category.empty()
                       ? "no category"
                       : fmt::format("the category `{}`", first->unknown_category))});
}

}  // namespace

RecordedFile read_records(const std::string& path, const RecordOptions& options) {
  RecordedFile file{.path = path};
  PieceSource source(path, options.limits);
  RecordScanner scanner(file, options.parse);
  std::vector<Piece> pieces(4 * thread_count());
  std::size_t counted = 0;
  const auto consume = [&](std::size_t index) {
    Piece& piece = pieces[index];
    if (piece.batch && scanner.is_between_records()) {
      file.batches.push_back(std::move(*piece.batch));
    } else {
      scanner.feed(piece.text(), piece.offset);
    }
    if (scanner.pending_bytes() > options.limits.max_bytes)
      exceed_limit(path + " has too long a record or header", "max_bytes",
                   options.limits.max_bytes);
    std::uint64_t kept = 0;
    for (; counted < file.batches.size(); ++counted) kept += memory_of(file.batches[counted]);
    if (options.on_piece) options.on_piece(piece.bytes_on_disk, kept);
  };
  run_pipeline(
      pieces.size(), [&](std::size_t index) { return source.next(pieces[index]); },
      [&](std::size_t index) { parse_piece(pieces[index], options.parse); }, consume);
  scanner.finish();

  // A trace that etforge linked has Kineto's own events, which say more than its nodes' times.
  const bool has_kineto_list = !file.header["traceEvents"].is_null();
  for (Batch& batch : file.batches) {
    if (has_kineto_list && !file.header["nodes"].is_null())
      std::erase_if(batch.events, [](const Event& event) { return event.node != kUnknown; });
    file.has_nodes = file.has_nodes || !batch.nodes.empty();
    file.has_events = file.has_events || !batch.events.empty();
    file.has_device_events |= batch.has_device_events;
  }
  count_passed_over(file);
  return file;
}

}  // namespace etforge::pytorch
