/** What a module declares, read for building jobs around it. It trusts the module to be valid. */
import { type LaneShader, REFERENCE_CAPABILITIES } from "../../src/lane/shader.ts";
import { lowerEntryPoint } from "../../src/lower/entry-point.ts";
import { stageOf } from "../../src/pipeline/stage.ts";
import type { DescriptorType, Stage } from "../../src/pipeline/state.ts";
import { Declarations, type EntryPoint, WHOLE } from "../../src/spirv/declarations.ts";
import { Decoration, Dim, Op, StorageClass } from "../../src/spirv/enums.generated.ts";
import { decodeModule } from "../../src/spirv/module.ts";
import { readShader } from "../../src/spirv/read.ts";

/** An instruction: `operands[0]` is the word after its opcode. */
export interface Definition {
  op: Op;
  operands: Uint32Array;
}

export interface DeclaredResource {
  set: number;
  binding: number;
  type: DescriptorType;
  /** 0 for an array of unknown length. */
  count: number;
  /** The type of one element. */
  typeId: number;
}

/** A scalar or vector at a location. */
export interface Varying {
  location: number;
  component: number;
  kind: "sfloat" | "sint" | "uint";
  width: number;
  length: number;
}

export class ModuleFacts {
  readonly bytes: Uint8Array;
  readonly declarations: Declarations;
  readonly entry: EntryPoint;
  /** All that comes before the functions. */
  readonly globals: Definition[] = [];
  private lowered: LaneShader | undefined;

  constructor(source: Uint8Array, stage: Stage, entry?: string) {
    this.bytes = readShader(source);
    const module = decodeModule(this.bytes);
    this.declarations = new Declarations(module);
    const found = this.declarations.entryPoints.find(
      (point) => stageOf(point) === stage && point.name === (entry ?? point.name),
    );
    if (!found) throw new Error(`no ${stage} entry point`);
    this.entry = found;
    for (let at = 5; at < module.firstFunction; at += module.words[at] >>> 16)
      this.globals.push(this.instructionAt(at));
  }

  get shader(): LaneShader {
    this.lowered ??= lowerEntryPoint(this.declarations, this.entry, { capabilities: REFERENCE_CAPABILITIES });
    return this.lowered;
  }

  definition(id: number): Definition {
    return this.instructionAt(this.declarations.module.definitions[id]);
  }

  decoration(id: number, kind: Decoration, member = WHOLE): number | undefined {
    for (let use = this.declarations.of(id); use; use = use.next) {
      if (use.kind === kind && use.member === member) return this.declarations.module.words[use.at];
    }
    return undefined;
  }

  /** A length that an expression gives is not worked out. */
  arrayLength({ op, operands }: Definition, unknown: number): number {
    const length = op === Op.TypeArray ? this.definition(operands[2]) : undefined;
    return length && length.op !== Op.SpecConstantOp ? length.operands[2] : unknown;
  }

  /** The id and pointee type of each variable in one of these storage classes. */
  variables(...classes: StorageClass[]): { id: number; typeId: number; storage: StorageClass }[] {
    return this.globals
      .filter(({ op, operands }) => op === Op.Variable && classes.includes(operands[2]))
      .map(({ operands: [pointer, id, storage] }) => ({ id, typeId: this.definition(pointer).operands[2], storage }));
  }

  /** Those that the entry point uses come first, since others of the module may reuse their bindings. */
  resources(): DeclaredResource[] {
    const { definitions } = this.declarations.module;
    const isUsed = (id: number): number =>
      Number(this.shader.resources.some(({ origin }) => origin === definitions[id]));
    const variables = this.variables(StorageClass.UniformConstant, StorageClass.Uniform, StorageClass.StorageBuffer);
    return variables
      .sort((a, b) => isUsed(b.id) - isUsed(a.id))
      .flatMap(({ id, typeId: outer, storage }) => {
        let [typeId, count] = [outer, 1];
        for (let array = this.definition(typeId); isArray(array); array = this.definition(typeId)) {
          count *= this.arrayLength(array, 0);
          typeId = array.operands[1];
        }
        const type = this.descriptorType(typeId, storage);
        const [set = 0, binding = 0] = [Decoration.DescriptorSet, Decoration.Binding].map((kind) =>
          this.decoration(id, kind),
        );
        return type ? [{ set, binding, type, count, typeId }] : [];
      });
  }

