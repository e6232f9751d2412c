// The page of `etforge serve`. Its data is that command's JSON, with some `requests` and `samples`.

const LATENCIES = [
  { key: "ttft_ns", column: 4, label: "Time to first token", colour: "blue" },
  { key: "tpot_ns", column: 5, label: "Time per output token", colour: "teal" },
  { key: "e2e_ns", column: 6, label: "End to end", colour: "violet" },
];
const PART_COLOURS = {
  prefill: "blue",
  decode: "green",
  attention: "teal",
  network: "orange",
  draft: "violet",
  host: "slate",
};

function latencyPlot(requests, { column, label, colour }) {
  const points = requests
    .filter((row) => row[column] !== null)
    .map((row) => ({ x: row[1], y: row[column], row }));
  return (
    points.length > 0 &&
    plotCard({
      title: label,
      x: { label: "arrival", format: formatTime },
      y: { format: formatTime },
      series: [{ colour, points, radius: points.length > 500 ? 1.5 : 2.5 }],
      describe: ({ row, y }) => ({
        title: `Request ${row[0]}`,
        rows: [
          [label, formatTime(y)],
          ["Input tokens", formatCount(row[2])],
          ["Output tokens", formatCount(row[3])],
        ],
      }),
    })
  );
}

function samplePlot(samples, title, column, colour, format) {
  return plotCard({
    title,
    x: { label: "time", format: formatTime },
    y: { format, isWhole: format === formatCount },
    series: [
      {
        colour,
        isLine: true,
        radius: 0,
        points: samples.map((row) => ({ x: row[0], y: row[column] })),
      },
    ],
    describe: ({ x, y }) => ({ title: `At ${formatTime(x)}`, rows: [[title, format(y)]] }),
  });
}

function poolCard(pool) {
  const parts = Object.entries(pool.time_shares).map(([label, value]) => ({
    label,
    value,
    colour: PART_COLOURS[label],
  }));
  parts.push({ label: "idle", value: 1 - sumOf(parts.map((part) => part.value)), colour: "faint" });
  return card(
    pool.role === "both" ? "Where the time goes" : `Where the ${pool.role} pool's time goes`,
    shareBars(
      parts.filter((part) => part.value >= 0.001),
      1,
      () => "",
    ),
    note(
      `${countOf(pool.replicas, "replica")} with a mean batch of ${formatCount(pool.mean_batch)}.`,
      `Each NPU has ${formatBytes(pool.cache_bytes)} of KV cache.`,
    ),
  );
}

function showView(data) {
  return [
    pageHeader(
      `Serving ${shortName(data.input)}`,
      `${countOf(data.num_npus, "NPU")} of ${data.system} · stack ${data.stack} · ${data.load}`,
    ),
    el(
      "p",
      { class: `verdict ${data.overloaded ? "bad" : ""}` },
      data.overloaded && "It cannot keep up. ",
      data.summary,
    ),
    figures([
      {
        label: "Output tokens a second",
        value: formatCount(data.output_tokens_per_second),
        detail: `${formatCount(data.output_tokens_per_second_per_npu)} for each NPU`,
      },
      ...LATENCIES.map(({ key, label }) => ({
        label: `${label}, median`,
        value: formatTime(data[key].median),
        detail: ["p90", "p99"].map((name) =>
          el("div", {}, `${name} ${formatTime(data[key][name])}`),
        ),
      })),
    ]),
    columns(
      LATENCIES.map((latency) => latencyPlot(data.requests, latency)),
      samplePlot(data.samples, "Waiting requests", 1, "red", formatCount),
      samplePlot(data.samples, "Running requests", 2, "green", formatCount),
      samplePlot(
        data.samples,
        "KV cache in use",
        3,
        "teal",
        (share) => `${formatCount(100 * share)}%`,
      ),
    ),
    data.requests.length < data.completed &&
      note(
        `The latencies are those of ${formatCount(data.requests.length)} evenly spaced requests.`,
      ),
    columns(data.pools.map(poolCard)),
    data.findings.count > 0 && findingsCard(data.findings),
  ];
}
