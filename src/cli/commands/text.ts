/** `dis` and `asm`. */
import { fstatSync } from "node:fs";
import { assemble, disassemble } from "../../api/text.ts";
import { decodeModule, encodeModule } from "../../spirv/module.ts";
import { readShader } from "../../spirv/read.ts";
import { Batch, type CommonOptions, stemOf } from "../batch.ts";
import { readInput } from "../inputs.ts";
import { type Exit, print, UsageError } from "../terminal.ts";

export interface DisOptions extends CommonOptions {
  rawId?: boolean;
}

export interface AsmOptions extends CommonOptions {
  spirvVersion?: string;
  preserveNumericIds?: boolean;
}

export function disCommand(paths: string[], options: DisOptions): Exit {
  const batch = new Batch(paths, options);
  return batch.processEach((input) => {
    const text = disassemble(readInput(input), { rawIds: options.rawId });
    if (batch.destination !== undefined) {
      const output = { stem: stemOf(input), files: [{ extension: ".spvasm", data: text }] };
      return { fields: { outputs: batch.destination.write([output], batch.several)[0] } };
    }
    if (!batch.json) batch.printText(text, batch.several ? input.path : undefined);
    return { fields: { text } };
  });
}

export function asmCommand(paths: string[], options: AsmOptions): Exit {
  const batch = new Batch(paths, options);
  const printsBinary = batch.destination === undefined && !batch.json;
  if (printsBinary && (batch.several || (fstatSync(1).isCharacterDevice() && process.stdout.isTTY))) {
    throw new UsageError("asm writes binaries: say where with -o");
  }
  return batch.processEach((input) => {
    let assembled: Uint8Array | undefined;
    const binary = readShader(readInput(input), (text) => {
      assembled = assemble(text, { version: options.spirvVersion, preserveIds: options.preserveNumericIds });
      return assembled;
    });
    // Text may spell an invalid module on purpose. A binary or a dump that does not decode is damaged.
    const data = assembled ?? encodeModule(decodeModule(binary));
    if (printsBinary) print(data);
    const output = { stem: stemOf(input), files: [{ extension: ".spv", data }] };
    return { fields: { bytes: data.length, outputs: batch.destination?.write([output], batch.several)[0] } };
  });
}
