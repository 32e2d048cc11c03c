// How a logical pointer, an image or a sampler was derived.
import type { Editor, Id, Inst } from "../../spirv/edit/editor.ts";
import { Op, StorageClass } from "../../spirv/enums.generated.ts";
import { isAccessChain } from "../opcodes.ts";

const MAX_PATH_LINKS = 1024;
const FIRST_INPUT = 3;
const SAMPLER_INPUT = 4;

/** An instruction that derives its result from the operand in word `input`. */
export interface Link {
  readonly inst: Inst;
  readonly input: number;
}

export interface Path {
  /** A variable, or a value that comes from elsewhere, such as a parameter or a phi. */
  readonly root: Id;
  /** From the root on. */
  readonly links: readonly Link[];
}

/** One index of an access chain. */
export interface Subscript {
  readonly chain: Inst;
  readonly word: number;
  readonly index: Id;
  /** The type that it selects from; 0 for the element of an OpPtrAccessChain, which moves the pointer instead. */
  readonly container: Id;
}

export function isHandleType(editor: Editor, type: Id): boolean {
  const opcode = editor.opcodeOf(type);
  return (
    (opcode >= Op.TypeImage && opcode <= Op.TypeSampledImage) ||
    opcode === Op.TypeAccelerationStructureKHR ||
    opcode === Op.TypeTensorARM
  );
}

export function isLogicalPointerType(editor: Editor, type: Id): boolean {
  const opcode = editor.opcodeOf(type);
  const isPointer = opcode === Op.TypePointer || opcode === Op.TypeUntypedPointerKHR;
  return isPointer && editor.wordOf(type, 2) !== StorageClass.PhysicalStorageBuffer;
}

export function isArrayType(editor: Editor, type: Id): boolean {
  return editor.opcodeOf(type) === Op.TypeArray || editor.opcodeOf(type) === Op.TypeRuntimeArray;
}

export function storageOf(editor: Editor, pointer: Id): StorageClass {
  return editor.wordOf(editor.typeOf(pointer), 2);
}

export function pointeeOf(editor: Editor, pointer: Id): Id {
  const type = editor.typeOf(pointer);
  return editor.opcodeOf(type) === Op.TypePointer ? editor.wordOf(type, 3) : 0;
}

/** Whether the instruction only derives a pointer or a handle from another, and so may be repeated anywhere. */
export function isLink(editor: Editor, inst: Inst): boolean {
  const opcode = editor.opcode(inst);
  if (opcode === Op.Load) {
    const source = editor.word(inst, FIRST_INPUT);
    return storageOf(editor, source) === StorageClass.UniformConstant && isHandleType(editor, editor.word(inst, 1));
  }
  return (
    isAccessChain(opcode) ||
    opcode === Op.CopyObject ||
    opcode === Op.SampledImage ||
    opcode === Op.Image ||
    opcode === Op.ImageTexelPointer
  );
}

/** The path to a value. A sampled image that was put together here has two: its image's, then its sampler's. */
export function pathsTo(editor: Editor, value: Id): Path[] {
  const path = walkBack(editor, value, []);
  const join = path.links.findLastIndex(({ inst }) => editor.opcode(inst) === Op.SampledImage);
  const after = path.links.slice(join + 1);
  if (join < 0 || after.some(({ inst }) => editor.opcode(inst) === Op.Image)) return [path];
  const { inst } = path.links[join];
  return [
    path,
    walkBack(editor, editor.word(inst, SAMPLER_INPUT), [...after.reverse(), { inst, input: SAMPLER_INPUT }]),
  ];
}

function walkBack(editor: Editor, value: Id, links: Link[]): Path {
  let root = value;
  for (let inst = editor.definition(root); isLink(editor, inst); inst = editor.definition(root)) {
    if (links.push({ inst, input: FIRST_INPUT }) > MAX_PATH_LINKS) {
      throw editor.error(inst, "limit/nesting", `a pointer is derived in more than ${MAX_PATH_LINKS} steps`);
    }
    root = editor.word(inst, FIRST_INPUT);
  }
  return { root, links: links.reverse() };
}

export function subscriptsOf(editor: Editor, path: Path): Subscript[] {
  const subscripts: Subscript[] = [];
  for (const { inst } of path.links) if (isAccessChain(editor.opcode(inst))) addSubscripts(editor, inst, subscripts);
  return subscripts;
}

export function addSubscripts(editor: Editor, chain: Inst, subscripts: Subscript[]): Subscript[] {
  const opcode = editor.opcode(chain);
  let word = 4;
  if (opcode === Op.PtrAccessChain || opcode === Op.InBoundsPtrAccessChain) {
    const index = editor.word(chain, word);
    if (editor.constantValue(index) !== 0n) subscripts.push({ chain, word, index, container: 0 });
    word++;
  }
  for (let container = pointeeOf(editor, editor.word(chain, 3)); word < editor.wordCount(chain); word++) {
    const index = editor.word(chain, word);
    subscripts.push({ chain, word, index, container });
    container = partType(editor, chain, container, index);
  }
  return subscripts;
}

function partType(editor: Editor, chain: Inst, container: Id, index: Id): Id {
  const type = editor.definition(container);
  const isStruct = editor.opcode(type) === Op.TypeStruct;
  const member = isStruct ? Number(editor.constantValue(index) ?? -1) : 0;
  const isInteger = editor.opcodeOf(editor.typeOf(index)) === Op.TypeInt;
  if (type !== 0 && isInteger && member >= 0 && 2 + member < editor.wordCount(type))
    return editor.word(type, 2 + member);
  throw editor.error(chain, "invalid/access-chain", "an index of the access chain selects no part of its type");
}

/** What the first `count` subscripts lead to, in the shader's own names, such as `scene.lights[].color`. */
export function nameOfPart(editor: Editor, root: Id, subscripts: readonly Subscript[], count: number): string {
  let name = editor.nameOf(root) ?? "";
  for (const { container, index } of subscripts.slice(0, count)) {
    if (editor.opcodeOf(container) === Op.TypeStruct) {
      const member = Number(editor.constantValue(index));
      const memberName = editor.memberNameOf(container, member);
      // The members of a block with no instance name stand alone in the source.
      if (name === "" && memberName !== undefined) name = memberName;
      else name = `${name || numberOf(editor, root)}.${memberName ?? member}`;
    } else if (container !== 0) {
      name = `${name || numberOf(editor, root)}[${editor.constantValue(index) ?? ""}]`;
    }
  }
  return name || numberOf(editor, root);
}

function numberOf(editor: Editor, id: Id): string {
  return `%${editor.module.originalId(id)}`;
}
