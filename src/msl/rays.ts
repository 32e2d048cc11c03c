// Ray queries, as Metal's intersection queries.

import { Op, RayFlags, RayQueryIntersection } from "../spirv/enums.generated.ts";
import { Kind } from "../spirv/type-kind.ts";
import type { Translation } from "./context.ts";
import { MslType } from "./types.ts";

export const ACCELERATION_STRUCTURE = "raytracing::instance_acceleration_structure";
const QUERY = "raytracing::intersection_query<raytracing::instancing, raytracing::triangle_data>";

/** Each is an object without parts, as a sampler is, but one that Metal can hold in a variable. */
export function rayType(cx: Translation, opcode: Op, id: number): MslType {
  cx.needsVersion(20400, "ray queries");
  cx.helper("spvRayTracing", "#include <metal_raytracing>");
  const type = new MslType(id, Kind.Sampler);
  type.name = opcode === Op.TypeRayQueryKHR ? QUERY : ACCELERATION_STRUCTURE;
  return type;
}

/** The method that reads each property. A `*` stands for `candidate` or `committed`. */
function getterOf(opcode: Op): string | undefined {
  switch (opcode) {
    case Op.RayQueryProceedKHR:
      return "next";
    case Op.RayQueryGetRayTMinKHR:
      return "get_ray_min_distance";
    case Op.RayQueryGetWorldRayDirectionKHR:
      return "get_world_space_ray_direction";
    case Op.RayQueryGetWorldRayOriginKHR:
      return "get_world_space_ray_origin";
    case Op.RayQueryGetIntersectionCandidateAABBOpaqueKHR:
      return "is_candidate_non_opaque_bounding_box";
    case Op.RayQueryGetIntersectionTypeKHR:
      return "get_*_intersection_type";
    case Op.RayQueryGetIntersectionTKHR:
      return "get_*_distance";
    case Op.RayQueryGetIntersectionInstanceCustomIndexKHR:
      return "get_*_user_instance_id";
    case Op.RayQueryGetIntersectionInstanceIdKHR:
      return "get_*_instance_id";
    case Op.RayQueryGetIntersectionGeometryIndexKHR:
      return "get_*_geometry_id";
    case Op.RayQueryGetIntersectionPrimitiveIndexKHR:
      return "get_*_primitive_id";
    case Op.RayQueryGetIntersectionBarycentricsKHR:
      return "get_*_triangle_barycentric_coord";
    case Op.RayQueryGetIntersectionFrontFaceKHR:
      return "is_*_triangle_front_facing";
    case Op.RayQueryGetIntersectionObjectRayDirectionKHR:
      return "get_*_ray_direction";
    case Op.RayQueryGetIntersectionObjectRayOriginKHR:
      return "get_*_ray_origin";
    case Op.RayQueryGetIntersectionObjectToWorldKHR:
      return "get_*_object_to_world_transform";
    case Op.RayQueryGetIntersectionWorldToObjectKHR:
      return "get_*_world_to_object_transform";
    default:
      return undefined;
  }
}

function queryAt(cx: Translation, word: number): string {
  const { layout, text } = cx.valueAt(word);
  return layout?.name === QUERY ? text : cx.wrongType(cx.word(word));
}

export function translateRayQuery(cx: Translation, opcode: Op): boolean {
  switch (opcode) {
    case Op.RayQueryInitializeKHR: {
      const ray = `raytracing::ray(${cx.textAt(5)}, ${cx.textAt(7)}, ${cx.textAt(6)}, ${cx.textAt(8)})`;
      const mask = `uint(${cx.textAt(4)}) & 0xffu`;
      cx.statement(`${queryAt(cx, 1)}.reset(${ray}, ${cx.textAt(2)}, ${mask}, ${parameters(cx)}(${cx.textAt(3)}))`);
      return true;
    }
    case Op.RayQueryTerminateKHR:
      cx.statement(`${queryAt(cx, 1)}.abort()`);
      return true;
    case Op.RayQueryGenerateIntersectionKHR:
      cx.statement(`${queryAt(cx, 1)}.commit_bounding_box_intersection(${cx.textAt(2)})`);
      return true;
    case Op.RayQueryConfirmIntersectionKHR:
      cx.statement(`${queryAt(cx, 1)}.commit_triangle_intersection()`);
      return true;
  }
  let getter = getterOf(opcode);
  if (getter === undefined) return false;
  const isCandidate =
    getter.includes("*") && cx.constantAt(4) === RayQueryIntersection.RayQueryCandidateIntersectionKHR;
  if (isCandidate && opcode === Op.RayQueryGetIntersectionTKHR) getter = "get_*_triangle_distance";
  const type = cx.resultType;
  let text = `${queryAt(cx, 3)}.${getter.replace("*", isCandidate ? "candidate" : "committed")}()`;
  if (type.kind === Kind.Int) text = `${type.name}(${text})`;
  // Metal counts kinds of intersection from `none`, which a candidate never is.
  if (isCandidate && opcode === Op.RayQueryGetIntersectionTypeKHR) text += " - 1";
  cx.defineNow(opcode === Op.RayQueryGetIntersectionCandidateAABBOpaqueKHR ? `!${text}` : text);
  return true;
}

function parameters(cx: Translation): string {
  const setting = (flag: RayFlags, call: string): string => `    if (flags & ${flag}u) wanted.${call};\n`;
  const choice = (flag: RayFlags, method: string, mode: string): string =>
    setting(flag, `${method}(raytracing::${mode})`);
  const settings =
    choice(RayFlags.OpaqueKHR, "force_opacity", "forced_opacity::opaque") +
    choice(RayFlags.NoOpaqueKHR, "force_opacity", "forced_opacity::non_opaque") +
    setting(RayFlags.TerminateOnFirstHitKHR, "accept_any_intersection(true)") +
    choice(RayFlags.CullBackFacingTrianglesKHR, "set_triangle_cull_mode", "triangle_cull_mode::back") +
    choice(RayFlags.CullFrontFacingTrianglesKHR, "set_triangle_cull_mode", "triangle_cull_mode::front") +
    choice(RayFlags.CullOpaqueKHR, "set_opacity_cull_mode", "opacity_cull_mode::opaque") +
    choice(RayFlags.CullNoOpaqueKHR, "set_opacity_cull_mode", "opacity_cull_mode::non_opaque") +
    choice(RayFlags.SkipTrianglesKHR, "set_geometry_cull_mode", "geometry_cull_mode::triangle") +
    choice(RayFlags.SkipAABBsKHR, "set_geometry_cull_mode", "geometry_cull_mode::bounding_box");
  const type = "raytracing::intersection_params";
  const source = `static inline ${type} spvRayFlags(uint flags)\n{\n    ${type} wanted;\n${settings}    return wanted;\n}`;
  return cx.helper("spvRayFlags", source);
}
