// Points and lines over two axes. The pointer and the arrow keys both show a point's details.

// An axis is {label, format, isLog, isBinary}. A linear one starts at 0.
function scaleOf(axis, values) {
  const most = largestOf(values) || 1;
  const least = values.reduce((lowest, value) => (value > 0 ? Math.min(lowest, value) : lowest), most);
  if (!axis.isLog) {
    const stepFor = (count) =>
      axis.isBinary ? 2 ** Math.ceil(Math.log2(most / count)) : roundStep(most / count);
    return {
      share: (value) => value / (1.04 * most),
      ticks: (count) => Array.from({ length: 1 + (1.04 * most) / stepFor(count) }, (_, i) => i * stepFor(count)),
    };
  }
  const [low, high] = [Math.log(least / 1.2), Math.log(most * 1.2)];
  const ticks = (count) => {
    const base = axis.isBinary ? 2 : 10;
    const all = [];
    for (let power = Math.floor(low / Math.log(base)); power * Math.log(base) < high; ++power)
      all.push(...(axis.isBinary || high - low > 7 ? [1] : [1, 2, 5]).map((factor) => factor * base ** power));
    const inside = all.filter((value) => Math.log(value) >= low && Math.log(value) <= high);
    return inside.length < 2 ? [least, most] : inside.filter((_, i) => i % Math.ceil(inside.length / count) === 0);
  };
  return { share: (value) => (Math.log(Math.max(value, least)) - low) / (high - low), ticks };
}

// Whether values span so much that they need a logarithmic axis.
const spansWidely = (values) => values.every((value) => value > 0) && values.some((value) => 20 * value < largestOf(values));

function paintAxes(context, surface, box, [x, y]) {
  const write = (text, left, top) => {
    context.fillStyle = surface.colour("muted");
    context.fillText(text, Math.max(0, left), top);
    context.fillStyle = surface.colour("line");
  };
  const widthOf = (text) => context.measureText(text).width;
  for (const tick of y.ticks(6)) {
    write(y.format(tick), box.left - 6 - widthOf(y.format(tick)), y.place(tick));
    context.fillRect(box.left, Math.round(y.place(tick)), box.width, 1);
  }
  for (const tick of x.ticks(Math.max(2, box.width / 90))) {
    const half = widthOf(x.format(tick)) / 2;
    if (x.place(tick) + half > surface.width) continue;
    write(x.format(tick), x.place(tick) - half, box.top + box.height + 11);
    context.fillRect(Math.round(x.place(tick)), box.top, 1, box.height);
  }
  write(x.label, box.left + (box.width - widthOf(x.label)) / 2, box.top + box.height + 28);
}

function paintSeries(context, surface, { colour, points, isLine, radius = 3 }, [x, y]) {
  context.strokeStyle = surface.colour(colour);
  context.lineWidth = 1.5;
  context.beginPath();
  if (isLine) for (const point of points) context.lineTo(x.place(point.x), y.place(point.y));
  context.stroke();
  for (const point of radius > 0 ? points : []) {
    context.fillStyle = surface.colour(point.colour ?? colour);
    context.beginPath();
    context.arc(x.place(point.x), y.place(point.y), point.radius ?? radius, 0, 2 * Math.PI);
    context.fill();
  }
}

// A series is {label, colour, points, isLine, radius}, and a point {x, y, colour, radius}.
// `describe(point, series)` gives its details, as for a tooltip. An axis may have a `limit` to mark.
function plot({ title, x, y, series, describe }) {
  const box = { left: 64, top: 8, height: 220, width: 0 };
  const all = series.flatMap((each) => each.points.map((point) => ({ point, of: each })));
  const axes = Object.entries({ x, y }).map(([key, axis]) => {
    const scale = scaleOf(axis, [...all.map(({ point }) => point[key]), ...(axis.limit ? [axis.limit] : [])]);
    const place = (value) =>
      key === "x" ? box.left + scale.share(value) * box.width : box.top + (1 - scale.share(value)) * box.height;
    return { ...axis, ...scale, place };
  });
  let chosen = -1;
  const surface = new Surface(title, () => box.height + 46, (context) => {
    box.width = surface.width - box.left - 8;
    paintAxes(context, surface, box, axes);
    context.fillStyle = surface.colour("bad");
    if (x.limit) context.fillRect(Math.round(axes[0].place(x.limit)), box.top, 1, box.height);
    for (const each of series.toReversed()) paintSeries(context, surface, each, axes);
    if (chosen >= 0) paintSeries(context, surface, { colour: "ink", points: [{ x: all[chosen].point.x, y: all[chosen].point.y }], radius: 5 }, axes);
  });
  withTooltip(surface.canvas, (event) => {
    const pointer = surface.place(event);
    const distance = ({ point }) => Math.hypot(axes[0].place(point.x) - pointer.x, axes[1].place(point.y) - pointer.y);
    const nearest = all.reduce((best, each) => (distance(each) < distance(best) ? each : best), all[0]);
    return nearest && distance(nearest) < 12 && describe(nearest.point, nearest.of);
  });
  const readout = el("p", { class: "note", "aria-live": "polite" });
  surface.canvas.tabIndex = 0;
  surface.canvas.addEventListener("keydown", (event) => {
    const page = Math.ceil(all.length / 20);
    const step = { ArrowRight: 1, ArrowLeft: -1, PageDown: page, PageUp: -page, End: all.length, Home: -all.length }[event.key];
    if (!step || all.length === 0) return;
    event.preventDefault();
    chosen = Math.max(0, Math.min(all.length - 1, chosen + step));
    const details = describe(all[chosen].point, all[chosen].of);
    readout.textContent = [details.title, ...details.rows.filter(Boolean).map((row) => row.join(" "))].join(" · ");
    surface.repaint();
  });
  return card(title, series.length > 1 && legend(series), surface.element, readout);
}
