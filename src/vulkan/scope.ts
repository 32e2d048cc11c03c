// Owns Vulkan objects, and submits work that uses them.

import { alignUp } from "../semantics/integer.ts";
import {
  Access,
  type Commands,
  MemoryAllocate,
  MemoryProperty,
  PipelineStage,
  Result,
  type VkMemoryRequirements,
} from "./api.generated.ts";
import type { Device } from "./device.ts";
import { type Handle, handleFrom } from "./library.ts";
import { timeoutError } from "./options.ts";

type Kind = Exclude<KindOf<keyof Commands>, "Instance" | "Device" | "ComputePipelines" | "GraphicsPipelines">;
type KindOf<Name> = Name extends `Create${infer Rest}` ? Rest : never;

/** Drivers allow few allocations, so resources share blocks of at least this size. */
const BLOCK_BYTES = 1 << 24;
/** Unused bytes after each resource, so that a pointer just past one is not a pointer into the next. */
const GAP = 4096;
/** As on the other engines. */
const ALIGNMENT = 256;

export class Scope {
  readonly vk: Commands;
  private readonly cleanups: (() => void)[] = [];
  /** By memory type. */
  private readonly blocks = new Map<number, { memory: Handle; size: number; used: number }>();

  constructor(readonly device: Device) {
    this.vk = device.vk;
  }

  create<Name extends Kind>(kind: Name, info: Parameters<Commands[`Create${Name}`]>[1]): Handle {
    const create = this.vk[`Create${kind as Kind}`] as (...values: unknown[]) => void;
    return this.own(`Destroy${kind as Kind}`, (out) => create(this.device.handle, info, null, out));
  }

  /** Takes the object that `create` makes. */
  own(destroy: `Destroy${Kind | "Pipeline"}` | "FreeMemory", create: (out: BigUint64Array) => void): Handle {
    const handle = handleFrom(create);
    this.cleanups.push(() => this.vk[destroy](this.device.handle, handle, null));
    return handle;
  }

  /** Finds room for a resource in memory with these properties. */
  place(needs: Required<VkMemoryRequirements>, properties = MemoryProperty.DeviceLocal): [Handle, number] {
    const { device } = this;
    const memoryTypeIndex = device.memoryTypes.findIndex(
      ({ propertyFlags }, index) => (needs.memoryTypeBits >>> index) & 1 && (propertyFlags & properties) === properties,
    );
    if (memoryTypeIndex < 0) throw device.unsupported("give a resource memory of the kind that it needs");
    const size = Number(needs.size) + GAP;
    const alignment = Math.max(Number(needs.alignment), Number(device.limits.bufferImageGranularity), ALIGNMENT);
    let block = this.blocks.get(memoryTypeIndex);
    let offset = block ? alignUp(block.used, alignment) : 0;
    if (!block || offset + size > block.size) {
      const pNext = device.library.chained("VkMemoryAllocateFlagsInfo", { flags: MemoryAllocate.DeviceAddress });
      const info = { pNext, allocationSize: Math.max(size, BLOCK_BYTES), memoryTypeIndex };
      const memory = this.own("FreeMemory", (out) => this.vk.AllocateMemory(device.handle, info, null, out));
      block = { memory, size: info.allocationSize, used: 0 };
      this.blocks.set(memoryTypeIndex, block);
      offset = 0;
    }
    block.used = offset + size;
    return [block.memory, offset];
  }

  /** Records commands, runs them and waits. The host and later work then see all that they wrote. */
  submit(record: (commands: Handle) => void): void {
    const { vk, device } = this;
    const { commands } = device;
    withScope(device, (scope) => {
      vk.BeginCommandBuffer(commands, {});
      record(commands);
      const barrier = { srcAccessMask: Access.MemoryWrite, dstAccessMask: Access.MemoryRead | Access.MemoryWrite };
      const later = PipelineStage.AllCommands | PipelineStage.Host;
      vk.CmdPipelineBarrier(commands, PipelineStage.AllCommands, later, 0, 1, barrier, 0, null, 0, null);
      vk.EndCommandBuffer(commands);
      const fence = scope.create("Fence", {});
      device.isStuck = true;
      vk.QueueSubmit(device.queue, 1, { pCommandBuffers: BigUint64Array.of(commands) }, fence);
      const nanoseconds = Math.round(device.timeoutSeconds * 1e9);
      if (vk.WaitForFences(device.handle, 1, BigUint64Array.of(fence), 1, nanoseconds) === Result.Timeout) {
        throw timeoutError(device.timeoutSeconds);
      }
      device.isStuck = false;
    });
  }

  release(): void {
    const cleanups = this.cleanups.splice(0).reverse();
    if (!this.device.isStuck) for (const cleanup of cleanups) cleanup();
  }
}

export function withScope<T>(device: Device, use: (scope: Scope) => T): T {
  const scope = new Scope(device);
  try {
    return use(scope);
  } finally {
    scope.release();
  }
}
