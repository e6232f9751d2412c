#pragma once

#include "etforge/api/session.h"
#include "etforge/search/sweep.h"

namespace etforge::api {

// The page of a sweep has at most so many rows of each kind.
inline constexpr std::size_t kMostRowsOfPage = 10'000;

// `input` is what the request's job gave the sweep.
std::string sweep_page(const SweepRequest& request, InputOptions input, SweepResult result,
                       const Session& session);

}  // namespace etforge::api
