// What the commands cost on input past a limit and just below it, with a heap of 1 GB.
import { hasLlvm } from "../test/air/lift/kernels.ts";
import { BELOW, binaryOf } from "../test/limits/modules.ts";
import { PAST_IN_MODULES } from "../test/limits/past.ts";
import { PAST_IN_JOBS } from "../test/limits/past-jobs.ts";
import { PAST_IN_METAL } from "../test/limits/past-metal.ts";
import { kernelText } from "../test/lower/kernel.ts";
import { type Command, chosen, commandsOf, costOfCommand, type Input, scriptCommand } from "./commands.ts";
import { printTable } from "./measure.ts";
import type { Library } from "./product.ts";

/** The other chips share their passes with these, and `reduce` takes as long as the user's command makes it. */
const USUAL_COMMANDS = /^(?!gfx9|gfx10|spirv|reduce)/;

const seconds = (milliseconds: number): string => (milliseconds / 1000).toFixed(2);

export function printLimits(library: Library): void {
  printPast({ ...commandsOf(library), script: scriptCommand(library) });
  printBelow(chosen(commandsOf(library), "BENCH_COMMANDS", USUAL_COMMANDS));
}

function printPast(all: Record<string, Command>): void {
  const commands = chosen(all, "BENCH_COMMANDS");
  if (!hasLlvm) console.log("Skipped the Metal libraries, which need LLVM 22.\n");
  const limits = { ...PAST_IN_MODULES, ...(hasLlvm && PAST_IN_METAL), ...PAST_IN_JOBS };
  const rows = chosen(limits, "BENCH_INPUTS").flatMap(([name, { on, refusal, make }]) => {
    const holding = commands.filter(([command]) => on.split(" ").includes(command));
    if (holding.length === 0) return [];
    const input = make();
    const costs = holding.map(([command, how]) => ({ command, ...costOfCommand(how, input) }));
    const slowest = costs.reduce((most, cost) => (cost.milliseconds > most.milliseconds ? cost : most));
    const wrong = costs.filter(({ status, output }) => status !== 1 || !refusal.test(output ?? ""));
    const megabytes = Math.max(...costs.map((cost) => cost.megabytes)).toFixed(0);
    const notRefused = wrong.map(({ command, status }) => `${command} (${status})`).join(", ");
    return [[name, slowest.command, seconds(slowest.milliseconds), megabytes, notRefused]];
  });
  if (rows.length > 0) printTable(["Past a limit", "Slowest command", "CPU s", "Peak MB", "Not refused for it"], rows);
}

function printBelow(commands: [string, Command][]): void {
  const rows = chosen(BELOW, "BENCH_INPUTS").map(([name, make]) => {
    const made = make();
    const input: Input = { module: binaryOf(made), text: () => (made instanceof Uint8Array ? "" : kernelText(made)) };
    const cells = commands.map(([, command]) => {
      const { milliseconds, megabytes, status } = costOfCommand(command, input);
      if (status !== 0 && status !== 1) return `ended with ${status}`;
      return `${seconds(milliseconds)} / ${megabytes.toFixed(0)}${status === 1 ? " R" : ""}`;
    });
    return [name, ...cells];
  });
  if (rows.length > 0)
    printTable(["Below it: CPU s / peak MB, R if refused", ...commands.map(([command]) => command)], rows);
}
