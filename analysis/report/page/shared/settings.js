// The settings that tell the rows of a sweep apart.

const settingsText = (set) =>
  Object.entries(set)
    .map(([name, value]) => `${name}=${value}`)
    .join(" ");

// `count` may be more than the rows that are given.
function rejectedCard(rejected, count) {
  return card(
    "Rejected",
    table(
      "ll",
      ["settings", "reason"],
      rejected.map(({ set, reason }) => [settingsText(set), reason]),
    ),
    count > rejected.length && note(`${formatCount(count - rejected.length)} more are in the CSV and JSON.`),
  );
}
