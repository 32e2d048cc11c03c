// Instructions without fast-math flags keep their meaning on every engine, whatever their neighbours allow.
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { run } from "../../../src/index.ts";
import { floatBits, halfBits, toFloat, toHalf } from "../../../src/semantics/bits.ts";
import { air, buffer, ENGINES, lacksTools, THREAD } from "./support.ts";

const SPECIAL = [0, -0, 1, -1, Number.NaN, Infinity, -Infinity, 3, 0.1, -1 / 3, 1 + 2 ** -10, 1 - 2 ** -11, 1e3, -7.7];
const LITERALS = [0, -0, 1, -1, 2, 0.5, 3, -1.25];
const THREADS = SPECIAL.length ** 2;
const ROUND = { float: Math.fround, half: (x) => toHalf(halfBits(x)) };
const literal = (x) => (Object.is(x, -0) ? "-0.0" : x.toFixed(2));

/** The LLVM that defines `%r` from `a`, `b` and `c`, and what it means before rounding. */
const OPERATIONS = [
  ...Object.entries({ fadd: (a, b) => a + b, fsub: (a, b) => a - b, fmul: (a, b) => a * b, fdiv: (a, b) => a / b }).map(
    ([name, meaning]) => [(t, a, b) => `%r = ${name} ${t} ${a}, ${b}`, meaning],
  ),
  [(t, a) => `%r = fneg ${t} ${a}`, (a) => -a],
  [(t, a, b, c) => `%r.p = fmul ${t} ${a}, ${b}\n%r = fadd ${t} %r.p, ${c}`, (a, b, c, round) => round(a * b) + c],
  [(t, a) => `%r = call ${t} @air.fabs.${t === "half" ? "f16" : "f32"}(${t} ${a})`, Math.abs],
  ...Object.entries({
    olt: (a, b) => a < b,
    ugt: (a, b) => !(a <= b),
    oge: (a, b) => a >= b,
    one: (a, b) => a < b || a > b,
    une: (a, b) => a !== b,
  }).map(([name, holds]) => [
    (t, a, b) => `%r.c = fcmp ${name} ${t} ${a}, ${b}\n%r = select i1 %r.c, ${t} ${a}, ${t} ${b}`,
    (a, b) => (holds(a, b) ? a : b),
  ]),
];

/** Each thread loads `%v0` to `%v2`, and stores the named values as floats. */
function resultsOf(type, lines, names, rows, on) {
  const widen = type === "half" ? "fpext" : "bitcast";
  const body = [
    ...[0, 1, 2].map(
      (n) => `%in${n} = getelementptr [3 x float], ptr addrspace(1) %in, i32 %id, i32 ${n}
        %f${n} = load float, ptr addrspace(1) %in${n}
        %v${n} = ${type === "half" ? "fptrunc" : "bitcast"} float %f${n} to ${type}`,
    ),
    ...lines,
    ...names.map(
      (name, n) => `%to${n} = getelementptr [${names.length} x float], ptr addrspace(1) %out, i32 %id, i32 ${n}
        %w${n} = ${widen} ${type} ${name} to float
        store float %w${n}, ptr addrspace(1) %to${n}`,
    ),
  ].join("\n");
  const shader = air({ inputs: [buffer("out", 0), buffer("in", 1), THREAD], body });
  const buffers = {
    out: { set: 0, binding: 0, size: 4 * names.length * rows.length },
    in: { set: 0, binding: 1, u32: rows.flat().map((x) => floatBits(x) >>> 0) },
  };
  return on.map((engine) =>
    run({ shader, workgroupSize: [rows.length], buffers }, { on: engine }).buffers.out.u32.map(toFloat),
  );
}

describe.skipIf(lacksTools)("fast-math flags", () => {
  const step = fc.tuple(fc.nat(OPERATIONS.length - 1), fc.nat(), fc.nat(), fc.nat());
  const program = fc.record({ steps: fc.array(step, { minLength: 16, maxLength: 16 }), isMixed: fc.boolean() });

  test.each(["float", "half"])("seeded programs of exact %s instructions", (type) => {
    const round = ROUND[type];
    const rows = Array.from({ length: THREADS }, (_, i) =>
      [i, Math.floor(i / SPECIAL.length), 5 * i + (i >> 3)].map((n) => round(SPECIAL[n % SPECIAL.length])),
    );
    const check = ({ steps, isMixed }) => {
      const operand = (pick, known) => (pick % 4 === 0 ? -1 - ((pick >> 2) % LITERALS.length) : (pick >> 2) % known);
      const operands = steps.map(([, ...picks], n) => picks.map((pick) => operand(pick, n + 3)));
      const lines = steps.map(([kind], n) =>
        OPERATIONS[kind]
          [0](type, ...operands[n].map((at) => (at < 0 ? literal(LITERALS[-1 - at]) : `%v${at}`)))
          .replaceAll("%r", `%v${n + 3}`),
      );
      if (isMixed) lines.push(`%unread = fmul fast ${type} %v0, %v1`);
      const expected = rows.flatMap((row) => {
        const values = [...row];
        steps.forEach(([kind], n) => {
          values.push(round(OPERATIONS[kind][1](...operands[n].map((at) => values[at] ?? LITERALS[-1 - at]), round)));
        });
        return values.slice(3);
      });
      const names = steps.map((_, n) => `%v${n + 3}`);
      resultsOf(type, lines, names, rows, ENGINES).forEach((results, engine) => {
        const wrong = results.findIndex((value, i) => !Object.is(value, expected[i]));
        const where = `${ENGINES[engine]}: ${lines[wrong % names.length]} on ${rows[Math.floor(wrong / names.length)]}`;
        expect(results[wrong], where).toBe(expected[wrong]);
      });
    };
    fc.assert(fc.property(program, check), { seed: 5, numRuns: 4, endOnFailure: true });
  });

  const expectEverywhere = (type, lines, row, expected) =>
    expect(resultsOf(type, lines, ["%r"], [row], ENGINES)).toEqual(ENGINES.map(() => [expected]));

  test.each(["air.fma", "llvm.fma"])("%s rounds once, even with every flag", (name) => {
    const fused = (t, suffix) => [`%r = call fast ${t} @${name}.${suffix}(${t} %v0, ${t} %v1, ${t} %v2)`];
    expectEverywhere("float", fused("float", "f32"), [1 + 2 ** -12, 1 + 2 ** -12, -1 - 2 ** -11], 2 ** -24);
    // The product is a tie between two halves, and the addend is too small to show in a float beside it.
    expectEverywhere("half", fused("half", "f16"), [3, 683, 2 ** -14], 2050);
  });

  test("a fast sum does not absorb an exact product, nor the reverse", () => {
    for (const [mul, add] of [
      ["", "fast"],
      ["fast", ""],
      ["nnan ninf nsz", "nnan ninf nsz"],
    ]) {
      const lines = [`%p = fmul ${mul} float %v0, %v1`, `%r = fadd ${add} float %p, %v2`];
      expectEverywhere("float", lines, [1 + 2 ** -12, 1 + 2 ** -12, -1 - 2 ** -11], 0);
    }
  });

  test("an exact minimum drops a NaN before a fast maximum sees it", () => {
    const lines = [
      "%least = call float @air.fmin.f32(float %v0, float 1.0)",
      "%r = call fast float @air.fast_fmax.f32(float %least, float 0.0)",
    ];
    expectEverywhere("float", lines, [Number.NaN, 0, 0], 1);
  });
});
