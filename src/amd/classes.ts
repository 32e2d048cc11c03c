import { Format } from "./isa/formats.ts";
import { Mnemonic as M } from "./isa/mnemonic.ts";
import { Trait } from "./isa/row.ts";
import { formatOf, traitsOf, Unit, unitOf } from "./isa/table.ts";

/** Each instruction is of one. */
export const AMD_CLASSES = [
  "vectorAlu",
  "scalarAlu",
  "vectorMemory",
  "scalarMemory",
  "localMemory",
  "interpolations",
  "exports",
  "branches",
  "waits",
  "nops",
  "control",
] as const;

export type AmdClass = (typeof AMD_CLASSES)[number];

const BY_UNIT: Record<Unit, AmdClass> = {
  [Unit.ScalarAlu]: "scalarAlu",
  [Unit.Control]: "control",
  [Unit.ScalarMemory]: "scalarMemory",
  [Unit.VectorAlu]: "vectorAlu",
  [Unit.Interpolator]: "interpolations",
  [Unit.Lds]: "localMemory",
  [Unit.VectorMemory]: "vectorMemory",
  [Unit.Export]: "exports",
};

export function classOf(mnemonic: M): AmdClass {
  switch (mnemonic) {
    case M.s_waitcnt:
    case M.s_waitcnt_vscnt:
    case M.s_waitcnt_depctr:
    case M.s_delay_alu:
      return "waits";
    case M.s_nop:
    case M.v_nop:
      return "nops";
    default:
      if (formatOf(mnemonic) === Format.VINTERP) return "interpolations";
      return traitsOf(mnemonic) & Trait.Branch ? "branches" : BY_UNIT[unitOf(mnemonic)];
  }
}
