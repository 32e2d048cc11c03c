// A handle is the low half of a descriptor's address. It is rarely computed: a descriptor is loaded straight from
// its set's pointer. Where lanes want different descriptors, a loop serves one of them at a time.
import { NONE, type Value } from "../../ir/code.ts";
import { DescriptorKind, LaneOp, Part } from "../../lane/ops.ts";
import { isDynamic } from "../../machine/descriptor-layout.ts";
import { ABSENT, File, type Operand, partOf, unitOf } from "../../machine/program.ts";
import { COMBINED_SAMPLER_OFFSET, SAMPLE_MAP_OFFSET } from "../interface/descriptor-layout.ts";
import { Generation } from "../isa/chip.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { Reg } from "../isa/registers.ts";
import { scalarLoadOf } from "../machine.ts";
import type { PlacedBinding } from "../program.ts";
import { emitEdge, fallInto } from "./edges.ts";
import type { Selection } from "./selection.ts";

interface Table {
  pointer: Operand;
  offset: number;
  stride: number;
}

function tableOf({ code, entry, input, shader }: Selection, handle: Value): Table {
  const index = code.immediate(handle);
  const part: Part = code.flags(handle);
  if (part === Part.VertexBuffer) {
    return { pointer: entry.vertexBuffers, offset: 16 * input.needs.vertexBuffers.indexOf(index), stride: 16 };
  }
  const binding = input.needs.bindings[index] as PlacedBinding;
  const isSampler = part === Part.Sampler || shader.resources[index].type === "sampler";
  const offset = binding.offset + (isSampler && binding.type === "combinedImageSampler" ? COMBINED_SAMPLER_OFFSET : 0);
  return {
    pointer: isDynamic(binding) ? entry.pushConstants : entry.sets[binding.set],
    offset,
    stride: binding.stride,
  };
}

export function selectHandle(s: Selection, handle: Value): Operand {
  const { pointer, offset, stride } = tableOf(s, handle);
  const element = s.code.operand(handle, 0);
  const fixed = s.bitsOf(element);
  const first = s.scalar(M.s_add_i32, partOf(pointer, 0), s.constant(offset + Math.imul(fixed ?? 0, stride)));
  if (fixed !== undefined) return first;
  if (!s.isScalar(handle))
    return s.vector(s.add, first, s.vector(M.v_mul_lo_u32, s.operand(element), s.constant(stride)));
  return s.scalar(M.s_add_i32, first, s.scalar(M.s_mul_i32, s.toScalar(s.operand(element)), s.constant(stride)));
}

/** What tells one of a handle's descriptors from another: the array index, or else the handle itself. */
function keyOf(s: Selection, descriptor: Value): Value {
  const handle = s.code.operand(descriptor, 0);
  return s.opcode(handle) === LaneOp.Handle ? s.code.operand(handle, 0) : handle;
}

/** `offset` is an SGPR or ABSENT. */
export function scalarLoad(
  s: Selection,
  family: M,
  words: number,
  base: Operand,
  offset: Operand,
  bytes: number,
): Operand {
  const takesBoth = s.chip.generation > Generation.Gfx6;
  const fits = (offset === ABSENT || takesBoth) && bytes >= 0 && bytes <= s.chip.maxScalarOffset;
  let total = offset;
  if (offset === ABSENT && !fits) total = s.toScalar(s.constant(bytes));
  else if (!fits && bytes !== 0) total = s.scalar(M.s_add_i32, offset, s.constant(bytes));
  const dst = s.newScalar(words);
  s.emit(scalarLoadOf(family, words), dst, base, total).imm = fits ? bytes : 0;
  return dst;
}

