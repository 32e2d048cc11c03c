/** Zero values, for the types that OpConstantNull does not take too. */
import { Capability, Op, StorageClass } from "../enums.generated.ts";
import type { Builder } from "./builder.ts";
import type { Editor, Id } from "./editor.ts";

const MAX_TYPE_DEPTH = 255;

/**
 * A module may declare 8- and 16-bit types for storage alone. It may then load, store and convert their values but
 * nothing else, so they cross a phi in this 32-bit type.
 */
export function widerType(editor: Editor, type: Id): { type: Id; convert: Op } | undefined {
  const isVector = editor.opcodeOf(type) === Op.TypeVector;
  const scalar = isVector ? editor.wordOf(type, 2) : type;
  const capability = missingCapability(editor, scalar);
  if (capability === undefined) return undefined;
  const { types } = editor;
  const count = isVector ? editor.wordOf(type, 3) : 1;
  if (capability === Capability.Float16) {
    return { type: types.vector(types.type(Op.TypeFloat, 32), count), convert: Op.FConvert };
  }
  return { type: types.vector(types.u32, count), convert: editor.wordOf(scalar, 3) ? Op.SConvert : Op.UConvert };
}

/** The capability that arithmetic on a small scalar type needs, if the module lacks it. */
function missingCapability(editor: Editor, scalar: Id): Capability | undefined {
  const inst = editor.definition(scalar);
  const opcode = editor.opcode(inst);
  const width = editor.word(inst, 2);
  const isHalf = opcode === Op.TypeFloat && width === 16 && editor.wordCount(inst) === 3;
  if (!isHalf && (opcode !== Op.TypeInt || width >= 32)) return undefined;
  const capability = isHalf ? Capability.Float16 : width === 8 ? Capability.Int8 : Capability.Int16;
  return editor.hasCapability(capability) ? undefined : capability;
}

export function zeroOf(b: Builder, type: Id): Id {
  const wider = widerType(b.editor, type);
  if (wider) return b.op(wider.convert, type, b.types.null(wider.type));
  const { editor } = b;
  const scalar = editor.opcodeOf(type) === Op.TypeVector ? editor.wordOf(type, 2) : type;
  const isNumber = editor.opcodeOf(scalar) === Op.TypeInt || editor.opcodeOf(scalar) === Op.TypeFloat;
  return isNumber ? b.types.null(type) : compose(b, type, new Map(), 0);
}

function compose(b: Builder, type: Id, known: Map<Id, Id>, depth: number): Id {
  let zero = known.get(type);
  if (zero !== undefined) return zero;
  const { editor, types } = b;
  const inst = editor.definition(type);
  if (depth > MAX_TYPE_DEPTH) throw editor.error(inst, "limit/nesting", `types nest more than ${MAX_TYPE_DEPTH} deep`);
  const opcode = editor.opcode(inst);
  const isAggregate = opcode === Op.TypeStruct || opcode === Op.TypeArray;
  if (opcode === Op.TypePointer && editor.word(inst, 2) === StorageClass.PhysicalStorageBuffer) {
    zero = b.op(Op.ConvertUToPtr, type, types.long(0));
  } else if (isAggregate || opcode === Op.TypeMatrix || opcode === Op.TypeVector) {
    const members = opcode === Op.TypeStruct ? editor.wordsFrom(inst, 2) : [editor.word(inst, 2)];
    const parts = members.map((member) => compose(b, member, known, depth + 1));
    if (parts.every((part) => editor.opcodeOf(part) === Op.ConstantNull)) zero = types.null(type);
    else zero = b.op(Op.CompositeConstruct, type, ...(opcode === Op.TypeArray ? repeated(b, type, parts[0]) : parts));
  } else {
    const capability = missingCapability(editor, type);
    if (capability !== undefined) editor.addCapability(capability);
    zero = types.null(type);
  }
  known.set(type, zero);
  return zero;
}

function repeated({ editor }: Builder, array: Id, element: Id): Id[] {
  const length = editor.constantValue(editor.wordOf(array, 3));
  if (length !== undefined && length > 0n && length < 0x8000n) return new Array(Number(length)).fill(element);
  const message = "an array of pointers that is loaded whole must have a small, fixed length";
  throw editor.error(editor.definition(array), "unsupported/pointer-array", message);
}
