// The node or rank that is selected in the timeline, by a search or by the keys.

class TimelineCursor {
  constructor(timeline) {
    // Without a lane, the row's rank is selected.
    Object.assign(this, { timeline, row: null, lane: null, index: 0 });
    const hint = "+ − zoom · ← → move · ↑ ↓ streams · N P next and previous node";
    this.cursor = new Cursor(timeline.surface, hint, () => this.locate());
  }

  locate() {
    const { timeline, lane, index } = this;
    const { box, start, span } = timeline;
    const block = timeline.blocks.find(({ row }) => row === this.row);
    if (!lane)
      return { left: 0, top: block.top, width: box.left - 4, height: block.bottom - block.top };
    const band = block.bands.find(({ lanes }) => lanes.includes(lane));
    if (!band || lane.ends[index] < start || lane.starts[index] > start + span) return undefined;
    const [left, right] = [lane.starts[index], lane.ends[index]].map(
      (time) => box.left + clamp((time - start) / span, 0, 1) * box.width,
    );
    return { left, top: band.top, width: right - left, height: band.height };
  }

  // Opens a compact row that hides the lane or draws others over it, and scrolls to the node.
  select(lane, index, row = this.timeline.rows.find((each) => lanesOf(each).includes(lane))) {
    const { timeline } = this;
    const [main] = row.tracks;
    const isPlain = !lane || (main.computes && main.lanes.length === 1 && main.lanes[0] === lane);
    Object.assign(this, { row, lane, index });
    timeline.openRow = isPlain && timeline.openRow !== row ? null : row;
    if (lane && (lane.ends[index] <= timeline.start || lane.starts[index] >= timeline.end))
      timeline.show((lane.starts[index] + lane.ends[index] - timeline.span) / 2, timeline.span);
    // The page can scroll to the node only once the rows have their new heights.
    timeline.surface.paintNow();
    // The controls stay at the top of the window, and must not cover it.
    const controls = timeline.surface.element.closest(".card").querySelector(".card-head");
    this.cursor.frame.style.scrollMarginTop = `${controls.offsetHeight + 40}px`;
    this.cursor.show(lane ? lane.details(index, rowLabel(row)) : rankDetails(row));
  }

  // Moves down through each rank and its lanes, and stays at about the same time.
  stepDown(steps) {
    const { timeline } = this;
    const stops = timeline.rows.flatMap((row) =>
      [null, ...lanesOf(row)].map((lane) => ({ row, lane })),
    );
    const from = stops.findIndex(({ row, lane }) => row === this.row && lane === this.lane);
    const { row, lane } = stops[clamp(from + steps, 0, stops.length - 1)];
    const time = clamp(this.lane?.starts[this.index] ?? 0, timeline.start, timeline.end);
    this.select(lane, lane ? Math.min(lane.firstAfter(time), lane.size - 1) : 0, row);
  }

  stepAlong(steps) {
    const { timeline, lane } = this;
    if (lane) {
      this.select(lane, clamp(this.index + steps, 0, lane.size - 1));
      return;
    }
    const [first] = lanesOf(this.row ?? timeline.rows[0]);
    if (first) this.select(first, Math.min(first.firstAfter(timeline.start), first.size - 1));
  }

  hide() {
    this.cursor.hide();
  }
}
