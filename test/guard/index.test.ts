import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { assemble, guard, run } from "../../src/index.ts";
import { tools } from "../support/oracles.ts";
import { validationErrors } from "../support/spirv-val.ts";
import { countsByLine, EVERY_ENGINE, glsl, lacksTools, runAll } from "./engines.ts";

const inSsaForm = (bytes) =>
  new Uint8Array(execFileSync(tools.spirvOpt, ["--ssa-rewrite", "-", "-o", "-"], { input: bytes }));

const wildIndex = fc.oneof(
  { weight: 4, arbitrary: fc.integer({ min: -2, max: 9 }) },
  fc.constantFrom(2 ** 31 - 1, -(2 ** 31), 2 ** 30, 2 ** 28, 2 ** 16, 2 ** 30 + 1),
);

/** Each step reads an element on one line, and writes it on the next. At the end, every array is copied out. */
const ARRAYS = `layout(binding = 0) buffer Steps { ivec4 steps[]; };
layout(binding = 1) buffer Sized { uint sized[5]; uint after; };
layout(binding = 2) buffer Open { uint before; uint open[]; };
layout(binding = 3) buffer Copies { uint copies[]; };
shared uint tile[6]; uint own[3];
void main() {
  uint local[4] = uint[](0, 0, 0, 0); uint grid[2][3] = uint[][](uint[](0, 0, 0), uint[](0, 0, 0)); uvec4 v = uvec4(0);
  for (int k = 0; k < 6; k++) { tile[k] = 0; own[k % 3] = 0; }
  for (int s = 0; s < steps.length(); s++) { int i = steps[s].y, j = steps[s].z; uint old, next = s + 1; switch (steps[s].x) {
    case 0: old = local[i];
      local[i] = next; break;
    case 1: old = own[i];
      own[i] = next; break;
    case 2: old = tile[i];
      tile[i] = next; break;
    case 3: old = sized[i];
      sized[i] = next; break;
    case 4: old = open[i];
      atomicExchange(open[i], next); break;
    case 5: old = v[i];
      v[i] = next; break;
    default: old = grid[j][i];
      grid[j][i] = next; }
    steps[s].w = int(old); }
  for (int k = 0; k < 6; k++) { copies[k] = local[k % 4]; copies[6 + k] = own[k % 3]; copies[12 + k] = tile[k]; }
  for (int k = 0; k < 6; k++) { copies[18 + k] = v[k % 4]; copies[24 + k] = grid[k / 3][k % 3]; }
}`;

function model(steps, openLength) {
  const arrays = [4, 3, 6, 5, openLength, 4, 6].map((length) => new Array(length).fill(0));
  const counts = {};
  const olds = steps.map(([which, i, j], s) => {
    const isGrid = which === 6;
    const isGood = i >= 0 && (isGrid ? i < 3 && j >= 0 && j < 2 : i < arrays[which].length);
    if (!isGood) for (const line of [10 + 2 * which, 11 + 2 * which]) counts[line] = (counts[line] ?? 0) + 1;
    return isGood ? arrays[which].splice(isGrid ? 3 * j + i : i, 1, s + 1)[0] : 0;
  });
  const copies = [0, 1, 2, 5, 6].flatMap((which) =>
    [0, 1, 2, 3, 4, 5].map((k) => arrays[which][k % arrays[which].length]),
  );
  return { olds, counts, sized: [...arrays[3], 0], open: [0, ...arrays[4]], copies };
}

