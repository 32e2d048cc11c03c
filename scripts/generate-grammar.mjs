// Writes src/spirv/*.generated.ts from Khronos' machine-readable SPIR-V grammar.
// Usage: node scripts/generate-grammar.mjs [FOLDER], where FOLDER is SPIRV-Headers' include/spirv/unified1.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const HEADERS_RELEASE = "1.4.350.0";

const root = fileURLToPath(new URL("..", import.meta.url));
const folder = process.argv[2] ?? join(root, ".oracles/include/spirv/unified1");
const read = (name) => JSON.parse(readFileSync(join(folder, `${name}.grammar.json`), "utf8"));
const core = read("spirv.core");

/** Import name, grammar file, and the enum to give the set. A name that ends in a dot is followed by a version. */
const EXTENDED_SETS = [
  ["GLSL.std.450", "glsl.std.450", "Glsl"],
  ["OpenCL.std", "opencl.std.100"],
  ["SPV_AMD_gcn_shader", "spv-amd-gcn-shader", "AmdGcnShader"],
  ["SPV_AMD_shader_ballot", "spv-amd-shader-ballot", "AmdShaderBallot"],
  ["SPV_AMD_shader_explicit_vertex_parameter", "spv-amd-shader-explicit-vertex-parameter", "AmdVertexParameter"],
  ["SPV_AMD_shader_trinary_minmax", "spv-amd-shader-trinary-minmax", "AmdTrinaryMinMax"],
  ["DebugInfo", "debuginfo"],
  ["OpenCL.DebugInfo.100", "opencl.debuginfo.100"],
  ["NonSemantic.Shader.DebugInfo.", "nonsemantic.shader.debuginfo", "ShaderDebugInfo"],
  ["NonSemantic.ClspvReflection.", "nonsemantic.clspvreflection"],
  ["NonSemantic.VkspReflection.", "nonsemantic.vkspreflection"],
  ["TOSA.001000.1", "tosa.001000.1"],
  ["Arm.MotionEngine.100", "arm.motion-engine.100"],
].map(([name, file, enumName]) => ({ name, enumName, grammar: read(`extinst.${file}`) }));

/** Short spellings of the operand kinds that are not enumerations. grammar.ts reads them back. */
const SHORT_KINDS = {
  IdResultType: "t",
  IdResult: "r",
  IdRef: "i",
  IdScope: "i",
  IdMemorySemantics: "i",
  LiteralInteger: "n",
  LiteralString: "s",
  LiteralFloat: "f",
  LiteralContextDependentNumber: "c",
  LiteralExtInstInteger: "e",
  LiteralSpecConstantOpInteger: "o",
  PairLiteralIntegerIdRef: "wi",
  PairIdRefLiteralInteger: "in",
  PairIdRefIdRef: "ii",
};

