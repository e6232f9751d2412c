// The command lines that repeat one row of a sweep.
#pragma once

#include "etforge/api/options.h"
#include "etforge/input/input.h"

namespace etforge::api {

// Whether a command line can name the input. It cannot name a workload's text or loaded traces.
bool has_command_line(const InputSource& source);

// Returns the job whose flags load as with_settings(input, settings) does, if `input` was made from
// `job` and is compiled.
Job job_with_settings(Job job, const InputOptions& input, const Settings& settings);

// Returns "etforge COMMAND INPUT" with the options that are given and the limits that are not the
// usual ones, quoted for a POSIX shell.
std::string command_line(std::string_view command, const std::string& input, const Options& options,
                         Limits limits);

}  // namespace etforge::api
