// Reads the rows of a table of operators from YAML.
#include <algorithm>
#include <array>
#include <variant>

#include <fmt/format.h>

#include "etforge/base/suggest.h"
#include "etforge/base/yaml_file.h"
#include "etforge/converter/pytorch/records/operator_table.h"

namespace etforge::pytorch {
namespace {

using FormSet = unsigned;

template <typename... Forms>
constexpr FormSet set_of(Forms... forms) {
  return ((1U << static_cast<unsigned>(forms)) | ...);
}

constexpr FormSet kProducts = set_of(Form::kProduct, Form::kLinear, Form::kGroupedProduct);
constexpr FormSet kAttentions = set_of(Form::kAttention);
constexpr FormSet kRecurrents = set_of(Form::kRecurrent);
constexpr FormSet kWithPasses = kAttentions | kRecurrents | set_of(Form::kConvolution);
constexpr FormSet kFormulas = kProducts | kWithPasses;
constexpr FormSet kCalls = set_of(Form::kCall);

struct RowKey {
  std::string_view name;
  FormSet forms;  // The forms whose rows may have this key.
  std::variant<Place OperatorRow::*, std::vector<Place> OperatorRow::*, bool OperatorRow::*,
               std::optional<DataType> OperatorRow::*>
      member;
};

constexpr auto kRowKeys = std::to_array<RowKey>({
    {"inputs", kFormulas, &OperatorRow::inputs},
    {"dtype", kFormulas, &OperatorRow::dtype},
    {"backward", kWithPasses, &OperatorRow::is_backward},
    {"a", kProducts | kRecurrents, &OperatorRow::a},
    {"b", kProducts, &OperatorRow::b},
    {"result", set_of(Form::kProduct), &OperatorRow::result},
    {"columns", kProducts, &OperatorRow::columns},
    {"weights", kRecurrents, &OperatorRow::weights},
    {"q", kAttentions, &OperatorRow::q},
    {"heads_first", kAttentions, &OperatorRow::has_heads_first},
    {"top_left", kAttentions, &OperatorRow::is_top_left},
    {"causal", kAttentions, &OperatorRow::causal},
    {"window", kAttentions, &OperatorRow::window},
    {"window_keys", kAttentions, &OperatorRow::window_keys},
    {"offsets", kAttentions, &OperatorRow::offsets},
    {"longest", kAttentions, &OperatorRow::longest},
    {"cache", kAttentions, &OperatorRow::cache},
    {"input", kCalls, &OperatorRow::input},
    {"output", kCalls, &OperatorRow::output},
    {"group", kCalls, &OperatorRow::group},
    {"group_size", kCalls, &OperatorRow::group_size},
    {"members", kCalls, &OperatorRow::members},
    {"root", kCalls, &OperatorRow::partner},
    {"peer", kCalls, &OperatorRow::partner},
    {"uneven", kCalls, &OperatorRow::is_uneven},
});

// Each valid value of `is`, with the default row for it.
struct RowStarts {
  std::vector<std::string> words;
  std::vector<OperatorRow> rows;

  RowStarts() {
    add("product", {.form = Form::kProduct});
    add("linear", {.form = Form::kLinear});
    add("grouped_product", {.form = Form::kGroupedProduct});
    add("convolution", {.form = Form::kConvolution});
    add("recurrent", {.form = Form::kRecurrent});
    add("attention", {.form = Form::kAttention});
    add("unknown", {.form = Form::kUnknown});
    add("transfer", {.form = Form::kTransfer});
    add("host_transfer", {.form = Form::kHostTransfer});
    add("send", {.form = Form::kCall, .type = NodeType::kSend});
    add("recv", {.form = Form::kCall, .type = NodeType::kRecv});
    for (unsigned i = 0; i < kCollectiveKinds; ++i) {
      const auto kind = static_cast<CollectiveKind>(i);
      if (kind != CollectiveKind::kReduceScatterBlock)
        add(name_of(kind), {.form = Form::kCall, .kind = kind});
    }
    for (unsigned i = 0; i < kOperatorClasses; ++i) {
      const auto op = static_cast<OperatorClass>(i);
      if (!is_matrix(op)) add(name_of(op), {.op = op});
    }
  }

  void add(std::string_view word, OperatorRow row) {
    words.emplace_back(word);
    rows.push_back(std::move(row));
  }
};

// One value stands for a list of one.
std::vector<YAML::Node> items_of(const YAML::Node& value) {
  if (!value.IsSequence()) return {value};
  return {value.begin(), value.end()};
}

class RowReader {
 public:
  RowReader(std::string_view text, std::string_view name)
      : file_(text, name, code::kBadOperators) {}

  OperatorRows read() const {
    OperatorRows rows;
    for (const YamlFile::Entry& section : file_.entries(file_.root())) {
      const std::string& key = section.key.Scalar();
      const std::vector<std::string> sections = {"operators", "kernels"};
      if (std::ranges::count(sections, key) == 0)
        file_.fail(section.key, fmt::format("there is no section `{}`", key),
                   suggest_or_list(key, sections));
      if (!section.value.IsSequence() && !section.value.IsNull())
        file_.fail(section.key, fmt::format("`{}` should be a list of rows", key),
                   "start each row with `- `");
      const bool is_kernel = key == "kernels";
      for (const YAML::Node& row : section.value)
        (is_kernel ? rows.kernels : rows.operators).push_back(read_row(row, is_kernel));
    }
    return rows;
  }

