#pragma once

#include "etforge/api/api.h"
#include "etforge/search/sizing.h"

namespace etforge::api {

// The page of a sweep of servers. `input` is what the request's job gave the sweep.
std::string sizing_page(const SweepRequest& request, const InputOptions& input,
                        const Sizing& sizing, const Diagnostics& findings);

}  // namespace etforge::api
