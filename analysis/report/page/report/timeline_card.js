// The timeline's controls, legend and small print.

function followInput(timeline, cursor) {
  const { surface } = timeline;
  const { canvas } = surface;
  const pan = (pixels) =>
    timeline.show(timeline.start + (pixels / timeline.box.width) * timeline.span, timeline.span);
  const reset = () => timeline.show(0, timeline.time);
  canvas.addEventListener(
    "wheel",
    (event) => {
      const { x } = surface.place(event);
      const isSideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
      const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
      // The page scrolls on over the labels, and when there is nothing left to zoom out of.
      if (!event.cancelable || x < timeline.box.left) return;
      if (!isSideways && event.deltaY > 0 && timeline.span >= timeline.time) return;
      event.preventDefault();
      if (isSideways) pan(event.deltaX * pixels);
      else
        timeline.zoom(
          2 ** ((event.deltaY * pixels) / (event.ctrlKey ? 80 : 240)),
          timeline.timeAt(x),
        );
    },
    { passive: false },
  );

  let draggedFrom = 0;
  canvas.addEventListener("pointerdown", (event) => {
    draggedFrom = event.clientX;
    if (event.button === 0) canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!canvas.hasPointerCapture(event.pointerId)) return;
    pan(draggedFrom - event.clientX);
    draggedFrom = event.clientX;
  });
  canvas.addEventListener("dblclick", reset);

  const keys = {
    "+": () => timeline.zoom(0.5),
    "=": () => timeline.zoom(0.5),
    "-": () => timeline.zoom(2),
    0: reset,
    ArrowLeft: () => pan(-100),
    ArrowRight: () => pan(100),
    ArrowUp: () => cursor.stepDown(-1),
    ArrowDown: () => cursor.stepDown(1),
    n: () => cursor.stepAlong(1),
    p: () => cursor.stepAlong(-1),
  };
  withKeys(canvas, { ...keys, N: keys.n, P: keys.p });
  withTooltip(canvas, (event) => event.buttons === 0 && timeline.detailsAt(surface.place(event)));
  return el(
    "div",
    { class: "buttons" },
    el("button", { "aria-label": "Zoom out", onclick: keys["-"] }, "−"),
    el("button", { "aria-label": "Zoom in", onclick: keys["+"] }, "+"),
    el("button", { onclick: reset }, "Fit"),
  );
}

function timelineNote({ rows, palesHost, showsStreams }, ranks, hasStandIns) {
  const total = (key) => sumOf(rows.map((row) => row[key]));
  const covered = sumOf([...new Map(rows.map((row) => [row.class, row.alike])).values()]);
  const grain = largestOf(rows.map((row) => row.grain_ns));
  return note(
    "Scroll to zoom, drag to move, and point for details. With the keys, up and down choose a stream, and N and P a node.",
    rows.length < ranks &&
      !hasStandIns &&
      `It shows ${formatCount(rows.length)} of ${formatCount(ranks)} ranks` +
        (covered >= ranks
          ? "; each of the others does the same as one of these."
          : `, and leaves out ${formatCount(ranks - covered)} that may differ (--timeline_ranks chooses).`),
    total("slices") < total("nodes") &&
      `${countOf(total("nodes"), "node")} are merged into ${countOf(total("slices"), "slice")}, ` +
        "each named and coloured as its longest: " +
        (grain > 0
          ? `neighbours within ${formatTime(grain)} (--max_slices keeps more).`
          : "those of a stream that run more than four at once."),
    hasStandIns
      ? "Ranks are missing from the recording, so transfers include their waits."
      : "Transfers show only while data moves, and waiting is blank.",
    showsStreams && palesHost && "The host's work is paler.",
    !showsStreams &&
      rows.some((row) => row.tracks[1]?.computes) &&
      "Compact rows have only the main compute stream.",
  );
}

function timelineKey(timeline) {
  const groups = new Set(timeline.kinds.map(COLOURINGS[timeline.colouring].groupOf));
  const order = [...new Set([...NAMED_COLOURS.keys(), ...groups])];
  return legend(
    order.filter((group) => groups.has(group)).map((label) => ({ label, colour: colourOf(label) })),
  );
}

function timelineCard(search, ranks, hasStandIns) {
  const { timeline, cursor } = search;
  const [key, smallPrint] = [el("div"), el("div")];
  const change = (properties) => {
    timeline.change(properties);
    key.replaceChildren(timelineKey(timeline));
    smallPrint.replaceChildren(timelineNote(timeline, ranks, hasStandIns));
  };
  change({});
  const colourings = COLOURINGS.map(({ label }) => label);
  const controls = [
    timeline.readout,
    search.controls(),
    followInput(timeline, cursor),
    choice("Colour by", colourings, timeline.colouring, (colouring) => change({ colouring })),
    choice("Rows", ["Compact", "All streams"], Number(timeline.showsStreams), (index) =>
      change({ showsStreams: index === 1, openRow: null }),
    ),
  ];
  const element = card(["Timeline", ...controls], key, timeline.surface.element, smallPrint);
  element.classList.add("pinned-head");
  return element;
}
