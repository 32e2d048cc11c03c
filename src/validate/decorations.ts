/** What each decoration may be applied to. Checked after the walk, when the targets are known. */

import {
  BuiltIn,
  Decoration,
  FPFastMathMode,
  FPRoundingMode,
  MemoryModel,
  Op,
  StorageClass,
} from "../spirv/enums.generated.ts";
import { enumerantName } from "../spirv/grammar.ts";
import { isSpecConstantOpcode, span, type Validation } from "./context.ts";
import type { Applied } from "./decoration-index.ts";
import { hasAny, needCapability, STORAGE_16 } from "./requirements.ts";
import { isDescriptorStorage, isInterface } from "./storage.ts";
import { checkExecutionScope } from "./synchronization.ts";
import { Holds, Is, Role } from "./traits.ts";

/** What a decoration may be applied to, as bits. */
enum On {
  Member = 1 << 0,
  Struct = 1 << 1,
  ArrayOrPointerType = 1 << 2,
  Variable = 1 << 3,
  /** A pointer parameter, or another pointer that declares memory. */
  Parameter = 1 << 4,
  Other = 1 << 5,
  Memory = Variable | Parameter,
  AnyId = Struct | ArrayOrPointerType | Memory | Other,
}

const TARGET_NAMES: readonly (readonly [On, string])[] = [
  [On.Struct, "a struct"],
  [On.ArrayOrPointerType, "an array or pointer type"],
  [On.Variable, "a variable"],
  [On.Parameter, "a pointer parameter"],
  [On.Member, "a struct's member"],
];

function targetTable(): Map<Decoration, number> {
  const rows: [number, Decoration[]][] = [
    [On.Member, [Decoration.RowMajor, Decoration.ColMajor, Decoration.MatrixStride]],
    [
      On.Struct,
      [Decoration.Block, Decoration.BufferBlock, Decoration.GLSLShared, Decoration.GLSLPacked, Decoration.CPacked],
    ],
    [On.ArrayOrPointerType, [Decoration.ArrayStride, Decoration.ArrayStrideIdEXT]],
    [
      On.Variable,
      [
        Decoration.Constant,
        Decoration.Index,
        Decoration.Binding,
        Decoration.DescriptorSet,
        Decoration.InputAttachmentIndex,
      ],
    ],
    [On.Variable | On.Member, [Decoration.Invariant, Decoration.Location]],
    [On.Memory, [Decoration.Aliased, Decoration.RestrictPointer, Decoration.AliasedPointer]],
    [
      On.Memory | On.Member,
      [
        Decoration.NoPerspective,
        Decoration.Flat,
        Decoration.Patch,
        Decoration.Centroid,
        Decoration.Sample,
        Decoration.Restrict,
        Decoration.Volatile,
        Decoration.Coherent,
        Decoration.NonWritable,
        Decoration.NonReadable,
        Decoration.XfbBuffer,
        Decoration.XfbStride,
        Decoration.Component,
        Decoration.Stream,
        Decoration.PerPrimitiveEXT,
        Decoration.PerVertexKHR,
      ],
    ],
    [
      On.AnyId,
      [
        Decoration.SpecId,
        Decoration.Uniform,
        Decoration.UniformId,
        Decoration.SaturatedConversion,
        Decoration.FuncParamAttr,
        Decoration.FPRoundingMode,
        Decoration.FPFastMathMode,
        Decoration.LinkageAttributes,
        Decoration.NoContraction,
        Decoration.Alignment,
        Decoration.MaxByteOffset,
        Decoration.AlignmentId,
        Decoration.MaxByteOffsetId,
        Decoration.NoSignedWrap,
        Decoration.NoUnsignedWrap,
        Decoration.NonUniform,
        Decoration.CounterBuffer,
      ],
    ],
  ];
  return new Map(rows.flatMap(([on, decorations]) => decorations.map((decoration) => [decoration, on] as const)));
}

let targets: Map<Decoration, number> | undefined;

const RIVALS = new Map([
  [Decoration.Block, Decoration.BufferBlock],
  [Decoration.RowMajor, Decoration.ColMajor],
  [Decoration.Restrict, Decoration.Aliased],
  [Decoration.RestrictPointer, Decoration.AliasedPointer],
  [Decoration.FPFastMathMode, Decoration.NoContraction],
  [Decoration.OffsetIdEXT, Decoration.Offset],
]);

