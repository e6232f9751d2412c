#include "etforge/input/other_formats.h"

#include <array>
#include <set>

#include <fmt/format.h>

#include "etforge/base/input_file.h"
#include "etforge/converter/pytorch/recording.h"

namespace etforge {
namespace {

constexpr std::string_view kUnpack = "unpack it first, and name the folder";
constexpr std::string_view kRecord =
    "etforge reads the JSON traces of PyTorch's profiler, and Chakra traces; record the run with "
    "torch.profiler, as etforge.capture does";

// A file is of this format if it has the suffix, if any, and the mark, if any.
struct OtherFormat {
  static constexpr std::size_t kAnywhere = std::string_view::npos;

  std::string_view what;
  std::string_view hint;
  std::string_view suffix;
  std::string_view mark;
  std::size_t mark_at = 0;
};

constexpr auto kOtherFormats = std::to_array<OtherFormat>({
    {"a tar archive", kUnpack, "", "ustar", 257},
    {"a zip archive", kUnpack, "", "PK\x03\x04"},
    {"a 7-Zip archive", kUnpack, "", "7z\xBC\xAF"},
    {"packed with Zstandard", kUnpack, "", "\x28\xB5\x2F\xFD"},
    {"packed with xz", kUnpack, "", "\xFD\x37zXZ"},
    {"packed with bzip2", kUnpack, "", "1AY&SY", 4},
    {"an SQLite database, such as rocprofv3 writes", kRecord, ".db", "SQLite format 3"},
    {"an SQLite database, such as an export of Nsight Systems", kRecord, "", "SQLite format 3"},
    {"a report of Nsight Systems", kRecord, ".nsys-rep", ""},
    {"a report of Nsight Systems", kRecord, ".qdrep", ""},
    {"a report of Nsight Compute", kRecord, ".ncu-rep", ""},
    {"an XPlane profile of JAX or TensorFlow", kRecord, ".xplane.pb", ""},
    {"a Perfetto trace", kRecord, ".pftrace", ""},
    {"a Perfetto trace", kRecord, ".perfetto-trace", ""},
    {"a timeline that etforge wrote, and no recording",
     "open it in Perfetto, or name the input that it was simulated from", "", kTimelineStart},
    {"the output of rocprofv3", kRecord, ".json", "\"rocprofiler-sdk-tool\"",
     OtherFormat::kAnywhere},
});

}  // namespace

void refuse_other_format(const Path& file) {
  std::error_code ignored;
  // A pipe can be read only once.
  if (!std::filesystem::is_regular_file(file, ignored)) return;
  constexpr std::size_t kSample = 512;
  std::string start(kSample, '\0');
  InputFile input(file.string());
  input.allow_cut();
  start.resize(input.read(start.data(), start.size()));
  const std::string name = (file.extension() == ".gz" ? file.stem() : file.filename()).string();
  for (const OtherFormat& format : kOtherFormats) {
    const bool is_anywhere = format.mark_at == OtherFormat::kAnywhere;
    const std::size_t found = start.find(format.mark, is_anywhere ? 0 : format.mark_at);
    if (!name.ends_with(format.suffix) || found == std::string::npos ||
        (!is_anywhere && found != format.mark_at))
      continue;
    throw Error(code::kUnknownInput, fmt::format("{} is {}", file.string(), format.what),
                std::string(format.hint));
  }
}

void refuse_other_formats_in(const Path& folder) {
  std::error_code ignored;
  const std::set<Path> files(std::filesystem::directory_iterator(folder, ignored), {});
  for (const Path& file : files) refuse_other_format(file);
}

}  // namespace etforge
