/** Types and their layouts, as data. */
import type { ConstantValues, Refuse } from "../pipeline/constant-values.ts";
import type { DebugNames } from "../spirv/debug-names.ts";
import { type Declarations, type DecorationUse, WHOLE } from "../spirv/declarations.ts";
import { Decoration, Op } from "../spirv/enums.generated.ts";
import { enumerantName, enumerants, opcodeName } from "../spirv/grammar.ts";
import type { DataType, Member, Qualifiers } from "./reflection.ts";

const MAX_DEPTH = 256;
/** Types share their parts, so a small module can spell a tree too large to print. */
const MAX_PARTS = 1 << 19;

const NUMBERED: Partial<Record<Decoration, Exclude<keyof Qualifiers, "builtIn" | "flags">>> = {
  [Decoration.Location]: "location",
  [Decoration.Component]: "component",
  [Decoration.Index]: "index",
  [Decoration.InputAttachmentIndex]: "inputAttachmentIndex",
  [Decoration.Offset]: "offset",
  [Decoration.MatrixStride]: "matrixStride",
};

/** GLSL's name for a scalar, and what its vectors' names start with. */
function spellings(scalar: NonNullable<DataType["scalar"]>, width: number): [name: string, prefix: string] {
  if (scalar === "float" && width === 64) return ["double", "d"];
  if (scalar === "bool" || width === 32) return [scalar, scalar === "float" ? "" : scalar[0]];
  return [`${scalar}${width}_t`, `${scalar[0]}${width}`];
}

/** Where the last member ends. It may lie in the padding of an earlier array. */
function endOf(members: Member[]): number {
  let [start, end] = [0, 0];
  for (const { offset = 0, size = 0 } of members) if (offset >= start) [start, end] = [offset, offset + size];
  // Specialization moves no offsets, so an array that it lengthens may reach past the members after it.
  for (const member of members) {
    const own = (member.offset ?? 0) + (member.size ?? 0);
    if (own > end && own - paddingOf(member.type, member) > end) end = own;
  }
  return end;
}

/** How many bytes at the end of a type's size hold nothing. */
function paddingOf(type: DataType, qualifiers: Qualifiers): number {
  const { width = 0, components = 1, columns = 1, stride = 0, element, members = [] } = type;
  const { matrixStride = 0, flags } = qualifiers;
  if (type.kind === "matrix") return matrixStride - (width / 8) * (flags?.includes("RowMajor") ? columns : components);
  if (element !== undefined) return stride - (sizeOf(element, qualifiers) ?? 0) + paddingOf(element, qualifiers);
  const last = members.at(-1);
  return last === undefined ? 0 : paddingOf(last.type, last);
}

/** In bytes, if the type has a layout. `qualifiers` are those of the member that has the type. */
export function sizeOf(type: DataType, { matrixStride, flags }: Qualifiers = {}): number | undefined {
  const { width = 0, components = 1, columns = 1, length = 0, stride, members = [] } = type;
  switch (type.kind) {
    case "scalar":
    case "vector":
      return type.scalar === "bool" ? undefined : (width / 8) * components;
    case "matrix":
      return matrixStride && matrixStride * (flags?.includes("RowMajor") ? components : columns);
    case "array":
      return stride && stride * length;
    case "struct":
      if (members.some(({ size }) => size === undefined)) return undefined;
      return endOf(members);
    default:
      return type.kind === "pointer" ? 8 : undefined;
  }
}

/** For one entry point. */
export class TypeReader {
  /** By id: the index in `addressedTypes`. */
  private readonly addressed = new Map<number, number>();
  private readonly words: Uint32Array;

  /** @param budget Counts the parts that have been read, across entry points. */
  constructor(
    private readonly declarations: Declarations,
    private readonly names: DebugNames,
    private readonly constants: ConstantValues,
    private readonly refuse: Refuse,
    private readonly budget: { parts: number },
  ) {
    this.words = declarations.module.words;
  }

  /** Comes last. A map that grows is iterated to its new end. */
  addressedTypes(): DataType[] {
    return Array.from(this.addressed.keys(), (id) => this.read(id));
  }

  /** By member, with `WHOLE` for the id itself. */
  qualifiersOf(id: number): Map<number, Qualifiers> {
    const uses: DecorationUse[] = [];
    for (let use = this.declarations.of(id); use; use = use.next) uses.push(use);
    this.spend(uses.length, id);
    const byMember = new Map<number, Qualifiers>();
    for (const { kind, member, at } of uses.reverse()) {
      const qualifiers = byMember.get(member) ?? {};
      byMember.set(member, qualifiers);
      const key = NUMBERED[kind];
      const row = enumerants("Decoration").byValue(kind);
      if (key !== undefined) qualifiers[key] = this.words[at];
      else if (kind === Decoration.BuiltIn) qualifiers.builtIn = enumerantName("BuiltIn", this.words[at]);
      else if (row?.operands.length === 0 && !qualifiers.flags?.includes(row.name)) {
        qualifiers.flags = [...(qualifiers.flags ?? []), row.name];
      }
    }
    return byMember;
  }

