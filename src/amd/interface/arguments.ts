// Which registers hold what when a wave starts. The default order is RADV's.

import { SystemValue } from "../../lane/ops.ts";
import { entryPointError, type ShaderInterface } from "../../lane/shader.ts";
import { MAX_DESCRIPTOR_SETS } from "../../machine/descriptor-layout.ts";
import { firstTargetWith } from "../capabilities.ts";
import { type Chip, COMPUTE_USER_SGPRS, Feature, Generation, hasFeature } from "../isa/chip.ts";
import type { AmdOptions } from "../options.ts";
import {
  PrimitiveStageSgpr,
  PrimitiveStageVgpr,
  type ScalarArgument,
  type SystemArgument,
  type UserArgument,
  type VectorArgument,
} from "../program.ts";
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

/** By VGPR. A hole is loaded with something that we have no use for. */
type Inputs = ([string, SystemValue] | undefined)[];
const VERTEX_ID: Inputs[0] = ["vertexId", SystemValue.VertexIndex];
const INSTANCE_ID: Inputs[0] = ["instanceId", SystemValue.InstanceIndex];
const PRIMITIVE_ID: Inputs[0] = ["primitiveId", SystemValue.PrimitiveId];
const VERTEX_INPUTS: Inputs = [VERTEX_ID, INSTANCE_ID, PRIMITIVE_ID];
const RDNA_VERTEX_INPUTS: Inputs = [VERTEX_ID, undefined, PRIMITIVE_ID, INSTANCE_ID];
const COMPUTE_INPUTS: Inputs = [
  ["localIdX", SystemValue.LocalIdX],
  ["localIdY", SystemValue.LocalIdY],
  ["localIdZ", SystemValue.LocalIdZ],
];

const PRIMITIVE_STAGE_SGPRS = [
  { kind: "scratch", sgpr: 0 },
  { kind: "groupInfo", sgpr: PrimitiveStageSgpr.GroupInfo },
  { kind: "waveInfo", sgpr: PrimitiveStageSgpr.WaveInfo },
  { kind: "attributeOffset", sgpr: PrimitiveStageSgpr.AttributeOffset },
] as const;

function sgprsIn({ kind }: UserArgument | SystemArgument): number {
  return kind === "workgroupCountValues" ? 3 : kind === "scratch" || kind === "workgroupCount" ? 2 : 1;
}

function sgprsInAll(list: readonly UserArgument[]): number {
  return list.reduce((count, argument) => count + sgprsIn(argument), 0);
}

/** The set, word or axis that tells an argument from others of its kind. */
function indexOf(argument: UserArgument | SystemArgument): number {
  if (argument.kind === "descriptorSet") return argument.set;
  if (argument.kind === "pushConstantWord") return argument.word;
  return argument.kind === "workgroupId" ? argument.axis : 0;
}

