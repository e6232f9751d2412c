// Lists the timeline's longest compute nodes, or all nodes whose names contain some text.

function longestSlices(timeline, most) {
  const byName = new Map();
  for (const lane of timeline.lanes) {
    lane.names.forEach((name, i) => {
      if (timeline.sought === "" ? lane.kinds[i].transfer : !timeline.matches(name)) return;
      const length = lane.ends[i] - lane.starts[i];
      // Without a search, one of all layers and micro-batches is enough.
      const key = timeline.sought === "" ? name.replace(/\d+/g, "") : name;
      if (length > (byName.get(key)?.length ?? 0))
        byName.set(key, {
          name,
          length,
          lane,
          index: i,
          start: lane.starts[i],
          isMerged: lane.columns.count[i] > 1,
        });
    });
  }
  return [...byName.values()].sort((a, b) => b.length - a.length).slice(0, most);
}

function nodeSearchCard(search) {
  const { timeline } = search;
  const results = el("div", { id: "found-nodes" });
  let found = [];
  // The focus follows the page, so that the keys go on from the node.
  const goTo = (slice) => {
    timeline.surface.canvas.focus({ preventScroll: true });
    search.goTo(slice);
  };
  const list = () => {
    found = longestSlices(timeline, 7);
    results.replaceChildren(
      found.length === 0
        ? note("The timeline has no such node.")
        : table(
            "lrr",
            ["Name", "Start", "Duration"],
            found.map((slice) => [
              el(
                "button",
                { class: "link", onclick: () => goTo(slice) },
                slice.name || "(no name)",
              ),
              formatTime(slice.start),
              (slice.isMerged ? "≤ " : "") + formatTime(slice.length),
            ]),
          ),
    );
  };
  list();
  search.listeners.push(list);
  const field = search.field("Find nodes by name", null, () => found.length > 0 && goTo(found[0]));
  return card(["Longest nodes", field], results);
}
