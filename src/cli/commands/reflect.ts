import { type ReflectOptions, reflect } from "../../api/reflect.ts";
import { reflectionTable } from "../../reflect/table.ts";
import { type CommonOptions, partErrors, titled } from "../action.ts";
import { batchCommand } from "../batch-command.ts";
import { UsageError } from "../terminal.ts";

interface ReflectFlags extends CommonOptions {
  entry?: string[];
  spec?: string[];
}

/** Of the stored reflection. */
const REFLECTION_VERSION = 1;

/** A whole number stays text until its constant's type is known, if a number cannot hold it. */
function constantOf(text: string): [string, number | boolean | string] {
  const [, id, value] = /^(\d+)[=:](true|false|0x[\da-f]+|-?[\d.]+(?:e[+-]?\d+)?)$/i.exec(text) ?? [];
  if (value === "true" || value === "false") return [id, value === "true"];
  if (Number.isNaN(Number(value))) {
    throw new UsageError(`--spec takes ID=VALUE, such as 0=64 or 1=true, not ${JSON.stringify(text)}`);
  }
  const isLong = /^(-?\d+|0x.+)$/i.test(value) && !Number.isSafeInteger(Number(value));
  return [id, isLong ? String(BigInt(value)) : Number(value)];
}

export const { run, work } = batchCommand<ReflectFlags, { options: ReflectOptions; writesTable: boolean }>({
  settingsOf: ({ entry, spec, output = "" }, { several }) => ({
    options: { entry, specialization: spec && Object.fromEntries(spec.map(constantOf)) },
    writesTable: !several && /\.txt$/i.test(output),
  }),
  perform(bytes, { options, writesTable }, { path, stem, writes, prints, several }) {
    const { entryPoints, errors } = reflect(bytes, options);
    const table = prints || writesTable ? entryPoints.map(reflectionTable).join("\n") : "";
    const json = (): string => `${JSON.stringify({ version: REFLECTION_VERSION, entryPoints }, undefined, 2)}\n`;
    return {
      outputs: writes ? [{ stem, files: [{ extension: ".json", data: writesTable ? table : json() }] }] : undefined,
      printed: titled(table, several ? path : undefined),
      fields: { entryPoints },
      errors: partErrors(errors),
    };
  },
});
