#include "etforge/api/result.h"

namespace etforge::api {
namespace {

Json finding_json(const Diagnostic& finding) {
  Json json =
      Json::object({{"code", finding.code},
                    {"severity", finding.severity == Severity::kError ? "error" : "warning"},
                    {"message", finding.message}});
  if (!finding.notes.empty()) json.add("notes", Json::array(finding.notes));
  if (!finding.hint.empty()) json.add("hint", finding.hint);
  if (const auto& at = finding.location) {
    json.add("location",
             Json::object({{"file", at->file}, {"line", at->line}, {"column", at->column}}));
  }
  if (!finding.ranks.empty()) json.add("ranks", Json::array(finding.ranks));
  if (!finding.nodes.empty()) json.add("nodes", Json::array(finding.nodes));
  return json;
}

}  // namespace

Json Result::to_json() const {
  Json list = Json::array();
  for (const Diagnostic& finding : findings) list.push(finding_json(finding));
  Json json = values;
  json.add("findings", std::move(list));
  return json;
}

}  // namespace etforge::api