/** A pointer into `small` or `data` passes through a select, a call, a variable and a loop's phi, and steps onward. */
const POINTERS = `; Version: 1.3
OpCapability Shader
OpCapability VariablePointersStorageBuffer
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
OpDecorate %Four ArrayStride 4
OpDecorate %Open ArrayStride 4
OpDecorate %pWord ArrayStride 4
OpDecorate %Io Block
OpMemberDecorate %Io 0 Offset 0
OpMemberDecorate %Io 1 Offset 16
OpMemberDecorate %Io 2 Offset 32
OpDecorate %io DescriptorSet 0
OpDecorate %io Binding 0
%void = OpTypeVoid
%bool = OpTypeBool
%uint = OpTypeInt 32 0
%0u = OpConstant %uint 0
%1u = OpConstant %uint 1
%2u = OpConstant %uint 2
%3u = OpConstant %uint 3
%4u = OpConstant %uint 4
%Four = OpTypeArray %uint %4u
%Open = OpTypeRuntimeArray %uint
%Io = OpTypeStruct %Four %Four %Open
%pIo = OpTypePointer StorageBuffer %Io
%pWord = OpTypePointer StorageBuffer %uint
%ppWord = OpTypePointer Function %pWord
%io = OpVariable %pIo StorageBuffer
%Main = OpTypeFunction %void
%Bump = OpTypeFunction %void %pWord %bool
%main = OpFunction %void None %Main
%entry = OpLabel
%kept = OpVariable %ppWord Function
%p0 = OpAccessChain %pWord %io %0u %0u
%p1 = OpAccessChain %pWord %io %0u %1u
%p2 = OpAccessChain %pWord %io %0u %2u
%p3 = OpAccessChain %pWord %io %0u %3u
%index = OpLoad %uint %p0
%which = OpLoad %uint %p1
%use = OpLoad %uint %p2
%count = OpLoad %uint %p3
%inSmall = OpAccessChain %pWord %io %1u %index
%inData = OpAccessChain %pWord %io %2u %index
%isSmall = OpIEqual %bool %which %0u
%isUsed = OpINotEqual %bool %use %0u
%chosen = OpSelect %pWord %isSmall %inSmall %inData
%call = OpFunctionCall %void %bump %chosen %isUsed
%start = OpAccessChain %pWord %io %2u %0u
OpStore %kept %start
%first = OpLoad %pWord %kept
OpBranch %head
%head = OpLabel
%walker = OpPhi %pWord %first %entry %next %body
%step = OpPhi %uint %0u %entry %stepped %body
%goesOn = OpULessThan %bool %step %count
OpLoopMerge %done %body None
OpBranchConditional %goesOn %body %done
%body = OpLabel
%next = OpPtrAccessChain %pWord %walker %1u
%old = OpAtomicIAdd %uint %walker %1u %0u %4u
%stepped = OpIAdd %uint %step %1u
OpBranch %head
%done = OpLabel
OpReturn
OpFunctionEnd
%bump = OpFunction %void None %Bump
%target = OpFunctionParameter %pWord
%wanted = OpFunctionParameter %bool
%top = OpLabel
OpSelectionMerge %end None
OpBranchConditional %wanted %write %end
%write = OpLabel
OpStore %target %1u
OpBranch %end
%end = OpLabel
OpReturn
OpFunctionEnd`;

/** The same, where one function forms the pointers and another hands the start of the walk back. */
const RETURNED_POINTERS = `${POINTERS.replace(
  /%(inSmall|inData) = OpAccessChain %pWord %io %(\d)u %index/g,
  "%$1 = OpFunctionCall %pWord %element$2 %index",
)
  .replace(
    "%first = OpLoad %pWord %kept",
    "%loaded = OpLoad %pWord %kept\n%first = OpFunctionCall %pWord %same %loaded",
  )
  .replace("%Main = ", "%Element = OpTypeFunction %pWord %uint\n%Same = OpTypeFunction %pWord %pWord\n%Main = ")}
${[1, 2]
  .map(
    (member) => `%element${member} = OpFunction %pWord None %Element
%at${member} = OpFunctionParameter %uint
%label${member} = OpLabel
%formed${member} = OpAccessChain %pWord %io %${member}u %at${member}
OpReturnValue %formed${member}
OpFunctionEnd`,
  )
  .join("\n")}
%same = OpFunction %pWord None %Same
%given = OpFunctionParameter %pWord
%only = OpLabel
OpReturnValue %given
OpFunctionEnd`;

/** Exchanges `io.i` with component `io.i` of `io.v`, through values and not pointers. */
const COMPONENTS = `; Version: 1.3
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
OpName %io "io"
OpMemberName %Io 0 "v"
OpDecorate %Io Block
OpMemberDecorate %Io 0 Offset 0
OpMemberDecorate %Io 1 Offset 16
OpDecorate %io DescriptorSet 0
OpDecorate %io Binding 0
%void = OpTypeVoid
%int = OpTypeInt 32 1
%ivec4 = OpTypeVector %int 4
%zero = OpConstant %int 0
%one = OpConstant %int 1
%Io = OpTypeStruct %ivec4 %int
%pIo = OpTypePointer StorageBuffer %Io
%pVector = OpTypePointer StorageBuffer %ivec4
%pInt = OpTypePointer StorageBuffer %int
%io = OpVariable %pIo StorageBuffer
%Main = OpTypeFunction %void
%main = OpFunction %void None %Main
%entry = OpLabel
%pv = OpAccessChain %pVector %io %zero
%pi = OpAccessChain %pInt %io %one
%v = OpLoad %ivec4 %pv
%i = OpLoad %int %pi
%old = OpVectorExtractDynamic %int %v %i
%new = OpVectorInsertDynamic %ivec4 %v %i %i
OpStore %pv %new
OpStore %pi %old
OpReturn
OpFunctionEnd`;

