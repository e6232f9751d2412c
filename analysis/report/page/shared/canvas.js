// A canvas that stays sharp, and is painted again when its width or the colour scheme changes.

class Surface {
  // paint(context, surface) draws in CSS pixels. heightFor(width) gives the height.
  constructor(label, heightFor, paint) {
    Object.assign(this, {
      heightFor,
      paint,
      width: 0,
      height: 0,
      isDue: false,
      palette: new Map(),
    });
    this.canvas = el("canvas", { role: "img", "aria-label": label });
    this.element = el("div", { class: "surface" }, this.canvas);
    new ResizeObserver(() => this.element.clientWidth !== this.width && this.repaint()).observe(
      this.element,
    );
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
      this.palette.clear();
      this.repaint();
    });
    this.repaint();
  }

  colour(name) {
    if (!this.palette.has(name))
      this.palette.set(name, getComputedStyle(document.body).getPropertyValue(`--${name}`));
    return this.palette.get(name);
  }

  // Where a pointer event is on it.
  place(event) {
    const box = this.canvas.getBoundingClientRect();
    return { x: event.clientX - box.left, y: event.clientY - box.top };
  }

  repaint() {
    if (this.isDue) return;
    this.isDue = true;
    requestAnimationFrame(() => {
      this.isDue = false;
      this.width = this.element.clientWidth;
      if (this.width > 0) this.paintNow();
    });
  }

  paintNow() {
    const LONGEST_SIDE = 30000; // Browsers leave a larger canvas blank.
    this.height = this.heightFor(this.width);
    this.scale = Math.min(devicePixelRatio, LONGEST_SIDE / this.height);
    this.canvas.width = Math.round(this.width * this.scale);
    this.canvas.height = Math.round(this.height * this.scale);
    this.canvas.style.height = `${this.height}px`;
    const context = this.canvas.getContext("2d");
    context.scale(this.scale, this.scale);
    context.font = `11px ${getComputedStyle(document.body).fontFamily}`;
    context.textBaseline = "middle";
    this.paint(context, this);
    this.afterPaint?.();
  }
}

// Draws as much of `text` as fits into `room`.
function fitText(context, text, x, y, room) {
  let length = Math.min(text.length, Math.floor(room / 2));
  const cut = () => (length < text.length ? `${text.slice(0, length)}…` : text);
  for (let width; length > 0 && (width = context.measureText(cut()).width) > room;)
    length = Math.min(length - 1, Math.ceil((length * room) / width));
  if (length >= Math.min(text.length, 3)) context.fillText(cut(), x, y);
}

// The smallest of 1, 2 and 5 times a power of ten that is at least `least`.
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}

// Labels the times from `start` to `end` at `labelY`, and rules lines across `box`.
function paintTimeAxis(context, surface, box, start, end, labelY) {
  const step = roundStep(Math.max(((end - start) * 90) / box.width, 1));
  const [unit, name] = [
    [1e9, "s"],
    [1e6, "ms"],
    [1e3, "µs"],
    [1, "ns"],
  ].find(([size]) => size <= Math.max(end, 1));
  const digits = Math.max(0, -Math.floor(Math.log10(step / unit) + 1e-9));
  for (let time = Math.ceil(start / step) * step; time <= end; time += step) {
    const x = Math.round(box.left + ((time - start) / (end - start)) * box.width);
    const label = time === 0 ? "0" : `${(time / unit).toFixed(digits)} ${name}`;
    context.fillStyle = surface.colour("line");
    context.fillRect(x, box.top, 1, box.height);
    context.fillStyle = surface.colour("muted");
    const half = context.measureText(label).width / 2;
    if (x + half <= surface.width) context.fillText(label, x - half, labelY);
  }
}
