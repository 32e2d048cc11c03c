/** What the definitions of commands share. They are in the main bundle, so they import nothing of the compiler. */
import { type Command, InvalidArgumentError, Option } from "commander";

const INPUTS =
  "files, folders, .foz archives, or - for standard input: SPIR-V binaries, assembly text, hex dumps or C arrays";

const MAX_THREADS = 256;

export interface Description {
  name: string;
  summary: string;
  /** What it takes, if not shaders. */
  inputs?: string;
  /** What `-o` names. Without it, the command has no `-o`. */
  output?: string;
  examples: string[];
}

export function wholeNumber(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError("It takes a whole number.");
  return Number(text);
}

function threadCount(text: string): number {
  const count = wholeNumber(text);
  if (count < 1 || count > MAX_THREADS) throw new InvalidArgumentError(`It takes 1 to ${MAX_THREADS}.`);
  return count;
}

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function addCommand(program: Command, { name, summary, output, examples }: Description): Command {
  const command = program.command(name).description(summary);
  if (output !== undefined) command.option("-o, --output <path>", output);
  return command
    .option("--json", "print one line of JSON for each input")
    .addHelpText(
      "after",
      `\nExamples:\n${examples.map((example) => `  shaderwright ${name} ${example}`.trimEnd()).join("\n")}`,
    );
}

/** A command that takes any number of shaders. */
export function addBatchCommand(program: Command, description: Description): Command {
  return addCommand(program, description)
    .argument("<inputs...>", description.inputs ?? INPUTS)
    .option("--threads <count>", "by default one for each core, where the batch is long enough", threadCount);
}

/** Refuses flags of `peer` by name, which tells a user more than "unknown option" does. */
export function refuseFlags(command: Command, peer: string, flags: readonly string[]): void {
  for (const flag of flags) {
    const option = new Option(`${flag} [value]`).hideHelp();
    command.addOption(option).on(`option:${option.name()}`, () => {
      command.error(`error: ${peer}'s ${flag} is not supported`);
    });
  }
}
