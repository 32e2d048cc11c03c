import { type DisassembleOptions, disassemble } from "../../api/text.ts";
import { type CommonOptions, titled } from "../action.ts";
import { batchCommand } from "../batch-command.ts";

interface DisFlags extends CommonOptions {
  rawId?: boolean;
}

export const { run, work } = batchCommand<DisFlags, DisassembleOptions>({
  settingsOf: (flags) => ({ rawIds: flags.rawId }),
  perform(bytes, options, { path, stem, writes, several }) {
    const text = disassemble(bytes, options);
    if (writes) return { outputs: [{ stem, files: [{ extension: ".spvasm", data: text }] }] };
    return { printed: titled(text, several ? path : undefined), fields: { text } };
  },
});
