import { simulatorStop } from "../../job/stop.ts";
import type { Instruction } from "../isa/instruction.ts";
import type { Wave } from "./wave.ts";

export type Action = (wave: Wave, inst: Instruction) => void;

/** A decoded instruction. */
export interface Step {
  /** Counted in instructions from the start of the code. */
  index: number;
  inst: Instruction;
  category: number;
  traits: number;
  isScalar: boolean;
  /** The delay slots that it fills. */
  slots: number;
  /** Whether a branch leads here. */
  isTarget: boolean;
  action: Action;
}

export type StopKind =
  | "missing-sync"
  | "missing-delay"
  | "missing-join"
  | "operands"
  | "branch-stack"
  | "register-count"
  | "constants"
  | "local-range"
  | "private-range"
  | "unmapped-address"
  | "misaligned-address"
  | "descriptor"
  | "interpolation"
  | "step-limit"
  | "unsupported";

export const stopped = simulatorStop<StopKind>;
