/** Finds the instructions that reach memory through a device address. */

import type { Builder } from "../../spirv/edit/builder.ts";
import type { Editor, Id, Inst } from "../../spirv/edit/editor.ts";
import type { Func } from "../../spirv/edit/functions.ts";
import { MemoryAccess, Op } from "../../spirv/enums.generated.ts";
import { OperandKind, opcodeName } from "../../spirv/grammar.ts";
import { isAtomic } from "../../spirv/opcodes.ts";
import { OperandReader } from "../../spirv/operands.ts";
import { Permission } from "../layout.ts";
import { isNonSemantic, isUntypedChain } from "../opcodes.ts";
import type { AccessKind } from "../site-map.ts";
import { componentBytes, type MatrixExtent, stridedExtent, type TensorLayouts } from "./matrices.ts";
import { plus, widen } from "./numbers.ts";
import { isDevicePointer, MemoryLayout, type Path, type Step } from "./pointers.ts";

export interface Access extends Path {
  readonly at: Inst;
  readonly kind: AccessKind;
  /** Which word of the instruction is the pointer. */
  readonly pointerWord: number;
  /** From the address to just past the last byte. For a cooperative matrix, the size of a component. */
  readonly bytes: number;
  readonly matrix: MatrixExtent | undefined;
}

export const PERMISSIONS: Record<AccessKind, number> = {
  read: Permission.Read,
  write: Permission.Write,
  atomic: Permission.Read | Permission.Write,
};

const COHERENT = MemoryAccess.Volatile | MemoryAccess.NonPrivatePointer;
const FIRST_EXTENSION_OPCODE = 4096;
const HARMLESS = [
  Op.UntypedArrayLengthKHR,
  Op.UntypedPrefetchKHR,
  Op.RawAccessChainNV,
  Op.ExpectKHR,
  Op.ExtInstWithForwardRefsKHR,
];

export function findAccesses(editor: Editor, fn: Func, tensors: TensorLayouts): Access[] {
  const accesses: Access[] = [];
  for (const { code } of fn.blocks) {
    for (let i = 1; i < code.length; i++) {
      const inst = code[i];
      const kind = kindOf(editor.opcode(inst));
      const pointerWord = editor.resultType(inst) === 0 ? 1 : 3;
      if (kind === undefined) refuseOtherUses(editor, inst);
      else if (isDevicePointer(editor, editor.word(inst, pointerWord))) {
        accesses.push(describe(editor, tensors, inst, kind, pointerWord));
      }
    }
  }
  return accesses;
}

export function kindOf(opcode: Op): AccessKind | undefined {
  switch (opcode) {
    case Op.Load:
    case Op.CooperativeMatrixLoadKHR:
    case Op.CooperativeMatrixLoadNV:
    case Op.CooperativeMatrixLoadTensorNV:
      return "read";
    case Op.Store:
    case Op.CooperativeMatrixStoreKHR:
    case Op.CooperativeMatrixStoreNV:
    case Op.CooperativeMatrixStoreTensorNV:
      return "write";
    default:
      return isAtomic(opcode) ? "atomic" : undefined;
  }
}

function describe(editor: Editor, tensors: TensorLayouts, at: Inst, kind: AccessKind, pointerWord: number): Access {
  const opcode = editor.opcode(at);
  const layout = new MemoryLayout(editor, at);
  const path = layout.trace(editor.word(at, pointerWord));
  const type = editor.resultType(at) || editor.typeOf(editor.word(at, opcode === Op.AtomicStore ? 4 : 2));
  if (opcode !== Op.Load && opcode !== Op.Store && kind !== "atomic") {
    const isTensor = opcode === Op.CooperativeMatrixLoadTensorNV || opcode === Op.CooperativeMatrixStoreTensorNV;
    const operands = editor.wordsFrom(at, pointerWord + (kind === "read" && !isTensor ? 1 : 2));
    const matrix = isTensor
      ? tensors.extent(layout, type, operands)
      : stridedExtent(editor, layout, type, path.target, operands);
    return { ...path, at, kind, pointerWord, bytes: componentBytes(editor, type), matrix };
  }
  const operands = kind === "atomic" ? 0 : (editor.wordsFrom(at, kind === "read" ? 4 : 3)[0] ?? 0);
  const target = { ...path.target, type, isCoherent: path.target.isCoherent || (operands & COHERENT) !== 0 };
  const bytes = layout.extent(target);
  if (bytes === 0 || bytes >= 2 ** 31) layout.refuse(`it spans ${bytes} bytes`);
  return { ...path, target, at, kind, pointerWord, bytes, matrix: undefined };
}

