/** Vulkan's built-ins: the type of each, the stages that read and write it, and the numbers of its rules. */
import { BuiltIn } from "../spirv/enums.generated.ts";
import { span } from "./context.ts";
import { ANY, BOOL, type Expectation, FLOAT32, INT32, like, vectorOf } from "./expectations.ts";
import { Stage } from "./stages.ts";
import { Is } from "./traits.ts";

export interface BuiltInRules {
  readonly type: Expectation;
  readonly inputs: number;
  readonly outputs: number;
  /** The numbers in the VUIDs for the stage, the storage class and the type; 0 where there is none. */
  readonly vuids: readonly [number, number, number];
}

function arrayOf(element: Expectation, count = 0): Expectation {
  return like(ANY, { shapes: Is.Array, element, count });
}

export function builtInTable(): Map<BuiltIn, BuiltInRules> {
  const table = new Map<BuiltIn, BuiltInRules>();
  /** Most have three rules in a row. */
  const add = (
    builtIn: BuiltIn,
    type: Expectation,
    inputs: number,
    outputs: number,
    stage: number,
    storage = stage && stage + 1,
    typed = storage && storage + 1,
  ): void => {
    table.set(builtIn, { type, inputs, outputs, vuids: [stage, storage, typed] });
  };
  const {
    Vertex,
    Control,
    Evaluation,
    Geometry,
    Fragment,
    Tessellation,
    Mesh,
    MeshEXT,
    Task,
    Workgroups,
    Hit,
    Ray,
    Miss,
    All,
  } = Stage;
  const [vec2, vec3, vec4] = [2, 3, 4].map((count) => vectorOf(FLOAT32, count));
  const [ivec2, ivec3, ivec4] = [2, 3, 4].map((count) => vectorOf(INT32, count));
  const transform = like(ANY, { shapes: Is.Matrix, count: 4, element: vec3 });
  const afterVertex = Tessellation | Geometry;
  const beforeRaster = Vertex | afterVertex | Mesh;
  const lastBeforeRaster = beforeRaster & ~Control;
  add(BuiltIn.Position, vec4, afterVertex, beforeRaster, 4318, 4320);
  add(BuiltIn.PointSize, FLOAT32, afterVertex, beforeRaster, 4314, 4316);
  add(BuiltIn.ClipDistance, arrayOf(FLOAT32), afterVertex | Fragment, beforeRaster, 4187, 4190);
  add(BuiltIn.CullDistance, arrayOf(FLOAT32), afterVertex | Fragment, beforeRaster, 4196, 4199);
  add(BuiltIn.PrimitiveId, INT32, afterVertex | Fragment | Hit, Geometry | Mesh, 4330, 4334, 4337);
  add(BuiltIn.InvocationId, INT32, Control | Geometry, 0, 4257);
  add(BuiltIn.Layer, INT32, Fragment, lastBeforeRaster, 4272, 4275);
  add(BuiltIn.ViewportIndex, INT32, Fragment, lastBeforeRaster, 4404, 4407);
  add(BuiltIn.TessLevelOuter, arrayOf(FLOAT32, 4), Evaluation, Control, 4390, 4391, 4393);
  add(BuiltIn.TessLevelInner, arrayOf(FLOAT32, 2), Evaluation, Control, 4394, 4395, 4397);
  add(BuiltIn.TessCoord, vec3, Evaluation, 0, 4387);
  add(BuiltIn.PatchVertices, INT32, Tessellation, 0, 4308);
  add(BuiltIn.FragCoord, vec4, Fragment, 0, 4210);
  add(BuiltIn.PointCoord, vec2, Fragment, 0, 4311);
  add(BuiltIn.FrontFacing, BOOL, Fragment, 0, 4229);
  add(BuiltIn.SampleId, INT32, Fragment, 0, 4354);
  add(BuiltIn.SamplePosition, vec2, Fragment, 0, 4360);
  add(BuiltIn.SampleMask, arrayOf(INT32), Fragment, Fragment, 4357);
  add(BuiltIn.FragDepth, FLOAT32, 0, Fragment, 4213);
  add(BuiltIn.HelperInvocation, BOOL, Fragment, 0, 4239);
  add(BuiltIn.FragStencilRefEXT, like(INT32, { width: 0 }), 0, Fragment, 4223);
  add(BuiltIn.FullyCoveredEXT, BOOL, Fragment, 0, 4232);
  add(BuiltIn.FragSizeEXT, ivec2, Fragment, 0, 4220);
  add(BuiltIn.FragInvocationCountEXT, INT32, Fragment, 0, 4217);
  add(BuiltIn.BaryCoordKHR, vec3, Fragment, 0, 4154);
  add(BuiltIn.BaryCoordNoPerspKHR, vec3, Fragment, 0, 4160);
  add(BuiltIn.ShadingRateKHR, INT32, Fragment, 0, 4490);
  add(BuiltIn.PrimitiveShadingRateKHR, INT32, 0, Vertex | Geometry | Mesh, 4484);
  add(BuiltIn.NumWorkgroups, ivec3, Workgroups, 0, 4296);
  add(BuiltIn.WorkgroupSize, ivec3, Workgroups, 0, 4425);
  add(BuiltIn.WorkgroupId, ivec3, Workgroups, 0, 4422);
  add(BuiltIn.LocalInvocationId, ivec3, Workgroups, 0, 4281);
  add(BuiltIn.GlobalInvocationId, ivec3, Workgroups, 0, 4236);
  add(BuiltIn.LocalInvocationIndex, INT32, Workgroups, 0, 4284);
  add(BuiltIn.NumSubgroups, INT32, Workgroups, 0, 4293);
  add(BuiltIn.SubgroupId, INT32, Workgroups, 0, 4367);
  add(BuiltIn.SubgroupSize, INT32, All, 0, 0, 4382);
  add(BuiltIn.SubgroupLocalInvocationId, INT32, All, 0, 0, 4380);
  for (const [i, mask] of span(BuiltIn.SubgroupEqMask, BuiltIn.SubgroupLtMask).entries())
    add(mask, ivec4, All, 0, 0, 4370 + 2 * i);
  add(BuiltIn.VertexIndex, INT32, Vertex, 0, 4398);
  add(BuiltIn.InstanceIndex, INT32, Vertex, 0, 4263);
  add(BuiltIn.BaseVertex, INT32, Vertex, 0, 4184);
  add(BuiltIn.BaseInstance, INT32, Vertex, 0, 4181);
  add(BuiltIn.DrawIndex, INT32, Vertex | Mesh | Task, 0, 4207);
  add(BuiltIn.DeviceIndex, INT32, All, 0, 0, 4205);
  add(BuiltIn.ViewIndex, INT32, All & ~Stage.Compute, 0, 4401);
  add(BuiltIn.PrimitivePointIndicesEXT, arrayOf(INT32), 0, MeshEXT, 7041, 7043);
  add(BuiltIn.PrimitiveLineIndicesEXT, arrayOf(ivec2), 0, MeshEXT, 7047, 7049);
  add(BuiltIn.PrimitiveTriangleIndicesEXT, arrayOf(ivec3), 0, MeshEXT, 7053, 7055);
  add(BuiltIn.CullPrimitiveEXT, BOOL, 0, MeshEXT, 7034);
  add(BuiltIn.LaunchIdKHR, ivec3, Ray, 0, 4266);
  add(BuiltIn.LaunchSizeKHR, ivec3, Ray, 0, 4269);
  add(BuiltIn.WorldRayOriginKHR, vec3, Hit | Miss, 0, 4431);
  add(BuiltIn.WorldRayDirectionKHR, vec3, Hit | Miss, 0, 4428);
  add(BuiltIn.ObjectRayOriginKHR, vec3, Hit, 0, 4302);
  add(BuiltIn.ObjectRayDirectionKHR, vec3, Hit, 0, 4299);
  add(BuiltIn.RayTminKHR, FLOAT32, Hit | Miss, 0, 4351);
  add(BuiltIn.RayTmaxKHR, FLOAT32, Hit | Miss, 0, 4348);
  add(BuiltIn.InstanceCustomIndexKHR, INT32, Hit, 0, 4251);
  add(BuiltIn.InstanceId, INT32, Hit, 0, 4254);
  add(BuiltIn.RayGeometryIndexKHR, INT32, Hit, 0, 4345);
  add(BuiltIn.ObjectToWorldKHR, transform, Hit, 0, 4305);
  add(BuiltIn.WorldToObjectKHR, transform, Hit, 0, 4434);
  add(BuiltIn.HitTNV, FLOAT32, Hit & ~Stage.Intersection, 0, 4245);
  add(BuiltIn.HitKindKHR, INT32, Hit & ~Stage.Intersection, 0, 4242);
  add(BuiltIn.HitTriangleVertexPositionsKHR, arrayOf(vec3, 3), Hit & ~Stage.Intersection, 0, 8747);
  add(BuiltIn.IncomingRayFlagsKHR, INT32, Hit | Miss, 0, 4248);
  add(BuiltIn.CullMaskKHR, INT32, Hit | Miss, 0, 6735);
  for (const builtIn of [
    ...span(BuiltIn.WarpsPerSMNV, BuiltIn.SMIDNV),
    ...span(BuiltIn.CoreIDARM, BuiltIn.WarpMaxIDARM),
  ])
    add(builtIn, INT32, All, 0, 0);
  return table;
}
