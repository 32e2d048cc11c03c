// Opens a Vulkan 1.3 device with every shader feature that it has, since a job does not say which it needs.
import {
  BASIC_FEATURES,
  CORE_FEATURES,
  CommandPoolCreate,
  type Commands,
  OPTIONAL_EXTENSIONS,
  PhysicalDeviceType,
  Queue,
  type VkMemoryType,
  type VkPhysicalDeviceLimits,
} from "./api.generated.ts";
import { DRIVER_HINT, type Handle, handleFrom, type Library, listBytes, loadLibrary } from "./library.ts";
import { DEFAULT_TIMEOUT_SECONDS, type DeviceOptions, vulkanError } from "./options.ts";

const VERSION_1_3 = (1 << 22) | (3 << 12);
const PREFERRED_TYPES = [
  PhysicalDeviceType.VirtualGpu,
  PhysicalDeviceType.IntegratedGpu,
  PhysicalDeviceType.DiscreteGpu,
];
/** These cost time or change how memory is placed, and no job needs them. */
const UNWANTED_FEATURES = /^(protectedMemory|bufferDeviceAddress.+|sparse.*)$/;
/** The sType and pNext of a structure, on a 64-bit host. */
const HEADER_BYTES = 16;

export class Device {
  readonly library: Library = loadLibrary();
  readonly vk: Commands = this.library.commands;
  readonly name: string;
  readonly isCpu: boolean;
  readonly physical: Handle;
  readonly handle: Handle;
  readonly queue: Handle;
  /** Reused, because GPU-AV may crash if a command buffer is freed just after its fence is signalled. */
  readonly commands: Handle;
  readonly limits: Required<VkPhysicalDeviceLimits>;
  readonly memoryTypes: Required<VkMemoryType>[];
  timeoutSeconds: number;
  /** Set once work has failed to finish. Nothing may then be destroyed, and the device is of no more use. */
  isStuck = false;
  private readonly features = new Set<string>();
  private readonly lacking = new Set<string>();
  private readonly instance: Handle;
  private readonly commandPool: Handle;

  constructor(options: DeviceOptions = {}) {
    const { vk, library } = this;
    this.timeoutSeconds = options.timeoutSeconds ?? DEFAULT_TIMEOUT_SECONDS;
    try {
      const pApplicationInfo = { pApplicationName: "shaderwright", apiVersion: VERSION_1_3 };
      this.instance = handleFrom((out) => vk.CreateInstance({ pApplicationInfo }, null, out));
    } catch (error) {
      throw vulkanError("no-driver", `no Vulkan driver could be started: ${(error as Error).message}`, DRIVER_HINT);
    }
    const { physical, queueFamily, properties } = this.choose(options.device);
    this.physical = physical;
    this.name = properties.deviceName;
    this.isCpu = properties.deviceType === PhysicalDeviceType.Cpu;
    this.limits = properties.limits as Required<VkPhysicalDeviceLimits>;
    const memory = library.query("VkPhysicalDeviceMemoryProperties", (out) =>
      vk.GetPhysicalDeviceMemoryProperties(physical, out),
    );
    this.memoryTypes = memory.memoryTypes.slice(0, memory.memoryTypeCount) as Required<VkMemoryType>[];
    this.handle = this.open(queueFamily, options.robust ?? true);
    this.queue = handleFrom((out) => vk.GetDeviceQueue(this.handle, queueFamily, 0, out));
    const pool = { flags: CommandPoolCreate.ResetCommandBuffer, queueFamilyIndex: queueFamily };
    this.commandPool = handleFrom((out) => vk.CreateCommandPool(this.handle, pool, null, out));
    const buffers = { commandPool: this.commandPool, commandBufferCount: 1 };
    this.commands = handleFrom((out) => vk.AllocateCommandBuffers(this.handle, buffers, out));
  }

  /** For a name that a script gives, which need not be a feature at all. */
  requireIfKnown(feature: string): void {
    if (this.lacking.has(feature)) this.require(feature, "run the script");
  }

  /** Refuses what the device lacks the feature for. `what` completes "the device cannot ...". */
  require(feature: string, what: string): void {
    if (!this.features.has(feature)) throw this.unsupported(`${what}, as it lacks the feature ${feature}`);
  }

