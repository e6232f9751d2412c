#include "etforge/converter/pytorch/record_parser.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>

#include <simdjson.h>

#include "etforge/converter/pytorch/python_text.h"
#include "etforge/trace/attribute.h"

namespace etforge::pytorch {
namespace {

namespace ondemand = simdjson::ondemand;
static_assert(kParserPadding >= simdjson::SIMDJSON_PADDING);

[[noreturn]] void reject_record() { throw simdjson::simdjson_error(simdjson::TAPE_ERROR); }

template <typename Visit>
void for_each_field(ondemand::value object, Visit visit) {
  for (ondemand::field field : object.get_object()) {
    const char* const key = field.key().raw();
    const char* end = key;
    while (*end != '"') ++end;
    visit(std::string_view(key, end), field.value());
  }
}

// A number's text, also if it is written as a string.
std::string_view scalar_text(ondemand::value& value) {
  std::string_view token = value.raw_json_token();
  if (token[0] == '"') return value.get_string().value();
  if (token[0] == ',' || token[0] == '}') reject_record();
  while (token.back() <= ' ' && token.size() > 1) token.remove_suffix(1);
  return token;
}

std::int64_t integer_of(ondemand::value& value) {
  const std::string_view text = scalar_text(value);
  std::int64_t number = kUnknown;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

// Old traces call a stream "stream 7". Any other name gets a number from its letters.
std::int64_t lane_number_of(ondemand::value& value) {
  std::string_view text = scalar_text(value);
  if (text.starts_with("stream ")) text.remove_prefix(7);
  std::int64_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc())
    return number;
  for (const char c : text) number = (number * 131 + c) % (std::int64_t{1} << 48U);
  return number;
}

// Microseconds since 1970 with three decimals have more digits than a double.
std::optional<Nanoseconds> time_of(ondemand::value& value) {
  constexpr std::int64_t kLatestMicrosecond = 4'000'000'000'000'000;
  const std::string_view text = scalar_text(value);
  const char* const end = text.data() + text.size();
  std::int64_t whole = 0;
  auto [at, error] = std::from_chars(text.data(), text.data() + text.size(), whole);
  Nanoseconds fraction = 0;
  if (at != end && *at == '.') {
    // In tenths of a nanosecond, for rounding.
    Nanoseconds weight = 1000;
    for (++at; at != end && *at >= '0' && *at <= '9'; ++at, weight /= 10)
      fraction += (*at - '0') * weight;
  }
  if (error == std::errc() && at == end && text[0] != '-' && whole < kLatestMicrosecond)
    return whole * kMicrosecond + (fraction + 5) / 10;
  const std::optional<double> other = parse_double(text);
  if (!other || !(std::abs(*other) < kLatestMicrosecond)) return std::nullopt;
  return std::llround(*other * kMicrosecond);
}

std::string_view list_text(ondemand::value& value) {
  if (value.raw_json_token()[0] == '[') return value.get_array().value().raw_json().value();
  scalar_text(value);
  return {};
}

std::optional<EventKind> kind_of_category(std::string_view category) {
  using enum EventKind;
  static constexpr auto kKinds =
      std::to_array<std::pair<std::string_view, EventKind>>({{"cpu_op", kOperator},
                                                             {"cuda_runtime", kRuntime},
                                                             {"kernel", kKernel},
                                                             {"user_annotation", kLabel},
                                                             {"cuda_driver", kRuntime},
                                                             {"gpu_memcpy", kCopy},
                                                             {"gpu_memset", kMemset},
                                                             {"cuda_sync", kSync},
                                                             {"Operator", kOperator},
                                                             {"Runtime", kRuntime},
                                                             {"Kernel", kKernel},
                                                             {"Memcpy", kCopy},
                                                             {"Memset", kMemset}});
  const auto* const found =
      std::ranges::find(kKinds, category, &std::pair<std::string_view, EventKind>::first);
  return found == kKinds.end() ? std::nullopt : std::optional(found->second);
}

// Values, shapes and types.
using Lists = std::array<std::string_view, 3>;

// The views last as long as the parsed text.
struct Fields {
  std::string_view name;
  std::string_view phase;
  std::string_view category;
  Lists inputs;
  Lists outputs;
  std::optional<Nanoseconds> start;
  std::optional<Nanoseconds> duration;
  std::optional<std::int64_t> parent;
  std::optional<std::int64_t> device;
  std::optional<std::int64_t> stream;
  std::int64_t id = kUnknown;
  std::int64_t process = 0;
  std::int64_t thread = 0;
  std::int64_t function_id = kUnknown;
  std::int64_t correlation = kUnknown;
  std::int64_t external_id = kUnknown;
};

class RecordParser {
 public:
  [[gnu::flatten]] void parse(std::string_view array, bool keeps_all_json, Batch& batch) {
    ondemand::document document =
        parser_.iterate(array.data(), array.size(), array.size() + kParserPadding);
    for (ondemand::value record : document.get_array()) {
      const char* const start = record.raw_json_token().data();
      fields_ = {};
      attributes_.clear();
      for_each_field(record,
                     [&](std::string_view key, ondemand::value& value) { read_field(key, value); });
      const char* const end = document.current_location();
      add({start, end}, keeps_all_json, batch);
    }
    // The array may have ended early, with the rest of the file after it.
    if (document.current_location().error() != simdjson::OUT_OF_BOUNDS) reject_record();
  }

