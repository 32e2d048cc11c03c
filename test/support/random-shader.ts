// Random compute and fragment shaders whose results Vulkan fixes, with control flow and pressure to strain a back end.
import type { Job } from "../../src/job/job.ts";
import { Expressions, Spread, TYPES, type TypeLetter, type Value } from "./random-expressions.ts";
import { type Piece, Random } from "./random-tree.ts";

/** Words of the output buffer that each invocation owns. */
const SLOTS = 8;
const SIDE = 12;
const LEAST_SUBGROUP = 8;
const MAX_DEPTH = 6;
/** Bounds how often a statement may run. */
const MAX_TRIPS = 100;
const ATOMICS = ["Add", "Xor", "Or", "And", "Min", "Max"];
const SUBGROUP_FORMS =
  `subgroupAdd($u); subgroupBroadcastFirst($u); subgroupBallot($b).x; subgroupBallot($b).y; uint(subgroupAny($b));
  uint(subgroupAll($b)); uint(subgroupElect()); subgroupExclusiveAdd($u); subgroupInclusiveXor($u); subgroupMin($u);
  uint(subgroupAllEqual($u)); subgroupBallotExclusiveBitCount(subgroupBallot($b))`.split(/;\s+/);
const QUAD_FORMS = `uint(int(dFdxFine($f))); uint(int(dFdyFine($f))); uint(int(fwidthFine($f)));
  texture(pictures[0], (vec2($u & 3u, $u & 3u) + 0.5) / 4.0).x;
  texture(pictures[nonuniformEXT($i)], vec2(dFdxFine(float($u & 3u)) + 0.5, 0.5) / 4.0).x; subgroupQuadSwapDiagonal($u)`.split(
  /;\s+/,
);

/** A triangle with slanted edges, so that some quads have helpers. No pixel's centre is near an edge. */
export const VERTEX_SHADER = `#version 460
layout(location = 0) out vec2 pixel;
layout(location = 1) flat out uint seven;
void main() {
  gl_Position = vec4(vec2[](vec2(-3, -1), vec2(2.25, -1), vec2(-3, 4.25))[gl_VertexIndex], 0, 1);
  pixel = (gl_Position.xy + 1.0) * ${SIDE / 2}.0;
  seven = 7u;
}`;

export interface RandomShader {
  source: Piece;
  /** All but the shaders. */
  job: Omit<Job, "draws">;
  dependsOnSubgroupSize: boolean;
}

/** Where a statement stands. */
interface Place {
  depth: number;
  trips: number;
  /** The whole group is here together, so barriers and derivatives are allowed. */
  isConverged: boolean;
  /** The jumps that could be taken here, and those that only the whole group may take. */
  jumps: string[];
  groupJumps: string[];
}

export function randomShader(seed: number, stage: "comp" | "frag"): RandomShader {
  return new Generator(new Random(seed), stage === "frag").generate();
}

class Generator {
  private readonly types: TypeLetter[];
  private readonly expressions: Expressions;
  private readonly groupSize: number;
  private readonly usesSubgroups: boolean;
  private readonly needsConvergence: boolean;
  /** Without writes, more loads count as constant, and helpers need no mask of their own. */
  private readonly writesMemory: boolean;
  private readonly divergence: number;
  private readonly expressionDepth: number;
  private variables: Value[] = [];
  private arrays: { name: string; length: number }[] = [];
  private readonly callees: { name: string; trips: number }[] = [];
  private budget = 0;
  private mostTrips = 1;

  constructor(
    private readonly random: Random,
    private readonly isFragment: boolean,
  ) {
    const extras = (["l", "d", "h", "c", "v"] as const).filter(() => random.chance(0.35));
    this.types = ["u", "u", "u", "b", "b", "f", ...extras];
    this.expressions = new Expressions(random, this.types);
    this.groupSize = random.pick([7, 32, 64, 64, 100, 192]);
    this.usesSubgroups = !isFragment && random.chance(0.2);
    this.needsConvergence = random.chance(isFragment ? 0.6 : 0.3);
    this.writesMemory = !isFragment || random.chance(0.6);
    this.divergence = random.pick([0.15, 0.4, 0.7]);
    this.expressionDepth = random.pick([1, 1, 2, 3]);
  }

