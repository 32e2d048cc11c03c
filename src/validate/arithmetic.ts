/** What the signatures of arithmetic, conversions and selections leave unsaid. */

import { AddressingModel, Capability, Decoration, Op, StorageClass } from "../spirv/enums.generated.ts";
import { checkWide } from "./composites.ts";
import { type Rules, span, type Validation } from "./context.ts";
import { checkSameUse } from "./cooperative.ts";
import { checkUint64, countsAgree, expectResult, INTS, sameShape, UINTS } from "./expectations.ts";
import { needCapability } from "./requirements.ts";
import { Holds, Is, Role } from "./traits.ts";

/** A vector counts as one column, or as one row if it is `lying`. */
function rowsOf(v: Validation, type: number, lying: boolean): number {
  return v.is[type] & Is.Matrix ? v.counts[v.field(type, 2)] : lying ? 1 : v.counts[type];
}

function columnsOf(v: Validation, type: number, lying: boolean): number {
  return v.is[type] & Is.Matrix || lying ? v.counts[type] : 1;
}

function checkProduct(v: Validation): void {
  const result = v.word(1);
  const a = v.typeAt(3);
  const b = v.typeAt(4);
  v.need(
    v.scalars[a] === v.scalars[result] && v.scalars[b] === v.scalars[result],
    "the operands must have the result's scalar type",
  );
  const outer = v.opcode === Op.OuterProduct;
  const row = v.opcode === Op.VectorTimesMatrix;
  v.need(
    countsAgree(columnsOf(v, a, !outer), rowsOf(v, b, outer)),
    "the sizes of the two operands do not fit each other",
  );
  v.need(
    countsAgree(rowsOf(v, result, row), rowsOf(v, a, !outer)) &&
      countsAgree(columnsOf(v, result, row), columnsOf(v, b, outer)),
    "the result has the wrong size for this product",
  );
  if (v.opcode === Op.Dot && v.holds[result] & Holds.BFloat16)
    needCapability(v, "this product", Capability.BFloat16DotProductKHR);
}

function checkTranspose(v: Validation): void {
  const result = v.word(1);
  const matrix = v.typeAt(3);
  v.need(
    v.scalars[result] === v.scalars[matrix] &&
      v.counts[result] === rowsOf(v, matrix, false) &&
      v.counts[matrix] === rowsOf(v, result, false),
    "the result must be the operand's type with rows and columns swapped",
  );
}

function checkPair(v: Validation): void {
  const result = v.word(1);
  v.need(v.is[result] & Is.Struct && v.counts[result] === 2, "the result must be a struct of two members");
  const member = v.field(result, 2);
  expectResult(v, v.opcode === Op.SMulExtended ? INTS : UINTS, member);
  v.need(
    v.field(result, 3) === member && v.typeAt(3) === member && v.typeAt(4) === member,
    "both members and both operands must have one type",
  );
}

function checkIntegerDot(v: Validation): void {
  const { opcode } = v;
  const a = v.typeAt(3);
  const b = v.typeAt(4);
  const unsigned = opcode === Op.UDot || opcode === Op.UDotAccSat;
  const mixed = opcode === Op.SUDot || opcode === Op.SUDotAccSat;
  v.need(sameShape(v, a, b) && v.width(a) === v.width(b), "the operands must have one length and width");
  v.need(!unsigned || v.is[v.word(1)] & Is.Unsigned, "the result must be unsigned");
  if (v.is[a] & Is.Scalar) {
    v.need(
      v.width(a) === 32 && v.length > (opcode >= Op.SDotAccSat ? 6 : 5),
      "scalar operands must have 32 bits and a packed format",
    );
    needCapability(v, "a packed operand", Capability.DotProductInput4x8BitPacked);
    return;
  }
  v.need(v.width(v.word(1)) >= v.width(a), "the result must be at least as wide as the components");
  v.need(!unsigned || v.is[a] & Is.Unsigned, "the first operand must be unsigned");
  v.need(!(unsigned || mixed) || v.is[b] & Is.Unsigned, "the second operand must be unsigned");
  if (v.width(a) === 8 && v.counts[a] === 4 && v.has(Capability.DotProductInput4x8Bit)) return;
  needCapability(v, "this vector", Capability.DotProductInputAll);
}

function checkBitField(v: Validation): void {
  if (!v.vulkan || v.settings.allowVulkan32BitBitwise) return;
  v.need(
    v.width(v.typeAt(3)) === 32,
    "the base must have 32 bits, unless the device has maintenance9",
    "VUID-RuntimeSpirv-None-10824",
  );
}

