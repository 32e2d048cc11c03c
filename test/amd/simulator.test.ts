import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { CHIPS, GFX600 } from "../../src/amd/isa/chip.ts";
import { encode } from "../../src/amd/isa/encode.ts";
import { ExportTarget, InterpolationParameter } from "../../src/amd/isa/formats.ts";
import { Instruction, Modifier } from "../../src/amd/isa/instruction.ts";
import { Mnemonic as M } from "../../src/amd/isa/mnemonic.ts";
import { inlineConstant, Reg } from "../../src/amd/isa/registers.ts";
import { hasInstruction, MNEMONIC_COUNT, Unit, unitOf } from "../../src/amd/isa/table.ts";
import { waitImmediate } from "../../src/amd/isa/wait-counts.ts";
import { vectorAluAction } from "../../src/amd/simulator/reshape.ts";
import { scalarAction } from "../../src/amd/simulator/scalar.ts";
import { ShaderError } from "../../src/base/errors.ts";
import { floatBits, toFloat } from "../../src/semantics/bits.ts";
import { simulatePrograms } from "../support/aco-run.ts";

const { None, Vcc, Exec, M0, Literal } = Reg;
const { Offen, Addr64, Glc, Done, Vm, Compr, E64 } = Modifier;
const v = (n) => Reg.V0 + n;
const int = inlineConstant;
const float = (value) => inlineConstant(floatBits(value));
const op = (mnemonic, operands = [], fields = {}) =>
  Object.assign(new Instruction().reset(mnemonic, ...operands), fields);

const wait = ({ vm = 99, exp = 99, lgkm = 99 }) => op(M.s_waitcnt, [], { imm: waitImmediate(GFX600, vm, exp, lgkm) });
const nops = (count) => (count > 0 ? [op(M.s_nop, [], { imm: count - 1 })] : []);
const setS = (dst, literal) => op(M.s_mov_b32, [dst, Literal], { literal });
const setV = (dst, literal) => op(M.v_mov_b32, [v(dst), Literal], { literal });
const use = (n) => op(M.v_not_b32, [v(15), v(n)]);
const setExec = (mask) => op(M.s_mov_b64, [Exec, int(mask)]);
/** The prologue leaves the buffer's descriptor in s[4:7], and four times the thread's number in v1. */
const load = (dst, fields) => op(M.buffer_load_dword, [v(dst), v(1), 4, int(0)], { modifiers: Offen, ...fields });
const store = (src, fields) =>
  op(M.buffer_store_dword, [None, v(1), 4, int(0), v(src)], { modifiers: Offen, ...fields });
const scalarLoad = (dst) => op(M.s_buffer_load_dword, [dst, 4]);
const ldsRead = (dst, fields) => op(M.ds_read_b32, [v(dst), v(1)], fields);
const ldsWrite = op(M.ds_write_b32, [None, v(1), v(0)]);
const PROLOGUE = [
  op(M.s_mov_b32, [8, 3]),
  op(M.s_mov_b32, [3, int(0)]),
  op(M.s_load_dwordx4, [4, 2]),
  op(M.v_lshlrev_b32, [v(1), int(2), v(0)]),
  wait({ lgkm: 0 }),
];
const UNLIMITED_LDS = op(M.s_mov_b32, [M0, int(-1)]);

/** 16 VGPRs, 24 SGPRs, and f32 denormals flushed. */
const RSRC1 = 0x2c0083;

function program(stage, instructions, registers, more = {}) {
  const words = new Int32Array(256);
  const place = (at, inst) =>
    typeof inst === "number" ? words.fill(inst, at, at + 1) && at + 1 : encode(GFX600, inst, words, at);
  const codeBytes = 4 * [...instructions.flat(), op(M.s_endpgm)].reduce(place, 0);
  return {
    stage,
    target: "gfx600",
    waveSize: 64,
    code: new Uint8Array(words.buffer, 0, codeBytes),
    stats: { codeBytes, scratchBytesPerWave: 512 },
    arguments: {
      sgprs: [
        { kind: "scratch", sgpr: 0 },
        { kind: "descriptorSet", set: 0, sgpr: 2 },
      ],
      vgprs: [],
    },
    registers: { PGM_RSRC1: RSRC1, PGM_RSRC2: 3 << 1, ...registers },
    addressHigh: 0,
    descriptors: [{ set: 0, binding: 0, type: "storageBuffer", count: 1, offset: 0, stride: 16 }],
    pushConstantBytes: 0,
    ...more,
  };
}