 private:
  void read_field(std::string_view key, ondemand::value& value) {
    if (key == "name") {
      fields_.name = scalar_text(value);
    } else if (key == "ph") {
      fields_.phase = scalar_text(value);
    } else if (key == "cat") {
      fields_.category = scalar_text(value);
    } else if (key == "id") {
      fields_.id = integer_of(value);
    } else if (key == "pid") {
      fields_.process = lane_number_of(value);
    } else if (key == "ts") {
      fields_.start = time_of(value);
    } else if (key == "dur" || key == "inclusive_dur") {
      fields_.duration = time_of(value);
    } else if (key == "args") {
      for_each_field(
          value, [&](std::string_view name, ondemand::value& item) { read_argument(name, item); });
    } else if (key == "ctrl_deps" || key == "parent") {
      fields_.parent = integer_of(value);
    } else if (key == "attrs") {
      for (auto attribute : value.get_array()) read_listed_attribute(attribute.value());
    } else if (key.starts_with("input")) {
      read_lists(key.substr(5), value, fields_.inputs);
    } else if (key.starts_with("output")) {
      read_lists(key.substr(6), value, fields_.outputs);
    } else if (key == "stream") {
      fields_.stream = integer_of(value);
    } else if (key == "tid") {
      set_attribute(key, fields_.thread = lane_number_of(value));
    } else if (key == "rf_id" || key == "fw_parent" || key == "seq_id" || key == "scope" ||
               key == "fw_tid") {
      set_attribute(key, integer_of(value));
    } else if (key == "op_schema") {
      AttributeWriter(attributes_).text(key, scalar_text(value));
    }
  }

  void read_argument(std::string_view key, ondemand::value& value) {
    if (key == "External id" || key == "external id") {
      fields_.external_id = integer_of(value);
    } else if (key == "Record function id") {
      fields_.function_id = integer_of(value);
    } else if (key == "Input Dims" || key == "Input dims") {
      fields_.inputs[1] = list_text(value);
    } else if (key == "Input type") {
      fields_.inputs[2] = list_text(value);
    } else if (key == "correlation") {
      fields_.correlation = integer_of(value);
    } else if (key == "device") {
      fields_.device = integer_of(value);
    } else if (key == "stream") {
      fields_.stream = integer_of(value);
    }
  }

  static void read_lists(std::string_view suffix, ondemand::value& value, Lists& lists) {
    if (suffix == "_shapes") lists[1] = list_text(value);
    if (suffix == "_types") lists[2] = list_text(value);
    if (suffix != "s") return;
    if (value.raw_json_token()[0] != '{') {
      lists[0] = list_text(value);
      return;
    }
    for_each_field(value, [&](std::string_view key, ondemand::value& list) {
      if (key == "values") lists[0] = list_text(list);
      if (key == "shapes") lists[1] = list_text(list);
      if (key == "types") lists[2] = list_text(list);
    });
  }

  void read_listed_attribute(ondemand::value attribute) {
    std::string_view name;
    for_each_field(attribute, [&](std::string_view key, ondemand::value& value) {
      if (key == "name") name = value.get_string();
      if (key != "value") return;
      if (value.raw_json_token()[0] != '"') {
        set_attribute(name, integer_of(value));
        return;
      }
      // The node's own attribute of that name is written once its group is known.
      const std::string_view text = value.get_string();
      if (name == "op_schema" || (!text.empty() && name != schema::kPgName))
        AttributeWriter(attributes_).text(name, text);
    });
  }

  void set_attribute(std::string_view name, std::int64_t value) {
    if (name == "rf_id") fields_.function_id = value;
    if (name == "tid") fields_.thread = value;
    AttributeWriter(attributes_)
        .number(name, AttributeType::kInt64, static_cast<std::uint64_t>(value));
  }

