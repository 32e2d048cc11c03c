/** Access chains, comparisons of pointers, and what logical addressing lets a pointer do. */
import {
  AddressingModel,
  Capability,
  Decoration,
  Op,
  RawAccessChainOperands,
  StorageClass,
} from "../spirv/enums.generated.ts";
import { partOf } from "./composites.ts";
import type { Rules, Validation } from "./context.ts";
import { BOOL, describeType, expectOperand, expectResult, INT, INT32, needType, pointerAt } from "./expectations.ts";
import { isBlock, isLaidOut, storageName } from "./storage.ts";
import { Holds, Is, Role } from "./traits.ts";

export function hasLogicalPointers(v: Validation): boolean {
  const logical = v.addressing === AddressingModel.Logical || v.addressing === AddressingModel.PhysicalStorageBuffer64;
  return logical && !v.settings.relaxLogicalPointer;
}

export function allowsVariablePointer(v: Validation, storage: StorageClass): boolean {
  if (storage === StorageClass.StorageBuffer) return v.has(Capability.VariablePointersStorageBuffer);
  return storage === StorageClass.Workgroup && v.has(Capability.VariablePointers);
}

function needVariablePointer(v: Validation, storage: StorageClass): void {
  if (allowsVariablePointer(v, storage)) return;
  const vuid =
    storage === StorageClass.Workgroup
      ? "Base-07651"
      : storage === StorageClass.StorageBuffer
        ? "Base-07652"
        : "Base-07650";
  v.reject(
    `the capabilities allow no variable pointer into ${storageName(storage)} storage`,
    v.opcode === Op.PtrAccessChain ? vuid : undefined,
  );
}

/** For a logical pointer in an instruction that does not always take one. */
export function checkPointerUse(v: Validation, id: number): void {
  const { opcode } = v;
  const chooses =
    opcode === Op.Select || opcode === Op.Phi || opcode === Op.ReturnValue || opcode === Op.PtrAccessChain;
  if (!chooses) v.reject(`${v.name(id)} is a logical pointer, which this instruction cannot take`);
  needVariablePointer(v, v.storageOf(v.types[id]));
  v.need((v.roles[id] & Role.InMatrix) === 0, "a variable pointer cannot point into a matrix");
}

export function checkPointerArgument(v: Validation, argument: number): void {
  const storage = v.storageOf(v.types[argument]);
  v.need((v.roles[argument] & Role.InMatrix) === 0, "a pointer into a matrix cannot be an argument");
  if (allowsVariablePointer(v, storage) || storage === StorageClass.UniformConstant) return;
  const passable =
    storage === StorageClass.Function ||
    storage === StorageClass.Private ||
    storage === StorageClass.Workgroup ||
    storage === StorageClass.AtomicCounter ||
    storage === StorageClass.TileImageEXT ||
    storage === StorageClass.TileAttachmentQCOM;
  if (!passable) v.reject(`the capabilities let no call take a pointer into ${storageName(storage)} storage`);
  if (v.isVariable(argument) || v.op(argument) === Op.FunctionParameter) return;
  v.reject(`the pointer argument ${v.name(argument)} must be a variable or a parameter`);
}

/** A pointer that is chosen at run time. */
function noteVariablePointer(v: Validation): void {
  const id = v.word(2);
  const pointee = v.pointee(v.word(1));
  needVariablePointer(v, v.storageOf(v.word(1)));
  if (v.opcode === Op.Function || v.opcode === Op.ConstantNull) return;
  v.roles[id] |= Role.VariablePointer;
  v.need((v.holds[pointee] & Holds.Matrix) === 0, "a variable pointer cannot point to a matrix, or to what holds one");
  v.need(
    !(v.is[pointee] & Is.AnyArray && isBlock(v, v.unarrayed(pointee))),
    "a variable pointer cannot point to an array of blocks",
  );
  if (v.opcode !== Op.Select && v.opcode !== Op.Phi) return;
  let root = 0;
  for (let index = v.opcode === Op.Phi ? 3 : 4; index < v.length; index += v.opcode === Op.Phi ? 2 : 1) {
    const source = v.word(index);
    v.need((v.roles[source] & Role.InMatrix) === 0, "a variable pointer cannot point into a matrix");
    if (!v.isVariable(v.roots[source])) continue;
    v.need(
      root === 0 || root === v.roots[source] || v.has(Capability.VariablePointers),
      "without VariablePointers, the choices must point into one buffer",
    );
    root = v.roots[source];
  }
  if (root !== 0 && !v.has(Capability.VariablePointers)) v.roots[id] = root;
}

