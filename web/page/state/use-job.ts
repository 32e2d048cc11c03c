/** The shown job, which runs again whenever it or a shader changes. */
import { useMemo, useState } from "preact/hooks";
import type { EngineName } from "../../../src/index.ts";
import type { Content, JobOutcome } from "../../protocol.ts";
import { runner } from "./client.ts";
import { type CallState, useCall } from "./use-call.ts";
import { TYPING_PAUSE_MS } from "./use-shader.ts";
import type { Entry, Workspace } from "./use-workspace.ts";

export interface JobSettings {
  engine: EngineName;
  guard: boolean;
}

export interface JobState {
  text: string | undefined;
  settings: JobSettings;
  setSettings(settings: JobSettings): void;
  call: CallState<JobOutcome>;
}

/** Its group's files, with edits in their places. Of the modules in archives, only those that it names. */
function contentsFor({ group, shaders = [] }: Entry, edits: Workspace["edits"]): Map<string, Content> {
  const contents = new Map<string, Content>();
  for (const [path, blob] of group.files) contents.set(path, { kind: "file", blob });
  for (const { path, content } of group.entries) if (shaders.includes(path)) contents.set(path, content);
  for (const [entry, text] of edits) if (entry.group === group) contents.set(entry.path, { kind: "text", text });
  return contents;
}

export function useJob({ job, edits }: Workspace): JobState {
  const [settings, setSettings] = useState<JobSettings>({ engine: "cpu", guard: true });
  const text = job?.content.kind === "text" ? (edits.get(job) ?? job.content.text) : undefined;
  const request = useMemo(
    () =>
      job && text !== undefined ? { path: job.path, text, contents: contentsFor(job, edits), ...settings } : undefined,
    [job, edits, settings],
  );
  const call = useCall(runner, "run", request, { scope: job, delay: TYPING_PAUSE_MS });
  return { text, settings, setSettings, call };
}
