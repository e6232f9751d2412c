// Memory over time on one rank, stacked by kind.

// Those that change least lie lowest.
const MEMORY_KINDS = ["weights", "optimizer", "gradients", "cache", "activations"];

const heldAt = (memory, point) => sumOf(MEMORY_KINDS.map((kind) => memory.kinds[kind][point]));
const memoryBox = (surface) => ({
  left: 62,
  top: 8,
  width: surface.width - 62,
  height: surface.height - 30,
});

function paintMemory(context, surface, memory, time, ceiling, capacity) {
  const box = memoryBox(surface);
  const xOf = (at) => box.left + (at / time) * box.width;
  const yOf = (bytes) => box.top + box.height * (1 - bytes / ceiling);
  paintTimeAxis(context, surface, box, 0, time, surface.height - 8);
  const unit = 1024 ** Math.floor(Math.log2(ceiling) / 10);
  const step = unit * roundStep(ceiling / unit / 6);
  for (let bytes = 0; bytes <= ceiling; bytes += step) {
    context.fillStyle = surface.colour("line");
    context.fillRect(box.left, Math.round(yOf(bytes)), box.width, 1);
    context.fillStyle = surface.colour("muted");
    const label = bytes === 0 ? "0" : formatBytes(bytes);
    context.fillText(label, box.left - 8 - context.measureText(label).width, yOf(bytes));
  }
  for (let count = MEMORY_KINDS.length; count > 0; --count) {
    const kinds = MEMORY_KINDS.slice(0, count);
    if (!memory.kinds[kinds.at(-1)].some(Boolean)) continue;
    context.beginPath();
    context.moveTo(xOf(memory.times[0]), yOf(0));
    memory.times.forEach((at, point) => {
      const y = yOf(sumOf(kinds.map((kind) => memory.kinds[kind][point])));
      context.lineTo(xOf(at), y);
      context.lineTo(xOf(memory.times[point + 1] ?? time), y);
    });
    context.lineTo(xOf(time), yOf(0));
    context.fillStyle = surface.colour(colourOf(kinds.at(-1)));
    context.fill();
  }
  if (capacity === 0 || capacity > ceiling) return;
  context.fillStyle = surface.colour("bad");
  for (let x = box.left; x < surface.width; x += 9) context.fillRect(x, yOf(capacity), 5, 1.5);
}

function memoryCard({ simulation, device_memory_bytes: capacity }, allRows) {
  const rows = allRows.filter((row) => row.memory);
  const peaks = rows.map(({ memory }) =>
    largestOf(memory.times.map((_, point) => heldAt(memory, point))),
  );
  const peak = largestOf(peaks);
  if (peak === 0) return false;
  const time = simulation.step_time_ns || 1;
  const showsCapacity = capacity > 0 && capacity < 2 * peak;
  const ceiling = 1.06 * Math.max(peak, showsCapacity ? capacity : 0);
  let { memory } = rows[peaks.indexOf(peak)];

  const surface = new Surface(
    "Memory over time",
    () => 220,
    (context) => paintMemory(context, surface, memory, time, ceiling, capacity),
  );
  surface.canvas.id = "memory";
  const detailsAt = (share) => {
    const at = share * time;
    const point = memory.times.findLastIndex((from) => from <= at);
    return (
      point >= 0 && {
        title: `${formatBytes(heldAt(memory, point))} at ${formatTime(at)}`,
        rows: [...MEMORY_KINDS]
          .reverse()
          .map(
            (kind) =>
              memory.kinds[kind][point] > 0 && [kind, formatBytes(memory.kinds[kind][point])],
          ),
      }
    );
  };
  withTimeCursor(surface, () => memoryBox(surface), detailsAt);
  const rankPicker = picker(
    "Rank",
    rows.map((row, i) => `${rowLabel(row)}: peak ${formatBytes(peaks[i])}`),
    peaks.indexOf(peak),
    (index) => {
      ({ memory } = rows[index]);
      surface.repaint();
    },
  );
  const kinds = MEMORY_KINDS.filter((kind) =>
    rows.some((row) => row.memory.kinds[kind].some(Boolean)),
  );
  return card(
    ["Memory", rankPicker],
    legend(kinds.map((label) => ({ label, colour: colourOf(label) }))),
    surface.element,
    note(
      capacity > 0 &&
        `The device holds ${formatBytes(capacity)}${showsCapacity ? " (the dashed line)" : ""}.`,
      "Each short interval is drawn by its fullest and its last moment, so the peak is exact.",
    ),
  );
}
