/** `run` on the interpreter. It is a bundle of its own, so that it loads no back end. */
import { INTERPRETER, runnerOn } from "../../api/run.ts";
import { executeScript } from "../../script/run.ts";
import { runCommand } from "../running.ts";

export const { run, work } = runCommand({
  job: ({ guard }, job, readFile) => runnerOn(INTERPRETER, { readFile, guard })(job),
  script: ({ guard }, script) => executeScript(script, runnerOn(INTERPRETER, { guard })),
});
