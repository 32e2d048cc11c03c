/** Which stages take which execution modes, and which modes a stage must or must not have together. */
import { Capability, FPFastMathMode, ExecutionMode as Mode, Op } from "../spirv/enums.generated.ts";
import { enumerantName, enumerants, OperandKind } from "../spirv/grammar.ts";
import { span, type Validation } from "./context.ts";
import { checkFastMath } from "./decorations.ts";
import type { EntryPoint } from "./entry.ts";
import { anyOf, Stage, stageNames } from "./stages.ts";
import { Is } from "./traits.ts";

export function modeNames(modes: readonly Mode[]): string {
  return anyOf(modes.map((mode) => enumerantName("ExecutionMode", mode)));
}

const SPACINGS = span(Mode.SpacingEqual, Mode.SpacingFractionalOdd);
const DEPTHS = span(Mode.DepthGreater, Mode.DepthUnchanged);
const INTERLOCKS = span(Mode.PixelInterlockOrderedEXT, Mode.ShadingRateInterlockUnorderedEXT);
const FRONT_STENCILS = span(Mode.StencilRefUnchangedFrontAMD, Mode.StencilRefLessFrontAMD);
const BACK_STENCILS = span(Mode.StencilRefUnchangedBackAMD, Mode.StencilRefLessBackAMD);

function stageTable(): Map<Mode, number> {
  const rows: [number, Mode[]][] = [
    [
      Stage.Geometry,
      [
        Mode.Invocations,
        Mode.InputPoints,
        Mode.InputLines,
        Mode.InputLinesAdjacency,
        Mode.InputTrianglesAdjacency,
        Mode.OutputLineStrip,
        Mode.OutputTriangleStrip,
      ],
    ],
    [Stage.Geometry | Stage.Mesh, [Mode.OutputPoints]],
    [
      Stage.Tessellation,
      [...SPACINGS, Mode.VertexOrderCw, Mode.VertexOrderCcw, Mode.PointMode, Mode.Quads, Mode.Isolines],
    ],
    [Stage.Geometry | Stage.Tessellation, [Mode.Triangles]],
    [Stage.Geometry | Stage.Tessellation | Stage.Mesh, [Mode.OutputVertices]],
    [Stage.Mesh, [Mode.OutputLinesEXT, Mode.OutputTrianglesEXT, Mode.OutputPrimitivesEXT]],
    [Stage.Fragment | Stage.Compute, [Mode.QuadDerivativesKHR]],
    [
      Stage.Fragment,
      [
        ...span(Mode.PixelCenterInteger, Mode.EarlyFragmentTests),
        ...DEPTHS,
        ...INTERLOCKS,
        ...FRONT_STENCILS,
        ...BACK_STENCILS,
        ...span(Mode.NonCoherentColorAttachmentReadEXT, Mode.NonCoherentStencilAttachmentReadEXT),
        Mode.DepthReplacing,
        Mode.EarlyAndLateFragmentTestsAMD,
        Mode.RequireFullQuadsKHR,
        Mode.NonCoherentTileAttachmentReadQCOM,
      ],
    ],
    [Stage.Kernel, [Mode.LocalSizeHint, Mode.VecTypeHint, Mode.ContractionOff, Mode.LocalSizeHintId]],
    [Stage.Kernel | Stage.Workgroups, [Mode.LocalSize, Mode.LocalSizeId]],
  ];
  return new Map(rows.flatMap(([stages, modes]) => modes.map((mode) => [mode, stages] as const)));
}

let modeStages: Map<Mode, number> | undefined;

/** Stages, modes that rule each other out there, and whether one of them is needed. */
const CHOICES: readonly (readonly [number, readonly Mode[], boolean])[] = [
  [Stage.Fragment, [Mode.OriginUpperLeft, Mode.OriginLowerLeft], true],
  [Stage.Fragment, DEPTHS, false],
  [Stage.Fragment, INTERLOCKS, false],
  [Stage.Fragment, FRONT_STENCILS, false],
  [Stage.Fragment, BACK_STENCILS, false],
  [Stage.Tessellation, SPACINGS, false],
  [Stage.Tessellation, [Mode.Triangles, Mode.Quads, Mode.Isolines], false],
  [Stage.Tessellation, [Mode.VertexOrderCw, Mode.VertexOrderCcw], false],
  [Stage.Geometry, span(Mode.InputPoints, Mode.InputTrianglesAdjacency), true],
  [Stage.Geometry, span(Mode.OutputPoints, Mode.OutputTriangleStrip), true],
  [Stage.MeshEXT, [Mode.OutputPoints, Mode.OutputLinesEXT, Mode.OutputTrianglesEXT], true],
  [Stage.MeshEXT, [Mode.OutputVertices], true],
  [Stage.MeshEXT, [Mode.OutputPrimitivesEXT], true],
  [Stage.All, [Mode.FPFastMathDefault, Mode.SignedZeroInfNanPreserve], false],
  [Stage.All, [Mode.FPFastMathDefault, Mode.ContractionOff], false],
];

