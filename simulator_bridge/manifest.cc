#include "etforge/simulator_bridge/manifest.h"

#include <fmt/format.h>

namespace etforge {
namespace {

constexpr std::string_view kTool = "etforge";

template <typename Pairs>
Json to_object(const Pairs& pairs) {
  Json object = Json::object();
  for (const auto& [key, value] : pairs) object.set(key, value);
  return object;
}

Settings to_settings(const Json& object) {
  Settings settings;
  for (std::size_t i = 0; i < object.keys().size(); ++i)
    settings.emplace_back(object.keys()[i], object.items()[i].text());
  return settings;
}

}  // namespace

std::string_view tool_version() { return ETFORGE_VERSION; }

std::optional<Manifest> Manifest::read(const Path& folder, const Limits& limits) {
  const Path path = folder / kFileName;
  if (!is_file(path)) return std::nullopt;
  const std::string text = read_text(path, limits);
  if (text.find(json_quote(kTool)) == std::string::npos) return std::nullopt;
  const Json json = Json::parse(text, path.string());
  if (json["tool"].text() != kTool) return std::nullopt;

  const auto number = [&](std::string_view key) {
    const std::optional<std::uint64_t> value = json[key].as_unsigned();
    if (!value || *value > INT32_MAX)
      throw Error(code::kBadManifest, fmt::format("{} has no valid `{}`", path.string(), key));
    return static_cast<Rank>(*value);
  };
  if (number("format_version") > kFormatVersion) {
    throw Error(code::kBadManifest,
                fmt::format("{} has format version {}, but this etforge reads up to {}",
                            path.string(), number("format_version"), kFormatVersion),
                fmt::format("use etforge {} or later", json["tool_version"].text()));
  }
  const Settings checksums = to_settings(json["checksums"]);
  return Manifest{json["source"].text(),
                  to_settings(json["parameters"]),
                  json["target"].text(),
                  number("num_npus"),
                  number("rank_files"),
                  json["system"],
                  to_settings(json["astra_settings"]),
                  json["astra_files"].text() == "copied",
                  {checksums.begin(), checksums.end()},
                  RankSet::parse(json["ranks"].text()),
                  json["gzip"].text() == "true"};
}

std::string Manifest::text() const {
  Json json = Json::object({{"tool", kTool},
                            {"tool_version", tool_version()},
                            {"format_version", kFormatVersion},
                            {"source", source},
                            {"parameters", to_object(parameters)},
                            {"target", target},
                            {"num_npus", num_npus},
                            {"rank_files", rank_files},
                            {"system", system},
                            {"astra_settings", to_object(astra_settings)},
                            {"astra_files", has_users_astra_files ? "copied" : "generated"},
                            {"checksums", to_object(checksums)}});
  if (ranks) json.add("ranks", ranks->text);
  if (is_gzipped) json.add("gzip", true);
  return json.dump();
}

// FNV-1a.
std::string Manifest::checksum(std::string_view bytes) {
  std::uint64_t hash = 0xCBF29CE484222325ULL;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3ULL;
  return fmt::format("{:016x}", hash);
}

bool Manifest::is_edited(const Path& folder, std::string_view name, const Limits& limits) const {
  const auto written = checksums.find(std::string(name));
  return written != checksums.end() && is_file(folder / name) &&
         checksum(read_bytes(folder / name, limits)) != written->second;
}

}  // namespace etforge