describe.skipIf(lacksTools).each(EVERY_ENGINE)("indices on %s", (engine) => {
  test("a bad one reads zero, writes nothing and is counted, in every kind of array", () => {
    const step = fc.tuple(fc.nat(6), wildIndex, fc.oneof(fc.nat(1), wildIndex));
    const scenario = fc.tuple(fc.array(step, { minLength: 20, maxLength: 60 }), fc.nat(7));
    const scenarios = fc.sample(scenario, { seed: 3, numRuns: engine === "vulkan" ? 6 : 15 });
    const jobs = scenarios.map(([steps, openLength]) => ({
      shader: glsl(ARRAYS),
      buffers: {
        steps: { set: 0, binding: 0, i32: steps.flatMap((words) => [...words, -1]) },
        sized: { set: 0, binding: 1, size: 24 },
        open: { set: 0, binding: 2, size: 4 + 4 * openLength },
        copies: { set: 0, binding: 3, size: 120 },
      },
    }));
    runAll(engine, jobs, {}).forEach(({ buffers, faults }, i) => {
      expect({
        olds: buffers.steps.u32.filter((_, word) => word % 4 === 3),
        counts: countsByLine(faults),
        sized: buffers.sized.u32,
        open: buffers.open.u32,
        copies: buffers.copies.u32,
      }).toEqual(model(...scenarios[i]));
    });
  });

  test.each(["chosen", "result[0]", "chosen + gl_LocalInvocationIndex"])("a huge one, %s, touches nothing", (index) => {
    const shader = glsl(`layout(binding = 0) buffer Io { uint result[4]; uint open[]; };
      layout(binding = 1) uniform Table { uvec4 table[4]; };
      layout(push_constant) uniform Push { uint chosen; uint pushed[4]; };
      shared uint tile[4]; uint own[64];
      void main() {
        uint i = ${index}; tile[i & 3] = 1; own[i & 63] = 1;
        result[0] = open[i] + 1; result[1] = table[i].x + 2; result[2] = pushed[i] + tile[i] + 3; result[3] = own[i] + 4;
        open[i] = 9; tile[i] = 9;
      }`);
    const jobs = [0x0fffffff, 0x3ffffff0, 0x1234567, 0x1abcdef0, 0x7abcdef].map((i) => ({
      shader,
      pushConstants: { u32: [i, 7, 7, 7, 7] },
      buffers: { io: { set: 0, binding: 0, u32: [i, 0, 0, 0, 7] }, table: { set: 0, binding: 1, size: 64, fill: 7 } },
    }));
    for (const { buffers, faults } of runAll(engine, jobs, {})) {
      expect(buffers.io.u32).toEqual([1, 2, 3, 4, 7]);
      expect(countsByLine(faults)).toEqual({ 7: 5, 8: 2 });
    }
  });

  test("the report names the array that was overrun, and a specialized length", () => {
    const shader = glsl(`layout(constant_id = 0) const int N = 2;
      struct Light { float color[3]; };
      layout(binding = 0) buffer Scene { int i; int j; Light lights[4]; } scene;
      shared float tile[N];
      void main() {
        scene.lights[scene.i].color[scene.j] = 1.0;
        tile[scene.i] = 2.0; barrier(); scene.lights[0].color[0] = tile[0];
      }`);
    const jobs = [
      [-1, 0],
      [3, 3],
    ].map((i32) => ({
      shader,
      specialization: { 0: 3 },
      buffers: { scene: { set: 0, binding: 0, i32, size: 56 } },
    }));
    expect(runAll(engine, jobs, {}).map(({ faults }) => faults.map(({ message }) => message))).toEqual([
      [
        "write at index -1, before the start of `scene.lights` (4 elements, so 0 to 3)",
        "write at index -1, before the start of `tile` (3 elements, so 0 to 2)",
      ],
      [
        "write at index 3, past the end of `scene.lights[].color` (3 elements, so 0 to 2)",
        "write at index 3, past the end of `tile` (3 elements, so 0 to 2)",
      ],
    ]);
  });

  test("a bad component of a vector value reads zero, and writing one changes nothing", () => {
    const shader = assemble(COMPONENTS);
    expect(validationErrors(guard(shader).code)).toBe("");
    const jobs = [1, 4, -1].map((i) => ({ shader, buffers: { io: { set: 0, binding: 0, i32: [5, 6, 7, 8, i] } } }));
    const outcomes = runAll(engine, jobs, {});
    expect(outcomes.map(({ buffers }) => buffers.io.u32)).toEqual([
      [5, 1, 7, 8, 6],
      [5, 6, 7, 8, 0],
      [5, 6, 7, 8, 0],
    ]);
    expect(outcomes[0].faults).toEqual([]);
    expect(outcomes[2].faults.map(({ message }) => message)).toEqual([
      "read at index -1, before the start of `io.v` (4 elements, so 0 to 3)",
      "write at index -1, before the start of `io.v` (4 elements, so 0 to 3)",
    ]);
  });

  test("sites that share a report each keep their own count and index", () => {
    const steps = Array.from({ length: 40 }, (_, site) => (site * 7) % 11);
    const shader = glsl(`layout(local_size_x = 4) in; layout(binding = 0) buffer Io { uint sum; uint a[]; };
      void main() { uint i = gl_LocalInvocationIndex, total = 0;
      ${steps.map((step) => `total += a[i + ${step}];`).join("\n")}
      atomicAdd(sum, total); }`);
    const job = { shader, buffers: { io: { set: 0, binding: 0, u32: [0], size: 36, fill: 1 } } };
    const [{ buffers, faults }] = runAll(engine, [job], {});
    const counts = steps.map((step) => Math.max(0, Math.min(4, step - 4)));
    expect(countsByLine(faults)).toEqual(Object.fromEntries(counts.flatMap((n, i) => (n > 0 ? [[3 + i, n]] : []))));
    expect(buffers.io.u32[0]).toBe(counts.reduce((sum, bad) => sum + 4 - bad, 0));
    for (const { line, index, invocation } of faults)
      expect(index).toBe(invocation["GlobalInvocationId.x"] + steps[line - 3]);
  });

  test.each([
    ["formed in place", POINTERS],
    ["returned by calls", RETURNED_POINTERS],
  ])("a pointer that is handed on faults only where it is used: %s", (_, text) => {
    const shader = assemble(text);
    expect(validationErrors(guard(shader).code)).toBe("");
    const cases = [
      { input: [3, 0, 1, 0], memory: [0, 0, 0, 1, 0, 0], faults: [] },
      { input: [3, 1, 1, 0], memory: [0, 0, 0, 0, 0, 0], faults: [{ count: 1, index: 3, length: 2 }] },
      { input: [4, 0, 1, 0], memory: [0, 0, 0, 0, 0, 0], faults: [{ count: 1, index: 4, length: 4 }] },
      { input: [4, 0, 0, 2], memory: [0, 0, 0, 0, 4, 4], faults: [] },
      {
        input: [1, 1, 1, 5],
        memory: [0, 0, 0, 0, 4, 5],
        faults: [{ count: 3, index: 2, length: 2, access: "atomic" }],
      },
    ];
    const jobs = cases.map(({ input }) => ({ shader, buffers: { io: { set: 0, binding: 0, u32: input, size: 40 } } }));
    const outcomes = runAll(engine, jobs, {}).map(({ buffers, faults }) => ({
      memory: buffers.io.u32.slice(4),
      faults,
    }));
    expect(outcomes).toMatchObject(cases.map(({ memory, faults }) => ({ memory, faults })));
  });
});

