import { type ReflectOptions, reflect } from "../../api/reflect.ts";
import { reflectionTable } from "../../reflect/table.ts";
import { type CommonOptions, jsonText, partErrors, titled } from "../action.ts";
import { batchCommand } from "../batch-command.ts";
import { specializationOf } from "../specialization.ts";

interface ReflectFlags extends CommonOptions {
  entry?: string[];
  spec?: string[];
}

/** Of the stored reflection. */
const REFLECTION_VERSION = 1;

export const { run, work } = batchCommand<ReflectFlags, { options: ReflectOptions; writesTable: boolean }>({
  settingsOf: ({ entry, spec, output = "" }, { several }) => ({
    options: { entry, specialization: spec && specializationOf(spec, "--spec takes ID=VALUE, such as 0=64 or 1=true") },
    writesTable: !several && /\.txt$/i.test(output),
  }),
  perform(bytes, { options, writesTable }, { path, stem, writes, prints, several }) {
    const { entryPoints, errors } = reflect(bytes, options);
    const table = prints || writesTable ? entryPoints.map(reflectionTable).join("\n") : "";
    const json = (): string => jsonText({ version: REFLECTION_VERSION, entryPoints });
    return {
      outputs: writes ? [{ stem, files: [{ extension: ".json", data: writesTable ? table : json() }] }] : undefined,
      printed: titled(table, several ? path : undefined),
      fields: { entryPoints },
      errors: partErrors(errors),
    };
  },
});
