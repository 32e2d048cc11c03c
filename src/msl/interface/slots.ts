/** Gives each argument its index, by one of the binding schemes. */
import {
  IMPLICIT_BUFFERS,
  type ImplicitBuffer,
  type MslCounts,
  type MslProgram,
  type MslResource,
} from "../program.ts";
import type { Entry } from "./entry.ts";
import { type Resource, rowsOf, type SlotKind } from "./resources.ts";

const LIMITS: Record<SlotKind, number> = { buffer: 31, texture: 128, sampler: 16 };
const IMPLICIT_SLOTS: Record<ImplicitBuffer, number> = {
  swizzles: 30,
  bufferSizes: 25,
  viewMask: 24,
  dynamicOffsets: 23,
  drawIndex: 19,
};
const SDL_FIRST_VERTEX_BUFFER = 14;

/** The ranges of indices in use, of one kind or in one argument buffer. */
class Slots {
  private readonly ranges: { first: number; end: number; owner: string }[] = [];

  constructor(
    private readonly entry: Entry,
    private readonly kind: string,
    private readonly limit: number,
  ) {}

  /** With no `first`, the lowest that are free. */
  take(owner: string, count: number, first?: number): number {
    const { cx } = this.entry;
    let start = first ?? 0;
    let place = 0;
    for (const range of this.ranges) {
      if (range.first >= start + count) break;
      place++;
      if (range.end <= start) continue;
      if (first !== undefined) {
        cx.fail(
          "binding/conflict",
          `${owner} and ${range.owner} both need [[${this.kind}(${Math.max(start, range.first)})]]`,
        );
      }
      start = range.end;
    }
    if (start + count > this.limit) {
      const message = `${owner} needs [[${this.kind}(${start + count - 1})]], and Metal's last is ${this.limit - 1}`;
      cx.fail("limit/slots", message, "Argument buffers have no such limit.");
    }
    this.ranges.splice(place, 0, { first: start, end: start + count, owner });
    return start;
  }
}

export type Assignment = Pick<MslProgram, "argumentBuffers" | "implicitBuffers">;

/** Buffers that share a binding share a slot: the result maps each of the others to the one that holds it. */
export function findAliases(resources: readonly Resource[]): Map<Resource, Resource> {
  const aliases = new Map<Resource, Resource>();
  for (let i = 1; i < resources.length; i++) {
    const holder = aliases.get(resources[i - 1]) ?? resources[i - 1];
    const [a, b] = [holder.record, resources[i].record];
    if (a.set !== b.set || a.binding !== b.binding || a.type !== b.type || a.count !== b.count) continue;
    if (holder.isArray === resources[i].isArray && a.type.endsWith("Buffer") && holder.arguments[0].kind === "buffer")
      aliases.set(resources[i], holder);
  }
  return aliases;
}

/** Fills the indices of the resources' records. */
export function assignSlots(entry: Entry, aliases: ReadonlyMap<Resource, Resource>): Assignment {
  const { cx, options, resources } = entry;
  const scheme = options.bindings ?? (options.table ? "table" : "automatic");
  const discrete = {
    buffer: new Slots(entry, "buffer", LIMITS.buffer),
    texture: new Slots(entry, "texture", LIMITS.texture),
    sampler: new Slots(entry, "sampler", LIMITS.sampler),
  };
  const sets = new Map<number, Slots>();
  const assignment: Assignment = { argumentBuffers: [], implicitBuffers: {} };
  for (const { record, inArgumentBuffer, swizzle, size, row } of resources) {
    if (swizzle) entry.implicit("swizzles");
    if (size) entry.implicit("bufferSizes");
    if (!inArgumentBuffer || record.set === undefined) continue;
    if (row?.dynamicOffset !== undefined) entry.implicit("dynamicOffsets");
    record.argumentBuffer = options.argumentBufferIndices?.[record.set] ?? record.set;
    if (sets.has(record.set)) continue;
    sets.set(record.set, new Slots(entry, "id", Number.POSITIVE_INFINITY));
    discrete.buffer.take(`set ${record.set}`, 1, record.argumentBuffer);
    assignment.argumentBuffers.push({ set: record.set, buffer: record.argumentBuffer });
  }
  for (const buffer of IMPLICIT_BUFFERS) {
    const name = entry.implicitBuffers.get(buffer);
    if (name)
      assignment.implicitBuffers[buffer] = discrete.buffer.take(
        name,
        1,
        options.implicitBuffers?.[buffer] ?? IMPLICIT_SLOTS[buffer],
      );
  }
  if (scheme === "sdl" && entry.inputs.merged.size > 0) {
    discrete.buffer.take("the vertex buffers", 1, SDL_FIRST_VERTEX_BUFFER);
  }
  const later: [Resource, SlotKind, Slots][] = [];
  for (const resource of resources) {
    if (aliases.has(resource)) continue;
    const { record } = resource;
    cx.seek(resource.at);
    for (const { kind } of resource.arguments) {
      const slots = (resource.inArgumentBuffer && sets.get(record.set as number)) || discrete[kind];
      const index = wantedIndex(entry, scheme, resource, kind);
      if (index === undefined) later.push([resource, kind, slots]);
      else record[kind] = slots.take(record.name, record.count, index);
    }
  }
  if (later.length > 0 && scheme === "table") keepClearOfTable(entry, later, discrete.buffer, sets);
  for (const [{ record, at }, kind, slots] of later) {
    cx.seek(at);
    record[kind] ??= slots.take(record.name, record.count);
  }
  for (const [alias, holder] of aliases) alias.record.buffer = holder.record.buffer;
  indexImplicitWords(resources);
  return assignment;
}

