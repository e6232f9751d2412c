// The page of `etforge compare`. Its data is that command's JSON, with `agrees` and `scope`.

const SIDES = [
  { key: "a", letter: "A", colour: "blue" },
  { key: "b", letter: "B", colour: "orange" },
];
const DIFFERENCE_HEADINGS = new Map([
  ["cause", "Causes"],
  ["work", "Work"],
  ["traffic", "Traffic"],
  ["calls", "Order of calls"],
  ["time", "Time"],
]);

function formatChange({ a, b, change }) {
  if (a === null || b === null) return "";
  if (change === null) return "only B";
  if (change === 0) return "same";
  if (b === 0) return "only A";
  return `${change > 0 ? "+" : "−"}${formatShare(Math.abs(change)).replace("< ", "<")}`;
}

// Two bars for each of `rows`, which are {what, a, b, change}, all to one scale.
function pairedBarsCard(title, rows, format, scope) {
  if (rows.length === 0) return false;
  const whole = largestOf(rows.flatMap(({ a, b }) => [a ?? 0, b ?? 0]));
  const pair = (row) =>
    el(
      "div",
      { class: "pair" },
      barRows(
        SIDES.map(({ key, letter, colour }, i) => ({
          label: i === 0 ? row.what : "",
          parts: [{ label: `${letter}: ${row.what}`, value: row[key] ?? 0, colour }],
          texts: [
            row[key] === null ? "not known" : format(row[key]),
            i === 0 ? "" : formatChange(row),
          ],
        })),
        whole,
        format,
      ),
    );
  return card(
    [title, legend(SIDES.map(({ letter, colour }) => ({ label: letter, colour })))],
    rows.map(pair),
    note(`For ${scope}.`),
  );
}

// A few of each kind, so that many of one do not hide the others.
function differencesCard(differences) {
  const AT_FIRST = 5;
  const list = (items) =>
    el(
      "ul",
      {},
      items.map(({ text }) => el("li", {}, text)),
    );
  return (
    differences.length > 0 &&
    card(
      "Differences",
      [...DIFFERENCE_HEADINGS].map(([kind, heading]) => {
        const items = differences.filter((difference) => difference.kind === kind);
        return (
          items.length > 0 &&
          el(
            "div",
            { class: "labelled" },
            el("h3", {}, heading),
            el(
              "div",
              {},
              list(items.slice(0, AT_FIRST)),
              items.length > AT_FIRST &&
                el(
                  "details",
                  {},
                  el("summary", {}, `${formatCount(items.length - AT_FIRST)} more`),
                  list(items.slice(AT_FIRST)),
                ),
            ),
          )
        );
      }),
    )
  );
}

function showView(data) {
  const sideFigure = ({ key, letter, colour }) => {
    const { input, num_npus, steps, system } = data[key];
    return {
      label: [swatch(colour), ` ${letter}`],
      value: shortName(input),
      detail: `${countOf(num_npus, "NPU")}${system ? ` of ${system}` : ""}, ${countOf(steps, "step")}`,
    };
  };
  const transfers = (figure) =>
    data.traffic.map((row) => ({
      what: row.group_size ? `${row.kind} over ${formatCount(row.group_size)}` : row.kind,
      ...row[figure],
    }));
  return [
    pageHeader(
      `${shortName(data.a.input)} against ${shortName(data.b.input)}`,
      `${countOf(data.ranks_compared, "rank")} compared`,
    ),
    el("p", { class: `verdict ${data.agrees ? "good" : "bad"}` }, data.verdict),
    figures(SIDES.map(sideFigure)),
    differencesCard(data.differences),
    columns(
      el(
        "div",
        { class: "stack" },
        pairedBarsCard("Work", data.flops, formatFlops, data.scope),
        pairedBarsCard("Bytes", transfers("bytes"), formatBytes, data.scope),
        pairedBarsCard("Calls", transfers("count"), formatCount, data.scope),
      ),
      pairedBarsCard("Time", data.time_ns, formatTime, data.scope),
    ),
    data.findings.count > 0 && findingsCard(data.findings),
  ];
}