/** For any instruction whose result is a pointer. */
export function notePointer(v: Validation): void {
  const id = v.word(2);
  if ((v.is[v.word(1)] & Is.Logical) === 0) {
    const pointee = v.pointee(v.word(1));
    if (v.is[pointee] & (Is.Struct | Is.AnyArray)) v.laidOut.push(pointee, StorageClass.PhysicalStorageBuffer, v.at);
    return;
  }
  v.roots[id] ||= id;
  if (v.opcode === Op.CopyObject) derive(v, v.word(3));
  if (!hasLogicalPointers(v)) return;
  if (v.opcode !== Op.Function) v.roles[id] |= Role.LogicalPointer;
  switch (v.opcode) {
    case Op.Select:
    case Op.Phi:
    case Op.Function:
    case Op.FunctionCall:
    case Op.PtrAccessChain:
    case Op.UntypedPtrAccessChainKHR:
    case Op.Load:
    case Op.ConstantNull:
      noteVariablePointer(v);
      break;
    case Op.CompositeExtract:
    case Op.Bitcast:
    case Op.ConvertUToPtr:
    case Op.ExtInst:
      v.reject("this instruction cannot give a logical pointer");
  }
}

function derive(v: Validation, base: number): void {
  v.roots[v.word(2)] = v.roots[base];
  v.roles[v.word(2)] |= v.roles[base] & (Role.VariablePointer | Role.InMatrix);
}

/** The type that the indexes from word `first` lead to. */
function followIndexes(v: Validation, start: number, first: number): number {
  const limit = v.settings.maxAccessChainIndexes;
  if (v.length - first > limit)
    v.note(v.at, "limit", `the chain has ${v.length - first} indexes, and the limit is ${limit}`);
  let type = start;
  for (let at = first; at < v.length; at++) {
    const index = v.word(at);
    const is = v.is[type];
    if (!v.fits(v.types[index], Is.Scalar, Is.Int)) expectOperand(v, at, INT, "the index");
    if ((is & Is.Composite) === 0) v.reject(`${describeType(v, type)} has no parts to index`);
    let member = 0;
    if (is & Is.Struct) {
      member = v.constantValue(index);
      if (member < 0) v.reject(`the index ${v.name(index)} into a struct must be an OpConstant`);
      if (member >= v.counts[type])
        v.reject(`index ${member} is outside ${v.name(type)}, which has ${v.counts[type]} members`);
    } else if (v.is[v.word(1)] & Is.Logical && v.isNegativeConstant(index) && hasLogicalPointers(v))
      v.reject(`the index ${v.name(index)} is negative`);
    if (is & Is.Matrix) v.roles[v.word(2)] |= Role.InMatrix;
    type = partOf(v, type, member);
  }
  return type;
}

function checkElement(v: Validation, index: number, pointer: number, pointee: number): void {
  const storage = v.storageOf(pointer);
  expectOperand(v, index, INT, "the element");
  if (v.is[pointee] & Is.Struct && isBlock(v, pointee))
    v.need(v.constantValue(v.word(index)) <= 0, "a pointer to a block can only take element 0");
  if (v.shader && isLaidOut(v, storage)) {
    const strided =
      v.decorations.has(pointer, Decoration.ArrayStride) || v.decorations.has(pointer, Decoration.ArrayStrideIdEXT);
    v.need(strided, "the base's pointer type needs an ArrayStride");
  }
}

function isBlockArray(v: Validation, type: number): boolean {
  return (v.is[type] & Is.AnyArray) !== 0 && isBlock(v, v.unarrayed(type));
}

function checkChain(v: Validation): void {
  const { opcode } = v;
  const untyped = opcode > Op.InBoundsPtrAccessChain;
  const result = v.word(1);
  if (untyped) v.need(v.op(result) === Op.TypeUntypedPointerKHR, "the result must be an untyped pointer");
  else v.need(v.op(result) === Op.TypePointer, "the result must be an OpTypePointer");
  const base = untyped ? 4 : 3;
  const pointer = pointerAt(v, base);
  const start = untyped ? v.word(3) : v.pointee(pointer);
  v.need(v.storageOf(pointer) === v.storageOf(result), "the result and the base must have one storage class");
  if (untyped) {
    v.need(
      v.roles[start] & Role.Type && (v.is[start] & Is.Pointer) === 0,
      "the base type must be a type, and no pointer",
    );
    const declared = v.isVariable(v.word(base)) ? v.contentOf(v.word(base)) : v.pointee(pointer);
    if (declared !== 0 && (isBlockArray(v, start) || isBlockArray(v, declared)))
      needType(v, "the base type", start, declared);
    v.laidOut.push(start, v.storageOf(pointer), v.at);
  } else v.need(start !== 0, "the base must be a typed pointer");
  const hasElement = untyped ? opcode >= Op.UntypedPtrAccessChainKHR : opcode >= Op.PtrAccessChain;
  if (hasElement) checkElement(v, base + 1, pointer, start);
  derive(v, v.word(base));
  const reached = followIndexes(v, start, base + (hasElement ? 2 : 1));
  if (!untyped) needType(v, "the result's pointee", v.pointee(result), reached);
}

