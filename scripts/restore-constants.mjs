// esbuild writes each top-level const as a var, and V8 folds no var of a module. That costs a warm compile about 7%.
import { readFileSync, writeFileSync } from "node:fs";
import { transform } from "esbuild";

/** Not an enum, whose first value is its own variable. */
const DECLARATION = /^var ([\w$]+) = (?!\/\* @__PURE__ \*\/ \(\([\w$]+\) => \{$)/gm;

async function assignedConstants(code) {
  const { warnings } = await transform(code, { logLimit: 0 });
  const assignments = warnings.filter(({ id }) => id === "assign-to-constant");
  return new Set(
    assignments.map(({ location: { lineText, column, length } }) => lineText.slice(column, column + length)),
  );
}

export async function restoreConstants(path) {
  const code = readFileSync(path, "utf8");
  const variables = await assignedConstants(code.replace(DECLARATION, "const $1 = "));
  writeFileSync(
    path,
    code.replace(DECLARATION, (given, name) => (variables.has(name) ? given : `const ${name} = `)),
  );
}
