/** A job's text, and what its run gave. */
import type { VNode } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { describe } from "../../../src/base/errors.ts";
import type { EngineName } from "../../../src/index.ts";
import type { JobFault, JobOutcome } from "../../protocol.ts";
import { count, formatNumber, Message, Select, Toggle, Unanswered } from "../controls.tsx";
import { Editor } from "../editor/editor.tsx";
import type { Note } from "../state/note.ts";
import type { JobState } from "../state/use-job.ts";

const WORD_FORMS = ["u32", "i32", "f32", "hex"] as const;

function spell(words: Uint32Array, form: (typeof WORD_FORMS)[number]): string {
  if (form === "hex") return Array.from(words, (word) => word.toString(16).padStart(8, "0")).join(" ");
  if (form === "f32")
    return Array.from(new Float32Array(words.buffer), (value) => Number(value.toPrecision(7))).join(" ");
  return (form === "i32" ? new Int32Array(words.buffer) : words).join(" ");
}

function Buffer({ name, words, length, isOpen }: JobOutcome["buffers"][number] & { isOpen: boolean }): VNode {
  const [form, setForm] = useState<(typeof WORD_FORMS)[number]>("u32");
  return (
    <details open={isOpen}>
      <summary>
        {name} <span class="quiet">{count(length, "word")}</span>
      </summary>
      <Select label={`Show ${name} as`} value={form} options={WORD_FORMS} onPick={setForm} />
      <pre>
        {spell(words, form)}
        {length > words.length && " …"}
      </pre>
    </details>
  );
}

function Pictures({ pictures }: Pick<JobOutcome, "pictures">): VNode {
  const [chosen, setChosen] = useState<string>();
  const { name, width, height, png } = pictures.find((picture) => picture.name === chosen) ?? pictures[0];
  const url = useMemo(() => URL.createObjectURL(png), [png]);
  useEffect(() => () => URL.revokeObjectURL(url), [url]);
  return (
    <figure class="picture">
      <img src={url} alt={`${name}, after the job`} class={Math.max(width, height) <= 128 ? "coarse" : ""} />
      <figcaption class="quiet">
        {pictures.length > 1 ? (
          <Select label="Image" value={name} options={pictures.map((picture) => picture.name)} onPick={setChosen} />
        ) : (
          name
        )}{" "}
        {width} × {height}
      </figcaption>
    </figure>
  );
}

function Results({
  outcome,
  guard,
  onFault,
}: {
  outcome: JobOutcome;
  guard: boolean;
  onFault(fault: JobFault): void;
}): VNode {
  const { problem, pictures, buffers, faults, milliseconds } = outcome;
  if (problem) {
    return (
      <Message title="The job did not run" isError>
        <p>{describe(problem)}</p>
      </Message>
    );
  }
  const verdict =
    faults.length > 0 ? `Faults at ${count(faults.length, "site")}` : guard ? "No faults" : "Run without guards";
  return (
    <>
      {pictures.length > 0 && <Pictures pictures={pictures} />}
      <div class="results">
        <p role="status">
          <b>{verdict}</b> <span class="quiet">{formatNumber(Math.ceil(milliseconds))} ms</span>
        </p>
        {faults.map((fault, n) => (
          <button key={n} type="button" class="report" title="Go to its line" onClick={() => onFault(fault)}>
            {fault.report}
          </button>
        ))}
        {buffers.map((buffer) => (
          <Buffer key={buffer.name} {...buffer} isOpen={pictures.length === 0} />
        ))}
      </div>
    </>
  );
}

export function JobTools({ job, engines }: { job: JobState; engines: readonly EngineName[] }): VNode {
  const { settings, setSettings, call } = job;
  return (
    <div class="row">
      <Select
        label="Engine"
        value={settings.engine}
        options={engines}
        nameOf={(engine) => (engine === "cpu" ? "Interpreter" : `${engine} simulator`)}
        onPick={(engine) => setSettings({ ...settings, engine })}
      />
      <Toggle pressed={settings.guard} onToggle={(guard) => setSettings({ ...settings, guard })}>
        Guards
      </Toggle>
      <button type="button" class="primary" onClick={call.busy ? call.stop : call.retry}>
        {call.busy ? "Stop" : "Run"}
      </button>
    </div>
  );
}

interface Props {
  job: JobState;
  onEdit(text: string): void;
  onFault(fault: JobFault): void;
}

export function JobView({ job: { text = "", call, settings }, onEdit, onFault }: Props): VNode {
  const problem = call.answer?.problem;
  const notes = useMemo(
    (): Note[] =>
      problem?.code === "input/json" ? [{ line: problem.at?.line ?? 0, kind: "error", text: problem.message }] : [],
    [problem],
  );
  return (
    <div class="job" aria-busy={call.busy}>
      <Editor pane="job" label="Job text" language="json" {...{ text, onEdit, notes }} />
      <div class="outcome">
        {call.answer ? (
          <Results outcome={call.answer} guard={settings.guard} onFault={onFault} />
        ) : (
          <Unanswered call={call} doing="Running" />
        )}
      </div>
    </div>
  );
}

export function NoJob({ onDraft }: { onDraft: (() => void) | undefined }): VNode {
  return (
    <Message title="No job runs this shader">
      <p>A job is a JSON file that names shaders and their memory. Open the folder that holds it and its shaders.</p>
      {onDraft && (
        <button type="button" class="primary" onClick={onDraft}>
          Draft a job
        </button>
      )}
    </Message>
  );
}
