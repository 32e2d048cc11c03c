import { type AssembleOptions, assemble } from "../../api/text.ts";
import { decodeModule, encodeModule } from "../../spirv/module.ts";
import { readShader } from "../../spirv/read.ts";
import type { CommonOptions } from "../action.ts";
import { batchCommand } from "../batch-command.ts";
import { isTerminal, STDOUT, UsageError } from "../terminal.ts";

interface AsmFlags extends CommonOptions {
  spirvVersion?: string;
  preserveNumericIds?: boolean;
}

export const { run, work } = batchCommand<AsmFlags, AssembleOptions>({
  settingsOf(flags, { prints, several }) {
    if (prints && (several || isTerminal(STDOUT))) throw new UsageError("asm writes binaries: say where with -o");
    return { version: flags.spirvVersion, preserveIds: flags.preserveNumericIds };
  },
  perform(bytes, options, { stem }) {
    let assembled: Uint8Array | undefined;
    const binary = readShader(bytes, (text) => {
      assembled = assemble(text, options);
      return assembled;
    });
    // Text may spell an invalid module on purpose. A binary or a dump that does not decode is damaged.
    const data = assembled ?? encodeModule(decodeModule(binary));
    return {
      outputs: [{ stem, files: [{ extension: ".spv", data }] }],
      printed: data,
      fields: { bytes: data.length },
    };
  },
});
