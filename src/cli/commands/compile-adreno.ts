import { ADRENO } from "../../api/machines/adreno.ts";
import { binaryCompiler } from "../binary-compiler.ts";
import { compileCommand } from "../compiling.ts";

export const { run, work } = compileCommand(binaryCompiler(() => ADRENO));
