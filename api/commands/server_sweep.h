// The command `sweep`, for servers.
#pragma once

#include "etforge/api/session.h"

namespace etforge::api {

// Whether it has an objective, or gives or varies an option of `serve`. Both throw Error.
bool sweeps_server(SweepRequest request, const Session& session);
void run_server_sweep(const SweepRequest& request, Session& session);

}  // namespace etforge::api