/** Runs one workgroup with scratch space and 512 bytes of LDS, and returns the buffer. Its word n starts as 100 + n. */
function compute(instructions, { threads = 4, registers, ...more } = {}) {
  const sizes = { COMPUTE_NUM_THREAD_X: threads, COMPUTE_NUM_THREAD_Y: 1, COMPUTE_NUM_THREAD_Z: 1 };
  const kernel = program(
    "compute",
    [...PROLOGUE, ...instructions],
    { ...sizes, PGM_RSRC2: 1 | (3 << 1) | (2 << 15), ...registers },
    more,
  );
  const io = { set: 0, binding: 0, u32: [100, 101, 102, 103] };
  return simulatePrograms([kernel], { buffers: { io }, stepLimit: 1000 }).buffers.io.u32;
}

/** The code of the stop, or "fine". */
function outcome(run) {
  try {
    run();
    return "fine";
  } catch (error) {
    if (!(error instanceof ShaderError)) throw error;
    return error.code.replace("simulate/", "");
  }
}
const computeOutcome = (instructions, options) => outcome(() => compute(instructions, options));

test("a stop names the instruction, its address and the cause", () => {
  expect(() => compute([load(2), load(3), use(2)])).toThrow(
    "the compute shader reads v2 before [0x14: buffer_load_dword v2, v1, s[4:7], 0 offen] has written it; " +
      "it needs s_waitcnt vmcnt(1) (at 0x24: v_not_b32_e32 v15, v2)",
  );
});

describe("waits", () => {
  // Each row has what comes first, a wait that is just too weak, one that is enough, and what comes then.
  test.each([
    ["a load", [load(2), load(3)], { vm: 2, exp: 0, lgkm: 0 }, { vm: 1 }, use(2)],
    ["a load before a store", [load(2), store(0)], { vm: 2 }, { vm: 1 }, use(2)],
    ["overwriting a load's destination", [load(2)], { vm: 1 }, { vm: 0 }, setV(2, 99)],
    ["a load into the destination of an LDS read", [UNLIMITED_LDS, ldsRead(2)], { vm: 0 }, { lgkm: 0 }, load(2)],
    [
      "scalar loads, which have no order",
      [scalarLoad(9), scalarLoad(10)],
      { lgkm: 1 },
      { lgkm: 0 },
      op(M.s_not_b32, [11, 9]),
    ],
    ["two scalar loads into one register", [scalarLoad(9)], { lgkm: 1 }, { lgkm: 0 }, scalarLoad(9)],
    ["an LDS read before a scalar load", [UNLIMITED_LDS, ldsRead(2), scalarLoad(9)], { lgkm: 1 }, { lgkm: 0 }, use(2)],
    ["LDS reads", [UNLIMITED_LDS, ldsRead(2), ldsRead(3)], { lgkm: 2 }, { lgkm: 1 }, use(2)],
    ["a swizzle", [op(M.ds_swizzle_b32, [v(2), v(0)], { imm: 0x8000 })], { vm: 0 }, { lgkm: 0 }, use(2)],
    ["the data of a store", [store(0), store(1)], { exp: 2 }, { exp: 1 }, setV(0, 99)],
    ["the data of a store that has finished", [store(0)], { vm: 1 }, { vm: 0 }, setV(0, 99)],
    [
      "the result of an atomic",
      [op(M.buffer_atomic_add, [v(0), v(1), 4, int(0), v(0)], { modifiers: Offen | Glc })],
      { exp: 0 },
      { vm: 0 },
      use(0),
    ],
  ])("for %s", (_, first, weak, enough, then) => {
    expect(computeOutcome([...first, wait(weak), then])).toBe("missing-wait");
    expect(computeOutcome([...first, wait(enough), then])).toBe("fine");
  });

  test("are not needed between loads that finish in order, or for other lanes", () => {
    expect(computeOutcome([load(2), load(2)])).toBe("fine");
    expect(computeOutcome([setExec(1), load(2), setExec(2), setV(2, 99)])).toBe("fine");
    expect(computeOutcome([setExec(1), load(2), setExec(3), setV(2, 99)])).toBe("missing-wait");
  });

  test("for an LDS write that another wave reads after a barrier", () => {
    const readOtherWave = [op(M.s_barrier), op(M.v_xor_b32, [v(1), Literal, v(1)], { literal: 256 }), ldsRead(2)];
    expect(computeOutcome([UNLIMITED_LDS, ldsWrite, ...readOtherWave], { threads: 128 })).toBe("missing-wait");
    expect(computeOutcome([UNLIMITED_LDS, ldsWrite, wait({ lgkm: 0 }), ...readOtherWave], { threads: 128 })).toBe(
      "fine",
    );
  });
});

