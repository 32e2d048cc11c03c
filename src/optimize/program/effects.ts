/** What may be done with an instruction. One that is not listed is taken to read and write anything. */
import type { Value } from "../../ir/code.ts";
import { Glsl, MemoryAccess, Op, ShaderDebugInfo, StorageClass } from "../../spirv/enums.generated.ts";
import { OPCODE_LIMIT } from "../../spirv/shapes.generated.ts";
import { isAccessChain, storageOf } from "./constants.ts";
import { Flag, type Program, Trait } from "./program.ts";

/** Each allows what the ones before it do. */
export enum Freedom {
  None,
  /** Tells a debugger of a value, and keeps nothing alive. */
  Weak,
  /** May go if its result is unused. */
  Remove,
  /** May be replaced by its equal in the same block, with no effect between them. Other invocations matter to it. */
  ReuseInBlock,
  /** May be replaced by an equal that dominates it. */
  Reuse,
  /** May run where it would not have. */
  Speculate,
}

/** Ranges of opcodes. A later one overrides an earlier one. */
const RANGES: readonly (readonly [Freedom, Op, Op?])[] = [
  [Freedom.Speculate, Op.VectorShuffle, Op.Transpose],
  [Freedom.Speculate, Op.ConvertFToU, Op.QuantizeToF16],
  [Freedom.Speculate, Op.Bitcast, Op.BitCount],
  [Freedom.Speculate, Op.CopyLogical],
  [Freedom.Speculate, Op.FmaKHR],
  [Freedom.Speculate, Op.SDot, Op.SUDot],
  // These have operands for which behaviour is undefined, not just the result.
  [Freedom.Reuse, Op.UDiv, Op.SDiv],
  [Freedom.Reuse, Op.UMod, Op.SMod],
  [Freedom.Reuse, Op.ConvertFToU, Op.ConvertFToS],
  [Freedom.Reuse, Op.VectorExtractDynamic, Op.VectorInsertDynamic],
  [Freedom.Reuse, Op.SDotAccSat, Op.SUDotAccSat],
  [Freedom.Reuse, Op.AccessChain, Op.ArrayLength],
  [Freedom.Reuse, Op.UntypedAccessChainKHR, Op.UntypedInBoundsAccessChainKHR],
  [Freedom.Reuse, Op.UntypedPtrAccessChainKHR, Op.UntypedArrayLengthKHR],
  [Freedom.Reuse, Op.ConvertPtrToU],
  [Freedom.Reuse, Op.ConvertUToPtr],
  [Freedom.Reuse, Op.PtrEqual, Op.PtrDiff],
  [Freedom.Reuse, Op.Image, Op.ImageQuerySamples],
  [Freedom.Reuse, Op.CompositeConstructReplicateEXT],
  [Freedom.Reuse, Op.CooperativeMatrixLengthKHR],
  [Freedom.ReuseInBlock, Op.SampledImage, Op.ImageDrefGather],
  [Freedom.ReuseInBlock, Op.ImageQueryLod],
  [Freedom.ReuseInBlock, Op.DPdx, Op.FwidthCoarse],
  [Freedom.ReuseInBlock, Op.ImageSparseSampleImplicitLod, Op.ImageSparseTexelsResident],
  [Freedom.Remove, Op.ImageTexelPointer],
  [Freedom.Remove, Op.Phi],
  [Freedom.Remove, Op.GroupNonUniformElect, Op.GroupNonUniformQuadSwap],
  [Freedom.Remove, Op.SubgroupBallotKHR, Op.SubgroupFirstInvocationKHR],
  [Freedom.Remove, Op.SubgroupAllKHR, Op.SubgroupReadInvocationKHR],
  [Freedom.Remove, Op.IsHelperInvocationEXT],
  [Freedom.Remove, Op.RayQueryGetIntersectionTypeKHR],
  [Freedom.Remove, Op.RayQueryGetRayTMinKHR, Op.RayQueryGetIntersectionWorldToObjectKHR],
  [Freedom.Remove, Op.Nop],
];

const MAY_WRAP: readonly Op[] = [Op.IAdd, Op.ISub, Op.IMul, Op.SNegate, Op.ShiftLeftLogical];

let byOpcode: Uint8Array | undefined;

function freedoms(): Uint8Array {
  const table = new Uint8Array(OPCODE_LIMIT);
  for (const [freedom, first, last = first] of RANGES) table.fill(freedom, first, last + 1);
  return table;
}

