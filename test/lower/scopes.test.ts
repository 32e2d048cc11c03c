// Variables that count only within a part of their function, in random nests that JavaScript runs too.
import fc from "fast-check";
import { expect, test } from "vitest";
import { SHAPES } from "../../bench/shapes.ts";
import { ADRENO_CAPABILITIES as CAPABILITIES } from "../../src/adreno/capabilities.ts";
import { optimize, run } from "../../src/index.ts";
import { lowerEntryPoint } from "../../src/lower/entry-point.ts";
import { Declarations } from "../../src/spirv/declarations.ts";
import { decodeModule } from "../../src/spirv/module.ts";
import { kernel, times } from "./kernel.ts";

const VARIABLES = 8;
const variable = fc.nat(VARIABLES - 1);
const { block } = fc.letrec((tie) => ({
  block: fc.array(tie("statement"), { minLength: 1, maxLength: 4 }),
  statement: fc.oneof(
    { maxDepth: 4 },
    fc.record({ kind: fc.constant("set"), variable }),
    fc.record({ kind: fc.constant("mix"), variable }),
    // Sets a variable that nothing else names, runs the body, perhaps sets it again, and mixes it in.
    fc.record({ kind: fc.constant("scope"), body: tie("block"), bit: fc.nat(3) }),
    fc.record({ kind: fc.constant("if"), body: tie("block"), bit: fc.nat(3) }),
    fc.record({ kind: fc.constant("loop"), body: tie("block"), isCounted: fc.boolean() }),
  ),
}));

/** Gives each scope a variable of its own. */
function withScopesNamed(statements, names) {
  return statements.flatMap((statement) => {
    if (!statement.body) return [statement];
    const body = withScopesNamed(statement.body, names);
    if (statement.kind !== "scope") return [{ ...statement, body }];
    const set = { kind: "set", variable: names.count++ };
    const mix = { ...set, kind: "mix" };
    return [set, { kind: "loop", body: [mix, ...body, { kind: "if", bit: statement.bit, body: [set] }] }, mix];
  });
}

function evaluate(statements, state) {
  for (const { kind, variable, body, bit } of statements) {
    if (kind === "set") state.values[variable] = state.sum;
    else if (kind === "mix") state.sum = (Math.imul(state.sum, 31) + (state.values[variable] ?? 0) + 1) >>> 0;
    else
      for (let n = kind === "loop" ? 2 : +(bit === undefined || (state.sum >> bit) & 1); n > 0; n--)
        evaluate(body, state);
  }
  return state.sum;
}

function assembly(statements, ids) {
  const write = ({ kind, variable, body, bit, isCounted }) => {
    const n = ids.count++;
    const sum = `%s${n} = OpLoad %uint %sum`;
    if (kind === "set") return `${sum}\nOpStore %v${variable} %s${n}`;
    if (kind === "mix")
      return `${sum}\n%a${n} = OpLoad %uint %v${variable}\n%b${n} = OpIMul %uint %s${n} %c31
%d${n} = OpIAdd %uint %b${n} %a${n}\n%e${n} = OpIAdd %uint %d${n} %c1\nOpStore %sum %e${n}`;
    if (kind === "if")
      return `${sum}\n%a${n} = OpBitwiseAnd %uint ${bit === undefined ? "%two %c2" : `%s${n} %c${1 << bit}`}
%b${n} = OpINotEqual %bool %a${n} %c0\nOpSelectionMerge %end${n} None\nOpBranchConditional %b${n} %then${n} %end${n}
%then${n} = OpLabel\n${assembly(body, ids)}\nOpBranch %end${n}\n%end${n} = OpLabel`;
    return `OpBranch %before${n}\n%before${n} = OpLabel\nOpBranch %head${n}\n%head${n} = OpLabel
%i${n} = OpPhi %uint %c0 %before${n} %j${n} %latch${n}\n%b${n} = OpULessThan %bool %i${n} ${isCounted ? "%c2" : "%two"}
OpLoopMerge %end${n} %latch${n} ${isCounted ? "Unroll" : "None"}\nOpBranchConditional %b${n} %then${n} %end${n}
%then${n} = OpLabel\n${assembly(body, ids)}\nOpBranch %latch${n}
%latch${n} = OpLabel\n%j${n} = OpIAdd %uint %i${n} %c1\nOpBranch %head${n}\n%end${n} = OpLabel`;
  };
  return statements.map(write).join("\n");
}

test("variables keep their values in deep nests, unrolled or not", () => {
  const check = (drawn) => {
    const names = { count: VARIABLES };
    let statements = withScopesNamed(drawn, names);
    for (let depth = 0; depth < 4; depth++) statements = [{ kind: "if", body: statements }];
    const shader = kernel({
      locals: `${times(names.count, (i) => `%v${i} = OpVariable %LocalPointer Function %c0`)}
%sum = OpVariable %LocalPointer Function`,
      body: `%last = OpAccessChain %WordPointer %io %c0 %c64\n%two = OpLoad %uint %last\nOpStore %sum %x
${assembly(statements, { count: 0 })}\n%result = OpLoad %uint %sum\nOpStore %out %result`,
    });
    const buffers = { io: { set: 0, binding: 0, u32: new Array(65).fill(2) } };
    const sums = Array.from({ length: 64 }, (_, sum) => evaluate(statements, { sum, values: [] }));
    for (const [module, on] of [
      [shader, "cpu"],
      [shader, "gfx600"],
      [optimize(shader), "cpu"],
    ])
      expect(run({ shader: module, buffers }, { on }).buffers.io.u32, on).toEqual([...sums, 2]);
  };
  // A scope that ends within a loop that is unrolled.
  const set = { kind: "set", variable: 0 };
  const mix = { ...set, kind: "mix" };
  const arm = [set, mix, { kind: "if", bit: 5, body: [set] }, mix];
  const examples = [[[{ kind: "loop", isCounted: true, body: [{ kind: "if", bit: 0, body: arm }] }]]];
  fc.assert(fc.property(block, check), { seed: 1, numRuns: 30, examples });
});

test("nested loops with their counters in variables make rows in proportion to their depth", () => {
  const rows = (depth) => {
    const declarations = new Declarations(decodeModule(kernel(SHAPES["nested loops with variables"].make(depth))));
    return lowerEntryPoint(declarations, declarations.entryPoints[0], { capabilities: CAPABILITIES }).code.length;
  };
  expect(rows(200)).toBeLessThan(11 * rows(20));
});
