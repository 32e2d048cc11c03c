import { type DisassembleOptions, disassemblePartly } from "../../api/text.ts";
import { type CommonOptions, titled } from "../action.ts";
import { batchCommand } from "../batch-command.ts";
import { isTerminal, STDOUT } from "../terminal.ts";

interface DisFlags
  extends CommonOptions,
    Pick<DisassembleOptions, "header" | "indent" | "offsets" | "nestedIndent" | "color"> {
  rawId?: boolean;
  comment?: boolean;
}

export const { run, work } = batchCommand<DisFlags, DisassembleOptions>({
  settingsOf({ rawId, header, indent, offsets, comment, nestedIndent, color }, { prints }) {
    const isColored = color ?? (prints && !process.env.NO_COLOR && isTerminal(STDOUT));
    return { rawIds: rawId, header, indent, offsets, comments: comment, nestedIndent, color: isColored };
  },
  perform(bytes, options, { path, stem, writes, several }) {
    const { text, damage } = disassemblePartly(bytes, options);
    const errors = damage && [damage];
    // A file would pass for the whole module, so a part of one is only shown.
    if (writes) return damage ? { errors } : { outputs: [{ stem, files: [{ extension: ".spvasm", data: text }] }] };
    return { printed: titled(text, several ? path : undefined), fields: { text }, errors };
  },
});
