// Bars and legends. A part is {label, value, colour}.

function swatch(colour) {
  return el("i", { class: "swatch", style: { background: cssColour(colour) } });
}

function legend(parts, title) {
  return el(
    "div",
    { class: "legend" },
    title && el("span", { class: "muted" }, title),
    parts.map(({ label, colour }) => el("span", {}, swatch(colour), label)),
  );
}

// The parts end to end, in a bar whose full width is `whole`.
function stackedBar(parts, whole, format) {
  const texts = parts.map(({ label, value }) => `${label} ${format(value)}`);
  return el(
    "div",
    { class: "bar", role: "img", "aria-label": texts.join(", ") },
    parts
      .filter((part) => part.value > 0)
      .map((part) =>
        withTooltip(
          el("i", {
            style: { width: `${(100 * part.value) / whole}%`, background: cssColour(part.colour) },
          }),
          () => ({ title: part.label, rows: [[format(part.value), ""]] }),
        ),
      ),
  );
}

// A row is {label, parts, texts}: a stacked bar, with its label before it and two texts after it.
function barRows(rows, whole, format) {
  return el(
    "div",
    { class: "bar-rows" },
    rows.map(({ label, parts, texts }) => [
      el("span", { class: "label" }, label),
      stackedBar(parts, whole, format),
      el("span", { class: "number" }, texts[0]),
      el("span", { class: "number muted" }, texts[1]),
    ]),
  );
}

// A row for each part, with its value and its share of `whole`.
function shareBars(parts, whole, format) {
  return barRows(
    parts.map((part) => ({
      label: part.label,
      parts: [part],
      texts: [format(part.value), formatShare(part.value / whole)],
    })),
    whole,
    format,
  );
}

// Largest first. All beyond `most`, or under a thousandth, become one.
function largestParts(parts, most, restLabel = "the rest") {
  const whole = sumOf(parts.map((part) => part.value));
  const sorted = [...parts].sort((a, b) => b.value - a.value);
  const kept = sorted.filter((part, i) => i < most && part.value >= whole / 1000);
  if (kept.length + 1 >= sorted.length) return sorted;
  const rest = sumOf(sorted.slice(kept.length).map((part) => part.value));
  return [...kept, { label: restLabel, value: rest, colour: "slate" }];
}
