#include "etforge/converter/pytorch/passes/memory_work.h"

#include <algorithm>

#include "etforge/base/diagnostic.h"
#include "etforge/converter/pytorch/records/arguments.h"
#include "etforge/trace/attribute.h"

namespace etforge::pytorch {
namespace {

// The shapes or the types of the inputs, which are carried as Python writes lists.
Json carried_list(const Record& record, std::uint64_t number) {
  wire::Field inputs;
  if (!wire::Reader(record.carried).next(inputs) || inputs.number != schema::kInputs) return {};
  wire::Reader lists(inputs.payload);
  for (wire::Field list; lists.next(list);) {
    if (list.number != number) continue;
    std::string text(list.payload);
    std::ranges::replace(text, '\'', '"');
    try {
      return Json::parse(text, record.name);
    } catch (const Error&) {
      break;
    }
  }
  return {};
}

bool mentions(std::string_view name, std::initializer_list<std::string_view> fragments) {
  return std::ranges::any_of(fragments, [&](std::string_view fragment) {
    return name.find(fragment) != std::string_view::npos;
  });
}

}  // namespace

Bytes streamed_bytes(const Record& record) {
  // Lookups touch only some rows, and an autograd node does not list the tensors that it saved.
  if (mentions(record.name, {"index", "gather", "scatter", "mbedding", "Backward"})) return 0;
  const Json shapes = carried_list(record, 2);
  const Json types = carried_list(record, 3);
  // These write their first argument without reading it.
  const bool overwrites = mentions(record.name, {"aten::copy_", "aten::fill_", "aten::zero_"});
  Bytes all = 0;
  Bytes largest = 0;
  for (std::size_t i = 0; i < std::min(shapes.items().size(), types.items().size()); ++i) {
    Bytes bytes =
        shapes.items()[i].items().empty() ? 0 : element_type(types.items()[i].text()).bytes;
    for (const Json& size : shapes.items()[i].items())
      bytes = capped_product(bytes, size.as_unsigned().value_or(0));
    all = capped_sum(all, bytes);
    largest = std::max(largest, bytes);
  }
  return overwrites ? all : all + largest;
}

}  // namespace etforge::pytorch
