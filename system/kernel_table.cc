#include "etforge/system/kernel_table.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "etforge/base/ascii.h"
#include "etforge/base/settings.h"
#include "etforge/base/suggest.h"
#include "etforge/system/sheet.h"

namespace etforge {
namespace {

constexpr auto kKernelColumns = std::to_array<std::string_view>(
    {"operation", "device", "engine", "dtype", "kv_dtype", "m", "n", "k", "batch", "experts",
     "tokens", "heads", "kv_heads", "head_dim", "window", "causal", "pass"});
// Other names for those, as plain_word() gives them.
constexpr auto kOtherColumnNames =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"precision", "dtype"},
                                                                  {"datatype", "dtype"},
                                                                  {"gemmdtype", "dtype"},
                                                                  {"type", "dtype"},
                                                                  {"kvcachedtype", "kvdtype"},

                                                                  {"batchsize", "batch"},
                                                                  {"bs", "batch"},
                                                                  {"b", "batch"},
                                                                  {"numheads", "heads"},
                                                                  {"numkvheads", "kvheads"},
                                                                  {"numkeyvalueheads", "kvheads"},
                                                                  {"headsize", "headdim"},
                                                                  {"windowsize", "window"},
                                                                  {"iscausal", "causal"},
                                                                  {"direction", "pass"}});
// These bounds keep products of sizes, and rates, finite.
constexpr std::uint64_t kLargestKernelSize = INT32_MAX;
constexpr double kShortestKernel = 1e-3;
constexpr double kLongestKernel = 1e15;
constexpr double kLargestCache = 256 << 20;

// For a column such as "timeus" or "latencyms", returns its unit, which is empty for "time".
std::optional<std::string_view> unit_of_time_column(std::string_view column) {
  for (const std::string_view word : {"time", "latency", "duration"}) {
    if (!column.starts_with(word)) continue;
    const std::string_view unit = column.substr(word.size());
    if (unit.empty() || unit == "ns" || unit == "us" || unit == "ms" || unit == "s") return unit;
  }
  return std::nullopt;
}

bool is_time_column(const std::string& column) { return unit_of_time_column(column).has_value(); }

bool is_kernel_header(const std::vector<std::string>& columns) {
  return std::ranges::any_of(columns, is_time_column) &&
         std::ranges::any_of(columns, [](const std::string& column) {
           return column == "m" || column == "n" || column == "tokens" || column == "heads" ||
                  column == "bytes";
         });
}

std::optional<DataType> dtype_named(std::string_view word) {
  using enum DataType;
  constexpr auto kStarts =
      std::to_array<std::pair<std::string_view, DataType>>({{"bfloat16", kBf16},
                                                            {"float16", kFp16},
                                                            {"half", kFp16},
                                                            {"float32", kFp32},
                                                            {"float64", kFp64},
                                                            {"fp8", kFp8},
                                                            {"float8", kFp8},
                                                            {"mxfp8", kFp8},
                                                            {"nvfp4", kFp4},
                                                            {"mxfp4", kFp4},
                                                            {"float4", kFp4}});
  if (word.starts_with("torch")) word.remove_prefix(5);
  for (const auto& [start, dtype] : kStarts) {
    if (word.starts_with(start)) return dtype;
  }
  return find_by_name<DataType>(word, kDataTypes);
}

// Gives the sheet's columns, and the choices among them, their usual names.
void rename_columns(Sheet& sheet, Settings& choices) {
  for (const auto& [other, usual] : kOtherColumnNames) {
    const std::optional<std::size_t> at = sheet.find(other);
    if (!at || sheet.find(usual)) continue;
    sheet.columns[*at] = usual;
    for (auto& [column, value] : choices) {
      if (plain_word(column) == other) column = usual;
    }
  }
}

// Splits "gemm.tsv:device=H100,engine=vllm" into the file and the choices.
std::pair<Path, Settings> split_choices(const std::string& name) {
  const std::size_t colon = name.rfind(':');
  if (is_file(name) || colon == std::string::npos || name.find('=', colon) == std::string::npos)
    return {name, {}};
  Settings choices;
  for (const auto part : std::views::split(std::string_view(name).substr(colon + 1), ',')) {
    const std::string choice(part.begin(), part.end());
    const std::size_t equals = choice.find('=');
    if (equals == std::string::npos || equals + 1 == choice.size())
      throw Error(code::kUsage, fmt::format("--kernels {}: `{}` is no COLUMN=VALUE", name, choice));
    choices.emplace_back(choice.substr(0, equals), choice.substr(equals + 1));
  }
  return {name.substr(0, colon), std::move(choices)};
}

