/** Problems and faults, gathered for the list and for the lines that they are about. */
import { useMemo } from "preact/hooks";
import type { JobFault, JobOutcome, ModuleView, Problem } from "../../protocol.ts";
import type { Spot } from "./lighting.ts";
import type { Note } from "./note.ts";
import type { Side } from "./side.ts";
import type { CallState } from "./use-call.ts";
import type { Shader } from "./use-shader.ts";
import type { Entry } from "./use-workspace.ts";

export interface Finding extends Problem {
  /** The target that refused it, if it is not about the module itself. */
  target?: string;
}

export interface Findings {
  problems: Finding[];
  /** The first that has a line. */
  first: Spot | undefined;
  spirv: Note[];
  source: Note[];
}

export function spotOfFault({ subject }: ModuleView, { word, file = "", line = 0 }: JobFault): Spot {
  return { spirv: subject.spirvLines[word] ?? 0, source: subject.sourceLines.get(file)?.get(line) ?? 0 };
}

export function useFindings(
  entry: Entry | undefined,
  shader: Shader,
  sides: Side[],
  run: CallState<JobOutcome>,
): Findings {
  const { module, isCurrent } = shader;
  // What came from an earlier text would be put on the wrong lines.
  const refusals = [0, 1].map((n) => (isCurrent && !sides[n]?.call.busy ? sides[n]?.call.answer?.problem : undefined));
  const faults = isCurrent && !run.busy ? run.answer?.faults : undefined;
  return useMemo(() => {
    const problems: Finding[] = [...shader.problems];
    for (const [n, refusal] of refusals.entries()) {
      const isNew =
        refusal && !problems.some(({ message, spirv }) => message === refusal.message && spirv === refusal.spirv);
      if (isNew) problems.push({ ...refusal, target: sides[n].settings.target });
    }
    const placed: (Spot & Omit<Note, "line">)[] = problems.map(({ spirv, source, target, message, hint }) => ({
      spirv,
      source,
      kind: "error",
      text: `${target ? `${target}: ` : ""}${message}${hint ? `. ${hint}` : ""}`,
    }));
    for (const fault of faults ?? []) {
      if (module && fault.shader === entry?.path && fault.word !== 0)
        placed.push({ ...spotOfFault(module, fault), kind: "fault", text: fault.summary });
    }
    const notesIn = (pane: keyof Spot): Note[] => placed.map((note) => ({ ...note, line: note[pane] }));
    const first = placed.find(({ spirv }) => spirv !== 0);
    return { problems, first, spirv: notesIn("spirv"), source: notesIn("source") };
  }, [shader.problems, faults, ...refusals]);
}
