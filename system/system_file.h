// System and device files, bundled and the user's. The functions throw Error.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "etforge/base/embedded_file.h"
#include "etforge/base/files.h"
#include "etforge/system/system.h"

namespace etforge {

inline constexpr std::string_view kDefaultSystem = "dgx-h100";

std::span<const EmbeddedFile> bundled_systems();
std::span<const EmbeddedFile> bundled_devices();

// Bounds a chain of `base` keys, so that a cycle ends.
inline constexpr int kLongestChainOfFiles = 16;

// A bundled name may be written in capitals too.
const EmbeddedFile* find_ignoring_case(std::span<const EmbeddedFile> files, std::string_view name);
std::optional<System> find_bundled_system(std::string_view name);
// A bundled device, or else the one in that file.
Device load_device(const std::string& name, const Limits& limits = {});
bool is_device_file(std::string_view text, std::string_view name);

// Parses the text of the system file `name`. Paths in it are relative to that file.
System parse_system(std::string_view text, std::string_view name, const Limits& limits = {});
// Parses the result of System::to_json(), from this release or an earlier one.
System stored_system(const Json& json, std::string_view name);

// Returns text for parse_system(). It omits `name`, so the system is named after its file.
std::string system_text(const System& system, const std::string& comment);

}  // namespace etforge
