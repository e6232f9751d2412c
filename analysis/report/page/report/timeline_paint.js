// Paints a Timeline.

const opacityFor = (cover) => Math.min(1, 0.3 + cover);

// Slices narrower than a pixel share it: it gets the colour that covers most of it, and is the
// paler the less is covered.
class PixelRun {
  constructor(fill) {
    Object.assign(this, { fill, column: -1, cover: new Map() });
  }

  add(colour, left, right, density) {
    for (let column = Math.floor(left); column < right; ++column) {
      if (column !== this.column) this.flush();
      this.column = column;
      const overlap = Math.min(right, column + 1) - Math.max(left, column);
      this.cover.set(colour, (this.cover.get(colour) ?? 0) + density * overlap);
    }
  }

  flush() {
    let [best, most, covered] = [undefined, 0, 0];
    for (const [colour, share] of this.cover) {
      covered += share;
      if (share > most) [best, most] = [colour, share];
    }
    if (best) this.fill(best, this.column, 1, opacityFor(covered));
    this.cover.clear();
  }
}

function paintLane(context, timeline, lane, band) {
  const { surface, box, start, end } = timeline;
  const { groupOf } = COLOURINGS[timeline.colouring];
  // Across, this counts the device's pixels.
  const { scale } = surface;
  const width = box.width * scale;
  const offset = Math.round(box.left * scale);
  const isPale = timeline.palesHost && lane.kinds[0].host;
  const fill = (colour, left, pixels, opacity) => {
    context.globalAlpha = isPale ? 0.35 * opacity : opacity;
    context.fillStyle = surface.colour(colour);
    context.fillRect((offset + left) / scale, band.top, pixels / scale, band.height);
  };
  const narrow = new PixelRun(fill);
  for (let i = lane.firstAfter(start); i < lane.size && lane.starts[i] < end; ++i) {
    const left = Math.max(((lane.starts[i] - start) / (end - start)) * width, 0);
    const right = Math.min(((lane.ends[i] - start) / (end - start)) * width, width);
    const isDimmed = timeline.sought !== "" && !timeline.matches(lane.names[i]);
    const colour = isDimmed ? "faint" : colourOf(groupOf(lane.kinds[i]));
    const density = 1 - lane.columns.idle[i] / lane.columns.length[i];
    if (right - left < 3) {
      narrow.add(colour, left, right, density);
      continue;
    }
    narrow.flush();
    const pixels = Math.round(right) - Math.round(left);
    fill(colour, Math.round(left), pixels - (pixels > 5 * scale ? 1 : 0), opacityFor(density));
    if (pixels > 56 * scale && band.height > 12 && band.lanes.length === 1) {
      context.globalAlpha = 1;
      context.fillStyle = surface.colour(isDimmed || isPale ? "ink" : "on-colour");
      fitText(
        context,
        lane.names[i],
        (offset + left) / scale + 4,
        band.top + band.height / 2 + 0.5,
        pixels / scale - 8,
      );
    }
  }
  narrow.flush();
  context.globalAlpha = 1;
}

function paintRowLabels(context, timeline, { row, top, bottom, bands, isOpen }) {
  const { surface, box } = timeline;
  const room = box.left - 8;
  context.fillStyle = surface.colour("muted");
  for (const band of bands) fitText(context, band.label, 8, band.top + band.height / 2, room - 8);
  context.fillStyle = surface.colour("ink");
  if (isOpen) {
    const others = row.alike > 1 ? `, and ${formatCount(row.alike - 1)} like it` : "";
    fitText(context, rowLabel(row) + others, 0, top + 12, surface.width);
  } else {
    const isTight = row.stage !== undefined && context.measureText(rowLabel(row)).width > room;
    fitText(context, isTight ? `Stage ${row.stage}` : rowLabel(row), 0, (top + bottom) / 2, room);
  }
}

function paintTimeline(context, timeline) {
  const { surface, box } = timeline;
  paintTimeAxis(context, surface, box, timeline.start, timeline.end, 9);
  for (const block of timeline.blocks) {
    context.fillStyle = surface.colour("line");
    context.fillRect(0, block.top, surface.width, 1);
    paintRowLabels(context, timeline, block);
    for (const band of block.bands) {
      for (const lane of band.lanes) paintLane(context, timeline, lane, band);
    }
  }
}
