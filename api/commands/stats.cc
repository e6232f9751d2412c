#include "etforge/api/loading.h"
#include "etforge/api/text/stats_text.h"
#include "etforge/simulator_bridge/lowering/lowering_marks.h"
#include "etforge/verifier/graph_checks.h"

namespace etforge::api {
namespace {

void run_stats(const JobRequest& request, Session& session) {
  Input input = load_input(request.inputs, input_options(request.job, session), session);
  // Totals over a set with parts missing would mislead.
  session.require(check_files_and_groups(input.set));
  const Stats totals = measure(undo_lowering(std::move(input.set)));
  session.answer(stats_text(request.inputs[0].name, totals), totals.to_json());
}

}  // namespace

Result stats(const JobRequest& request, const Context& context) {
  return Session::run(request, context, run_stats);
}

}  // namespace etforge::api
