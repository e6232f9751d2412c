// The command `sweep`, for servers.
#pragma once

#include "etforge/api/session.h"

namespace etforge::api {

// How many layouts a sweep of either kind shows, without --top.
inline constexpr std::size_t kUsualBest = 10;

// Whether it has an objective, or gives or varies an option of `serve`. Both throw Error.
bool sweeps_server(SweepRequest request, const Session& session);
void run_server_sweep(const SweepRequest& request, Session& session);

}  // namespace etforge::api