/** The host binds every row, used or not, so what the table leaves to us goes above its buffers. */
function keepClearOfTable(
  entry: Entry,
  later: [Resource, SlotKind, Slots][],
  buffers: Slots,
  sets: Map<number, Slots>,
): void {
  let next =
    Math.max(
      entry.options.pushConstantBuffer ?? -1,
      ...entry.resources.map(({ record }) => record.argumentBuffer ?? -1),
    ) + 1;
  for (const set of new Set(entry.options.table?.map((row) => row.set))) {
    if (sets.has(set)) continue;
    for (const { buffer, count = 1 } of rowsOf(entry, set))
      if (buffer !== undefined) next = Math.max(next, buffer + count);
  }
  for (const [{ record, at }, kind, slots] of later) {
    if (slots !== buffers) continue;
    entry.cx.seek(at);
    record[kind] = slots.take(record.name, record.count, next);
    next += record.count;
  }
}

/** A discrete resource's word is at its own index. Those of argument buffers follow all of these. */
function indexImplicitWords(resources: readonly Resource[]): void {
  let nextSize = LIMITS.buffer;
  let nextSwizzle = LIMITS.texture;
  for (const { record, size, swizzle, inArgumentBuffer, row } of resources) {
    if (size) record.sizeIndex = inArgumentBuffer ? nextSize : record.buffer;
    if (swizzle) record.swizzleIndex = inArgumentBuffer ? nextSwizzle : record.texture;
    if (!inArgumentBuffer) continue;
    if (size) nextSize += record.count;
    if (swizzle) nextSwizzle += record.count;
    if (row?.dynamicOffset !== undefined && record.buffer !== undefined) record.dynamicOffsetIndex = row.dynamicOffset;
  }
}

/** Undefined where any free index will do. */
function wantedIndex(entry: Entry, scheme: string, resource: Resource, kind: SlotKind): number | undefined {
  const { set, binding, name, count } = resource.record;
  if (set === undefined || binding === undefined) return entry.options.pushConstantBuffer;
  if (scheme === "automatic" || (!resource.row && entry.options.automaticSets?.includes(set))) return undefined;
  const isWords = kind === "buffer" && resource.atomic !== undefined;
  if (scheme === "sdl") return isWords ? undefined : sdlIndex(entry, resource.record, kind);
  if (scheme === "decoration") {
    return isWords || (resource.inArgumentBuffer && kind !== resource.arguments[0].kind) ? undefined : binding;
  }
  const index = resource.row?.[kind];
  const place = `${name} (set ${set}, binding ${binding})`;
  if (index === undefined) return entry.cx.fail("binding/missing", `the table gives ${place} no ${kind} index`);
  if ((resource.row?.count ?? count) < count)
    entry.cx.fail("binding/count", `the table's count is below the length of ${place}`);
  return index;
}

/** The sets of a stage in SDL's convention: resources first, and uniforms last. */
export function sdlSets(stage: string): number[] {
  return stage === "vertex" ? [0, 1] : stage === "fragment" ? [2, 3] : [0, 1, 2];
}

function sdlIndex(entry: Entry, { name, type, set, binding = 0 }: MslResource, kind: SlotKind): number {
  const { cx, stage, resources, options } = entry;
  const sets = sdlSets(stage);
  const uniforms = sets[sets.length - 1];
  const mayBeWritable = stage === "compute" && type.startsWith("storage");
  const allowed = type === "uniformBuffer" ? [uniforms] : sets.slice(0, mayBeWritable ? 2 : 1);
  if (set === undefined || !allowed.includes(set)) {
    return cx.fail(
      "binding/sdl",
      `${name} is in set ${set}, but SDL has a ${stage} shader's ${type} in set ${allowed.join(" or ")}`,
    );
  }
  const end = (ofSet: number, ofKind: SlotKind): number =>
    options.automaticSets?.includes(ofSet)
      ? 0
      : resources.reduce(
          (most, { record, arguments: [first] }) =>
            record.set === ofSet && first.kind === ofKind ? Math.max(most, (record.binding ?? 0) + record.count) : most,
          0,
        );
  if (kind !== "buffer") return binding + (set === sets[0] ? 0 : end(sets[0], "texture"));
  if (set === uniforms) return binding;
  if (binding < end(set, "texture"))
    cx.fail("binding/sdl", `${name} comes before a texture, but SDL has a set's buffers after its textures`);
  const readOnly = set === sets[0] ? 0 : Math.max(0, end(sets[0], "buffer") - end(sets[0], "texture"));
  return end(uniforms, "buffer") + readOnly + binding - end(set, "texture");
}

/** In SDL's convention, the set says whether a resource is writable. */
export function countResources(
  { resources, options, stage }: Entry,
  aliases: ReadonlyMap<Resource, Resource>,
): MslCounts {
  const counts: MslCounts = {
    samplers: 0,
    sampledTextures: 0,
    readOnlyStorageTextures: 0,
    writableStorageTextures: 0,
    readOnlyStorageBuffers: 0,
    writableStorageBuffers: 0,
    uniformBuffers: 0,
  };
  for (const resource of resources) {
    const { type, count, set = -1 } = resource.record;
    if (aliases.has(resource) || type === "pushConstants" || options.automaticSets?.includes(set)) continue;
    const writable = options.bindings === "sdl" ? stage === "compute" && set === 1 : resource.record.writable;
    if (type === "sampler" || type === "combinedImageSampler") counts.samplers += count;
    if (type === "uniformBuffer") counts.uniformBuffers += count;
    else if (type === "storageBuffer") counts[writable ? "writableStorageBuffers" : "readOnlyStorageBuffers"] += count;
    else if (type.startsWith("storage"))
      counts[writable ? "writableStorageTextures" : "readOnlyStorageTextures"] += count;
    else if (type !== "sampler" && type !== "accelerationStructure") counts.sampledTextures += count;
  }
  return counts;
}