// Keeps the rows that have this value. If there is no such column, all rows get the value.
void choose_rows(const std::string& column, const std::string& value, Sheet& sheet) {
  const std::optional<std::size_t> at = sheet.find(column);
  if (!at) {
    if (std::ranges::count(kKernelColumns, plain_word(column), plain_word) == 0)
      throw Error(code::kUsage, fmt::format("{} has no column `{}`", sheet.name, column),
                  suggest_or_list(column, sheet.columns));
    sheet.columns.push_back(plain_word(column));
    for (Sheet::Row& row : sheet.rows) row.cells.push_back(value);
    return;
  }
  std::vector<std::string> others;
  std::erase_if(sheet.rows, [&, wanted = plain_word(value)](const Sheet::Row& row) {
    const std::string& cell = row.cells[*at];
    if (plain_word(cell) == wanted) return false;
    if (others.size() < 20 && std::ranges::count(others, cell) == 0) others.push_back(cell);
    return true;
  });
  if (sheet.rows.empty())
    throw Error(code::kUsage, fmt::format("{} has no row with {}={}", sheet.name, column, value),
                suggest_or_list(value, others));
}

// Recognises the published tables that time something other than one kernel.
std::optional<Diagnostic> find_other_subject(const Sheet& sheet) {
  if (sheet.find("m") || sheet.find("heads")) return std::nullopt;
  if (sheet.find("bytes"))
    return as_warning({code::kIgnoredFile,
                       sheet.name + " is not used: it times transfers, and only compute kernels "
                                    "are taken from a table",
                       "set the network's bandwidth, latency and efficiency, or fit them to a "
                       "recorded run with `etforge calibrate`"});
  if (sheet.find("ep") || sheet.find("routing"))
    return as_warning({code::kIgnoredFile,
                       sheet.name + " is not used: each row times a whole layer of experts, which "
                                    "is several kernels, and does not give their sizes",
                       "give each grouped product a row, with the columns experts, m, n, k and "
                       "time_us"});
  return std::nullopt;
}

class KernelRowReader {
 public:
  KernelRowReader(Sheet& sheet, KernelTable& table)
      : sheet_(sheet), table_(table), file_name_(plain_word(table.file.filename().string())) {
    for (const std::string_view column : kKernelColumns) {
      if (std::ranges::count(sheet.columns, plain_word(column)) > 1)
        throw Error(code::kBadSystem, fmt::format("{} has two columns `{}`", sheet.name, column));
      if (const std::optional<std::size_t> at = sheet.find(column)) places_[column] = *at;
    }
    if (std::ranges::count_if(sheet.columns, is_time_column) > 1)
      throw Error(code::kBadSystem, sheet.name + " has several columns of times", "keep only one");
    time_place_ = std::ranges::find_if(sheet.columns, is_time_column) - sheet.columns.begin();
    time_unit_ = *unit_of_time_column(sheet.columns[time_place_]);
    sheet.normalise_numbers(time_place_);
    for (const auto& [column, place] : places_) sheet.normalise_counts(place);
    for (std::size_t place = 0; place < sheet.columns.size(); ++place) {
      if (place != time_place_ && std::ranges::count(std::views::values(places_), place) == 0)
        unread_places_.push_back(place);
    }
  }

  void read(bool keeps_device) {
    for (const Sheet::Row& row : sheet_.rows) {
      row_ = &row;
      read_row(keeps_device);
    }
    if (table_.parts.empty())
      throw Error(code::kBadSystem, fmt::format("{} has no row that can be used{}", sheet_.name,
                                                left_out_ > 0 ? ": " + first_fault_ : ""));
    for (std::size_t i = 0; i < rows_.size(); ++i)
      table_.parts[i].series = std::make_shared<KernelSeries>(std::move(rows_[i]));
    if (left_out_ > 0)
      table_.warnings.push_back(as_warning(
          {code::kLeftOut, fmt::format("{} of {} cannot be used: {}", count_of(left_out_, "row"),
                                       sheet_.name, first_fault_)}));
  }

 private:
  void read_row(bool keeps_device) {
    const KernelKind kind = read_kind();
    std::string dtype = plain_word(cell("dtype"));
    std::string kv_dtype = is_attention(kind) ? plain_word(cell("kv_dtype")) : "";
    if (dtype.empty()) dtype = kv_dtype.empty() ? "bf16" : kv_dtype;
    if (kv_dtype.empty()) kv_dtype = dtype;
    const std::string& deciding = is_decode(kind) ? kv_dtype : dtype;
    const std::optional<DataType> type = dtype_named(deciding);
    const KernelShape shape = read_shape({kind, type.value_or(DataType::kBf16)});
    const std::optional<double> time = read_time();
    if (!type || !time) {
      if (left_out_++ == 0)
        first_fault_ = fmt::format("line {} has {}", row_->line,
                                   time ? "the unknown dtype `" + deciding + "`" : "no time");
      return;
    }

    KernelTable::Part labels{std::string(keeps_device ? cell("device") : ""),
                             std::string(cell("engine")),
                             dtype == kv_dtype ? dtype : dtype + "/" + kv_dtype, shape.family};
    const auto [known, is_new] = parts_.try_emplace(
        {labels.device, labels.engine, labels.precision, labels.family}, rows_.size());
    if (is_new) {
      table_.parts.push_back(std::move(labels));
      rows_.emplace_back();
    }
    rows_[known->second].push_back({shape.sizes, *time});
    compare_with_earlier_row(known->second, rows_[known->second].back());
    KernelTable::Part& part = table_.parts[known->second];
    const KernelWork work = shape.work();
    part.flop_rate = std::max(part.flop_rate, work.flops / *time);
    part.byte_rate = std::max(part.byte_rate, (work.bytes - kLargestCache) / *time);
  }

