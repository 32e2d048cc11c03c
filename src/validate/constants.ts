/** Constants, specialization constants and undefined values. */
import { Capability, Op } from "../spirv/enums.generated.ts";
import { opcodeName } from "../spirv/grammar.ts";
import { checkConversion } from "./arithmetic.ts";
import { checkConstituents, checkExtract, checkInsert, checkReplicate, checkShuffle, checkWide } from "./composites.ts";
import { isSpecConstantOpcode, type Rules, span, type Validation } from "./context.ts";
import { checkLength } from "./cooperative.ts";
import { ANY, BOOL, checkSignature, expectResult, INT, like, type Signature } from "./expectations.ts";
import { signatureOf } from "./signatures.ts";
import { Holds, Is } from "./traits.ts";

function checkComposite(v: Validation): void {
  const special = isSpecConstantOpcode(v.opcode);
  for (let index = 3; index < v.length; index++) {
    const id = v.word(index);
    const opcode = v.op(id);
    if (!v.isConstant(id) && opcode !== Op.Undef && opcode !== Op.PoisonKHR)
      v.reject(`${v.name(id)} is not a constant`);
    if (!special && isSpecConstantOpcode(opcode))
      v.reject(`${v.name(id)} is a specialization constant, and the result is not`);
  }
  if (v.op(v.word(1)) === Op.TypeTensorARM) return;
  if (v.opcode === Op.ConstantComposite || v.opcode === Op.SpecConstantComposite) checkConstituents(v);
  else checkReplicate(v);
  checkWide(v);
}

function checkNull(v: Validation): void {
  v.need((v.holds[v.word(1)] & Holds.NoNull) === 0, "the type has no null value");
  checkWide(v);
}

function checkUndefined(v: Validation): void {
  v.need(v.op(v.word(1)) !== Op.TypeVoid, "a value cannot be void");
  checkWide(v);
}

function checkData(v: Validation): void {
  const type = v.word(1);
  expectResult(v, like(ANY, { shapes: Is.Array, element: INT }));
  const words = Math.ceil((v.counts[type] * v.width(v.field(type, 2))) / 32);
  v.need(v.length > 3, "the constant has no data");
  if (words !== 0 && words !== v.length - 3)
    v.reject(`the type takes ${words} words, and the data has ${v.length - 3}`);
}

function checkSizeOf(v: Validation): void {
  v.need(
    v.fits(v.word(1), Is.Scalar, Is.Int) && v.width(v.word(1)) >= 32,
    "the result must be an integer of 32 or 64 bits",
  );
  v.need(v.is[v.word(3)] & Is.Handle, "the operand must be the type of a descriptor");
}

/** The operations that a shader may specialize, each with its signature. */
function specializable(): Map<Op, Signature | undefined> {
  const opcodes = [
    ...span(Op.UConvert, Op.QuantizeToF16),
    ...[Op.SNegate, Op.IAdd, Op.ISub, Op.IMul, Op.UDiv, Op.SDiv, Op.UMod, Op.SRem, Op.SMod],
    ...span(Op.ShiftRightLogical, Op.Not),
    ...span(Op.LogicalEqual, Op.SLessThanEqual),
    ...[Op.VectorShuffle, Op.CompositeExtract, Op.CompositeInsert],
    ...[Op.CooperativeMatrixLengthKHR, Op.CooperativeMatrixLengthNV],
  ];
  return new Map(opcodes.map((opcode) => [opcode, signatureOf(opcode)]));
}

let operations: Map<Op, Signature | undefined> | undefined;

function checkOperation(v: Validation): void {
  const operation: Op = v.word(3);
  operations ??= specializable();
  const lateConvert = operation === Op.UConvert && v.minor < 4 && !v.extensions.has("SPV_AMD_gpu_shader_int16");
  if ((!operations.has(operation) || lateConvert) && !v.has(Capability.Kernel)) {
    v.reject(`a shader cannot use ${opcodeName(operation)} in a constant${lateConvert ? " before SPIR-V 1.4" : ""}`);
  }
  if (operation === Op.CooperativeMatrixLengthKHR || operation === Op.CooperativeMatrixLengthNV)
    checkLength(v, 4, operation);
  const signature = operations.get(operation);
  if (signature !== undefined) checkSignature(v, signature, 4);
  if (operation === Op.CompositeExtract) checkExtract(v, 4);
  else if (operation === Op.CompositeInsert) checkInsert(v, 4);
  else if (operation === Op.VectorShuffle) checkShuffle(v, 4);
  else if (operation >= Op.UConvert && operation <= Op.FConvert) checkConversion(v, 4);
  checkWide(v);
}

export function constantRules(): Rules {
  return [
    [[Op.ConstantTrue, Op.ConstantFalse, Op.SpecConstantTrue, Op.SpecConstantFalse], (v) => expectResult(v, BOOL)],
    [[Op.Constant, Op.SpecConstant], checkWide],
    [
      [
        Op.ConstantComposite,
        Op.SpecConstantComposite,
        Op.ConstantCompositeReplicateEXT,
        Op.SpecConstantCompositeReplicateEXT,
      ],
      checkComposite,
    ],
    [[Op.ConstantSampler], (v) => v.need(v.op(v.word(1)) === Op.TypeSampler, "the result must be a sampler")],
    [[Op.ConstantNull], checkNull],
    [[Op.Undef, Op.PoisonKHR], checkUndefined],
    [[Op.SpecConstantOp], checkOperation],
    [[Op.ConstantDataKHR, Op.SpecConstantDataKHR], checkData],
    [[Op.ConstantSizeOfEXT], checkSizeOf],
  ];
}