function checkRawChain(v: Validation): void {
  const result = v.word(1);
  v.need(v.op(result) === Op.TypePointer, "the result must be an OpTypePointer");
  v.need(
    isLaidOut(v, v.storageOf(result)) && v.storageOf(result) !== StorageClass.PushConstant,
    "the result must point into a buffer",
  );
  v.need(
    (v.is[v.pointee(result)] & (Is.Array | Is.Matrix | Is.Struct)) === 0,
    "the result cannot point to an array, a matrix or a struct",
  );
  v.need(
    v.op(v.word(4)) === Op.Constant && v.constantValue(v.word(4)) >= 0,
    "the stride must be an integer OpConstant",
  );
  expectOperand(v, 5, INT32, "the index");
  expectOperand(v, 6, INT32, "the offset");
  const mask = v.length > 7 ? v.word(7) : 0;
  if (mask & RawAccessChainOperands.RobustnessPerElementNV) {
    v.need(
      (mask & RawAccessChainOperands.RobustnessPerComponentNV) === 0,
      "robustness is per element or per component, not both",
    );
    v.need(v.constantValue(v.word(4)) !== 0, "robustness per element needs a stride");
  }
  v.need(mask === 0 || v.storageOf(result) !== StorageClass.PhysicalStorageBuffer, "an address has no robustness");
}

function checkArrayLength(v: Validation): void {
  const untyped = v.opcode === Op.UntypedArrayLengthKHR;
  const index = untyped ? 4 : 3;
  const pointer = pointerAt(v, index);
  const struct = untyped ? v.word(3) : v.pointee(pointer);
  v.need(
    v.fits(v.word(1), Is.Scalar, Is.Unsigned) && v.width(v.word(1)) >= 32,
    "the result must be an unsigned integer of 32 or 64 bits",
  );
  v.need(!untyped || v.pointee(pointer) === 0, "the pointer must be untyped");
  v.need(v.is[struct] & Is.Struct, "the operand must point to a struct");
  const last = v.counts[struct] - 1;
  v.need(
    last >= 0 && v.is[partOf(v, struct, last)] & Is.RuntimeArray,
    "the struct's last member must be a runtime array",
  );
  v.need(v.word(index + 1) === last, "the member must be the struct's last");
  v.need((v.roles[v.word(index)] & Role.VariablePointer) === 0, "the operand cannot be a variable pointer");
  const uniform =
    v.vulkan && v.storageOf(pointer) === StorageClass.Uniform && v.decorations.has(struct, Decoration.Block);
  v.need(!uniform, "an array in a uniform block has no length to ask for", "OpArrayLength-11805");
}

function checkComparison(v: Validation): void {
  expectResult(v, v.opcode === Op.PtrDiff ? INT : BOOL);
  const a = pointerAt(v, 3);
  const b = pointerAt(v, 4);
  const storage = v.storageOf(a);
  v.need(storage === v.storageOf(b), "the two pointers must have one storage class");
  if (v.opcode === Op.PtrDiff || (v.pointee(a) !== 0 && v.pointee(b) !== 0)) needType(v, "the second pointer", b, a);
  v.need(storage !== StorageClass.PhysicalStorageBuffer, "addresses must be compared as integers");
  if (v.addressing === AddressingModel.Logical) needVariablePointer(v, storage);
}

function checkBufferPointer(v: Validation): void {
  const result = v.word(1);
  const storage = v.is[result] & Is.Pointer ? v.storageOf(result) : undefined;
  v.need(
    storage === StorageClass.Uniform || storage === StorageClass.StorageBuffer,
    "the result must be a Uniform or StorageBuffer pointer",
  );
  v.need(
    v.op(v.typeAt(3)) === Op.TypeUntypedPointerKHR,
    "the buffer must be an untyped pointer into the resource heap",
  );
}

export function pointerRules(): Rules {
  const chains = [
    Op.AccessChain,
    Op.InBoundsAccessChain,
    Op.PtrAccessChain,
    Op.InBoundsPtrAccessChain,
    Op.UntypedAccessChainKHR,
    Op.UntypedInBoundsAccessChainKHR,
    Op.UntypedPtrAccessChainKHR,
    Op.UntypedInBoundsPtrAccessChainKHR,
  ];
  return [
    [chains, checkChain],
    [[Op.RawAccessChainNV], checkRawChain],
    [[Op.ArrayLength, Op.UntypedArrayLengthKHR], checkArrayLength],
    [[Op.PtrEqual, Op.PtrNotEqual, Op.PtrDiff], checkComparison],
    [[Op.BufferPointerEXT], checkBufferPointer],
  ];
}
