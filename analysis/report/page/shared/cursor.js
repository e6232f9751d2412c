// What the keyboard has in place of the pointer: a frame on a chart, with its details beside it.

// `actions` has a function for each name of a key. The browser keeps its own shortcuts.
function withKeys(element, actions) {
  element.addEventListener("keydown", (event) => {
    if (!Object.hasOwn(actions, event.key) || event.ctrlKey || event.metaKey || event.altKey)
      return;
    event.preventDefault();
    actions[event.key](event);
  });
  return element;
}

// The keys that move among `count()` things from left to right. They call move(steps).
function steppingKeys(count, move) {
  const page = () => Math.ceil(count() / 10);
  return {
    ArrowLeft: () => move(-1),
    ArrowRight: () => move(1),
    PageUp: () => move(-page()),
    PageDown: () => move(page()),
    Home: () => move(-Infinity),
    End: () => move(Infinity),
  };
}

const clamp = (value, least, most) => Math.max(least, Math.min(value, most));

class Cursor {
  // locate() gives its {left, top, width, height} on the surface, or nothing if that is not in view.
  // `hint` names the keys while the surface has the focus.
  constructor(surface, hint, locate) {
    Object.assign(this, { surface, locate, isShown: false });
    this.frame = el("i", { class: "cursor", hidden: "" });
    surface.element.append(this.frame, el("small", { class: "keys" }, hint));
    surface.afterPaint = () => this.place();
    surface.canvas.tabIndex = 0;
    surface.canvas.setAttribute("role", "application");
    surface.canvas.setAttribute("aria-description", hint);
    surface.canvas.addEventListener("blur", () => this.hide());
  }

  place() {
    const box = this.isShown && this.locate();
    this.frame.hidden = !box;
    for (const [side, pixels] of Object.entries(box || {})) this.frame.style[side] = `${pixels}px`;
    followAnchor();
  }

  // Scrolls the page to it, if that is needed.
  show(details) {
    this.isShown = true;
    this.place();
    this.frame.scrollIntoView({ block: "nearest" });
    pinTooltip(this.frame, details);
  }

  hide() {
    this.isShown = false;
    this.place();
    if (tooltipAnchor === this.frame) hideTooltip();
  }
}

// For a chart over time, whose plot lies in `boxOf()`. Both the pointer and the keys show
// detailsAt(share), for a share of its width.
function withTimeCursor(surface, boxOf, detailsAt) {
  const STEPS = 100;
  let step = -1;
  const cursor = new Cursor(surface, "← → move in time", () => {
    const { left, top, width, height } = boxOf();
    return { left: left + (step * width) / STEPS, top, width: width / STEPS, height };
  });
  const move = (steps) => {
    step = clamp(step + steps, 0, STEPS - 1);
    const details = detailsAt((step + 0.5) / STEPS);
    cursor.show(details || { title: "Nothing yet", rows: [] });
  };
  withKeys(
    surface.canvas,
    steppingKeys(() => STEPS, move),
  );
  withTooltip(surface.canvas, (event) => {
    const share = (surface.place(event).x - boxOf().left) / boxOf().width;
    return share >= 0 && detailsAt(share);
  });
}
