#include "etforge/analysis/report/page.h"

#include <algorithm>
#include <new>

#include <fmt/format.h>

#include "etforge/base/diagnostic_text.h"
#include "etforge/base/gzip.h"
#include "etforge/base/version.h"

namespace etforge {
namespace {

// JSON has `<` only inside strings, and without one nothing ends or comments out a script element.
std::string script_safe(const Json& data) {
  std::string safe;
  for (const char c : data.dump()) {
    if (c == '<') {
      safe += "\\u003c";
    } else {
      safe += c;
    }
  }
  return safe;
}

std::string scripts_in(std::string_view folder) {
  std::string scripts;
  for (const EmbeddedFile& file : page_files()) {
    if (file.name.starts_with(std::string(folder) + '/')) scripts.append(file.text).append("\n");
  }
  if (scripts.empty()) throw Error(code::kInternal, fmt::format("there is no view `{}`", folder));
  return scripts;
}

std::string to_base64(std::span<const unsigned char> bytes) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += 3) {
    const std::size_t count = std::min<std::size_t>(bytes.size() - at, 3);
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < 3; ++i) bits = bits << 8U | (i < count ? bytes[at + i] : 0U);
    for (std::size_t i = 0; i < 4; ++i)
      text += i <= count ? kDigits[bits >> (18 - 6 * i) & 63U] : '=';
  }
  return text;
}

}  // namespace

std::string page_of(std::string_view view, std::string_view title, const Json& data) {
  const auto text_of = [](std::string_view name) {
    return find_embedded(page_files(), name)->text;
  };
  const std::string document =
      script_safe(Json::object({{"title", title}, {"version", tool_version()}, {"data", data}}));
  // A hash of the data is reproducible, and unlike a fixed nonce cannot be copied into a name.
  return fmt::format(
      fmt::runtime(text_of("frame")), fmt::arg("nonce", Manifest::checksum(document)),
      fmt::arg("style", text_of("style")), fmt::arg("document", document),
      fmt::arg("scripts", scripts_in("shared") + scripts_in(view) + std::string(text_of("start"))));
}

void check_page_name(std::string_view file) {
  if (file.ends_with(".html") || file.ends_with(".htm")) return;
  throw Error(code::kUsage, fmt::format("a page's name ends in .html, but `{}` does not", file));
}

Json packed(const Json& bulk) {
  constexpr int kQuickLevel = 4;
  const std::string bytes = gzipped(bulk.dump(), kQuickLevel);
  return to_base64({reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size()});
}

Json findings_for_page(const Diagnostics& findings) {
  constexpr std::size_t kMostShown = 200;
  std::vector<const Diagnostic*> order;
  for (const Diagnostic& finding : findings) order.push_back(&finding);
  std::ranges::stable_sort(order, std::greater(), &Diagnostic::severity);
  order.resize(std::min(order.size(), kMostShown));
  Json shown = Json::array();
  for (const Diagnostic* finding : order) {
    Json item =
        Json::object({{"code", finding->code},
                      {"severity", finding->severity == Severity::kError ? "error" : "warning"},
                      {"message", finding->message},
                      {"notes", Json::array(finding->notes)},
                      {"hint", finding->hint},
                      {"ranks", format_ranks(finding->ranks)}});
    if (const auto& at = finding->location)
      item.add("place", fmt::format("{}:{}:{}", at->file, at->line, at->column));
    shown.push(std::move(item));
  }
  return Json::object(
      {{"shown", shown},
       {"count", findings.size()},
       {"errors", std::ranges::count(findings, Severity::kError, &Diagnostic::severity)}});
}

}  // namespace etforge