  generate(): RandomShader {
    const { random, isFragment, groupSize } = this;
    const functions = Array.from({ length: random.below(3) }, (_, index) => this.callee(`function${index}`));
    const invocations = isFragment ? SIDE * SIDE : 2 * groupSize;
    const picture = { format: "r32_uint", width: 4, height: 4, sampler: "nearest" };
    const array = <T>(name: string, binding: number, make: (element: number) => T): Record<string, T> =>
      Object.fromEntries([0, 1, 2].map((element) => [name + element, { set: 0, binding, element, ...make(element) }]));
    const target = { format: "r32g32b32a32_uint", width: SIDE, height: SIDE };
    return {
      source: { kind: "shader", parts: [this.header(), ...functions, ...this.main()], simplest: "" },
      dependsOnSubgroupSize: this.usesSubgroups && groupSize > LEAST_SUBGROUP,
      job: {
        buffers: {
          result: { set: 0, binding: 0, size: 4 * SLOTS * invocations },
          source: { set: 0, binding: 1, u32: random.words(256) },
          vectors: { set: 0, binding: 2, u32: random.words(256) },
          ubo: { set: 0, binding: 3, u32: random.words(64) },
          totals: { set: 0, binding: 4, u32: [...random.words(32), 0] },
          bytes: { set: 0, binding: 6, u32: random.words(64) },
          ...array("bank", 7, (element) => ({ u32: random.words(20 + element) })),
        },
        pushConstants: { u32: [...random.words(16), 0, 0] },
        addresses: [{ in: "pushConstants", offset: 64, of: "source" }],
        samplers: { nearest: {} },
        images: { ...array("picture", 5, () => ({ ...picture, u32: random.words(16) })), target },
        ...(isFragment ? {} : { groups: [2] }),
      },
    };
  }

