#include <array>

#include "etforge/cli/commands/commands.h"

namespace etforge::cli {
namespace {

constexpr std::string_view kInputHelp =
    "INPUT is a bundled workload or model, a .workload file, a Hugging Face config.json, a\n"
    "recorded PyTorch run, an ASTRA-sim 1.0 text workload, a FlexFlow graph, or Chakra traces:\n"
    "a folder, a prefix, one file or JSON.";

constexpr auto kCommands = std::to_array<Command>({
    {"etforge list", "[NAME]", "Show the bundled workloads, library and systems, or one of them.",
     "NAME is a bundled workload, system, device, stack or fabric, or a file of one. `lib` and\n"
     "`examples` show those folders, and `builtins` the functions of the language itself.",
     "  etforge list\n"
     "  etforge list gpt3_1f1b\n"
     "  etforge list gpt3_1f1b --source > mine.workload\n"
     "  etforge list lib/operators\n"
     "  etforge list dgx-h100 > mine.yml"},
    {"etforge generate", "INPUT -o DIR", "Verify an input and write a folder that ASTRA-sim runs.",
     kInputHelp,
     "  etforge generate gpt3_1f1b --num_npus 1024 -o out\n"
     "  etforge generate collective --dims 8x4 --set kind=all_to_all --set size=1GiB -o out\n"
     "  etforge generate traces/ --system my-astra-files/ -o repaired"},
    {"etforge convert", "INPUT... -o DIR",
     "Convert a recorded PyTorch run, and write a folder that ASTRA-sim runs.",
     "INPUT is a folder with the host and Kineto traces of all ranks, or those files themselves.\n"
     "Either kind alone will do, and so will linked JSON, an ASTRA-sim text workload or a "
     "FlexFlow\n"
     "graph. A table says what was matched, repaired, guessed and dropped.",
     "  etforge convert traces/ -o out\n"
     "  etforge convert host.0.json.gz worker0.pt.trace.json --step 12 --target chakra -o out\n"
     "  etforge convert Resnet50_DataParallel.txt --num_npus 64 -o out"},
    {"etforge verify", "INPUT",
     "Make a dry run of all ranks, and say what would keep them from finishing.", kInputHelp,
     "  etforge verify gpt3_1f1b --num_npus 131072\n"
     "  etforge verify traces/ --target astra-sim --json"},
    {"etforge stats", "INPUT", "Count an input's work, traffic and memory.", kInputHelp,
     "  etforge stats llama-3.1-70b --num_npus 1024 --set tp=8 --set pp=4 --set zero=1\n"
     "  etforge stats out --json"},
    {"etforge simulate", "INPUT", "Predict the step time, and say where it goes.", kInputHelp,
     "  etforge simulate llama-3.1-70b --num_npus 1024 --set tp=8 --set pp=4 --set zero=1\n"
     "  etforge simulate gpt3_1f1b --system dgx-a100 --timeline step.json\n"
     "  etforge simulate out --engine astra-model --json --per_rank"},
    {"etforge explain", "INPUT",
     "Say what bounds the step, and what removing each bound would gain.", kInputHelp,
     "  etforge explain traces/\n"
     "  etforge explain traces/ --host 0% --by class\n"
     "  etforge explain llama-3.1-70b --num_npus 256 --set tp=8 --set pp=8 --top 10"},
    {"etforge serve", "MODEL", "Predict the latency and throughput of a server under a load.",
     "MODEL is a bundled model, a Hugging Face config.json or a model's .workload file.\n"
     "--set takes its layout and types: tp, pp, ep, expert_tp, dtype, expert_dtype and kv_dtype.\n"
     "The NPUs that are left hold further replicas.",
     "  etforge serve llama-3.1-70b --system dgx-h200 --num_npus 4 --set tp=4 --concurrency 32\n"
     "  etforge serve qwen3-32b --num_npus 2 --requests trace.csv -o requests.csv -o page.html\n"
     "  etforge serve llama-3.1-8b --num_npus 8 --prefill_npus 2 --rate 50 --traces out"},
    {"etforge compare", "A B", "Say where two inputs differ in work, traffic and time.",
     "A and B are any two inputs, such as a recorded run and the workload that should "
     "describe it.\n"
     "--set applies to whichever is a workload, and that takes the other's NPUs and system.",
     "  etforge compare traces llama-3.1-8b --set tp=8 --tolerance 2%\n"
     "  etforge compare gpt2 gpt2 --set_b zero=3"},
    {"etforge calibrate", "INPUT -o FILE", "Fit a system to a recorded run.",
     "INPUT is a recorded PyTorch run, or Chakra traces with durations. The fit starts from "
     "--system,\n"
     "or else from the bundled system with the run's GPU, and keeps what the run does not "
     "determine.",
     "  etforge calibrate traces -o cluster.yml\n"
     "  etforge calibrate traces --system dgx-a100 --holdout 50% -o cluster.yml"},
    {"etforge sweep", "INPUT --vary NAME=VALUES...",
     "Simulate many configurations, and rank them by speed.",
     "NAME is anything that --set takes, or num_npus, dims, num_dims, system, stack, fabric,\n"
     "placement, expand, jitter, slow_rank, slow_link, host or scale. VALUES is a list of values\n"
     "and ranges: 1,2,4 or 8:32:8 or 1KiB:1GiB:x4.\n"
     "layout=auto tries the valid combinations of tp, cp, pp, vp, ep, expert_tp, sp, tp_overlap,\n"
     "schedule, zero, recompute and micro_batch that --set does not fix.\n"
     "With a flag of serve, given or varied, it sweeps a server. With --slo, it finds the layout\n"
     "and the load that give the most tokens for each NPU.",
     "  etforge sweep llama-3.1-70b --num_npus 1024 --set global_batch=256 --vary layout=auto\n"
     "  etforge sweep collective --vary size=1MiB:1024MiB:x4 --vary expand=ring,bruck -o out.csv\n"
     "  etforge sweep llama-3.1-70b --num_npus 8 --slo ttft=500ms --slo tpot=30ms -o sizing.html"},
    {"etforge prove", "ALGORITHM", "Check that an algorithm gives what its collectives promise.",
     "ALGORITHM is ring, direct, pairwise, halving_doubling, bruck, binomial, "
     "double_binary_tree, a\n"
     "function of --algorithms, or one for each dimension, as in ring/direct. It is tried for "
     "every\n"
     "kind that it has, and all numbers of members from 2 to 33 that it allows.",
     "  etforge prove bruck\n"
     "  etforge prove mine --algorithms mine.workload --num_npus 100"},
    {"etforge export", "INPUT -o FILE",
     "Write an input as JSON, CSV or a workload, or draw one rank's graph.", kInputHelp,
     "  etforge export traces/ -o traces.json\n"
     "  etforge export traces/ -o job.workload\n"
     "  etforge export gpt3_1f1b --rank 8 --nodes 0-60 -o start.svg\n"
     "  etforge export traces/ --match nccl --around 2 -o calls.graphml"},
    {"etforge report", "INPUT -o FILE.html",
     "Write one page with the timeline, memory, traffic and findings.", kInputHelp,
     "  etforge report llama-3.1-70b --num_npus 256 --set tp=8 --set pp=4 -o llama.html\n"
     "  etforge report traces/ --timeline_ranks 0,4 -o run.html"},
    {"etforge completions", "SHELL", "Write the script that completes commands, flags and names.",
     "SHELL is bash or zsh. An installed etforge has put both scripts where shells look for them.",
     "  source <(etforge completions bash)\n"
     "  etforge completions zsh > ~/.zfunc/_etforge"},
});

}  // namespace

std::span<const Command> etforge_commands() { return kCommands; }

}  // namespace etforge::cli
