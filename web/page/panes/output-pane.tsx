import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { describe } from "../../../src/base/errors.ts";
import type { Target } from "../../../src/index.ts";
import type { Output } from "../../protocol.ts";
import { formatNumber, Message, Select, Toggle, Unanswered } from "../controls.tsx";
import { Editor } from "../editor/editor.tsx";
import type { Meter } from "../editor/gutters.ts";
import { save } from "../state/files.ts";
import type { Side } from "../state/side.ts";
import { Pane } from "./pane.tsx";

interface Props {
  side: Side;
  title: string;
  targets: readonly Target[];
  stem: string;
  /** The SPIR-V text cannot be read as it is now. */
  isBroken: boolean;
}

const GOALS = [undefined, "speed", "size"] as const;
const OPT_FLAGS = { speed: "opt -O", size: "opt -Os" };
const EXTENSIONS = { machine: "bin", metal: "metal", spirv: "spv" };
const SUGGESTIONS = [
  { waveSize: 32 },
  { maxVgprs: 24 },
  { maxRegisters: 12 },
  { specialization: { 0: 1 } },
  { samples: 4 },
  { msl: { version: "3.0", argumentBuffers: true } },
  { workgroupSize: [64, 1, 1] },
].map((options) => JSON.stringify(options));
/** The statistics in the footer, of those that the target has. */
const HEADLINES = {
  instructions: "instructions",
  lines: "lines",
  vgprs: "VGPRs",
  sgprs: "SGPRs",
  fullRegisters: "vec4s",
};

function liveRegistersOf({ pressure, links }: Output): Meter | undefined {
  if (!pressure) return undefined;
  const [{ name, live }] = pressure.files;
  const values = new Int32Array(links.spirv.length);
  for (const [n, line] of pressure.lines.entries()) values[line] = live[n];
  return { title: `live registers (${name})`, values };
}

function factsOf({ statistics }: Output, milliseconds: number): string {
  const facts = Object.entries(HEADLINES).flatMap(([key, noun]) =>
    key in statistics ? `${formatNumber(statistics[key])} ${noun}` : [],
  );
  return [...facts, `${formatNumber(Math.ceil(milliseconds))} ms`].join(" · ");
}

function Options({ side: { name, settings, onSettings } }: { side: Side }): VNode {
  return (
    <div class="options">
      <Select
        label="Optimize the SPIR-V first"
        value={settings.optimize}
        options={GOALS}
        nameOf={(goal) => (goal ? OPT_FLAGS[goal] : "No opt")}
        onPick={(optimize) => onSettings({ ...settings, optimize })}
      />
      <Toggle pressed={settings.guard} onToggle={(guard) => onSettings({ ...settings, guard })}>
        Guards
      </Toggle>
      <input
        aria-label="Compile options as JSON"
        placeholder="JSON options"
        list={`suggestions-${name}`}
        spellcheck={false}
        defaultValue={settings.options}
        onChange={({ currentTarget }) => onSettings({ ...settings, options: currentTarget.value })}
      />
      <datalist id={`suggestions-${name}`}>
        {SUGGESTIONS.map((value) => (
          <option key={value} value={value} />
        ))}
      </datalist>
    </div>
  );
}

export function OutputPane({ side, title, targets, stem, isBroken }: Props): VNode {
  const { name, settings, call } = side;
  const { output, problem, milliseconds = 0 } = call.answer ?? {};
  const meter = useMemo(() => output && liveRegistersOf(output), [output]);
  const tools = (
    <>
      <Select
        label="Target"
        value={settings.target}
        options={targets}
        onPick={(target) => side.onSettings({ ...settings, target })}
      />
      <span class="grow" />
      <button
        type="button"
        aria-label="Save the compiled code"
        disabled={!output}
        onClick={() => output && save(`${stem}.${EXTENSIONS[output.language]}`, output.code)}
      >
        Save
      </button>
    </>
  );
  const facts = output && factsOf(output, milliseconds);
  return (
    <Pane {...{ name, title, tools, facts }} links={output?.links} busy={call.busy} stale={isBroken && !!output}>
      <Options side={side} />
      {output ? (
        <Editor
          pane={name}
          label={`${title} text`}
          language={output.language}
          text={output.text}
          links={output.links}
          meter={meter}
        />
      ) : problem ? (
        <Message title={`Not compiled for ${settings.target}`} isError>
          <p>{describe(problem)}</p>
        </Message>
      ) : isBroken ? (
        <Message title="Nothing to compile" />
      ) : (
        <Unanswered call={call} doing="Compiling" />
      )}
    </Pane>
  );
}