  private header(): string {
    const subgroups = ["vote", "ballot", "arithmetic", "quad"].map((name) => `KHR_shader_subgroup_${name}`);
    const extensions = [
      "EXT_shader_explicit_arithmetic_types",
      "EXT_demote_to_helper_invocation",
      "EXT_nonuniform_qualifier",
      "EXT_buffer_reference",
      "EXT_shader_atomic_float",
      ...subgroups,
    ];
    const fragment = `layout(location = 0) in vec2 pixel;
layout(location = 1) flat in uint seven;
layout(location = 0) out uvec4 color;`;
    const compute = `layout(local_size_x = ${this.groupSize}) in;\nshared uint slots[${this.groupSize}], tally[4];`;
    return `#version 460
${extensions.map((name) => `#extension GL_${name} : require`).join("\n")}
layout(binding = 0) buffer Result { uint words[]; } result;
layout(binding = 1) readonly buffer Source { uint words[]; } source;
layout(binding = 2) readonly buffer Vectors { uvec4 words[]; } vectors;
layout(binding = 3) uniform Ubo { uvec4 words[16]; } ubo;
layout(binding = 4) buffer Totals { uint words[32]; float sum; } totals;
layout(binding = 5) uniform usampler2D pictures[3];
layout(binding = 6) readonly buffer Bytes { int8_t words[]; } bytes;
layout(binding = 7) readonly buffer Bank { uint words[]; } banks[3];
layout(buffer_reference, buffer_reference_align = 4) readonly buffer Far { uint words[]; };
layout(push_constant) uniform Pc { uint words[16]; Far far; } pc;
${this.isFragment ? fragment : compute}
const uint TABLE[12] = uint[](${this.random.words(12).join("u, ")}u);
uint id, group, hash;
`;
  }

  private main(): Piece["parts"] {
    const { random, isFragment, needsConvergence } = this;
    const start = isFragment
      ? `id = uint(gl_FragCoord.x) + ${SIDE}u * uint(gl_FragCoord.y); group = 0u; color = uvec4(7);\n`
      : "id = gl_GlobalInvocationID.x; group = gl_WorkGroupID.x; slots[gl_LocalInvocationIndex] = id;\n";
    const hasTally = needsConvergence && !isFragment;
    const locals = this.locals(random.pick([3, 6, 10, 24, 60]), []);
    const exits = isFragment ? ["return;", "discard;"] : ["return;"];
    const free = { depth: 0, trips: 1, isConverged: false, jumps: exits, groupJumps: [] };
    this.budget = random.pick([8, 20, 40, 70]);
    const body: Piece[] = [];
    while (this.budget > 0) {
      // Derivatives end where the first discard may come.
      const isConverged = needsConvergence && (hasTally || this.budget > 6);
      body.push(this.statement(isConverged ? { ...free, isConverged, jumps: [], groupJumps: exits } : free));
    }
    return [
      `void main() {\n${start}hash = 0u;\n`,
      hasTally ? "if (gl_LocalInvocationIndex < 4u) tally[gl_LocalInvocationIndex] = 0u;\nbarrier();\n" : "",
      ...locals,
      ...body,
      hasTally ? this.line("barrier(); hash += tally[id & 3u];") : "",
      ...this.hashLocals(),
      this.line(this.report("hash")),
      "}\n",
    ];
  }

  private report(word: string): string {
    const store = this.writesMemory ? `result.words[id * ${SLOTS}u] = ${word};` : "";
    return this.isFragment ? `color.x = ${word}; ${store}` : store;
  }

  private callee(name: string): Piece {
    const parameters: Value[] = [
      { text: "given", type: "u", spread: Spread.Uniform },
      { text: "changed", type: "u", spread: Spread.Divergent },
      { text: "flag", type: "b", spread: Spread.Uniform },
    ];
    const locals = this.locals(3, parameters);
    const jumps = ["return $u;", ...(this.isFragment && !this.needsConvergence ? ["discard;"] : [])];
    this.budget = 8;
    this.mostTrips = 1;
    const body = this.block({ depth: 2, trips: 1, isConverged: false, jumps, groupJumps: [] });
    this.callees.push({ name, trips: this.mostTrips });
    const end = this.expressions.fill("return $u;\n}\n", this.spread(), 1);
    const parts = [`uint ${name}(uint given, inout uint changed, bool flag) {\n`, ...locals, body, ...end];
    return { kind: "function", parts, simplest: "" };
  }

  /** Declares a function's variables. Loop counters are among them, so that they outlive their loops. */
  private locals(count: number, parameters: Value[]): Piece[] {
    const { random, expressions } = this;
    const declared = Array.from({ length: count }, (_, index): Value => {
      const type = index < 2 ? "u" : random.pick(this.types);
      return { text: `${type}${index}`, type, spread: index === 0 ? Spread.Divergent : this.spread() };
    });
    const counters = Array.from({ length: MAX_DEPTH }, (_, depth) => `i${depth}`);
    this.variables = [...parameters, ...declared];
    this.arrays = Array.from({ length: random.pick([0, 0, 1, 2]) }, (_, index) => {
      return { name: `array${index}`, length: random.pick([2, 3, 5, 8, 20, 70]) };
    });
    expressions.values = [
      ...this.variables,
      ...counters.slice(0, 4).map((text): Value => ({ text, type: "u", spread: Spread.Uniform })),
    ];
    return [
      `uint ${counters.join(" = 0u, ")} = 0u;`,
      ...declared.map(({ text, type, spread }) => `${TYPES[type]} ${text} = ${expressions.source(type, spread)};`),
      ...this.arrays.map(({ name, length }) => {
        const first = expressions.source("u", this.spread());
        return `uint ${name}[${length}]; for (uint i = 0u; i < ${length}u; i++) ${name}[i] = ${first} + i;`;
      }),
    ].map((text) => ({ kind: "declaration", parts: [`${text}\n`], simplest: "" }));
  }

  private hashLocals(): Piece[] {
    const wordOf = ({ text, type }: Value): string => {
      if (type === "l") return `uint(${text}) + 3u * uint(${text} >> 32)`;
      if (type === "v") return `${text}.x + 3u * ${text}.y + 5u * ${text}.z + 7u * ${text}.w`;
      return type === "u" ? text : `uint(int(${text}))`;
    };
    const words = [
      ...this.expressions.values.filter(() => this.random.chance(0.85)).map(wordOf),
      ...this.arrays.map(({ name, length }) => `${name}[id % ${length}u]`),
    ];
    return words.map((word) => this.line(`hash = hash * 31u + ${word};`));
  }

  private spread(): Spread {
    return this.random.chance(this.divergence) ? Spread.Divergent : Spread.Uniform;
  }

  private line(form: string, spread = this.spread()): Piece {
    return { kind: "statement", parts: this.expressions.fill(`${form}\n`, spread, this.expressionDepth), simplest: "" };
  }

  private block(place: Place): Piece {
    const parts: Piece[] = [];
    for (let count = this.random.pick([0, 1, 1, 2, 2, 3, 4]); count > 0; count--) parts.push(this.statement(place));
    const jumps = [...place.jumps, ...place.groupJumps];
    // Leaving the shader is kept rare, or little of it would run.
    const jump = this.random.pick([...jumps, ...jumps.filter((text) => /break|continue/.test(text)), ""]);
    if (this.random.chance(/break|continue|\$/.test(jump) ? 0.3 : 0.08)) {
      parts.push(this.line(jump.endsWith("return;") ? `{ ${this.report("hash ^ $u")} return; }` : jump));
    }
    return { kind: "statement", parts, simplest: "" };
  }

  private statement(place: Place): Piece {
    const { random } = this;
    this.budget--;
    if (this.budget < 0 || place.depth === MAX_DEPTH || random.chance(0.5)) return this.simpleStatement(place);
    const isConverged = place.isConverged && random.chance(0.6);
    const spread = isConverged ? Spread.Fixed : this.spread();
    const inner = { ...place, depth: place.depth + 1, isConverged, groupJumps: isConverged ? place.groupJumps : [] };
    const choice = random.below(10);
    let parts: Piece["parts"];
    if (choice < 3 && place.trips * 4 <= MAX_TRIPS) parts = this.loop(inner, spread);
    else if (choice < 8) {
      parts = [...this.expressions.fill("if ($b) {\n", spread, this.expressionDepth), this.block(inner), "}\n"];
      if (random.chance(0.5)) parts.push("else {\n", this.block(inner), "}\n");
    } else parts = this.switch(inner, spread);
    return { kind: "statement", parts, simplest: "" };
  }

  private withJumps(place: Place, added: string[]): Place {
    const [jumps, groupJumps] = [place.jumps, place.groupJumps].map((list) => list.filter((j) => !added.includes(j)));
    (place.isConverged ? groupJumps : jumps).push(...added);
    return { ...place, jumps, groupJumps };
  }

  private loop(place: Place, spread: Spread): Piece["parts"] {
    const i = `i${place.depth - 1}`;
    const [head, tail] = this.random.pick([
      [`for (${i} = 0u; ${i} < ($u & 3u) + 1u; ${i}++) {`, "}"],
      [`for (${i} = 0u; ${i} < 3u; ${i}++) {`, "}"],
      [`for (${i} = $u & 3u; ${i} < 4u; ${i} += 1u + uint($b)) {`, "}"],
      [`${i} = 0u; do {`, `} while (++${i} < 4u && $b);`],
      [`${i} = 0u; do {`, `} while (++${i} < ($u & 3u));`],
      [`${i} = 0u; while (true) { if (++${i} > ($u & 3u)) break;`, "}"],
      [`${i} = 0u; while (${i}++ < 4u) {`, "if ($b) break; }"],
      ["do {", "} while (false);"],
    ]);
    const trips = place.trips * 4;
    this.mostTrips = Math.max(this.mostTrips, trips);
    const inner = this.withJumps({ ...place, trips }, ["break;", "continue;"]);
    const fill = (form: string): Piece["parts"] => this.expressions.fill(`${form}\n`, spread, 1);
    return [...fill(head), this.statement(inner), this.block(inner), ...fill(tail)];
  }

  private switch(place: Place, spread: Spread): Piece["parts"] {
    const { random } = this;
    const inner = this.withJumps(place, ["break;"]);
    const labels = ["case 0u:", "case 1u: case 5u:", "case 2u:", "case 4u:"].filter(() => random.chance(0.7));
    if (labels.length === 0 || random.chance(0.7)) labels.splice(random.below(labels.length + 1), 0, "default:");
    const cases = labels.flatMap((label) => [`${label} {\n`, this.block(inner), random.pick(["}\n", "} break;\n"])]);
    return [...this.expressions.fill("switch ($u % 6u) {\n", spread, 1), ...cases, "break; }\n"];
  }

  private simpleStatement(place: Place): Piece {
    const { random, variables, isFragment } = this;
    const { text, type, spread } = random.pick(variables);
    const word = random.pick(variables.filter((variable) => variable.type === "u")).text;
    const others = variables.filter((other) => other.type === type);
    const [second, third] = [random.pick(others).text, random.pick(others).text];
    const slot = `result.words[id * ${SLOTS}u + ${random.pick(["1u", "2u", "3u", "4u + ($u & 3u)"])}]`;
    const atomic = random.below(ATOMICS.length);
    const forms = [
      "hash = hash * 33u + $u;",
      `hash = hash * 33u + ${word};`,
      `{ ${TYPES[type]} kept = ${text}; ${text} = ${second}; ${second} = ${third}; ${third} = kept; }`,
      `${slot} = $u;`,
      "atomicAdd(totals.sum, float($u & 1u));",
      `atomic${ATOMICS[atomic]}(totals.words[${atomic * 4}u + ($u & 3u)], $u);`,
    ];
    if (type === "v") forms.push(`${text}[$u & 3u] = $u;`, `${text}.wy = $v.xz;`);
    for (const { name, length } of this.arrays) {
      const element = `${name}[${random.pick([`$u % ${length}u`, `$u % ${length}u`, `${random.below(length)}`])}]`;
      forms.push(`${element} = $u;`, `${word} += ${element};`);
      forms.push(`{ uint copy[${length}] = ${name}; ${element}++; if ($b) ${name} = copy; }`);
    }
    for (const { name, trips } of this.callees) {
      if (trips * place.trips > MAX_TRIPS) continue;
      this.mostTrips = Math.max(this.mostTrips, trips * place.trips);
      forms.push(`{ uint got = ${name}($u, ${word}, $b); hash ^= got; ${word} += got; }`);
    }
    // What a helper reads back from memory is undefined, and could steer it into an endless loop or a derivative.
    if (!isFragment || !this.needsConvergence) forms.push(`${word} ^= ${slot};`, `${word} += atomicAdd(${slot}, $u);`);
    if (isFragment)
      forms.push(
        "color.z += $u;",
        `${word} += uint(pixel[$u & 1u] + 8.0) * seven;`,
        "if ($b && ($u + id) % 5u == 0u) demote;",
      );
    else forms.push("slots[gl_LocalInvocationIndex] += $u;", `${word} ^= slots[gl_LocalInvocationIndex];`);
    if (!isFragment && this.needsConvergence) forms.push("atomicAdd(tally[$u & 3u], $u);");
    if (this.usesSubgroups && random.chance(0.3)) return this.line(`${word} = ${random.pick(SUBGROUP_FORMS)};`);
    if (place.isConverged && random.chance(0.35)) {
      if (isFragment) return this.line(`${word} += ${random.pick(QUAD_FORMS)};`, Spread.Divergent);
      return this.line(`{ barrier(); ${word} += slots[$u % ${this.groupSize}u]; barrier(); }`);
    }
    if (random.chance(0.5))
      return this.line(random.pick(forms.filter((form) => this.writesMemory || !/result|totals/.test(form))));
    return this.line(`${text} ${type === "u" ? random.pick(["=", "+=", "^="]) : "="} $${type};`, spread);
  }
}