function nameOf(decoration: Decoration): string {
  return enumerantName("Decoration", decoration);
}

function kindOfTarget(v: Validation, { id, member }: Applied): On {
  if (member >= 0) return On.Member;
  if (v.is[id] & Is.Struct) return On.Struct;
  if (v.is[id] & (Is.AnyArray | Is.Pointer)) return On.ArrayOrPointerType;
  if (v.isVariable(id)) return On.Variable;
  const opcode = v.op(id);
  const declares = opcode === Op.FunctionParameter || opcode === Op.RawAccessChainNV || opcode === Op.BufferPointerEXT;
  return declares && v.is[v.types[id]] & Is.Pointer ? On.Parameter : On.Other;
}

function checkMember(v: Validation, struct: number, member: number): void {
  if ((v.is[struct] & Is.Struct) === 0) v.reject(`${v.name(struct)} is not a struct`);
  if (member >= v.counts[struct])
    v.reject(`${v.name(struct)} has ${v.counts[struct]} members, and so no member ${member}`);
}

const LOCATED: readonly StorageClass[] = [
  StorageClass.Input,
  StorageClass.Output,
  StorageClass.RayPayloadKHR,
  StorageClass.IncomingRayPayloadKHR,
  StorageClass.HitAttributeKHR,
  StorageClass.CallableDataKHR,
  StorageClass.IncomingCallableDataKHR,
  StorageClass.ShaderRecordBufferKHR,
  StorageClass.HitObjectAttributeNV,
  StorageClass.HitObjectAttributeEXT,
  StorageClass.TileImageEXT,
];

function checkVulkanStorage(v: Validation, decoration: Decoration, storage: StorageClass): void {
  switch (decoration) {
    case Decoration.Location:
    case Decoration.Component:
      v.need(LOCATED.includes(storage), "this storage class has no locations or components", "Location-06672");
      break;
    case Decoration.Index:
      v.need(storage === StorageClass.Output, "Index is only for outputs");
      break;
    case Decoration.Binding:
    case Decoration.DescriptorSet:
      v.need(isDescriptorStorage(storage), "only a descriptor has a set and a binding", "DescriptorSet-06491");
      break;
    case Decoration.InputAttachmentIndex:
      v.need(
        storage === StorageClass.UniformConstant,
        "an input attachment must be in UniformConstant storage",
        "InputAttachmentIndex-06678",
      );
      break;
    case Decoration.Flat:
    case Decoration.NoPerspective:
    case Decoration.Centroid:
    case Decoration.Sample:
      v.need(isInterface(storage), "only inputs and outputs are interpolated", "Flat-04670");
      break;
    case Decoration.Invariant:
      v.need(isInterface(storage), "only an input or output may be Invariant", "Invariant-04677");
      break;
    case Decoration.PerVertexKHR:
      v.need(storage === StorageClass.Input, "PerVertexKHR is only for inputs", "PerVertexKHR-06777");
  }
}

function checkComponent(v: Validation, { id, member }: Applied, component: number): void {
  if (member < 0 && v.isVariable(id))
    v.need(isInterface(v.storageOf(v.types[id])), "Component is only for inputs and outputs");
  if (!v.vulkan) return;
  const whole = member < 0 ? v.pointee(v.types[id]) : v.field(id, 2 + member);
  const type = v.is[whole] & Is.Array ? v.innermost(whole) : whole;
  v.need(
    v.fits(type, Is.Scalar | Is.Vector, Is.Number),
    "Component is only for numbers, vectors and arrays of them",
    "Component-10583",
  );
  v.need(component <= 3, "a component is from 0 to 3", "Component-04920");
  if (v.width(type) < 64) v.need(component + v.counts[type] <= 4, "the value runs past component 3", "Component-04921");
  else {
    v.need(v.counts[type] <= 2, "Component is not for vectors of three or four 64-bit numbers", "Component-07703");
    v.need(component % 2 === 0, "a 64-bit number starts at component 0 or 2", "Component-04923");
    v.need(component + 2 * v.counts[type] <= 4, "the value runs past component 3", "Component-04922");
  }
}

