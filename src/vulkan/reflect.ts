// What a pipeline must know of an entry point: the descriptors that it uses, and its specialization constants.
// Lowering knows this too, but it refuses what only a real driver can run.
import { chooseEntry } from "../api/run.ts";
import { ShaderError } from "../base/errors.ts";
import type { JobShader } from "../job/load.ts";
import { specializedBits } from "../pipeline/specialization.ts";
import type { DescriptorType, Specialization, Stage } from "../pipeline/state.ts";
import { HEADER_WORDS } from "../spirv/binary.ts";
import type { Declarations, EntryPoint } from "../spirv/declarations.ts";
import { Decoration, Dim, Op, StorageClass } from "../spirv/enums.generated.ts";
import { OperandKind } from "../spirv/grammar.ts";
import { locate } from "../spirv/locate.ts";
import type { Module } from "../spirv/module.ts";
import { OperandReader } from "../spirv/operands.ts";

export interface DescriptorUse {
  set: number;
  binding: number;
  type: DescriptorType;
  /** 1 where the length is left to the job. */
  count: number;
  /** Whether it is sampled with a reference value. */
  compares: boolean;
}

export interface ReflectedShader {
  stage: Stage;
  code: Uint32Array;
  entry: string;
  descriptors: DescriptorUse[];
  /** The constants that the job gives values to. */
  constants: Map<number, { bits: bigint; bytes: number }>;
}

const COMPARING = new Set([
  Op.ImageSampleDrefImplicitLod,
  Op.ImageSampleDrefExplicitLod,
  Op.ImageSampleProjDrefImplicitLod,
  Op.ImageSampleProjDrefExplicitLod,
  Op.ImageDrefGather,
  Op.ImageSparseSampleDrefImplicitLod,
  Op.ImageSparseSampleDrefExplicitLod,
  Op.ImageSparseDrefGather,
]);

export function reflectShader(shader: JobShader, specialization: Specialization): ReflectedShader {
  const { declarations, entry } = chooseEntry(shader);
  const reflector = new Reflector(declarations, entry, specialization);
  const { descriptors, constants } = reflector;
  return { stage: shader.stage, code: declarations.module.originalWords, entry: entry.name, descriptors, constants };
}

class Reflector {
  readonly descriptors: DescriptorUse[] = [];
  readonly constants: ReflectedShader["constants"] = new Map();
  private readonly module: Module;
  private readonly words: Uint32Array;
  /** Every id that the entry point's functions mention. */
  private readonly mentioned = new Set<number>();
  /** By value or parameter: the ids that it is made from. */
  private readonly sources = new Map<number, number[]>();
  /** The sampled images of comparing instructions, and all that they are made from. */
  private readonly comparing = new Set<number>();

  constructor(
    private readonly declarations: Declarations,
    entry: EntryPoint,
    private readonly specialization: Specialization,
  ) {
    this.module = declarations.module;
    const words = this.module.words;
    this.words = words;
    // A set that grows is iterated to its new end.
    this.mentioned.add(entry.functionId);
    for (const id of this.mentioned) if (this.opcodeOf(id) === Op.Function) this.readFunction(this.at(id));
    for (const id of this.comparing) for (const source of this.sources.get(id) ?? []) this.comparing.add(source);
    for (let at = HEADER_WORDS; at < this.module.firstFunction; at += words[at] >>> 16) {
      const opcode = words[at] & 0xffff;
      if (opcode === Op.Variable && this.mentioned.has(words[at + 2])) this.readVariable(at);
      if (opcode >= Op.SpecConstantTrue && opcode <= Op.SpecConstant) this.readConstant(at);
    }
  }

  private at(id: number): number {
    return this.module.definitions[id] ?? 0;
  }

  private opcodeOf(id: number): Op | undefined {
    return this.at(id) === 0 ? undefined : this.words[this.at(id)] & 0xffff;
  }

