import { basename } from "node:path";
import { readContainer } from "../../../src/air/container.ts";
import { sample, samplePaths } from "../metal/support.ts";

export interface SampleModule {
  /** The file and the function, such as `fft.metallib calc_twiddle`. */
  name: string;
  bitcode: Uint8Array;
}

/** Every module of every sample file. */
export function sampleModules(): SampleModule[] {
  return samplePaths().flatMap((path) =>
    readContainer(sample(path)).map((member) => ({
      name: `${basename(path)} ${member.name ?? ""}`,
      bitcode: member.bitcode(),
    })),
  );
}