  // Rows of equal sizes count as repeats of one measurement, which a label may belie.
  void compare_with_earlier_row(std::size_t part, const KernelRow& measured) {
    constexpr double kMostNoise = 1.1;
    if (unread_places_.empty()) return;
    const auto [earlier, time] =
        first_rows_.try_emplace({part, measured.sizes}, row_, measured.time).first->second;
    if (std::max(time, measured.time) <= kMostNoise * std::min(time, measured.time)) return;
    const auto label = std::ranges::find_if(unread_places_, [&](std::size_t place) {
      const std::string& own = row_->cells[place];
      return own != earlier->cells[place] && std::ranges::any_of(own, ascii::is_letter) &&
             !parse_double(own);
    });
    if (label == unread_places_.end()) return;
    const std::string& column = sheet_.columns[*label];
    table_.warnings.push_back(as_warning(
        {code::kAssumed,
         fmt::format("lines {} and {} of {} differ in `{}`, but are taken for one kernel",
                     earlier->line, row_->line, sheet_.name, column),
         fmt::format("choose rows, as with --kernels {}:{}={}", sheet_.name, column,
                     row_->cells[*label])}));
    unread_places_.clear();  // One warning will do.
  }

  KernelKind read_kind() const {
    using enum KernelKind;
    if (const std::string_view given = cell("operation"); !given.empty()) {
      static const std::vector<std::string> names = all_names<KernelKind>(kKernelKinds);
      const auto found = std::ranges::find(names, plain_word(given), plain_word);
      if (found != names.end()) return static_cast<KernelKind>(found - names.begin());
      throw sheet_.error_at(*row_, fmt::format("there is no operation `{}`", given),
                            suggest_or_list(given, names));
    }
    if (cell("heads").empty() && (places_.contains("m") || !places_.contains("tokens")))
      return cell("experts").empty() ? kProduct : kGroupedProduct;
    const auto is_named = [&](const char* word) {
      return file_name_.find(word) != std::string::npos;
    };
    if (is_named("prefill") == is_named("decode"))
      throw Error(code::kBadSystem,
                  sheet_.name + " does not say whether it times attention's prefill or its decode",
                  fmt::format("put one of these words in its name, or give --kernels "
                              "{}:operation=prefill",
                              sheet_.name));
    if (is_named("mla") && cell("head_dim").empty())
      return is_named("decode") ? kLatentDecode : kLatentPrefill;
    return is_named("decode") ? kDecode : kPrefill;
  }

  KernelShape read_shape(KernelFamily family) const {
    if (!is_attention(family.kind)) {
      const double m = size("m");
      const double n = size("n");
      const double k = size("k");
      const bool is_grouped = family.kind == KernelKind::kGroupedProduct;
      return KernelShape::product(family, is_grouped ? size("experts") : size_or("batch", 1), m, n,
                                  k);
    }
    const std::string pass = plain_word(cell("pass"));
    family.is_backward = pass == "backward" || pass == "bwd";
    if (!pass.empty() && pass != "forward" && pass != "fwd" && !family.is_backward)
      throw wrong_cell("pass", "forward or backward");
    const std::optional<bool> is_causal = parse_boolean(cell("causal"));
    if (!is_causal && !cell("causal").empty()) throw wrong_cell("causal", "true or false");
    family.is_causal = is_causal.value_or(true);
    family.window = cell("window").empty() ? 0 : count("window", 0);
    const double tokens = size("tokens");
    const double heads = size("heads");
    const double kv_heads = size_or("kv_heads", heads);
    if (kv_heads > heads) throw wrong_cell("kv_heads", "at most `heads`");
    const double head_dim = is_latent(family.kind) ? 0 : size("head_dim");
    return KernelShape::attention(family, size_or("batch", 1), tokens, heads, kv_heads, head_dim);
  }