function checkAccessLimit(v: Validation, id: number, readOnly: boolean): void {
  const pointer = v.types[id];
  const storage = v.storageOf(pointer);
  if (readOnly && v.op(id) === Op.BufferPointerEXT)
    v.need(storage !== StorageClass.Uniform, "a uniform buffer cannot be NonWritable");
  if (v.pointee(pointer) === 0 || v.op(id) === Op.RawAccessChainNV || v.op(id) === Op.BufferPointerEXT) return;
  if (
    readOnly &&
    v.minor >= 4 &&
    v.isVariable(id) &&
    (storage === StorageClass.Function || storage === StorageClass.Private)
  )
    return;
  const type = v.unarrayed(v.pointee(pointer));
  const image = (v.op(type) === Op.TypeImage && v.field(type, 7) === 2) || v.op(type) === Op.TypeTensorARM;
  const block = v.holds[type] & Holds.Block && storage === StorageClass.Uniform;
  v.need(
    image || block || storage === StorageClass.StorageBuffer,
    "the target must be a storage image or a buffer; from SPIR-V 1.4, a private variable may be NonWritable too",
  );
}

export function checkFastMath(v: Validation, mode: number): void {
  const both = FPFastMathMode.AllowContract | FPFastMathMode.AllowReassoc;
  v.need(
    (mode & FPFastMathMode.AllowTransform) === 0 || (mode & both) === both,
    "AllowTransform needs AllowContract and AllowReassoc",
  );
}

function checkRounding(v: Validation, id: number, mode: FPRoundingMode): void {
  const opcode = v.op(id);
  if (v.shader) v.need(opcode === Op.FConvert, "FPRoundingMode is only for OpFConvert");
  else
    v.need(
      (opcode >= Op.ConvertFToU && opcode <= Op.ConvertUToF) || opcode === Op.FConvert,
      "FPRoundingMode is only for conversions of floats",
    );
  if (!v.vulkan) return;
  if (!hasAny(v, STORAGE_16)) needCapability(v, "FPRoundingMode", ...STORAGE_16);
  v.need(
    mode === FPRoundingMode.RTE || mode === FPRoundingMode.RTZ,
    "the rounding mode must be RTE or RTZ",
    "FPRoundingMode-04675",
  );
}

/** A shader rounds only on the way to 16-bit storage. */
export function checkRoundedUse(v: Validation, id: number): void {
  if (v.opcode === Op.FConvert) return;
  const stored = v.opcode === Op.Store && v.width(v.types[id]) === 16 && v.word(2) === id;
  const storage = stored ? v.storageOf(v.typeAt(1)) : StorageClass.Function;
  if (storage !== StorageClass.Function && storage !== StorageClass.Private && storage !== StorageClass.Workgroup)
    return;
  v.reject(`${v.name(id)} has FPRoundingMode, and so can only be stored to a 16-bit float in a buffer or an output`);
}

const WRAPPING: readonly Op[] = [Op.IAdd, Op.ISub, Op.IMul, Op.ShiftLeftLogical, Op.SNegate, Op.ExtInst];

