// What `serve` and a sweep of servers have in common. Everything here throws Error.
#pragma once

#include "etforge/api/loading.h"
#include "etforge/search/sizing.h"

namespace etforge::api {

// The options of a job that describe a server too.
Options server_job_options(Job& job);

InputOptions server_input(const InputSource& source, Job job, const Session& session);
ServerCandidate server_of(const Serving& serving, const Text& seed_text, InputOptions input);

}  // namespace etforge::api