  private readFunction(start: number): void {
    const { words } = this;
    const reader = new OperandReader(words, (id) => this.at(id));
    for (let at = start; (words[at] & 0xffff) !== Op.FunctionEnd; at += words[at] >>> 16) {
      const opcode = words[at] & 0xffff;
      const ids: number[] = [];
      for (reader.start(at); reader.next(); ) if (reader.kind === OperandKind.Id) ids.push(words[reader.at]);
      for (const id of ids) this.mentioned.add(id);
      if (COMPARING.has(opcode)) this.comparing.add(words[at + 3]);
      if (opcode === Op.Load || opcode === Op.AccessChain || opcode === Op.InBoundsAccessChain) {
        this.sources.set(words[at + 2], [words[at + 3]]);
      } else if (opcode === Op.SampledImage || opcode === Op.CopyObject) {
        this.sources.set(words[at + 2], ids);
      } else if (opcode === Op.FunctionCall) {
        this.readCall(at);
      }
    }
  }

  private readCall(at: number): void {
    const { words } = this;
    let parameter = this.at(words[at + 3]);
    for (const argument of words.subarray(at + 4, at + (words[at] >>> 16))) {
      do parameter += words[parameter] >>> 16;
      while ((words[parameter] & 0xffff) === Op.Line || (words[parameter] & 0xffff) === Op.NoLine);
      if ((words[parameter] & 0xffff) !== Op.FunctionParameter) return;
      this.sources.set(words[parameter + 2], [...(this.sources.get(words[parameter + 2]) ?? []), argument]);
    }
  }

  private readVariable(at: number): void {
    const { words, declarations } = this;
    const id = words[at + 2];
    const binding = declarations.parameter(id, Decoration.Binding);
    if (binding === undefined) return;
    let type = words[this.at(words[at + 1]) + 3];
    let count = 1;
    if (this.opcodeOf(type) === Op.TypeArray) count = this.lengthOf(words[this.at(type) + 3]);
    if (this.opcodeOf(type) === Op.TypeArray || this.opcodeOf(type) === Op.TypeRuntimeArray) {
      type = words[this.at(type) + 2];
    }
    const set = declarations.parameter(id, Decoration.DescriptorSet) ?? 0;
    this.descriptors.push({
      set,
      binding,
      type: this.descriptorType(at, type),
      count,
      compares: this.comparing.has(id),
    });
  }

  private lengthOf(id: number): number {
    if (this.opcodeOf(id) === Op.SpecConstantOp) return 1;
    return Number(
      this.specialization[this.declarations.parameter(id, Decoration.SpecId) ?? -1] ?? this.words[this.at(id) + 3],
    );
  }

  private descriptorType(variable: number, type: number): DescriptorType {
    const { words } = this;
    const opcode = this.opcodeOf(type);
    if (opcode === Op.TypeStruct) {
      const isStorage =
        words[variable + 3] === StorageClass.StorageBuffer || this.declarations.has(type, Decoration.BufferBlock);
      return isStorage ? "storageBuffer" : "uniformBuffer";
    }
    if (opcode === Op.TypeSampler) return "sampler";
    const image = opcode === Op.TypeSampledImage ? words[this.at(type) + 2] : type;
    const [dim, isStorage] = [words[this.at(image) + 3], words[this.at(image) + 7] === 2];
    if (this.opcodeOf(image) !== Op.TypeImage) {
      this.fail("vulkan/unsupported", "a job on Vulkan can bind only buffers, images and samplers", variable);
    }
    if (dim === Dim.SubpassData) return "inputAttachment";
    if (dim === Dim.Buffer) return isStorage ? "storageTexelBuffer" : "uniformTexelBuffer";
    return image !== type ? "combinedImageSampler" : isStorage ? "storageImage" : "sampledImage";
  }

  private readConstant(at: number): void {
    const { words } = this;
    const id = this.declarations.parameter(words[at + 2], Decoration.SpecId);
    if (id === undefined || this.specialization[id] === undefined) return;
    const opcode = this.opcodeOf(words[at + 1]);
    const kind = opcode === Op.TypeBool ? "boolean" : opcode === Op.TypeInt ? "integer" : "float";
    const width = kind === "boolean" ? 1 : Math.min(words[this.at(words[at + 1]) + 2], 64);
    const bits = specializedBits(id, this.specialization[id], kind, width, (code, message) =>
      this.fail(code, message, at),
    );
    this.constants.set(id, { bits: BigInt.asUintN(width, bits), bytes: kind === "boolean" ? 4 : width / 8 });
  }

  private fail(code: string, message: string, at: number): never {
    throw new ShaderError({ code, message, at: locate(this.module, at) });
  }
}
