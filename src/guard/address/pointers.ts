/** What is known before the shader runs of a pointer to device memory, and of the bytes behind it. */
import type { Editor, Id, Inst } from "../../spirv/edit/editor.ts";
import { Decoration, Op, StorageClass } from "../../spirv/enums.generated.ts";
import { isAccessChain, isUntypedChain } from "../opcodes.ts";

/** No sum of offsets below this can wrap twice. */
const FAR = 2n ** 48n;
const MAX_DEPTH = 255;

/** A type as it lies in memory. A matrix gets its layout from the struct member that it is in. */
export interface Placed {
  readonly type: Id;
  readonly matrixStride: number | undefined;
  readonly isRowMajor: boolean;
  readonly isCoherent: boolean;
}

/** An index that is known only at run time, or that is too large to add up here. */
export interface Step {
  readonly index: Id;
  readonly stride: number;
}

export interface Chain {
  readonly inst: Inst;
  readonly baseWord: number;
  /** The words that index something other than a struct. */
  readonly indexWords: number[];
}

/** The address is `root + offset` plus each step's index times its stride. */
export interface Path {
  readonly pointer: Id;
  readonly root: Id;
  readonly offset: number;
  readonly steps: readonly Step[];
  /** From the root on. */
  readonly chains: readonly Chain[];
  /** The part of `offset` that members of structs make. */
  readonly memberOffset: number;
  readonly target: Placed;
  /** Such as `nodes.values[]`. */
  readonly name: string | undefined;
}

export function isDevicePointer(editor: Editor, id: Id): boolean {
  const type = editor.definition(editor.typeOf(id));
  const opcode = editor.opcode(type);
  const isPointer = opcode === Op.TypePointer || opcode === Op.TypeUntypedPointerKHR;
  return isPointer && editor.word(type, 2) === StorageClass.PhysicalStorageBuffer;
}

function stepsOverElements(opcode: Op): boolean {
  return (
    opcode === Op.PtrAccessChain ||
    opcode === Op.InBoundsPtrAccessChain ||
    opcode === Op.UntypedPtrAccessChainKHR ||
    opcode === Op.UntypedInBoundsPtrAccessChainKHR
  );
}

/** Reads layouts on behalf of the instruction `user`, which refusals name. */
export class MemoryLayout {
  private work = 0;

  constructor(
    private readonly editor: Editor,
    private readonly user: Inst,
  ) {}

  /** The size of a scalar or a pointer; 0 for other types. */
  scalarBytes(type: Id): number {
    const opcode = this.editor.opcodeOf(type);
    if (opcode === Op.TypeInt || opcode === Op.TypeFloat) return this.editor.wordOf(type, 2) >> 3;
    return opcode === Op.TypePointer || opcode === Op.TypeUntypedPointerKHR ? 8 : 0;
  }

  /** How many members, elements, columns or components the type has. */
  partCount({ type }: Placed): number {
    const { editor } = this;
    const opcode = editor.opcodeOf(type);
    if (opcode === Op.TypeStruct) return editor.wordCount(editor.definition(type)) - 2;
    if (opcode === Op.TypeVector || opcode === Op.TypeMatrix) return editor.wordOf(type, 3);
    const length = opcode === Op.TypeArray ? editor.constantValue(editor.wordOf(type, 3)) : undefined;
    return length !== undefined && length > 0n ? Number(length) : this.refuse("its size is not a constant");
  }

  /** A part of a composite, and its offset there. */
  part(whole: Placed, index: number): { placed: Placed; offset: number } {
    const { editor } = this;
    if (editor.opcodeOf(whole.type) !== Op.TypeStruct) {
      return { placed: this.element(whole), offset: index * this.stride(whole) };
    }
    let offset: number | undefined;
    let matrixStride: number | undefined;
    let isRowMajor = false;
    let { isCoherent } = whole;
    for (let use = editor.declarations.of(whole.type); use; use = use.next) {
      if (use.member !== index) continue;
      if (use.kind === Decoration.Offset) offset = editor.word(use.at, 0);
      else if (use.kind === Decoration.MatrixStride) matrixStride = editor.word(use.at, 0);
      else if (use.kind === Decoration.RowMajor) isRowMajor = true;
      else if (use.kind === Decoration.Coherent || use.kind === Decoration.Volatile) isCoherent = true;
    }
    const placed = { type: editor.wordOf(whole.type, 2 + index), matrixStride, isRowMajor, isCoherent };
    return { placed, offset: offset ?? this.refuse(`member ${index} of a struct has no Offset`) };
  }

  /** The offset just past the last byte. Padding at the end does not count. */
  extent(whole: Placed, depth = 0): number {
    const bytes = this.scalarBytes(whole.type);
    if (bytes > 0) return bytes;
    this.spend(depth);
    const count = this.partCount(whole);
    let end = 0;
    for (let i = this.editor.opcodeOf(whole.type) === Op.TypeStruct ? 0 : count - 1; i < count; i++) {
      const { placed, offset } = this.part(whole, i);
      end = Math.max(end, offset + this.extent(placed, depth + 1));
    }
    return end;
  }

