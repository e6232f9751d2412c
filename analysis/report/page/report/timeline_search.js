// Finds nodes by name, and brings each hit into view.

class TimelineSearch {
  constructor(timeline, cursor) {
    Object.assign(this, { timeline, cursor, hits: [], position: -1, fields: [], listeners: [] });
    this.status = el("output", { id: "hits" });
  }

  // Returns a field for the sought text. All of them show the same.
  field(label, onInput, onEnter) {
    const input = el("input", {
      type: "search",
      placeholder: "Find by name",
      "aria-label": label,
      oninput: () => {
        this.seek(input.value);
        onInput?.();
      },
    });
    this.fields.push(input);
    return withKeys(input, { Enter: onEnter });
  }

  // The hits are in order of time, and then of rank.
  seek(text) {
    const { timeline } = this;
    for (const input of this.fields) if (input.value !== text) input.value = text;
    this.cursor.hide();
    timeline.change({ sought: text.toLowerCase(), openRow: null });
    this.hits = [];
    for (const lane of text === "" ? [] : timeline.lanes)
      lane.names.forEach(
        (name, index) => timeline.matches(name) && this.hits.push({ lane, index }),
      );
    this.hits.sort((a, b) => a.lane.starts[a.index] - b.lane.starts[b.index]);
    this.setPosition(-1);
    for (const listener of this.listeners) listener();
  }

  setPosition(position) {
    const { length } = this.hits;
    this.position = position;
    if (this.timeline.sought === "") this.status.textContent = "";
    else if (position < 0) this.status.textContent = countOf(length, "hit");
    else this.status.textContent = `${formatCount(position + 1)} of ${formatCount(length)}`;
  }

  // Goes to the next hit or the one before, around the ends.
  step(steps) {
    const { length } = this.hits;
    if (length === 0) return;
    const from = this.position < 0 && steps < 0 ? 0 : this.position;
    this.goTo(this.hits[(from + steps + length) % length]);
  }

  goTo({ lane, index }) {
    this.setPosition(this.hits.findIndex((hit) => hit.lane === lane && hit.index === index));
    const length = lane.ends[index] - lane.starts[index];
    this.timeline.show(lane.starts[index] - 2 * length, 5 * length);
    this.cursor.select(lane, index);
  }

  controls() {
    const button = (label, text, steps) =>
      el("button", { "aria-label": label, onclick: () => this.step(steps) }, text);
    return el(
      "div",
      { class: "search", role: "search" },
      this.field(
        "Find nodes in the timeline",
        () => this.step(1),
        (event) => this.step(event.shiftKey ? -1 : 1),
      ),
      el("div", { class: "buttons" }, button("Previous hit", "‹", -1), button("Next hit", "›", 1)),
      this.status,
    );
  }
}
