import { basename, extname } from "node:path";
import { guard } from "../../api/guard.ts";
import { isMetalLibrary, translateLibrary } from "../../api/metal.ts";
import { disassemble } from "../../api/text.ts";
import { cHeader } from "../../guard/host/c-header.ts";
import type { GuardOptions } from "../../guard/options.ts";
import { type CommonOptions, jsonText, partErrors, type Result, type Task, titled } from "../action.ts";
import { batchCommand } from "../batch-command.ts";
import { type GuardFlags, guardOptionsOf } from "../guard-flags.ts";
import { fileNamePart, namesFolder } from "../outputs.ts";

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
  perform(bytes, settings, task) {
    return isMetalLibrary(bytes) ? guardLibrary(bytes, settings, task) : guardOne(bytes, settings, task);
  },
});

function guardOne(
  bytes: Uint8Array,
  { options, name }: Settings,
  { path, stem, writes, prints, several }: Task,
): Result {
  const { code, ...map } = guard(bytes, options);
  if (prints) return { printed: titled(disassemble(code), several ? path : undefined) };
  if (!writes) return { fields: map };
  const files = [
    { extension: ".spv", data: code },
    { extension: ".json", data: jsonText(map), isSiteMap: true },
    { extension: ".h", data: cHeader(map, { name: name ?? stem }) },
  ];
  return { outputs: [{ stem, files }], fields: map };
}

/** Each function is a module of its own. */
function guardLibrary(bytes: Uint8Array, { options, name }: Settings, task: Task): Result {
  const library = translateLibrary(bytes, { entry: options.entry });
  const hasParts = library.functions.length + library.errors.length !== 1;
  const results: Result[] = [];
  library.applyEach(({ code, metal }) => {
    const stem = hasParts ? `${task.stem}.${fileNamePart(metal.name)}.${metal.stage}` : task.stem;
    const own = {
      ...task,
      stem,
      path: `${task.path}: ${metal.stage} ${metal.name}`,
      several: task.several || hasParts,
    };
    const result = guardOne(
      code,
      { options: { ...options, entry: undefined }, name: hasParts ? undefined : name },
      own,
    );
    results.push({ ...result, fields: { ...result.fields, metal } });
  });
  return {
    hasParts,
    outputs: results.flatMap(({ outputs }) => outputs ?? []),
    printed: results.map(({ printed }) => printed ?? "").join(""),
    fields: { functions: results.map(({ fields }) => fields) },
    errors: partErrors(library.errors),
  };
}
