// The one box of details, which follows the pointer or stays beside an element.

const tooltip = el("div", { id: "tooltip", role: "tooltip", hidden: "" });
// Screen readers announce what is put here.
const announcer = el("div", { class: "unseen", role: "status" });
document.body.append(tooltip, announcer);
let tooltipAnchor = null;

// Details are {title, rows}. A row is [label, value], or false.
function fillTooltip({ title, rows }) {
  tooltip.hidden = false;
  tooltip.replaceChildren(
    el("strong", {}, title),
    el(
      "dl",
      {},
      rows.filter(Boolean).map(([label, value]) => [el("dt", {}, label), el("dd", {}, value)]),
    ),
  );
}

// Puts it below the box if there is room and above it otherwise, and always inside the window.
function placeTooltip({ left, top, bottom }) {
  const GAP = 10;
  const [width, height] = [tooltip.offsetWidth, tooltip.offsetHeight];
  const rightmost = document.documentElement.clientWidth - width - 4;
  const hasRoomBelow = bottom + GAP + height < innerHeight;
  tooltip.style.left = `${Math.max(4, Math.min(left + GAP, rightmost))}px`;
  tooltip.style.top = `${Math.max(4, hasRoomBelow ? bottom + GAP : top - GAP - height)}px`;
}

function hideTooltip() {
  tooltip.hidden = true;
  tooltipAnchor = null;
}

function followAnchor() {
  if (!tooltipAnchor) return;
  const box = tooltipAnchor.getBoundingClientRect();
  tooltip.hidden = tooltipAnchor.hidden || box.bottom < 0 || box.top > innerHeight;
  placeTooltip(box);
}
addEventListener("scroll", followAnchor, { passive: true });
addEventListener("keydown", (event) => event.key === "Escape" && hideTooltip());

// Shows the details beside `anchor`, until the pointer or the keys ask for others.
function pinTooltip(anchor, details) {
  tooltipAnchor = anchor;
  fillTooltip(details);
  followAnchor();
  const rows = details.rows.filter(Boolean).map((row) => row.join(" "));
  announcer.textContent = [details.title, ...rows].join(", ");
}

// `describe(event)` gives the details under the pointer, or nothing.
function withTooltip(element, describe) {
  const follow = (event) => {
    const details = describe(event);
    if (!details) {
      if (!tooltipAnchor) hideTooltip();
      return;
    }
    tooltipAnchor = null;
    fillTooltip(details);
    placeTooltip({ left: event.clientX, top: event.clientY, bottom: event.clientY + 6 });
  };
  for (const type of ["pointermove", "pointerup"]) element.addEventListener(type, follow);
  for (const type of ["pointerleave", "wheel"])
    element.addEventListener(type, () => tooltipAnchor || hideTooltip(), { passive: true });
  return element;
}
