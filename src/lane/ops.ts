// Lane IR says what one invocation does: scalar SSA with calls inlined, in one flat list.
//
// Control flow is labels and branches. Every branch goes forward except `LoopBack`, and a loop's instructions are
// contiguous. So a subgroup runs the list from top to bottom under a mask: a lane that branches waits at the label,
// and a lane that leaves a loop waits until all have left. An instruction writes its value for active lanes only.
//
// Values of 8 and 16 bits, half floats too, sit zero-extended in a Word. A Pair is a 64-bit integer or a double,
// as the operation says.

/** A positive type is a count of 32-bit words. */
export enum Type {
  Bool = -1,
  Void = 0,
  Word = 1,
  Pair = 2,
}

export enum LaneOp {
  Nop,
  /** The immediate holds the bits, or 0 or 1. Like Undef, it has no place in the order and is valid everywhere. */
  Const,
  /** Reads as zero. */
  Undef,
  /** Stands for its operand. Dead-code removal leaves none. */
  Copy,
  /** Follows its Label or Loop. Operand n is the value along edge n; the phis of one label change together. */
  Phi,

  // Pure operations, up to `LAST_ARITHMETIC`. Those marked 64 also come as Pairs.
  /** Joins Words. */
  Vec,
  /** The word numbered by the immediate. */
  Extract,
  /** (condition, if true, if false) */
  Select,
  /** 64 */
  IAdd,
  /** 64 */
  ISub,
  IMul,
  UMulHigh,
  SMulHigh,
  UDiv,
  URem,
  SMin,
  SMax,
  UMin,
  UMax,
  /** The four logical operations take Words or Bools. */
  And,
  Or,
  Xor,
  Not,
  /** 64. The count is a Word, of which a shift reads five bits, or six for a Pair. */
  Shl,
  UShr,
  SShr,
  /** (value, offset, count), reading five bits of each of the last two. */
  UExtract,
  SExtract,
  /** (mask, where set, where clear) */
  SelectBits,
  BitCount,
  BitReverse,
  TrailingZeros,
  LeadingZeros,
  /** 64. The other comparisons are these with operands swapped or under Not. */
  IEq,
  SLt,
  ULt,
  /** 64, as are all float operations down to FConvert. These four are false for NaN. */
  FEq,
  FLt,
  FLe,
  FLessOrGreater,
  FAdd,
  FMul,
  /** Rounds once. */
  FFma,
  FDiv,
  FNeg,
  FAbs,
  FMin,
  FMax,
  FSaturate,
  FRcp,
  FSqrt,
  FRsq,
  FFloor,
  FCeil,
  FTrunc,
  FRoundEven,
  FFract,
  /** (float, Word) */
  FLdexp,
  FSignificand,
  /** Gives a Word. */
  FExponent,
  /** From a Word. */
  SToF,
  UToF,
  /** To a Word, saturating. */
  FToS,
  FToU,
  /** Between float and double. */
  FConvert,
  FExp2,
  FLog2,
  FSin,
  FCos,
  /** The angle is in whole turns. */
  FSinTurns,
  FCosTurns,
  /** Reads the low 16 bits. */
  HalfToFloat,
  FloatToHalf,
  /** (low, high), each rounded toward zero. */
  PackHalves,
  /** (x, y, z): the face as a float, the two unscaled face coordinates, and twice the major coordinate. */
  CubeFace,
  CubeS,
  CubeT,
  CubeMajor,

  /** The `SystemValue` in the immediate. */
  System,
  /** A word of a vertex attribute. The immediate of this and the next three is slot * 4 + component. */
  Attribute,
  /** (I, J): P0 + I * (P1 - P0) + J * (P2 - P0). */
  Interpolate,
  /** The provoking vertex's value or, with flags of 1 to 3, that of the primitive's first to third vertex. */
  FlatInput,
  /** (value). Outputs come once each, after all control flow. */
  Output,
  /** (x, y, z, w), with NONE where unused: outputs as a machine wants them. Its back end defines the rest. */
  Export,

  /** (array index): an opaque Word for an element of the resource in the immediate. The flags are a `Part`. */
  Handle,
  /** (handle): what memory and image operations take. The flags are a `DescriptorKind`. */
  Descriptor,
  /** (descriptor): bytes in a buffer, or texels in a texel buffer. */
  BufferSize,
  /**
   * (base, offset), at the byte offset + immediate, with `Access` flags. The base is a descriptor for Space.Buffer,
   * a Pair for Space.Global and NONE otherwise. The offset is an unsigned Word, or NONE.
   */
  Load,
  /** (base, offset, data), where the data is one to four words. */
  Store,
  /** (base, offset, data, comparand or NONE), on a Word or Pair. Gives the old value. See `atomicOf`. */
  Atomic,
  /** See `ImageAction`. */
  Image,
  /** Orders memory and, with `Barrier.Execution` in the immediate, waits for the workgroup. */
  Barrier,

