/** Type declarations. Each is checked once, and what it holds is gathered from its parts, so no rule recurses. */

import { Capability, Decoration, FPEncoding, Op, Scope, StorageClass } from "../spirv/enums.generated.ts";
import { enumerantName } from "../spirv/grammar.ts";
import { type Rule, type Rules, span, type Validation } from "./context.ts";
import { BOOL, CONSTANT_INT, CONSTANT_INT32, expectOperand, INT32 } from "./expectations.ts";
import { checkImageType, checkSampledImageType } from "./image-types.ts";
import { hasAny, needCapability, STORAGE_16 } from "./requirements.ts";
import { hasBuiltInMembers, isBlock, isInterface, isLaidOut } from "./storage.ts";
import { Holds, Is, Role } from "./traits.ts";

function define(v: Validation, is: number, holds: number, scalar = 0, count = 0): void {
  const id = v.word(1);
  v.is[id] = is;
  v.holds[id] = holds;
  v.scalars[id] = scalar;
  v.counts[id] = count;
}

function typeIn(v: Validation, index: number, what: string): number {
  const type = v.word(index);
  if ((v.roles[type] & (Role.Type | Role.ForwardPointer)) === 0) v.reject(`${what} ${v.name(type)} is not a type`);
  return type;
}

/** The type in a word, which must be one that data can have. */
function partAt(v: Validation, index: number, what: string): number {
  if (v.op(typeIn(v, index, what)) === Op.TypeVoid) v.reject(`${what} cannot be void`);
  return v.word(index);
}

/** Short declarations are spelt as a number, which is cheaper than a string. */
function spelling(v: Validation): number | string {
  const first = v.length > 2 ? v.word(2) : 0;
  const second = v.length > 3 ? v.word(3) : 0;
  if (v.length <= 4 && v.opcode < 64 && first < 0x8000 && second < 64)
    return v.opcode | (v.length << 6) | (second << 9) | (first << 15);
  let key = String(v.opcode);
  for (let index = 2; index < v.length; index++) key += ` ${v.word(index)}`;
  return key;
}

/** Types other than arrays, structs and pointers are declared once. */
function unique(rule: Rule): Rule {
  return (v) => {
    rule(v);
    const key = spelling(v);
    const earlier = v.uniqueTypes.get(key);
    if (earlier === undefined) v.uniqueTypes.set(key, v.word(1));
    else if (!v.extensions.has("SPV_VALIDATOR_ignore_type_decl_unique"))
      v.reject(`this type is declared already, as ${v.name(earlier)}`);
  };
}

function hasStorage16(v: Validation): boolean {
  return hasAny(v, STORAGE_16) || v.has(Capability.WorkgroupMemoryExplicitLayout16BitAccessKHR);
}

function declareInt(v: Validation): void {
  const width = v.word(2);
  let holds = width === 64 ? Holds.Bits64 : Holds.Bits32;
  if (width === 8) {
    needCapability(
      v,
      "an 8-bit integer",
      Capability.Int8,
      Capability.StorageBuffer8BitAccess,
      Capability.StoragePushConstant8,
      Capability.WorkgroupMemoryExplicitLayout8BitAccessKHR,
    );
    holds = Holds.Int8 | (v.shader && !v.has(Capability.Int8) ? Holds.Narrow : 0);
  } else if (width === 16) {
    if (!v.extensions.has("SPV_AMD_gpu_shader_int16") && !hasStorage16(v))
      needCapability(v, "a 16-bit integer", Capability.Int16);
    holds = Holds.Int16 | (v.shader && !v.has(Capability.Int16) ? Holds.Narrow : 0);
  } else if (width === 64) needCapability(v, "a 64-bit integer", Capability.Int64);
  else if (width !== 32 && !v.has(Capability.ArbitraryPrecisionIntegersINTEL)) {
    v.need(width === 4 && v.has(Capability.Int4TypeINTEL), "an integer has 8, 16, 32 or 64 bits");
  }
  v.need(v.word(3) <= 1 || width !== 32, "signedness is 0 or 1");
  v.need(v.word(3) === 0 || !v.has(Capability.Kernel), "a kernel's integers have no signedness");
  define(v, Is.Scalar | Is.Int | (v.word(3) === 0 ? Is.Unsigned : 0), holds, v.word(1), 1);
}

