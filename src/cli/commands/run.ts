import { runJobOn, runScriptOn } from "../engines.ts";
import { runCommand } from "../running.ts";

export const { run, work } = runCommand({ job: runJobOn, script: runScriptOn });