function mostUserSgprs(chip: Chip, { stage }: ShaderInterface): number {
  return stage === "compute" ? COMPUTE_USER_SGPRS : chip.graphicsUserSgprs;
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

  /** The number of the last of its stage's optional VGPR inputs that the shader reads. */
  lastInput = 0;
  readonly isPrimitiveStage: boolean;
  private readonly firstUser: number;
  private readonly mostUser: number;

  constructor(
    private readonly shader: ShaderInterface,
    private readonly needs: Needs,
    options: AmdOptions,
    private readonly chip: Chip,
  ) {
    this.isPrimitiveStage = shader.stage === "vertex" && hasFeature(chip, Feature.PrimitiveStage);
    this.firstUser = this.sgprCount = this.isPrimitiveStage ? PrimitiveStageSgpr.FirstUser : 0;
    this.mostUser = mostUserSgprs(chip, shader);
    const given = options.userSgprs?.[shader.stage];
    const userArguments: (UserArgument & { sgpr?: number })[] =
      given?.map((argument) => ({ ...argument })) ?? this.defaultUserArguments();
    for (const argument of userArguments) {
      // The primitive stage gets this one apart from the user SGPRs.
      const isApart = this.isPrimitiveStage && argument.kind === "scratch" && !argument.sgpr;
      if (!isApart) this.add(argument);
    }
    this.sgprCount = this.sgprs.reduce((end, next) => Math.max(end, next.sgpr + sgprsIn(next)), this.firstUser);
    this.userCount = this.sgprCount - this.firstUser;
    if (given) this.checkGiven();
    if (this.isPrimitiveStage) this.addPrimitiveStageInputs();
    else if (shader.stage === "fragment") this.addPixelInputs();
    else if (shader.stage === "compute") this.addComputeInputs();
    else this.addInputs(chip.generation >= Generation.Gfx10 ? RDNA_VERTEX_INPUTS : VERTEX_INPUTS);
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

  /** Keeps the object. */
  private add(argument: (UserArgument | SystemArgument) & { sgpr?: number }): void {
    argument.sgpr ??= this.sgprCount;
    this.sgprs.push(argument as ScalarArgument);
    this.sgprCount = argument.sgpr + sgprsIn(argument);
  }

  private addVgprs(kind: string, first: SystemValue, count: number): void {
    this.vgprs.push({ kind, vgpr: this.vgprCount, count });
    for (let n = 0; n < count; n++) this.vgprOf.set(first + n, this.vgprCount++);
  }

  private lastRead(inputs: Inputs): number {
    return Math.max(
      0,
      inputs.findLastIndex((input) => input && this.needs.systemValues.has(input[1])),
    );
  }

  private addInputs(inputs: Inputs): void {
    this.lastInput = this.lastRead(inputs);
    for (const input of inputs.slice(0, this.lastInput + 1)) {
      if (input) this.addVgprs(input[0], input[1], 1);
      else this.vgprCount++;
    }
  }

  private addComputeInputs(): void {
    const { systemValues } = this.needs;
    for (let axis = 0; axis < 3; axis++)
      if (systemValues.has(SystemValue.GroupIdX + axis)) this.add({ kind: "workgroupId", axis });
    if (systemValues.has(SystemValue.SubgroupId)) this.add({ kind: "groupInfo" });
    if (!hasFeature(this.chip, Feature.PackedLocalIds)) {
      this.addInputs(COMPUTE_INPUTS);
      return;
    }
    this.lastInput = this.lastRead(COMPUTE_INPUTS);
    this.addVgprs("localIds", SystemValue.LocalIdX, 1);
  }

  private addPrimitiveStageInputs(): void {
    const { systemValues } = this.needs;
    const passesIds = systemValues.has(SystemValue.PrimitiveId);
    this.sgprs.unshift(...PRIMITIVE_STAGE_SGPRS.map(({ kind, sgpr }) => ({ kind, sgpr })));
    this.vgprs.push({ kind: "primitive", vgpr: PrimitiveStageVgpr.Primitive, count: passesIds ? 2 : 1 });
    if (passesIds) this.vgprs.push({ kind: "primitiveId", vgpr: PrimitiveStageVgpr.PrimitiveId, count: 1 });
    this.vgprCount = PrimitiveStageVgpr.VertexId;
    this.addVgprs("vertexId", SystemValue.VertexIndex, 1);
    if (!systemValues.has(SystemValue.InstanceIndex)) return;
    this.vgprCount = PrimitiveStageVgpr.InstanceId;
    this.addVgprs("instanceId", SystemValue.InstanceIndex, 1);
  }

  private defaultUserArguments(): UserArgument[] {
    const { needs } = this;
    const has = (value: SystemValue): boolean => needs.systemValues.has(value);
    const before: UserArgument[] = this.isPrimitiveStage ? [] : [{ kind: "scratch" }];
    if (needs.vertexBuffers.length > 0) before.push({ kind: "vertexBuffers" });
    if (this.shader.stage === "vertex") before.push({ kind: "baseVertex" });
    if (has(SystemValue.DrawIndex)) before.push({ kind: "drawIndex" });
    if (has(SystemValue.InstanceIndex) || has(SystemValue.BaseInstance)) before.push({ kind: "baseInstance" });
    const after: UserArgument[] = [];
    if (has(SystemValue.ViewIndex)) after.push({ kind: "viewIndex" });
    if (has(SystemValue.GroupCountX) || has(SystemValue.GroupCountY) || has(SystemValue.GroupCountZ)) {
      after.push({ kind: this.chip.generation >= Generation.Gfx10 ? "workgroupCountValues" : "workgroupCount" });
    }

    let room = this.mostUser - sgprsInAll(before) - sgprsInAll(after);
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
    return before.concat(sets, push, after);
  }

  private checkGiven(): void {
    if (this.userCount > this.mostUser) {
      const advice = firstTargetWith((other) => this.userCount <= mostUserSgprs(other, this.shader));
      this.refuse(`has userSgprs that run past the ${this.mostUser} that there are${advice}`);
    }
    let taken = 0;
    for (const argument of this.sgprs) {
      if (argument.sgpr < this.firstUser)
        this.refuse(`has userSgprs below s${this.firstUser}, where they start on ${this.chip.name}`);
      if (argument.kind === "scratch" && this.isPrimitiveStage)
        this.refuse(`gets its scratch argument in s0 on ${this.chip.name}`);
      const bits = ((1 << sgprsIn(argument)) - 1) << (argument.sgpr - this.firstUser);
      if (taken & bits) this.refuse(`has userSgprs that overlap at s${argument.sgpr}`);
      if (argument.kind === "scratch" && argument.sgpr % 2 !== 0) {
        this.refuse("needs its scratch argument to start at an even SGPR");
      }
      taken |= bits;
    }
  }

  private addPixelInputs(): void {
    this.add({ kind: "primitiveMask" });
    if (this.needs.systemValues.has(SystemValue.FirstCorners)) this.add({ kind: "provokingVertices" });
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