function declareFloat(v: Validation): void {
  const width = v.word(2);
  let holds = width === 64 ? Holds.Bits64 : Holds.Bits32;
  if (v.length > 3) {
    const brain = v.word(3) === FPEncoding.BFloat16KHR;
    v.need(width === (brain ? 16 : 8), "the width does not suit the encoding");
    holds = brain ? Holds.BFloat16 : Holds.Float8;
  } else if (width === 16) {
    const allowed =
      hasStorage16(v) ||
      v.extensions.has("SPV_AMD_gpu_shader_half_float") ||
      v.extensions.has("SPV_AMD_gpu_shader_half_float_fetch");
    if (!allowed && !v.has(Capability.Float16Buffer)) needCapability(v, "a 16-bit float", Capability.Float16);
    holds = Holds.Float16 | (v.shader && !v.has(Capability.Float16) ? Holds.Narrow : 0);
  } else if (width === 64) needCapability(v, "a 64-bit float", Capability.Float64);
  else v.need(width === 32, "a float without an encoding has 16, 32 or 64 bits");
  define(v, Is.Scalar | Is.Float | (v.length > 3 ? Is.Encoded : 0), holds, v.word(1), 1);
}

function declareVector(v: Validation): void {
  const scalar = partAt(v, 2, "the component");
  v.need(v.is[scalar] & Is.Scalar, "a vector's components must be scalars");
  let count = v.word(3);
  let shape = Is.Vector;
  let holds = v.holds[scalar];
  if (v.opcode === Op.TypeVectorIdEXT) {
    expectOperand(v, 3, CONSTANT_INT32, "the component count");
    v.need(v.constantValue(count) !== 0, "a vector needs a component");
    count = Math.max(0, v.constantValue(count));
    if (count === 0) holds |= Holds.UnsizedVector;
    if (!v.has(Capability.LongVectorEXT)) {
      v.need(v.is[scalar] & Is.Number, "a cooperative vector's components must be numbers");
      holds |= Holds.Cooperative;
    }
    shape |= Is.CooperativeVector;
  } else if (count < 2 || count > 4) {
    const allowed = v.has(Capability.LongVectorEXT) || (v.has(Capability.Vector16) && (count === 8 || count === 16));
    if (!allowed || count === 0) v.reject(`the capabilities allow no vector of ${count} components`, "None-12295");
  }
  define(
    v,
    shape | (v.is[scalar] & Is.Component),
    holds | (count > 4 ? Holds.LongVector : 0),
    scalar,
    Math.min(count, 2 ** 31 - 1),
  );
}

function declareMatrix(v: Validation): void {
  const column = v.word(2);
  v.need(v.op(column) === Op.TypeVector && v.is[column] & Is.Float, "a matrix's columns must be vectors of floats");
  v.need(v.word(3) >= 2 && v.word(3) <= 4, "a matrix has 2, 3 or 4 columns");
  define(v, Is.Matrix | (v.is[column] & Is.Component), v.holds[column] | Holds.Matrix, v.scalars[column], v.word(3));
}

function declareCooperativeMatrix(v: Validation): void {
  const scalar = v.word(2);
  v.need(v.fits(scalar, Is.Scalar, Is.Number), "a cooperative matrix's components must be numbers");
  if (v.holds[scalar] & Holds.BFloat16) needCapability(v, "this component", Capability.BFloat16CooperativeMatrixKHR);
  if (v.holds[scalar] & Holds.Float8) needCapability(v, "this component", Capability.Float8CooperativeMatrixEXT);
  for (let index = 3; index < v.length; index++) expectOperand(v, index, CONSTANT_INT);
  const scope = v.constantValue(v.word(3));
  if (v.vulkan && scope >= 0 && v.opcode === Op.TypeCooperativeMatrixKHR) {
    v.need(
      scope === Scope.Workgroup || scope === Scope.Subgroup,
      "the scope must be Workgroup or Subgroup",
      "Scope-12243",
    );
  }
  define(v, Is.CooperativeMatrix | (v.is[scalar] & Is.Component), v.holds[scalar] | Holds.Cooperative, scalar);
}

function declareHandle(v: Validation): void {
  if (v.opcode === Op.TypeImage) checkImageType(v);
  if (v.opcode === Op.TypeSampledImage) checkSampledImageType(v);
  const bindless = v.opcode <= Op.TypeSampledImage && v.has(Capability.BindlessTextureNV);
  define(v, Is.Handle, Holds.NoNull | Holds.Descriptor | (bindless ? 0 : Holds.Opaque));
}

function lengthOfArray(v: Validation): number {
  expectOperand(v, 3, CONSTANT_INT, "the length");
  const id = v.word(3);
  v.need(v.constantValue(id) !== 0 && !v.isNegativeConstant(id), "an array's length must be at least 1");
  return Math.min(Math.max(v.constantValue(id), 0), 2 ** 31 - 1);
}

