// Vulkan's commands as typed functions, through koffi. A structure is a plain object. Members that it leaves out are
// zero, except for sType and the counts of arrays, which are filled in.
import { createRequire } from "node:module";
import { COMMANDS, type Commands, Result, STRUCTS, type Structs } from "./api.generated.ts";
import { vulkanError } from "./options.ts";

/** The part of koffi that we use. It is optional, so its own declarations may be absent. */
interface Koffi {
  load(path: string): { func(name: string, result: string, parameters: string[]): (...values: unknown[]) => unknown };
  config(settings: { sync_stack_size: number }): unknown;
  struct(name: string, members: Record<string, unknown>): unknown;
  array(type: string, length: number): unknown;
  sizeof(type: string): number;
  decode(bytes: Uint8Array, type: string): unknown;
  as(value: unknown, type: string): unknown;
  alloc(type: string, count: number): bigint;
  free(pointer: bigint): void;
  view(pointer: bigint, bytes: number): ArrayBuffer;
}

export type Handle = bigint;

const LOADERS: Partial<Record<NodeJS.Platform, string>> = { win32: "vulkan-1.dll", darwin: "libvulkan.1.dylib" };

export const DRIVER_HINT =
  "Install the Vulkan loader and a Vulkan 1.3 driver: your GPU's, or Mesa's lavapipe, which needs no GPU " +
  "(libvulkan1 and mesa-vulkan-drivers on Debian; libvulkan-loader and mesa-lavapipe on conda-forge).";

let library: Library | undefined;

/** koffi's types are global to the process, so there is one library. */
export function loadLibrary(): Library {
  library ??= new Library(loadKoffi());
  return library;
}

function loadKoffi(): Koffi {
  try {
    return createRequire(import.meta.url)("koffi");
  } catch {
    const message = "running on Vulkan needs the optional package koffi, which could not be loaded";
    throw vulkanError("no-koffi", message, "Install it beside shaderwright with: npm install koffi");
  }
}

export class Library {
  /** A command that returns an error throws it as a `ShaderError`. */
  readonly commands: Commands;

  constructor(readonly koffi: Koffi) {
    // Calls run on a stack of koffi's, and drivers' compilers recurse as deep as a main thread allows.
    koffi.config({ sync_stack_size: 8 << 20 });
    const functions = this.bind(LOADERS[process.platform] ?? "libvulkan.so.1");
    this.commands = Object.fromEntries(functions) as unknown as Commands;
  }

  /** A structure for another's pNext. */
  chained<Name extends keyof Structs>(name: Name, value: Structs[Name]): unknown {
    return this.koffi.as(complete(value, name), `${name} *`);
  }

  /** The structure that a command writes. */
  query<Name extends keyof Structs>(name: Name, write: (out: Uint8Array) => void): Required<Structs[Name]> {
    const bytes = new Uint8Array(this.koffi.sizeof(name));
    write(bytes);
    return this.koffi.decode(bytes, name) as Required<Structs[Name]>;
  }

  /** The structures that a command lists. */
  list<Name extends keyof Structs>(name: Name, write: Lister): Required<Structs[Name]>[] {
    const size = this.koffi.sizeof(name);
    const bytes = new Uint8Array(listBytes(size, write));
    return Array.from({ length: bytes.length / size }, (_, index) =>
      this.query(name, (out) => out.set(bytes.subarray(index * size, (index + 1) * size))),
    );
  }

  private bind(loaderName: string): [string, unknown][] {
    const { koffi } = this;
    const withLoader = <T>(use: () => T): T => {
      try {
        return use();
      } catch (error) {
        const message = `${loaderName} could not be loaded as a Vulkan 1.3 loader (${(error as Error).message})`;
        throw vulkanError("no-driver", message, DRIVER_HINT);
      }
    };
    const loader = withLoader(() => koffi.load(loaderName));
    for (const [name, [, members]] of Object.entries(STRUCTS)) {
      koffi.struct(name, Object.fromEntries(members.map(([member, type]) => [member, type])));
    }
    return Object.entries(COMMANDS).map(([name, [result, ...parameters]]) => {
      const native = withLoader(() => loader.func(`vk${name}`, result, parameters));
      const call = (...values: unknown[]): unknown => {
        const returned = native(...values.map((value, index) => complete(value, parameters[index])));
        if (result !== "int32" || (returned as Result) >= 0) return returned;
        throw vulkanError("driver", `the driver answered vk${name} with ${Result[returned as Result] ?? returned}`);
      };
      return [name, call];
    });
  }
}

type Lister = (count: Uint32Array, out: Uint8Array | null) => void;

/** Calls a command that lists things twice: for their number, and then for them. */
export function listBytes(itemBytes: number, write: Lister): ArrayBuffer {
  const count = new Uint32Array(1);
  write(count, null);
  const bytes = new Uint8Array(count[0] * itemBytes);
  if (count[0] > 0) write(count, bytes);
  return bytes.buffer;
}

/** The handle that a command writes. */
export function handleFrom(write: (out: BigUint64Array) => void): Handle {
  const out = new BigUint64Array(1);
  write(out);
  return out[0];
}

/** A copy of the value with sType and counts filled in, at every depth. */
function complete(value: unknown, type: string): unknown {
  const struct = STRUCTS[type.replace(" *", "")];
  if (!struct || value === null) return value;
  if (Array.isArray(value)) return value.length > 0 ? value.map((item) => complete(item, type)) : null;
  const [sType, members] = struct;
  const given = value as Record<string, unknown>;
  const filled: Record<string, unknown> = sType === null ? {} : { sType };
  for (const [name, memberType, counter] of members) {
    if (given[name] === undefined) continue;
    filled[name] = complete(given[name], memberType);
    if (counter) filled[counter] = (given[name] as ArrayLike<unknown>).length;
  }
  return filled;
}
