// Kept apart from the readers, so that telling a Metal library from SPIR-V loads none of them.

/** The first four bytes, read little-endian. */
export enum Magic {
  Library = 0x424c544d,
  Fat = 0xbebafeca,
  Fat64 = 0xbfbafeca,
  /** Apple's tools give this to fat files of GPU code alone. */
  GpuFat = 0xbebafecb,
  Wrapper = 0x0b17c0de,
  Bitcode = 0xdec04342,
}

export function magicOf(bytes: Uint8Array): number {
  return (bytes[0] | (bytes[1] << 8) | (bytes[2] << 16) | (bytes[3] << 24)) >>> 0;
}

/** Whether the bytes start as a `.metallib`, a fat file, an `.air` file or bare bitcode does. */
export function isMetalLibrary(bytes: Uint8Array): boolean {
  return magicOf(bytes) in Magic;
}