function checkOnId(v: Validation, { id, decoration }: Applied, parameter: number): void {
  const opcode = v.op(id);
  switch (decoration) {
    case Decoration.SpecId:
      v.need(
        isSpecConstantOpcode(opcode) && (opcode <= Op.SpecConstant || opcode >= Op.SpecConstantStringAMDX),
        "SpecId is only for scalar specialization constants",
      );
      break;
    case Decoration.BuiltIn:
      if (v.shader && parameter === BuiltIn.WorkgroupSize)
        v.need(v.isConstant(id), "WorkgroupSize must be a constant", "VUID-WorkgroupSize-WorkgroupSize-04426");
      else v.need(v.isVariable(id), "a built-in must be a variable or a struct's member");
      if (parameter === BuiltIn.WorkgroupSize && v.op(id) === Op.ConstantComposite) {
        v.need(
          span(3, v.lengthOf(id) - 1).every((index) => v.constantValue(v.field(id, index)) !== 0),
          "no side of a workgroup may be 0",
        );
      }
      break;
    case Decoration.NonWritable:
    case Decoration.NonReadable:
      checkAccessLimit(v, id, decoration === Decoration.NonWritable);
      break;
    case Decoration.Uniform:
    case Decoration.UniformId:
      v.need(v.types[id] !== 0 && v.op(v.types[id]) !== Op.TypeVoid, "only a value can be uniform");
      if (decoration === Decoration.UniformId && v.isSound(parameter)) checkExecutionScope(v, parameter);
      break;
    case Decoration.NoSignedWrap:
    case Decoration.NoUnsignedWrap:
      v.need(WRAPPING.includes(opcode), "only additions, subtractions, products, left shifts and negations can wrap");
      break;
    case Decoration.FPRoundingMode:
      checkRounding(v, id, parameter);
      break;
    case Decoration.FPFastMathMode:
      checkFastMath(v, parameter);
      break;
    case Decoration.RelaxedPrecision:
      v.need((v.roles[id] & Role.Type) === 0, "RelaxedPrecision is not for types");
      break;
    case Decoration.GLSLShared:
    case Decoration.GLSLPacked:
      v.need(!v.vulkan, "Vulkan has no shared or packed layout", "GLSLShared-04669");
  }
  if (v.vulkan && v.is[v.types[id]] & Is.Pointer) checkVulkanStorage(v, decoration, v.storageOf(v.types[id]));
}

function checkApplied(v: Validation, applied: Applied): void {
  const { id, member, decoration } = applied;
  if (v.opcode === Op.MemberDecorateString || v.op(id) === Op.DecorationGroup) return;
  if (member >= 0) checkMember(v, id, member);
  if (applied.grouped) return;
  targets ??= targetTable();
  const allowed = targets.get(decoration);
  if (allowed !== undefined && (allowed & kindOfTarget(v, applied)) === 0) {
    const names = TARGET_NAMES.filter(([on]) => allowed & on).map(([, name]) => name);
    v.reject(
      `${nameOf(decoration)} is ${allowed === On.AnyId ? "not for a struct's member" : `only for ${names.join(" or ")}`}`,
    );
  }
  if (
    applied.repeated &&
    v.opcode !== Op.DecorateId &&
    decoration !== Decoration.UserSemantic &&
    decoration !== Decoration.FuncParamAttr
  ) {
    v.reject(`${member < 0 ? "" : `member ${member} of `}${v.name(id)} has ${nameOf(decoration)} already`);
  }
  const rival = RIVALS.get(decoration);
  if (rival !== undefined && v.decorations.has(member < 0 ? id : v.decorations.member(id, member), rival)) {
    v.reject(`${nameOf(decoration)} and ${nameOf(rival)} rule each other out`);
  }
  if (
    (decoration === Decoration.Coherent || decoration === Decoration.Volatile) &&
    v.memoryModel === MemoryModel.Vulkan
  ) {
    v.reject(`the Vulkan memory model has no ${nameOf(decoration)} decoration`);
  }
  const parameter = applied.parameters < v.at + v.length ? v.words[applied.parameters] : 0;
  if (decoration === Decoration.Component) checkComponent(v, applied, parameter);
  if ((decoration === Decoration.ArrayStrideIdEXT || decoration === Decoration.OffsetIdEXT) && v.isSound(parameter)) {
    v.need(v.isInt32(v.types[parameter]), "the parameter must be a 32-bit integer");
    if (member < 0)
      v.need(
        v.holds[id] & Holds.Descriptor && v.constantValue(parameter) !== 0,
        "a stride by id is above 0, and is for arrays of descriptors",
      );
  }
  if (member < 0) checkOnId(v, applied, parameter);
}

function checkMemberName(v: Validation): void {
  const id = v.word(1);
  if (v.isSound(id)) checkMember(v, id, v.word(2));
}

export function checkDecorations(v: Validation): void {
  for (const applied of v.decorations.all) {
    if (v.isSound(applied.id)) v.attempt(applied.at, "decoration", checkApplied, applied);
  }
  for (const at of v.memberNames) v.attempt(at, "name", checkMemberName, undefined);
}
