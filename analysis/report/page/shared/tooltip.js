// The one box of details that follows the pointer.

const tooltip = el("div", { id: "tooltip", role: "tooltip", hidden: "" });
document.body.append(tooltip);

// `describe(event)` gives {title, rows}, or nothing. A row is [label, value], or false.
function withTooltip(element, describe) {
  const follow = (event) => {
    const details = describe(event);
    tooltip.hidden = !details;
    if (!details) return;
    tooltip.replaceChildren(
      el("strong", {}, details.title),
      el(
        "dl",
        {},
        details.rows
          .filter(Boolean)
          .map(([label, value]) => [el("dt", {}, label), el("dd", {}, value)]),
      ),
    );
    const place = (pointer, size, room) =>
      `${Math.max(4, pointer + size + 20 < room ? pointer + 14 : pointer - size - 14)}px`;
    tooltip.style.left = place(
      event.clientX,
      tooltip.offsetWidth,
      document.documentElement.clientWidth,
    );
    tooltip.style.top = place(event.clientY, tooltip.offsetHeight, innerHeight);
  };
  for (const type of ["pointermove", "pointerup"]) element.addEventListener(type, follow);
  for (const type of ["pointerleave", "wheel"])
    element.addEventListener(type, () => (tooltip.hidden = true), { passive: true });
  return element;
}
