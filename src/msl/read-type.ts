import { Decorated, decorateMembers } from "../spirv/decorated.ts";
import { Decoration, Op, StorageClass } from "../spirv/enums.generated.ts";
import { Kind } from "../spirv/type-kind.ts";
import type { Translation } from "./context.ts";
import { naturalLayout } from "./layout.ts";
import { identifier, type NameScope, takeName } from "./names.ts";
import { rayType } from "./rays.ts";
import { INTEGER_NAMES, integerName, type MslMember, MslType } from "./types.ts";

/** Reads the type that the current instruction declares. A struct's declaration joins the output. */
export function readType(cx: Translation, opcode: Op): MslType {
  const type = describe(cx, opcode, cx.word(1));
  if (type.name !== "" && type.kind !== Kind.Void) type.layout = naturalLayout(cx, type);
  return type;
}

function describe(cx: Translation, opcode: Op, id: number): MslType {
  switch (opcode) {
    case Op.TypeVoid:
      return scalar(id, Kind.Void, 0, "void");
    case Op.TypeBool:
      return scalar(id, Kind.Bool, 1, "bool");
    case Op.TypeInt: {
      const width = cx.word(2);
      if (!(width in INTEGER_NAMES)) cx.lacks(`${width}-bit integers`);
      const type = scalar(id, Kind.Int, width, integerName(width, cx.word(3) !== 0, 1));
      type.signed = cx.word(3) !== 0;
      return type;
    }
    case Op.TypeFloat: {
      const width = cx.word(2);
      if (cx.hasWord(3)) cx.fail("unsupported/type", "bfloat16 and 8-bit floats are not supported");
      if (width !== 16 && width !== 32) cx.lacks(`${width}-bit floats`);
      return scalar(id, Kind.Float, width, width === 16 ? "half" : "float");
    }
    case Op.TypeVector:
      return vectorOrMatrix(cx, new MslType(id, Kind.Vector));
    case Op.TypeMatrix:
      return vectorOrMatrix(cx, new MslType(id, Kind.Matrix));
    case Op.TypeArray:
      return array(cx, new MslType(id, Kind.Array));
    case Op.TypeRuntimeArray:
      return array(cx, new MslType(id, Kind.RuntimeArray));
    case Op.TypeStruct:
      return struct(cx, new MslType(id, Kind.Struct));
    case Op.TypePointer: {
      const type = new MslType(id, Kind.Pointer);
      type.storage = cx.word(2);
      type.pointeeId = cx.word(3);
      type.width = 64;
      if (type.storage === StorageClass.Workgroup) type.name = `threadgroup ${cx.typeAt(3).name}*`;
      if (type.storage === StorageClass.PhysicalStorageBuffer || type.storage === StorageClass.StorageBuffer) {
        type.name = "ulong";
      }
      return type;
    }
    case Op.TypeRayQueryKHR:
    case Op.TypeAccelerationStructureKHR:
      return rayType(cx, opcode, id);
    case Op.TypeSampler:
      return opaque(id, Kind.Sampler);
    case Op.TypeImage:
    case Op.TypeSampledImage: {
      const type = opaque(id, opcode === Op.TypeImage ? Kind.Image : Kind.SampledImage);
      type.readImage(cx, cx.typeAt(2));
      return type;
    }
    default:
      return cx.unsupportedInstruction();
  }
}

function scalar(id: number, kind: Kind, width: number, name: string): MslType {
  const type = new MslType(id, kind);
  type.width = width;
  type.name = name;
  return type;
}

function opaque(id: number, kind: Kind): MslType {
  const type = new MslType(id, kind);
  type.opaque = true;
  return type;
}

function vectorOrMatrix(cx: Translation, type: MslType): MslType {
  const element = cx.typeAt(2);
  type.readVectorOrMatrix(cx, element);
  const { kind, length } = type;
  type.name = kind === Kind.Matrix ? `${element.scalar.name}${length}x${element.length}` : element.name + length;
  return type;
}

function array(cx: Translation, type: MslType): MslType {
  const element = cx.typeAt(2);
  type.element = element;
  type.opaque = element.opaque;
  type.stride = cx.declarations.parameter(type.id, Decoration.ArrayStride) ?? -1;
  type.length = 0;
  if (type.kind === Kind.Array) {
    const lengthId = cx.word(3);
    type.length = cx.constant(lengthId);
    if (type.length <= 0) cx.invalid("the array has no elements");
    type.lengthText = cx.opcodeOf(lengthId) === Op.Constant ? `${type.length}` : cx.value(lengthId).text;
    cx.typeNames.set(type.lengthText, 0);
  }
  if (element.opaque) return type;
  if (!element.layout) cx.fail("unsupported/type", "an array of logical pointers or of void is not supported");
  type.name = `array<${element.name}, ${type.lengthText || 1}>`;
  return type;
}

function struct(cx: Translation, type: MslType): MslType {
  const members: MslMember[] = [];
  const scope: NameScope = new Map();
  const given = cx.memberNames(type.id);
  for (let i = 0; cx.hasWord(i + 2); i++) {
    const member = cx.typeAt(i + 2);
    if (!member.layout || member.kind === Kind.Sampler)
      cx.fail("unsupported/type", "a struct that holds images, samplers or pointers is not supported");
    const name = takeName((given[i] && identifier(given[i])) || `_m${i}`, scope, cx.typeNames);
    members.push({ type: member, decorated: new Decorated(), name });
  }
  decorateMembers(cx.declarations, type.id, members);
  type.members = members;
  type.length = members.length;
  type.name = cx.globalName(type.id);
  return type;
}
