#pragma once

#include "etforge/search/sizing.h"

namespace etforge::api {

struct ServedRun {
  const serving::Deployment& deployment;
  const serving::Server& server;
  const serving::Load& load;
  const serving::LoadOptions& load_options;
  const serving::ServerRun& run;
  serving::Summary summary;

  std::string_view role_of(std::size_t pool) const {
    if (server.pools.size() == 1) return "both";
    return pool == 0 ? "prefill" : "decode";
  }
};

// "320 requests, 32 at a time"
std::string load_text(const ServedRun& served);
std::string serving_text(const ServedRun& served);
std::string sizing_text(const Sizing& sizing, std::size_t most_rows);

}  // namespace etforge::api