  // Empty for a measurement that is missing.
  std::optional<double> read_time() const {
    const std::string& text = row_->cells[time_place_];
    if (const std::string word = plain_word(text); word.empty() || word == "nan" || word == "na")
      return std::nullopt;
    const bool is_bare = parse_double(text).has_value();
    if (is_bare && time_unit_.empty())
      throw sheet_.error_at(*row_, fmt::format("the time `{}` has no unit", text),
                            "call the column time_us, time_ms, time_ns or time_s");
    const double time =
        parse_quantity(is_bare ? text + time_unit_ : text, measures::kTime).value_or(0);
    if (time >= kShortestKernel && time <= kLongestKernel) return time;
    throw sheet_.error_at(*row_, fmt::format("`{}` is no time that a kernel can take", text));
  }

  std::string_view cell(std::string_view column) const {
    const auto place = places_.find(column);
    return place == places_.end() ? std::string_view() : row_->cells[place->second];
  }

  std::uint64_t count(std::string_view column, std::uint64_t least) const {
    if (!places_.contains(column))
      throw Error(code::kBadSystem, fmt::format("{} has no column `{}`", sheet_.name, column),
                  "a product needs m, n and k, and attention needs tokens, heads and head_dim");
    const std::optional<std::uint64_t> value = parse_count(cell(column));
    if (value && *value >= least && *value <= kLargestKernelSize) return *value;
    throw wrong_cell(column, fmt::format("a whole number from {} to {}", least,
                                         format_count(kLargestKernelSize)));
  }
  double size(std::string_view column) const { return static_cast<double>(count(column, 1)); }
  double size_or(std::string_view column, double usual) const {
    return cell(column).empty() ? usual : size(column);
  }

  Error wrong_cell(std::string_view column, std::string_view expected) const {
    return sheet_.error_at(
        *row_, fmt::format("`{}` must be {}, but it is `{}`", column, expected, cell(column)));
  }

  const Sheet& sheet_;
  KernelTable& table_;
  std::string file_name_;
  std::map<std::string_view, std::size_t> places_;
  std::vector<std::size_t> unread_places_;
  // With its time, by its part and its sizes.
  std::map<std::pair<std::size_t, KernelSizes>, std::pair<const Sheet::Row*, double>> first_rows_;
  std::size_t time_place_ = 0;
  std::string time_unit_;
  const Sheet::Row* row_ = nullptr;
  // Each part's index in the table and in `rows_`.
  std::map<std::tuple<std::string, std::string, std::string, KernelFamily>, std::size_t> parts_;
  std::vector<std::vector<KernelRow>> rows_;
  std::size_t left_out_ = 0;
  std::string first_fault_;
};

}  // namespace

KernelSeries::KernelSeries(std::vector<KernelRow> measured)
    : least(measured.at(0).sizes), most(least) {
  std::ranges::sort(measured, {},
                    [](const KernelRow& row) { return std::tie(row.sizes, row.time); });
  for (auto first = measured.begin(); first != measured.end();) {
    const auto end =
        std::ranges::upper_bound(first, measured.end(), first->sizes, {}, &KernelRow::sizes);
    const std::ptrdiff_t count = end - first;
    rows.push_back({first->sizes, (first[(count - 1) / 2].time + first[count / 2].time) / 2});
    for (std::size_t d = 0; d < least.size(); ++d) {
      least[d] = std::min(least[d], first->sizes[d]);
      most[d] = std::max(most[d], first->sizes[d]);
    }
    first = end;
  }
}

bool beats_hardware(const KernelTable::Part& part, const Device& device) {
  constexpr double kBoost = 1.05;  // A short run may be clocked above the data sheet.
  const double peak = device.peak(part.family.dtype);
  return (peak > 0 && part.flop_rate > kBoost * peak) ||
         part.byte_rate > kBoost * device.memory_bandwidth;
}

std::shared_ptr<const KernelTable> KernelTable::read(const std::string& name,
                                                     const Limits& limits) {
  auto [file, choices] = split_choices(name);
  auto table = std::make_shared<KernelTable>(KernelTable{name, file, {file}});
  std::optional<Sheet> sheet =
      Sheet::parse(read_text(file, limits), file.string(), is_kernel_header);
  if (!sheet)
    throw Error(code::kBadSystem, file.string() + " has no header that names a time and sizes",
                "a table of kernels is TSV or CSV, with columns such as m, n, k and time_us");
  rename_columns(*sheet, choices);
  if (std::optional<Diagnostic> unusable = find_other_subject(*sheet)) {
    table->warnings.push_back(std::move(*unusable));
    return table;
  }
  // Rows whose device the user chose apply to any device.
  bool keeps_device = true;
  for (const auto& [column, value] : choices) {
    choose_rows(column, value, *sheet);
    keeps_device = keeps_device && plain_word(column) != "device";
  }
  KernelRowReader(*sheet, *table).read(keeps_device);
  return table;
}

}  // namespace etforge
