/** The friendly names that spirv-dis gives ids: from OpName, from built-ins, and from what types and constants are. */
import { HEADER_WORDS, resultPosition } from "../binary.ts";
import { Decoration, Op } from "../enums.generated.ts";
import { enumerantName } from "../grammar.ts";
import type { Module } from "../module.ts";
import { floatFormatAt } from "./floats.ts";
import { numberFormatAt, spellNumber } from "./numbers.ts";

/** Names of types nest, so they could double in length with each instruction. A longer one becomes a number. */
const MAX_NAME_LENGTH = 4096;

const INTEGER_NAMES: Record<number, string> = { 8: "char", 16: "short", 32: "int", 64: "long" };

const GLSL_BUILT_IN =
  /^(Position|Point(Size|Coord)|(Clip|Cull)Distance|(Vertex|Instance)(Id|Index)|(Primitive|Invocation|Sample|Workgroup|LocalInvocation|GlobalInvocation)Id|Layer|ViewportIndex|Tess(Level\w+|Coord)|PatchVertices|Frag(Coord|Depth)|FrontFacing|Sample(Position|Mask)|HelperInvocation|NumWorkgroups|WorkgroupSize|LocalInvocationIndex|BaseInstance)$/;
const KERNEL_BUILT_IN =
  /^(WorkDim|Global(Size|Offset|LinearId)|EnqueuedWorkgroupSize|Subgroup(Size|MaxSize|Id|LocalInvocationId)|Num(Enqueued)?Subgroups)$/;

function builtInName(builtIn: number): string | undefined {
  const name = enumerantName("BuiltIn", builtIn);
  if (GLSL_BUILT_IN.test(name)) return `gl_${name.replace(/Id$/, "ID").replace("Workgroup", "WorkGroup")}`;
  if (/^Subgroup(Eq|Ge|Gt|Le|Lt)Mask$/.test(name)) return `${name}KHR`;
  return KERNEL_BUILT_IN.test(name) ? name : undefined;
}

/** Replaces each UTF-8 byte that an id cannot hold. */
function sanitize(name: string): string {
  if (/^\w+$/.test(name)) return name;
  return name.replace(/\W/gu, (c) => (c < "\x80" ? "_" : "_".repeat(new TextEncoder().encode(c).length))) || "_";
}

class Namer {
  readonly names: (string | undefined)[];
  private readonly module: Module;
  private readonly taken = new Set<string>();
  /** For a name that was wanted more than once: the next suffix to try. */
  private readonly suffixes = new Map<string, number>();
  /** Bare numbers go into `taken` only once some OpName is one, which is rare. */
  private numbersCanClash = false;

  constructor(module: Module) {
    this.module = module;
    this.names = new Array(module.bound).fill(undefined);
  }

  visit(at: number): void {
    const { module, names } = this;
    const { words } = module;
    const opcode = words[at] & 0xffff;
    const end = at + (words[at] >>> 16);
    if (opcode === Op.Name) {
      this.give(words[at + 1], sanitize(module.string(at + 2, end)));
    } else if (opcode === Op.Decorate) {
      const name = words[at + 2] === Decoration.BuiltIn && at + 3 < end ? builtInName(words[at + 3]) : undefined;
      if (name !== undefined) this.give(words[at + 1], name);
    } else {
      const position = resultPosition(opcode);
      const id = words[at + position];
      if (position === 0 || names[id] !== undefined) return;
      const name = this.describe(opcode, at, end);
      if (name !== undefined) this.give(id, name);
      else if (this.numbersCanClash) this.give(id, this.nameOf(id));
      else names[id] = "";
    }
  }

  private nameOf(id: number): string {
    return this.names[id] || String(this.module.originalId(id));
  }

  private give(id: number, suggestion: string): void {
    const { names, taken } = this;
    if (id >= names.length || names[id] !== undefined) return;
    const wanted = suggestion.length > MAX_NAME_LENGTH ? this.nameOf(id) : suggestion;
    if (!this.numbersCanClash && wanted.charCodeAt(0) <= 0x39) {
      this.numbersCanClash = true;
      for (const [numbered, name] of names.entries()) if (name === "") taken.add(this.nameOf(numbered));
    }
    let name = wanted;
    const { size } = taken;
    if (taken.add(name).size === size) {
      let suffix = this.suffixes.get(wanted) ?? 0;
      do name = `${wanted}_${suffix++}`;
      while (taken.add(name).size === size);
      this.suffixes.set(wanted, suffix);
    }
    names[id] = name;
  }

  private describe(opcode: number, at: number, end: number): string | undefined {
    const { module } = this;
    const { words } = module;
    switch (opcode) {
      case Op.TypeVoid:
        return "void";
      case Op.TypeBool:
        return "bool";
      case Op.TypeInt: {
        const name: string | undefined = INTEGER_NAMES[words[at + 2]];
        return words[at + 3] === 0 ? `u${name ?? words[at + 2]}` : (name ?? `i${words[at + 2]}`);
      }
      case Op.TypeFloat:
        return floatFormatAt(words, at)?.name ?? `fp${words[at + 2]}`;
      case Op.TypeVector:
        return `v${words[at + 3]}${this.nameOf(words[at + 2])}`;
      case Op.TypeMatrix:
        return `mat${words[at + 3]}${this.nameOf(words[at + 2])}`;
      case Op.TypeArray:
        return `_arr_${this.nameOf(words[at + 2])}_${this.nameOf(words[at + 3])}`;
      case Op.TypeRuntimeArray:
        return `_runtimearr_${this.nameOf(words[at + 2])}`;
      case Op.TypeNodePayloadArrayAMDX:
        return `_payloadarr_${this.nameOf(words[at + 2])}`;
      case Op.TypePointer:
        return `_ptr_${enumerantName("StorageClass", words[at + 2])}_${this.nameOf(words[at + 3])}`;
      case Op.TypeUntypedPointerKHR:
        return `_ptr_${enumerantName("StorageClass", words[at + 2])}`;
      case Op.TypeStruct:
        return `_struct_${module.originalWords[at + 1]}`;
      case Op.TypeOpaque:
        return `Opaque_${sanitize(module.string(at + 2, end))}`;
      case Op.TypePipe:
        return `Pipe${enumerantName("AccessQualifier", words[at + 2])}`;
      case Op.TypeEvent:
        return "Event";
      case Op.TypeDeviceEvent:
        return "DeviceEvent";
      case Op.TypeReserveId:
        return "ReserveId";
      case Op.TypeQueue:
        return "Queue";
      case Op.TypePipeStorage:
        return "PipeStorage";
      case Op.TypeNamedBarrier:
        return "NamedBarrier";
      case Op.ConstantTrue:
        return "true";
      case Op.ConstantFalse:
        return "false";
      case Op.Constant: {
        const format = numberFormatAt(words, module.definitions[words[at + 1]] ?? 0);
        if (format === undefined || (format.width > 32 && at + 4 === end)) return undefined;
        const value = spellNumber(words, at + 3, format);
        return `${this.nameOf(words[at + 1])}_${value.replace(/\W/g, (c) => (c === "-" ? "n" : "_"))}`;
      }
      default:
        return undefined;
    }
  }
}

/** By id, without the `%`. An id that goes by its number has "" or nothing. */
export function friendlyNames(module: Module): (string | undefined)[] {
  const namer = new Namer(module);
  const { words } = module;
  for (let at = HEADER_WORDS; at < words.length; at += words[at] >>> 16) namer.visit(at);
  return namer.names;
}
