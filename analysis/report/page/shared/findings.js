// Shows what findings_for_page() of page.h gives.

function findingsSummary({ count, errors }) {
  const parts = [
    errors > 0 && countOf(errors, "error"),
    count > errors && countOf(count - errors, "warning"),
  ];
  return parts.filter(Boolean).join(", ") || "no findings";
}

function findingsCard(findings) {
  const entry = (finding) =>
    el(
      "div",
      { class: `finding ${finding.severity}` },
      el("p", {}, el("code", {}, `${finding.severity}[${finding.code}]`), " ", finding.message),
      finding.notes.length > 0 && el("pre", {}, finding.notes.join("\n")),
      [
        ["At", finding.place],
        ["Ranks", finding.ranks],
        ["Hint", finding.hint],
      ].map(([label, text]) => Boolean(text) && note(`${label}: ${text}`)),
    );
  return card(
    `Findings: ${findingsSummary(findings)}`,
    findings.shown.map(entry),
    findings.count > findings.shown.length &&
      note(`Only the first ${findings.shown.length} are shown.`),
  );
}
