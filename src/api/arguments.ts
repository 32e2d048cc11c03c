// Checks of what the library's functions are given. Callers need not be typed, and options may come from a JSON file.
import { amending, ShaderError } from "../base/errors.ts";
import { Field } from "../job/field.ts";

export function checkModule(module: unknown): asserts module is Uint8Array {
  if (module instanceof Uint8Array) return;
  throw new ShaderError({ code: "options/module", message: "a module must be a Uint8Array" });
}

/** Runs checks that read fields, whose refusals would otherwise have a job's codes. */
export function checkAsOptions(check: () => void): void {
  amending(check, ({ code }) => ({ code: code.replace("job/", "options/") }));
}

export type OptionChecks<Options> = Record<keyof Options, (field: Field) => unknown>;

/** Refuses a key that has no check, so that a misspelt option is never ignored. */
export function checkOptions<Options>(options: Options, checks: OptionChecks<Options>, path = "options"): void {
  checkAsOptions(() => {
    const root = new Field(options, path);
    for (const [key, field] of root.entries()) {
      // Asking for the members words the refusal of an unknown key, but costs as much as a small translation.
      if (!Object.hasOwn(checks, key)) root.members(Object.keys(checks));
      checks[key as keyof Options](field);
    }
  });
}

export const flag = (field: Field): boolean => field.boolean();

/** For an option with a refusal of its own. */
export const checkedElsewhere = (): void => {};

export function checkFunction(field: Field): void {
  if (typeof field.value !== "function") throw field.expected("a function");
}

export function checkEntry(field: Field): void {
  for (const name of Array.isArray(field.value) ? field.items() : [field]) name.string();
}
