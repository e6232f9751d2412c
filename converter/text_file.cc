#include "etforge/converter/text_file.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "etforge/base/suggest.h"

namespace etforge::text_file {
namespace {

// The words of one line, taken from the left.
class Words {
 public:
  explicit Words(std::string_view line) : rest_(trim_blanks(line)) {}

  bool at_end() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }
  // At the end it is empty, and points there.
  std::string_view take() {
    const std::string_view word = rest_.substr(0, rest_.find_first_of(" \t\f"));
    rest_ = trim_blanks(rest_.substr(word.size()));
    return word;
  }

 private:
  std::string_view rest_;
};

// The next line that is not blank; one without words at the end of the text.
Words take_line(std::string_view& text) {
  text = trim_blanks(text);
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(line.size());
  return Words(line);
}

bool is_transformer(Keyword keyword) {
  return keyword == Keyword::kTransformer || keyword == Keyword::kCheckpointedTransformer;
}

class Parser {
 public:
  Parser(const ForeignText& file, Diagnostics& warnings) : file_(file), warnings_(warnings) {}

  Workload parse() {
    std::string_view text = file_.text;
    line_ = take_line(text);
    read_first_line();
    line_ = take_line(text);
    const Count promised = count("the number of layers");
    end_line("the number of layers");
    for (line_ = take_line(text); !line_.at_end(); line_ = take_line(text)) read_layer();
    check_layer_count(promised);
    if (last_bottom_layer_) place_last_bottom_layer();
    place_replays();
    return std::move(workload_);
  }

 private:
  [[noreturn]] void fail(std::string_view word, std::string message, std::string hint = {}) const {
    throw Error(file_.at(word, code::kBadTextWorkload, std::move(message), std::move(hint)));
  }

  std::string_view word(std::string_view what) {
    if (line_.at_end()) fail(line_.rest(), fmt::format("the line ends before {}", what));
    return line_.take();
  }

  Count count(std::string_view what) {
    const std::string_view digits = word(what);
    return {file_.whole_number(digits, code::kBadTextWorkload, what), digits};
  }

  template <typename Enum>
  Enum named(std::string_view name, unsigned choices, std::string_view what) const {
    if (const std::optional<Enum> found = find_by_name<Enum>(name, choices)) return *found;
    fail(name, fmt::format("expected {}, not `{}`", what, name),
         suggest_or_list(name, all_names<Enum>(choices)));
  }

  void end_line(std::string_view after, std::string hint = {}) const {
    if (!line_.at_end())
      fail(line_.rest(), fmt::format("nothing should follow {}", after), std::move(hint));
  }

  void label(std::string_view expected) {
    const std::string_view found = word(fmt::format("`{}`", expected));
    if (found != expected) fail(found, fmt::format("expected `{}`, not `{}`", expected, found));
  }

  std::vector<Count> layer_list(std::string_view name) {
    label(name);
    std::vector<Count> layers;
    for (std::uint64_t left = count("the length of a list").value; left > 0; --left)
      layers.push_back(count("a layer's number"));
    return layers;
  }

  void read_first_line() {
    workload_.keyword_word = line_.take();
    if (workload_.keyword_word.find_first_of(",;") != std::string_view::npos)
      fail(workload_.keyword_word, "columns must be separated by spaces or tabs");
    const auto keyword = named<Keyword>(workload_.keyword_word, kKeywords, "a kind of parallelism");
    workload_.keyword = keyword;
    if (keyword == Keyword::kDlrm || keyword == Keyword::kDlrmEnhanced)
      last_bottom_layer_ = count("the number of the last bottom layer");
    if (is_transformer(keyword) && !line_.at_end() && !line_.rest().starts_with("checkpoints:")) {
      label("model_parallel_NPU_group:");
      workload_.model_parallel_npus = count("a number of NPUs");
    }
    if (keyword == Keyword::kCheckpointedTransformer) {
      checkpoints_ = layer_list("checkpoints:");
      initiators_ = layer_list("checkpoint_initiates:");
    }
    end_line(fmt::format("{} and its arguments", name_of(keyword)));
  }

  Phase read_phase(std::string_view name) {
    Phase phase{.cycles = count(fmt::format("the {} time in cycles", name))};
    const std::string what = fmt::format("the {} collective", name);
    phase.collective_word = word(what);
    phase.collective = named<Collective>(phase.collective_word, kCollectives, what);
    phase.bytes = count(fmt::format("the {} size in bytes", name));
    return phase;
  }

