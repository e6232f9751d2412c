#include "etforge/simulator_bridge/platform.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "etforge/base/file_log.h"
#include "etforge/base/suggest.h"

namespace etforge {
namespace {

System bundled_system(const EmbeddedFile& file) { return parse_system(file.text, file.name); }
const System& default_system() {
  static const System system = bundled_system(*find_embedded(bundled_systems(), kDefaultSystem));
  return system;
}

// Runs `change`, and names the flag in its error.
template <typename Change>
void as_setting(std::string_view prefix, const std::string& key, const std::string& value,
                Change change) {
  try {
    change();
  } catch (const Error& error) {
    throw Error(code::kBadSetting,
                fmt::format("--set {}.{}={}: {}", prefix, key, value, error.what()),
                error.diagnostic().hint);
  }
}

bool is_size(const std::string& key) {
  return key.starts_with("network.") && key.ends_with(".size");
}

// With too few dimensions, the fast inner links reach NPUs that the system joins by slower ones.
Diagnostics check_outer_network(const System& system, const Shape& shape) {
  if (shape.count() >= system.network.size()) return {};
  std::uint64_t reach = 1;
  for (const Dimension& dimension : std::span(system.network).first(shape.count())) {
    reach *= dimension.size;
    if (dimension.size == Dimension::kAuto || reach >= shape.num_npus()) return {};
  }
  return {as_warning(
      {code::kDroppedNetwork,
       fmt::format("--num_dims {} leaves out the outer network of {}, so links that join {} there "
                   "now join all {}",
                   shape.count(), system.name, count_of(reach, "NPU"),
                   format_count(shape.num_npus())),
       fmt::format("if that is intended, write --dims {}; --set system.network.{}.bandwidth=... "
                   "slows them",
                   shape.to_string(), shape.count() - 1)})};
}

// What ASTRA-sim's files say about the device outranks what `system` has.
void adopt_device(const AstraConfig& files, System& system) {
  Device& device = system.device;
  if (const double peak = device.peak(DataType::kBf16);
      files.peak_flops() > 0 && peak > 0 && files.peak_flops() != peak) {
    for (double& each : device.peak_flops) each = each / peak * files.peak_flops();
    device.name = "custom";
  }
  if (const double bandwidth = files.number("local-mem-bw");
      bandwidth > 0 && bandwidth != device.streaming_bandwidth()) {
    device.memory_bandwidth = bandwidth / device.efficiency_of(OperatorClass::kElementwise);
    device.name = "custom";
  }
  if (files.remote_memory) system.remote_memory = *files.remote_memory;
}

}  // namespace

std::vector<Path> configuration_files(const Path& folder, Limits limits) {
  limits.files = std::make_shared<FileLog>();
  try {
    Manifest::read(folder, limits);
    AstraConfig::read(folder, limits);
  } catch (const Error&) {
    return limits.files->files_read();  // Whoever uses them says what is wrong.
  }
  return limits.files->files_read();
}

PlatformChoice::PlatformChoice(PlatformRequest request) : request_(std::move(request)) {
  if (!request_.system.empty()) {
    adopt_name_or_file();
  } else if (request_.input_system) {
    system_ = *request_.input_system;
  } else if (!request_.input_folder || !adopt_folder(*request_.input_folder, true)) {
    system_ = default_system();
    is_default_ = true;
  }
  // Another device would undo what was set of the one before.
  std::ranges::stable_partition(request_.system_settings, [](const auto& setting) {
    return setting.first == "device" || setting.first == "device.base";
  });
  for (const auto& [key, value] : request_.system_settings) {
    if (is_size(key)) as_setting("system", key, value, [&] { system_.set(key, value); });
  }

  const ShapeRequest& shape = request_.shape;
  if (shape.dims && shape.num_dims && shape.dims->count() != *shape.num_dims) {
    throw Error(code::kBadShape,
                fmt::format("--num_dims is {}, but --dims {} has {}", *shape.num_dims,
                            shape.dims->to_string(), shape.dims->count()));
  }
  if (!users_files_) return;
  const Shape fixed = users_files_->shape();
  if (shape.dims.value_or(fixed) != fixed ||
      shape.num_dims.value_or(fixed.count()) != fixed.count() ||
      std::ranges::any_of(request_.system_settings, is_size, &Settings::value_type::first)) {
    throw Error(code::kBadShape,
                fmt::format("{} fixes the shape at {}", num_npus_source(), fixed.to_string()),
                "edit that file, or choose another system with --system");
  }
}

void PlatformChoice::adopt_name_or_file() {
  const std::string& name = request_.system;
  if (is_file(name)) {
    system_ = parse_system(read_text(name, request_.limits), name);
  } else if (const EmbeddedFile* bundled = find_embedded(bundled_systems(), name)) {
    system_ = bundled_system(*bundled);
  } else if (!is_folder(name) && find_embedded(bundled_devices(), name)) {
    const std::optional<System> usual = system_with_device(name);
    throw Error(code::kBadSystem, fmt::format("`{}` is a device, which has no network", name),
                usual ? fmt::format("the system {} is built of it", usual->name) : "");
  } else if (!is_folder(name)) {
    throw Error(code::kBadSystem,
                fmt::format("`{}` is neither a bundled system, a file nor a folder", name),
                suggest_or_list(name, names_of(bundled_systems())));
  } else if (!adopt_folder(name, false)) {
    throw Error(code::kBadSystem, fmt::format("{} lacks ASTRA-sim's {} or {}", name,
                                              kAstraSystemFile, kAstraNetworkFile));
  }
}

// False if the folder has no system.
bool PlatformChoice::adopt_folder(const Path& folder, bool is_input) {
  const std::optional<Manifest> manifest = Manifest::read(folder, request_.limits);
  const auto is_edited = [&](std::string_view name) {
    return !manifest || manifest->is_edited(folder, name, request_.limits);
  };
  system_ = manifest
                ? parse_system(manifest->system.dump(), (folder / Manifest::kFileName).string())
                : default_system();
  if (manifest && is_input && !manifest->has_users_astra_files && !is_edited(kAstraSystemFile) &&
      !is_edited(kAstraNetworkFile) && !is_edited(kAstraMemoryFile)) {
    request_.astra_settings.insert(request_.astra_settings.begin(),
                                   manifest->astra_settings.begin(),
                                   manifest->astra_settings.end());
    return true;
  }

  users_files_ = AstraConfig::read(folder, request_.limits);
  users_folder_ = folder;
  if (!users_files_) return manifest.has_value();
  if (!manifest) system_.name = folder.string();
  if (is_edited(kAstraNetworkFile) ||
      system_.shape().num_npus() != users_files_->shape().num_npus())
    system_.network = users_files_->network;
  if (is_edited(kAstraSystemFile) || is_edited(kAstraMemoryFile))
    adopt_device(*users_files_, system_);
  return true;
}

std::optional<Rank> PlatformChoice::num_npus() const {
  if (users_files_) return users_files_->shape().num_npus();
  return request_.shape.dims ? std::optional(request_.shape.dims->num_npus()) : std::nullopt;
}

std::string PlatformChoice::num_npus_source() const {
  if (users_files_)
    return fmt::format("the network in {}", users_folder_.empty() ? "." : users_folder_.string());
  return request_.shape.dims ? "--dims " + request_.shape.dims->to_string() : "";
}

Device PlatformChoice::device() const {
  System system = system_;
  for (const auto& [key, value] : request_.system_settings) {
    if (!key.starts_with("network."))
      as_setting("system", key, value, [&] { system.set(key, value); });
  }
  return system.device;
}

System PlatformChoice::for_any_size(System settled) const {
  std::vector<Dimension>& network = settled.network;
  // The traces' involved_dim may have given it other dimensions too.
  const bool has_chosen_dimensions =
      !request_.shape.dims && !request_.shape.num_dims && network.size() == system_.network.size();
  for (std::size_t d = 0; has_chosen_dimensions && d < network.size(); ++d)
    network[d].size = system_.network[d].size;
  if (std::ranges::count(network, Dimension::kAuto, &Dimension::size) == 0)
    network.back().size = Dimension::kAuto;
  return settled;
}

Platform PlatformChoice::settle(Rank num_npus, std::optional<std::size_t> flags) const {
  Platform platform{.system = system_,
                    .astra_settings = request_.astra_settings,
                    .has_users_astra_files = users_files_.has_value()};
  // A job of one rank runs in ASTRA-sim files for two.
  if (const std::optional<Rank> fixed = this->num_npus();
      fixed && *fixed != num_npus && !(users_files_ && *fixed == 2 && num_npus == 1)) {
    throw Error(code::kBadShape,
                fmt::format("{} gives {}, but the traces have {}", num_npus_source(),
                            count_of(*fixed, "NPU"), count_of(num_npus, "rank")));
  }
  if (!users_files_) {
    ShapeRequest shape = request_.shape;
    if (is_default_ && !shape.num_dims) shape.num_dims = flags;
    settle_shape(platform.system, num_npus, shape);
    if (request_.shape.num_dims && !request_.shape.dims)
      platform.warnings = check_outer_network(system_, platform.system.shape());
  }
  for (const auto& [key, value] : request_.system_settings) {
    if (!is_size(key)) as_setting("system", key, value, [&] { platform.system.set(key, value); });
  }

  platform.system.imperfections.check(platform.system.shape());
  platform.astra = AstraConfig::for_system(platform.system);
  if (users_files_) {
    // The user's files stay as they are, unless a setting asks for more.
    const AstraConfig generated = std::exchange(platform.astra, *users_files_);
    for (const auto& [key, value] : request_.system_settings) {
      if (key.starts_with("network."))
        std::tie(platform.astra.network, platform.astra.network_text) =
            std::tie(generated.network, generated.network_text);
      if (key.starts_with("remote_memory.")) platform.astra.memory_text = generated.memory_text;
    }
  }
  for (const auto& [key, value] : request_.astra_settings)
    as_setting("astra", key, value, [&] { platform.astra.set(key, value); });
  return platform;
}

}  // namespace etforge
