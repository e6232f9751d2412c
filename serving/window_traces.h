// An iteration is the model's graph for its number of tokens, with attention and experts scaled to
// its batch. The host's time and idle time are delays.
#pragma once

#include "etforge/serving/deployment.h"

namespace etforge::serving {

struct WindowTraces {
  TraceSet set;
  // From the start of the first iteration to the end of the last, in the server's time.
  Window span;
  std::size_t iterations = 0;
  std::size_t transfers = 0;
};

// Joins the iterations that start in the window, and the transfers of caches between them. Returns
// nothing if there are none. Throws Error.
std::optional<WindowTraces> window_traces(Deployment& deployment, const Server& server,
                                          const Load& load, Window window);

}  // namespace etforge::serving
