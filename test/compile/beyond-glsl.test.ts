// What other producers emit and GLSL cannot say.
import { describe, expect, test } from "vitest";
import { compile } from "../../src/api/compile.ts";
import { tools } from "../support/oracles.ts";
import { runOnBoth } from "./engines.ts";
import { assembleSpirv, expectLanes, range } from "./lane-table.ts";
import { expectRows, F16, F32, FLOATS, I64, INTEGERS, row, U32, upTo, withEdges, within } from "./scalar-table.ts";

const INTRINSICS = "#extension GL_EXT_spirv_intrinsics : require\n";
/** Exponents that take any float to zero, whatever their low words say. */
const FAR = [-(2n ** 63n), -(2n ** 32n), 3n - 2n ** 32n, -(2n ** 31n) - 1n, -(2n ** 31n)];

/** A module around some functions. `a`, `b` and `out` are buffers of words, and `%id` is there for the taking. */
function kernel(functions: string, entries = ["main"]): Uint8Array {
  const numbers = range(12).map((n) => `%${n} = OpConstant %uint ${n}`);
  return assembleSpirv(`OpCapability Shader OpCapability VariablePointers OpCapability Int64 OpMemoryModel Logical GLSL450
    ${entries.map((name) => `OpEntryPoint GLCompute %${name} "${name}" %index %out %a %b %cells %others`).join("\n")}
    ${entries.map((name) => `OpExecutionMode %${name} LocalSize 8 1 1`).join("\n")}
    OpDecorate %index BuiltIn LocalInvocationIndex OpDecorate %words ArrayStride 4 OpDecorate %pointer ArrayStride 4
    OpDecorate %block Block OpMemberDecorate %block 0 Offset 0
    ${["out", "a", "b"].map((name, n) => `OpDecorate %${name} DescriptorSet 0 OpDecorate %${name} Binding ${n}`).join("\n")}
    %void = OpTypeVoid %bool = OpTypeBool %uint = OpTypeInt 32 0 %ulong = OpTypeInt 64 0 ${numbers.join("\n")}
    %words = OpTypeRuntimeArray %uint %block = OpTypeStruct %words %eight = OpTypeArray %uint %8
    %blockPointer = OpTypePointer StorageBuffer %block %pointer = OpTypePointer StorageBuffer %uint
    %cellsPointer = OpTypePointer Workgroup %eight %cell = OpTypePointer Workgroup %uint %input = OpTypePointer Input %uint
    %holder = OpTypePointer Function %pointer %null = OpConstantNull %pointer %undefined = OpUndef %uint %zeros = OpConstantNull %eight
    %entry = OpTypeFunction %void %chooser = OpTypeFunction %pointer %pointer %pointer %bool %barrier = OpConstant %uint 264
    %index = OpVariable %input Input %cells = OpVariable %cellsPointer Workgroup %others = OpVariable %cellsPointer Workgroup %zeros
    ${["out", "a", "b"].map((name) => `%${name} = OpVariable %blockPointer StorageBuffer`).join("\n")}
    ${functions}`);
}

/** An entry point that stores `%result`. */
const main = (body: string, name = "main") =>
  `%${name} = OpFunction %void None %entry %start = OpLabel %held = OpVariable %holder Function %id = OpLoad %uint %index
  %low = OpULessThan %bool %id %3 %pa = OpAccessChain %pointer %a %0 %id %pb = OpAccessChain %pointer %b %0 %1
  ${body} %to = OpAccessChain %pointer %out %0 %id OpStore %to %result OpReturn OpFunctionEnd`;

function expectWords(shader: Uint8Array, answer: (id: number) => number, entry?: string): void {
  const buffers = {
    out: { set: 0, binding: 0, size: 32 },
    a: { set: 0, binding: 1, u32: range(16).map((n) => 100 + n) },
    b: { set: 0, binding: 2, u32: range(20).map((n) => 200 + n) },
  };
  for (const [engine, result] of runOnBoth({ shader, entry, buffers }))
    expect(result.buffers.out.u32, engine).toEqual(range(8).map(answer));
}

