// What every translator makes of execution models and modes.

import type { Cursor } from "./cursor.ts";
import { ExecutionMode, ExecutionModel } from "./enums.generated.ts";

const MAX_INVOCATIONS = 1024;

const HINTS = [
  ExecutionMode.OriginUpperLeft,
  ExecutionMode.DepthReplacing,
  ExecutionMode.DepthGreater,
  ExecutionMode.DepthLess,
  ExecutionMode.DepthUnchanged,
  ExecutionMode.StencilRefReplacingEXT,
  ExecutionMode.EarlyAndLateFragmentTestsAMD,
  ExecutionMode.RoundingModeRTE,
  ExecutionMode.LocalSizeHint,
  ExecutionMode.SubgroupUniformControlFlowKHR,
];

const WITH_WORKGROUPS = [
  ExecutionModel.GLCompute,
  ExecutionModel.TaskEXT,
  ExecutionModel.MeshEXT,
  ExecutionModel.TaskNV,
  ExecutionModel.MeshNV,
];

export function hasWorkgroups(model: ExecutionModel): boolean {
  return WITH_WORKGROUPS.includes(model);
}

/** Whether the mode asks for what every target does anyway, or only permits something. */
export function isHint(mode: ExecutionMode): boolean {
  const isStencilHint =
    mode >= ExecutionMode.StencilRefUnchangedFrontAMD && mode <= ExecutionMode.StencilRefLessBackAMD;
  return isStencilHint || HINTS.includes(mode);
}

export function checkWorkgroupSize(cx: Cursor, [x, y, z]: readonly number[]): void {
  if (x <= 0 || y <= 0 || z <= 0) {
    cx.fail("invalid/workgroup-size", "the compute shader has no workgroup size, or one of zero");
  }
  if (x * y * z > MAX_INVOCATIONS) {
    cx.fail("limit/workgroup-size", `a workgroup of ${x} x ${y} x ${z} has more than ${MAX_INVOCATIONS} invocations`);
  }
}
