// The page of a sweep of servers. Its data is that command's JSON, with `input`.

const LOADS = ["rate", "concurrency"];
const serverOf = (row) => settingsText(Object.fromEntries(Object.entries(row.set).filter(([name]) => !LOADS.includes(name))));
const latencyOf = (row, { latency, statistic }) => row[`${latency}_ns`][statistic];
const latencyName = ({ latency, statistic }) => `${statistic} ${latency.toUpperCase()}`;

// A line for each of the best servers, through its loads.
function tradeOffPlot(data, objective) {
  const servers = [...new Set(data.results.map(serverOf))].slice(0, SERIES_COLOURS.length);
  const pointOf = (row) => ({
    x: latencyOf(row, objective),
    y: row.output_tokens_per_second_per_npu,
    radius: row.meets_slo ? 3.5 : 1.5,
    row,
  });
  const loadOf = ({ row }) => row.set.rate ?? row.set.concurrency ?? 0;
  const series = servers.map((server, i) => ({
    label: server,
    colour: seriesColour(i),
    isLine: true,
    points: data.points.filter((row) => serverOf(row) === server).map(pointOf).sort((a, b) => loadOf(a) - loadOf(b)),
  }));
  const latencies = series.flatMap(({ points }) => points.map((point) => point.x));
  return plot({
    title: `Tokens a second for each NPU against ${latencyName(objective)}`,
    x: { label: latencyName(objective), format: formatTime, isLog: spansWidely(latencies), limit: objective.limit_ns },
    y: { format: formatCount },
    series,
    describe: ({ row, x, y }) => ({
      title: settingsText(row.set),
      rows: [["Tokens a second for each NPU", formatCount(y)], [latencyName(objective), formatTime(x)], ["Bound by", row.bound_by]],
    }),
  });
}

function showView(data) {
  const best = data.results[0];
  const usual = ["ttft", "tpot"].filter((latency) => !data.slo.some((slo) => slo.latency === latency));
  const objectives = [...data.slo, ...usual.map((latency) => ({ latency, statistic: "p90" }))];
  const verdictOf = (row) => (row.overloaded ? "cannot keep up" : row.meets_slo ? "" : "misses the objectives");
  return [
    pageHeader(
      `Sizing of ${shortName(data.input)}`,
      data.slo.map((slo) => `${latencyName(slo)} within ${formatTime(slo.limit_ns)}`).join(" · "),
    ),
    el(
      "p",
      { class: `verdict ${best.meets_slo ? "" : "bad"}` },
      best.meets_slo
        ? `The best is ${settingsText(best.set)}, with ${formatCount(best.output_tokens_per_second_per_npu)} tokens a second for each NPU.`
        : "No configuration keeps up and meets the objectives.",
    ),
    columns(objectives.map((objective) => tradeOffPlot(data, objective))),
    card(
      "Each configuration",
      table(
        `lr${"r".repeat(objectives.length)}ll`,
        ["settings", "tokens/s for each NPU", ...objectives.map(latencyName), "bound by", ""],
        data.results.map((row) => [
          settingsText(row.set),
          formatCount(row.output_tokens_per_second_per_npu),
          ...objectives.map((objective) => formatTime(latencyOf(row, objective))),
          row.bound_by,
          verdictOf(row),
        ]),
      ),
    ),
    data.rejected.length > 0 && rejectedCard(data.rejected.slice(0, 12), data.rejected.length),
    data.findings.count > 0 && findingsCard(data.findings),
  ];
}
