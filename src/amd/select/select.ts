// Instruction selection: one walk over the scheduled Lane IR.
import { NONE, type Value } from "../../ir/code.ts";
import { Barrier, isControl, LaneOp, Space, spaceOf, Type } from "../../lane/ops.ts";
import { endOfHelpers } from "../../lane/quads.ts";
import { ABSENT, type Operand, partOf } from "../../machine/program.ts";
import { isParameter } from "../interface/exports.ts";
import { Generation } from "../isa/chip.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { type AmdMachineProgram, AmdPseudo } from "../machine.ts";
import { joinsReader } from "./combine.ts";
import { computeMask, isComparison, selectChoice } from "./conditions.ts";
import { ControlFlow } from "./control.ts";
import { selectCrossLane } from "./cross-lane.ts";
import { fromDescriptor, selectDescriptor, selectHandle } from "./descriptors.ts";
import { selectExports, selectParameterStores } from "./exports.ts";
import { feedsMultiplyAdd, feedsSum, selectFloat, selectHalf } from "./float.ts";
import { isHalfOperation } from "./half.ts";
import { picksHalf } from "./half-sources.ts";
import { selectImage } from "./images.ts";
import { selectInteger } from "./integer.ts";
import { selectVarying } from "./interpolation.ts";
import { selectAtomic, selectLoad, selectStore } from "./memory.ts";
import { selectScan } from "./scans.ts";
import { Selection, type SelectionInput } from "./selection.ts";
import { selectSharedAtomic, selectSharedLoad, selectSharedStore } from "./shared-memory.ts";
import { emitPrologue, selectSystemValue } from "./stage-io.ts";

export function selectInstructions(input: SelectionInput): AmdMachineProgram {
  const s = new Selection(input, compute);
  const control = new ControlFlow(s);
  const { code, order, stage } = input.shader;
  s.origin = input.shader.origin;
  const helpersEnd = stage === "fragment" ? endOfHelpers(input.shader) : 0;
  emitPrologue(s, helpersEnd > 0);
  const exports: Value[] = [];
  const lastStore = input.args.isPrimitiveStage ? order.findLast((inst) => isParameter(code, inst)) : undefined;
  for (let i = 0; i < order.length; i++) {
    const inst = order[i];
    const op = code.opcode(inst);
    s.origin = code.origin(inst);
    if (i === helpersEnd) control.dropHelpers();
    if (isControl(op)) {
      control.select(inst, op);
      s.block++;
      continue;
    }
    const escapes = input.divergence.escapes(inst);
    if (op === LaneOp.Export) exports.push(inst);
    else if (op === LaneOp.FloatToHalf) selectHalf(s, inst, order[i + 1] ?? NONE);
    else if (op !== LaneOp.Phi && !waitsForReader(s, inst, op, escapes)) s.define(inst, compute(s, inst));
    if (inst === lastStore) selectParameterStores(s, exports);
    if (escapes) control.noteEscape(inst);
  }
  selectExports(s, exports);
  control.finish();
  return s.program;
}

function waitsForReader(s: Selection, inst: Value, op: LaneOp, escapes: boolean): boolean {
  if (s.computesHalves && !escapes && op < LaneOp.System) {
    const user = s.code.opcode(s.uses.soleUser(inst));
    s.hasWaitingHalves ||= op === LaneOp.HalfToFloat;
    if (op === LaneOp.HalfToFloat || (user === LaneOp.HalfToFloat && picksHalf(s, inst))) return true;
    if (user === LaneOp.FloatToHalf && isHalfOperation(s, inst)) return true;
  }
  switch (op) {
    case LaneOp.Vec:
    case LaneOp.FNeg:
    case LaneOp.FAbs:
    case LaneOp.Handle:
      return true;
    case LaneOp.Descriptor:
      return s.isDivergent(inst);
    case LaneOp.Not:
      return s.code.type(inst) === Type.Bool;
    case LaneOp.FMul:
      return !escapes && feedsMultiplyAdd(s, inst);
    case LaneOp.QuadSwizzle:
      return !escapes && feedsSum(s, inst);
    case LaneOp.FMin:
    case LaneOp.FMax:
      return !escapes && joinsReader(s, inst);
    default:
      if (op >= LaneOp.IAdd && op <= LaneOp.Shl) return !escapes && joinsReader(s, inst);
      return isComparison(op) && (s.isScalar(inst) || s.uses.soleUser(inst) !== NONE);
  }
}

/** Emits the instruction. Returns its result, or ABSENT if it has none or a scattered one. */
function compute(s: Selection, inst: Value): Operand {
  const { code } = s;
  const op = s.opcode(inst);
  const type = code.type(inst);
  if (op <= LaneOp.Undef)
    return type === Type.Bool ? s.constant(-code.immediate(inst)) : s.constant(code.immediate(inst));
  if (type === Type.Bool && op < LaneOp.System) return computeMask(s, inst);
  if (op === LaneOp.Extract) return s.word(code.operand(inst, 0), code.immediate(inst));
  if (op === LaneOp.Select) return selectChoice(s, inst);
  if (op >= LaneOp.IAdd && op < LaneOp.System)
    return op < LaneOp.FAdd ? selectInteger(s, inst, op) : selectFloat(s, inst, op);
  const isShared = op >= LaneOp.Load && op <= LaneOp.Atomic && spaceOf(code.flags(inst)) === Space.Shared;
  switch (op) {
    case LaneOp.System:
      return selectSystemValue(s, code.immediate(inst));
    case LaneOp.Interpolate:
    case LaneOp.FlatInput:
      return selectVarying(s, inst);
    case LaneOp.Handle:
      return selectHandle(s, inst);
    case LaneOp.Descriptor:
      return selectDescriptor(s, inst);
    case LaneOp.BufferSize:
      return fromDescriptor(s, code.operand(inst, 0), (words) => partOf(words, 2));
    case LaneOp.Load:
      return isShared ? selectSharedLoad(s, inst) : selectLoad(s, inst);
    case LaneOp.Store:
      (isShared ? selectSharedStore : selectStore)(s, inst);
      return ABSENT;
    case LaneOp.Atomic:
      return isShared ? selectSharedAtomic(s, inst) : selectAtomic(s, inst);
    case LaneOp.Image:
      return selectImage(s, inst);
    case LaneOp.Scan:
      return selectScan(s, inst);
    case LaneOp.Barrier:
      return selectBarrier(s, code.immediate(inst));
    default:
      return selectCrossLane(s, inst, op);
  }
}

function selectBarrier(s: Selection, kinds: number): Operand {
  const [x, y, z] = s.shader.workgroupSize;
  const hasOtherWaves = x * y * z > s.chip.waveSize;
  // One wave's accesses to shared memory happen in order anyway.
  s.emit(AmdPseudo.Fence).imm = hasOtherWaves ? kinds : kinds & Barrier.Device;
  if (!(kinds & Barrier.Execution && hasOtherWaves)) return ABSENT;
  s.emit(M.s_barrier);
  // From GFX10 the group's other waves may run on a second compute unit, whose stores do not reach this one's cache.
  if (s.input.needs.ordersDeviceMemory && s.chip.generation >= Generation.Gfx10) s.emit(M.buffer_gl0_inv);
  return ABSENT;
}
