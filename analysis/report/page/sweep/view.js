// The page of `etforge sweep`. Its `sweep` is that command's JSON, with each row's command.

const TIME_PARTS = [
  { key: "compute_ns", label: "compute", colour: "blue" },
  { key: "exposed_comm_ns", label: "exposed communication", colour: "orange" },
  { key: "idle_ns", label: "idle", colour: "faint" },
];

const perSecond = (row, key) => (1e9 * row[key]) / stepTime(row);

function statusOf(row) {
  if (!row.steps) return `rejected: ${row.reason}`;
  if (!row.fits) return `does not fit: ${row.reason}`;
  return row.isOnFront ? "on the front" : undefined;
}

function sweepTable({ results, rejected }, ranking) {
  const rows = [...results, ...rejected];
  const partsOf = (row) =>
    TIME_PARTS.map((part) => ({ ...part, value: row[part.key] / row.steps }));
  const exposed = numberColumn(
    "exposed",
    (row) => row.exposed_comm_ns / row.step_time_ns,
    formatShare,
  );
  const measureColumn = ({ label, of, format }) => numberColumn(label, of, format);
  const formatLoss = (ratio) => {
    if (ratio === 1) return "";
    return ratio >= 10
      ? `${formatCount(ratio)}×`
      : `${ratio > 1 ? "+" : ""}${(100 * ratio - 100).toFixed(1)}%`;
  };
  return new RowTable(
    rows,
    [
      numberColumn("#", (row) => row.place, formatCount),
      ...settingColumns(rows),
      ...[...new Set([RANKINGS.step_time, ranking])].map(measureColumn),
      numberColumn("to best", (row) => ranking.of(row) / ranking.of(results[0]), formatLoss),
      results[0].tokens_per_step
        ? numberColumn("tokens/s", (row) => perSecond(row, "tokens_per_step"), formatCount)
        : numberColumn("samples/s", (row) => perSecond(row, "samples_per_step"), formatCount),
      numberColumn("MFU", (row) => row.model_flop_utilisation, formatShare),
      ...[PEAK_MEMORY, BUS_BANDWIDTH].map(measureColumn),
      {
        ...exposed,
        cell: (row) =>
          row.step_time_ns > 0
            ? [exposed.text(row), stackedBar(partsOf(row), stepTime(row), formatTime)]
            : undefined,
      },
      textColumn("status", statusOf),
    ],
    (row) => [
      row.steps &&
        `On ${countOf(row.num_npus, "NPU")} of ${row.system ?? "its system"}: ` +
          `${partsOf(row)
            .map(({ label, value }) => `${label} ${formatTime(value)}`)
            .join(", ")}.`,
      row.reason && `${capitalised(statusOf(row))}.`,
    ],
  );
}

function sweepFigures(data, sweep) {
  const best = sweep.results[0];
  const counted = (label, count, detail) =>
    count > 0 && { label, value: formatCount(count), detail };
  return figures([
    {
      label: "Step time of the best",
      value: formatTime(stepTime(best)),
      detail: best.fits ? countOf(best.num_npus, "NPU") : "it does not fit in memory",
      tone: best.fits ? "" : "bad",
    },
    counted(
      "Tokens a second",
      best.step_time_ns && perSecond(best, "tokens_per_step"),
      best.model_flop_utilisation > 0 && `${formatShare(best.model_flop_utilisation)} of the peak`,
    ),
    counted(
      "Simulated",
      data.num_results,
      sweep.untried > 0 && `${formatCount(sweep.untried)} still to try`,
    ),
    counted("Too slow to try", sweep.dropped_as_slow, "by a lower bound"),
    counted("Rejected", data.num_rejected, "invalid, or too large"),
  ]);
}

async function showView(data) {
  const sweep = await unpackSweep(data.sweep, ["results", "rejected"]);
  const rows = sweep.results;
  const front = new Set(sweep.front.map((row) => JSON.stringify(row.set)));
  for (const row of rows) row.isOnFront = front.has(JSON.stringify(row.set));
  const ranking = RANKINGS[sweep.ranked_by];
  const rowTable = sweepTable(sweep, ranking);
  const plotted = { rows, ranking, onPick: ({ row }) => rowTable.reveal(row) };
  const varied = variedSettings(rows);
  const systems = [...new Set(rows.map((row) => row.system).filter(Boolean))];
  const plots = [
    frontCard(plotted),
    ...varied.map((setting) => curveCard(plotted, setting, varied)),
  ];
  const parts = [
    plots.some(Boolean) && columns(plots),
    rows.length < data.num_results &&
      note(
        `The plots have the best ${formatCount(rows.length)} of ${countOf(data.num_results, "result")}.`,
      ),
  ];
  const left = data.num_results + data.num_rejected - rowTable.rows.length;
  const tableCard = rowTable.card("Each configuration", left, legend(TIME_PARTS));
  // The many plots of a search for a layout would bury its ranking.
  const MOST_PLOTS_FIRST = 4;
  return [
    pageHeader(
      `Sweep of ${shortName(data.input)}`,
      [
        countOf(sweep.configurations, "configuration"),
        systems.length > 3 ? countOf(systems.length, "system") : systems.join(", "),
        `engine ${rows[0].engine}`,
      ]
        .filter(Boolean)
        .join(" · "),
      settingWords(rows[0].set),
    ),
    sweepFigures(data, sweep),
    plots.length > MOST_PLOTS_FIRST ? [tableCard, parts] : [parts, tableCard],
    data.findings.count > 0 && findingsCard(data.findings),
  ];
}
