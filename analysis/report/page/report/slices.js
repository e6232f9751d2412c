// A rank's slices, from the columns of tracks_json() in tracks.h.

class Lane {
  constructor(columns, names, kinds) {
    Object.assign(this, { columns, size: columns.gap.length, starts: [], ends: [] });
    let time = 0;
    let name = 0;
    for (let i = 0; i < this.size; ++i) {
      this.starts.push((time += columns.gap[i]));
      this.ends.push((time += columns.length[i]));
    }
    this.names = columns.name_step.map((step) => names[(name += step)]);
    this.kinds = columns.kind.map((index) => kinds[index]);
  }

  // The first slice that ends after `time`, or `size`.
  firstAfter(time) {
    let [low, high] = [0, this.size];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.ends[middle] > time) high = middle;
      else low = middle + 1;
    }
    return low;
  }

  // The slice at `time`, else the next if it is within `reach`, else -1.
  at(time, reach) {
    const next = this.firstAfter(time);
    if (next < this.size && this.starts[next] <= time + reach) return next;
    return next > 0 && this.ends[next - 1] >= time - reach ? next - 1 : -1;
  }

  // `where` names its rank, for one who has not pointed at it.
  details(index, where) {
    const kind = this.kinds[index];
    const [count, length, idle, waited] = ["count", "length", "idle", "waited"].map(
      (key) => this.columns[key][index],
    );
    return {
      title: this.names[index] || "(no name)",
      rows: [
        where && ["On", where],
        count > 1 && [
          "Merged",
          `the longest of ${countOf(count, "node")}, busy for ${formatTime(length - idle)}`,
        ],
        ["Start", formatTime(this.starts[index])],
        ["Duration", formatTime(length)],
        waited > 0 && ["Waited before", formatTime(waited)],
        ["Class", kind.category + (kind.host ? ", on the host" : "")],
        kind.pass && ["Pass", kind.pass],
        kind.shape && ["Shape", kind.shape.join(" × ")],
        kind.flops && [
          "Work",
          formatFlops(kind.flops) +
            (count > 1 ? "" : ` at ${formatFlops((1e9 * kind.flops) / length)}/s`),
        ],
        kind.bytes && ["Bytes", formatBytes(kind.bytes)],
        kind.axis && ["Axis", kind.axis],
        kind.members && ["Group", countOf(kind.members, "rank")],
        kind.peer !== undefined && [kind.category === "send" ? "To" : "From", `rank ${kind.peer}`],
      ],
    };
  }
}

const lanesOf = (row) => row.tracks.flatMap((track) => track.lanes);

function decodeTracks({ names, kinds, tracks }) {
  return tracks.map((track) => ({
    ...track,
    lanes: track.lanes.map((lane) => new Lane(lane, names, kinds)),
  }));
}