describe("hazards", () => {
  const vectorToScalar = op(M.v_readfirstlane_b32, [9, v(0)]);
  const vectorToVcc = op(M.v_cmp_eq_u32, [Vcc, int(0), v(0)]);
  const readMode = op(M.s_getreg_b32, [9], { imm: 1 | (7 << 11) });
  test.each([
    ["an SGPR from the VALU, in vector memory", vectorToScalar, 5, load(2, { src2: 9 })],
    ["an SGPR from the VALU, in a scalar load", vectorToScalar, 4, op(M.s_buffer_load_dword, [10, 4, 9])],
    ["a descriptor from the SALU, in a scalar load", setS(6, 1000), 4, scalarLoad(9)],
    ["a lane number to read", vectorToScalar, 4, op(M.v_readlane_b32, [10, v(0), 9])],
    ["a lane number to write", vectorToScalar, 4, op(M.v_writelane_b32, [v(2), int(1), 9])],
    ["VCC in v_div_fmas", vectorToVcc, 4, op(M.v_div_fmas_f32, [v(2), v(0), v(0), v(0)])],
    ["VCCZ as data", vectorToVcc, 5, op(M.v_mov_b32, [v(2), Reg.Vccz])],
    ["EXECZ as data", op(M.v_cmpx_eq_u32, [Vcc, int(0), v(0)]), 5, op(M.v_mov_b32, [v(2), Reg.Execz])],
    [
      "a hardware register",
      op(M.s_setreg_imm32_b32, [None, Literal], { imm: readMode.imm, literal: 0xf0 }),
      2,
      readMode,
    ],
  ])("%s", (_, first, states, then) => {
    expect(computeOutcome([first, ...nops(states - 1), then])).toBe("hazard");
    expect(computeOutcome([first, ...nops(states), then])).toBe("fine");
  });

  test("a message right after m0 is set", () => {
    expect(computeOutcome([UNLIMITED_LDS, op(M.s_sendmsg)])).toBe("hazard");
  });

  test("carry across branches", () => {
    expect(computeOutcome([vectorToScalar, op(M.s_branch, [], { imm: 1 }), ...nops(8), load(2, { src2: 9 })])).toBe(
      "hazard",
    );
  });

  test("a scalar load corrupts VCCZ until it is waited for and VCC is written again", () => {
    const [branch, rewrite] = [op(M.s_cbranch_vccz), op(M.s_mov_b64, [Vcc, Vcc])];
    expect(computeOutcome([scalarLoad(9), vectorToVcc, wait({ lgkm: 0 }), branch])).toBe("hazard");
    expect(computeOutcome([scalarLoad(9), vectorToVcc, wait({ lgkm: 0 }), rewrite, branch])).toBe("fine");
  });
});

const SCRATCH_DESCRIPTOR = [setS(2, -1), setS(3, 0xea7000)];
const scratchStore = (imm, src2 = 8) => op(M.buffer_store_dword, [None, None, 0, src2, v(0)], { imm });

