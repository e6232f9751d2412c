// Builds the parts of a page. Strings always become text nodes, never markup.

// `children` may be nested lists; null, undefined and false are left out. Among `attributes`,
// `style` is a map of CSS properties, and `onclick` and the like are listeners.
function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") {
      for (const [property, text] of Object.entries(value))
        element.style.setProperty(property, text);
    } else if (name.startsWith("on")) {
      element.addEventListener(name.slice(2), value);
    } else {
      element.setAttribute(name, value);
    }
  }
  element.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

// The last part of a path.
const shortName = (path) => path.split("/").findLast(Boolean) ?? path;

function pageHeader(title, subtitle, tags = []) {
  return el(
    "header",
    {},
    el("h1", {}, title),
    el("p", {}, subtitle),
    tags.length > 0 &&
      el(
        "div",
        { class: "tags" },
        tags.map((tag) => el("code", {}, tag)),
      ),
  );
}

// `heading` is a title, or a list of a title and the controls beside it.
function card(heading, ...content) {
  const [title, ...controls] = [heading].flat();
  return el(
    "section",
    { class: "card" },
    el("div", { class: "card-head" }, el("h2", {}, title), controls),
    content,
  );
}

// Side by side where there is room.
function columns(...parts) {
  return el("div", { class: "columns" }, parts);
}

// Small print, of those sentences that are not false.
function note(...sentences) {
  return el("p", { class: "note" }, sentences.filter(Boolean).join(" "));
}

// Headline figures, each {label, value, detail, tone}. A tone is "good" or "bad".
function figures(items) {
  return el(
    "div",
    { class: "figures" },
    items
      .filter(Boolean)
      .map(({ label, value, detail, tone }) =>
        el(
          "div",
          { class: `figure ${tone ?? ""}` },
          el("span", {}, label),
          el("strong", {}, value),
          el("small", {}, detail),
        ),
      ),
  );
}

// Scrolls sideways if its content is too wide, and only then takes the focus for the arrow keys.
function scroller(content) {
  const element = el("div", { class: "scrolls" }, content);
  new ResizeObserver(() => {
    if (element.scrollWidth > element.clientWidth) element.tabIndex = 0;
    else element.removeAttribute("tabindex");
  }).observe(element);
  return element;
}

// `alignment` has an "l" or an "r" for each column.
function table(alignment, headings, rows) {
  const line = (tag, cells) =>
    el(
      "tr",
      {},
      cells.map((cell, i) => el(tag, { class: alignment[i] === "r" ? "number" : "text" }, cell)),
    );
  return scroller(
    el(
      "table",
      {},
      el("thead", {}, line("th", headings)),
      el(
        "tbody",
        {},
        rows.map((row) => line("td", row)),
      ),
    ),
  );
}

// Buttons of which one is pressed. Calls onChoice(index) when the user presses one.
function choice(title, labels, chosen, onChoice) {
  const buttons = labels.map((label, index) =>
    el(
      "button",
      {
        "aria-pressed": index === chosen,
        onclick() {
          buttons.forEach((button, i) => button.setAttribute("aria-pressed", i === index));
          onChoice(index);
        },
      },
      label,
    ),
  );
  return el("div", { class: "buttons", role: "group", "aria-label": title }, buttons);
}

// The same as a list that drops down.
function picker(title, labels, chosen, onChoice) {
  const select = el(
    "select",
    { "aria-label": title, onchange: () => onChoice(select.selectedIndex) },
    labels.map((label) => el("option", {}, label)),
  );
  select.selectedIndex = chosen;
  return select;
}

function afterLayout(action) {
  requestAnimationFrame(() => setTimeout(action));
}
