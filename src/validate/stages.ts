/** Sets of execution models, and the rules that tie an instruction or a storage class to some. */
import { type ExecutionMode, ExecutionModel } from "../spirv/enums.generated.ts";
import { enumerantName } from "../spirv/grammar.ts";

export enum Stage {
  Vertex = 1 << 0,
  Control = 1 << 1,
  Evaluation = 1 << 2,
  Geometry = 1 << 3,
  Fragment = 1 << 4,
  Compute = 1 << 5,
  Kernel = 1 << 6,
  TaskNV = 1 << 7,
  MeshNV = 1 << 8,
  RayGeneration = 1 << 9,
  Intersection = 1 << 10,
  AnyHit = 1 << 11,
  ClosestHit = 1 << 12,
  Miss = 1 << 13,
  Callable = 1 << 14,
  TaskEXT = 1 << 15,
  MeshEXT = 1 << 16,

  Tessellation = Control | Evaluation,
  Task = TaskNV | TaskEXT,
  Mesh = MeshNV | MeshEXT,
  Workgroups = Compute | Task | Mesh,
  Hit = Intersection | AnyHit | ClosestHit,
  Tracing = RayGeneration | ClosestHit | Miss,
  Ray = Hit | Tracing | Callable,
  Classic = Vertex | Tessellation | Geometry | Fragment,
  All = (1 << 17) - 1,
}

/** In the order of the bits of `Stage`. */
const MODELS: readonly ExecutionModel[] = [
  ExecutionModel.Vertex,
  ExecutionModel.TessellationControl,
  ExecutionModel.TessellationEvaluation,
  ExecutionModel.Geometry,
  ExecutionModel.Fragment,
  ExecutionModel.GLCompute,
  ExecutionModel.Kernel,
  ExecutionModel.TaskNV,
  ExecutionModel.MeshNV,
  ExecutionModel.RayGenerationKHR,
  ExecutionModel.IntersectionKHR,
  ExecutionModel.AnyHitKHR,
  ExecutionModel.ClosestHitKHR,
  ExecutionModel.MissKHR,
  ExecutionModel.CallableKHR,
  ExecutionModel.TaskEXT,
  ExecutionModel.MeshEXT,
];

export function stageOf(model: ExecutionModel): Stage {
  return 1 << MODELS.indexOf(model);
}

export function stageNames(stages: number): string {
  const models = MODELS.filter((_, bit) => stages & (1 << bit));
  return anyOf(models.map((model) => enumerantName("ExecutionModel", model)));
}

/** Such as `a, b or c`. */
export function anyOf(names: readonly string[]): string {
  return names.length > 1 ? `${names.slice(0, -1).join(", ")} or ${names.at(-1)}` : names.join("");
}

/** Holds for every entry point that reaches the instruction, and so is checked once the calls are known. */
export interface StageRule {
  /** The subject of the message, such as `an implicit level of detail`. */
  readonly what: string;
  readonly stages: number;
  readonly vuid: string | undefined;
  /** In the stages of `stagesWithMode`, the entry point needs one of these. */
  readonly modes: readonly ExecutionMode[];
  readonly stagesWithMode: number;
}

export function onlyIn(
  stages: number,
  what = "this instruction",
  vuid?: string,
  modes: readonly ExecutionMode[] = [],
  stagesWithMode = 0,
): StageRule {
  return { what, stages, vuid, modes, stagesWithMode };
}