  /** Refuses an amount above one of the device's limits. */
  checkLimit(amount: number, limit: number, what: string): void {
    if (amount > limit) throw this.unsupported(`take ${amount} ${what}; its limit is ${limit}`);
  }

  unsupported(what: string): Error {
    return vulkanError("unsupported", `${this.name} cannot ${what}`);
  }

  close(): void {
    if (this.isStuck) return;
    this.vk.DestroyCommandPool(this.handle, this.commandPool, null);
    this.vk.DestroyDevice(this.handle, null);
    this.vk.DestroyInstance(this.instance, null);
  }

  private choose(name = "") {
    const { vk, library } = this;
    const handles = new BigUint64Array(
      listBytes(8, (count, out) => vk.EnumeratePhysicalDevices(this.instance, count, out)),
    );
    const both = Queue.Graphics | Queue.Compute;
    const usable = [...handles]
      .map((physical) => ({
        physical,
        properties: library.query("VkPhysicalDeviceProperties", (out) => vk.GetPhysicalDeviceProperties(physical, out)),
        queueFamily: library
          .list("VkQueueFamilyProperties", (count, out) =>
            vk.GetPhysicalDeviceQueueFamilyProperties(physical, count, out),
          )
          .findIndex(({ queueFlags }) => (queueFlags & both) === both),
      }))
      .filter(({ properties, queueFamily }) => properties.apiVersion >= VERSION_1_3 && queueFamily >= 0)
      .sort(
        (a, b) => PREFERRED_TYPES.indexOf(b.properties.deviceType) - PREFERRED_TYPES.indexOf(a.properties.deviceType),
      );
    if (usable.length === 0) throw vulkanError("no-driver", "there is no Vulkan 1.3 device", DRIVER_HINT);
    const names = usable.map(({ properties }) => properties.deviceName);
    const chosen = names.findIndex((each) => each.toLowerCase().includes(name.toLowerCase()));
    if (chosen >= 0) return usable[chosen];
    throw vulkanError(
      "no-device",
      `no device's name holds ${JSON.stringify(name)}`,
      `The devices are: ${names.join("; ")}.`,
    );
  }

  private open(queueFamilyIndex: number, robust: boolean): Handle {
    const { vk, library, physical } = this;
    const extensions = library
      .list("VkExtensionProperties", (count, out) => vk.EnumerateDeviceExtensionProperties(physical, null, count, out))
      .map(({ extensionName }) => extensionName)
      .filter((name) => name in OPTIONAL_EXTENSIONS);
    const optional = extensions.map((name) => OPTIONAL_EXTENSIONS[name]).filter((row) => row !== undefined);
    const rows = [BASIC_FEATURES, ...CORE_FEATURES, ...optional];

    // The driver fills in a chain of structures, and takes the same chain back as the features to switch on.
    const stride = HEADER_BYTES + 8 * Math.max(...rows.map(([, names]) => names.length));
    const chain = library.koffi.alloc("uint8", stride * rows.length);
    try {
      const view = new DataView(library.koffi.view(chain, stride * rows.length));
      rows.forEach(([sType], row) => {
        view.setUint32(row * stride, sType, true);
        view.setBigUint64(row * stride + 8, row + 1 < rows.length ? chain + BigInt((row + 1) * stride) : 0n, true);
      });
      vk.GetPhysicalDeviceFeatures2(physical, view);
      rows.forEach(([, names], row) => {
        names.forEach((name, index) => {
          const at = row * stride + HEADER_BYTES + 4 * index;
          if (UNWANTED_FEATURES.test(name) || (!robust && name.startsWith("robust"))) view.setUint32(at, 0);
          (view.getUint32(at) !== 0 ? this.features : this.lacking).add(name);
        });
      });
      const pQueueCreateInfos = [{ queueFamilyIndex, pQueuePriorities: Float32Array.of(1) }];
      const info = { pNext: chain, pQueueCreateInfos, ppEnabledExtensionNames: extensions };
      return handleFrom((out) => vk.CreateDevice(physical, info, null, out));
    } finally {
      library.koffi.free(chain);
    }
  }
}
