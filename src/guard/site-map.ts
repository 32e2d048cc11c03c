/** What `guard` says of a guarded shader. It is plain data, which users store as JSON. */

export const SITE_MAP_VERSION = 1;

export const GUARD_KINDS = ["address", "descriptor", "image", "index"] as const;
export type GuardKind = (typeof GUARD_KINDS)[number];

export type AddressProfile = "bounds" | "translate";

/** The guards' buffers. A buffer's default binding is its place here. */
export const GUARD_BUFFERS = ["log", "ranges", "fault", "rangeIndex", "descriptorGlobal", "descriptorHeap"] as const;
export type GuardBuffer = (typeof GUARD_BUFFERS)[number];

export interface GuardBinding {
  set: number;
  binding: number;
}

export type AccessKind = "read" | "write" | "atomic";

export interface SiteInfo {
  /** From 1, in the module's order. */
  id: number;
  kind: GuardKind;
  /** The instruction in the module as it was before guarding: its word offset, and text such as `%12 = OpLoad`. */
  word: number;
  instruction: string;
  function?: string;
  file?: string;
  line?: number;
  column?: number;
  /** The text of that line. */
  source?: string;
  /** What is accessed, in the shader's own names. */
  variable?: string;
  access?: AccessKind;
  /** What else the site's kind knows before the shader runs. */
  facts?: Record<string, number | string | boolean>;
}

export interface GuardedEntryPoint {
  name: string;
  /** SPIR-V's execution model, such as `GLCompute`. */
  stage: string;
  /** The built-ins that a log entry's invocation holds, such as `VertexIndex` and `InstanceIndex`. */
  invocation: string[];
  /** Whether a bad read ends the invocation. False unless that was asked for and is safe. */
  stops: boolean;
}

export interface SiteMap {
  version: typeof SITE_MAP_VERSION;
  /** 16 hexadecimal digits that identify the module and its sites. A log that holds a fault holds them too. */
  hash: string;
  profile: AddressProfile;
  tracksPages: boolean;
  /** The buffers that the guarded shader uses, all storage buffers. None if it has no site. */
  bindings: Partial<Record<GuardBuffer, GuardBinding>>;
  /** The log has this many entries. It is more than `sites.length` if only chosen sites are guarded. */
  siteCount: number;
  logBytes: number;
  entryPoints: GuardedEntryPoint[];
  sites: SiteInfo[];
}
