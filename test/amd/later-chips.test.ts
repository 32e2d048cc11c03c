// Each wait and hazard of the later chips: the simulator stops bare code, and accepts what our last passes make of it.
import { describe, expect, test } from "vitest";
import { assemble } from "../../src/amd/finish/assemble.ts";
import { finishInstructions } from "../../src/amd/finish/finish.ts";
import { GFX900, GFX1030, GFX1100 } from "../../src/amd/isa/chip.ts";
import { DPP8 } from "../../src/amd/isa/formats.ts";
import { Instruction, Modifier, OpSel } from "../../src/amd/isa/instruction.ts";
import { Mnemonic as M } from "../../src/amd/isa/mnemonic.ts";
import { DppControl, dppImmediate, SdwaSelect, SdwaUnused, sdwaImmediate } from "../../src/amd/isa/operand-controls.ts";
import { inlineConstant as int, Reg } from "../../src/amd/isa/registers.ts";
import { waitImmediate } from "../../src/amd/isa/wait-counts.ts";
import { Pseudo } from "../../src/machine/program.ts";
import { simulatePrograms } from "../support/aco-run.ts";

/** Added to a source's `SdwaSelect`. */
const SDWA_SIGNED = 8;

const { None, Vcc, Exec, Literal } = Reg;
const v = (n) => Reg.V0 + n;
const op = (mnemonic, operands = [], fields = {}) =>
  Object.assign(new Instruction().reset(mnemonic, ...operands), fields);
const not = (to, from) => op(M.v_not_b32, [v(to), v(from)]);
const set = (to, literal) => op(M.v_mov_b32, [v(to), Literal], { literal });
const dpp = (to, from, imm) => op(M.v_mov_b32, [v(to), v(from)], { modifiers: Modifier.Dpp, imm });
const access = (mnemonic, dst, data) => op(mnemonic, [dst, v(1), 4, int(0), data], { modifiers: Modifier.Offen });
const label = (imm) => op(Pseudo.Label, [], { imm });

/** Four threads run the body, with the buffer in s[4:7] and four times their number in v1, and store v2. */
function run(chip, body, isFinished) {
  const prologue = [
    op(M.s_mov_b32, [3, int(0)]),
    op(M.s_load_dwordx4, [4, 2]),
    op(M.v_lshlrev_b32, [v(1), int(2), v(0)]),
    ...[2, 3, 4, 5].map((n) => op(M.v_mov_b32, [v(n), v(0)])),
    op(M.s_nop, [], { imm: 7 }),
    op(M.s_waitcnt, [], { imm: waitImmediate(chip, 0, 0, 0) }),
  ];
  const bare = [...prologue, ...body(), access(M.buffer_store_dword, None, v(2)), op(M.s_endpgm)];
  const { code, codeBytes } = assemble(
    chip,
    isFinished ? finishInstructions(chip, bare, new Set(), false) : bare,
    1,
    [],
  );
  const program = {
    stage: "compute",
    target: chip.name,
    waveSize: chip.waveSize,
    code,
    stats: { codeBytes },
    arguments: { sgprs: [{ kind: "descriptorSet", set: 0, sgpr: 2 }], vgprs: [] },
    registers: {
      PGM_RSRC1: 0x2c0083,
      PGM_RSRC2: 3 << 1,
      COMPUTE_NUM_THREAD_X: 4,
      COMPUTE_NUM_THREAD_Y: 1,
      COMPUTE_NUM_THREAD_Z: 1,
    },
    addressHigh: 0,
    descriptors: [{ set: 0, binding: 0, type: "storageBuffer", count: 1, offset: 0, stride: 16 }],
    pushConstantBytes: 0,
  };
  return simulatePrograms([program], { buffers: { io: { set: 0, binding: 0, size: 64 } } }).buffers.io.u32.slice(0, 4);
}

const compare = (mnemonic, dst) => op(mnemonic, [dst, v(0), v(0)]);
const skip = () => [op(M.s_branch, [], { imm: 0 }), not(5, 5), label(0)];

