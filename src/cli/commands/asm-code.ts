/** `asm --target`. */
import { assembleCode, CODE_TARGETS } from "../../api/machine-code.ts";
import { decodeText } from "../../spirv/read.ts";
import type { CommonOptions } from "../action.ts";
import { batchCommand } from "../batch-command.ts";
import { checkFlags } from "../flags.ts";
import { skipUnlessNamed } from "../machine-code.ts";
import { checkBinaryOutput, choiceOf } from "../terminal.ts";

interface Target {
  target: "a740";
}

export const { run, work } = batchCommand<CommonOptions & Target, Target>({
  settingsOf({ target }, mode) {
    choiceOf("--target", target, CODE_TARGETS);
    checkFlags(() => assembleCode("", { target }));
    checkBinaryOutput("asm", mode);
    return { target };
  },
  perform(bytes, options, task) {
    skipUnlessNamed(task, ".asm");
    const data = assembleCode(decodeText(bytes), options);
    return {
      outputs: [{ stem: task.stem.replace(/\.asm$/i, ""), files: [{ extension: ".bin", data }] }],
      printed: data,
      fields: { bytes: data.length },
    };
  },
});
