// Which registers hold what when a wave starts. The default order is RADV's.

import { SystemValue } from "../../lane/ops.ts";
import { entryPointError, type ShaderInterface } from "../../lane/shader.ts";
import { MAX_DESCRIPTOR_SETS } from "../../machine/descriptor-layout.ts";
import { type Chip, Generation } from "../isa/chip.ts";
import { type AmdOptions, MAX_USER_SGPRS } from "../options.ts";
import type { ScalarArgument, SystemArgument, UserArgument, VectorArgument } from "../program.ts";
import type { Needs } from "./needs.ts";

/** The fragment stage's VGPRs, by their bit in SPI_PS_INPUT_ENA: name, first system value and count. */
const PIXEL_INPUTS: [number, string, SystemValue, number][] = [
  [0, "perspectiveSample", SystemValue.PerspectiveSampleI, 2],
  [1, "perspectiveCenter", SystemValue.PerspectiveCenterI, 2],
  [2, "perspectiveCentroid", SystemValue.PerspectiveCentroidI, 2],
  [4, "linearSample", SystemValue.LinearSampleI, 2],
  [5, "linearCenter", SystemValue.LinearCenterI, 2],
  [6, "linearCentroid", SystemValue.LinearCentroidI, 2],
  [8, "positionX", SystemValue.FragCoordX, 1],
  [9, "positionY", SystemValue.FragCoordY, 1],
  [10, "positionZ", SystemValue.FragCoordZ, 1],
  [11, "positionW", SystemValue.FragCoordW, 1],
  [12, "frontFace", SystemValue.FrontFacing, 1],
  [13, "ancillary", SystemValue.SampleId, 1],
  [14, "sampleCoverage", SystemValue.SampleCoverage, 1],
];
const PERSPECTIVE_INPUTS = 0x0f;
const BARYCENTRIC_INPUTS = 0x7f;
const PERSPECTIVE_CENTER = 1 << 1;
const POSITION_W = 1 << 11;

const VERTEX_INPUTS: [string, SystemValue][] = [
  ["vertexId", SystemValue.VertexIndex],
  ["instanceId", SystemValue.InstanceIndex],
  ["primitiveId", SystemValue.PrimitiveId],
];
const RDNA_VERTEX_INPUTS: [string, SystemValue | undefined][] = [
  VERTEX_INPUTS[0],
  ["unused", undefined],
  VERTEX_INPUTS[2],
  VERTEX_INPUTS[1],
];
const COMPUTE_INPUTS: [string, SystemValue][] = [
  ["localIdX", SystemValue.LocalIdX],
  ["localIdY", SystemValue.LocalIdY],
  ["localIdZ", SystemValue.LocalIdZ],
];

export function sgprsIn({ kind }: UserArgument | SystemArgument): number {
  return kind === "workgroupCountValues" ? 3 : kind === "scratch" || kind === "workgroupCount" ? 2 : 1;
}

/** The set, word or axis that tells an argument from others of its kind. */
function indexOf(argument: UserArgument | SystemArgument): number {
  if (argument.kind === "descriptorSet") return argument.set;
  if (argument.kind === "pushConstantWord") return argument.word;
  return argument.kind === "workgroupId" ? argument.axis : 0;
}

export class Arguments {
  readonly sgprs: ScalarArgument[] = [];
  readonly vgprs: VectorArgument[] = [];
  readonly userCount: number;
  sgprCount = 0;
  vgprCount = 0;
  /** SPI_PS_INPUT_ENA. */
  inputEnable = 0;
  /** The VGPR that each system value comes from. */
  readonly vgprOf = new Map<SystemValue, number>();

  constructor(
    private readonly shader: ShaderInterface,
    private readonly needs: Needs,
    options: AmdOptions,
    chip: Chip,
  ) {
    const given = options.userSgprs?.[shader.stage];
    for (const argument of given ?? this.defaultUserArguments()) this.add(argument);
    this.userCount = this.sgprCount = this.sgprs.reduce((end, next) => Math.max(end, next.sgpr + sgprsIn(next)), 0);
    if (given) this.checkGiven();
    const has = (value: SystemValue): boolean => needs.systemValues.has(value);
    if (shader.stage === "fragment") {
      this.add({ kind: "primitiveMask" });
      this.addPixelInputs();
      return;
    }
    for (let axis = 0; axis < 3; axis++) if (has(SystemValue.GroupIdX + axis)) this.add({ kind: "workgroupId", axis });
    if (has(SystemValue.SubgroupId)) this.add({ kind: "groupInfo" });
    const inputs =
      shader.stage === "vertex"
        ? chip.generation >= Generation.Gfx10
          ? RDNA_VERTEX_INPUTS
          : VERTEX_INPUTS
        : COMPUTE_INPUTS;
    const last = Math.max(
      0,
      inputs.findLastIndex(([, value]) => value !== undefined && has(value)),
    );
    for (const [kind, value] of inputs.slice(0, last + 1)) {
      if (value === undefined) this.vgprCount++;
      else this.addVgprs(kind, value, 1);
    }
  }

