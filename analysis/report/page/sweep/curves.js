// A curve over each setting that was varied, and time against memory.

// Returns {name, values} for each setting that has several. A value is {text, row}, and they rise.
function variedSettings(rows) {
  const valuesOf = (name) =>
    [...new Map(rows.map((row) => [settingOf(row, name), row]))]
      .filter(([text]) => text !== undefined)
      .map(([text, row]) => ({ text, row }))
      .sort((a, b) => compareValues(settingOrder(a.row, name), settingOrder(b.row, name)));
  return settingNames(rows)
    .map((name) => ({ name, values: valuesOf(name) }))
    .filter(({ values }) => values.length > 1);
}

// An axis whose `places` has the number for each value's text. Values that are not all different
// amounts of one kind stand side by side.
function settingAxis({ name, values }) {
  const texts = values.map(({ text }) => text);
  const amounts = values.map(({ row }) => amountOf(row, name));
  const marks = amounts.map((amount) => amount?.number);
  const isAlike = (amount) => amount && amount.ending === amounts[0].ending;
  if (!amounts.every(isAlike) || new Set(marks).size < marks.length)
    return { label: name, names: texts, places: new Map(texts.map((text, i) => [text, i])) };
  const labels = new Map(marks.map((mark, i) => [mark, texts[i]]));
  return {
    label: name,
    marks,
    format: (mark) => labels.get(mark),
    isTight: true,
    isLog: growsByFactors(marks),
    places: new Map(texts.map((text, i) => [text, marks[i]])),
  };
}

// As many as there are colours, evenly spread from the first to the last.
function spreadValues(values) {
  const most = SERIES_COLOURS.length;
  if (values.length <= most) return values;
  return SERIES_COLOURS.map((_, i) => values[Math.round((i * (values.length - 1)) / (most - 1))]);
}

// The rows are ranked, so the first with a value is the best one.
function curveThrough(rows, name, axis, measure) {
  const best = new Map();
  for (const row of rows) {
    const x = axis.places.get(settingOf(row, name));
    if (x !== undefined && !best.has(x))
      best.set(x, { x, y: measure.of(row), isHollow: !row.fits, row });
  }
  const points = [...best.values()].sort((a, b) => a.x - b.x);
  return { points, isLine: !axis.names, radius: axis.names ? 4 : points.length > 60 ? 1.5 : 3 };
}

// `second` is the setting that has a line for each value, if there is one.
function curvePlot({ rows: all, ranking, onPick }, setting, second, measure, hasMore) {
  const rows = all.filter((row) => Number.isFinite(measure.of(row)));
  const x = settingAxis(setting);
  const curve = (some) => curveThrough(some, setting.name, x, measure);
  const series = second
    ? spreadValues(second.values).map(({ text }, i) => ({
        label: text,
        colour: seriesColour(i),
        ...curve(rows.filter((row) => settingOf(row, second.name) === text)),
      }))
    : [{ colour: "blue", ...curve(rows) }];
  const shown = series.flatMap(({ points }) => points.map(({ row }) => row));
  const sentences = [
    hasMore && "Each point is the best of all that have its values.",
    second?.values.length > series.length &&
      `It has lines for ${series.length} of the ${formatCount(second.values.length)} values of ${second.name}.`,
    shown.some((row) => !row.fits) && "Hollow points do not fit in memory.",
  ];
  return [
    plot({
      title: `${capitalised(measure.label)} over ${setting.name}`,
      legendTitle: second?.name,
      x,
      y: measureAxis(measure, shown),
      series,
      describe: ({ row }) => describeRow(row, ranking),
      onPick,
    }),
    sentences.some(Boolean) && note(...sentences),
  ];
}

// `sweep` is {rows, ranking, onPick}, and `varied` has all that variedSettings() gives.
function curveCard(sweep, setting, varied) {
  const measures = measuresOf(sweep.rows, sweep.ranking);
  const others = varied.filter((other) => other !== setting);
  const [title, body] = [el("span"), el("div")];
  const draw = () => {
    const [measure, second] = [
      measures[measurePicker.selectedIndex],
      others[linePicker.selectedIndex],
    ];
    const hasMore = others.length > (second ? 1 : 0);
    title.textContent = `${capitalised(measure.label)} over ${setting.name}`;
    body.replaceChildren(...curvePlot(sweep, setting, second, measure, hasMore).filter(Boolean));
  };
  const measurePicker = picker(
    `What to plot over ${setting.name}`,
    measures.map(({ label }) => label),
    0,
    draw,
  );
  const linePicker = picker(
    `The lines over ${setting.name}`,
    [...others.map(({ name }) => `by ${name}`), "only the best"],
    Math.max(
      0,
      others.findIndex(({ values }) => values.length <= SERIES_COLOURS.length),
    ),
    draw,
  );
  draw();
  const pickers = [measures.length > 1 && measurePicker, others.length > 0 && linePicker];
  return card([title, el("div", { class: "pickers" }, pickers)], body);
}

function frontCard({ rows: all, ranking, onPick }) {
  const rows = all.filter((row) => row.peak_memory_bytes > 0);
  if (rows.length < 2) return false;
  const pointsOf = (isWanted) =>
    rows
      .filter(isWanted)
      .map((row) => ({ x: row.peak_memory_bytes, y: ranking.of(row), isHollow: !row.fits, row }))
      .sort((a, b) => a.x - b.x);
  return plotCard(
    {
      title: `${capitalised(ranking.label)} against peak memory`,
      x: measureAxis(PEAK_MEMORY, rows),
      y: measureAxis(ranking, rows),
      series: [
        {
          label: "on the front",
          colour: "orange",
          points: pointsOf((row) => row.isOnFront),
          isLine: true,
          isSteps: true,
          radius: 4.5,
        },
        { label: "others", colour: "blue", points: pointsOf((row) => row.fits && !row.isOnFront) },
        { label: "do not fit", colour: "slate", points: pointsOf((row) => !row.fits) },
      ],
      describe: ({ row }) => describeRow(row, ranking),
      onPick,
    },
    note("Those on the front need less memory than all quicker ones."),
  );
}