test.each([
  ["unwritten-register", "a VGPR", [use(2)]],
  ["unwritten-register", "one lane of a VGPR", [setExec(7), setV(2, 99), setExec(15), use(2)]],
  ["unwritten-register", "an SGPR", [op(M.s_add_u32, [9, 10, int(1)])]],
  ["unwritten-register", "SCC", [op(M.s_cbranch_scc0)]],
  ["unwritten-register", "a moved value", [op(M.v_mov_b32, [v(3), v(2)]), store(3)]],
  [
    "unwritten-register",
    "a spilled SGPR",
    [op(M.v_writelane_b32, [v(2), 9, int(0)]), op(M.v_readlane_b32, [10, v(2), int(0)]), op(M.s_abs_i32, [9, 10])],
  ],
  ["unwritten-register", "a lane mask", [op(M.v_cndmask_b32, [v(2), v(0), v(1)])]],
  ["unwritten-register", "a new EXEC", [op(M.s_and_b64, [Exec, Exec, 10])]],
  ["unwritten-register", "m0 for LDS", [ldsWrite]],
  ["fine", "moves of unwritten values", [op(M.v_mov_b32, [v(3), v(2)]), op(M.s_mov_b64, [10, 12])]],
  ["fine", "unwritten lanes that are off", [setExec(7), setV(2, 99), use(2)]],
  [
    "fine",
    "a swizzle from a lane that is off",
    [setExec(2), setV(2, 99), op(M.ds_swizzle_b32, [v(3), v(2)], { imm: 0x8000 }), wait({ lgkm: 0 }), use(3)],
  ],
  [
    "fine",
    "a lane mask built for the active lanes only",
    [op(M.s_andn2_b64, [Vcc, Vcc, Exec]), op(M.v_cndmask_b32, [v(2), v(0), v(1)])],
  ],
  ["fine", "unwritten helper lanes", [setExec(1), setV(2, 99), op(M.s_wqm_b64, [Exec, Exec]), use(2)]],
  ["register-count", "a VGPR past the count", [setV(16, 99)]],
  ["register-count", "an SGPR past the count", [setS(24, 99)]],
  ["register-count", "an SGPR where VCC lives", [setS(22, 99), op(M.s_mov_b64, [Vcc, int(0)])]],
  ["register-count", "an indexed VGPR past the count", [setS(M0, 100), op(M.v_movrels_b32, [v(2), v(0)])]],
  ["lds-range", "LDS past its size", [UNLIMITED_LDS, ldsRead(2, { imm: 500 })]],
  ["lds-range", "LDS past m0", [op(M.s_mov_b32, [M0, int(12)]), ldsWrite]],
  ["lds-range", "a negative LDS base", [UNLIMITED_LDS, setV(1, -4), ldsRead(2, { imm: 4 })]],
  ["fine", "the last word of scratch space", [...SCRATCH_DESCRIPTOR, scratchStore(4)]],
  ["scratch-range", "scratch space past its size", [...SCRATCH_DESCRIPTOR, scratchStore(8)]],
  ["scratch-range", "scratch space without the wave's offset", [...SCRATCH_DESCRIPTOR, scratchStore(0, int(0))]],
  ["unmapped-address", "a scalar load from nowhere", [op(M.s_mov_b64, [10, int(0)]), op(M.s_load_dword, [9, 10])]],
  ["unmapped-address", "a device address past the buffer", [setV(2, 0), load(3, { modifiers: Addr64, imm: 4 })]],
  ["unmapped-address", "a scalar offset, which escapes the range check", [load(2, { src2: int(16) })]],
  ["unmapped-address", "a branch out of the code", [op(M.s_branch, [], { imm: 1 })]],
  ["misaligned-address", "a dword at an odd address", [load(2, { imm: 1 })]],
  [
    "descriptor",
    "a buffer's descriptor as an image's",
    [[9, 10, 11].map((dst) => setS(dst, 99)), op(M.image_load, [v(2), v(0), 4], { mask: 1 })],
  ],
  ["step-limit", "an endless loop", [load(2), op(M.s_branch, [], { imm: -3 })]],
  ["unsupported", "a word that is no instruction", [0xbfc00000]],
  ["unsupported", "an export", [op(M.exp, [], { imm: ExportTarget.Null })]],
])("%s: %s", (expected, _, instructions) => {
  expect(computeOutcome(instructions)).toBe(expected);
});

