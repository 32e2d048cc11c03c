// Plays the host for a job's guarded shaders. The guards' buffers are ordinary bound buffers, so any engine runs it.
import { amending } from "../base/errors.ts";
import { buildRangeIndex } from "../guard/address/range-index.ts";
import { DESCRIPTOR_TYPES } from "../guard/descriptor/layout.ts";
import { buildBindingTable, buildDescriptorGlobal, type DescriptorSlot } from "../guard/host/descriptors.ts";
import { faultBufferBytes } from "../guard/host/faults.ts";
import { type AddressRange, buildRangeTable } from "../guard/host/ranges.ts";
import { badOption, type GuardOptions } from "../guard/options.ts";
import { decodeFaults, type FaultReport } from "../guard/report/fault.ts";
import { GUARD_BUFFERS, type GuardBuffer, type SiteMap } from "../guard/site-map.ts";
import type { Environment } from "../job/engine.ts";
import type { JobShader, LoadedJob } from "../job/load.ts";
import type { Memory, Region } from "../job/memory.ts";
import type { BoundResources, Resource } from "../job/resources.ts";
import { guardPipeline } from "./guard-pipeline.ts";

const PAGE_SLOTS = 4096;

export interface GuardedJob {
  /** To be called when the job has run. A shader that several draws use has its faults counted together. */
  faults(): FaultReport[];
}

/** Replaces the job's shaders by guarded ones, and binds what they need. Every buffer of the job is a valid range. */
export function guardJob(job: LoadedJob, options: GuardOptions = {}): GuardedJob {
  if (options.descriptors?.layout === "heap")
    throw badOption("a job has no heap, so it runs with the per-binding layout");
  const [{ environment }] = job.dispatch ? [job.dispatch] : job.draws;
  const host = new JobHost(job, environment.memory, environment.bindings, options);
  if (job.dispatch) host.guard([job.dispatch.shader], job.dispatch.environment);
  for (const draw of job.draws) host.guard([draw.vertex, draw.fragment], draw.environment);
  return host;
}

class JobHost implements GuardedJob {
  private readonly ranges: AddressRange[];
  private readonly tables = new Map<GuardBuffer, Region>();
  /** By the hash of the site map. */
  private readonly logs = new Map<string, { region: Region; map: SiteMap; shader: string }>();

  constructor(
    job: LoadedJob,
    private readonly memory: Memory,
    private readonly bindings: readonly BoundResources[],
    private readonly options: GuardOptions,
  ) {
    this.ranges = [...job.buffers].map(([name, region]) => ({
      name,
      begin: memory.deviceAddress(region),
      size: region.bytes.length,
    }));
  }

  guard(shaders: readonly JobShader[], environment: Environment): void {
    const added = new Map<string, BoundResources>();
    for (const [index, { code, map }] of this.guardStages(shaders).entries()) {
      shaders[index].bytes = code;
      for (const name of GUARD_BUFFERS) {
        const place = map.bindings[name];
        if (place === undefined) continue;
        if (this.bindings.some(({ set, binding }) => set === place.set && binding === place.binding)) {
          throw badOption(
            `the ${name} buffer cannot go at set ${place.set}, binding ${place.binding}: the job uses that`,
          );
        }
        const { address, bytes } = name === "log" ? this.logFor(map, shaders[index]) : this.table(name);
        added.set(`${place.set} ${place.binding}`, {
          ...place,
          elements: [{ buffer: { address, size: bytes.length } }],
        });
      }
    }
    environment.bindings = [...this.bindings, ...added.values()];
  }

  faults(): FaultReport[] {
    return [...this.logs.values()].flatMap(({ region, map, shader }) =>
      decodeFaults(region.bytes, map, { ranges: this.ranges }).map((fault) => ({ ...fault, shader })),
    );
  }

  private guardStages(shaders: readonly JobShader[]): ReturnType<typeof guardPipeline> {
    const stages = shaders.map(({ bytes, entry }) => ({ bytes, entries: entry === undefined ? undefined : [entry] }));
    const usedSets = this.bindings.map(({ set }) => set);
    return amending(
      () => guardPipeline(stages, this.options, usedSets),
      ({ message, at }) =>
        at?.module === undefined
          ? {}
          : { message: `${shaders[at.module].path}: ${message}`, at: { ...at, module: undefined } },
    );
  }

  private logFor(map: SiteMap, { path }: JobShader): Region {
    const log = this.logs.get(map.hash) ?? {
      region: this.memory.allocate("the fault log", map.logBytes),
      map,
      shader: path,
    };
    this.logs.set(map.hash, log);
    return log.region;
  }

  private table(name: Exclude<GuardBuffer, "log">): Region {
    let region = this.tables.get(name);
    if (region === undefined) {
      const { buffer, byteLength } = this.contentsOf(name);
      region = this.memory.allocate(`the guard's ${name} buffer`, byteLength);
      region.bytes.set(new Uint8Array(buffer));
      this.tables.set(name, region);
    }
    return region;
  }

  private contentsOf(name: Exclude<GuardBuffer, "log">): Uint8Array | Uint32Array {
    switch (name) {
      case "ranges":
        return buildRangeTable(this.ranges);
      case "rangeIndex":
        return buildRangeIndex(buildRangeTable(this.ranges));
      case "fault":
        return new Uint8Array(faultBufferBytes(this.options.trackPages ? PAGE_SLOTS : 0));
      case "descriptorGlobal":
        return buildDescriptorGlobal();
      case "descriptorHeap":
        return buildBindingTable(
          this.bindings.map(({ set, binding, elements }) => ({ set, binding, slots: Array.from(elements, slotOf) })),
        );
    }
  }
}

/** A job does not say how a resource is used, so its slot has each type that the resource can serve as. */
function slotOf(resource: Resource | undefined): DescriptorSlot | undefined {
  if (resource === undefined) return undefined;
  const types = DESCRIPTOR_TYPES;
  const { buffer, image, sampler } = resource;
  if (buffer?.format) return { mask: types.uniformTexelBuffer | types.storageTexelBuffer };
  if (buffer) return { mask: types.uniformBuffer | types.storageBuffer };
  return { mask: (image ? types.sampledImage | types.storageImage : 0) | (sampler ? types.sampler : 0) };
}
