// A job's memory, with a twin on the device for each region that shaders reach. Regions keep their simulated
// addresses as names; only `deviceAddress` gives what a shader may follow.
import { InternalError } from "../base/errors.ts";
import { Memory, type Region } from "../job/memory.ts";
import { BufferUsage, MemoryProperty } from "./api.generated.ts";
import { type Handle, handleFrom } from "./library.ts";
import { type Scope, withScope } from "./scope.ts";

export type Direction = "upload" | "download";

const TRANSFERS = BufferUsage.TransferSrc | BufferUsage.TransferDst;
const EVERY_USAGE =
  TRANSFERS |
  BufferUsage.UniformTexelBuffer |
  BufferUsage.StorageTexelBuffer |
  BufferUsage.UniformBuffer |
  BufferUsage.StorageBuffer |
  BufferUsage.IndexBuffer |
  BufferUsage.VertexBuffer |
  BufferUsage.ShaderDeviceAddress;

export class DeviceMemory extends Memory {
  private readonly buffers = new Map<Region, Handle>();

  constructor(readonly scope: Scope) {
    super();
  }

  override deviceAddress(region: Region): bigint {
    const { vk, device } = this.scope;
    return BigInt(vk.GetBufferDeviceAddress(device.handle, { buffer: this.bufferOf(region) }));
  }

  bufferOf(region: Region): Handle {
    let buffer = this.buffers.get(region);
    if (buffer === undefined) {
      [buffer] = createBuffer(this.scope, region.bytes.length, EVERY_USAGE, MemoryProperty.DeviceLocal);
      this.buffers.set(region, buffer);
    }
    return buffer;
  }

  /** The region that holds a simulated address, or ends at it. */
  regionAt(address: number): Region {
    const region = this.find(address, 0);
    if (!region) throw new InternalError(`no region is at ${address}`);
    return region;
  }

  /** The buffer and offset of a simulated address. */
  locate(address: number): { buffer: Handle; offset: number } {
    const region = this.regionAt(address);
    return { buffer: this.bufferOf(region), offset: address - region.address };
  }

  /** Copies every region that has a twin to the device, or back. */
  transfer(direction: Direction): void {
    const regions = [...this.buffers.keys()];
    if (regions.length === 0) return;
    const offsets = [0];
    for (const { bytes } of regions) offsets.push(offsets[offsets.length - 1] + bytes.length);
    withScope(this.scope.device, (scope) => {
      const size = offsets[regions.length];
      const [staging, ...place] = createBuffer(
        scope,
        size,
        TRANSFERS,
        MemoryProperty.HostVisible | MemoryProperty.HostCoherent,
      );
      const mapped = map(scope, ...place, size);
      const isUpload = direction === "upload";
      if (isUpload) for (const [index, { bytes }] of regions.entries()) mapped.set(bytes, offsets[index]);
      scope.submit((commands) => {
        for (const [index, region] of regions.entries()) {
          const [twin, size, offset] = [this.bufferOf(region), region.bytes.length, offsets[index]];
          if (isUpload) scope.vk.CmdCopyBuffer(commands, staging, twin, 1, { srcOffset: offset, size });
          else scope.vk.CmdCopyBuffer(commands, twin, staging, 1, { dstOffset: offset, size });
        }
      });
      if (isUpload) return;
      for (const [index, { bytes }] of regions.entries())
        bytes.set(mapped.subarray(offsets[index], offsets[index + 1]));
    });
  }
}

/** The buffer, its memory and its offset there. */
function createBuffer(scope: Scope, size: number, usage: number, properties: MemoryProperty): [Handle, Handle, number] {
  const { vk, device } = scope;
  const buffer = scope.create("Buffer", { size, usage });
  const needs = device.library.query("VkMemoryRequirements", (out) =>
    vk.GetBufferMemoryRequirements(device.handle, buffer, out),
  );
  const place = scope.place(needs, properties);
  vk.BindBufferMemory(device.handle, buffer, ...place);
  return [buffer, ...place];
}

function map({ vk, device }: Scope, memory: Handle, offset: number, size: number): Uint8Array {
  const pointer = handleFrom((out) => vk.MapMemory(device.handle, memory, offset, size, 0, out));
  return new Uint8Array(device.library.koffi.view(pointer, size));
}
