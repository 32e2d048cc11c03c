import { amdMachine } from "../../api/machines/amd.ts";
import { binaryCompiler } from "../binary-compiler.ts";
import { compileCommand } from "../compiling.ts";

export const { run, work } = compileCommand(binaryCompiler(amdMachine));
