#include "etforge/trace/io/text_repair.h"

#include <vector>

#include "etforge/base/json.h"
#include "etforge/trace/attribute.h"

namespace etforge {
namespace {

// What a delimited field holds. In an input's or output's description and in a list of strings, all
// fields are text.
enum class Content : std::uint8_t { kOther, kText, kTexts, kAttribute, kNode, kHeader };

Content content_of(Content parent, std::uint64_t field) {
  using enum Content;
  constexpr auto kStringValue = static_cast<std::uint64_t>(AttributeType::kString);
  if (parent == kTexts) return kText;
  if (parent == kHeader) {
    if (field == schema::kHeaderVersion) return kText;
    return field == schema::kHeaderAttribute ? kAttribute : kOther;
  }
  if (parent == kNode) {
    if (field == schema::kName) return kText;
    if (field == schema::kInputs || field == schema::kOutputs) return kTexts;
    return field == schema::kAttribute ? kAttribute : kOther;
  }
  if (field == schema::kAttributeName || field == schema::kAttributeDoc || field == kStringValue)
    return kText;
  return field == kStringValue + 1 ? kTexts : kOther;
}

// The recursion is bounded, because the schema nests at most three deep.
std::optional<std::string> repaired(std::string_view encoded, Content content) {
  if (content == Content::kOther) return std::nullopt;
  if (content == Content::kText)
    return is_utf8(encoded) ? std::nullopt : std::optional(as_utf8(encoded));
  std::optional<std::string> result;
  try {
    wire::for_each_field(encoded, [&](const wire::Field& field) {
      const std::optional<std::string> payload =
          field.type == wire::Type::kDelimited
              ? repaired(field.payload, content_of(content, field.number))
              : std::nullopt;
      if (payload) {
        if (!result) result.emplace(encoded.data(), field.encoded.data());
        wire::append_field(*result, field.number, *payload);
      } else if (result) {
        *result += field.encoded;
      }
    });
  } catch (const wire::Malformed&) {
    return std::nullopt;  // The reader carries some fields without looking into them.
  }
  return result;
}

}  // namespace

std::optional<std::string> repaired_node(std::string_view encoded) {
  return repaired(encoded, Content::kNode);
}

std::optional<std::string> repaired_header(std::string_view encoded) {
  return repaired(encoded, Content::kHeader);
}

bool repair_text(TraceMessages& messages) {
  bool has_repaired = false;
  const auto repair = [&](std::string& message, Content content) {
    std::optional<std::string> sound = repaired(message, content);
    if (!sound) return;
    message = std::move(*sound);
    has_repaired = true;
  };
  if (messages.header) repair(*messages.header, Content::kHeader);
  for (std::string& node : messages.nodes) repair(node, Content::kNode);
  return has_repaired;
}

std::optional<BadText> repair_text(Graph& graph) {
  std::optional<BadText> first;
  // Many nodes share their extras, so remember which strings were already found valid.
  std::vector<bool> is_sound(graph.strings.count());
  for (Node& node : graph.nodes) {
    if (!is_utf8(graph.name(node))) {
      node.name = graph.strings.add(as_utf8(graph.name(node)));
      first = first.value_or(BadText{BadText::Place::kName, node.id});
    }
    const auto extras = static_cast<std::size_t>(node.extras);
    if (is_sound[extras]) continue;
    if (const std::optional<std::string> sound = repaired_node(graph.extras(node))) {
      node.extras = graph.strings.intern(*sound);
      first = first.value_or(BadText{BadText::Place::kAttribute, node.id});
    } else {
      is_sound[extras] = true;
    }
  }
  if (std::optional<std::string> header = repaired_header(graph.header)) {
    graph.header = std::move(*header);
    first = first.value_or(BadText{BadText::Place::kHeader});
  }
  return first;
}

Diagnostic repair_warning(const std::string& name) {
  return as_warning(
      {code::kBadName, name + " has text that is not UTF-8; each stray byte becomes U+FFFD"});
}

}  // namespace etforge
