import { expect, test } from "vitest";
import { CHIPS, GFX600, GFX1030 } from "../../src/amd/isa/chip.ts";
import { encode } from "../../src/amd/isa/encode.ts";
import { Instruction } from "../../src/amd/isa/instruction.ts";
import { Mnemonic as M } from "../../src/amd/isa/mnemonic.ts";
import { Reg } from "../../src/amd/isa/registers.ts";
import { waitImmediate } from "../../src/amd/isa/wait-counts.ts";
import { estimateCycles } from "../support/cycles.ts";

const v = (n) => Reg.V0 + n;
const op = (mnemonic, operands = [], imm = 0) => Object.assign(new Instruction().reset(mnemonic, ...operands), { imm });
const load = (n) => op(M.buffer_load_dword, [v(n), Reg.None, 0, Reg.Zero]);
const not = (to, from) => op(M.v_not_b32, [v(to), v(from)]);

function estimate(chip, ...instructions) {
  const words = new Int32Array(64);
  const end = instructions.reduce((at, inst) => encode(chip, inst, words, at), 0);
  return estimateCycles(chip, new Uint8Array(words.buffer, 0, 4 * end));
}

test.each(CHIPS)("loads that wait for each other take twice as long on $name", (chip) => {
  const wait = op(M.s_waitcnt, [], waitImmediate(chip, 0, 99, 99));
  const serial = estimate(chip, load(0), wait, load(1), wait);
  const together = estimate(chip, load(0), load(1), wait, wait);
  expect(serial.issueCycles).toBe(together.issueCycles);
  expect(serial.cycles / together.cycles).toBeCloseTo(2, 1);
});

test("a dependent instruction stalls on RDNA alone", () => {
  expect(estimate(GFX600, not(1, 0), not(2, 1))).toEqual({ cycles: 8, issueCycles: 8 });
  expect(estimate(GFX1030, not(1, 0), not(2, 1))).toEqual({ cycles: 8, issueCycles: 4 });
  expect(estimate(GFX1030, not(1, 0), not(2, 0))).toEqual({ cycles: 4, issueCycles: 4 });
});

test("a loop counts eight times", () => {
  expect(estimate(GFX600, not(1, 0), not(2, 1), op(M.s_cbranch_scc1, [], -2), not(3, 2)).cycles).toBe(4 + 8 * 8 + 4);
});
