// What the timeline shows: the bands of each rank, the visible span of time, and the colouring.

const COLOURINGS = [
  {
    label: "Pass",
    groupOf: (kind) => (kind.transfer ? "communication" : (kind.pass ?? "no pass")),
  },
  { label: "Operator", groupOf: (kind) => kind.category },
];

const rankDetails = (row) => ({
  title: rowLabel(row),
  rows: [
    row.alike > 1 && ["The same on ranks", row.alike_ranks],
    ["Compute", formatTime(row.compute_ns)],
    ["Exposed communication", formatTime(row.exposed_comm_ns)],
    ["Idle", formatTime(row.idle_ns)],
  ],
});

class Timeline {
  constructor(rows, time) {
    Object.assign(this, {
      rows,
      time: Math.max(time, 1),
      start: 0,
      end: Math.max(time, 1),
      sought: "",
      openRow: null, // It shows all its streams, even among compact rows.
    });
    this.lanes = rows.flatMap(lanesOf);
    this.kinds = [...new Set(this.lanes.flatMap((lane) => [...new Set(lane.kinds)]))];
    this.colouring = this.kinds.some((kind) => kind.pass) ? 0 : 1;
    // Beside a device's work, the host's is drawn paler.
    const work = this.kinds.filter((kind) => !kind.transfer);
    this.palesHost = work.some((kind) => kind.host) && work.some((kind) => !kind.host);
    this.showsStreams = this.lanes.length <= 26;
    this.readout = el("output", { id: "visible-time" });
    this.surface = new Surface(
      "Timeline",
      () => this.layOut(),
      (context) => paintTimeline(context, this),
    );
    this.surface.canvas.id = "timeline";
    this.show(0, this.time);
  }

  // Fills `blocks`, one for each rank, and returns the height. A band draws its lanes on top of each other.
  layOut() {
    const AXIS_HEIGHT = 22;
    const left = this.surface.width < 600 ? 84 : 150;
    let y = AXIS_HEIGHT;
    const band = (label, lanes, height) => ({
      label,
      lanes,
      top: (y += height + 1) - height - 1,
      height,
    });
    this.blocks = this.rows.map((row) => {
      const top = y;
      const isOpen = this.showsStreams || row === this.openRow;
      y += isOpen ? 22 : 4;
      const bands = [];
      if (isOpen) {
        for (const track of row.tracks)
          track.lanes.forEach((lane, i) =>
            bands.push(band(i > 0 ? "" : track.name, [lane], track.computes ? 20 : 14)),
          );
      } else {
        const main = row.tracks.filter((track, i) => i === 0 && track.computes);
        const moving = row.tracks.filter((track) => !track.computes);
        bands.push(
          band(
            "",
            main.flatMap((track) => track.lanes),
            this.rows.length > 8 ? 18 : 26,
          ),
        );
        if (moving.length > 0)
          bands.push(
            band(
              "",
              moving.flatMap((track) => track.lanes),
              this.rows.length > 8 ? 6 : 9,
            ),
          );
      }
      y += 3;
      return { row, top, bottom: y, bands, isOpen };
    });
    this.box = {
      left,
      top: AXIS_HEIGHT,
      width: this.surface.width - left,
      height: y - AXIS_HEIGHT,
    };
    return y;
  }

  get span() {
    return this.end - this.start;
  }

  timeAt(x) {
    return this.start + ((x - this.box.left) / this.box.width) * this.span;
  }

  // Keeps the span within the trace.
  show(start, span) {
    const SHORTEST_SPAN = 100;
    span = Math.min(Math.max(span, SHORTEST_SPAN), this.time);
    this.start = Math.min(Math.max(start, 0), this.time - span);
    this.end = this.start + span;
    this.readout.textContent =
      span < this.time
        ? `${formatTime(span)} from ${formatTime(this.start)}`
        : `all ${formatTime(span)}`;
    this.surface.repaint();
  }

  // Multiplies the span by `factor`, and leaves `time` where it is.
  zoom(factor, time = this.start + this.span / 2) {
    const share = (time - this.start) / this.span;
    this.show(this.start, this.span * factor);
    this.show(time - share * this.span, this.span);
  }

  change(properties) {
    Object.assign(this, properties);
    this.surface.repaint();
  }

  matches(name) {
    return name.toLowerCase().includes(this.sought);
  }

  detailsAt({ x, y }) {
    const block = this.blocks.find(({ top, bottom }) => y >= top && y < bottom);
    if (!block) return undefined;
    if (x < this.box.left) return rankDetails(block.row);
    const lanes = block.bands.find(({ top, height }) => y >= top && y <= top + height)?.lanes ?? [];
    for (const reach of [0, (2 * this.span) / this.box.width]) {
      const lane = lanes.findLast((candidate) => candidate.at(this.timeAt(x), reach) >= 0);
      if (lane) return lane.details(lane.at(this.timeAt(x), reach));
    }
    return undefined;
  }
}
