#include "etforge/cli/command.h"
#include "etforge/cli/output.h"

namespace etforge::cli {
namespace {

bool generate(const Arguments& arguments, Console& console) {
  const FolderOutput output(arguments);
  InputOptions options = input_options(arguments, console);
  options.output_folder = output.folder();
  Input input = load_input(arguments, options, console);
  Replay replay;
  std::optional<Json> json =
      output.write(output.prepare(input, options, replay), input, options, console);
  if (json) console.result("", std::move(*json));
  return json.has_value();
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
          output_flags(),
          generate};
}

}  // namespace etforge::cli
