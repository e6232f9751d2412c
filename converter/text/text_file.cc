#include "etforge/converter/text/text_file.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "etforge/base/ascii.h"
#include "etforge/base/suggest.h"
#include "etforge/converter/text/text_lines.h"

namespace etforge::text_file {
namespace {

constexpr std::size_t kColumns = 12;

// Ignores case, since a spreadsheet or a script may have changed it.
template <typename Enum>
std::optional<Enum> find_word(std::string_view word, unsigned choices) {
  if (const std::optional<Enum> exact = find_by_name<Enum>(word, choices)) return exact;
  for (unsigned i = 0; i < choices; ++i) {
    if (std::ranges::equal(word, name_of(static_cast<Enum>(i)), [](char a, char b) {
          return ascii::lower_case(a) == ascii::lower_case(b);
        }))
      return static_cast<Enum>(i);
  }
  return std::nullopt;
}

bool starts_with_keyword(std::string_view line) {
  const Cells words = header_cells(line);
  return !words.empty() && find_word<Keyword>(words[0], kKeywords);
}

bool names_collective(const Cells& cells) {
  return std::ranges::any_of(cells, [](std::string_view cell) {
    return find_word<Collective>(cell, kCollectives).has_value();
  });
}

bool is_layer(std::string_view line) {
  const Cells cells = row_cells(line, kColumns);
  return cells.size() >= kColumns && names_collective(cells);
}

bool has_column_names(std::string_view line) {
  const Cells cells = row_cells(line, kColumns);
  return cells.size() >= kColumns && !names_collective(cells) && cells[1] != "-1" &&
         !starts_with_keyword(line);
}

// Skips any title lines above the line with the keyword.
std::string_view without_titles(std::string_view text) {
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view before = rest;
    const std::string_view line = take_line(rest);
    if (is_layer(line)) break;
    if (starts_with_keyword(line)) return before;
  }
  return text;
}

bool is_transformer(Keyword keyword) {
  return keyword == Keyword::kTransformer || keyword == Keyword::kCheckpointedTransformer;
}

class Parser {
 public:
  Parser(const ForeignText& file, Diagnostics& warnings) : file_(file), warnings_(warnings) {}

  Workload parse() {
    std::string_view text = without_titles(file_.text);
    const std::string_view first = take_line(text);
    begin_line(first, header_cells(first));
    read_first_line();
    skip_column_names(text);
    const std::string_view second = take_line(text);
    begin_line(second, header_cells(second));
    const Count promised = count("the number of layers");
    end_line("the number of layers");
    skip_column_names(text);
    const std::size_t columns = kColumns + (workload_.keyword == Keyword::kCustomized ? 1 : 0);
    for (std::string_view line = take_line(text); !line.empty(); line = take_line(text)) {
      begin_line(line, row_cells(line, columns));
      read_layer();
    }
    check_layer_count(promised);
    if (last_bottom_layer_) place_last_bottom_layer();
    place_replays();
    return std::move(workload_);
  }

 private:
  [[noreturn]] void fail(std::string_view word, std::string message, std::string hint = {}) const {
    throw Error(file_.at(word, code::kBadTextWorkload, std::move(message), std::move(hint)));
  }

  static void skip_column_names(std::string_view& text) {
    if (std::string_view rest = text; has_column_names(take_line(rest))) text = rest;
  }

  void begin_line(std::string_view line, Cells cells) {
    const std::string_view last = cells.empty() ? line : cells.back();
    line_end_ = last.substr(last.size());
    cells_ = std::move(cells);
    next_ = 0;
  }

  bool at_end() const { return next_ == cells_.size(); }

  std::string_view word(std::string_view what) {
    if (at_end()) fail(line_end_, fmt::format("the line ends before {}", what));
    if (cells_[next_].empty())
      fail(cells_[next_], fmt::format("expected {}, not an empty cell", what));
    return cells_[next_++];
  }

  Count count(std::string_view what) {
    const std::string_view digits = word(what);
    return {file_.whole_number(digits, code::kBadTextWorkload, what), digits};
  }

  template <typename Enum>
  Enum named(std::string_view name, unsigned choices, std::string_view what) const {
    if (const std::optional<Enum> found = find_word<Enum>(name, choices)) return *found;
    fail(name, fmt::format("expected {}, not `{}`", what, name),
         suggest_or_list(name, all_names<Enum>(choices)));
  }

  void end_line(std::string_view after, std::string hint = {}) const {
    if (at_end()) return;
    fail({cells_[next_].begin(), line_end_.begin()}, fmt::format("nothing should follow {}", after),
         std::move(hint));
  }

  std::vector<Count> layer_list() {
    std::vector<Count> layers;
    for (std::uint64_t left = count("the length of a list").value; left > 0; --left)
      layers.push_back(count("a layer's number"));
    return layers;
  }

  void read_first_line() {
    workload_.keyword_word = word("a kind of parallelism");
    const auto keyword = named<Keyword>(workload_.keyword_word, kKeywords, "a kind of parallelism");
    workload_.keyword = keyword;
    if (keyword == Keyword::kDlrm || keyword == Keyword::kDlrmEnhanced) {
      if (!at_end() && cells_[next_] == "DLRM_LAST_BOTTOM_LAYER:") {
        workload_.is_for_simai = true;
        ++next_;
      }
      last_bottom_layer_ = count("the number of the last bottom layer");
    }
    while (is_transformer(keyword) && !at_end()) read_argument();
    end_line(fmt::format("{} and its arguments", name_of(keyword)));
    workload_.has_checkpoints = !checkpoints_.empty();
  }