  /** The first SGPR of an argument, or -1. */
  find(kind: ScalarArgument["kind"], index = 0): number {
    for (const argument of this.sgprs) if (argument.kind === kind && indexOf(argument) === index) return argument.sgpr;
    return -1;
  }

  require(kind: ScalarArgument["kind"], index = 0): number {
    const sgpr = this.find(kind, index);
    if (sgpr >= 0) return sgpr;
    const what = kind === "descriptorSet" ? `descriptorSet ${index}` : kind;
    return this.refuse(`needs ${what}, which its userSgprs lack`);
  }

  /** Only register allocation shows whether this is needed. It comes last, so that nothing else moves. */
  addScratchOffset(): number {
    const sgpr = this.sgprCount;
    this.add({ kind: "scratchOffset" });
    return sgpr;
  }

  private add(argument: (UserArgument | SystemArgument) & { sgpr?: number }): void {
    const sgpr = argument.sgpr ?? this.sgprCount;
    this.sgprs.push({ ...argument, sgpr });
    this.sgprCount = sgpr + sgprsIn(argument);
  }

  private addVgprs(kind: string, first: SystemValue, count: number): void {
    this.vgprs.push({ kind, vgpr: this.vgprCount, count });
    for (let n = 0; n < count; n++) this.vgprOf.set(first + n, this.vgprCount++);
  }

  private defaultUserArguments(): UserArgument[] {
    const { needs } = this;
    const has = (value: SystemValue): boolean => needs.systemValues.has(value);
    const before: UserArgument[] = [{ kind: "scratch" }];
    if (needs.vertexBuffers.length > 0) before.push({ kind: "vertexBuffers" });
    if (this.shader.stage === "vertex") before.push({ kind: "baseVertex" });
    if (has(SystemValue.DrawIndex)) before.push({ kind: "drawIndex" });
    if (has(SystemValue.InstanceIndex) || has(SystemValue.BaseInstance)) before.push({ kind: "baseInstance" });
    const after: UserArgument[] = [];
    if (has(SystemValue.ViewIndex)) after.push({ kind: "viewIndex" });
    if (has(SystemValue.GroupCountX) || has(SystemValue.GroupCountY) || has(SystemValue.GroupCountZ)) {
      after.push({ kind: "workgroupCount" });
    }

    let room = [...before, ...after].reduce((left, argument) => left - sgprsIn(argument), MAX_USER_SGPRS);
    let sets: UserArgument[] = [];
    for (let set = 0; set < MAX_DESCRIPTOR_SETS && needs.sets >>> set !== 0; set++) {
      if ((needs.sets >>> set) & 1) sets.push({ kind: "descriptorSet", set });
    }
    if (sets.length + +(needs.pushPointer || needs.pushWords.size > 0) > room) sets = [{ kind: "descriptorSetTable" }];
    room -= sets.length;
    const push: UserArgument[] = [];
    if (needs.pushPointer || needs.pushWords.size > room) push.push({ kind: "pushConstants" });
    if (needs.pushWords.size + push.length <= room) {
      for (const word of [...needs.pushWords].sort((a, b) => a - b)) push.push({ kind: "pushConstantWord", word });
    }
    return [...before, ...sets, ...push, ...after];
  }

  private checkGiven(): void {
    if (this.userCount > MAX_USER_SGPRS)
      this.refuse(`has userSgprs that run past the ${MAX_USER_SGPRS} that there are`);
    let taken = 0;
    for (const argument of this.sgprs) {
      const bits = ((1 << sgprsIn(argument)) - 1) << argument.sgpr;
      if (taken & bits) this.refuse(`has userSgprs that overlap at s${argument.sgpr}`);
      if (argument.kind === "scratch" && argument.sgpr % 2 !== 0) {
        this.refuse("needs its scratch argument to start at an even SGPR");
      }
      taken |= bits;
    }
  }

  private addPixelInputs(): void {
    for (const [bit, , first, count] of PIXEL_INPUTS) {
      if (this.needs.systemValues.has(first) || this.needs.systemValues.has(first + count - 1))
        this.inputEnable |= 1 << bit;
    }
    // The hardware needs some barycentrics in any case, and perspective ones to work out w.
    const required = this.inputEnable & POSITION_W ? PERSPECTIVE_INPUTS : BARYCENTRIC_INPUTS;
    if (!(this.inputEnable & required)) this.inputEnable |= PERSPECTIVE_CENTER;
    for (const [bit, kind, first, count] of PIXEL_INPUTS)
      if ((this.inputEnable >> bit) & 1) this.addVgprs(kind, first, count);
  }

  private refuse(cause: string): never {
    throw entryPointError(this.shader, "pipeline/user-sgprs", cause);
  }
}
