// What a sweep's rows are ranked and plotted by. A measure is {label, of, format}.

const stepTime = (row) => row.step_time_ns / row.steps;
const timeMeasure = (label, unit) => ({
  label,
  of: (row) => stepTime(row) / unit(row),
  format: formatTime,
});
const RANKINGS = {
  step_time: timeMeasure("step time", () => 1),
  time_per_token: timeMeasure("time for a token", (row) => row.tokens_per_step),
  time_per_sample: timeMeasure("time for a sample", (row) => row.samples_per_step),
};
const BUS_BANDWIDTH = {
  label: "bus bandwidth",
  of: (row) => row.bus_bytes_per_second,
  format: formatBandwidth,
};
const PEAK_MEMORY = {
  label: "peak memory",
  of: (row) => row.peak_memory_bytes,
  format: formatBytes,
  isBinary: true,
};

const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

// The ranking first, and then the others that some row has.
const measuresOf = (rows, ranking) =>
  [...new Set([ranking, RANKINGS.step_time, PEAK_MEMORY, BUS_BANDWIDTH])].filter(
    (measure) => measure === ranking || rows.some((row) => measure.of(row) > 0),
  );

function measureAxis(measure, rows) {
  const { label, format, isBinary } = measure;
  const values = rows.map(measure.of);
  // From 0, differences of a few percent could not be seen.
  const isTight = 3 * smallestOf(values) > largestOf(values);
  return { label, format, isBinary, isTight, isLog: spansWidely(values) };
}

const describeRow = (row, ranking) => ({
  title: settingsText(row.set),
  rows: [
    ...measuresOf([row], ranking).map(({ label, of, format }) => [
      capitalised(label),
      format(of(row)),
    ]),
    row.reason && ["Does not fit", row.reason],
  ],
});
