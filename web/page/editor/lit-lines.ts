/** Joins an editor to the lighting. Only the lines in sight are decorated, so a module's size does not matter. */
import { type Extension, Facet, RangeSetBuilder } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, ViewPlugin, type ViewUpdate } from "@codemirror/view";
import type { Links } from "../../protocol.ts";
import { bestLines, type LitPane, lighting, matchOf, NOWHERE, type PaneName, spotAt } from "../state/lighting.ts";

/** Lines from one source line share a colour in every pane. */
const BANDS = 6;
const MATCH_CLASSES = ["", "near", "lit"];

export const linksFacet = Facet.define<Links | undefined, Links | undefined>({ combine: ([links]) => links });

class LitLines implements LitPane {
  decorations: DecorationSet;
  private spot = lighting.spot;
  /** The line that was last scrolled to. */
  private revealed = 0;
  private readonly unsubscribe: () => void;

  constructor(
    private readonly view: EditorView,
    private readonly pane: PaneName,
  ) {
    this.decorations = this.decorate();
    this.unsubscribe = lighting.subscribe(() => view.dispatch({}));
    lighting.panes.set(pane, this);
  }

  update({ viewportChanged, docChanged, startState }: ViewUpdate): void {
    const isSame = this.spot === lighting.spot && startState.facet(linksFacet) === this.links;
    this.spot = lighting.spot;
    if (viewportChanged || docChanged || !isSame) this.decorations = this.decorate();
  }

  destroy(): void {
    this.unsubscribe();
    if (lighting.panes.get(this.pane) === this) lighting.panes.delete(this.pane);
  }

  reveal(): void {
    const { view } = this;
    const { top, bottom } = view.scrollDOM.getBoundingClientRect();
    const lineAt = (y: number): number =>
      view.state.doc.lineAt(view.lineBlockAtHeight(y - view.documentTop).from).number;
    const [first, last] = [lineAt(top + view.defaultLineHeight), lineAt(bottom - 3 * view.defaultLineHeight)];
    const runs = this.pinnedRuns();
    if (runs.length === 0) return;
    const { start, length } = runs.reduce((longest, run) => (run.length > longest.length ? run : longest));
    if (start <= last && start + length > first) this.revealed = start;
    else this.scrollTo(start);
  }

  revealNext(): void {
    const starts = this.pinnedRuns().map(({ start }) => start);
    if (starts.length > 0) this.scrollTo(starts.find((line) => line > this.revealed) ?? starts[0]);
  }

  moveCursor(line: number): void {
    const { doc } = this.view.state;
    this.view.dispatch({ selection: { anchor: doc.line(Math.min(line, doc.lines)).from } });
    this.scrollTo(Math.min(line, doc.lines));
  }

  focus(): void {
    this.view.focus();
    this.view.dom.scrollIntoView({ block: "nearest" });
  }

  private get links(): Links | undefined {
    return this.view.state.facet(linksFacet);
  }

  private pinnedRuns(): { start: number; length: number }[] {
    const runs: { start: number; length: number }[] = [];
    for (const line of bestLines(lighting.pinned, this.pane, this.links)) {
      const run = runs.at(-1);
      if (run && run.start + run.length === line) run.length++;
      else if (line <= this.view.state.doc.lines) runs.push({ start: line, length: 1 });
    }
    return runs;
  }

  private scrollTo(line: number): void {
    this.revealed = line;
    this.view.dispatch({ effects: EditorView.scrollIntoView(this.view.state.doc.line(line).from, { y: "center" }) });
  }

  private decorate(): DecorationSet {
    const { links, view } = this;
    if (!links) return Decoration.none;
    const { doc } = view.state;
    const builder = new RangeSetBuilder<Decoration>();
    const last = doc.lineAt(view.viewport.to).number;
    for (let line = doc.lineAt(view.viewport.from).number; line <= last; line++) {
      const band = links.source[line] ? `band-${links.source[line] % BANDS}` : "";
      const classes = `${band} ${MATCH_CLASSES[matchOf(this.spot, this.pane, links, line)]}`.trim();
      const { from } = doc.line(line);
      if (classes !== "") builder.add(from, from, Decoration.line({ class: classes }));
    }
    return builder.finish();
  }
}

export function litLines(pane: PaneName): Extension {
  const spotOf = ({ state }: EditorView, position: number): ReturnType<typeof spotAt> =>
    spotAt(state.facet(linksFacet), state.doc.lineAt(position).number);
  return [
    ViewPlugin.define((view) => new LitLines(view, pane), { decorations: (plugin) => plugin.decorations }),
    EditorView.updateListener.of(({ view, selectionSet, docChanged }) => {
      // An edit moves lines, so the links are wrong until the text has been read again.
      if (selectionSet) lighting.pin(docChanged ? NOWHERE : spotOf(view, view.state.selection.main.head), pane);
    }),
    EditorView.domEventObservers({
      mousemove({ clientY, buttons }, view) {
        if (buttons === 0) lighting.hover(spotOf(view, view.lineBlockAtHeight(clientY - view.documentTop).from));
      },
      mouseleave: () => lighting.hover(NOWHERE),
    }),
    // Where the panes are stacked, showing a match must not scroll the page away from the pane in use.
    EditorView.scrollHandler.of((view, { head }, { y }) => {
      if (y !== "center") return false;
      view.scrollDOM.scrollTop = view.lineBlockAt(head).top - view.scrollDOM.clientHeight / 3;
      return true;
    }),
  ];
}