  /** (Bool): a Pair with a bit for each active lane where it holds. */
  Ballot,
  /** (Word): its value in the first active lane. */
  ReadFirst,
  /** (Word, lane): the lane is that of the first active lane. */
  ReadLane,
  /** (Pair): how many of its bits are set below this lane's. */
  CountBelow,
  /** (Word): lane n of each quad reads the lane in bits 2n + 1 and 2n of the immediate. */
  QuadSwizzle,
  /** (Word): its value in the lane whose number differs in the immediate's bits. See `Capabilities.swizzleReach`. */
  XorSwizzle,
  /** (Word, lane): its value in that lane, which may differ from lane to lane. See `Capabilities.shuffles`. */
  Shuffle,
  /** (Word, identity): combines the active lanes with the operation in the immediate. The flags are a `ScanKind`. */
  Scan,
  /** Whether the lane is a helper by now. Helpers write no memory and no outputs. */
  IsHelper,
  /** (condition), which `Branch.Negated` turns around: those lanes become helpers. It may be a constant. */
  Demote,
  /** (condition), likewise: those lanes end. With NONE for a condition, no lane goes on. */
  Kill,

  /** The immediate of this and the next four is the label's number. Lanes may also fall into a label without phis. */
  Label,
  /** See `edgeOf`. */
  Jump,
  /** (condition), which `Branch.Negated` turns around. */
  BranchIf,
  /** Entered from above along edge 0, and from its LoopBack along edge 1. */
  Loop,
  LoopBack,
}

export const LAST_ARITHMETIC = LaneOp.CubeMajor;

export function isArithmetic(op: LaneOp): boolean {
  return op >= LaneOp.Vec && op <= LAST_ARITHMETIC;
}

/** Whether the operation changes which lanes are active. */
export function isControl(op: LaneOp): boolean {
  return op >= LaneOp.Demote;
}

/** Freedoms withheld from a float operation, in its flags. */
export enum FloatRule {
  None = 0,
  /** Neither fused nor rearranged, and signed zeros, infinities and NaNs are kept. */
  Exact = 1,
}

export enum Branch {
  Negated = 1,
  EdgeShift = 2,
}

/** Which operand of the target's phis a Jump or BranchIf supplies, from its flags. */
export function edgeOf(flags: number): number {
  return flags >>> Branch.EdgeShift;
}

export enum ScanKind {
  Reduce = 0,
  Inclusive = 1,
  Exclusive = 2,
  Mask = 3,
  /** From here up: the size of the clusters of lanes that are combined. */
  ClusterShift = 4,
}

export enum SystemValue {
  /** With the base vertex, as InstanceIndex is with the base instance. */
  VertexIndex,
  InstanceIndex,
  BaseVertex,
  BaseInstance,
  DrawIndex,
  ViewIndex,
  /** In a vertex shader, which only passes it on. */
  PrimitiveId,
  LocalIdX,
  LocalIdY,
  LocalIdZ,
  GroupIdX,
  GroupIdY,
  GroupIdZ,
  GroupCountX,
  GroupCountY,
  GroupCountZ,
  SubgroupId,
  /** Two bits for each quad: the corner of its barycentrics that is the triangle's first vertex. */
  FirstCorners,
  FragCoordX,
  FragCoordY,
  FragCoordZ,
  /** 1 / w. */
  FragCoordW,
  /** A Bool. */
  FrontFacing,
  SampleId,
  SampleCoverage,
  PerspectiveSampleI,
  PerspectiveSampleJ,
  PerspectiveCenterI,
  PerspectiveCenterJ,
  PerspectiveCentroidI,
  PerspectiveCentroidJ,
  LinearSampleI,
  LinearSampleJ,
  LinearCenterI,
  LinearCenterJ,
  LinearCentroidI,
  LinearCentroidJ,
}

/** Whether all lanes of a subgroup see the same. */
export function isUniformSystemValue(value: SystemValue): boolean {
  const isDrawConstant = value >= SystemValue.BaseVertex && value <= SystemValue.ViewIndex;
  return isDrawConstant || (value >= SystemValue.GroupIdX && value <= SystemValue.FirstCorners);
}

/** Four words of input or output. Slots below `Position` are locations; a second blend source is location 1. */
export enum Slot {
  Position = 64,
  PointSize,
  Layer,
  ViewportIndex,
  /** Two slots each. */
  ClipDistance,
  CullDistance = ClipDistance + 2,
  PointCoord = CullDistance + 2,
  PrimitiveId,
  Depth,
  Stencil,
  SampleMask,
  Count,
}

/** Which half of a combined image and sampler a handle names. Other resources have only `Main`. */
export enum Part {
  Main,
  Sampler,
  /** The immediate is a vertex binding instead of a resource. */
  VertexBuffer,
}