describe.skipIf(!tools.glslang || !tools.spirvAs || !tools.spirvVal)("beyond GLSL", () => {
  const either = (id: number) => (id < 3 ? 100 + id : 201);
  test.each<[string, string, (id: number) => number]>([
    ["a pointer chosen between buffers", "%p = OpSelect %pointer %low %pa %pb %result = OpLoad %uint %p", either],
    [
      "a pointer kept in a variable",
      `OpStore %held %pb OpSelectionMerge %join None OpBranchConditional %low %then %join
      %then = OpLabel OpStore %held %pa OpBranch %join %join = OpLabel %p = OpLoad %pointer %held %result = OpLoad %uint %p`,
      either,
    ],
    [
      "a store and an atomic through a chosen pointer",
      `%own = OpAccessChain %pointer %b %0 %id %p = OpSelect %pointer %low %pa %own
      OpStore %p %5 %old = OpAtomicIAdd %uint %p %1 %0 %id %result = OpLoad %uint %own`,
      (id) => (id < 3 ? 200 + id : 5 + id),
    ],
    [
      "pointers that swap and advance in a loop",
      `OpBranch %loop %loop = OpLabel %p = OpPhi %pointer %pa %start %q %loop
      %q = OpPhi %pointer %pb %start %next %loop %i = OpPhi %uint %0 %start %j %loop %next = OpPtrAccessChain %pointer %p %1
      %j = OpIAdd %uint %i %1 %more = OpULessThan %bool %i %id OpLoopMerge %done %loop None OpBranchConditional %more %loop %done
      %done = OpLabel %result = OpLoad %uint %p`,
      (id) => (id % 2 ? 201 : 100 + id) + (id >> 1),
    ],
    [
      "null, equality and distance",
      `%p = OpSelect %pointer %low %pa %null %isNull = OpPtrEqual %bool %p %null
      %first = OpAccessChain %pointer %a %0 %0 %distance = OpPtrDiff %uint %pa %first %result = OpSelect %uint %isNull %distance %11`,
      (id) => (id < 3 ? 11 : id),
    ],
    [
      "a pointer chosen in shared memory, which starts as zero",
      `%x = OpAccessChain %cell %cells %id %y = OpAccessChain %cell %others %id
      %p = OpSelect %cell %low %x %y OpStore %p %9 OpControlBarrier %2 %2 %barrier %across = OpISub %uint %7 %id
      %z = OpAccessChain %cell %others %across %result = OpLoad %uint %z`,
      (id) => (7 - id < 3 ? 0 : 9),
    ],
    [
      "copying memory, with an undefined value beside it",
      `%own = OpAccessChain %pointer %b %0 %id %x = OpAccessChain %cell %cells %id OpCopyMemory %x %pa OpControlBarrier %2 %2 %barrier
      OpCopyMemory %others %cells OpControlBarrier %2 %2 %barrier %y = OpAccessChain %cell %others %id OpCopyMemory %own %y
      %junk = OpUndef %uint %copy = OpLoad %uint %own %is = OpULessThan %bool %id %9 %result = OpSelect %uint %is %copy %junk`,
      (id) => 100 + id,
    ],
    [
      "leaving a loop from a switch on 64 bits",
      `OpBranch %loop %loop = OpLabel %i = OpPhi %uint %id %start %j %continue
      OpLoopMerge %done %continue None OpBranch %body %body = OpLabel %wide = OpUConvert %ulong %i OpSelectionMerge %after None
      OpSwitch %wide %after 2 %leave 4294967299 %leave 4 %skip 9 %leave %leave = OpLabel OpBranch %done %skip = OpLabel OpBranch %continue
      %after = OpLabel OpBranch %continue %continue = OpLabel %step = OpPhi %uint %5 %skip %1 %after %j = OpIAdd %uint %i %step OpBranch %loop
      %done = OpLabel %result = OpIAdd %uint %i %id`,
      (id) => (id < 3 ? 2 : 9) + id,
    ],
    [
      "leaving a selection early",
      `OpSelectionMerge %join None OpBranchConditional %low %else %then %then = OpLabel %isFive = OpIEqual %bool %id %5
      OpBranchConditional %isFive %join %rest %rest = OpLabel %loaded = OpLoad %uint %pa OpBranch %join %else = OpLabel OpBranch %join
      %join = OpLabel %result = OpPhi %uint %7 %then %loaded %rest %id %else`,
      (id) => (id < 3 ? id : id === 5 ? 7 : 100 + id),
    ],
    [
      "branches in a continue construct, and an undefined first value",
      `OpBranch %loop %loop = OpLabel %i = OpPhi %uint %0 %start %j %latch
      %last = OpPhi %uint %undefined %start %kept %latch OpLoopMerge %done %continue None OpBranch %continue %continue = OpLabel
      %isOwn = OpIEqual %bool %i %id OpSelectionMerge %latch None OpBranchConditional %isOwn %take %latch %take = OpLabel %square = OpIMul %uint %i %i
      OpBranch %latch %latch = OpLabel %kept = OpPhi %uint %square %take %last %continue %j = OpIAdd %uint %i %1 %ends = OpIEqual %bool %j %9
      OpBranchConditional %ends %done %loop %done = OpLabel %result = OpCopyObject %uint %kept`,
      (id) => id * id,
    ],
  ])("%s", (_, body, answer) => expectWords(kernel(main(body)), answer));

  test("a function that returns a pointer", () => {
    const choose = `%choose = OpFunction %pointer None %chooser %x = OpFunctionParameter %pointer %y = OpFunctionParameter %pointer
      %which = OpFunctionParameter %bool %top = OpLabel OpSelectionMerge %never None OpBranchConditional %which %yes %no
      %yes = OpLabel OpReturnValue %x %no = OpLabel OpReturnValue %y %never = OpLabel OpUnreachable OpFunctionEnd`;
    expectWords(
      kernel(`${main("%p = OpFunctionCall %pointer %choose %pa %pb %low %result = OpLoad %uint %p")} ${choose}`),
      either,
    );
  });

  test("several entry points", () => {
    const second = main("%result = OpIMul %uint %id %7", "second").replace(
      /%(start|held|id|low|pa|pb|to|result)\b/g,
      "%$12",
    );
    const shader = kernel(`${main("%result = OpLoad %uint %pa")} ${second}`, ["main", "second"]);
    expect(compile(shader, { target: "gfx600" }).stages.map(({ entry }) => entry)).toEqual(["main", "second"]);
    expectWords(shader, (id) => 100 + id, "main");
    expectWords(shader, (id) => 7 * id, "second");
  });

  test.each(INTEGERS)("signed operations and wide results on $glsl", (type) => {
    const { glsl: T, bits } = type;
    const [signed, unsigned] = [BigInt.asIntN, BigInt.asUintN].map((cast) => (a: bigint) => cast(bits, a));
    const remainder = (a: bigint, b: bigint) => (b === 0n || signed(b) === -1n ? undefined : signed(a) % signed(b));
    const pairs = { add: 149, subtract: 150, unsignedProduct: 151, signedProduct: 152 };
    const high = (name: string, answer: (a: bigint, b: bigint) => bigint | boolean) =>
      row(`${name}(a, b).high`, [type, type], type, answer);
    expectRows(
      [
        row("remainder(a, b)", [type, type], type, remainder),
        ...[8n, -8n, 7n].map((b) => row(`remainder(a, ${T}(${b}))`, [type], type, (a) => remainder(a, b))),
        row("signedLess(a, b)", [type, type], U32, (a, b) => signed(a) < signed(b)),
        row("unsignedLess(a, b)", [type, type], U32, (a, b) => unsigned(a) < unsigned(b)),
        high("add", (a, b) => (unsigned(a) + unsigned(b)) >> BigInt(bits)),
        high("subtract", (a, b) => unsigned(a) < unsigned(b)),
        high("unsignedProduct", (a, b) => (unsigned(a) * unsigned(b)) >> BigInt(bits)),
        high("signedProduct", (a, b) => (signed(a) * signed(b)) >> BigInt(bits)),
      ],
      `${INTRINSICS} struct Pair { ${T} low, high; };
      ${Object.entries(pairs)
        .map(([name, id]) => `spirv_instruction(id = ${id}) Pair ${name}(${T} a, ${T} b);`)
        .join("\n")}
      spirv_instruction(id = 138) ${T} remainder(${T} a, ${T} b);
      spirv_instruction(id = 177) bool signedLess(${T} a, ${T} b);
      spirv_instruction(id = 176) bool unsignedLess(${T} a, ${T} b);`,
    );
  });

  test.each(FLOATS)("comparisons, remainders and NaN-aware bounds on $glsl", (type) => {
    const T = type.glsl;
    const odd = withEdges(type, NaN, NaN, Infinity);
    // In SPIR-V's order from OpFOrdEqual, each as ordered and then as unordered.
    const relations: ((a: number, b: number) => boolean)[] = [
      (a, b) => a === b,
      (a, b) => a < b || a > b,
      (a, b) => a < b,
      (a, b) => a > b,
      (a, b) => a <= b,
      (a, b) => a >= b,
    ];
    const bound = (choose: typeof Math.min) => (a: number, b: number) =>
      Number.isNaN(a) ? b : Number.isNaN(b) ? a : choose(a, b);
    const [least, most] = [bound(Math.min), bound(Math.max)];
    const extended = (id: number, signature: string) =>
      `spirv_instruction(set = "GLSL.std.450", id = ${id}) ${T} ${signature};`;
    expectRows(
      [
        ...range(12).map((n) =>
          row(
            `compare${n}(a, b)`,
            [odd, odd],
            U32,
            (a, b) => relations[n >> 1](a, b) || (n % 2 === 1 && [a, b].some(Number.isNaN)),
          ),
        ),
        row(
          "remainder(a, b)",
          [within(type, -8, 8), within(type, 1, 4)],
          type,
          (a, b) => (Math.abs(a / b - Math.round(a / b)) < 0.02 ? undefined : a % b),
          4,
          8,
        ),
        row("least(a, b)", [odd, odd], type, least),
        row("most(a, b)", [odd, odd], type, most),
        row(`between(a, ${T}(0), ${T}(1))`, [odd], type, (a) => least(most(a, 0), 1)),
        row(`between(a, ${T}(-2), ${T}(3))`, [odd], type, (a) => least(most(a, -2), 3)),
        row(`${T} whole; split(a, whole) - whole`, [type], type, (a) => (a % 1) - Math.trunc(a)),
        row("int power; ldexp(mantissa(a, power), power)", [type], type, (a) => a),
        row("int64_t power; scaleFar(wideMantissa(a, power), power)", [type], type, (a) => a),
        row<number | bigint>(
          "scaleFar(a, b)",
          [type, { ...upTo(I64, -9, 9), edges: FAR }],
          type,
          (a, b) => Number(a) * 2 ** Number(b),
        ),
        row("quantize(a)", [withEdges(F32, 1e-5, -1e5, NaN, 2 ** -14)], F32, (a) =>
          Math.abs(a) < F16.leastNormal ? 0 : F16.round(a),
        ),
      ],
      `${INTRINSICS} ${range(12)
        .map((n) => `spirv_instruction(id = ${180 + n}) bool compare${n}(${T} a, ${T} b);`)
        .join("\n")}
      spirv_instruction(id = 140) ${T} remainder(${T} a, ${T} b); spirv_instruction(id = 116) float quantize(float a);
      ${extended(79, `least(${T} a, ${T} b)`)} ${extended(80, `most(${T} a, ${T} b)`)} ${extended(81, `between(${T} a, ${T} b, ${T} c)`)}
      ${extended(35, `split(${T} a, spirv_by_reference ${T} b)`)} ${extended(51, `mantissa(${T} a, spirv_by_reference int b)`)}
      ${extended(51, `wideMantissa(${T} a, spirv_by_reference int64_t b)`)} ${extended(53, `scaleFar(${T} a, int64_t b)`)}`,
    );
  });

  test("atomic increment, decrement and subtraction", () => {
    const atomic = (id: number, name: string, more = "") =>
      `spirv_instruction(id = ${id}) uint ${name}(spirv_by_reference uint cell, uint scope, uint order${more});`;
    expectLanes({
      extensions: ["EXT_spirv_intrinsics"],
      declarations: `${atomic(232, "up")} ${atomic(233, "down")} ${atomic(235, "less", ", uint by")}
        layout(binding = 1) buffer Cells { uint far[]; }; shared uint near[64];`,
      job: { buffers: { cells: { set: 0, binding: 1, size: 256 } } },
      rows: ["far[id]", "near[id]"].flatMap((cell) => [
        [`${cell} = id; down(${cell}, 2, 0)`, (id) => id],
        [`less(${cell}, 2, 0, 5)`, (id) => id - 1],
        [`up(${cell}, 2, 0)`, (id) => id - 6],
        [cell, (id) => id - 5],
      ]),
    });
  });
});
