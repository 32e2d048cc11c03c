import { type Command, InvalidArgumentError, Option } from "commander";
import { addCommand, wholeNumber } from "./common.ts";

const MAX_PORT = 65535;

function portNumber(text: string): number {
  const port = wholeNumber(text);
  if (port > MAX_PORT) throw new InvalidArgumentError(`It takes 0 to ${MAX_PORT}.`);
  return port;
}

export function defineWeb(program: Command): void {
  addCommand(program, {
    name: "web",
    summary: "open the explorer, which compiles and runs shaders in a browser",
    output: "copy the explorer to this folder for a static host, and serve nothing",
    examples: ["", "--port 8080 --no-open", "-o site/explorer"],
  })
    .addOption(
      new Option("--port <number>", "on 127.0.0.1; by default any free one").argParser(portNumber).conflicts("output"),
    )
    .option("--no-open", "print the address, and start no browser")
    .action(async (flags) => (await import("../commands/web.ts")).run(flags));
}