 private:
  OperatorRow read_row(const YAML::Node& written, bool is_kernel) const {
    // With the keys that `<<` brings in.
    const std::vector<YamlFile::Entry> entries =
        written.IsMap() ? file_.entries(written) : std::vector<YamlFile::Entry>();
    const auto value_of = [&](std::string_view key) {
      for (const YamlFile::Entry& entry : entries) {
        if (entry.key.Scalar() == key) return entry.value;
      }
      file_.fail(written, "a row needs a `name`, and what it `is`",
                 "as in `- {name: mylib::matmul, is: product}`");
    };
    const YAML::Node word = value_of("is");
    OperatorRow row = start_row(word, is_kernel);
    for (const YAML::Node& name : items_of(value_of("name"))) row.names.push_back(name.Scalar());
    if (row.names.empty() || std::ranges::count(row.names, "") > 0)
      file_.fail(written, "this row has an empty name");
    for (const auto& [name, value] : entries) {
      if (name.Scalar() == "name" || name.Scalar() == "is") continue;
      const RowKey& key = find_key(name, row, word.Scalar(), is_kernel);
      if (value.IsNull()) file_.fail(name, fmt::format("`{}` has no value", key.name));
      std::visit([&](auto member) { read_value(value, row.*member); }, key.member);
    }
    check_row(row, written);
    return row;
  }

  OperatorRow start_row(const YAML::Node& word, bool is_kernel) const {
    const auto found = std::ranges::find(starts_.words, word.Scalar());
    if (found == starts_.words.end())
      file_.fail(word, fmt::format("`{}` is no kind of work or transfer", word.Scalar()),
                 suggest_or_list(word.Scalar(), starts_.words));
    const OperatorRow& row = starts_.rows[found - starts_.words.begin()];
    if (is_kernel && (set_of(row.form) & kFormulas) != 0)
      file_.fail(word, "a kernel has no recorded inputs, so its FLOPs cannot be worked out",
                 "put a row for the operator that launches it under `operators`");
    if (is_kernel && row.form == Form::kHostTransfer)
      file_.fail(word, "a kernel does not run on the host", "did you mean `transfer`?");
    return row;
  }

  const RowKey& find_key(const YAML::Node& name, const OperatorRow& row, std::string_view word,
                         bool is_kernel) const {
    std::vector<std::string> possible = {"name", "is"};
    for (const RowKey& key : kRowKeys) {
      if ((key.forms & set_of(row.form)) == 0 || (is_kernel && key.name != "group_size")) continue;
      if (key.name == name.Scalar()) return key;
      possible.emplace_back(key.name);
    }
    file_.fail(name,
               fmt::format("a row for {} that is `{}` has no key `{}`",
                           is_kernel ? "a kernel" : "an operator", word, name.Scalar()),
               suggest_or_list(name.Scalar(), possible));
  }

  void check_row(const OperatorRow& row, const YAML::Node& map) const {
    if (row.columns.size() > 2)
      file_.fail(map, "`columns` is an input, or an input and one of its dimensions");
    if (row.form == Form::kRecurrent && row.weights.empty())
      file_.fail(map, "a recurrent layer needs `weights`");
    if ((row.offsets == kNoPlace) != (row.longest == kNoPlace))
      file_.fail(map, "`offsets` and `longest` go together");
  }

  void read_value(const YAML::Node& value, Place& place) const {
    constexpr std::uint64_t kMostInputs = 1000;
    const std::optional<std::uint64_t> number = parse_unsigned(value.Scalar());
    if (value.Scalar() != "none" && (!number || *number > kMostInputs))
      file_.fail(value, "this should be a place among the inputs, counted from 0, or `none`");
    place = number.value_or(kNoPlace);
  }

  void read_value(const YAML::Node& value, std::vector<Place>& places) const {
    for (const YAML::Node& item : items_of(value)) read_value(item, places.emplace_back());
  }

  void read_value(const YAML::Node& value, bool& flag) const {
    if (!YAML::convert<bool>::decode(value, flag))
      file_.fail(value, "this should be true or false");
  }

  void read_value(const YAML::Node& value, std::optional<DataType>& dtype) const {
    dtype = find_by_name<DataType>(value.Scalar(), kDataTypes);
    if (dtype) return;
    std::vector<std::string> names(kDataTypes);
    for (unsigned i = 0; i < kDataTypes; ++i) names[i] = name_of(static_cast<DataType>(i));
    file_.fail(value, fmt::format("`{}` is no dtype", value.Scalar()),
               suggest_or_list(value.Scalar(), names));
  }

  YamlFile file_;
  RowStarts starts_;
};

}  // namespace

OperatorRows parse_operator_rows(std::string_view text, std::string_view name) {
  return RowReader(text, name).read();
}

}  // namespace etforge::pytorch
