/** `dis --target`. It is a bundle of its own, so that a plain `dis` loads no instruction table. */
import { CODE_TARGETS, type CodeOptions, chipFor, disassembleCode } from "../../api/machine-code.ts";
import { type CommonOptions, titled } from "../action.ts";
import { batchCommand } from "../batch-command.ts";
import { checkFlags } from "../flags.ts";
import { skipUnlessNamed } from "../machine-code.ts";
import { choiceOf } from "../terminal.ts";

export const { run, work } = batchCommand<CommonOptions & CodeOptions, CodeOptions>({
  settingsOf({ target, waveSize }) {
    choiceOf("--target", target, CODE_TARGETS);
    checkFlags(() => chipFor({ target, waveSize }));
    return { target, waveSize };
  },
  perform(bytes, options, task) {
    const { path, stem, several } = task;
    skipUnlessNamed(task, ".bin");
    const text = disassembleCode(bytes, options);
    const extension = options.target === "a740" ? ".asm" : ".s";
    return {
      outputs: [{ stem: stem.replace(/\.bin$/i, ""), files: [{ extension, data: text }] }],
      printed: titled(text, several ? path : undefined),
      fields: task.writes ? undefined : { text },
    };
  },
});