function declareArray(v: Validation): void {
  const id = v.word(1);
  const element = partAt(v, 2, "the element");
  const strided = v.decorations.has(id, Decoration.ArrayStride) || v.decorations.has(id, Decoration.ArrayStrideIdEXT);
  if (v.shader && strided && v.is[element] & Is.Struct && isBlock(v, element))
    v.reject("an array of blocks has no stride");
  if (v.vulkan)
    v.need((v.is[element] & Is.RuntimeArray) === 0, "an element cannot be a runtime array", "OpTypeRuntimeArray-04680");
  // As in spirv-val, a matrix in an array of structs may go without its decorations.
  const holds =
    (v.holds[element] & ~(Holds.NoMatrixStride | Holds.NoMatrixOrder)) | (strided ? Holds.Layout : Holds.NoArrayStride);
  if (v.opcode === Op.TypeArray) define(v, Is.Array, holds, 0, lengthOfArray(v));
  else define(v, Is.RuntimeArray, holds | Holds.RuntimeArray | Holds.NoNull);
  v.roots[id] = v.innermost(element);
}

/** What a member's type holds, with what its decorations add. */
function heldByMember(v: Validation, target: number, type: number): number {
  const { decorations } = v;
  const offset = decorations.value(target, Decoration.Offset);
  const placed = (offset >= 0 && offset !== 0xffffffff) || decorations.has(target, Decoration.OffsetIdEXT);
  let holds = (v.holds[type] & ~Holds.Invariant) | (placed ? Holds.Layout : Holds.NoOffset);
  if (decorations.has(target, Decoration.Invariant)) holds |= Holds.Invariant;
  if ((v.is[v.innermost(type)] & Is.Matrix) === 0) return holds;
  holds |= decorations.has(target, Decoration.MatrixStride) ? Holds.Layout : Holds.NoMatrixStride;
  const ordered = decorations.has(target, Decoration.RowMajor) || decorations.has(target, Decoration.ColMajor);
  return ordered ? holds : holds | Holds.NoMatrixOrder;
}

function declareStruct(v: Validation): void {
  const id = v.word(1);
  const count = v.length - 2;
  const { decorations, settings } = v;
  const block = isBlock(v, id);
  decorations.declareStruct(id, count);
  let holds = 0;
  let builtIns = 0;
  let depth = 0;
  for (let i = 0; i < count; i++) {
    const member = partAt(v, 2 + i, "the member");
    if (hasBuiltInMembers(v, member)) v.reject(`${v.name(member)} has built-in members, and so cannot be a member`);
    if (v.vulkan && v.is[member] & Is.RuntimeArray) {
      v.need(i === count - 1, "only the last member may be a runtime array", "OpTypeRuntimeArray-04680");
      v.need(block, "a struct with a runtime array must be a Block or a BufferBlock", "OpTypeRuntimeArray-04680");
    }
    const target = decorations.member(id, i);
    holds |= heldByMember(v, target, member);
    if (decorations.has(target, Decoration.BuiltIn)) builtIns++;
    if (v.is[member] & Is.Struct) depth = Math.max(depth, v.roots[member]);
  }
  v.need(builtIns === 0 || builtIns === count, "if one member is a built-in, all must be");
  v.need(!block || (holds & Holds.Block) === 0, "a block cannot hold another block");
  if (v.vulkan && holds & Holds.Opaque && !settings.beforeHlslLegalization && !v.has(Capability.DescriptorHeapEXT)) {
    v.reject("a struct cannot hold an opaque type", "None-04667");
  }
  if (count > settings.maxStructMembers)
    v.note(v.at, "limit", `the struct has ${count} members, and the limit is ${settings.maxStructMembers}`);
  if (depth === settings.maxStructDepth) v.note(v.at, "limit", `structs nest more than ${depth} deep`);
  v.roots[id] = depth + 1;
  v.structs.push(id);
  define(v, Is.Struct, holds | (block ? Holds.Block | Holds.Layout : 0), 0, count);
}

function isVulkanStorage(storage: StorageClass): boolean {
  if (storage > StorageClass.StorageBuffer) return storage <= StorageClass.HitObjectAttributeEXT;
  return (
    storage !== StorageClass.CrossWorkgroup &&
    storage !== StorageClass.Generic &&
    storage !== StorageClass.AtomicCounter
  );
}

function declarePointer(v: Validation): void {
  const storage = v.word(2);
  const physical = storage === StorageClass.PhysicalStorageBuffer;
  if (v.vulkan && !isVulkanStorage(storage))
    v.reject(`Vulkan has no ${enumerantName("StorageClass", storage)} storage`, "None-04643");
  if (v.opcode === Op.TypePointer) {
    const pointee = typeIn(v, 3, "the pointee");
    if (v.vulkan && !isInterface(storage) && hasBuiltInMembers(v, v.innermost(pointee))) {
      v.reject("a struct of built-ins must be an input or an output");
    }
  } else if (v.vulkan && !isLaidOut(v, storage)) {
    const heap =
      (storage === StorageClass.UniformConstant || storage === StorageClass.Image) &&
      v.has(Capability.DescriptorHeapEXT);
    v.need(heap, "an untyped pointer needs a storage class with an explicit layout", "OpTypeUntypedPointerKHR-11417");
  }
  if (physical) define(v, Is.Pointer, Holds.Address | Holds.NoNull);
  else define(v, Is.Pointer | Is.Logical, Holds.LogicalPointer);
  if (storage !== StorageClass.Function) v.roles[v.word(1)] |= Role.Stored;
}