export function freedomOf(p: Program, row: Value): Freedom {
  const { code } = p;
  const opcode = code.opcode(row);
  if (opcode === Op.Load) {
    const memory = memoryOf(p, row);
    if (memory !== Memory.ReadOnly) return memory === Memory.Volatile ? Freedom.None : Freedom.Remove;
    // Any other load may be out of bounds, or of a descriptor that is not bound, where it was not going to run.
    const pointer = code.operand(row, 0);
    return p.isGlobal(pointer) && storageOf(p, pointer) === StorageClass.Input ? Freedom.Speculate : Freedom.Reuse;
  }
  if (opcode === Op.ExtInst) return extendedFreedom(p, row);
  if (opcode === Op.ImageRead) return p.hasVolatile || code.operandCount(row) > 2 ? Freedom.None : Freedom.Remove;
  byOpcode ??= freedoms();
  const freedom: Freedom = byOpcode[opcode];
  // Arithmetic on a cooperative matrix is the work of a whole subgroup.
  const typeOpcode = code.opcode(code.type(row));
  const isCooperative = typeOpcode === Op.TypeCooperativeMatrixKHR || typeOpcode === Op.TypeCooperativeMatrixNV;
  if (isCooperative && freedom > Freedom.ReuseInBlock) return Freedom.ReuseInBlock;
  // The decoration may be NoSignedWrap or NoUnsignedWrap, under which an overflow is undefined behaviour.
  return code.flags(row) >= 1 << Flag.Shift && MAY_WRAP.includes(opcode) ? Freedom.Reuse : freedom;
}

function extendedFreedom(p: Program, row: Value): Freedom {
  const glsl = p.extended(row, Trait.GlslSet);
  if (glsl < 0) return isWeak(p, row) ? Freedom.Weak : Freedom.None;
  if (glsl === Glsl.Modf || glsl === Glsl.Frexp) return Freedom.None;
  const interpolates = glsl >= Glsl.InterpolateAtCentroid && glsl <= Glsl.InterpolateAtOffset;
  return interpolates ? Freedom.ReuseInBlock : Freedom.Speculate;
}

/** The operand of a DebugDeclare or a DebugValue that holds the variable or the value. */
export const DEBUG_SUBJECT = 3;

export function isWeak(p: Program, row: Value): boolean {
  const debug = p.extended(row, Trait.DebugSet);
  return debug === ShaderDebugInfo.DebugDeclare || debug === ShaderDebugInfo.DebugValue;
}

/** It ties a function to its debug info, and belongs in the first block. */
export function isFunctionDefinition(p: Program, row: Value): boolean {
  return p.extended(row, Trait.DebugSet) === ShaderDebugInfo.DebugFunctionDefinition;
}

/** Takes a row out of its block, at the next pass over it. */
export function erase(p: Program, row: Value): void {
  p.code.setOpcode(row, Op.Nop);
  p.code.clearOperands(row);
}

export enum Memory {
  ReadOnly,
  /** A known variable, which no other can alias. */
  Variable,
  /** Buffers and the like, any of which may alias another. */
  Shared,
  /** Through a pointer that may be into any variable. */
  Unknown,
  /** Each access stays as it is. */
  Volatile,
}

const LONGEST_CHAIN = 32;

/** What a pointer is derived from, as far as access chains show. */
export function rootOf(p: Program, pointer: Value): Value {
  const { code } = p;
  let root = pointer;
  for (let steps = 0; steps < LONGEST_CHAIN; steps++) {
    const opcode = code.opcode(root);
    if (!isAccessChain(opcode) && opcode !== Op.CopyObject) break;
    root = code.operand(root, 0);
  }
  return root;
}

/** Whether the memory operands of a load, a store or a copy ask for nothing but alignment. */
export function isPlainAccess(p: Program, access: Value): boolean {
  const { code } = p;
  const first = code.opcode(access) === Op.Load ? 1 : 2;
  const count = code.operandCount(access) - first;
  return (
    count === 0 ||
    (count <= 2 &&
      (~code.operand(access, first) & ~MemoryAccess.Aligned) === 0 &&
      (count === 1 || ~code.operand(access, first) !== 0))
  );
}

/** A copy of a variable finds the traits of the original through its decorations. */
export function isVolatileVariable(p: Program, variable: Value): boolean {
  return p.has(p.code.flags(variable) >> Flag.Shift, Trait.Volatile) || p.has(p.code.type(variable), Trait.Volatile);
}

/** The kind of memory that a load or a store reaches. */
export function memoryOf(p: Program, access: Value): Memory {
  const pointer = p.code.operand(access, 0);
  const root = rootOf(p, pointer);
  const isKnown = p.code.opcode(root) === Op.Variable;
  const type = p.code.type(root);
  const isVolatile = isKnown ? isVolatileVariable(p, root) : p.hasVolatile;
  if (isVolatile || !isPlainAccess(p, access)) return Memory.Volatile;
  switch (storageOf(p, pointer)) {
    case StorageClass.UniformConstant:
    case StorageClass.PushConstant:
      return Memory.ReadOnly;
    case StorageClass.Input:
      return p.hasRayStage ? Memory.Shared : Memory.ReadOnly;
    case StorageClass.Uniform:
      return isKnown && !p.has(root, Trait.Writable) && !p.has(type, Trait.Writable) ? Memory.ReadOnly : Memory.Shared;
    case StorageClass.Function:
    case StorageClass.Private:
    case StorageClass.Output:
      return isKnown ? Memory.Variable : Memory.Unknown;
    case -1:
      return Memory.Volatile;
    default:
      return Memory.Shared;
  }
}