describe.each([
  ["DPP after a write", GFX900, "1 of 2 wait states", () => [not(3, 0), not(4, 0), dpp(2, 3, dppImmediate(0))]],
  [
    "DPP after a compare into EXEC",
    GFX900,
    "0 of 5 wait states",
    () => [compare(M.v_cmpx_eq_u32, Vcc), dpp(2, 0, dppImmediate(0))],
  ],
  [
    "a division step after a compare",
    GFX900,
    "1 of 4 wait states",
    () => [compare(M.v_cmp_eq_u32, Vcc), ...skip(), op(M.v_div_fmas_f32, [v(2), v(0), v(0), v(0)])],
  ],
  [
    "a write to a wide store's data",
    GFX900,
    "0 of 1 wait states",
    () => [access(M.buffer_store_dwordx4, None, v(2)), not(4, 0)],
  ],
  [
    "a load with 20 behind it",
    GFX1030,
    "vmcnt(20)",
    () => [2, ...Array(20).fill(6)].map((n) => access(M.buffer_load_dword, v(n), None)),
  ],
  [
    "a load with a store behind it",
    GFX1030,
    "vmcnt(0)",
    () => [access(M.buffer_load_dword, v(2), None), access(M.buffer_store_dword, None, v(3))],
  ],
  [
    "a write to other lanes than a load's",
    GFX1100,
    "vmcnt(0)",
    () => [
      op(M.s_mov_b64, [Exec, int(1)]),
      access(M.buffer_load_dword, v(3), None),
      op(M.s_mov_b64, [Exec, int(2)]),
      not(3, 0),
    ],
  ],
  [
    "a transcendental result",
    GFX1100,
    "0x0fff",
    () => [op(M.v_rcp_f32, [v(3), v(0)]), ...skip(), ...Array.from({ length: 5 }, () => not(4, 0)), not(2, 3)],
  ],
  [
    "sources from both sides of a write to EXEC",
    GFX1100,
    "0x0fff",
    () => [not(3, 0), op(M.s_mov_b64, [Exec, int(3)]), not(4, 0), op(M.v_and_b32, [v(2), v(3), v(4)])],
  ],
  [
    "an overwritten lane mask",
    GFX1100,
    "0xfffe",
    () => [
      compare(M.v_cmp_eq_u32, Vcc),
      op(M.v_cndmask_b32, [v(2), v(0), v(1), Vcc]),
      ...skip(),
      op(M.s_mov_b64, [Vcc, int(1)]),
      op(M.s_not_b64, [8, Vcc]),
    ],
  ],
  [
    "a permute after a compare into EXEC",
    GFX1100,
    "in between",
    () => [compare(M.v_cmpx_eq_u32, Exec), op(M.v_permlane16_b32, [v(2), v(0), int(0), int(0)])],
  ],
])("%s", (_, chip, need, body) => {
  test(`stops ${chip.name} as it is`, () => expect(() => run(chip, body, false)).toThrow(need));
  test("runs once finished", () => expect(run(chip, body, true)).toHaveLength(4));
});

const all = (word) => Array(4).fill(word >>> 0);
const [ONE, TWO, THREE] = [0x3c00, 0x4000, 0x4200];

test.each([
  [
    "a row shift that keeps its first lane",
    GFX900,
    () => [set(2, 99), dpp(2, 1, dppImmediate(DppControl.RowShiftRight + 1, false))],
    [99, 0, 4, 8],
  ],
  [
    "a row shift from lanes that are off",
    GFX1030,
    () => [dpp(2, 1, dppImmediate(DppControl.RowShiftLeft + 2))],
    [8, 12, 0, 0],
  ],
  [
    "eight-lane DPP",
    GFX1100,
    () => [op(M.v_mov_b32, [v(2), v(1)], { modifiers: Modifier.Dpp8, imm: 0o0123 << DPP8.lanes })],
    [12, 8, 4, 0],
  ],
  [
    "SDWA",
    GFX900,
    () => [
      set(2, 0x1111fe22),
      op(M.v_add_nc_u32, [v(2), v(2), int(1)], {
        modifiers: Modifier.Sdwa,
        imm: sdwaImmediate(SdwaSelect.Byte1 + SDWA_SIGNED, SdwaSelect.Dword, SdwaSelect.Word1, SdwaUnused.Preserve),
      }),
    ],
    all(0xfffffe22),
  ],
  [
    "a half that clears the other",
    GFX900,
    () => [set(2, 0x12340000 | ONE), op(M.v_add_f16, [v(2), Reg.Half + 2, v(2)])],
    all(TWO),
  ],
  [
    "a half that keeps the other",
    GFX1030,
    () => [set(2, 0x12340000 | ONE), op(M.v_add_f16, [v(2), Reg.Half + 2, v(2)])],
    all(0x12340000 | TWO),
  ],
  [
    "high halves in a short form",
    GFX1100,
    () => [set(2, (TWO << 16) | ONE), op(M.v_add_f16, [v(2), v(2), v(2)], { mask: OpSel.High0 | OpSel.HighResult })],
    all((THREE << 16) | ONE),
  ],
  [
    "packed halves, crossed and negated",
    GFX900,
    () => [
      set(2, (TWO << 16) | ONE),
      op(M.v_pk_add_f16, [v(2), v(2), v(2)], { mask: OpSel.High0 | OpSel.LowForHigh0, modifiers: Modifier.Abs0 }),
    ],
    all((ONE << 16) | THREE),
  ],
  [
    "a saturating subtraction",
    GFX1030,
    () => [op(M.v_sub_nc_u32, [v(2), v(1), int(6)], { modifiers: Modifier.E64 | Modifier.Clamp })],
    [0, 0, 2, 6],
  ],
  ["a swap", GFX900, () => [set(3, 77), op(M.v_swap_b32, [v(3), v(2)])], all(77)],
])("%s", (_, chip, body, expected) => {
  expect(run(chip, body, true)).toEqual(expected);
});
