#include "etforge/converter/pytorch/records/operator_table.h"

#include <algorithm>
#include <iterator>

#include "etforge/base/embedded_file.h"
#include "etforge/base/files.h"
#include "etforge/base/hash.h"

namespace etforge {

std::span<const EmbeddedFile> bundled_operators();

namespace pytorch {
namespace {

// Only `*` is special, since kernels' names are full of brackets.
bool fits_pattern(std::string_view name, std::string_view pattern) {
  std::size_t star = pattern.find('*');
  if (star == std::string_view::npos) return name == pattern;
  if (!name.starts_with(pattern.substr(0, star))) return false;
  name.remove_prefix(star);
  pattern.remove_prefix(star + 1);
  for (star = pattern.find('*'); star != std::string_view::npos; star = pattern.find('*')) {
    const std::size_t at = name.find(pattern.substr(0, star));
    if (at == std::string_view::npos) return false;
    name.remove_prefix(at + star);
    pattern.remove_prefix(star + 1);
  }
  return name.ends_with(pattern);
}

}  // namespace

OperatorTable::OperatorTable(const std::vector<std::string>& files, const Limits& limits) {
  std::vector<OperatorRow> kernels;
  const auto add = [&](std::string_view text, std::string_view name) {
    OperatorRows rows = parse_operator_rows(text, name);
    std::ranges::move(rows.operators, std::back_inserter(rows_));
    std::ranges::move(rows.kernels, std::back_inserter(kernels));
    fingerprint_ = mix_text(fingerprint_, text);
  };
  for (std::size_t i = files.size(); i-- > 0;) add(read_text(files[i], limits), files[i]);
  for (const EmbeddedFile& file : bundled_operators()) add(file.text, file.name);
  first_kernel_ = static_cast<RowIndex>(rows_.size());
  std::ranges::move(kernels, std::back_inserter(rows_));
}

RowIndex OperatorTable::find(std::string_view name, RowIndex first, RowIndex end) const {
  for (RowIndex row = first; row < end; ++row) {
    for (const std::string& pattern : rows_[row].names) {
      if (fits_pattern(name, pattern)) return row;
    }
  }
  return kNoRow;
}

RowIndex OperatorTable::find_operator(std::string_view name) const {
  return find(name, 0, first_kernel_);
}

RowIndex OperatorTable::find_kernel(std::string_view name) const {
  // A pattern may start with the result's type, or leave it out.
  constexpr std::string_view kVoid = "void ";
  const auto end = static_cast<RowIndex>(rows_.size());
  const RowIndex row = find(name, first_kernel_, end);
  if (!name.starts_with(kVoid)) return row;
  return std::min(row, find(name.substr(kVoid.size()), first_kernel_, std::min(row, end)));
}

const OperatorRow* OperatorTable::overload(RowIndex row, std::string_view name,
                                           std::size_t inputs) const {
  while (row != kNoRow && rows_[row].inputs != kNoPlace && rows_[row].inputs != inputs)
    row = find(name, row + 1, first_kernel_);
  return row == kNoRow ? nullptr : &rows_[row];
}

}  // namespace pytorch
}  // namespace etforge
