// What the parent process and the child that holds the driver both need.
import { ShaderError } from "../base/errors.ts";

export interface DeviceOptions {
  /** Part of the device's name, in any case. By default a discrete GPU comes first, and a CPU last. */
  device?: string;
  /** Whether an access outside a bound buffer or image is harmless, as on the other engines. True by default. */
  robust?: boolean;
  /** How long one submission may take. */
  timeoutSeconds?: number;
}

export const DEFAULT_TIMEOUT_SECONDS = 60;

export function vulkanError(cause: string, message: string, hint?: string): ShaderError {
  return new ShaderError({ code: `vulkan/${cause}`, message, hint });
}

export function timeoutError(seconds: number): ShaderError {
  const hint = "A loop may never end; if the work is just long, allow more with --timeout.";
  return vulkanError("timeout", `the job did not finish in ${seconds} seconds`, hint);
}
