#include <fmt/format.h>

#include "etforge/api/loading.h"
#include "etforge/api/text/calibration_text.h"
#include "etforge/base/output/output_file.h"
#include "etforge/system/recorded_device.h"
#include "etforge/system/system_file.h"

namespace etforge::api {
namespace {

void run_calibrate(const CalibrateRequest& request, Session& session) {
  if (request.inputs.empty()) throw Error(code::kUsage, "no INPUT was given");
  const std::string file = request.output.value_or("");
  if (file.empty())
    throw Error(code::kUsage, "no output file was given", "name one with -o system.yml");
  const double holdout = request.holdout.value_or(0);
  if (holdout >= 1) throw Error(code::kUsage, "--holdout must leave something to fit");
  const InputOptions options = input_options(request.job, session);
  Input input = load_input(request.inputs, options, session);
  const Platform platform = input.platform();
  session.require(check_stand_in_device(platform.system));
  Calibration result =
      etforge::calibrate(std::move(input.set), platform, holdout, options.folding());
  session.require(std::move(result.findings));

  std::string source;
  for (const InputSource& each : request.inputs) source += (source.empty() ? "" : " ") + each.name;
  std::string comment = fmt::format("{}, fitted to {}.", platform.system.name, source);
  for (const std::string& caveat : result.caveats) comment += "\n" + caveat;
  if (const std::string gpu = std::exchange(result.system.device.stands_in_for, {}); !gpu.empty())
    comment += fmt::format(
        "\nThe run's GPU is a {}. Give this file its peaks and its network, and fit again.", gpu);
  replace_file(file, system_text(input.for_any_size(result.system), comment));
  session.note("Wrote " + file);
  Json json = result.to_json();
  json.add("output", file);
  json.add("base_system", platform.system.name);
  session.answer(fmt::format("{} on {}, starting from {} ({})\n\n{}", source,
                             count_of(input.num_npus(), "NPU"), platform.system.name,
                             platform.system.shape().to_string(), calibration_text(result)),
                 std::move(json));
}

}  // namespace

Options options_of(CalibrateRequest& request) {
  return joined(
      {{{"output", "FILE", "The system file to write", &request.output, Writes::kYes, 'o'},
        {"holdout", "50%", "Leave the end of the run out of the fit, and predict it",
         &request.holdout}},
       options_of(request.job)});
}

Result calibrate(const CalibrateRequest& request, const Context& context) {
  return Session::run(request, context, run_calibrate);
}

}  // namespace etforge::api
