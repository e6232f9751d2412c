#!/bin/bash
# Runs shards under a real launcher, and checks that they write what one process does:
# launchers.sh mpirun|slurm. It needs etforge on the PATH, and works in the current folder.
# Its status is 77 if the launcher is not installed.
set -euo pipefail
PATH=$PATH:/usr/sbin

need() {
  for program in "$@"; do
    command -v "$program" > /dev/null || { echo "skipped: there is no $program"; exit 77; }
  done
}

# A cluster of this one machine, with a key, ports and files of its own.
start_slurm() {
  local state=$PWD/slurm port=$((20000 + RANDOM % 10000))
  mkdir -m 755 "$state" "$state/spool"
  (umask 077 && head -c 128 /dev/urandom > "$state/key")
  export SLURM_CONF=$state/slurm.conf
  cat > "$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=$port
SlurmdPort=$((port + 1))
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$state/munge.socket
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
StateSaveLocation=$state
SlurmdSpoolDir=$state/spool
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
ProctrackType=proctrack/pgid
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
ReturnToService=2
NodeName=node NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes=node Default=YES
END
  trap 'kill $(jobs -p) 2> /dev/null; wait' EXIT
  munged --foreground --force --key-file "$state/key" --socket "$state/munge.socket" \
    --pid-file "$state/munged.pid" --seed-file "$state/seed" &> "$state/munged.log" &
  until [[ -S $state/munge.socket ]]; do sleep 0.1; done
  slurmctld -D &> "$state/slurmctld.log" &
  slurmd -D -N node &> "$state/slurmd.log" &
  for _ in {1..100}; do
    [[ $(sinfo --noheader --format %T 2> /dev/null) == idle ]] && return
    sleep 0.2
  done
  tail "$state"/*.log
  exit 1
}

with_mpirun() { mpirun --oversubscribe -n 4 "$@"; }
with_srun() { srun -n 4 "$@"; }
with_array() { sbatch --quiet --wait --array=0-3 --output slurm/%a.out --wrap "$(printf '%q ' "$@")"; }

# check LAUNCHER OUTPUT ARGUMENT...
check() {
  mkdir -p one "$1"
  etforge "${@:3}" -o "one/$2"
  "with_$1" etforge "${@:3}" --shard auto -o "$1/$2"
  diff -r "one/$2" "$1/$2"
}

check_all() {
  check "$1" plain generate gpt3_1f1b --num_npus 64 --set layers=16
  check "$1" packed generate data_parallel --gzip --ranks 3-40
  check "$1" distinct generate distinct.workload
  check "$1" converted convert traces
  check "$1" sweep.csv sweep gpt2 --num_npus 4 --set layers=2 --set global_batch=4 --set cp=1 --vary layout=auto
}

mkdir traces
for rank in 0 1 2 3 4; do
  echo '{"distributedInfo": {"rank": '$rank'}, "traceEvents": [{"ph": "X", "cat": "cpu_op", "name": "aten::relu", "pid": 1, "tid": 1, "ts": 1, "dur": 2'$rank'}]}' > traces/$rank.json
done
echo 'for i in 0..2000 { compute(time = (1 + random(rank, i)) * 1 ms); all_reduce(1 MiB) }' > distinct.workload

if [[ $1 == mpirun ]]; then
  need mpirun
  export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  check_all mpirun
else
  need munged slurmctld slurmd srun sbatch
  start_slurm
  check_all srun
  check array distinct generate distinct.workload
fi