function declareForwardPointer(v: Validation): void {
  const id = v.word(1);
  const opcode = v.op(id);
  const known = v.roles[id];
  v.need((known & Role.ForwardPointer) === 0, "the pointer has a forward declaration already");
  // Until the checks pass, so that the types that use it are not blamed too.
  v.roles[id] |= Role.Broken;
  if (opcode !== Op.TypePointer && opcode !== Op.TypeUntypedPointerKHR) v.reject(`${v.name(id)} is not a pointer type`);
  v.need(v.storageOf(id) === v.word(2), "the storage class differs from the pointer type's");
  const pointee = v.pointee(id);
  v.need(
    opcode !== Op.TypePointer || (pointee < v.module.bound && v.op(pointee) === Op.TypeStruct),
    "a forward pointer must point to a struct",
  );
  const physical = v.word(2) === StorageClass.PhysicalStorageBuffer;
  v.need(
    !v.vulkan || physical,
    "a forward pointer's storage class must be PhysicalStorageBuffer",
    "OpTypeForwardPointer-04711",
  );
  v.roles[id] = known | Role.ForwardPointer;
  v.is[id] |= Is.Pointer;
  v.holds[id] |= physical ? Holds.Address | Holds.NoNull : Holds.LogicalPointer;
}

function declareFunction(v: Validation): void {
  typeIn(v, 2, "the return type");
  for (let index = 3; index < v.length; index++) partAt(v, index, "the parameter");
  const limit = v.settings.maxFunctionArgs;
  if (v.length - 3 > limit) v.note(v.at, "limit", `the type has ${v.length - 3} parameters, and the limit is ${limit}`);
  v.roles[v.word(1)] |= Role.FunctionType;
  define(v, Is.Other, Holds.NoNull);
}

function declareBuffer(v: Validation): void {
  v.need(
    v.word(2) === StorageClass.Uniform || v.word(2) === StorageClass.StorageBuffer,
    "a buffer is in Uniform or StorageBuffer storage",
  );
  declareHandle(v);
}

function declareTensorAddressing(v: Validation): void {
  for (let index = 2; index < v.length; index++) {
    expectOperand(v, index, index === 3 && v.opcode === Op.TypeTensorViewNV ? BOOL : INT32);
  }
  const dimensions = v.constantValue(v.word(2));
  v.need(dimensions !== 0 && dimensions <= 5, "a tensor has from 1 to 5 dimensions");
  define(v, Is.Other, 0);
}

export function typeRules(): Rules {
  return [
    [[Op.TypeVoid], unique((v) => define(v, Is.Other, Holds.NoNull))],
    [[Op.TypeBool], unique((v) => define(v, Is.Scalar | Is.Bool, Holds.Bool, v.word(1), 1))],
    [[Op.TypeInt], unique(declareInt)],
    [[Op.TypeFloat], unique(declareFloat)],
    [[Op.TypeVector, Op.TypeVectorIdEXT], unique(declareVector)],
    [[Op.TypeMatrix], unique(declareMatrix)],
    [[Op.TypeCooperativeMatrixKHR, Op.TypeCooperativeMatrixNV], unique(declareCooperativeMatrix)],
    [[...span(Op.TypeImage, Op.TypeSampledImage), Op.TypeAccelerationStructureKHR], unique(declareHandle)],
    [[Op.TypeTensorLayoutNV, Op.TypeTensorViewNV], unique(declareTensorAddressing)],
    [[Op.TypeBufferEXT], unique(declareBuffer)],
    [[Op.TypeTensorARM], unique((v) => define(v, Is.Handle, Holds.Descriptor))],
    [[Op.TypeArray, Op.TypeRuntimeArray, Op.TypeNodePayloadArrayAMDX], declareArray],
    [[Op.TypeStruct], declareStruct],
    [[Op.TypePointer, Op.TypeUntypedPointerKHR], declarePointer],
    [[Op.TypeForwardPointer], declareForwardPointer],
    [[Op.TypeFunction], unique(declareFunction)],
    [span(Op.TypeEvent, Op.TypeQueue), unique((v) => define(v, Is.Other, Holds.Opaque))],
    [
      [
        Op.TypeOpaque,
        Op.TypePipe,
        Op.TypePipeStorage,
        Op.TypeNamedBarrier,
        Op.TypeRayQueryKHR,
        Op.TypeHitObjectNV,
        Op.TypeHitObjectEXT,
      ],
      unique((v) => define(v, Is.Other, Holds.Opaque | Holds.NoNull)),
    ],
  ];
}