  /** Counts a step into a type, which a hostile module could make endless. */
  spend(depth: number): void {
    if (depth > MAX_DEPTH || ++this.work > 1 << 16) this.refuse("its type is too large");
  }

  /** Follows the pointer's access chains back to the pointer that they start from. */
  trace(pointer: Id): Path {
    const { editor } = this;
    const chains: Chain[] = [];
    let root = pointer;
    for (;;) {
      const inst = editor.definition(root);
      const opcode = editor.opcode(inst);
      const baseWord = isUntypedChain(opcode) ? 4 : 3;
      if (isAccessChain(opcode) || isUntypedChain(opcode)) chains.push({ inst, baseWord, indexWords: [] });
      else if (opcode !== Op.CopyObject) break;
      this.spend(0);
      root = editor.word(inst, baseWord);
    }
    const rootType = editor.typeOf(root);
    const type = editor.opcodeOf(rootType) === Op.TypePointer ? editor.wordOf(rootType, 3) : 0;
    const { declarations } = editor;
    const isCoherent = declarations.has(root, Decoration.Coherent) || declarations.has(root, Decoration.Volatile);
    let target: Placed = { type, matrixStride: undefined, isRowMajor: false, isCoherent };
    let name = nameOfPointer(editor, root) ?? editor.nameOf(type);
    let offset = 0;
    let memberOffset = 0;
    const steps: Step[] = [];
    const advance = (index: Id, stride: number): void => {
      const bytes = (editor.constantValue(index) ?? FAR) * BigInt(stride);
      if (bytes > -FAR && bytes < FAR && Math.abs(offset) < FAR) offset += Number(bytes);
      else steps.push({ index, stride });
    };
    for (const { inst, baseWord, indexWords } of chains.reverse()) {
      const opcode = editor.opcode(inst);
      if (isUntypedChain(opcode)) target = { ...target, type: editor.word(inst, 3) };
      for (let word = baseWord + 1; word < editor.wordCount(inst); word++) {
        const index = editor.word(inst, word);
        if (word === baseWord + 1 && stepsOverElements(opcode)) {
          const stride = declarations.parameter(editor.typeOf(editor.word(inst, baseWord)), Decoration.ArrayStride);
          if (editor.constantValue(index) !== 0n) advance(index, stride ?? this.refuse("it has no ArrayStride"));
        } else if (editor.opcodeOf(target.type) === Op.TypeStruct) {
          const member = Number(editor.constantValue(index) ?? -1);
          const part = this.part(target, member);
          name = joinNames(name, editor.memberNameOf(target.type, member));
          memberOffset += part.offset;
          target = part.placed;
          continue;
        } else {
          advance(index, this.stride(target));
          target = this.element(target);
        }
        name &&= `${name}[]`;
        indexWords.push(word);
      }
    }
    return { pointer, root, offset: offset + memberOffset, steps, chains, memberOffset, target, name };
  }

  refuse(cause: string): never {
    throw this.editor.error(this.user, "guard/unknown-layout", `cannot tell which bytes the access touches: ${cause}`);
  }

  private element(whole: Placed): Placed {
    return { ...whole, type: this.editor.wordOf(whole.type, 2) };
  }

  private stride({ type, matrixStride, isRowMajor }: Placed): number {
    const { editor } = this;
    const opcode = editor.opcodeOf(type);
    if (opcode !== Op.TypeVector && opcode !== Op.TypeMatrix) {
      return editor.declarations.parameter(type, Decoration.ArrayStride) ?? this.refuse("an array has no ArrayStride");
    }
    const vector = opcode === Op.TypeVector ? type : editor.wordOf(type, 2);
    const isRow = isRowMajor && matrixStride !== undefined;
    if ((opcode === Op.TypeVector) !== isRow) return this.scalarBytes(editor.wordOf(vector, 2));
    return matrixStride ?? this.refuse("a matrix has no MatrixStride");
  }
}

function joinNames(outer: string | undefined, inner: string | undefined): string | undefined {
  return outer && inner ? `${outer}.${inner}` : (inner ?? outer);
}

/** The name of the variable or member that a pointer was loaded from. */
function nameOfPointer(editor: Editor, pointer: Id): string | undefined {
  if (editor.opcodeOf(pointer) !== Op.Load) return editor.nameOf(pointer);
  const source = editor.wordOf(pointer, 3);
  if (editor.opcodeOf(source) !== Op.AccessChain && editor.opcodeOf(source) !== Op.InBoundsAccessChain) {
    return editor.nameOf(pointer) ?? editor.nameOf(source);
  }
  const [base, ...indices] = editor.wordsFrom(editor.definition(source), 3);
  let name = editor.nameOf(base);
  let type = editor.wordOf(editor.typeOf(base), 3);
  for (const index of indices) {
    const member = editor.opcodeOf(type) === Op.TypeStruct ? Number(editor.constantValue(index) ?? 0) : undefined;
    name = member === undefined ? name && `${name}[]` : joinNames(name, editor.memberNameOf(type, member));
    type = editor.wordOf(type, 2 + (member ?? 0));
  }
  return name;
}
