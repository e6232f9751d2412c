// Where the time goes: on the last rank, along the critical path, and in collectives.

function timePartsCard(simulation, rows, axisColour) {
  const time = simulation.step_time_ns || 1;
  const exposed = simulation.exposed_comm_by_axis.map(({ axis, time_ns }) => ({
    label: `exposed: ${axis}`,
    value: time_ns,
    colour: axisColour(axis),
  }));
  const compute = (value) => ({ label: "compute", value, colour: colourOf("compute") });
  const idle = (value) => ({ label: "idle", value, colour: colourOf("idle") });
  const parts = [
    compute(simulation.compute_ns),
    ...largestParts(exposed, 6, "exposed: the rest"),
    idle(simulation.idle_ns),
  ];
  const partsOf = (row) => [
    compute(row.compute_ns),
    {
      label: "exposed communication",
      value: row.exposed_comm_ns,
      colour: colourOf("communication"),
    },
    idle(row.idle_ns),
  ];
  const views = [
    () => [
      el("div", { class: "thick" }, stackedBar(parts, time, formatTime)),
      shareBars(parts, time, formatTime),
    ],
    () => [
      legend(partsOf(rows[0])),
      barRows(
        rows.map((row) => ({
          label: rowLabel(row),
          parts: partsOf(row),
          texts: [formatShare(row.compute_ns / time), "compute"],
        })),
        time,
        formatTime,
      ),
    ],
  ];
  const body = el("div", {}, views[0]());
  return card(
    [
      "Where the time goes",
      rows.length > 1 &&
        choice("Ranks", [`Rank ${simulation.last_rank}`, "By rank"], 0, (index) =>
          body.replaceChildren(...views[index]()),
        ),
    ],
    body,
    note(
      simulation.steps > 1 && `Over all ${simulation.steps} steps.`,
      "Exposed is the time for which data moves and nothing computes. Idle is the rest: bubbles, late peers, the host.",
    ),
  );
}

function criticalPathCard(simulation) {
  const parts = simulation.critical_path.map(({ what, time_ns }) => ({
    label: what,
    value: time_ns,
    colour: colourOf(what.split(" ")[0]),
  }));
  return card(
    "Critical path",
    shareBars(largestParts(parts, 8), simulation.step_time_ns || 1, formatTime),
    note("The chain of nodes, across ranks, that decides the step time."),
  );
}

function collectivesCard(collectives) {
  const MOST_SHOWN = 10;
  const shown = [...collectives].sort((a, b) => (b.bytes ?? 0) - (a.bytes ?? 0)).slice(0, MOST_SHOWN);
  return (
    shown.length > 0 &&
    card(
      "Collectives",
      table(
        "llrrrr",
        ["Axis", "Kind", "Ranks", "Mean size", "Mean time", "Bus rate"],
        shown.map((calls) => [
          calls.axis || "(no axis)",
          calls.kind,
          formatCount(calls.group_size),
          "bytes" in calls ? formatBytes(calls.bytes / (calls.count - (calls.unknown_sizes ?? 0))) : "unknown",
          formatTime(calls.mean_time_ns),
          "bytes" in calls ? formatBandwidth(calls.bus_bytes_per_second) : "unknown",
        ]),
      ),
      collectives.length > MOST_SHOWN &&
        note(`${collectives.length - MOST_SHOWN} more, with fewer bytes, are left out.`),
    )
  );
}
