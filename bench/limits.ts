// What each command costs on input past a limit and just below it, with a heap of 1 GB.
import { BELOW, binaryOf, PAST } from "../test/limits/inputs.ts";
import { kernelText } from "../test/lower/kernel.ts";
import { chosen, commandsOf, costOfCommand, type Input } from "./commands.ts";
import { printTable } from "./measure.ts";
import type { Library } from "./product.ts";

export function printLimits(library: Library): void {
  const commands = chosen(commandsOf(library), "BENCH_COMMANDS");
  for (const [side, inputs] of Object.entries({ "Past a limit": PAST, "Below it": BELOW })) {
    const rows = chosen(inputs, "BENCH_INPUTS").map(([name, make]) => {
      const made = make();
      const input: Input = {
        module: binaryOf(made),
        text: () => (made instanceof Uint8Array ? "OpNop\n".repeat(made.length / 4) : kernelText(made)),
      };
      const cells = commands.map(([, command]) => {
        const { milliseconds, megabytes, status } = costOfCommand(command, input);
        if (status !== 0 && status !== 1) return `ended with ${status}`;
        return `${(milliseconds / 1000).toFixed(1)} / ${megabytes.toFixed(0)}${status === 1 ? " R" : ""}`;
      });
      return [name, ...cells];
    });
    printTable([`${side}: CPU s / peak MB, R if refused`, ...commands.map(([command]) => command)], rows);
  }
}