test.each([
  ["unsupported", "rounding toward zero", { registers: { PGM_RSRC1: RSRC1 | (3 << 12) } }],
  ["unwritten-register", "too few user SGPRs", { registers: { PGM_RSRC2: 1 << 1 } }],
  ["register-value", "too many user SGPRs", { registers: { PGM_RSRC2: 17 << 1 } }],
  ["register-value", "too many threads", { threads: 1025 }],
  ["register-value", "a misplaced system SGPR", { arguments: { sgprs: [{ kind: "scratchOffset", sgpr: 4 }] } }],
])("%s: a program with %s", (expected, _, options) => {
  expect(computeOutcome([], options)).toBe(expected);
});

test("any words run or stop, and never raise another kind of error", () => {
  const written = [
    UNLIMITED_LDS,
    op(M.s_mov_b64, [Vcc, Exec]),
    ...Array.from({ length: 14 }, (_, n) => setV(2 + n, 4 * n)),
  ];
  // Clearing some bits steers register fields toward the registers that exist.
  const words = fc.tuple(fc.noBias(fc.integer()), fc.noBias(fc.integer()), fc.constantFrom(-1, 0xfe1e1f0f));
  const runsOrStops = fc.property(words, ([first, second, kept]) => {
    expect(computeOutcome([...written, first & kept, second & kept & 0x80010f0f])).toMatch(/^[a-z-]+$/);
  });
  fc.assert(runsOrStops, { seed: 6, numRuns: 2000 });
});

describe("results", () => {
  const result = (instructions, options) => compute([...instructions, store(2)], options)[0] | 0;
  const KEEPS_DENORMALS = { registers: { PGM_RSRC1: RSRC1 | (3 << 16) } };

  test("loads out of range give zero, and stores are dropped", () => {
    expect(compute([load(2, { imm: 8 }), wait({ vm: 0 }), store(2, { imm: 4 })])).toEqual([100, 102, 103, 0]);
  });

  test("denormals follow the mode, except in a multiply-add", () => {
    const multiply = [setV(2, 6), op(M.v_mul_f32, [v(2), float(0.5), v(2)])];
    const multiplyAdd = [setV(2, 6), op(M.v_mad_f32, [v(2), float(0.5), v(2), int(0)])];
    expect([result(multiply), result(multiply, KEEPS_DENORMALS), result(multiplyAdd, KEEPS_DENORMALS)]).toEqual([
      0, 3, 0,
    ]);
  });

  test("modifiers apply in order, and the scale only while denormals are flushed", () => {
    const add = op(M.v_add_f32, [v(2), float(-0.5), float(2)], {
      modifiers: E64 | Modifier.Abs0 | Modifier.Neg0 | Modifier.Div2 | Modifier.Clamp,
    });
    expect([result([add]), result([add], KEEPS_DENORMALS)].map(toFloat)).toEqual([0.75, 1]);
  });

  test("a signed two-bit alpha is fetched as unsigned", () => {
    const fetch = op(M.tbuffer_load_format_xyzw, [v(4), None, 4, int(0)], { format: 9 + 16 * 5 });
    const fetched = compute([
      setV(2, -1),
      store(2),
      fetch,
      wait({ vm: 0 }),
      op(M.buffer_store_dwordx4, [None, None, 4, int(0), v(4)]),
    ]);
    expect(fetched.map((word) => word | 0)).toEqual([-1, -1, -1, 3]);
  });

  test("the division helpers give a correctly rounded quotient", () => {
    const negated = { modifiers: Modifier.Neg0 };
    const divide = (numerator, denominator) => [
      [setV(3, floatBits(numerator)), setV(4, floatBits(denominator))],
      op(M.v_div_scale_f32, [v(5), v(4), v(4), v(3)], { sdst: Vcc }),
      op(M.v_div_scale_f32, [v(6), v(3), v(4), v(3)], { sdst: Vcc }),
      op(M.v_rcp_f32, [v(7), v(5)]),
      op(M.v_fma_f32, [v(8), v(5), v(7), float(1)], negated),
      op(M.v_fma_f32, [v(7), v(8), v(7), v(7)]),
      op(M.v_mul_f32, [v(9), v(6), v(7)]),
      op(M.v_fma_f32, [v(8), v(5), v(9), v(6)], negated),
      op(M.v_fma_f32, [v(9), v(8), v(7), v(9)]),
      op(M.v_fma_f32, [v(8), v(5), v(9), v(6)], negated),
      op(M.v_div_fmas_f32, [v(2), v(8), v(7), v(9)]),
      op(M.v_div_fixup_f32, [v(2), v(2), v(4), v(3)]),
    ];
    const anyFloat = fc.noBias(fc.integer()).map(toFloat);
    const isExact = fc.property(anyFloat, anyFloat, (a, b) => {
      expect(toFloat(result(divide(a, b), KEEPS_DENORMALS))).toBe(Math.fround(a / b));
    });
    fc.assert(isExact, { seed: 6, numRuns: 300 });
  });

  test("scalar and vector instructions that mean the same agree", () => {
    const PAIRS = [
      [M.s_add_u32, M.v_add_i32],
      [M.s_sub_i32, M.v_sub_i32],
      [M.s_min_u32, M.v_min_u32],
      [M.s_max_i32, M.v_max_i32],
      [M.s_ashr_i32, M.v_ashr_i32],
      [M.s_bfm_b32, M.v_bfm_b32],
      [M.s_mul_i32, M.v_mul_lo_u32],
      [M.s_flbit_i32, M.v_ffbh_i32],
    ];
    const agree = fc.property(fc.constantFrom(...PAIRS), fc.integer(), fc.integer(), ([scalar, vector], a, b) => {
      const isUnary = scalar === M.s_flbit_i32;
      const scalarCode = [setS(9, a), setS(10, b), op(scalar, [9, 9, isUnary ? None : 10]), op(M.v_mov_b32, [v(2), 9])];
      expect(result([setV(2, a), setV(3, b), op(vector, [v(2), v(2), isUnary ? None : v(3)])])).toBe(
        result(scalarCode),
      );
    });
    fc.assert(agree, { seed: 6, numRuns: 200 });
  });

  test.each(CHIPS)("every ALU row of $name has a meaning, but for traps and padding", (chip) => {
    const actions = {
      [Unit.ScalarAlu]: scalarAction,
      [Unit.Control]: scalarAction,
      [Unit.VectorAlu]: (inst) => vectorAluAction(chip, inst),
    };
    const rows = [...Array(MNEMONIC_COUNT).keys()].filter((m) => hasInstruction(chip, m) && unitOf(m) in actions);
    expect(rows.filter((m) => m !== M.s_code_end && !actions[unitOf(m)](op(m))).map((m) => M[m])).toEqual(["s_trap"]);
  });
});