/** `start` is the word of the operand. */
export function checkConversion(v: Validation, start = 3): void {
  const result = v.word(1);
  const operand = v.typeAt(start);
  if (v.is[result] & Is.CooperativeMatrix) checkSameUse(v, result, operand, true);
  if (v.is[result] & v.is[operand] & Is.Float) {
    v.need(v.scalars[result] !== v.scalars[operand], "the conversion must change the scalar type");
    if (v.shader && v.decorations.has(v.word(2), Decoration.FPRoundingMode)) v.roles[v.word(2)] |= Role.Rounded;
  } else if (v.is[result] & v.is[operand] & Is.Int)
    v.need(v.width(result) !== v.width(operand), "the conversion must change the width");
  else checkWide(v);
}

function checkAddressConversion(v: Validation): void {
  const toPointer = v.opcode === Op.ConvertUToPtr;
  v.need(v.addressing !== AddressingModel.Logical, "logical addressing has no addresses");
  if (v.addressing !== AddressingModel.PhysicalStorageBuffer64) return;
  const storage = v.storageOf(toPointer ? v.word(1) : v.typeAt(3));
  v.need(storage === StorageClass.PhysicalStorageBuffer, "the pointer must be into PhysicalStorageBuffer storage");
  v.need(
    !v.vulkan || v.width(toPointer ? v.typeAt(3) : v.word(1)) === 64,
    "an address has 64 bits",
    "PhysicalStorageBuffer64-04710",
  );
}

function isCastable(v: Validation, type: number): boolean {
  return (v.is[type] & Is.Pointer) !== 0 || v.fits(type, Is.Scalar | Is.Vector | Is.CooperativeMatrix, Is.Number);
}

function checkBitcast(v: Validation): void {
  const result = v.word(1);
  const operand = v.typeAt(3);
  v.need(
    isCastable(v, result) && isCastable(v, operand),
    "a bitcast is between numbers, vectors of numbers and pointers",
  );
  checkWide(v);
  if ((v.is[result] | v.is[operand]) & Is.CooperativeMatrix) {
    v.need(sameShape(v, result, operand), "the two matrices must have one scope and size");
    checkSameUse(v, result, operand, false);
    v.need(v.width(result) === v.width(operand), "the components must have one width");
  } else if (v.is[result] & v.is[operand] & Is.Pointer) return;
  else if ((v.is[result] | v.is[operand]) & Is.Pointer) {
    const number = v.is[result] & Is.Pointer ? operand : result;
    const vectors = v.minor >= 5 || v.extensions.has("SPV_KHR_physical_storage_buffer");
    v.need(
      v.is[number] & Is.Int && (v.is[number] & Is.Scalar || (vectors && v.width(number) === 32)),
      "a pointer is cast to or from an integer or, from SPIR-V 1.5, a vector of 32-bit integers",
    );
  } else
    v.need(
      countsAgree(v.width(result) * v.counts[result], v.width(operand) * v.counts[operand]),
      "the two types must have the same number of bits",
    );
}

function checkSelect(v: Validation): void {
  const result = v.word(1);
  const is = v.is[result];
  const condition = v.typeAt(3);
  if (is & Is.Handle) v.need(v.has(Capability.BindlessTextureNV), "images and samplers cannot be chosen at run time");
  else if (is & (Is.Matrix | Is.Array | Is.Struct)) v.need(v.minor >= 4, "choosing a composite needs SPIR-V 1.4");
  else v.need(is & (Is.Scalar | Is.Vector | Is.Pointer), "the result must be a scalar, a pointer or a composite");
  if (v.is[condition] & Is.Scalar)
    v.need(v.minor >= 4 || (is & Is.Vector) === 0, "one condition for a whole vector needs SPIR-V 1.4");
  else v.need(sameShape(v, condition, result), "a vector of conditions must be as long as the result");
}

export function arithmeticRules(): Rules {
  return [
    [span(Op.VectorTimesMatrix, Op.Dot), checkProduct],
    [[Op.Transpose], checkTranspose],
    [span(Op.IAddCarry, Op.SMulExtended), checkPair],
    [span(Op.SDot, Op.SUDotAccSat), checkIntegerDot],
    [span(Op.BitFieldInsert, Op.BitCount), checkBitField],
    [span(Op.ConvertFToU, Op.FConvert), checkConversion],
    [[Op.ConvertPtrToU, Op.ConvertUToPtr], checkAddressConversion],
    [[Op.Bitcast], checkBitcast],
    [[Op.Select], checkSelect],
    [[Op.ConvertUToAccelerationStructureKHR], (v) => checkUint64(v, v.typeAt(3))],
  ];
}