describe.skipIf(lacksTools)("proofs", () => {
  const withStatements = (statements) =>
    glsl(`layout(local_size_x = 8, local_size_y = 2) in; layout(binding = 0) buffer Io { uint u; int s; uint a[8]; };
      void change(inout int k) { k += s; } void main() {\n${statements.map((text) => `{ ${text} }`).join("\n")}\n}`);
  const checkedOf = (statements, bytes) => {
    const lines = new Set(guard(bytes).sites.map(({ line }) => line));
    return statements.filter((_, i) => lines.has(3 + i));
  };
  const SAFE = [
    "a[7] = 1;",
    "a[u & 7] = 1;",
    "s = (ivec4(s) * 2)[u & 3];",
    "a[u % 8] = 1;",
    "a[u >> 29] = 1;",
    "a[min(u, 7u)] = 1;",
    "a[clamp(s, 0, 7)] = 1;",
    "a[(u & 3) * 2 + 1] = 1;",
    "a[u > 5 ? 2 : 7] = 1;",
    "a[gl_LocalInvocationID.x] = 1;",
    "a[gl_LocalInvocationIndex / 2] = 1;",
    "uint k = gl_LocalInvocationID.y; a[k * 7] = 1;",
    "uint k = u; if (k < 8) a[k] = 1;",
    "uint k = u; if (k >= 8) return; a[k] = 1;",
    "for (uint k = u; k < 8; k += u) a[k] = 1;",
    "for (int k = 0; k < 8; k++) a[k] = 1;",
    "for (int k = 0; k <= 1; k++) for (int m = 0; m < 4; m++) a[k * 4 + m] = 1;",
  ];
  const UNSAFE = [
    "a[u & 8] = 1;",
    "s = (ivec3(s) * 2)[u & 3];",
    "a[u % 9] = 1;",
    "a[s % 8] = 1;",
    "a[s >> 29] = 1;",
    "a[min(s, 7)] = 1;",
    "a[clamp(s, -1, 7)] = 1;",
    "a[(u & 7) + 1] = 1;",
    "a[(u & 7) - 1] = 1;",
    "a[gl_LocalInvocationIndex] = 1;",
    "a[gl_GlobalInvocationID.x] = 1;",
    "if (u < 8) a[u] = 1;",
    "int k = s; if (k < 8) a[k] = 1;",
    "uint k = u; if (k <= 8) a[k] = 1;",
    "uint k = u; if (k < 8) s = 1; else a[k] = 1;",
    "uint k = u; if (k < 8) { k += u; a[k] = 1; }",
    "uint k = u; if (k < 8) while (s > 0) { a[k] = 1; k++; }",
    "uint k = u; while (true) { if (k < 8) break; k = u; } a[k] = 1;",
    "for (int k = 0; k < 8; k--) a[k] = 1;",
    "for (int k = 0; k < 8; k += s) a[k] = 1;",
    "for (int k = 0; k < 8; k += 0x7fffffff) a[k] = 1;",
    "for (int k = 0; k < 8; k++) { change(k); a[k] = 1; }",
    "int k = 0; for (; k < 8; k++) s++; a[k] = 1;",
    "int k = 0; do { a[k] = 1; } while (k++ < 8);",
  ];

  test.each([
    ["variables", (bytes) => bytes],
    ["phis", inSsaForm],
  ])("drop the checks that cannot fail and no others, with %s", (_, form) => {
    expect(checkedOf(SAFE, form(withStatements(SAFE)))).toEqual([]);
    expect(checkedOf(UNSAFE, form(withStatements(UNSAFE)))).toEqual(UNSAFE);
  });

  test("never lose a fault of a random index", () => {
    const small = fc.nat(9).map((n) => `${n}u`);
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 3, depthSize: "large" },
        fc.constantFrom("u", "uint(s)", "uint(k)", "gl_LocalInvocationID.x", "gl_LocalInvocationIndex", "3u"),
        fc
          .tuple(tie("value"), fc.constantFrom("+", "*", "&", "|", "^", "-"), tie("value"))
          .map((p) => `(${p.join(" ")})`),
        fc
          .tuple(tie("value"), fc.constantFrom("&", ">>", "<<", "% 1u +", "/ 2u +"), small)
          .map((p) => `(${p.join(" ")})`),
        fc.tuple(tie("value"), fc.integer({ min: 1, max: 9 })).map(([a, n]) => `(${a} % ${n}u)`),
        fc.tuple(tie("value"), tie("value")).map(([a, b]) => `min(${a}, ${b})`),
      ),
    }));
    // glslang refuses a constant index that is out of bounds.
    const indices = fc.sample(value, { seed: 11, numRuns: 150 }).filter((text) => /\b([usk]|gl_\w+)\b/.test(text));
    const statements = indices.map(
      (text, i) => `for (int k = 0; k < 3; k++) { a[${text}] = 1; if (${text} >= 8u) atomicAdd(bad[${i}], 1); }`,
    );
    const shader =
      glsl(`layout(local_size_x = 8, local_size_y = 2) in; layout(binding = 1) buffer Bad { uint bad[150]; };
      layout(binding = 0) buffer Io { uint u; int s; uint a[8]; }; void main() {\n${statements.join("\n")}\n}`);
    expect(indices.length - guard(shader).sites.length).toBeGreaterThan(20);
    for (const i32 of [
      [-1, -1],
      [7, 8],
      [0x12345678, -(2 ** 31)],
    ]) {
      const job = {
        shader,
        buffers: { io: { set: 0, binding: 0, i32, size: 40 }, bad: { set: 0, binding: 1, size: 600 } },
      };
      const { buffers, faults } = run(job, { guard: true });
      const expected = buffers.bad.u32.flatMap((count, i) => (count > 0 ? [[3 + i, count]] : []));
      expect(countsByLine(faults)).toEqual(Object.fromEntries(expected));
    }
  });
});
