// LLVM's assembler, as the outside judge of our encodings.

import { spawnSync } from "node:child_process";
import { type Chip, GFX600 } from "../../src/amd/isa/chip.ts";
import { required, tools } from "./oracles.ts";

export const hasLlvmMc: boolean = tools.llvmMc !== undefined;

/** Assembles every listing in one run, and returns the bytes of each. Throws on any error or warning. */
export function assembleListings(listings: string[], chip: Chip = GFX600): Uint8Array[] {
  // Such an instruction is listed as its words, so the assembler would not object.
  const invalid = /^ +\.long [^;\n]*; invalid: .*/m.exec(listings.join("\n"));
  if (invalid) throw new Error(`the listing has${invalid[0]}`);
  // Each listing gets labels of its own, and is preceded by its length.
  const pieces = listings.map(
    (text, n) => `.long .Lend${n} - .Lstart${n}\n.Lstart${n}:\n${text.replace(/\.L(\d+)/g, `.L${n}_$1`)}\n.Lend${n}:\n`,
  );
  const run = spawnSync(
    required(tools.llvmMc, "llvm-mc-22"),
    [
      "-triple=amdgcn-mesa-mesa3d",
      `-mcpu=${chip.name}`,
      `-mattr=+wavefrontsize${chip.waveSize}`,
      "-filetype=obj",
      "-o",
      "-",
    ],
    {
      input: pieces.join(""),
      maxBuffer: 1 << 30,
    },
  );
  if (run.status !== 0 || run.stderr.length > 0)
    throw new Error(`llvm-mc: ${run.error ?? run.stderr.toString().slice(0, 8000)}`);
  const text = executableSection(run.stdout);
  let at = 0;
  return listings.map(() => {
    const start = at + 4;
    at = start + text.readUInt32LE(at);
    return new Uint8Array(text.subarray(start, at));
  });
}

function executableSection(elf: Buffer): Buffer {
  const EXECUTABLE = 4;
  let header = elf.readUInt32LE(0x28);
  while (!(elf.readUInt32LE(header + 8) & EXECUTABLE)) header += elf.readUInt16LE(0x3a);
  const start = elf.readUInt32LE(header + 0x18);
  return elf.subarray(start, start + elf.readUInt32LE(header + 0x20));
}