export enum DescriptorKind {
  /** Texel buffers too. */
  Buffer,
  Image,
  Sampler,
  /** The map from samples to stored fragments of a compressed multisampled image. */
  SampleMap,
}

export enum Space {
  Buffer,
  Global,
  Shared,
  /** The invocation's own memory. */
  Scratch,
  Push,
  /** The shader's `table` of constants. Reads past its end give zero. */
  Table,
  /** A machine's vertex fetch. The base is a descriptor, the offset an element's index, and the detail a format. */
  Vertex,
}

/** Flags of Load, Store and Atomic. */
export enum Access {
  SpaceMask = 7,
  /** One byte, or two, instead of whole words. */
  Byte = 1 << 3,
  Short = 1 << 4,
  /** Must meet other workgroups' accesses, so it bypasses private caches and is never merged or moved. */
  Coherent = 1 << 5,
  /** Nothing writes this memory while the shader runs. */
  Constant = 1 << 6,
  /** The shader promises not to write through this variable. */
  ReadOnly = 1 << 7,
  /** From here up: in a Load, a count of the writes before it; in an Atomic, the `AtomicOp`. */
  DetailShift = 8,
}

export function spaceOf(flags: number): Space {
  return flags & Access.SpaceMask;
}

export enum AtomicOp {
  Exchange,
  CompareExchange,
  Add,
  Sub,
  SMin,
  UMin,
  SMax,
  UMax,
  And,
  Or,
  Xor,
}

export function atomicOf(flags: number): AtomicOp {
  return flags >>> Access.DetailShift;
}

export enum Barrier {
  Execution = 1,
  Shared = 2,
  /** Buffers, device addresses and images. */
  Device = 4,
}

/**
 * What an Image does. Its operands are (image, sampler, address, data, comparand), with NONE where it has none.
 *
 * The address is a Word or a Vec of, in this order and as far as the `ImageFlag`s ask: the texel offset (6-bit signed
 * fields at bits 0, 8 and 16); bias; depth reference; all d/dx, then all d/dy; coordinates; layer; level or sample;
 * least LOD. Sample, Gather and QueryLod take floats, the layer already rounded; the others take integers.
 * A sampled cube has the coordinates (s + 1, t + 1, face + 8 * layer) and two gradients each way, in units of s and t.
 * With `Capabilities.plainAddresses` it keeps its direction, layer and gradients, and an offset has a word an axis.
 * Read, Write and Atomic see a cube as a 2D array.
 */
export enum ImageAction {
  /** Gives four words; with a depth reference only the first counts. `Sparse` adds a fifth: 0 if resident. */
  Sample,
  /** The immediate is the component. */
  Gather,
  Read,
  /** The data is a Vec of four words. */
  Write,
  /** The immediate is the `AtomicOp`. */
  Atomic,
  /** The address is the level. Gives width, height, depth or layers (faces, for a cube), and levels. */
  Size,
  /** Gives the clamped and the unclamped LOD. */
  QueryLod,
  /** Gives one word. */
  SampleCount,
  /** Takes the SampleMap descriptor and integer coordinates. Gives four bits a sample: the fragment that holds it. */
  SampleMap,
}

export enum ImageDim {
  Line,
  Plane,
  Volume,
  Cube,
  Buffer,
}

export enum ImageFlag {
  ActionMask = 15,
  DimShift = 4,
  Arrayed = 1 << 7,
  Multisampled = 1 << 8,
  Offset = 1 << 9,
  Bias = 1 << 10,
  Compare = 1 << 11,
  Gradients = 1 << 12,
  Lod = 1 << 13,
  /** Level 0, with no operand for it. Without this, Lod or Gradients, a Sample takes its LOD from the quad. */
  LodZero = 1 << 14,
  MinLod = 1 << 15,
  Sparse = 1 << 16,
  Coherent = 1 << 17,
  /** The image can be written while the shader runs. */
  Storage = 1 << 18,
  /** What the texels are, if not floats. */
  Unsigned = 1 << 19,
  Signed = 1 << 20,
  /** One channel of 64 bits. */
  Wide = 1 << 21,
}

export function imageActionOf(flags: number): ImageAction {
  return flags & ImageFlag.ActionMask;
}

export function imageDimOf(flags: number): ImageDim {
  return (flags >> ImageFlag.DimShift) & 7;
}

/** Coordinates before the layer. */
export function axesOf(dim: ImageDim): number {
  if (dim === ImageDim.Line || dim === ImageDim.Buffer) return 1;
  return dim === ImageDim.Plane ? 2 : 3;
}

/** Whether an Image with these flags takes derivatives across its quad. */
export function imageNeedsQuad(flags: number): boolean {
  const action = imageActionOf(flags);
  if (action > ImageAction.Gather) return action === ImageAction.QueryLod;
  return (flags & (ImageFlag.Lod | ImageFlag.LodZero | ImageFlag.Gradients)) === 0;
}
