/** The nearest choice to a mistyped command, target or engine. */
import { Command } from "commander";
import type { Mistyped } from "./terminal.ts";

/** What users call things, where no spelling comes near our name. */
const OTHER_NAMES = new Map([
  ["optimize", "opt"],
  ["optimise", "opt"],
  ["assemble", "asm"],
  ["disassemble", "dis"],
  ["val", "validate"],
  ["explorer", "web"],
  ["metal", "msl"],
  ["adreno", "a740"],
  ["ir3", "a740"],
  ["gcn", "gfx600"],
  ["vega", "gfx900"],
  ["rdna2", "gfx1030"],
  ["rdna3", "gfx1100"],
  ["gpu", "vulkan"],
]);

/** Such as " (Did you mean gfx600?)", or "". commander suggests only commands and flags, so the choices pose as commands. */
export function suggestionFor({ given, choices }: Mistyped): string {
  const word = given.toLowerCase();
  const meant = OTHER_NAMES.get(word) ?? word;
  if (choices.includes(meant)) return ` (Did you mean ${meant}?)`;
  const chooser = new Command()
    .helpCommand(false)
    .exitOverride()
    .configureOutput({ writeErr: () => undefined });
  for (const choice of choices) chooser.command(choice);
  try {
    chooser.parse(["--", word], { from: "user" });
  } catch (error) {
    const suggestion = /\n(\(Did you mean .*\))$/.exec((error as Error).message);
    if (suggestion) return ` ${suggestion[1]}`;
  }
  return "";
}
