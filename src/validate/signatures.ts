/** The types of results and operands, for the core instructions whose rules a table can hold. */
import { ExecutionMode, Op, StorageClass } from "../spirv/enums.generated.ts";
import { span } from "./context.ts";
import {
  ANY,
  BOOL,
  BOOLS,
  CONSTANT_INT,
  CONSTANT_INT32,
  type Expectation,
  FLOAT,
  FLOAT32,
  FLOATS,
  FLOATS32,
  INT,
  INT32,
  INTS,
  like,
  NUMBERS,
  orShapes,
  POINTER,
  SAME,
  type Signature,
  type SignatureRow,
  Tie,
  tied,
  UINT,
  UINT32,
  UINTS,
  VALUES,
  vectorOf,
} from "./expectations.ts";
import { raySignature, rayStages } from "./ray-signatures.ts";
import { onlyIn, Stage, type StageRule } from "./stages.ts";
import { Is } from "./traits.ts";

function arithmeticRows(): SignatureRow[] {
  const floats = orShapes(FLOATS, Is.CooperativeMatrix);
  const ints = orShapes(INTS, Is.CooperativeMatrix);
  const uints = orShapes(UINTS, Is.CooperativeMatrix);
  const alike = tied(ints, Tie.ResultCount | Tie.ResultWidth);
  const asLong = (base: Expectation): Expectation => tied(base, Tie.ResultCount);
  const scalar = tied(ANY, Tie.ResultScalar);
  const matrix = like(FLOAT, { shapes: Is.Matrix });
  const vector = vectorOf(FLOAT);
  return [
    [[Op.FNegate, Op.FAdd, Op.FSub, Op.FMul, Op.FDiv], floats, SAME, SAME],
    [[Op.FRem, Op.FMod, Op.FmaKHR], FLOATS, SAME, SAME, SAME],
    [[Op.SNegate, Op.IAdd, Op.ISub, Op.IMul, Op.SDiv], ints, alike, alike],
    [[Op.SRem, Op.SMod, ...span(Op.BitwiseOr, Op.Not)], INTS, alike, alike],
    [[Op.UDiv], uints, SAME, SAME],
    [[Op.UMod], UINTS, SAME, SAME],
    [[Op.Dot], FLOAT, vector, vector],
    [[Op.VectorTimesScalar], vector, SAME, scalar],
    [[Op.MatrixTimesScalar], like(NUMBERS, { shapes: Is.Matrix | Is.CooperativeMatrix }), SAME, scalar],
    [[Op.VectorTimesMatrix], vector, vector, matrix],
    [[Op.MatrixTimesVector], vector, matrix, vector],
    [[Op.MatrixTimesMatrix, Op.Transpose], matrix, matrix, matrix],
    [[Op.OuterProduct], matrix, vector, vector],
    [span(Op.SDot, Op.SUDot), INT, INTS, INTS],
    [span(Op.SDotAccSat, Op.SUDotAccSat), INT, INTS, INTS, SAME],
    [span(Op.ShiftRightLogical, Op.ShiftLeftLogical), INTS, alike, asLong(INTS)],
    [[Op.BitFieldInsert], INTS, SAME, SAME, INT, INT],
    [[Op.BitFieldSExtract, Op.BitFieldUExtract, Op.BitReverse], INTS, SAME, INT, INT],
    [[Op.BitCount, Op.SatConvertSToU, Op.SatConvertUToS], INTS, asLong(INTS)],
    [[Op.ConvertFToU], uints, asLong(floats)],
    [[Op.ConvertFToS], ints, asLong(floats)],
    [[Op.ConvertSToF, Op.ConvertUToF], floats, asLong(ints)],
    [[Op.UConvert], uints, asLong(ints)],
    [[Op.SConvert], ints, asLong(ints)],
    [[Op.FConvert], floats, asLong(floats)],
    [[Op.QuantizeToF16, ...span(Op.DPdx, Op.FwidthCoarse)], FLOATS32, SAME],
    [[Op.ConvertPtrToU], UINT, POINTER],
    [[Op.ConvertUToPtr], POINTER, INT],
    [[Op.Any, Op.All], BOOL, vectorOf(BOOL)],
    [span(Op.IsNan, Op.SignBitSet), BOOLS, asLong(FLOATS)],
    [
      [...span(Op.LessOrGreater, Op.Unordered), ...span(Op.FOrdEqual, Op.FUnordGreaterThanEqual)],
      BOOLS,
      asLong(FLOATS),
      tied(ANY, Tie.First),
    ],
    [span(Op.LogicalEqual, Op.LogicalNot), BOOLS, SAME, SAME],
    [span(Op.IEqual, Op.SLessThanEqual), BOOLS, asLong(INTS), tied(INTS, Tie.ResultCount | Tie.FirstWidth)],
    [[Op.Select], ANY, BOOLS, SAME, SAME],
    [[Op.VectorExtractDynamic], like(ANY, { shapes: Is.Scalar }), vectorOf(ANY), INT],
    [[Op.VectorInsertDynamic], vectorOf(ANY), SAME, scalar, INT],
    [[Op.VectorShuffle], vectorOf(ANY), vectorOf(ANY), vectorOf(ANY)],
    [[Op.CopyObject, Op.FreezeKHR], ANY, SAME],
    [[Op.ExpectKHR], like(VALUES, { components: Is.Int | Is.Bool }), SAME, SAME],
    [[Op.AssumeTrueKHR], undefined, BOOL],
  ];
}

