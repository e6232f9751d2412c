// The settings that tell the rows of a sweep apart.

const settingWords = (set) => Object.entries(set).map(([name, value]) => `${name}=${value}`);
const settingsText = (set) => settingWords(set).join(" ");
const settingOf = (row, name) => (Object.hasOwn(row.set, name) ? String(row.set[name]) : undefined);
const settingNames = (rows) => [...new Set(rows.flatMap((row) => Object.keys(row.set)))];

// How the names in a row's `quantities` end.
const QUANTITY_ENDINGS = ["bytes", "ns", "flops", "bytes_per_second", "flops_per_second", "share"];

// Returns {number, ending}, in base units, or nothing if the setting is no number.
function amountOf(row, name) {
  for (const ending of QUANTITY_ENDINGS) {
    const number = row.quantities?.[`${name}_${ending}`];
    if (number !== undefined) return { number, ending };
  }
  const text = settingOf(row, name) ?? "";
  return /^-?[\d.]+(e[-+]?\d+)?$/.test(text) && Number.isFinite(Number(text))
    ? { number: Number(text) }
    : undefined;
}

// Numbers come first, by their size, and then texts, in which 8x2 is before 16x1.
const textOrder = new Intl.Collator("en", { numeric: true });
function compareValues(a, b) {
  if (typeof a !== typeof b) return typeof a === "number" ? -1 : 1;
  return typeof a === "number" ? a - b : textOrder.compare(a, b);
}
const settingOrder = (row, name) => amountOf(row, name)?.number ?? settingOf(row, name);

// The columns of a RowTable for the settings of `rows`.
const settingColumns = (rows) =>
  settingNames(rows).map((name) => ({
    heading: name,
    value: (row) => settingOrder(row, name),
    text: (row) => settingOf(row, name),
    isText: !rows.some((row) => amountOf(row, name)),
  }));

// Unpacks a sweep, and gives the rows of each of its lists their `command` and their `place`.
async function unpackSweep(packed, lists) {
  const sweep = await unpack(packed);
  for (const list of lists) {
    sweep[list].forEach((row, i) => {
      row.command = sweep.commands?.[list][i];
      if (list === "results") row.place = i + 1;
    });
  }
  return sweep;
}