  void add(std::string_view json, bool keeps_all_json, Batch& batch) {
    const bool is_node = fields_.parent.has_value();
    std::optional<EventKind> kind = kind_of_category(fields_.category);
    if (fields_.category == "python_function") ++batch.python_functions;
    if (!is_node && (!kind || fields_.phase != "X")) return;

    Event event;
    event.kind = kind.value_or(EventKind::kOperator);
    event.name = batch.text->keep(fields_.name);
    event.name_hash = std::hash<std::string_view>()(event.name);
    event.meaning = event.is_on_device() ? meaning_of_kernel(event.name) : meaning_of(event);
    event.function_id = fields_.function_id;
    if (keeps_all_json || has_arguments(event.meaning.role) || event.kind == EventKind::kSync)
      event.json = batch.text->keep(json);
    if (!event.is_on_device()) event.carried = batch.text->keep(encode_carried(is_node));
    if (is_node && !kind) {
      if (fields_.id < 0) reject_record();
      batch.nodes.push_back({event, fields_.id, *fields_.parent, fields_.thread});
      if (!fields_.start || event.meaning.role == Role::kRoot) return;
    }
    event.start = fields_.start.value_or(0);
    // A GPU event can be placed by its launch, but nothing places one of the host's.
    if (!fields_.start && !event.is_on_device()) fields_.duration.reset();
    event.end =
        event.start + std::clamp<Nanoseconds>(fields_.duration.value_or(0), 0, kLongestDuration);
    event.lane = {fields_.process, fields_.thread};
    if (event.is_on_device() || event.kind == EventKind::kSync)
      event.lane = {fields_.device.value_or(fields_.process),
                    fields_.stream.value_or(fields_.thread)};
    event.correlation = fields_.correlation;
    event.external_id = fields_.external_id;
    if (is_node) event.node = std::max<std::int64_t>(kind ? *fields_.parent : fields_.id, 0);
    batch.events.push_back(event);
  }

  Meaning meaning_of(const Record& record) {
    auto& [known, meaning] = meanings_[record.name_hash % meanings_.size()];
    if (std::exchange(known, record.name_hash) != record.name_hash)
      meaning = meaning_of_operator(record.name);
    return meaning;
  }

  std::string_view encode_carried(bool is_node) {
    carried_.clear();
    append_lists(schema::kInputs, fields_.inputs);
    append_lists(schema::kOutputs, fields_.outputs);
    if (is_node) carried_ += attributes_;
    return carried_;
  }

  void append_lists(std::uint64_t field, const Lists& lists) {
    constexpr std::size_t kFraming = 1 + wire::kLongestVarint;
    const std::size_t most =
        2 * (lists[0].size() + lists[1].size() + lists[2].size()) + 4 * kFraming;
    if (scratch_.size() < most) scratch_.resize(most);
    char* out = scratch_.data();
    for (std::size_t i = 0; i < lists.size(); ++i) {
      if (lists[i].empty()) continue;
      *out++ = static_cast<char>(wire::key(i + 1, wire::Type::kDelimited));
      const char* const end = put_python_text(out + 1, lists[i]);
      if (!end) reject_record();
      const auto size = static_cast<std::size_t>(end - out - 1);
      if (size >= 0x80) std::memmove(out + wire::varint_size(size), out + 1, size);
      out = wire::put_varint(out, size) + size;
    }
    if (out != scratch_.data()) wire::append_field(carried_, field, {scratch_.data(), out});
  }

  ondemand::parser parser_;
  std::array<std::pair<std::size_t, Meaning>, 509> meanings_{};
  // Of the record at hand.
  Fields fields_;
  std::string attributes_;
  std::string carried_;
  std::string scratch_;
};

}  // namespace

bool parse_records(std::string_view array, bool keeps_all_json, Batch& batch) {
  thread_local RecordParser parser;
  const std::size_t nodes = batch.nodes.size();
  const std::size_t events = batch.events.size();
  const std::uint64_t python_functions = batch.python_functions;
  try {
    parser.parse(array, keeps_all_json, batch);
    return true;
  } catch (const simdjson::simdjson_error& error) {
    if (error.error() == simdjson::MEMALLOC) throw std::bad_alloc();
    batch.nodes.resize(nodes);
    batch.events.resize(events);
    batch.python_functions = python_functions;
    return false;
  }
}

bool is_sound_json(std::string_view text) {
  thread_local simdjson::dom::parser parser;
  return parser.parse(text.data(), text.size()).error() == simdjson::SUCCESS;
}

}  // namespace etforge::pytorch