  // Reads a label and its value. Labels may come in any order.
  void read_argument() {
    using Field = std::optional<Count> Workload::*;
    // Labels without a field do not affect the trace, and are ignored.
    static constexpr auto kOfSimai = std::to_array<std::pair<std::string_view, Field>>(
        {{"ep", &Workload::expert_parallel_npus},
         {"expert_parallel_npu_group", &Workload::expert_parallel_npus},
         {"pp", &Workload::pipeline_stages},
         {"vpp", &Workload::layers_in_stage},
         {"ga", &Workload::microbatches},
         {"all_gpus", &Workload::num_npus},
         {"pp_comm", nullptr},
         {"mode", nullptr}});
    const std::string_view whole = word("a label");
    const std::string_view label = whole.substr(0, whole.find(':'));
    // The value may follow the colon without a space.
    if (label.size() + 1 < whole.size()) cells_[--next_] = whole.substr(label.size() + 1);
    if (!labels_.insert(label).second) fail(label, fmt::format("`{}` is given twice", label));
    const bool is_checkpointed = workload_.keyword == Keyword::kCheckpointedTransformer;
    if (label == "model_parallel_NPU_group") {
      workload_.model_parallel_npus = count("a number of NPUs");
      return;
    }
    if (label == "checkpoints" || label == "checkpoint_initiates") {
      std::vector<Count>& layers = label == "checkpoints" ? checkpoints_ : initiators_;
      layers = layer_list();
      if (!layers.empty() && !is_checkpointed)
        fail(label, "only HYBRID_TRANSFORMER_FWD_IN_BCKWD has checkpoints");
      return;
    }
    std::vector<std::string> known = {"model_parallel_NPU_group", "checkpoints",
                                      "checkpoint_initiates"};
    for (const auto& [name, field] : kOfSimai) {
      known.emplace_back(name);
      if (name != label) continue;
      workload_.is_for_simai = true;
      const std::string what = fmt::format("the value of `{}`", label);
      if (field) {
        workload_.*field = count(what);
      } else {
        word(what);
      }
      return;
    }
    fail(label, fmt::format("{} has no argument `{}`", name_of(workload_.keyword), label),
         suggest_or_list(label, known));
  }

  Phase read_phase(std::string_view name) {
    Phase phase{.cycles = count(fmt::format("the {} time in cycles", name))};
    const std::string what = fmt::format("the {} collective", name);
    phase.collective_word = word(what);
    std::string_view kind = phase.collective_word;
    for (const auto& [ending, suffix] :
         {std::pair<std::string_view, Suffix>("_DP_EP", Suffix::kExpertReplicas),
          {"_EP", Suffix::kExperts}}) {
      if (!kind.ends_with(ending)) continue;
      kind.remove_suffix(ending.size());
      phase.suffix = suffix;
      break;
    }
    phase.collective = named<Collective>(kind, kCollectives, what);
    if (phase.suffix != Suffix::kNone || phase.collective == Collective::kBroadcast)
      workload_.is_for_simai = true;
    phase.bytes = count(fmt::format("the {} size in bytes", name));
    return phase;
  }

  void read_layer() {
    constexpr const char* kColumnsHint = "a layer has 12 columns, or 13 under HYBRID_CUSTOMIZED";
    if (cells_.size() < kColumns)
      fail(line_end_, fmt::format("this line has only {}", count_of(cells_.size(), "column")),
           kColumnsHint);
    Layer layer{.name = file_.node_name(word("the layer's name")), .keyword = workload_.keyword};
    const std::string_view reserved = word("the reserved column");
    if (!is_reserved_column(reserved)) {
      fail(reserved, fmt::format("expected the reserved column, which is -1, not `{}`", reserved),
           cells_.size() > kColumns ? "if it is a part of the layer's name, take out the space"
                                    : "");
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
    end_line("a layer's last column", kColumnsHint);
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
  Cells cells_;  // Of the line that is being read.
  std::size_t next_ = 0;
  std::string_view line_end_;
  std::set<std::string_view> labels_;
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
      "NONE",          "ALLREDUCE",         "ALLTOALL", "ALLGATHER",
      "REDUCESCATTER", "ALLREDUCEALLTOALL", "BROADCAST"};
  return kNames.at(static_cast<std::size_t>(collective));
}

bool is_recognised(std::string_view start) {
  // Enough for titles, the two first lines and the names of the columns.
  constexpr int kMostLines = 8;
  for (int place = 0; place < kMostLines && !start.empty(); ++place) {
    const std::string_view line = take_line(start);
    const Cells words = header_cells(line);
    // A statement of the workload language may start with any name, but has one of these.
    const auto is_code = [](std::string_view word) {
      return word.find_first_of("=({[") != std::string_view::npos;
    };
    if (std::ranges::any_of(words, is_code)) return false;
    if (place == 0 && starts_with_keyword(line)) return true;
    if (place == 1 && words.size() == 1 && parse_count(words[0])) return true;
    if (is_layer(line)) return true;
  }
  return false;
}

Workload parse(const ForeignText& file, Diagnostics& warnings) {
  return Parser(file, warnings).parse();
}

}  // namespace etforge::text_file
