#include "etforge/api/call.h"

namespace etforge::api {

Call Call::named(std::string_view command) {
  if (command == "list") return of<ListRequest>(list);
  if (command == "generate") return of<FolderRequest>(generate);
  if (command == "convert") return of<FolderRequest>(convert);
  if (command == "verify") return of<VerifyRequest>(verify);
  if (command == "stats") return of<JobRequest>(stats);
  if (command == "simulate") return of<SimulateRequest>(simulate);
  if (command == "explain") return of<ExplainRequest>(explain);
  if (command == "serve") return of<ServeRequest>(serve);
  if (command == "compare") return of<CompareRequest>(compare);
  if (command == "calibrate") return of<CalibrateRequest>(calibrate);
  if (command == "sweep") return of<SweepRequest>(sweep);
  if (command == "prove") return of<ProveRequest>(prove);
  if (command == "export") return of<ExportRequest>(export_input);
  if (command == "report") return of<ReportRequest>(report);
  throw Error(code::kUsage, "unknown command `" + std::string(command) + "`");
}

Call::Call(Inputs& inputs, Options options, bool takes_limits) : inputs_(&inputs) {
  constexpr std::uint64_t kMostThreads = 1024;
  options_ = joined({std::move(options),
                     takes_limits ? options_of(context_->limits) : Options(),
                     {{"strict", "", "Make warnings errors", &context_->strict},
                      {"threads", "N", "Use at most N threads (default: one for each core)",
                       Bounded{&context_->threads, 1, kMostThreads}}}});
}

}  // namespace etforge::api
