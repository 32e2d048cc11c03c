// Instruction selection: one walk over Lane IR.
import type { Value } from "../../ir/code.ts";
import type { Divergence } from "../../lane/divergence.ts";
import { isControl, LaneOp, Type } from "../../lane/ops.ts";
import type { LaneShader } from "../../lane/shader.ts";
import type { Operand } from "../../machine/program.ts";
import { Modifier } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { State } from "../machine.ts";
import type { Ir3Output } from "../program.ts";
import type { StageContext } from "../stage.ts";
import { selectChoice, selectCondition } from "./conditions.ts";
import { ControlFlow } from "./control.ts";
import { selectCrossLane } from "./cross-lane.ts";
import { selectHandle } from "./descriptors.ts";
import { canSaturate, feedsMultiplyAdd, selectFloat } from "./float.ts";
import { selectImage, selectSize } from "./images.ts";
import { feedsIntegerMultiplyAdd, selectInteger } from "./integer.ts";
import { selectAtomic, selectBarrier, selectLoad, selectStore } from "./memory.ts";
import type { Needs } from "./needs.ts";
import { selectScan } from "./scans.ts";
import { Selection } from "./selection.ts";
import { selectOutputs, selectSystemValue, selectVarying } from "./stage-io.ts";

export interface Selected {
  selection: Selection;
  outputs: Ir3Output[];
}

export function selectInstructions(
  shader: LaneShader,
  context: StageContext,
  divergence: Divergence,
  needs: Needs,
): Selected {
  const s = new Selection(shader, context, divergence, compute);
  const control = new ControlFlow(s);
  const { code, order } = shader;
  s.origin = shader.origin;
  if (shader.stage === "vertex") s.inputs.declareAttributes(shader);
  if (needs.asksForHelpers) control.trackHelpers();
  const exports: Value[] = [];
  for (let i = 0; i < order.length; i++) {
    const inst = order[i];
    const op = code.opcode(inst);
    s.origin = code.origin(inst);
    if (i === needs.helpersStop) stopHelpers(s);
    if (op >= LaneOp.FEq && op < LaneOp.System) checkFloats(s, inst, op);
    if (isControl(op)) control.select(i, op);
    else if (op === LaneOp.Export) exports.push(inst);
    else if (op === LaneOp.IsHelper) s.define(inst, control.isHelper());
    else if (!waitsForReader(s, inst, op)) s.define(inst, compute(s, inst));
  }
  const outputs = selectOutputs(s, exports);
  control.finish();
  return { selection: s, outputs };
}

function stopHelpers(s: Selection): void {
  const step = s.emit(M.nop);
  step.modifiers = Modifier.Eq;
  step.writes = State.Helpers;
}

function checkFloats(s: Selection, inst: Value, op: LaneOp): void {
  const { code } = s;
  if (code.type(inst) === Type.Pair || code.type(code.operand(inst, 0)) === Type.Pair)
    s.refuse(inst, "double precision");
  if (op === LaneOp.FNeg || op === LaneOp.FAbs) return;
  const { keepDenormals32, towardZero32 } = s.shader.floatMode;
  if (keepDenormals32) s.refuse(inst, "keeping 32-bit denormals, which DenormPreserve asks for");
  if (towardZero32) s.refuse(inst, "rounding 32-bit results toward zero, which RoundingModeRTZ asks for");
}

/** Whether the value is computed only when a reader asks, since most readers fold it in. */
function waitsForReader(s: Selection, inst: Value, op: LaneOp): boolean {
  switch (op) {
    case LaneOp.Phi:
    case LaneOp.Vec:
    case LaneOp.FNeg:
    case LaneOp.FAbs:
    case LaneOp.Handle:
    case LaneOp.Descriptor:
      return true;
    case LaneOp.IMul:
      return feedsIntegerMultiplyAdd(s, inst);
    default:
      if (!canSaturate(op)) return false;
      return (
        (op === LaneOp.FMul && feedsMultiplyAdd(s, inst)) || s.code.opcode(s.uses.soleUser(inst)) === LaneOp.FSaturate
      );
  }
}

/** Emits the instruction. Returns its result, or ABSENT if it has none or a scattered one. */
function compute(s: Selection, inst: Value): Operand {
  const { code } = s;
  const op = code.opcode(inst);
  if (op <= LaneOp.Undef) return s.number(code.immediate(inst));
  if (op === LaneOp.Extract) return s.word(code.operand(inst, 0), code.immediate(inst));
  if (op === LaneOp.Select) return selectChoice(s, inst);
  if (op < LaneOp.System) {
    if (code.type(inst) === Type.Bool) return selectCondition(s, inst, op);
    return op < LaneOp.FAdd ? selectInteger(s, inst, op) : selectFloat(s, inst, op);
  }
  switch (op) {
    case LaneOp.System:
      return selectSystemValue(s, code.immediate(inst));
    case LaneOp.Attribute:
      return s.inputs.attribute(code.immediate(inst));
    case LaneOp.Interpolate:
    case LaneOp.FlatInput:
      return selectVarying(s, inst);
    case LaneOp.Handle:
      return selectHandle(s, inst);
    case LaneOp.BufferSize:
      return selectSize(s, inst);
    case LaneOp.Load:
      return selectLoad(s, inst);
    case LaneOp.Store:
      return selectStore(s, inst);
    case LaneOp.Atomic:
      return selectAtomic(s, inst);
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
