import { simulatorStop } from "../../job/stop.ts";

export type StopKind =
  | "missing-wait"
  | "hazard"
  | "unwritten-register"
  | "register-count"
  | "lds-range"
  | "scratch-range"
  | "unmapped-address"
  | "misaligned-address"
  | "descriptor"
  | "interpolation"
  | "export"
  | "register-value"
  | "step-limit"
  | "unsupported";

export const stopped = simulatorStop<StopKind>;
