// The scripts of a page are joined into one: those in shared/, those of one view, and start.js.
// So each file may use the top-level names of the files that it is joined with.
const fs = require("node:fs");
const path = require("node:path");
const js = require("@eslint/js");
const globals = require("globals");

const root = "analysis/report/page";
const scripts = fs
  .readdirSync(path.join(__dirname, root), { recursive: true })
  .filter((name) => name.endsWith(".js"))
  .map((name) => ({
    name,
    folder: path.dirname(name),
    text: fs.readFileSync(path.join(__dirname, root, name), "utf8"),
  }));

const mayUse = (user, owner) =>
  user !== owner && (owner.folder === "shared" || owner.folder === user.folder);
const matches = (files, pattern) => files.flatMap((file) => file.text.match(pattern) ?? []);
const declaredIn = (files) => matches(files, /(?<=^(?:(?:async )?function\*?|class|const|let) )\w+/gm);

module.exports = scripts.map((script) => {
  const known = declaredIn(scripts.filter((other) => mayUse(script, other)));
  // Each view defines showView(), which start.js calls.
  if (script.name === "start.js") known.push("showView");
  const users = scripts.filter((other) => mayUse(other, script));
  const usedElsewhere = new Set(["showView", ...matches(users, /\w+/g)]);
  const exported = declaredIn([script]).filter((name) => usedElsewhere.has(name));
  return {
    files: [`${root}/${script.name}`],
    languageOptions: {
      sourceType: "script",
      globals: { ...globals.browser, ...Object.fromEntries(known.map((name) => [name, "readonly"])) },
    },
    rules: {
      ...js.configs.recommended.rules,
      eqeqeq: ["error", "always", { null: "ignore" }],
      "no-unused-vars": ["error", { varsIgnorePattern: `^(${exported.join("|")})$` }],
      "no-var": "error",
      "prefer-const": "error",
    },
  };
});
