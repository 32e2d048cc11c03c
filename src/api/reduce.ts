import { ShaderError } from "../base/errors.ts";
import { Field } from "../job/field.ts";
import { Reducer } from "../reduce/reduce.ts";
import { decodeModule, type Module } from "../spirv/module.ts";
import { readShader } from "../spirv/read.ts";
import { settingsOf, type ValidateOptions } from "../validate/options.ts";
import { validateModule } from "../validate/walk.ts";
import { checkFunction, checkModule } from "./arguments.ts";

export interface ReduceOptions {
  /** The rules that every try must meet. By default Vulkan's, or else those of SPIR-V alone, whichever the input meets. */
  validation?: ValidateOptions;
  /** Gets the input once it is seen to fail, and then each better module. */
  onProgress?: (module: Uint8Array) => void;
}

/** Strictest first. */
const DEFAULT_RULES: readonly ValidateOptions[] = [
  {},
  { scalarBlockLayout: true },
  { targetEnv: "spv1.6", scalarBlockLayout: true },
];

/** A small valid module of which `stillFails` is true. It is little-endian, as is each that `stillFails` is given. */
export async function reduce(
  module: Uint8Array,
  stillFails: (module: Uint8Array) => boolean | Promise<boolean>,
  options: ReduceOptions = {},
): Promise<Uint8Array> {
  checkModule(module);
  const { onProgress } = new Field(options, "options").members(["validation", "onProgress"]);
  checkFunction(new Field(stillFails, "stillFails"));
  if (onProgress.given) checkFunction(onProgress);
  const input = decodeModule(readShader(module));
  const isValid = validatorFor(input, options.validation ? [options.validation] : DEFAULT_RULES);
  const copy = (words: Uint32Array): Uint8Array => new Uint8Array(words.slice().buffer);
  const fails = async (words: Uint32Array): Promise<boolean> => {
    if (!(await stillFails(copy(words)))) return false;
    options.onProgress?.(copy(words));
    return true;
  };
  const words = input.originalWords.slice();
  if (!(await fails(words))) {
    throw new ShaderError({ code: "reduce/does-not-fail", message: "the module does not fail to begin with" });
  }
  return copy(await new Reducer(words, { isValid, stillFails: fails }).run());
}

function validatorFor(input: Module, choices: readonly ValidateOptions[]): (module: Module) => boolean {
  const all = choices.map((choice) => settingsOf(choice));
  const rules = all.find((each) => validateModule(input, each).length === 0);
  if (rules) return (module) => validateModule(module, rules).length === 0;
  const [fault] = validateModule(input, all[all.length - 1]);
  throw new ShaderError({ ...fault, hint: "Only a valid module can be reduced." });
}