/** The first operand is a scope, which has its own rule. */
function groupRows(): SignatureRow[] {
  const ballot = vectorOf(UINT32, 4);
  return [
    [[Op.GroupNonUniformElect], BOOL],
    [[Op.GroupNonUniformAll, Op.GroupNonUniformAny, Op.GroupAll, Op.GroupAny], BOOL, ANY, BOOL],
    [[Op.GroupNonUniformAllEqual], BOOL, ANY, VALUES],
    [[Op.GroupNonUniformBroadcast, Op.GroupNonUniformBroadcastFirst], VALUES, ANY, SAME, UINT],
    [span(Op.GroupNonUniformShuffle, Op.GroupNonUniformShuffleDown), VALUES, ANY, SAME, UINT],
    [[Op.GroupNonUniformQuadBroadcast, Op.GroupNonUniformQuadSwap], VALUES, ANY, SAME, UINT],
    [[Op.GroupNonUniformRotateKHR], VALUES, ANY, SAME, UINT, like(UINT, { constant: true })],
    [[Op.GroupNonUniformBallot], ballot, ANY, BOOL],
    [[Op.GroupNonUniformInverseBallot], BOOL, ANY, ballot],
    [[Op.GroupNonUniformBallotBitExtract], BOOL, ANY, ballot, UINT],
    [[Op.GroupNonUniformBallotBitCount], UINT, ANY, ANY, ballot],
    [[Op.GroupNonUniformBallotFindLSB, Op.GroupNonUniformBallotFindMSB], UINT, ANY, ballot],
    [
      [Op.GroupNonUniformIAdd, Op.GroupNonUniformIMul, Op.GroupNonUniformSMin, Op.GroupNonUniformSMax],
      INTS,
      ANY,
      ANY,
      SAME,
    ],
    [span(Op.GroupNonUniformBitwiseAnd, Op.GroupNonUniformBitwiseXor), INTS, ANY, ANY, SAME],
    [[Op.GroupNonUniformUMin, Op.GroupNonUniformUMax], UINTS, ANY, ANY, SAME],
    [
      [Op.GroupNonUniformFAdd, Op.GroupNonUniformFMul, Op.GroupNonUniformFMin, Op.GroupNonUniformFMax],
      FLOATS,
      ANY,
      ANY,
      SAME,
    ],
    [span(Op.GroupNonUniformLogicalAnd, Op.GroupNonUniformLogicalXor), BOOLS, ANY, ANY, SAME],
    [[Op.GroupBroadcast], VALUES, ANY, SAME],
    [[Op.GroupIAdd, Op.GroupUMin, Op.GroupSMin, Op.GroupUMax, Op.GroupSMax], INTS, ANY, ANY, SAME],
    [[Op.GroupFAdd, Op.GroupFMin, Op.GroupFMax], FLOATS, ANY, ANY, SAME],
  ];
}

function stageRows(): SignatureRow[] {
  return [
    [[Op.EmitStreamVertex, Op.EndStreamPrimitive], undefined, CONSTANT_INT],
    [
      [Op.EmitMeshTasksEXT, Op.SetMeshOutputsEXT],
      undefined,
      UINT32,
      UINT32,
      UINT32,
      like(ANY, { storage: [StorageClass.TaskPayloadWorkgroupEXT] }),
    ],
    [[Op.IsHelperInvocationEXT], BOOL],
    [[Op.ImageSparseTexelsResident], BOOL, INT],
    [[Op.ColorAttachmentReadEXT], NUMBERS, like(ANY, { opcode: Op.TypeImage }), INT32],
    [[Op.DepthAttachmentReadEXT], FLOAT32, INT32],
    [[Op.StencilAttachmentReadEXT], INT32, INT32],
  ];
}

