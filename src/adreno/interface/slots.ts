// The numbers by which Mesa 26.2 names inputs and outputs. Drivers that are built on it read them from `.ir3.json`.
import { Slot } from "../../lane/ops.ts";

export const MAX_ATTRIBUTES = 32;
export const MAX_VARYINGS = 32;
const FIRST_ATTRIBUTE = 15;

export enum VaryingSlot {
  Position = 0,
  PointSize = 12,
  /** Two slots each. */
  ClipDistance = 17,
  CullDistance = 19,
  PrimitiveId = 21,
  Layer = 22,
  Viewport = 23,
  PointCoord = 25,
  ViewIndex = 30,
  FirstLocation = 32,
}

export enum ResultSlot {
  Depth = 0,
  Stencil = 1,
  SampleMask = 3,
  FirstColor = 4,
  SecondBlendSource = 12,
}

export enum SystemSlot {
  VertexId = 9,
  InstanceId = 10,
  FragCoord = 19,
  FrontFace = 27,
  SampleId = 29,
  SampleMaskIn = 32,
  PrimitiveId = 37,
  LocalInvocationId = 42,
  WorkgroupId = 47,
  ViewIndex = 56,
  PerspectivePixel = 59,
  PerspectiveSample = 60,
  PerspectiveCentroid = 61,
  PerspectiveCenterRhw = 62,
  LinearPixel = 63,
  LinearCentroid = 64,
  LinearSample = 65,
}

const BUILT_IN_VARYINGS = new Map<number, VaryingSlot>([
  [Slot.Position, VaryingSlot.Position],
  [Slot.PointSize, VaryingSlot.PointSize],
  [Slot.Layer, VaryingSlot.Layer],
  [Slot.ViewportIndex, VaryingSlot.Viewport],
  [Slot.ClipDistance, VaryingSlot.ClipDistance],
  [Slot.ClipDistance + 1, VaryingSlot.ClipDistance + 1],
  [Slot.CullDistance, VaryingSlot.CullDistance],
  [Slot.CullDistance + 1, VaryingSlot.CullDistance + 1],
  [Slot.PointCoord, VaryingSlot.PointCoord],
  [Slot.PrimitiveId, VaryingSlot.PrimitiveId],
]);

export function attributeSlot(location: number): number {
  return FIRST_ATTRIBUTE + location;
}

export function attributeLocation(slot: number): number {
  return slot - FIRST_ATTRIBUTE;
}

/** From a slot of Lane IR. */
export function varyingSlot(slot: number): number {
  return BUILT_IN_VARYINGS.get(slot) ?? VaryingSlot.FirstLocation + slot;
}
