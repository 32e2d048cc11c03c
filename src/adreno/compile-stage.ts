import type { Value } from "../ir/code.ts";
import { Divergence, Spread, type SpreadRule } from "../lane/divergence.ts";
import { isUniformSystemValue, LaneOp, Space, spaceOf } from "../lane/ops.ts";
import { firstControlWithoutHelpers } from "../lane/quads.ts";
import { entryPointError, type LaneShader } from "../lane/shader.ts";
import { sinkToUses } from "../lane/sink.ts";
import { widenLoads } from "../lane/widen-loads.ts";
import { widenStores } from "../lane/widen-stores.ts";
import { assignRegisters } from "../machine/registers.ts";
import { schedule } from "../machine/schedule.ts";
import { mapSource } from "../machine/source-map.ts";
import { Trace } from "../machine/trace.ts";
import { MAX_REGISTERS, REGISTERS_PER_PAIR, WAVE_SIZE } from "./capabilities.ts";
import { assemble } from "./finish/assemble.ts";
import { Expander } from "./finish/expand.ts";
import { Frame } from "./finish/frame.ts";
import { resolveHazards } from "./finish/hazards.ts";
import { isShared } from "./isa/operands.ts";
import { ADRENO_TIMING, AdrenoTarget, FULL, HALF, MAX_PRIVATE_BYTES, SPILL_REGISTERS } from "./machine.ts";
import { profileCode } from "./profile.ts";
import { Needs } from "./select/needs.ts";
import { type Selected, selectInstructions } from "./select/select.ts";
import { openGatheredRuns, tidy } from "./select/tidy.ts";
import type { CompiledCode, StageContext } from "./stage.ts";

/** In vec4 registers: what each wave may take without keeping another from running. */
const FREE_REGISTERS = 12;
/** Words that the schedule leaves unused, since gathered runs are held before they are written. */
const HEADROOM = 8;

/** From Lane IR to machine code. */
export function compileStage(shader: LaneShader, context: StageContext): CompiledCode {
  const divergence = new Divergence(shader, spreadRule(shader), firstControlWithoutHelpers(shader));
  widenStores(shader, divergence, () => 4);
  sinkToUses(shader);
  widenLoads(shader, divergence, {
    widest: (load) => (context.constants.promoted(load) >= 0 ? 1 : 4),
    // Selection leaves out the words after the last that is read.
    readableEnd: () => 2 ** 31,
  });
  const needs = new Needs(shader);
  const variableBytes = needs.privateMemory ? shader.scratchBytes : 0;
  checkPrivateMemory(shader, variableBytes);
  const selected = selectInstructions(shader, context, divergence, needs);
  const { selection, outputs } = selected;
  const { program, inputs } = selection;
  const words = registerLimit(shader, needs, selected, context.maxRegisters);
  tidy(selection);
  schedule(program, ADRENO_TIMING, 4 * FREE_REGISTERS - HEADROOM, words - HEADROOM);
  openGatheredRuns(selection);

  const trace = context.sourceMap ? new Trace(program) : undefined;
  const assignment = assignRegisters(program, new AdrenoTarget(words), trace);
  if (typeof assignment === "number")
    throw entryPointError(shader, "limit/registers", `does not fit ${words / 4} registers, even with spilling`);
  const frame = new Frame(assignment, variableBytes);
  checkPrivateMemory(shader, frame.privateBytes);
  const expander = new Expander(program, assignment, frame);
  expander.run(trace);
  for (const input of inputs.records)
    if (!input.half && !isShared(input.register_id)) input.register_id += frame.starts[FULL];
  for (let n = 0; n < outputs.length; n++) outputs[n].register_id = expander.outputRegisters[n];
  const guardsCopies = expander.labelCount > program.labels.length && divergence.mostWaiting > 0;
  const code = assemble(resolveHazards(expander.output, expander.labelCount), trace);
  return {
    code,
    sourceMap: trace && mapSource(shader.module, trace.finish(), profileCode(code), ["half", "full"]),
    inputs: inputs.records,
    outputs,
    maxFullRegister: (frame.words - 1) >> 2,
    maxHalfRegister: (frame.halves - 1) >> 2,
    branchStack: divergence.mostWaiting + +(selection.hasOwnBranches || guardsCopies),
    privateBytes: frame.privateBytes,
    spilled: assignment.spilled[FULL] + assignment.spilled[HALF],
    needFullQuad: needs.fullQuads,
    needPixelLod: needs.fullQuads && needs.derivatives,
    discards: needs.discards,
    writesMemory: needs.writesMemory,
  };
}

/** There is no scalar code here, so only whether lanes can differ matters. */
function spreadRule({ code }: LaneShader): SpreadRule {
  return (inst: Value, operands: Spread): Spread => {
    const op = code.opcode(inst);
    if (op < LaneOp.System || (op >= LaneOp.Handle && op <= LaneOp.BufferSize)) return operands;
    if (op === LaneOp.Load) return spaceOf(code.flags(inst)) === Space.Scratch ? Spread.Divergent : operands;
    if (op >= LaneOp.Ballot && op <= LaneOp.ReadLane) return Spread.Scalar;
    return op === LaneOp.System && isUniformSystemValue(code.immediate(inst)) ? Spread.Scalar : Spread.Divergent;
  };
}

/** In words. The inputs and the outputs must each be in registers all at once, whatever was asked for. */
function registerLimit(
  shader: LaneShader,
  needs: Needs,
  { selection, outputs }: Selected,
  asked = MAX_REGISTERS,
): number {
  const [x, y, z] = shader.workgroupSize;
  // Waves that wait for one another must all be resident.
  const pairs = needs.waitsForWorkgroup ? Math.ceil((x * y * z) / (2 * WAVE_SIZE)) : 1;
  const atEnds = Math.max(selection.inputs.counts[FULL], 4 * outputs.length) + SPILL_REGISTERS + HEADROOM;
  return 4 * Math.min(MAX_REGISTERS, Math.floor(REGISTERS_PER_PAIR / pairs), Math.max(asked, Math.ceil(atEnds / 3)));
}

function checkPrivateMemory(shader: LaneShader, bytes: number): void {
  if (bytes <= MAX_PRIVATE_BYTES) return;
  throw entryPointError(
    shader,
    "limit/scratch",
    `needs ${bytes} bytes for each invocation, and a740 has ${MAX_PRIVATE_BYTES}`,
  );
}
