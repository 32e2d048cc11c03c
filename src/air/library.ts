// The front end's one way in: from the bytes of a Metal library to a SPIR-V module for each of its functions.
import { ShaderError } from "../base/errors.ts";
import { inFunction } from "../pipeline/metal-function.ts";
import { readBitcode } from "./bitcode/read.ts";
import { type Member, readContainer } from "./container.ts";
import type { TranslationOptions } from "./entry/context.ts";
import { type Entry, entriesOf } from "./entry/metadata.ts";
import type { LibraryWork } from "./lift/context.ts";
import { inlinedSize, MAX_INLINED_INSTRUCTIONS } from "./lift/frames.ts";
import { type Translation, translateEntry } from "./translate.ts";

export type { Translation, TranslationOptions };

export interface LibraryFunction {
  name: string;
  /** `vertex`, `fragment` or `compute`; for any other function, Metal's name for its kind. */
  stage: string;
  /** The instructions that translating it would make with calls inlined, or 0 if it would be refused before that. */
  inlinedSize(): number;
  /** A refusal names the function. */
  translate(options: TranslationOptions): Translation;
}

/** Of a `.metallib` only the list is read. A function's bitcode is checked and read when it is translated. */
export function openLibrary(bytes: Uint8Array): LibraryFunction[] {
  const work = { steps: 0 };
  // Keeping the last one lets a function be measured and then translated for one reading.
  let last: { member: Member; entry: Entry } | undefined;
  const read = (member: Member): Entry => {
    if (last?.member !== member) last = { member, entry: listedEntry(member) };
    return last.entry;
  };
  return readContainer(bytes).flatMap((member) =>
    member.name === undefined
      ? entriesOf(readBitcode(member.bitcode())).map((entry) =>
          libraryFunction(entry.fn.name, entry.kind, work, () => entry),
        )
      : [libraryFunction(member.name, member.kind ?? "unknown", work, () => read(member))],
  );
}

function libraryFunction(name: string, kind: string, work: LibraryWork, read: () => Entry): LibraryFunction {
  return {
    name,
    stage: kind === "kernel" ? "compute" : kind,
    inlinedSize() {
      try {
        const size = inlinedSize(read().fn);
        return size > MAX_INLINED_INSTRUCTIONS ? 0 : size;
      } catch (error) {
        if (error instanceof ShaderError) return 0;
        throw error;
      }
    },
    translate(options) {
      try {
        return translateEntry(read(), options, work);
      } catch (error) {
        throw error instanceof ShaderError ? inFunction(name, error) : error;
      }
    },
  };
}

function listedEntry({ name, kind, bitcode }: Member): Entry {
  const entries = entriesOf(readBitcode(bitcode()));
  const entry = entries.find(({ fn }) => fn.name === name);
  if (entry && entry.kind === kind) return entry;
  if (!entry && (kind === "unqualified" || kind === "extern"))
    throw new ShaderError({
      code: "unsupported/stage",
      message: "it is a function to link against, not an entry point",
    });
  const found = entry ? `declares a ${entry.kind} function` : "has no entry point of that name";
  throw new ShaderError({
    code: "air/mismatch",
    message: `the library lists a ${kind} function, but its bitcode ${found}`,
  });
}
