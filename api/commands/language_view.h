// What `list` shows of workload files and of the language itself.
#pragma once

#include <string>

#include "etforge/api/session.h"
#include "etforge/generator/syntax/source.h"

namespace etforge::api {

// Shows the parameters. Shows the functions too if the file is of the library or has no parameters.
void list_workload(const std::string& name, Source source, Session& session);

void list_builtins(Session& session);

}  // namespace etforge::api
