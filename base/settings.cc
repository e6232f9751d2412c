#include "etforge/base/settings.h"

#include <algorithm>

namespace etforge {

const std::string* find_setting(const Settings& settings, std::string_view name) {
  const auto found =
      std::ranges::find(settings.rbegin(), settings.rend(), name, &Settings::value_type::first);
  return found == settings.rend() ? nullptr : &found->second;
}

void remove_setting(Settings& settings, std::string_view name) {
  std::erase_if(settings, [&](const auto& setting) { return setting.first == name; });
}

void replace_setting(Settings& settings, std::string_view name, std::string_view value) {
  Settings::value_type setting(name, value);  // The views may point into `settings`.
  remove_setting(settings, setting.first);
  settings.push_back(std::move(setting));
}

}  // namespace etforge
