/** The frame of a pane: its title, its tools, its text and a line of facts. */
import type { ComponentChildren, VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { Links } from "../../protocol.ts";
import { count } from "../controls.tsx";
import { bestLines, lighting, type PaneName, usePinned } from "../state/lighting.ts";

interface Props {
  name: PaneName;
  title: string;
  tools?: ComponentChildren;
  facts?: ComponentChildren;
  links?: Links;
  busy?: boolean;
  /** It shows what the text gave before it was broken. */
  stale?: boolean;
  children: ComponentChildren;
}

function Matches({ name, links }: Pick<Props, "name" | "links">): VNode | null {
  const spot = usePinned();
  const lines = useMemo(() => bestLines(spot, name, links).length, [spot, links]);
  if (lines < 2) return null;
  return (
    <button
      type="button"
      class="link"
      title="Scroll to the next"
      onClick={() => lighting.panes.get(name)?.revealNext()}
    >
      {count(lines, "matching line")} ↓
    </button>
  );
}

export function Pane({ name, title, tools, facts, links, busy = false, stale, children }: Props): VNode {
  return (
    <section class={`pane pane-${name}${stale ? " stale" : ""}`} aria-label={title} aria-busy={busy} data-region>
      <header>
        <h2>{title}</h2>
        {tools}
      </header>
      {children}
      <footer>
        <span class="grow">{stale ? "From the last text that could be read" : facts}</span>
        <Matches name={name} links={links} />
      </footer>
    </section>
  );
}