function checkFastMathDefault(v: Validation): void {
  v.need(v.fits(v.word(3), Is.Scalar, Is.Float), "the target must be a float type");
  const mode = v.isInt32(v.typeAt(4)) ? v.constantValue(v.word(4)) : -1;
  v.need(mode >= 0, "the default must be a 32-bit integer OpConstant");
  v.need(
    (mode & ~0x7001f) === 0 && (mode & FPFastMathMode.Fast) === 0,
    "the default must be a mask of fast-math flags, without Fast",
  );
  checkFastMath(v, mode);
}

function checkWorkgroupShape(v: Validation, entry: EntryPoint): void {
  const [x, y, z] = [3, 4, 5].map((index) =>
    v.opcode === Op.ExecutionModeId ? v.constantValue(v.word(index)) : v.word(index),
  );
  const grouped = entry.modes.has(Mode.DerivativeGroupQuadsKHR) || entry.modes.has(Mode.DerivativeGroupLinearKHR);
  // A WorkgroupSize constant overrides the mode.
  if ((x * y * z !== 0 && !grouped) || v.hasSizeConstant) return;
  v.need(x * y * z !== 0 || v.opcode === Op.ExecutionModeId, "no side of a workgroup may be 0");
  if (x < 0 || y < 0 || z < 0) return;
  if (entry.modes.has(Mode.DerivativeGroupQuadsKHR))
    v.need(
      x % 2 === 0 && y % 2 === 0,
      "derivatives in quads need an even width and height",
      "DerivativeGroupQuadsKHR-10151",
    );
  if (entry.modes.has(Mode.DerivativeGroupLinearKHR))
    v.need(
      (x * y * z) % 4 === 0,
      "linear derivatives need a multiple of 4 invocations",
      "DerivativeGroupLinearKHR-10152",
    );
}

export function checkMode(v: Validation, entry: EntryPoint): void {
  const mode: Mode = v.word(2);
  const byId = v.opcode === Op.ExecutionModeId;
  const takesIds = enumerants("ExecutionMode").byValue(mode)?.operands[0]?.kind === OperandKind.Id;
  v.need(takesIds === byId, "OpExecutionModeId is for the modes that take ids, and they need it");
  modeStages ??= stageTable();
  const stages = modeStages.get(mode) ?? Stage.All;
  if ((stages & entry.stage) === 0) v.reject(`${modeNames([mode])} is only for the ${stageNames(stages)} stage`);
  for (let index = 3; byId && index < v.length; index++) {
    if (!v.isSound(v.word(index))) return;
    if (mode !== Mode.FPFastMathDefault && !v.isConstant(v.word(index)))
      v.reject(`${v.name(v.word(index))} must be a constant`);
  }
  if (mode === Mode.FPFastMathDefault) checkFastMathDefault(v);
  if (mode === Mode.LocalSize || mode === Mode.LocalSizeId) checkWorkgroupShape(v, entry);
  if (mode === Mode.LocalSizeId)
    v.need(v.settings.allowLocalSizeId, "LocalSizeId needs Vulkan 1.3, or a device with maintenance4");
  if (!v.vulkan) return;
  v.need(mode !== Mode.OriginLowerLeft, "Vulkan's origin is the upper left", "OriginLowerLeft-04653");
  v.need(mode !== Mode.PixelCenterInteger, "Vulkan's pixel centers are not integers", "PixelCenterInteger-04654");
  if (entry.stage === Stage.MeshEXT && (mode === Mode.OutputVertices || mode === Mode.OutputPrimitivesEXT)) {
    v.need(
      v.word(3) !== 0,
      "the count must be above 0",
      mode === Mode.OutputVertices ? "MeshEXT-07330" : "MeshEXT-07331",
    );
  }
}

/** Float controls are given for each width or type; other modes once. */
export function modeKey(v: Validation, at: number): number {
  const mode: Mode = v.words[at + 2];
  const perType =
    (mode >= Mode.DenormPreserve && mode <= Mode.RoundingModeRTZ) ||
    mode === Mode.FPFastMathDefault ||
    (mode >= Mode.RoundingModeRTPINTEL && mode <= Mode.FloatingPointModeIEEEINTEL);
  return perType ? mode + 0x10000 * (v.words[at + 3] + 1) : mode;
}

export function checkModeChoices(v: Validation, entry: EntryPoint): void {
  for (const [stages, modes, needed] of CHOICES) {
    if ((stages & entry.stage) === 0) continue;
    let count = 0;
    for (const mode of modes) if (entry.modes.has(mode)) count++;
    if (count > 1) v.note(entry.at, "execution-mode", `the entry point may have only one of ${modeNames(modes)}`);
    if (count === 0 && needed)
      v.note(entry.at, "execution-mode", `the entry point needs the ${modeNames(modes)} execution mode`);
  }
  if (!v.vulkan || (entry.stage & (Stage.Compute | Stage.MeshEXT | Stage.TaskEXT)) === 0) return;
  if (entry.modes.has(Mode.LocalSize) || entry.modes.has(Mode.LocalSizeId)) return;
  if (v.has(Capability.TileShadingQCOM) && entry.modes.has(Mode.TileShadingRateQCOM)) return;
  if (v.hasSizeConstant) return;
  v.note(
    entry.at,
    "execution-mode",
    "the entry point needs LocalSize, LocalSizeId or a WorkgroupSize constant",
    "None-10685",
  );
}
