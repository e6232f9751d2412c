// The requests that a server gets. Everything here throws Error.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "etforge/base/limits.h"
#include "etforge/base/units.h"

namespace etforge::serving {

using Tokens = std::uint32_t;
using RequestIndex = std::uint32_t;
// Stands for a block of a prompt with all that precedes it, so equal ids are a shared prefix.
using PrefixId = std::uint32_t;

inline constexpr Tokens kMostTokens = 1U << 27U;  // Of one prompt, answer or step.

struct Request {
  Nanoseconds arrival = 0;
  Tokens input_tokens = 1;
  Tokens output_tokens = 1;
  std::uint32_t line = 0;  // In its file, if it has one.
  // Its part of Load::prefix_ids.
  std::uint32_t first_id = 0;
  std::uint32_t ids = 0;

  // The last token is never read, so it is not cached.
  Tokens longest_context() const { return input_tokens + output_tokens - 1; }
};

struct Load {
  std::vector<Request> requests;  // By arrival, and the first arrives at 0.
  // If not 0, a closed loop: so many start at once, and each that ends brings the next.
  std::uint32_t concurrency = 0;
  std::string file;
  bool has_arrivals = true;  // False if a file gave none, so that all arrive at once.
  std::vector<PrefixId> prefix_ids;
  Tokens prefix_block = 1;  // The tokens that one id stands for.

  std::span<const PrefixId> prefix_of(const Request& request) const {
    return std::span(prefix_ids).subspan(request.first_id, request.ids);
  }
  const Request& longest() const;
  // Names one of its requests for a message, with its lengths.
  std::string describe(const Request& request) const;
};

struct TokenRange {
  // From "819..1024" or "1024". `flag` is for messages.
  static TokenRange parse(std::string_view flag, std::string_view text);

  Tokens least;
  Tokens most;
};

struct LoadOptions {
  std::optional<std::string> file;
  std::optional<std::uint32_t> concurrency;
  std::optional<double> rate;  // Requests a second, as a Poisson process.
  std::optional<std::uint64_t> num_requests;
  TokenRange input_tokens{1024, 1024};
  TokenRange output_tokens{256, 256};
  std::uint64_t seed = 0;
};

// Reads or draws the requests. `concurrency` and `rate` replace a file's arrivals.
Load make_load(const LoadOptions& options, const Limits& limits);

// A seeded number in [0, 1). Each `stream` is independent of the others.
enum class Draw : std::uint8_t { kInput, kOutput, kArrival, kAcceptance };
double uniform_draw(std::uint64_t seed, Draw stream, std::uint64_t index);

}  // namespace etforge::serving
