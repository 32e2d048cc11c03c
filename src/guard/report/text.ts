// Reports as a person reads them.

import { oneLine } from "../../base/errors.ts";
import { checkedList } from "../host/check.ts";
import type { FaultReport } from "./fault.ts";
import { counted } from "./words.ts";

const OUTCOMES: Record<string, string> = {
  read: "the read gave zero",
  write: "the write was dropped",
  atomic: "the atomic changed nothing and gave zero",
};

/** One paragraph for each site, and then the totals. */
export function formatFaults(faults: readonly FaultReport[]): string {
  if (checkedList(faults, "the faults").length === 0) return "no faults\n";
  const total = faults.reduce((sum, { count }) => sum + count, 0);
  return `${faults.map(paragraph).join("\n")}\n${counted(total, "fault")} at ${counted(faults.length, "site")}\n`;
}

/** Where the fault is and what it was. */
export function headlineOf({ kind, message, file, line, column }: FaultReport): string {
  const position = line === undefined ? "" : `${file || "source"}:${line}${column ? `:${column}` : ""}: `;
  return `${position}${kind} fault: ${message}`;
}

function paragraph(fault: FaultReport): string {
  const { line, source, count, invocation } = fault;
  const within = [fault.function && `in ${fault.function}`, fault.shader && `of ${fault.shader}`].filter(Boolean);
  const instruction = `(site ${fault.site}, ${fault.instruction} at word ${fault.word})`;
  const lines = [headlineOf(fault)];
  if (source !== undefined) lines.push(`${String(line).padStart(6)} | ${source.replaceAll("\t", "    ")}`);
  lines.push(`    ${[...within, instruction].join(" ")}`);
  const times = counted(count, "time");
  lines.push(
    invocation
      ? `    ${times}, first in ${describeInvocation(fault, invocation)}`
      : "    the first fault; others are not recorded",
  );
  const outcome = OUTCOMES[fault.access ?? ""];
  if (typeof outcome === "string") lines.push(`    ${outcome}`);
  if (fault.loopCut) lines.push("    a loop then ran out of its budget of iterations, and was left early");
  return lines.map((text) => `${oneLine(text)}\n`).join("");
}

/** Joins the components of a built-in: `FragCoord (3, 4)`. */
function describeInvocation({ stage, entryPoint }: FaultReport, invocation: Record<string, number>): string {
  const builtIns = new Map<string, number[]>();
  for (const [key, value] of Object.entries(invocation)) {
    const [name] = key.split(".");
    builtIns.set(name, [...(builtIns.get(name) ?? []), value]);
  }
  const parts = [...builtIns].map(
    ([name, values]) => `${name} ${values.length > 1 ? `(${values.join(", ")})` : values[0]}`,
  );
  return `${stage} entry point ${entryPoint}, ${parts.join(", ")}`;
}
