#include "etforge/converter/text/text_groups.h"

#include <algorithm>

#include <fmt/format.h>

#include "etforge/trace/annotations.h"
#include "etforge/trace/attribute.h"

namespace etforge {

TextGroups::TextGroups(const ForeignText& file, const text_file::Workload& workload,
                       const Settings& settings, const ForeignOptions& options, ForeignSet& result)
    : file_(file),
      workload_(workload),
      settings_(settings),
      options_(options),
      warnings_(result.warnings),
      num_npus_(result.set.num_npus()),
      table_(result.set.graphs[0].groups) {}

const TextGroups::Entry& TextGroups::of(Reach reach, bool on_weights, std::string_view word) {
  const auto [entry, is_new] = entries_.try_emplace({reach, on_weights});
  if (is_new) entry->second = make(reach, on_weights, word);
  return entry->second;
}

TextGroups::Entry TextGroups::make(Reach reach, bool on_weights, std::string_view word) {
  const bool by_dimension = reach == Reach::kFirstDimension || reach == Reach::kOtherDimensions;
  if (by_dimension && settings_.form == Form::kOmitted) {
    warn(word, "this collective and its like run over all NPUs, as no dimensions are written",
         "give --num_dims or --dims; with etforge, leave `groups` unset");
    reach = Reach::kAll;
  }
  const Axis axis = axis_of(reach);
  const bool is_meant = reach == Reach::kInner || reach >= Reach::kExperts ||
                        (workload_.num_npus && workload_.num_npus->value == num_npus_);
  if (axis.size() == 1 && num_npus_ > 1 && !is_meant) {
    warn(word, "this collective and its like have groups of one NPU, and so move nothing",
         by_dimension ? fmt::format("the network's shape is {}; give another with --dims",
                                    shape().to_string())
                      : "give more NPUs with --num_npus");
  }
  Entry entry{.size = axis.size()};
  const std::vector<std::uint64_t> flags =
      settings_.form == Form::kInvolvedDim ? flags_of(reach, axis) : std::vector<std::uint64_t>();
  if (!flags.empty())
    AttributeWriter(entry.extras).numbers(schema::kInvolvedDim, AttributeType::kBool, flags);
  entry.is_named = settings_.form == Form::kNamed || (flags.empty() && reach != Reach::kAll);
  const std::string_view usual_axis = on_weights ? "data" : "model";
  Annotations{.axis = reach == Reach::kExperts ? "expert" : usual_axis}.append_to(entry.extras);
  entry.link = table_.index_of(Group(axis).with_communicator(entry.is_named ? 0 : Group::kUnnamed));
  return entry;
}

Axis TextGroups::axis_of(Reach reach) {
  if (reach == Reach::kAll) return {1, num_npus_};
  const Rank inner = reach >= Reach::kInner ? model_parallel_npus() : shape().sizes[0];
  if (reach == Reach::kInner || reach == Reach::kFirstDimension) return {1, inner};
  const Rank replicas = divide(num_npus_ / inner, workload_.pipeline_stages, "pipeline stages");
  if (reach < Reach::kExperts) return {inner, replicas};
  const Rank of_experts = divide(replicas, workload_.expert_parallel_npus, "sets of experts");
  const Rank experts = replicas / of_experts;
  return reach == Reach::kExperts ? Axis(inner, experts) : Axis(inner * experts, of_experts);
}

// Divides `npus` by a count from the file, which defaults to 1. Throws Error on a remainder.
Rank TextGroups::divide(Rank npus, const std::optional<text_file::Count>& by,
                        std::string_view into) const {
  if (!by) return npus;
  if (by->value != 0 && npus % by->value == 0) return static_cast<Rank>(npus / by->value);
  throw Error(file_.at(by->word, code::kBadShape,
                       fmt::format("{} cannot be divided among {} {}",
                                   count_of(npus, "model-parallel group"), by->value, into),
                       "change --num_npus"));
}

// Returns the involved_dim flags for `axis`, or none if it covers only part of a dimension.
std::vector<std::uint64_t> TextGroups::flags_of(Reach reach, const Axis& axis) {
  std::vector<bool> involved(shape().count(), true);
  for (std::size_t d = 0; d < involved.size() && reach != Reach::kAll; ++d) {
    const bool is_inner =
        reach >= Reach::kInner ? shape().stride(d) < model_parallel_npus() : d == 0;
    involved[d] = is_inner == (reach == Reach::kInner || reach == Reach::kFirstDimension);
  }
  if (shape().axis(involved) != axis) return {};
  return {involved.begin(), involved.end()};
}

const Shape& TextGroups::shape() {
  if (!shape_) shape_ = options_.shape(num_npus_);
  return *shape_;
}

Rank TextGroups::model_parallel_npus() {
  if (model_parallel_npus_ != 0) return model_parallel_npus_;
  const std::optional<text_file::Count>& in_file = workload_.model_parallel_npus;
  if (!settings_.model_parallel_npus && !in_file) {
    warn(workload_.keyword_word,
         fmt::format("no model_parallel_NPU_group is given; it is taken to be the first "
                     "dimension, {}",
                     count_of(shape().sizes[0], "NPU")),
         "choose with --set model_parallel_NPU_group=N");
    return model_parallel_npus_ = shape().sizes[0];
  }
  const std::uint64_t count =
      settings_.model_parallel_npus ? *settings_.model_parallel_npus : in_file->value;
  if (count != 0 && num_npus_ % count == 0) return model_parallel_npus_ = static_cast<Rank>(count);
  Diagnostic fault{code::kBadShape,
                   fmt::format("{} cannot be divided into model-parallel groups of {}",
                               count_of(num_npus_, "NPU"), count),
                   "change --num_npus, or --set model_parallel_NPU_group=N"};
  if (!settings_.model_parallel_npus) fault.location = file_.at(in_file->word, "", "").location;
  throw Error(std::move(fault));
}

void TextGroups::warn(std::string_view word, std::string message, std::string hint) {
  if (std::ranges::count(warnings_, message, &Diagnostic::message) > 0) return;
  warnings_.push_back(
      as_warning(file_.at(word, code::kAssumed, std::move(message), std::move(hint))));
}

}  // namespace etforge