  void read_layer() {
    Layer layer{.name = file_.node_name(line_.take()), .keyword = workload_.keyword};
    const std::string_view reserved = word("the reserved column");
    if (!parse_double(reserved)) {
      fail(reserved, fmt::format("expected the reserved column, which is -1, not `{}`", reserved),
           "if it is a part of the layer's name, take out the space");
    }
    layer.forward = read_phase("forward");
    layer.input_gradient = read_phase("input gradient's");
    layer.weight_gradient = read_phase("weight gradient's");
    layer.update_cycles = count("the update time in cycles");
    if (workload_.keyword == Keyword::kCustomized) {
      constexpr std::string_view kWhat = "the layer's own kind of parallelism";
      const std::string_view own = word(kWhat);
      layer.keyword = named<Keyword>(own, kKeywords, kWhat);
      if (layer.keyword == Keyword::kCustomized)
        fail(own, "HYBRID_CUSTOMIZED selects no dimensions for a layer");
    }
    end_line("a layer's last column", "a layer has 12 columns, or 13 under HYBRID_CUSTOMIZED");
    workload_.layers.push_back(layer);
  }

  void check_layer_count(const Count& promised) {
    const std::size_t found = workload_.layers.size();
    if (found == 0 && promised.value == 0) fail(promised.word, "there are no layers");
    const std::string mismatch =
        fmt::format("this says {}, but the file has {}", count_of(promised.value, "layer"), found);
    if (found < promised.value) fail(promised.word, mismatch, "it may be cut short");
    if (found == promised.value) return;
    warnings_.push_back(as_warning(
        file_.at(promised.word, code::kAssumed, mismatch + "; all of them are used",
                 "Chakra's converter reads them all too, but ASTRA-sim 1.0 stops at this number")));
  }

  std::size_t layer_index(const Count& number) const {
    if (number.value < workload_.layers.size()) return number.value;
    fail(number.word, fmt::format("there is no layer {}; they run from 0 to {}", number.value,
                                  workload_.layers.size() - 1));
  }

  void place_last_bottom_layer() {
    workload_.last_bottom_layer = layer_index(*last_bottom_layer_);
    if (workload_.last_bottom_layer + 1 == workload_.layers.size())
      fail(last_bottom_layer_->word, "no top layer follows the last bottom layer");
  }

  void place_replays() {
    std::set<std::size_t, std::greater<>> kept;
    for (const Count& checkpoint : checkpoints_) kept.insert(layer_index(checkpoint));
    for (const Count& initiator : initiators_) {
      const auto nearest = kept.lower_bound(layer_index(initiator));
      if (nearest == kept.end())
        fail(initiator.word, fmt::format("no checkpoint is at or below layer {}", initiator.value));
      workload_.layers[initiator.value].replays_from = *nearest;
    }
  }

  const ForeignText& file_;
  Diagnostics& warnings_;
  Words line_{""};
  Workload workload_;
  std::optional<Count> last_bottom_layer_;
  std::vector<Count> checkpoints_;
  std::vector<Count> initiators_;
};

}  // namespace

std::string_view name_of(Keyword keyword) {
  static constexpr std::array<std::string_view, kKeywords> kNames = {
      "MICRO",
      "DATA",
      "MODEL",
      "HYBRID_DATA_MODEL",
      "HYBRID_MODEL_DATA",
      "HYBRID_DLRM",
      "HYBRID_DLRM_ENHANCED",
      "HYBRID_TRANSFORMER",
      "HYBRID_TRANSFORMER_FWD_IN_BCKWD",
      "HYBRID_CUSTOMIZED",
      "DISTRIBUTED_INFERENCE"};
  return kNames.at(static_cast<std::size_t>(keyword));
}

std::string_view name_of(Collective collective) {
  static constexpr std::array<std::string_view, kCollectives> kNames = {
      "NONE", "ALLREDUCE", "ALLTOALL", "ALLGATHER", "REDUCESCATTER", "ALLREDUCEALLTOALL"};
  return kNames.at(static_cast<std::size_t>(collective));
}

bool is_recognised(std::string_view start) {
  // A statement of the workload language may start with any name, but has one of these.
  constexpr std::string_view kPunctuation = "=({[#";
  Words first = take_line(start);
  if (first.rest().find_first_of(kPunctuation) != std::string_view::npos) return false;
  const std::string_view keyword = first.take();
  return find_by_name<Keyword>(keyword.substr(0, keyword.find_first_of(",;")), kKeywords) ||
         parse_unsigned(take_line(start).rest());
}

Workload parse(const ForeignText& file, Diagnostics& warnings) {
  return Parser(file, warnings).parse();
}

}  // namespace etforge::text_file
