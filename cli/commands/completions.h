#pragma once

#include "etforge/api/call.h"

namespace etforge::cli {

// `etforge completions`. It is about the command line itself, and so is no function of the API.
api::Call completions_call();

}  // namespace etforge::cli
