// Points and lines over two axes. The pointer and the arrow keys both show a point's details.

const axisTitle = ({ label, isLog }) => [label, isLog && "log scale"].filter(Boolean).join(", ");

// Also sets the left edge and the width of `box`, to leave room for the labels.
function paintAxes(context, surface, box, [x, y]) {
  const widthOf = (text) => context.measureText(text).width;
  const labelOf = (axis, tick) =>
    tick === 0 && !axis.names && !axis.marks ? "0" : axis.format(tick);
  const write = (text, left, top, room) => {
    context.fillStyle = surface.colour("muted");
    fitText(context, text, left, top, room + 1);
  };
  const rule = (...rectangle) => {
    context.fillStyle = surface.colour("line");
    context.fillRect(...rectangle);
  };
  const ticks = y.ticks(6);
  box.left = Math.ceil(largestOf(ticks.map((tick) => widthOf(labelOf(y, tick))))) + 8;
  box.width = surface.width - box.left - 4;
  for (const tick of ticks) {
    const text = labelOf(y, tick);
    write(text, box.left - 7 - widthOf(text), y.place(tick), box.left);
    rule(box.left, Math.round(y.place(tick)), box.width, 1);
  }
  const GAP = 10;
  const room = x.names ? Math.max(box.width / x.names.length - GAP, 40) : box.width;
  const marks = x.ticks(Math.max(5, box.width / 80));
  const widest = Math.min(room, largestOf(marks.map((tick) => widthOf(labelOf(x, tick)))));
  let [lastPlace, free] = [-Infinity, 0];
  for (const tick of marks) {
    const [text, place] = [labelOf(x, tick), x.place(tick)];
    const width = Math.min(widthOf(text), room);
    const left = clamp(place - width / 2, 0, surface.width - width);
    // Spacing all by the widest keeps the labels of evenly spaced ticks even.
    if (place - lastPlace < widest + GAP - 1 || left < free) continue;
    [lastPlace, free] = [place, left + width + GAP / 2];
    write(text, left, box.top + box.height + 12, room);
    rule(Math.round(place), box.top, 1, box.height);
  }
  const width = Math.min(widthOf(axisTitle(x)), box.width);
  write(axisTitle(x), box.left + (box.width - width) / 2, box.top + box.height + 30, box.width);
  write(axisTitle(y), 0, 7, surface.width);
}

function paintSeries(context, surface, { colour, points, isLine, isSteps, radius = 3 }, [x, y]) {
  context.strokeStyle = surface.colour(colour);
  context.lineWidth = 1.5;
  context.lineJoin = "round";
  context.beginPath();
  for (const [i, point] of isLine ? points.entries() : []) {
    if (isSteps && i > 0) context.lineTo(x.place(point.x), y.place(points[i - 1].y));
    context.lineTo(x.place(point.x), y.place(point.y));
  }
  context.stroke();
  for (const point of radius > 0 ? points : []) {
    context.fillStyle = surface.colour(point.isHollow ? "card" : colour);
    context.beginPath();
    context.arc(x.place(point.x), y.place(point.y), radius, 0, 2 * Math.PI);
    context.fill();
    if (point.isHollow) context.stroke();
  }
}

function paintLimit(context, surface, box, place) {
  context.fillStyle = surface.colour("bad");
  for (let top = box.top; top < box.top + box.height; top += 8)
    context.fillRect(Math.round(place), top, 1, 5);
}

const nearestOf = (items, distance) =>
  items.reduce((best, item) => (distance(item) < distance(best) ? item : best));

function followPlotInput(surface, series, [x, y], describe, onPick) {
  const all = series.flatMap((each) => each.points);
  const under = (event) => {
    const pointer = surface.place(event);
    const distance = (point) =>
      Math.hypot(x.place(point.x) - pointer.x, y.place(point.y) - pointer.y);
    const nearest = nearestOf(all, distance);
    return distance(nearest) < 12 && nearest;
  };
  withTooltip(surface.canvas, (event) => {
    const point = under(event);
    surface.canvas.style.cursor = point && onPick ? "pointer" : "";
    return point && describe(point);
  });

  let [line, index] = [0, -1];
  const chosen = () => series[line].points[index];
  const hint = ["← → points", series.length > 1 && "↑ ↓ series", onPick && "Enter shows its row"];
  const cursor = new Cursor(surface, hint.filter(Boolean).join(" · "), () => ({
    left: x.place(chosen().x) - 6,
    top: y.place(chosen().y) - 6,
    width: 12,
    height: 12,
  }));
  const move = (steps) => {
    index = clamp(index + steps, 0, series[line].points.length - 1);
    cursor.show(describe(chosen()));
  };
  const changeLine = (steps) => {
    if (index >= 0) {
      const from = x.place(chosen().x);
      line = (line + steps + series.length) % series.length;
      const { points } = series[line];
      index = points.indexOf(nearestOf(points, (point) => Math.abs(x.place(point.x) - from)));
    }
    move(0);
  };
  withKeys(surface.canvas, {
    ...steppingKeys(() => series[line].points.length, move),
    ...(series.length > 1 && { ArrowUp: () => changeLine(-1), ArrowDown: () => changeLine(1) }),
    ...(onPick && { Enter: () => index >= 0 && onPick(chosen()) }),
  });
  if (onPick)
    surface.canvas.addEventListener("click", (event) => under(event) && onPick(under(event)));
}

// Returns a legend and a chart. `x` and `y` are axes as scaleOf() takes them, and `x` may have a
// `limit` to mark. A series is {label, colour, points, isLine, isSteps, radius}, the first on top,
// and a point is {x, y, isHollow}. describe(point) gives its details, and a click or Enter calls
// onPick(point).
function plot({ title, legendTitle, x, y, series: given, describe, onPick }) {
  const series = given.filter(({ points }) => points.length > 0);
  if (series.length === 0) return note("There is nothing to plot.");
  const box = { left: 0, top: axisTitle(y) ? 22 : 8, width: 0, height: 210 };
  const axes = Object.entries({ x, y }).map(([key, axis]) => {
    const values = series.flatMap(({ points }) => points.map((point) => point[key]));
    const scale = scaleOf(axis, axis.limit ? [...values, axis.limit] : values);
    const place = (value) =>
      key === "x"
        ? box.left + scale.share(value) * box.width
        : box.top + (1 - scale.share(value)) * box.height;
    return { ...axis, ...scale, place };
  });
  const paint = (context, surface) => {
    paintAxes(context, surface, box, axes);
    if (x.limit) paintLimit(context, surface, box, axes[0].place(x.limit));
    for (const each of series.toReversed()) paintSeries(context, surface, each, axes);
  };
  const surface = new Surface(title, () => box.top + box.height + 38, paint);
  followPlotInput(surface, series, axes, describe, onPick);
  return el("div", {}, series[0].label && legend(series, legendTitle), surface.element);
}

const plotCard = (options, ...smallPrint) => card(options.title, plot(options), smallPrint);