describe("draws", () => {
  const exp = (target, modifiers, sources = [2, 3, 4, 5], mask = 15) =>
    op(M.exp, [None, ...sources.map(v)], { imm: target, modifiers, mask });
  /** Vertices 0, 1 and 2 are at (-1, -1), (3, -1) and (-1, 3). */
  const corner = (dst, bit) => [
    op(M.v_bfe_u32, [v(dst), v(0), int(bit), int(1)]),
    op(M.v_cvt_f32_u32, [v(dst), v(dst)]),
    op(M.v_mad_f32, [v(dst), v(dst), float(4), float(-1)]),
  ];
  const POSITION = [...corner(2, 0), ...corner(3, 1), setV(4, 0), setV(5, floatBits(1))];
  const [position, parameter] = [exp(ExportTarget.Position, Done), exp(ExportTarget.Parameter, 0)];
  const INTERPOLATE = [
    op(M.s_mov_b32, [M0, 3]),
    op(M.v_interp_p1_f32, [v(2), v(0)]),
    op(M.v_interp_p2_f32, [v(2), v(1)]),
  ];
  const color = (modifiers = Done | Vm, mask = 15) => exp(ExportTarget.Color, modifiers, [2, 2, 2, 2], mask);

  /** Returns the two pixels of the picture. */
  function paint({ vertex = [position, parameter], fragment = [INTERPOLATE, color()], ...registers }) {
    const all = {
      SPI_SHADER_POS_FORMAT: 4,
      SPI_PS_INPUT_ENA: 2,
      SPI_PS_INPUT_ADDR: 2,
      SPI_PS_IN_CONTROL: 1,
      SPI_PS_INPUT_CNTL: [0],
      SPI_SHADER_COL_FORMAT: 9,
      CB_SHADER_MASK: 15,
      ...registers,
    };
    const stages = [program("vertex", [POSITION, ...vertex], all), program("fragment", fragment, all)];
    const images = { target: { format: "r32_sfloat", width: 2, height: 1, clear: 9 } };
    return [
      ...new Float32Array(
        simulatePrograms(stages, { images, draw: { count: 3, colors: ["target"] } }).images.target.bytes.buffer,
      ),
    ];
  }

  test("register values decide the picture", () => {
    const discarding = [INTERPOLATE, op(M.v_cmpx_lt_f32, [Vcc, int(0), v(2)]), color()];
    expect(paint({})).toEqual([-0.5, 0.5]);
    expect(paint({ SPI_PS_INPUT_CNTL: [1 << 10] })).toEqual([-1, -1]);
    expect(paint({ SPI_PS_INPUT_CNTL: [0x320] })).toEqual([1, 1]);
    expect(paint({ CB_SHADER_MASK: 14 })).toEqual([9, 9]);
    expect(paint({ fragment: discarding, DB_SHADER_CONTROL: 1 << 6 })).toEqual([9, 0.5]);
  });

  const readFirstLane = op(M.v_readfirstlane_b32, [9, v(2)]);
  test.each([
    ["missing-wait", "overwriting what an export has yet to read", { vertex: [position, setV(2, 99)] }],
    ["missing-wait", "changing EXEC after an export", { vertex: [position, setExec(1)] }],
    [
      "missing-wait",
      "counting another kind of export",
      { vertex: [position, exp(ExportTarget.Parameter, 0, [0, 0, 0, 0]), wait({ exp: 1 }), setV(2, 99)] },
    ],
    ["fine", "waiting for an export", { vertex: [position, wait({ exp: 0 }), setV(2, 99), parameter] }],
    ["hazard", "reading a lane of a fresh interpolant", { fragment: [INTERPOLATE, readFirstLane, color()] }],
    ["fine", "reading it a state later", { fragment: [INTERPOLATE, nops(1), readFirstLane, color()] }],
    ["export", "no done on a position", { vertex: [exp(ExportTarget.Position, 0)] }],
    ["export", "done on a parameter", { vertex: [position, exp(ExportTarget.Parameter, Done)] }],
    ["export", "a second export to a target", { vertex: [position, position] }],
    ["export", "a parameter past the count", { vertex: [position, exp(ExportTarget.Parameter + 1, 0)] }],
    ["export", "done before the last position", { SPI_SHADER_POS_FORMAT: 0x44, PA_CL_VS_OUT_CNTL: 1 << 21 }],
    ["export", "no done on a colour", { fragment: [INTERPOLATE, color(Vm)] }],
    ["export", "no vm", { fragment: [INTERPOLATE, color(Done)] }],
    ["export", "an export after done", { fragment: [INTERPOLATE, color(), exp(ExportTarget.Null, 0, [], 0)] }],
    ["export", "mask bit 0 clear", { fragment: [INTERPOLATE, color(Done | Vm, 2)] }],
    ["export", "compr with a 32-bit format", { fragment: [INTERPOLATE, color(Done | Vm | Compr)] }],
    ["export", "a discard that is not enabled", { fragment: [INTERPOLATE, setExec(1), color()] }],
    ["export", "no depth export where one is announced", { DB_SHADER_CONTROL: 1 }],
    ["interpolation", "something else in m0", { fragment: [UNLIMITED_LDS, INTERPOLATE.slice(1), color()] }],
    ["interpolation", "an interpolant past the count", { SPI_PS_IN_CONTROL: 0 }],
    [
      "interpolation",
      "a flat read of a smooth input",
      { fragment: [INTERPOLATE, op(M.v_interp_mov_f32, [v(2)], { format: InterpolationParameter.P0 }), color()] },
    ],
    ["register-value", "no barycentrics", { SPI_PS_INPUT_ENA: 0 }],
    ["register-value", "a position count at odds with PA_CL_VS_OUT_CNTL", { SPI_SHADER_POS_FORMAT: 0x44 }],
    ["register-value", "a gap in the colour formats", { SPI_SHADER_COL_FORMAT: 0x909 }],
  ])("%s: %s", (expected, _, options) => {
    expect(outcome(() => paint(options))).toBe(expected);
  });
});
