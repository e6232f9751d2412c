// One row of a sweep of servers, as the flags of `serve`.
#pragma once

#include "etforge/api/api.h"
#include "etforge/search/sizing.h"

namespace etforge::api {

struct VariedServer {
  Serving serving;
  Text seed;
  Settings of_job;  // The settings that are no flag of the server.
};

// Returns the request's flags with the settings of one row. Throws Error.
VariedServer varied_server(const SweepRequest& request, const Settings& settings);

// Returns the command line that repeats a point of the row. A row that was rejected has no point.
std::string serve_command(const SweepRequest& request, const InputOptions& input,
                          const Sizing::Row& row, const Sizing::Point* point);

}  // namespace etforge::api
