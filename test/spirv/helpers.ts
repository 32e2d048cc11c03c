import { ShaderError } from "../../src/base/errors.ts";

export const wordsIn = (bytes: Uint8Array): Uint32Array => new Uint32Array(new Uint8Array(bytes).buffer);
export const bytesIn = (words: ArrayLike<number>): Uint8Array => new Uint8Array(Uint32Array.from(words).buffer);

/** The ShaderError that `action` throws, if any. Any other error is let through. */
export function refusalOf(action: () => unknown): ShaderError | undefined {
  try {
    action();
    return undefined;
  } catch (error) {
    if (error instanceof ShaderError) return error;
    throw error;
  }
}
