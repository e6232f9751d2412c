#include "etforge/converter/pytorch/records/record_parser.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>

#include <simdjson.h>

#include "etforge/converter/pytorch/records/python_text.h"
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

// Takes a label such as "[TP01-PP02] " off the start of a process id.
RankLabel take_label(std::string_view& text) {
  const std::size_t end = text.starts_with('[') ? text.find("] ") : std::string_view::npos;
  if (end == std::string_view::npos) return {};
  const auto number_after = [label = text.substr(0, end)](std::string_view axis) {
    std::uint16_t number = 0;
    if (const std::size_t at = label.find(axis); at != std::string_view::npos)
      std::from_chars(label.data() + at + axis.size(), label.data() + label.size(), number);
    return number;
  };
  text.remove_prefix(end + 2);
  return {number_after("DP"), number_after("PP"), number_after("TP")};
}

// Old traces call a stream "stream 7". Any other name gets a number from its letters.
std::int64_t lane_number_of(std::string_view text) {
  if (text.starts_with("stream ")) text.remove_prefix(7);
  std::int64_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc())
    return number;
  for (const char c : text) number = (number * 131 + c) % (std::int64_t{1} << 48U);
  return number;
}

// Parses microseconds as integers, since a Unix time with three decimals is too long for a double.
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

// Values, shapes and types.
using Lists = std::array<std::string_view, 3>;

// The views last as long as the parsed text.
struct Fields {
  std::string_view name;
  std::string_view phase;
  std::string_view category;
  std::string_view task_type;
  RankLabel label;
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
  [[gnu::flatten]] void parse(std::string_view array, const ParseOptions& options, Batch& batch) {
    ondemand::document document =
        parser_.iterate(array.data(), array.size(), array.size() + kParserPadding);
    for (ondemand::value record : document.get_array()) {
      const char* const start = record.raw_json_token().data();
      fields_ = {};
      attributes_.clear();
      for_each_field(record,
                     [&](std::string_view key, ondemand::value& value) { read_field(key, value); });
      const char* const end = document.current_location();
      add({start, end}, options, batch);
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
      std::string_view text = scalar_text(value);
      fields_.label = take_label(text);
      fields_.process = lane_number_of(text);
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
      set_attribute(key, lane_number_of(scalar_text(value)));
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
    } else if (key == "Task Type") {
      fields_.task_type = scalar_text(value);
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
      // Skip pg_name, which is written later, once the node's group is known.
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

  // Returns the event's kind, or nothing if the record is not an event that we keep.
  std::optional<EventKind> kind_of_record(Batch& batch) const {
    // Spans may also be written as a beginning and an end, which Kineto never does.
    const bool is_whole = fields_.phase == "X";
    if (!is_whole && fields_.phase != "B" && fields_.phase != "b") return std::nullopt;
    PassedOver& passed = batch.passed_over;
    if (fields_.category == "python_function") {
      ++passed.python_functions;
      return std::nullopt;
    }
    const EventKind kind = is_whole ? kind_of_event({fields_.category, fields_.name,
                                                     fields_.task_type, fields_.stream.has_value()})
                                    : EventKind::kUnknown;
    if (kind > EventKind::kAside) return kind;
    if (fields_.parent) return std::nullopt;
    if (kind == EventKind::kAside) {
      ++passed.aside;
    } else if (passed.unknown++ == 0) {
      passed.unknown_name = batch.text->keep(fields_.name);
      passed.unknown_category = batch.text->keep(fields_.category);
    }
    return std::nullopt;
  }

  void add(std::string_view json, const ParseOptions& options, Batch& batch) {
    const bool is_node = fields_.parent.has_value();
    const std::optional<EventKind> kind = kind_of_record(batch);
    if (!is_node && !kind) return;

    Event event;
    event.kind = kind.value_or(EventKind::kOperator);
    event.label = fields_.label;
    event.name = batch.text->keep(fields_.name);
    event.name_hash = std::hash<std::string_view>()(event.name);
    look_up(event, *options.table);
    event.function_id = fields_.function_id;
    if (options.keeps_all_json || has_arguments(event.meaning.role) ||
        event.kind == EventKind::kSync)
      event.json = batch.text->keep(json);
    if (!event.is_on_device()) event.carried = batch.text->keep(encode_carried(is_node));
    if (is_node && !kind) {
      if (fields_.id < 0) reject_record();
      batch.add(HostNode{event, fields_.id, *fields_.parent, fields_.thread});
      if (!fields_.start || event.meaning.role == Role::kRoot) return;
    }
    event.start = fields_.start.value_or(0);
    // A GPU event without a start can take one from its launch, but a host event cannot.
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
    batch.add(event);
  }

  // Names repeat, so a per-thread cache saves most searches of the operator table.
  void look_up(Event& event, const OperatorTable& table) {
    if (event.kind == EventKind::kRuntime || event.kind == EventKind::kSync) return;
    const std::size_t key = event.name_hash + table.fingerprint() + (event.is_on_device() ? 1 : 0);
    auto& [known, facts] = names_[key % names_.size()];
    if (std::exchange(known, key) != key)
      facts = event.is_on_device() ? facts_of_kernel(event.name, table)
                                   : facts_of_operator(event.name, table);
    event.meaning = facts.meaning;
    event.row = facts.row;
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
  std::vector<std::pair<std::size_t, NameFacts>> names_{16381};
  // Of the record at hand.
  Fields fields_;
  std::string attributes_;
  std::string carried_;
  std::string scratch_;
};

}  // namespace

bool parse_records(std::string_view array, const ParseOptions& options, Batch& batch) {
  thread_local RecordParser parser;
  const std::size_t nodes = batch.nodes.size();
  const std::size_t events = batch.events.size();
  const PassedOver passed_over = batch.passed_over;
  try {
    parser.parse(array, options, batch);
    return true;
  } catch (const simdjson::simdjson_error& error) {
    if (error.error() == simdjson::MEMALLOC) throw std::bad_alloc();
    batch.nodes.resize(nodes);
    batch.events.resize(events);
    batch.passed_over = passed_over;
    return false;
  }
}

bool is_sound_json(std::string_view text) {
  thread_local simdjson::dom::parser parser;
  return parser.parse(text.data(), text.size()).error() == simdjson::SUCCESS;
}

}  // namespace etforge::pytorch
