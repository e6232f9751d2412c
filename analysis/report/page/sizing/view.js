// The page of a sweep of servers. Its `sweep` is that command's JSON, with each row's command.

const LOADS = ["rate", "concurrency"];
const serverOf = (row) =>
  settingsText(
    Object.fromEntries(Object.entries(row.set).filter(([name]) => !LOADS.includes(name))),
  );
const latencyOf = (row, { latency, statistic }) => row[`${latency}_ns`]?.[statistic];
const latencyName = ({ latency, statistic }) => `${statistic} ${latency.toUpperCase()}`;

function verdictOf(row) {
  if (row.reason) return `rejected: ${row.reason}`;
  if (row.overloaded) return "cannot keep up";
  return row.meets_slo ? undefined : "misses the objectives";
}

// A line for each of the best servers, through its loads.
function tradeOffCard({ results, points }, objective, onPick) {
  const servers = [...new Set(results.map(serverOf))];
  const pointOf = (row) => ({
    x: latencyOf(row, objective),
    y: row.output_tokens_per_second_per_npu,
    isHollow: !row.meets_slo,
    row,
  });
  const loadOf = (row) => Number(row.set.rate ?? row.set.concurrency ?? 0);
  const series = servers.slice(0, SERIES_COLOURS.length).map((server, i) => ({
    label: server,
    colour: seriesColour(i),
    isLine: true,
    points: points
      .filter((row) => serverOf(row) === server)
      .sort((a, b) => loadOf(a) - loadOf(b))
      .map(pointOf),
  }));
  const shown = series.flatMap((each) => each.points);
  const limit = objective.limit_ns;
  const latencies = [...shown.map((point) => point.x), ...(limit ? [limit] : [])];
  return plotCard(
    {
      title: `Throughput against ${latencyName(objective)}`,
      x: {
        label: latencyName(objective),
        format: formatTime,
        isLog: spansWidely(latencies),
        limit,
      },
      y: { label: "tokens a second for each NPU", format: formatCount },
      series,
      describe: ({ row, x, y }) => ({
        title: settingsText(row.set),
        rows: [
          ["Tokens a second for each NPU", formatCount(y)],
          [latencyName(objective), formatTime(x)],
          ["Bound by", row.bound_by],
          verdictOf(row) && ["Status", verdictOf(row)],
        ],
      }),
      onPick,
    },
    note(
      limit && "The dashed line is the objective.",
      shown.some((point) => point.isHollow) && "Hollow points miss an objective or cannot keep up.",
      servers.length > series.length &&
        `These are the best ${series.length} of ${countOf(servers.length, "server")}.`,
    ),
  );
}

function sizingTable(rows, objectives) {
  return new RowTable(
    rows,
    [
      numberColumn("#", (row) => row.place, formatCount),
      ...settingColumns(rows),
      numberColumn(
        "tokens/s for each NPU",
        (row) => row.output_tokens_per_second_per_npu,
        formatCount,
      ),
      numberColumn("requests/s", (row) => row.requests_per_second, formatCount),
      ...objectives.map((objective) =>
        numberColumn(latencyName(objective), (row) => latencyOf(row, objective), formatTime),
      ),
      textColumn("bound by", (row) => row.bound_by),
      textColumn("status", verdictOf),
    ],
    (row) =>
      row.reason
        ? [`Rejected: ${row.reason}.`]
        : [
            `${countOf(row.completed, "request")} on ${countOf(row.num_npus, "NPU")} of ${row.system}.`,
            row.summary,
          ],
  );
}

function sizingFigures(best, objectives) {
  return figures([
    {
      label: "Output tokens a second",
      value: formatCount(best.output_tokens_per_second),
      detail: `on ${countOf(best.num_npus, "NPU")} of ${best.system}`,
    },
    { label: "Requests a second", value: formatCount(best.requests_per_second) },
    ...objectives.map((objective) => ({
      label: latencyName(objective),
      value: formatTime(latencyOf(best, objective)),
      detail: objective.limit_ns && `the objective is ${formatTime(objective.limit_ns)}`,
      tone: latencyOf(best, objective) > objective.limit_ns ? "bad" : "",
    })),
  ]);
}

async function showView(data) {
  const sweep = await unpackSweep(data.sweep, ["results", "points", "rejected"]);
  const { results, rejected, slo } = sweep;
  // A server's best run is among its points, and both lists share that row.
  const bestRuns = new Map(results.map((row) => [JSON.stringify(row.set), row]));
  sweep.points = sweep.points.map((row) => bestRuns.get(JSON.stringify(row.set)) ?? row);
  const best = results[0];
  const usual = ["ttft", "tpot"].filter((latency) => !slo.some((each) => each.latency === latency));
  const objectives = [...slo, ...usual.map((latency) => ({ latency, statistic: "p90" }))];

  const lists = [results, sweep.points].map((rows) => [...rows, ...rejected]);
  const rowTable = sizingTable(lists[0], objectives);
  const listChoice = choice("Rows", ["Best of each", "Every run"], 0, (i) =>
    rowTable.setRows(lists[i]),
  );
  const onPick = ({ row }) => {
    if (!rowTable.rows.includes(row)) listChoice.lastChild.click();
    rowTable.reveal(row);
  };
  return [
    pageHeader(
      `Sizing of ${shortName(data.input)}`,
      [
        countOf(data.num_results + data.num_rejected, "configuration"),
        ...slo.map((each) => `${latencyName(each)} within ${formatTime(each.limit_ns)}`),
      ].join(" · "),
    ),
    el(
      "p",
      { class: `verdict ${best.meets_slo ? "" : "bad"}` },
      best.meets_slo
        ? `The best is ${settingsText(best.set)}, with ${formatCount(best.output_tokens_per_second_per_npu)} tokens a second for each NPU.`
        : "No configuration keeps up and meets the objectives.",
    ),
    sizingFigures(best, objectives),
    columns(objectives.map((objective) => tradeOffCard(sweep, objective, onPick))),
    rowTable.card(
      "Each configuration",
      data.num_points + data.num_rejected - lists[1].length,
      data.num_points > data.num_results && listChoice,
    ),
    data.findings.count > 0 && findingsCard(data.findings),
  ];
}
