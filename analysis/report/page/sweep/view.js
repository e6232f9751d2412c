// The page of `etforge sweep`. Its data is that command's JSON, with `input` and `engine`.

const stepTime = (row) => row.step_time_ns / row.steps;
const RANKINGS = {
  step_time: { label: "step time", unit: () => 1 },
  time_per_token: { label: "time for a token", unit: (row) => row.tokens_per_step },
  time_per_sample: { label: "time for a sample", unit: (row) => row.samples_per_step },
};

// Those that differ among the rows.
function variedNames(rows) {
  const names = Object.keys(rows[0].set);
  const varied = names.filter((name) => rows.some((row) => row.set[name] !== rows[0].set[name]));
  return varied.length > 0 ? varied : names;
}

function describeRow(row) {
  return {
    title: settingsText(row.set),
    rows: [
      ["Step time", formatTime(stepTime(row))],
      row.peak_memory_bytes > 0 && ["Peak memory", formatBytes(row.peak_memory_bytes)],
      row.reason && ["Does not fit", row.reason],
    ],
  };
}

function bestCard(rows, ranking) {
  const MOST = 12;
  const PARTS = [
    { key: "compute_ns", label: "compute", colour: "blue" },
    { key: "exposed_comm_ns", label: "exposed communication", colour: "orange" },
    { key: "idle_ns", label: "idle", colour: "faint" },
  ];
  const shown = rows.slice(0, MOST);
  const names = variedNames(shown);
  const whole = largestOf(shown.map((row) => stepTime(row) / ranking.unit(row)));
  const hasMemory = shown.some((row) => row.peak_memory_bytes > 0);
  const line = (row) => [
    ...names.map((name) => String(row.set[name])),
    formatTime(stepTime(row)),
    row.peak_memory_bytes > 0 ? `${formatBytes(row.peak_memory_bytes)}${row.fits ? "" : " (too much)"}` : "",
    el(
      "div",
      { style: { "min-width": "260px" } },
      stackedBar(
        PARTS.map((part) => ({ ...part, value: row[part.key] / row.steps / ranking.unit(row) })),
        whole,
        formatTime,
      ),
    ),
  ];
  return card(
    ["The best", legend(PARTS)],
    table(
      `${"r".repeat(names.length)}rrl`,
      [...names, "step time", hasMemory ? "peak memory" : "", ranking === RANKINGS.step_time ? "" : ranking.label],
      shown.map(line),
    ),
    rows.length > MOST && note(`${formatCount(rows.length - MOST)} more are in the plots below.`),
  );
}

// The best row for each value of one setting.
function settingCard(rows, name, ranking) {
  const rankedTime = (row) => stepTime(row) / ranking.unit(row);
  const MOST = 24;
  const best = new Map();
  for (const row of rows) if (!best.has(row.set[name])) best.set(row.set[name], row);
  const values = [...best.keys()]
    .slice(0, MOST)
    .sort((a, b) => String(a).localeCompare(String(b), "en", { numeric: true }));
  const line = (value) => {
    const row = best.get(value);
    const loss = rankedTime(row) / rankedTime(rows[0]) - 1;
    return {
      label: String(value),
      parts: [
        { label: settingsText(row.set), value: rankedTime(row), colour: row.fits ? "blue" : "slate" },
      ],
      texts: [formatTime(rankedTime(row)), loss > 0 ? `+${formatShare(loss)}` : ""],
    };
  };
  const whole = largestOf(values.map((value) => rankedTime(best.get(value))));
  return card(`Best ${ranking.label} for each ${name}`, barRows(values.map(line), whole, formatTime));
}

function memoryPlotCard(rows) {
  const box = { left: 70, top: 10, height: 260 };
  const longest = 1.05 * largestOf(rows.map(stepTime));
  const shortest = 0.9 * rows.reduce((least, row) => Math.min(least, stepTime(row)), Infinity);
  const fullest = 1.05 * largestOf(rows.map((row) => row.peak_memory_bytes));
  const placeOf = (row) => ({
    x: box.left + ((stepTime(row) - shortest) / (longest - shortest)) * box.width,
    y: box.top + (1 - row.peak_memory_bytes / fullest) * box.height,
  });
  const paint = (context, surface) => {
    box.width = surface.width - box.left - 10;
    paintTimeAxis(context, surface, box, shortest, longest, box.top + box.height + 12);
    const step = 2 ** Math.ceil(Math.log2(fullest / 6));
    for (let bytes = 0; bytes < fullest; bytes += step) {
      const y = Math.round(box.top + (1 - bytes / fullest) * box.height);
      context.fillStyle = surface.colour("line");
      context.fillRect(box.left, y, box.width, 1);
      context.fillStyle = surface.colour("muted");
      context.fillText(formatBytes(bytes), 0, y);
    }
    for (const row of [...rows].reverse()) {
      const { x, y } = placeOf(row);
      context.fillStyle = surface.colour(row === rows[0] ? "orange" : row.fits ? "blue" : "slate");
      context.beginPath();
      context.arc(x, y, row === rows[0] ? 5 : 3, 0, 2 * Math.PI);
      context.fill();
    }
  };
  const surface = new Surface("Peak memory against step time", () => box.height + 36, paint);
  withTooltip(surface.canvas, (event) => {
    const pointer = surface.place(event);
    const distance = (row) => Math.hypot(placeOf(row).x - pointer.x, placeOf(row).y - pointer.y);
    const nearest = rows.reduce((best, row) => (distance(row) < distance(best) ? row : best));
    return distance(nearest) < 8 && describeRow(nearest);
  });
  return card("Peak memory against step time", surface.element);
}

function showView(data) {
  const rows = data.results;
  const best = rows[0];
  const ranking = RANKINGS[data.ranked_by];
  return [
    pageHeader(
      `Sweep of ${shortName(data.input)}`,
      `${countOf(data.configurations, "configuration")} · engine ${data.engine}`,
      Object.entries(best.set).map(([name, value]) => `${name}=${value}`),
    ),
    figures([
      { label: "Step time of the best", value: formatTime(stepTime(best)), detail: countOf(best.num_npus, "NPU") },
      best.tokens_per_step > 0 && {
        label: "Tokens a second",
        value: formatCount((1e9 * best.tokens_per_step) / stepTime(best)),
        detail: best.model_flop_utilisation > 0 ? `${formatShare(best.model_flop_utilisation)} of the peak` : "",
      },
      { label: "Simulated", value: formatCount(rows.length), detail: data.untried > 0 ? `${formatCount(data.untried)} still to try` : "" },
      { label: "Too slow to try", value: formatCount(data.dropped_as_slow), detail: "by a lower bound" },
      { label: "Rejected", value: formatCount(data.num_rejected), detail: "invalid, or too large" },
    ]),
    bestCard(rows, ranking),
    rows.length > 1 && rows.every((row) => row.peak_memory_bytes > 0) && memoryPlotCard(rows),
    rows.length > 1 && columns(variedNames(rows).map((name) => settingCard(rows, name, ranking))),
    data.rejected.length > 0 && rejectedCard(data.rejected, data.num_rejected),
    data.findings.count > 0 && findingsCard(data.findings),
  ];
}
