#include "etforge/simulator_bridge/runner/run_script.h"

namespace etforge {
namespace {

// It changes into its folder because ASTRA-sim ignores a group file whose path contains "empty",
// and raises the limit on open files because ASTRA-sim keeps one open for each rank.
constexpr std::string_view kScript = R"script(#!/bin/sh
# Runs these traces in ASTRA-sim, and fails unless every rank finished: ASTRA-sim's own exit status
# is 0 even when it stalls. Set ASTRA_SIM to its analytical executable. Arguments are passed on.
set -eu
ranks=@RANKS@

simulator=${ASTRA_SIM:?set it to the ASTRA-sim executable}
case $simulator in
  /*) ;;
  */*) simulator=$PWD/$simulator ;;
esac
if [ -d "$simulator" ] || ! command -v -- "$simulator" > /dev/null; then
  printf 'error: ASTRA_SIM must name an executable, but it is %s\n' "$ASTRA_SIM" >&2
  exit 1
fi
# The traces lie beside this script. A copy of it, such as sbatch runs, takes the working folder's.
own_folder=$(dirname -- "$(readlink -f -- "$0")")
if [ -e "$own_folder/network.yml" ]; then cd -- "$own_folder"; fi
if [ "$(ls | grep -c '^workload\.[0-9]*\.et$')" -lt "$ranks" ]; then
  printf 'error: ASTRA-sim needs a plain workload.<rank>.et for each of %s ranks in %s; %s\n' \
    "$ranks" "$PWD" "run this in the traces' folder, and gunzip any that are packed" >&2
  exit 1
fi
ulimit -n "$(ulimit -H -n)" 2>/dev/null || true

output=$(mktemp)
logging=$(mktemp)
trap 'rm -f "$output" "$logging"' EXIT
# Its usual logger writes in the background, and would lose the results if it crashed as it exits.
cat > "$logging" <<'END'
[[sink]]
name = "none"
type = "null_sink_mt"

[[logger]]
name = "workload"
sinks = ["none"]
level = "trace"
flush_level = "info"
END
{
  "$simulator" \
    --workload-configuration=workload \
    --system-configuration=system.json \
    --network-configuration=network.yml \
    --remote-memory-configuration=remote_memory.json \
    --comm-group-configuration=comm_group.json \
    --logging-configuration="$logging" \
    "$@" 2>&1 || echo "ASTRA-sim exited with status $?"
} | tee "$output"

finished=$(grep -o 'sys\[[0-9]*\] finished' "$output" | sort -u | wc -l)
if [ "$finished" -ne "$ranks" ]; then
  echo "error: only $finished of $ranks ranks finished; 'etforge verify --target astra-sim' may say why" >&2
  exit 1
fi
# On a network of one dimension it may crash (134, 139) while freeing its groups, after its results.
if grep -E '\[critical\]|^ASTRA-sim exited' "$output" | grep -q -v -E 'status (134|139)$'; then
  echo "error: ASTRA-sim reported a fault" >&2
  exit 1
fi
echo "All $ranks ranks finished."
sed -n 's/.*sys\[[0-9]*\] finished, \([0-9]*\) cycles.*/\1/p' "$output" | sort -n | tail -n 1 |
  LC_ALL=C awk '{ printf "The last one took %.3f ms.\n", $1 / 1e6 }'
)script";

}  // namespace

std::string run_script(Rank ranks) {
  constexpr std::string_view kPlace = "@RANKS@";
  std::string script(kScript);
  return script.replace(script.find(kPlace), kPlace.size(), std::to_string(ranks));
}

}  // namespace etforge