const GENERATOR = /<id value="(\d+)"\s+vendor="([^"]*)"(?:\s+tool="([^"]*)")?/g;

const withoutOp = (name) => name.replace(/^Op(?=[A-Z])/, "");
const enumerations = (grammar) => (grammar.operand_kinds ?? []).filter((kind) => kind.enumerants);
const instructionEntries = (grammar) =>
  grammar.instructions.map(({ opcode, opname, aliases = [], operands = [] }) => ({
    value: opcode,
    names: [opname, ...aliases].map(withoutOp),
    operands,
  }));
const enumerantEntries = (kind) =>
  kind.enumerants.map(({ value, enumerant, aliases = [], parameters = [] }) => ({
    value: Number(value),
    names: [enumerant, ...aliases],
    operands: parameters,
  }));

function enumSource(name, entries) {
  const members = entries.flatMap(({ value, names }) =>
    // Aliases come first, so that the reverse mapping gives the main name.
    names.toReversed().map((member) => `  ${/^\d/.test(member) ? name : ""}${member} = ${value},\n`),
  );
  return `export enum ${name} {\n${members.join("")}}\n`;
}

function rowsSource(entries) {
  const operand = ({ kind, quantifier = "" }) => (SHORT_KINDS[kind] ?? kind) + quantifier;
  const rows = entries.map(({ value, names, operands }) =>
    [value, names.join("|"), ...operands.map(operand)].join(" "),
  );
  return `\`${rows.join("\n")}\``;
}

function kindsSource(grammar) {
  const kinds = enumerations(grammar).map(
    (kind) => `${kind.kind}: [${kind.category === "BitEnum"}, ${rowsSource(enumerantEntries(kind))}],\n`,
  );
  return `{\n${kinds.join("")}}`;
}

function shapesSource() {
  const numbers = core.instructions.flatMap(({ opcode, operands = [] }) => {
    const minimumWords = 1 + operands.filter((operand) => !operand.quantifier).length;
    const resultPosition = 1 + operands.findIndex((operand) => operand.kind === "IdResult");
    return [opcode, minimumWords * 4 + resultPosition];
  });
  const count = Math.max(...core.instructions.map(({ opcode }) => opcode)) + 1;
  return `export const OPCODE_LIMIT = ${count};

/** Pairs of an opcode and its shape: 4 times the least word count, plus the word that holds the result id (0 if none). */
export const SHAPE_PAIRS: readonly number[] = [${numbers.join(",")}];
`;
}

function requirementRows(entries) {
  const known = enumerantEntries(enumerations(core).find(({ kind }) => kind === "Capability"));
  const numberOf = (capability) => known.find(({ names }) => names.includes(capability)).value;
  const minor = (version) => (version === "None" ? 9 : version.slice(2));
  const rows = entries.map(
    ({ opcode, value = opcode, version = "1.0", lastVersion = "None", capabilities = [], extensions = [] }) =>
      [Number(value), minor(version), minor(lastVersion), capabilities.map(numberOf), extensions].join(" "),
  );
  return rows.filter((row) => !row.endsWith(" 0 9  ")).join("\n");
}

function write(name, source) {
  const notice = [
    `Generated by scripts/generate-grammar.mjs from SPIRV-Headers ${HEADERS_RELEASE}`,
    `(SPIR-V ${core.major_version}.${core.minor_version}, revision ${core.revision}). Do not edit.`,
    "",
    ...core.copyright,
  ];
  const comment = `/*!\n${notice.map((line) => ` * ${line}`.trimEnd()).join("\n")}\n */\n\n`;
  writeFileSync(join(root, `src/spirv/${name}.generated.ts`), comment + source);
}

write(
  "enums",
  [
    enumSource("Op", instructionEntries(core)),
    ...enumerations(core).map((kind) => enumSource(kind.kind, enumerantEntries(kind))),
    ...EXTENDED_SETS.filter((set) => set.enumName).map((set) =>
      enumSource(set.enumName, instructionEntries(set.grammar)),
    ),
  ].join("\n"),
);

write("shapes", shapesSource());

const requirementSources = [
  ["SPIR-V", core.instructions],
  ...enumerations(core).map((kind) => [kind.kind, kind.enumerants]),
];
write(
  "requirements",
  `/**
 * By operand kind, with "SPIR-V" for the instructions: a line for each value that needs something.
 * It holds the value, the first and last minor versions (9 for none), the capabilities and the extensions.
 */
export const REQUIREMENTS: Record<string, string> = {
${requirementSources.map(([name, entries]) => `"${name}": \`${requirementRows(entries)}\`,\n`).join("")}};
`,
);

const setsSource = EXTENDED_SETS.map(
  ({ name, grammar }) => `"${name}": [${rowsSource(instructionEntries(grammar))}, ${kindsSource(grammar)}],\n`,
);
const generators = [...readFileSync(join(folder, "../spir-v.xml"), "utf8").matchAll(GENERATOR)].map(
  ([, value, vendor, tool]) => `  ${value}: ${JSON.stringify(tool ? `${vendor} ${tool}` : vendor)},\n`,
);
const kindNames = enumerations(core).map((kind) => `"${kind.kind}"`);
write(
  "tables",
  `// A table is a row for each line: a number, its names joined by "|", and the kinds of its operands.

/** Whether the kind is a bit mask, and its table. */
export type KindSource = readonly [boolean, string];

export type EnumKindName = ${kindNames.join(" | ")};

export const INSTRUCTIONS: string = ${rowsSource(instructionEntries(core))};

export const KINDS: Record<string, KindSource> = ${kindsSource(core)};

/** By import name: the set's instructions, and the operand kinds that it adds. */
export const EXTENDED_SETS: Record<string, readonly [string, Record<string, KindSource>]> = {\n${setsSource.join("")}};

/** The registered tools, by the upper half of the header's generator word. */
export const GENERATORS: Record<number, string> = {\n${generators.join("")}};
`,
);
