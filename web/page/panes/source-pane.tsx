import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { Output, SourceView } from "../../protocol.ts";
import { Editor } from "../editor/editor.tsx";
import type { Meter } from "../editor/gutters.ts";
import type { Note } from "../state/note.ts";
import { Pane } from "./pane.tsx";

interface Props {
  source: SourceView | undefined;
  /** What the lines' costs are counted in. */
  output: Output | undefined;
  notes: Note[];
  stale: boolean;
}

function costsOf({ numbers }: SourceView, { pressure, links, target }: Output): Meter | undefined {
  if (!pressure) return undefined;
  const values = new Int32Array(numbers.length);
  for (const line of pressure.lines) if (links.source[line] !== 0) values[links.source[line]]++;
  return { title: `${target} instructions`, values };
}

export function SourcePane({ source, output, notes, stale }: Props): VNode {
  const meter = useMemo(() => source && output && costsOf(source, output), [source, output]);
  if (!source) {
    return (
      <Pane name="source" title="Source">
        <div class="message" />
      </Pane>
    );
  }
  const { text, links, numbers, files } = source;
  const tools = <span class="quiet grow">{files.join(", ")}</span>;
  return (
    <Pane name="source" title="Source" tools={tools} facts={meter && `Bars: ${meter.title}`} stale={stale}>
      <Editor pane="source" label="Source text" language="source" {...{ text, links, numbers, notes, meter }} />
    </Pane>
  );
}
