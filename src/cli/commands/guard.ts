import { basename, extname } from "node:path";
import { guard } from "../../api/guard.ts";
import { disassemble } from "../../api/text.ts";
import { cHeader } from "../../guard/host/c-header.ts";
import type { CommonOptions } from "../action.ts";
import { Batch, stemOf } from "../batch.ts";
import { type GuardFlags, guardOptionsOf, siteMapText } from "../guard-flags.ts";
import { readInput } from "../inputs.ts";
import type { Exit } from "../terminal.ts";

export function guardCommand(paths: string[], flags: CommonOptions & GuardFlags & { entry?: string[] }): Exit {
  const options = { ...guardOptionsOf(flags), entry: flags.entry };
  const batch = new Batch(paths, flags);
  const { destination, several } = batch;
  return batch.processEach((input) => {
    const { code, ...map } = guard(readInput(input), options);
    if (destination === undefined) {
      if (!batch.json) batch.printText(disassemble(code), several ? input.path : undefined);
      return { fields: map };
    }
    const stem = stemOf(input);
    const { output = "" } = flags;
    const name = several || destination.isFolder() ? stem : basename(output, extname(output));
    const files = [
      { extension: ".spv", data: code },
      { extension: ".json", data: siteMapText(map) },
      { extension: ".h", data: cHeader(map, { name }) },
    ];
    return { fields: { ...map, outputs: destination.write([{ stem, files }], several)[0] } };
  });
}
