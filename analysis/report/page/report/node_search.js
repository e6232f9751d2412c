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
          start: lane.starts[i],
          isMerged: lane.columns.count[i] > 1,
        });
    });
  }
  return [...byName.values()].sort((a, b) => b.length - a.length).slice(0, most);
}

function nodeSearchCard(timeline) {
  const results = el("div", { id: "found-nodes" });
  const goTo = ({ start, length }) => {
    timeline.show(start - 2 * length, 5 * length);
    timeline.surface.canvas.scrollIntoView({ block: "center" });
  };
  const list = () => {
    const found = longestSlices(timeline, 7);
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
  return card(
    [
      "Longest nodes",
      el("input", {
        type: "search",
        placeholder: "Find by name",
        "aria-label": "Find nodes by name",
        oninput(event) {
          timeline.change({ sought: event.target.value.toLowerCase() });
          list();
        },
      }),
    ],
    results,
  );
}