/** Cooperative vectors, and the layouts and views that address tensors. */
function cooperativeRows(): SignatureRow[] {
  const vector = like(NUMBERS, { shapes: Is.CooperativeVector });
  const fixed = CONSTANT_INT32;
  const sizes = [fixed, fixed, fixed, BOOL, INT32];
  const dimensions = new Array<Expectation>(10).fill(INT32);
  const layout = like(ANY, { opcode: Op.TypeTensorLayoutNV });
  const view = like(ANY, { opcode: Op.TypeTensorViewNV });
  return [
    [[Op.CooperativeVectorLoadNV], vector, POINTER, INT],
    [[Op.CooperativeVectorStoreNV, Op.CooperativeVectorReduceSumAccumulateNV], undefined, POINTER, INT, vector],
    [[Op.CooperativeVectorOuterProductAccumulateNV], undefined, POINTER, INT, vector, vector, fixed, fixed, INT32],
    [[Op.CooperativeVectorMatrixMulNV], vector, vector, fixed, POINTER, INT, fixed, ...sizes],
    [[Op.CooperativeVectorMatrixMulAddNV], vector, vector, fixed, POINTER, INT, fixed, POINTER, INT, fixed, ...sizes],
    [
      [...span(Op.CreateTensorLayoutNV, Op.TensorLayoutSetClampValueNV), Op.TensorLayoutSetBlockSizeNV],
      layout,
      SAME,
      ...dimensions,
    ],
    [[...span(Op.CreateTensorViewNV, Op.TensorViewSetStrideNV), Op.TensorViewSetClipNV], view, SAME, ...dimensions],
    [[Op.CooperativeMatrixLoadTensorNV], like(ANY, { shapes: Is.CooperativeMatrix }), POINTER, SAME, layout],
    [[Op.CooperativeMatrixStoreTensorNV], undefined, POINTER, like(ANY, { shapes: Is.CooperativeMatrix }), layout],
  ];
}

function stageRules(): (readonly [readonly Op[], StageRule])[] {
  const derivativeModes = [ExecutionMode.DerivativeGroupQuadsKHR, ExecutionMode.DerivativeGroupLinearKHR];
  const grouped = Stage.Compute | Stage.MeshEXT | Stage.TaskEXT;
  const derived = (what: string): StageRule =>
    onlyIn(Stage.Fragment | grouped, what, undefined, derivativeModes, grouped);
  const interlocks = span(ExecutionMode.PixelInterlockOrderedEXT, ExecutionMode.ShadingRateInterlockUnorderedEXT);
  return [
    [span(Op.DPdx, Op.FwidthCoarse), derived("a derivative")],
    [
      [
        Op.ImageSampleImplicitLod,
        Op.ImageSampleDrefImplicitLod,
        Op.ImageSampleProjImplicitLod,
        Op.ImageSampleProjDrefImplicitLod,
        Op.ImageSparseSampleImplicitLod,
        Op.ImageSparseSampleDrefImplicitLod,
        Op.ImageQueryLod,
      ],
      derived("an implicit level of detail"),
    ],
    [[Op.Kill, Op.TerminateInvocation, Op.DemoteToHelperInvocation, Op.IsHelperInvocationEXT], onlyIn(Stage.Fragment)],
    [span(Op.ColorAttachmentReadEXT, Op.StencilAttachmentReadEXT), onlyIn(Stage.Fragment)],
    [
      [Op.BeginInvocationInterlockEXT, Op.EndInvocationInterlockEXT],
      onlyIn(Stage.Fragment, "an interlock", undefined, interlocks, Stage.Fragment),
    ],
    [span(Op.EmitVertex, Op.EndStreamPrimitive), onlyIn(Stage.Geometry)],
    [[Op.EmitMeshTasksEXT], onlyIn(Stage.TaskEXT)],
    [[Op.SetMeshOutputsEXT], onlyIn(Stage.MeshEXT)],
  ];
}

function refusesEncodedFloats(opcode: Op): boolean {
  return (
    (opcode >= Op.SNegate && opcode <= Op.FMod) ||
    (opcode >= Op.IsNan && opcode <= Op.Unordered) ||
    (opcode >= Op.FOrdEqual && opcode <= Op.FUnordGreaterThanEqual) ||
    (opcode >= Op.GroupNonUniformElect && opcode <= Op.GroupNonUniformQuadSwap)
  );
}

let rows: SignatureRow[] | undefined;
let limits: ReturnType<typeof stageRules> | undefined;

export function signatureOf(opcode: Op): Signature | undefined {
  rows ??= [...arithmeticRows(), ...groupRows(), ...stageRows(), ...cooperativeRows()];
  limits ??= stageRules();
  const row = rows.find(([opcodes]) => opcodes.includes(opcode)) ?? raySignature(opcode);
  const stages = limits.find(([opcodes]) => opcodes.includes(opcode))?.[1] ?? rayStages(opcode);
  if (row === undefined && stages === undefined) return undefined;
  const [, result, ...operands] = row ?? [[], undefined];
  return { result, operands, stages, ieeeOnly: refusesEncodedFloats(opcode) };
}
