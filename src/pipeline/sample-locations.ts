/** Vulkan's standard sample locations, by sample count: x then y for each sample, in hexadecimal sixteenths. */
export const SAMPLE_LOCATIONS: Record<number, string> = {
  1: "88",
  2: "cc44",
  4: "62e62aae",
  8: "957bd9533d17bff1",
  16: "99755ac736addbb36e81422c08f4ef10",
};
