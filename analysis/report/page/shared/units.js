// Numbers as the command line writes them.

function formatScaled(value, step, units, digits = 4) {
  let index = 0;
  for (; Math.abs(value) >= step && index + 1 < units.length; ++index) value /= step;
  return `${Number(value.toPrecision(digits))} ${units[index]}`.trim();
}

const formatTime = (ns) => formatScaled(ns, 1000, ["ns", "µs", "ms", "s"]);
const formatBytes = (bytes, digits) =>
  formatScaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"], digits);
const formatFlops = (flops) =>
  formatScaled(
    flops,
    1000,
    [..." KMGTPEZ"].map((prefix) => `${prefix.trim()}FLOP`),
  );
const formatBandwidth = (bytesPerSecond) =>
  formatScaled(bytesPerSecond, 1000, ["B/s", "KB/s", "MB/s", "GB/s", "TB/s"]);
const formatCount = (count) =>
  (count < 100 ? Number(count.toPrecision(3)) : Math.round(count)).toLocaleString("en-US");
const formatLarge = (count) =>
  count < 1e6
    ? formatCount(count)
    : formatScaled(count / 1e6, 1000, ["million", "billion", "trillion"]);
const formatShare = (share) =>
  share > 0 && share < 0.0005 ? "< 0.1%" : `${(100 * share).toFixed(1)}%`;
const countOf = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
const sumOf = (values) => values.reduce((sum, value) => sum + value, 0);
const largestOf = (values) => values.reduce((most, value) => Math.max(most, value), 0);
