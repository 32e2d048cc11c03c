import type { Format } from "../pipeline/formats.ts";
import { FORMATS } from "./api.generated.ts";
import type { Device } from "./device.ts";

export function formatNumber(device: Device, { name }: Pick<Format, "name">): number {
  const number = FORMATS[name];
  if (number === undefined) throw device.unsupported(`use the format ${name}, which is not in Vulkan 1.3`);
  return number;
}

/** Refuses a format that a buffer cannot hold for this purpose. */
export function bufferFormat(device: Device, format: Pick<Format, "name">, feature: number, purpose: string): number {
  const number = formatNumber(device, format);
  const { bufferFeatures } = device.library.query("VkFormatProperties", (out) =>
    device.vk.GetPhysicalDeviceFormatProperties(device.physical, number, out),
  );
  if ((bufferFeatures & feature) === 0) throw device.unsupported(`use the format ${format.name} for ${purpose}`);
  return number;
}
