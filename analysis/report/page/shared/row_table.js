// The rows of a sweep, which the user sorts and filters, each with its command to copy.

const ROWS_OF_A_PAGE = 25;

// A column of numbers. `value(row)` gives nothing, or NaN, for an empty cell.
function numberColumn(heading, value, format) {
  const known = (row) => (Number.isFinite(value(row)) ? value(row) : undefined);
  const text = (row) => (known(row) === undefined ? undefined : format(known(row)));
  return { heading, value: known, text };
}

const textColumn = (heading, text) => ({ heading, value: text, text, isText: true });

// Lets a long name such as system.device.memory wrap after its dots.
const breakable = (name) => name.split(/(?<=\.)/).map((part, i) => [i > 0 && el("wbr"), part]);

class RowTable {
  // A row has `set`, and may have `command`. A column is {heading, value, text, isText, cell}:
  // value(row) is what it sorts by, and cell(row) is shown in place of text(row). Columns without
  // any value are left out. details(row) gives sentences for a row that is opened.
  constructor(rows, allColumns, details) {
    Object.assign(this, { allColumns, details });
    this.body = el("tbody");
    this.head = el("thead");
    this.count = el("output", { id: "row-count" });
    this.filter = el("input", {
      type: "search",
      placeholder: "Filter rows",
      "aria-label": "Filter rows",
      oninput: () => this.arrange(),
    });
    const turner = (label, pages) =>
      el("button", { onclick: () => this.showPage(this.page + pages) }, label);
    this.turners = [turner("Previous", -1), turner("Next", 1)];
    this.pager = el("div", { class: "buttons" }, this.turners);
    this.element = el(
      "div",
      {},
      el("div", { class: "scrolls rows" }, el("table", { id: "rows" }, this.head, this.body)),
      el("div", { class: "pager" }, this.count, this.pager),
    );
    const step = (rows) => () => this.focusOn(this.current + rows);
    withKeys(this.body, {
      ArrowUp: step(-1),
      ArrowDown: step(1),
      PageUp: step(-ROWS_OF_A_PAGE),
      PageDown: step(ROWS_OF_A_PAGE),
      Home: step(-Infinity),
      End: step(Infinity),
    });
    this.setRows(rows);
  }

  setRows(rows) {
    Object.assign(this, { rows, sorted: null, direction: 1, opened: null, index: null });
    this.columns = this.allColumns.filter(({ value }) =>
      rows.some((row) => value(row) !== undefined),
    );
    this.headings = this.columns.map((column) =>
      el(
        "th",
        { class: column.isText ? "text" : "number", scope: "col" },
        el("button", { onclick: () => this.sortBy(column) }, breakable(column.heading)),
      ),
    );
    this.head.replaceChildren(el("tr", {}, el("th", { class: "text" }, "command"), this.headings));
    this.arrange();
  }

  sortBy(column) {
    this.direction = this.sorted === column ? -this.direction : 1;
    this.sorted = column;
    const order = this.direction > 0 ? "ascending" : "descending";
    this.headings.forEach((heading, i) =>
      heading.setAttribute("aria-sort", this.columns[i] === column ? order : "none"),
    );
    this.arrange();
  }

  // The rows that have every word of the filter. A word that is a whole setting of some row, such
  // as tp=1, finds only that setting, and not tp=16.
  filtered() {
    const words = this.filter.value.toLowerCase().split(/\s+/).filter(Boolean);
    if (words.length === 0) return [...this.rows];
    this.index ??= this.rows.map((row) => {
      const settings = settingWords(row.set).map((word) => word.toLowerCase());
      const cells = this.columns.map(({ text }) => text(row) ?? "");
      return { settings, text: [...settings, ...cells].join("\n").toLowerCase() };
    });
    const tests = words.map((word) =>
      this.index.some(({ settings }) => settings.includes(word))
        ? ({ settings }) => settings.includes(word)
        : ({ text }) => text.includes(word),
    );
    return this.rows.filter((_, i) => tests.every((passes) => passes(this.index[i])));
  }

