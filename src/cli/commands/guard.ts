import { basename, extname } from "node:path";
import { guard } from "../../api/guard.ts";
import { disassemble } from "../../api/text.ts";
import { cHeader } from "../../guard/host/c-header.ts";
import type { GuardOptions } from "../../guard/options.ts";
import { type CommonOptions, titled } from "../action.ts";
import { batchCommand } from "../batch-command.ts";
import { type GuardFlags, guardOptionsOf, siteMapText } from "../guard-flags.ts";
import { namesFolder } from "../outputs.ts";

interface Settings {
  options: GuardOptions;
  /** What the C header is named after, where `-o` names the file. */
  name?: string;
}

export const { run, work } = batchCommand<CommonOptions & GuardFlags & { entry?: string[] }, Settings>({
  settingsOf(flags, { several }) {
    const { output, entry } = flags;
    const name = output === undefined || several || namesFolder(output) ? undefined : basename(output, extname(output));
    return { options: { ...guardOptionsOf(flags), entry }, name };
  },
  perform(bytes, { options, name }, { path, stem, writes, prints, several }) {
    const { code, ...map } = guard(bytes, options);
    if (prints) return { printed: titled(disassemble(code), several ? path : undefined) };
    if (!writes) return { fields: map };
    const files = [
      { extension: ".spv", data: code },
      { extension: ".json", data: siteMapText(map) },
      { extension: ".h", data: cHeader(map, { name: name ?? stem }) },
    ];
    return { outputs: [{ stem, files }], fields: map };
  },
});
