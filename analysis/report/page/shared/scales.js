// Where values lie on an axis. A scale has share(value), from 0 to 1, and ticks(count).

const smallestOf = (values) => values.reduce((least, value) => Math.min(least, value), Infinity);

// Whether values span so much that they need a logarithmic axis.
const spansWidely = (values) =>
  smallestOf(values) > 0 && largestOf(values) > 20 * smallestOf(values);

// Whether rising values lie more evenly on a logarithmic axis, as 1, 2, 4 and 8 do.
function growsByFactors(values) {
  const unevenness = (places) => {
    const gaps = places.slice(1).map((place, i) => place - places[i]);
    return largestOf(gaps) / sumOf(gaps);
  };
  return (
    values.length > 2 && values[0] > 0 && unevenness(values.map(Math.log)) < unevenness(values)
  );
}

function linearScale({ isTight, isBinary, isWhole }, values) {
  let [low, high] = [Math.min(smallestOf(values), 0), largestOf(values)];
  if (isTight) low = smallestOf(values);
  const margin = (high - low) / 20 || high / 20 || 1;
  if (low !== 0) low -= margin;
  high += margin;
  const ticks = (count) => {
    const least = Math.max((high - low) / count, isWhole || isBinary ? 1 : 0);
    const step = isBinary ? 2 ** Math.ceil(Math.log2(least)) : roundStep(least);
    const first = Math.ceil(low / step);
    return Array.from(
      { length: Math.floor(high / step) - first + 1 },
      (_, i) => (first + i) * step,
    );
  };
  return { share: (value) => (value - low) / (high - low), ticks };
}

function logScale({ isBinary }, values) {
  const [least, most] = [smallestOf(values), largestOf(values)];
  const margin = Math.log(most / least) / 25 || 1;
  const [low, high] = [Math.log(least) - margin, Math.log(most) + margin];
  const ticks = (count) => {
    const base = isBinary ? 2 : 10;
    const factors = isBinary || (3 * (high - low)) / Math.LN10 > count + 1 ? [1] : [1, 2, 5];
    const all = [];
    for (let power = Math.floor(low / Math.log(base)); power * Math.log(base) < high; ++power)
      all.push(...factors.map((factor) => factor * base ** power));
    const inside = all.filter((value) => Math.log(value) >= low && Math.log(value) <= high);
    if (inside.length < 2) return [least, most];
    return inside.filter((_, i) => i % Math.ceil(inside.length / (count + 1)) === 0);
  };
  return { share: (value) => (Math.log(value) - low) / (high - low), ticks };
}

// An axis is {label, format}, with any of these:
//   isLog     It is logarithmic, so its values must be above 0.
//   isTight   It spans only its values, and need not start at 0.
//   isBinary  Its ticks are powers of two.
//   isWhole   Its ticks are whole numbers.
//   marks     The values to label in place of round ones, as far as there is room.
//   names     It has these side by side, and its values are their indices.
function scaleOf(axis, values) {
  if (axis.names) {
    return {
      share: (index) => (index + 0.5) / axis.names.length,
      ticks: () => [...axis.names.keys()],
      format: (index) => axis.names[index],
    };
  }
  const scale = (axis.isLog ? logScale : linearScale)(axis, values);
  return axis.marks ? { ...scale, ticks: () => axis.marks } : scale;
}
