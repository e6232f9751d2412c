#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace etforge {

using Nanoseconds = std::int64_t;
using Bytes = std::uint64_t;
using Flops = std::uint64_t;
// Holds sums over all ranks, which exceed 2^64 in real jobs.
using Total = __uint128_t;

inline constexpr Nanoseconds kMicrosecond = 1000;
inline constexpr double kNanosecondsPerSecond = 1e9;

constexpr std::uint64_t divide_up(std::uint64_t total, std::uint64_t parts) {
  return total / parts + (total % parts == 0 ? 0 : 1);
}

// What a number measures, as exponents of bytes, nanoseconds and FLOPs.
struct Measure {
  std::int8_t bytes = 0;
  std::int8_t time = 0;
  std::int8_t flops = 0;
  std::int8_t padding = 0;  // Pads to 32 bits, so that a copy or comparison is one instruction.

  constexpr bool operator==(const Measure& other) const {
    return std::bit_cast<std::uint32_t>(*this) == std::bit_cast<std::uint32_t>(other);
  }
};

namespace measures {
inline constexpr Measure kPlain{};
inline constexpr Measure kBytes{.bytes = 1};
inline constexpr Measure kTime{.time = 1};
inline constexpr Measure kFlops{.flops = 1};
inline constexpr Measure kBandwidth{.bytes = 1, .time = -1};
inline constexpr Measure kFlopRate{.time = -1, .flops = 1};
}  // namespace measures

// "a size", "a time", "a plain number" and so on.
std::string describe(Measure measure);

// One unit equals numerator / denominator base units (bytes, nanoseconds and FLOPs).
struct Unit {
  Measure measure;
  std::int64_t numerator = 1;
  std::int64_t denominator = 1;
};

// "MiB", "us", or a rate such as "GB/s"; also as data sheets spell them, such as "Gbps" or
// "TFLOPS".
std::optional<Unit> find_unit(std::string_view name);
// The usual spellings, without rates.
std::vector<std::string> unit_names();

// Converts text such as "450 GB/s" to base units, here bytes per nanosecond. Returns nothing unless
// `text` is a number and a unit of `measure`.
std::optional<double> parse_quantity(std::string_view text, Measure measure);

// The whole of `text` as a number, whatever the locale.
std::optional<std::uint64_t> parse_unsigned(std::string_view text);
std::optional<double> parse_double(std::string_view text);
// The 50 of "50%" or "50 %".
std::optional<double> parse_percent(std::string_view text);
// A whole number as people write it: "1024", "1,024", "1_024", "1024.0" or "1.024e3".
std::optional<std::uint64_t> parse_count(std::string_view text);

// "true", "yes", "on" or "1", or their opposites, in any case.
std::optional<bool> parse_boolean(std::string_view text);
// In lower case and without `-` and `_`, so that "All-Reduce" and "all_reduce" compare equal.
std::string bare_letters(std::string_view word);

// From "1500", "1500 MHz" or "1.5GHz". Empty unless it lies between 1 Hz and 10^18 Hz.
std::optional<double> parse_megahertz(std::string_view given);

std::string to_decimal(Total value);
std::string format_count(Total value);  // "1,024"
std::string format_bytes(Total value);  // "1.5 MiB"
std::string format_flops(Total value);  // "18.3 TFLOP"
std::string format_time(Nanoseconds value);
// "1 node", "2,048 nodes".
std::string count_of(Total count, std::string_view noun);

}  // namespace etforge