  read(id: number, depth = 0): DataType {
    const { words } = this;
    const at = this.declarations.module.definitions[id] ?? 0;
    if (depth > MAX_DEPTH) this.refuse("limit/nesting", `types form a cycle, or nest more than ${MAX_DEPTH} deep`, at);
    this.spend(1, id);
    const opcode = at === 0 ? Op.Nop : words[at] & 0xffff;
    switch (opcode) {
      case Op.TypeBool:
        return { kind: "scalar", name: "bool", scalar: "bool" };
      case Op.TypeInt:
      case Op.TypeFloat: {
        const scalar = opcode === Op.TypeFloat ? "float" : words[at + 3] ? "int" : "uint";
        const width = words[at + 2];
        const isEncoded = opcode === Op.TypeFloat && words[at] >>> 16 > 3;
        const name = isEncoded ? enumerantName("FPEncoding", words[at + 3]) : spellings(scalar, width)[0];
        return { kind: "scalar", name, scalar, width };
      }
      case Op.TypeVector:
      case Op.TypeMatrix: {
        const part = this.read(words[at + 2], depth + 1);
        const count = words[at + 3];
        const [, prefix] = spellings(part.scalar ?? "float", part.width ?? 32);
        if (opcode === Op.TypeVector)
          return { ...part, kind: "vector", name: `${prefix}vec${count}`, components: count };
        const rows = part.components === count ? "" : `x${part.components}`;
        return { ...part, kind: "matrix", name: `${prefix}mat${count}${rows}`, columns: count };
      }
      case Op.TypeArray:
      case Op.TypeRuntimeArray: {
        const element = this.read(words[at + 2], depth + 1);
        const length = opcode === Op.TypeArray ? Number(this.constants.bits(words[at + 3])) : 0;
        const stride = this.declarations.parameter(id, Decoration.ArrayStride);
        const name = element.name.replace(/(\[\d*\])*$/, (inner) => `[${length || ""}]${inner}`);
        return { kind: "array", name, element, length, ...(stride !== undefined && { stride }) };
      }
      case Op.TypeStruct:
        return { kind: "struct", name: this.names.name(id), members: this.members(id, at, depth) };
      case Op.TypePointer: {
        const target = words[at + 3];
        const pointee = this.addressed.get(target) ?? this.addressed.size;
        this.addressed.set(target, pointee);
        return { kind: "pointer", name: `${this.names.name(target)}*`, pointee };
      }
      case Op.TypeUntypedPointerKHR:
        return { kind: "pointer", name: "*" };
      case Op.TypeImage:
        return this.image(at, depth);
      case Op.TypeSampledImage: {
        const image = this.read(words[at + 2], depth + 1);
        return { ...image, name: image.name.replace(/texture|image/, "sampler") };
      }
      default: {
        const [, first, rest] = /^OpType(.)(.*)/.exec(opcodeName(opcode)) ?? [];
        if (first === undefined)
          this.refuse("invalid/type", `%${this.declarations.module.originalId(id)} is not a type`, at);
        return { kind: "opaque", name: first.toLowerCase() + rest };
      }
    }
  }

  variableQualifiers(id: number): Qualifiers | undefined {
    return this.qualifiersOf(id).get(WHOLE);
  }

  private spend(parts: number, id: number): void {
    this.budget.parts += parts;
    if (this.budget.parts <= MAX_PARTS) return;
    const message = `written out in full, the module's types have more than ${MAX_PARTS} parts`;
    this.refuse("limit/types", message, this.declarations.module.definitions[id] ?? 0);
  }

  private members(id: number, at: number, depth: number): Member[] {
    const names = this.names.memberNames(id);
    const qualifiers = this.qualifiersOf(id);
    return Array.from(this.words.subarray(at + 2, at + (this.words[at] >>> 16)), (type, index) => {
      const member: Member = { name: names[index] ?? "", type: this.read(type, depth + 1), ...qualifiers.get(index) };
      const size = member.offset === undefined ? undefined : sizeOf(member.type, member);
      return size === undefined ? member : { ...member, size };
    });
  }

  private image(at: number, depth: number): DataType {
    const [, , sampledType, dim, isDepth, arrayed, multisampled, sampled, format] = this.words.subarray(at, at + 9);
    const texel = this.read(sampledType, depth + 1);
    const dimension = enumerantName("Dim", dim);
    const [, prefix] = spellings(texel.scalar ?? "float", texel.width ?? 32);
    const shape =
      dimension === "SubpassData"
        ? "subpassInput"
        : (sampled === 2 ? "image" : "texture") + dimension.replace("Rect", "2DRect");
    return {
      kind: "opaque",
      name: `${prefix}${shape}${multisampled ? "MS" : ""}${arrayed ? "Array" : ""}`,
      image: {
        dimension,
        format: enumerantName("ImageFormat", format),
        arrayed: arrayed !== 0,
        multisampled: multisampled !== 0,
        depth: isDepth === 1,
        sampledType: texel.name,
      },
    };
  }
}
