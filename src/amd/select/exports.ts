import { NONE, type Value } from "../../ir/code.ts";
import { Barrier } from "../../lane/ops.ts";
import { ABSENT, type Operand, unitOf } from "../../machine/program.ts";
import { isParameter } from "../interface/exports.ts";
import { Feature, Generation, hasFeature } from "../isa/chip.ts";
import { ExportTarget } from "../isa/formats.ts";
import { Modifier } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { Reg } from "../isa/registers.ts";
import { AmdPseudo } from "../machine.ts";
import { swizzleXor } from "./cross-lane.ts";
import { storeParameters } from "./primitive-stage.ts";
import type { Selection } from "./selection.ts";

const CHANNELS = [0, 1, 2, 3];
const EVEN_LANES = 0x55555555;

/** Moves all that a run of exports needs into VGPRs first, since overwriting an export's source means waiting for it. */
export function selectExports(s: Selection, given: readonly Value[]): void {
  const { code } = s;
  const exports = s.shader.stage === "vertex" ? afterVertexStores(s, given) : given;
  const sources = exports.map((inst) =>
    CHANNELS.map((channel) => (code.operand(inst, channel) === NONE ? ABSENT : s.vgpr(code.operand(inst, channel)))),
  );
  const dual = exports.findIndex((inst) => code.immediate(inst) === ExportTarget.DualSource);
  if (dual >= 0) interleaveSources(s, sources[dual], sources[dual + 1]);
  exports.forEach((inst, n) => {
    const [x, y, z, w] = sources[n];
    s.origin = code.origin(inst);
    const emitted = s.emit(M.exp, ABSENT, x, y, z, w);
    const isPacked = (code.flags(inst) & Modifier.Compr) !== 0;
    emitted.imm = code.immediate(inst);
    emitted.modifiers = code.flags(inst);
    emitted.mask = sources[n].reduce(
      (mask, source, i) => (source === ABSENT ? mask : mask | (isPacked ? 3 << (2 * i) : 1 << i)),
      0,
    );
  });
}

/**
 * From GFX10, fragments may start once the last position is out, unless parameter exports hold them back. So whatever
 * the shader stores must be in memory by then, GFX11's parameters included. Returns what is left to export.
 */
function afterVertexStores(s: Selection, exports: readonly Value[]): readonly Value[] {
  const { code, chip } = s;
  if (chip.generation < Generation.Gfx10) return exports;
  const positions = exports.filter((inst) => !isParameter(code, inst));
  const hasParameters = positions.length < exports.length;
  if (hasParameters && !hasFeature(chip, Feature.PrimitiveStage)) return exports;
  if (hasParameters || s.input.needs.writesMemory) s.emit(AmdPseudo.Fence).imm = Barrier.Device;
  return positions;
}

/** For GFX11, which has no exports for them. */
export function selectParameterStores(s: Selection, exports: readonly Value[]): void {
  const { code } = s;
  const parameters: Operand[][] = [];
  for (const inst of exports) {
    if (!isParameter(code, inst)) continue;
    parameters[code.immediate(inst) - ExportTarget.Parameter] = CHANNELS.map((channel) =>
      code.operand(inst, channel) === NONE ? ABSENT : s.source(inst, channel),
    );
  }
  storeParameters(s, parameters);
}

/**
 * GFX11 takes both blend sources of the even pixels in one export, and those of the odd pixels in the next, each pair
 * in two neighbouring lanes. A neighbour may be switched off, so the results must stay in their registers.
 */
function interleaveSources(s: Selection, first: Operand[], second: Operand[]): void {
  const pixels = s.onMasks(M.s_mov_b64, Reg.Exec);
  s.emitOnMasks(M.s_wqm_b64, Reg.Exec, Reg.Exec);
  const even = s.copy(s.program.fileOf(pixels), new Array(s.chip.maskWords).fill(s.constant(EVEN_LANES)));
  const choose = (inEvenLanes: Operand, inOddLanes: Operand): Operand => {
    const dst = s.newVector();
    s.emit(M.v_cndmask_b32, dst, inOddLanes, inEvenLanes, even);
    s.program.pinned.add(unitOf(dst));
    return dst;
  };
  for (const channel of CHANNELS) {
    const [a, b] = [first[channel], second[channel]];
    if (a === ABSENT) continue;
    first[channel] = choose(a, swizzleXor(s, b, 1));
    second[channel] = choose(swizzleXor(s, a, 1), b);
  }
  s.emitOnMasks(M.s_mov_b64, Reg.Exec, pixels);
}
