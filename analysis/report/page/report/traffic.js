// The heat map of traffic between ranks. A cell has the colour of its busiest axis.

const trafficBox = (width, map) => ({
  left: 50,
  top: 22,
  side: Math.min(width - 50, 480, 80 * map.cells),
});
const cellBytes = (layers, cell) => sumOf(layers.map((layer) => layer.bytes[cell]));

// The ends of the scale. They are at least a factor of 4 apart, so that small differences look
// small, and at most 10,000, so that a few tiny calls do not flatten the rest.
function trafficRange(map, layers) {
  const used = Array.from({ length: map.cells ** 2 }, (_, cell) => cellBytes(layers, cell)).filter(
    Boolean,
  );
  const most = largestOf(used);
  const lowest = used.reduce((a, b) => Math.min(a, b), most / 4);
  return { most, least: Math.max(lowest, most / 1e4), cutsOff: lowest < most / 1e4 };
}

function paintTraffic(context, surface, map, layers, axisColour) {
  const box = trafficBox(surface.width, map);
  const size = box.side / map.cells;
  const edge = (index) => Math.round(index * size * surface.scale) / surface.scale;
  const hasLabels = size >= 58;
  const gap = size >= 7 ? 1 : 0;
  const { least, most } = trafficRange(map, layers);
  for (let cell = 0; cell < map.cells ** 2; ++cell) {
    const [from, to] = [Math.floor(cell / map.cells), cell % map.cells];
    const fill = (colour, opacity) => {
      context.globalAlpha = opacity;
      context.fillStyle = surface.colour(colour);
      context.fillRect(
        box.left + edge(to),
        box.top + edge(from),
        edge(to + 1) - edge(to) - gap,
        edge(from + 1) - edge(from) - gap,
      );
    };
    fill("page", 1);
    const bytes = cellBytes(layers, cell);
    if (bytes === 0) continue;
    const busiest = layers.reduce((a, b) => (b.bytes[cell] > a.bytes[cell] ? b : a));
    const heat = Math.log(bytes / least) / Math.log(most / least);
    if (heat < 0) fill("faint", 0.4);
    else fill(axisColour(busiest.axis), hasLabels ? 0.15 + 0.4 * heat : 0.3 + 0.7 * heat);
    if (!hasLabels) continue;
    const label = formatBytes(bytes, 3);
    context.globalAlpha = 1;
    context.fillStyle = surface.colour("ink");
    context.fillText(
      label,
      box.left + (to + 0.5) * size - context.measureText(label).width / 2,
      box.top + (from + 0.5) * size,
    );
  }
  context.globalAlpha = 1;
  context.fillStyle = surface.colour("muted");
  const step = 2 ** Math.max(0, Math.ceil(Math.log2(52 / size)));
  for (let index = 0; index < map.cells; index += step) {
    const label = String(index * map.ranks_per_cell);
    const width = context.measureText(label).width;
    const middle = (index + 0.5) * size;
    if (box.left + middle + width / 2 < surface.width)
      context.fillText(label, box.left + middle - width / 2, 11);
    context.fillText(label, box.left - 7 - width, box.top + middle);
  }
}

function trafficDetails(map, layers, from, to) {
  if (Math.min(from, to) < 0 || Math.max(from, to) >= map.cells) return undefined;
  const ranks = (index) => {
    const [first, last] = [
      index * map.ranks_per_cell,
      Math.min((index + 1) * map.ranks_per_cell, map.ranks) - 1,
    ];
    return first === last ? `rank ${first}` : `ranks ${first}–${last}`;
  };
  const cell = from * map.cells + to;
  const rows = layers
    .filter((layer) => layer.bytes[cell] > 0)
    .map((layer) => [layer.axis, formatBytes(layer.bytes[cell])]);
  return {
    title: `From ${ranks(from)} to ${ranks(to)}`,
    rows: rows.length > 0 ? rows : [["nothing", ""]],
  };
}

// `shown()` gives the map and its visible layers.
function followTrafficInput(surface, shown) {
  const boxNow = () => trafficBox(surface.width, shown().map);
  const detailsOf = (from, to) => trafficDetails(shown().map, shown().layers, from, to);
  withTooltip(surface.canvas, (event) => {
    const [{ x, y }, box] = [surface.place(event), boxNow()];
    const cellAt = (at) => Math.floor((at / box.side) * shown().map.cells);
    return detailsOf(cellAt(y - box.top), cellAt(x - box.left));
  });
  let [from, to] = [0, 0];
  const cursor = new Cursor(surface, "Arrows move among the cells, by 8 with Shift", () => {
    const { left, top, side } = boxNow();
    const size = side / shown().map.cells;
    return { left: left + to * size, top: top + from * size, width: size, height: size };
  });
  const move = (down, right) => (event) => {
    const steps = cursor.isShown ? (event.shiftKey ? 8 : 1) : 0;
    from = clamp(from + steps * down, 0, shown().map.cells - 1);
    to = clamp(to + steps * right, 0, shown().map.cells - 1);
    cursor.show(detailsOf(from, to));
  };
  withKeys(surface.canvas, {
    ArrowUp: move(-1, 0),
    ArrowDown: move(1, 0),
    ArrowLeft: move(0, -1),
    ArrowRight: move(0, 1),
  });
}

function trafficCard(maps, axisColour) {
  const axes = maps[0].layers
    .filter((layer) => layer.bytes.some(Boolean))
    .sort((a, b) => sumOf(b.bytes) - sumOf(a.bytes));
  if (axes.length === 0) return false;
  let map = maps[0];
  const hidden = new Set();
  const layers = () => map.layers.filter((layer) => !hidden.has(layer.axis));
  const surface = new Surface(
    "Traffic between ranks",
    (width) => trafficBox(width, map).top + trafficBox(width, map).side + 4,
    (context) => paintTraffic(context, surface, map, layers(), axisColour),
  );
  surface.canvas.id = "traffic";
  followTrafficInput(surface, () => ({ map, layers: layers() }));

  const caption = el("div");
  const update = () => {
    const { least, most, cutsOff } = trafficRange(map, layers());
    const scale = el(
      "span",
      {},
      formatBytes(least),
      el("i", { class: "ramp" }),
      `${formatBytes(most)}, on a log scale`,
    );
    caption.replaceChildren(
      el("div", { class: "legend scale" }, most > 0 && scale),
      note(
        "Rows send and columns receive.",
        map.ranks_per_cell > 1 && `A cell sums ${formatCount(map.ranks_per_cell)} ranks each way.`,
        cutsOff && "Cells below the scale are grey.",
        "A collective counts as if its members exchanged shards directly.",
      ),
    );
    surface.repaint();
  };
  update();
  const toggles = axes.map(({ axis, bytes }) =>
    el(
      "button",
      {
        "aria-pressed": true,
        title: "Show or hide this axis",
        onclick(event) {
          if (!hidden.delete(axis)) hidden.add(axis);
          event.currentTarget.setAttribute("aria-pressed", !hidden.has(axis));
          update();
        },
      },
      swatch(axisColour(axis)),
      axis,
      el("span", { class: "muted" }, formatBytes(sumOf(bytes))),
    ),
  );
  return card(
    [
      "Traffic between ranks",
      maps.length > 1 &&
        choice("Ranks", ["All", `First ${maps[1].ranks}`], 0, (index) => {
          map = maps[index];
          update();
        }),
    ],
    el("div", { class: "legend" }, toggles),
    surface.element,
    caption,
  );
}
