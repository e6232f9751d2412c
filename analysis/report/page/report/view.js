// The page of `etforge report`: its order, and the headline figures.

const rowLabel = (row) =>
  row.stage === undefined ? `Rank ${row.rank}` : `Stage ${row.stage} · rank ${row.rank}`;

function headlineFigures({ simulation, stats, findings, num_npus, system, device_memory_bytes }) {
  const time = simulation.step_time_ns;
  const rate = (label, value) =>
    value > 0 && {
      label,
      value: formatCount(value),
      detail: `${formatCount(value / num_npus)} for each NPU`,
    };
  const peak = simulation.peak_memory_bytes;
  const overflows = simulation.fits === false;
  return figures([
    {
      label: "Step time",
      value: formatTime(time / simulation.steps),
      detail:
        simulation.steps > 1
          ? `${simulation.steps} steps in ${formatTime(time)}`
          : `rank ${simulation.last_rank} ends last`,
    },
    rate("Tokens a second", simulation.tokens_per_second) ||
      rate("Samples a second", simulation.samples_per_second),
    simulation.model_flop_utilisation > 0 && {
      label: "FLOP utilisation",
      value: formatShare(simulation.model_flop_utilisation),
      detail: `of the peak of ${system}`,
    },
    simulation.unknown_work && {
      label: "FLOP utilisation",
      value: simulation.least_flop_utilisation
        ? `≥ ${formatShare(simulation.least_flop_utilisation)}`
        : "unknown",
      detail: simulation.unknown_work.share
        ? `the FLOPs of ${formatShare(simulation.unknown_work.share)} of the compute time are unknown`
        : "some FLOPs are unknown",
    },
    {
      label: "Exposed transfers",
      value: formatShare(simulation.exposed_comm_ns / (time || 1)),
      detail: `${formatTime(simulation.exposed_comm_ns)} on rank ${simulation.last_rank}`,
    },
    peak > 0 && {
      label: "Peak memory",
      value: formatBytes(peak),
      tone: overflows ? "bad" : "",
      detail: `${formatBytes(simulation.reserved_memory_bytes)} reserved, ${overflows ? "more than" : "of"} ${formatBytes(device_memory_bytes)}`,
    },
    {
      label: "Verifier",
      value: findings.count > 0 ? findingsSummary(findings) : "Passed",
      tone: findings.errors > 0 ? "bad" : findings.count > 0 ? "" : "good",
      detail: `${formatLarge(stats.nodes)} nodes`,
    },
  ]);
}

async function showView(data) {
  const parameters = data.stats?.parameters;
  const header = pageHeader(
    shortName(data.name),
    [
      parameters && `${formatLarge(parameters)} parameters`,
      `${countOf(data.num_npus, "NPU")} of ${data.system} (${data.dims.join("×")})`,
      `engine ${data.engine}`,
      data.stats?.given_time_ns > 0 && "with durations that the input gives",
    ]
      .filter(Boolean)
      .join(" · "),
    shortName(data.name) === data.name ? data.settings : [data.name, ...data.settings],
  );
  if (!data.simulation) {
    return [
      header,
      el("p", { class: "verdict bad" }, "These traces cannot run, so they have no timeline."),
      findingsCard(data.findings),
    ];
  }

  const [maps, ...rows] = await Promise.all([
    unpack(data.traffic),
    ...data.rows.map(async (row) => ({
      ...row,
      tracks: decodeTracks(await unpack(row.tracks)),
      memory: row.memory && (await unpack(row.memory)),
    })),
  ]);
  const axes = maps[0].layers.map((layer) => layer.axis);
  const axisColour = (axis) => (axes.includes(axis) ? seriesColour(axes.indexOf(axis)) : "slate");
  const timeline = new Timeline(rows, data.simulation.step_time_ns);
  const search = new TimelineSearch(timeline, new TimelineCursor(timeline));
  return [
    header,
    data.summary && el("p", { class: "verdict" }, data.summary),
    headlineFigures(data),
    timelineCard(search, data.num_npus, data.has_stand_ins),
    columns(timePartsCard(data.simulation, rows, axisColour), criticalPathCard(data.simulation)),
    memoryCard(data, rows),
    fabricCard(data),
    columns(
      trafficCard(maps, axisColour),
      el(
        "div",
        { class: "stack" },
        collectivesCard(data.simulation.collectives),
        nodeSearchCard(search),
      ),
    ),
    data.findings.count > 0 && findingsCard(data.findings),
  ];
}