function refuseOtherUses(editor: Editor, inst: Inst): void {
  const opcode = editor.opcode(inst);
  const mayAccess =
    opcode >= FIRST_EXTENSION_OPCODE
      ? !isUntypedChain(opcode) && !HARMLESS.includes(opcode)
      : opcode === Op.ExtInst || opcode === Op.CopyMemory || opcode === Op.CopyMemorySized;
  if (!mayAccess || !editor.wordsFrom(inst, 1).some((id) => isDevicePointer(editor, id))) return;
  if (isNonSemantic(editor, inst)) return;
  if (!usesId(editor, inst, (id) => isDevicePointer(editor, id))) return;
  const message = `cannot tell which bytes ${opcodeName(opcode)} touches through a device address`;
  throw editor.error(inst, "guard/unknown-pointer-use", message, "Use plain loads and stores for this access.");
}

/** Whether an operand is such an id. Words that the grammar cannot account for count as ids. */
export function usesId(editor: Editor, inst: Inst, matches: (id: Id) => boolean): boolean {
  const words = editor.view();
  const reader = new OperandReader(words, (id) => editor.definition(id));
  reader.start(inst);
  while (reader.next()) if (reader.kind === OperandKind.Id && matches(words[reader.at])) return true;
  return editor.wordsFrom(inst, reader.at - inst).some(matches);
}

/** The values that a check of the access reads. */
export function inputsOf({ pointer, matrix }: Access): Id[] {
  return matrix ? [pointer, ...matrix.inputs()] : [pointer];
}

/** An access at run time. */
export interface Span {
  readonly root: Id;
  readonly address: Id;
  /** A 32-bit word. */
  readonly bytes: Id;
  /** A Boolean: the offset or the size does not fit, however the address came out. Absent where that cannot be. */
  readonly isWild: Id | undefined;
}

/** Whether drivers agree on the offset. NVIDIA's works it out in 32 bits, without a sign. */
export function hasSmallOffset({ offset, bytes }: Access): boolean {
  return offset >= 0 && offset + bytes <= 2 ** 31;
}

/**
 * A pointer to the very address that was checked. It is the same access chain with every array index 0, from a root that
 * is moved to make up for that, so it keeps the layout and the coherence of its members.
 */
export function pointerTo(b: Builder, { root, chains, memberOffset }: Path, address: Id): Id {
  const { editor } = b;
  let pointer = b.op(Op.ConvertUToPtr, editor.typeOf(root), plus(b, address, -memberOffset));
  for (const { inst, baseWord, indexWords } of chains) {
    const copy = editor.clone(inst);
    editor.setWord(copy, baseWord, pointer);
    for (const word of indexWords) editor.setWord(copy, word, b.word(0));
    b.add(copy);
    pointer = editor.result(copy);
  }
  return pointer;
}

/** Indices are signed, as SPIR-V says. */
export function addressOfAccess(b: Builder, { offset, steps }: Path, root: Id): Id {
  const terms = steps.map(({ index, stride }) => b.binary(Op.IMul, widen(b, index, Op.SConvert), b.types.long(stride)));
  return terms.reduce((address, term) => b.binary(Op.IAdd, address, term), plus(b, root, offset));
}

export function spanOf(b: Builder, access: Access, root: Id): Span {
  return { root, address: addressOfAccess(b, access, root), ...sizeOf(b, access) };
}

export function sizeOf(b: Builder, access: Access): Pick<Span, "bytes" | "isWild"> {
  const { editor, types } = b;
  const wild: Id[] = [];
  for (const { index, stride } of access.steps) {
    const most = BigInt(2 ** 63 - 2 ** 50) / BigInt(Math.max(1, stride) * access.steps.length);
    if (most >> BigInt(Math.max(0, editor.wordOf(editor.typeOf(index), 2) - 1)) > 0n) continue;
    const biased = b.op(Op.IAdd, types.u64, widen(b, index, Op.SConvert), types.long(most));
    wild.push(b.test(Op.UGreaterThan, biased, types.long(2n * most)));
  }
  let bytes = b.word(access.bytes);
  if (access.matrix) {
    const size = access.matrix.bytes(b);
    wild.push(b.test(Op.UGreaterThanEqual, size, types.long(2 ** 31)));
    bytes = b.op(Op.UConvert, types.u32, size);
  }
  return { bytes, isWild: wild.length > 0 ? b.or(...wild) : undefined };
}

/** The access's step, if it has just one and both its index and its stride are words. */
export function wordStepOf(editor: Editor, { steps }: Path): Step | undefined {
  const [step] = steps;
  const isWord = steps.length === 1 && editor.wordOf(editor.typeOf(step.index), 2) === 32;
  return isWord && step.stride > 0 && step.stride < 2 ** 31 ? step : undefined;
}