/** @param uniformKey An SGPR that stands in for the descriptor's key, if that is divergent. */
export function selectDescriptor(s: Selection, descriptor: Value, uniformKey = ABSENT): Operand {
  const kind: DescriptorKind = s.code.flags(descriptor);
  const handle = s.code.operand(descriptor, 0);
  const words = kind === DescriptorKind.Image || kind === DescriptorKind.SampleMap ? 8 : 4;
  const within = kind === DescriptorKind.SampleMap ? SAMPLE_MAP_OFFSET : 0;
  const key = keyOf(s, descriptor);
  const keyRegister = (): Operand => (uniformKey === ABSENT ? s.toScalar(s.operand(key)) : uniformKey);
  if (key === handle) {
    const pointer = s.copy(File.Scalar, [keyRegister(), s.constant(s.input.addressHigh)]);
    return scalarLoad(s, M.s_load_dword, words, pointer, ABSENT, within);
  }
  const { pointer, offset, stride } = tableOf(s, handle);
  const fixed = s.bitsOf(key);
  const scaled = fixed === undefined ? s.scalar(M.s_mul_i32, keyRegister(), s.constant(stride)) : ABSENT;
  return scalarLoad(s, M.s_load_dword, words, pointer, scaled, (offset + within + Math.imul(fixed ?? 0, stride)) | 0);
}

export function needsLoop(s: Selection, first: Value, second = NONE): boolean {
  return s.isDivergent(first) || s.isDivergent(second);
}

/**
 * Runs `use` with the descriptors in SGPRs. It may run under part of EXEC and more than once, so its vector operands
 * must be ready beforehand, and it must write its result with one instruction.
 */
export function withDescriptors(
  s: Selection,
  first: Value,
  second: Value,
  use: (first: Operand, second: Operand) => void,
): void {
  const descriptors = second === NONE ? [first] : [first, second];
  const operands = descriptors.map((descriptor) => (s.isDivergent(descriptor) ? ABSENT : s.operand(descriptor)));
  if (!needsLoop(s, first, second)) {
    use(operands[0], operands[1] ?? ABSENT);
    return;
  }
  const keys = new Map<Value, Operand>();
  for (const descriptor of descriptors) {
    if (s.isDivergent(descriptor)) keys.set(keyOf(s, descriptor), s.vgpr(keyOf(s, descriptor)));
  }
  const all = s.onMasks(M.s_mov_b64, Reg.Exec);
  const loop = s.program.newLabel();
  fallInto(s, loop);
  let served = ABSENT;
  for (const [key, lanes] of keys) {
    const chosen = s.toScalar(lanes);
    const same = s.vector(M.v_cmp_eq_u32, chosen, lanes);
    served = served === ABSENT ? same : s.onMasks(M.s_and_b64, served, same);
    keys.set(key, chosen);
  }
  const waiting = s.onMasks(M.s_and_saveexec_b64, served);
  descriptors.forEach((descriptor, n) => {
    if (operands[n] === ABSENT) operands[n] = selectDescriptor(s, descriptor, keys.get(keyOf(s, descriptor)));
  });
  use(operands[0], operands[1] ?? ABSENT);
  s.emitOnMasks(M.s_andn2_b64, Reg.Exec, waiting, Reg.Exec);
  emitEdge(s, loop, loop, M.s_cbranch_execnz);
  s.emitOnMasks(M.s_mov_b64, Reg.Exec, all);
  s.newStretch();
}

/** A copy that stays in registers, for an operand that is read in lanes that are switched off. */
export function pinnedCopy(s: Selection, run: Operand): Operand {
  const copy = s.copy(File.Vector, s.split(run));
  s.program.pinned.add(unitOf(copy));
  return copy;
}

/** A word that scalar code works out from a descriptor. */
export function fromDescriptor(s: Selection, descriptor: Value, derive: (words: Operand) => Operand): Operand {
  if (!s.isDivergent(descriptor)) return derive(s.operand(descriptor));
  const dst = s.newVector();
  withDescriptors(s, descriptor, NONE, (words) => s.emit(M.v_mov_b32, dst, derive(words)));
  return dst;
}