  /** The entry point's inputs or outputs, other than built-ins. */
  varyings(storage: StorageClass): Varying[] {
    const listed = this.declarations.module.words.subarray(this.entry.interfaceStart, this.entry.interfaceEnd);
    const found: Varying[] = [];
    let location: number | undefined;
    const visit = (typeId: number, component = 0): void => {
      const type = this.definition(typeId);
      const { op, operands } = type;
      if (op === Op.TypeStruct) {
        operands.subarray(1).forEach((member, index) => {
          location = this.decoration(typeId, Decoration.Location, index) ?? location;
          visit(member, this.decoration(typeId, Decoration.Component, index));
        });
      } else if (isArray(type) || op === Op.TypeMatrix) {
        for (let left = op === Op.TypeMatrix ? operands[2] : this.arrayLength(type, 1); left > 0; left--)
          visit(operands[1], component);
      } else if (location !== undefined) {
        const scalar = op === Op.TypeVector ? this.definition(operands[1]) : type;
        const [width, length] = [scalar.operands[1], op === Op.TypeVector ? operands[2] : 1];
        found.push({ location, component, kind: numericKind(scalar), width, length });
        location += width * length > 128 ? 2 : 1;
      }
    };
    for (const { id, typeId } of this.variables(storage).filter((variable) => listed.includes(variable.id))) {
      location = this.decoration(id, Decoration.Location);
      visit(typeId, this.decoration(id, Decoration.Component));
    }
    return found;
  }

  private descriptorType(typeId: number, storage: StorageClass): DescriptorType | undefined {
    const { op, operands } = this.definition(typeId);
    if (op === Op.TypeSampler) return "sampler";
    if (op === Op.TypeStruct) {
      return storage === StorageClass.Uniform && this.declarations.has(typeId, Decoration.Block)
        ? "uniformBuffer"
        : "storageBuffer";
    }
    if (op !== Op.TypeImage && op !== Op.TypeSampledImage) return undefined;
    const [, , dim, , , , sampled] = op === Op.TypeImage ? operands : this.definition(operands[1]).operands;
    if (dim === Dim.Buffer) return sampled === 2 ? "storageTexelBuffer" : "uniformTexelBuffer";
    if (dim === Dim.SubpassData) return "inputAttachment";
    return op === Op.TypeSampledImage ? "combinedImageSampler" : sampled === 2 ? "storageImage" : "sampledImage";
  }

  private instructionAt(at: number): Definition {
    const { words } = this.declarations.module;
    return { op: words[at] & 0xffff, operands: words.subarray(at + 1, at + (words[at] >>> 16)) };
  }
}

export function isArray({ op }: Definition): boolean {
  return op === Op.TypeArray || op === Op.TypeRuntimeArray;
}

export function numericKind({ op, operands }: Definition): Varying["kind"] {
  return op === Op.TypeFloat ? "sfloat" : operands[2] ? "sint" : "uint";
}

/** One resource for each binding. An image and a sampler at the same one make a combined image sampler. */
export function pipelineResources(stages: readonly ModuleFacts[]): (DeclaredResource & { facts: ModuleFacts })[] {
  const found = new Map<string, DeclaredResource & { facts: ModuleFacts }>();
  for (const facts of stages) {
    for (const resource of facts.resources()) {
      const key = `${resource.set} ${resource.binding}`;
      const both = [found.get(key) ?? { ...resource, facts }, { ...resource, facts }];
      const image = both.find(({ type }) => type === "sampledImage");
      const isCombined = image && both.some(({ type }) => type === "sampler");
      found.set(key, isCombined ? { ...image, type: "combinedImageSampler" } : both[0]);
    }
  }
  return [...found.values()];
}
