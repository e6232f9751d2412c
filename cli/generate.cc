#include <fmt/format.h>

#include "etforge/cli/shared_flags.h"

namespace etforge::cli {
namespace {

bool generate(const Arguments& arguments, Console& console) {
  const std::string folder = arguments.text("output").value_or("");
  if (folder.empty())
    throw Error(code::kUsage, "no output folder was given", "name one with -o DIR");
  const Target target = target_of(arguments, Target::kAstraSim);
  const InputOptions options = input_options(arguments, console);
  Input input = load_input(arguments, options, console);
  const Rank num_npus = input.num_npus();
  Platform platform = input.platform();
  platform.wants_ns3_files = arguments.has("ns3");

  Prepared prepared = prepare(std::move(input.set), platform, target, options.folding());
  if (!console.report(std::move(prepared.findings))) return false;
  const InterruptScope interrupts;
  Written written = write_output_folder(folder, prepared.set, platform, target, input.origin,
                                        options.limits, console.progress("Writing"));
  // The folder is written, so these cannot fail the command any more.
  console.set_mode({console.mode().json, console.mode().quiet, false});
  console.report(std::move(written.warnings));

  const Shape shape = platform.system.shape();
  const Total nodes = prepared.set.total_nodes();
  console.note(fmt::format("Wrote {} ({}) for {} to {}\nSystem: {}, shape {}",
                           count_of(nodes, "node"), format_bytes(written.bytes),
                           count_of(num_npus, "NPU"), folder, platform.system.name,
                           shape.to_string()));
  if (target == Target::kAstraSim)
    console.note(fmt::format("Run it with: ASTRA_SIM=<executable> {}",
                             (Path(folder) / kRunScript).string()));
  console.result("", Json::object({{"output", folder},
                                   {"target", name_of(target)},
                                   {"num_npus", num_npus},
                                   {"dims", Json::array(shape.sizes)},
                                   {"classes", prepared.set.graphs.size()},
                                   {"nodes", nodes},
                                   {"bytes", written.bytes}}));
  return true;
}

}  // namespace

Command generate_command() {
  return {"etforge generate",
          "INPUT -o DIR",
          "Verify an input and write a folder that ASTRA-sim runs.",
          kInputHelp,
          "  etforge generate gpt3_1f1b --num_npus 1024 -o out\n"
          "  etforge generate collective --dims 8x4 --set kind=all_to_all --set size=1GiB -o out\n"
          "  etforge generate traces/ --system my-astra-files/ -o repaired",
          with_input_flags(
              {{"output", "DIR", "The folder to write; earlier output in it is replaced", 'o'},
               {"target", "TARGET", "astra-sim (default), or chakra to keep every node as it is"},
               {"ns3", "", "Also write the files of ASTRA-sim's ns-3 back end"}}),
          generate};
}

}  // namespace etforge::cli