  arrange() {
    this.listed = this.filtered();
    if (this.sorted) {
      const values = new Map(this.listed.map((row) => [row, this.sorted.value(row)]));
      // Empty cells come last in both directions.
      const compare = (a, b) =>
        a === undefined || b === undefined
          ? (a === undefined) - (b === undefined)
          : this.direction * compareValues(a, b);
      this.listed.sort((a, b) => compare(values.get(a), values.get(b)));
    }
    this.current = 0;
    this.draw();
  }

  get page() {
    return Math.floor(this.current / ROWS_OF_A_PAGE);
  }

  hasPage(page) {
    return page >= 0 && page * ROWS_OF_A_PAGE < this.listed.length;
  }

  showPage(page) {
    if (!this.hasPage(page)) return;
    this.current = page * ROWS_OF_A_PAGE;
    this.draw();
  }

  // Only the current row's button is in the order of Tab, so that Tab leaves the table at once.
  line(row, position) {
    const isOpen = row === this.opened;
    const button = el(
      "button",
      {
        class: "copy",
        tabindex: position === this.current ? 0 : -1,
        "aria-label": `${row.command ? "Copy the command" : "Details"} of ${settingsText(row.set)}`,
        onclick: () => this.open(position, true),
      },
      row.command ? "Copy" : "Details",
    );
    const cells = this.columns.map(({ isText, text, cell }) =>
      el(
        "td",
        { class: isText ? "text" : "number" },
        cell?.(row) ?? (isText ? el("span", { title: text(row) ?? "" }, text(row)) : text(row)),
      ),
    );
    return [
      el("tr", { class: isOpen ? "row open" : "row" }, el("td", {}, button), cells),
      isOpen && this.openedLine(row),
    ];
  }

  openedLine(row) {
    const content = el(
      "div",
      {},
      row.command && el("code", { id: "command" }, row.command),
      el(
        "p",
        { class: "note" },
        el("strong", { id: "copied", role: "status" }),
        this.details(row).filter(Boolean).join(" "),
      ),
    );
    return el("tr", { class: "opened" }, el("td", { colspan: this.columns.length + 1 }, content));
  }

  draw() {
    const first = this.page * ROWS_OF_A_PAGE;
    const shown = this.listed.slice(first, first + ROWS_OF_A_PAGE);
    this.body.replaceChildren(
      ...shown.flatMap((row, i) => this.line(row, first + i)).filter(Boolean),
    );
    const hasPages = this.listed.length > ROWS_OF_A_PAGE;
    const range = hasPages
      ? `${formatCount(first + 1)}–${formatCount(first + shown.length)} of `
      : "";
    const all =
      this.listed.length < this.rows.length ? `, out of ${formatCount(this.rows.length)}` : "";
    this.count.textContent = range + countOf(this.listed.length, "row") + all;
    this.pager.hidden = !hasPages;
    // A button that is truly disabled would drop the focus.
    this.turners[0].setAttribute("aria-disabled", !this.hasPage(this.page - 1));
    this.turners[1].setAttribute("aria-disabled", !this.hasPage(this.page + 1));
  }

  focusOn(position) {
    this.current = clamp(position, 0, this.listed.length - 1);
    this.draw();
    this.body.querySelector("[tabindex='0']").focus();
  }

  async open(position, copies) {
    this.opened = this.listed[position];
    this.focusOn(position);
    this.body.querySelector(".opened").scrollIntoView({ block: "nearest" });
    const [command, status] = ["#command", "#copied"].map((id) => this.body.querySelector(id));
    if (copies && command)
      status.textContent = (await copyText(command)) ? "Copied. " : "Press Ctrl-C to copy it. ";
  }

  // Opens one of its rows, and clears a filter that hides it.
  reveal(row) {
    if (!this.listed.includes(row)) {
      this.filter.value = "";
      this.arrange();
    }
    this.open(this.listed.indexOf(row), false);
  }

  // `left` is the number of rows that the page does not have.
  card(title, left, ...controls) {
    return card(
      [title, ...controls, this.filter],
      this.element,
      note(
        "A heading sorts by its column, and the arrow keys move among the rows.",
        !this.rows[0].command && "The input was given by a program, so no command can name it.",
        left > 0 && `The page leaves out ${countOf(left, "row")}, which the CSV and the JSON have.`,
      ),
    );
  }
}
