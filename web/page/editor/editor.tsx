/** CodeMirror as a component. */
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { highlightSelectionMatches, search, searchKeymap } from "@codemirror/search";
import { Compartment, EditorState, type Extension, Transaction } from "@codemirror/state";
import { EditorView, highlightActiveLineGutter, highlightSpecialChars, keymap } from "@codemirror/view";
import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Links } from "../../protocol.ts";
import type { PaneName } from "../state/lighting.ts";
import type { Note } from "../state/note.ts";
import { gutters, type Meter } from "./gutters.ts";
import { LANGUAGES, type Language } from "./languages.ts";
import { linksFacet, litLines } from "./lit-lines.ts";
import { notesField, setNotes } from "./notes.ts";

interface Props {
  pane: PaneName;
  label: string;
  language: Language;
  text: string;
  /** Without it the text is read-only, but still has a cursor. */
  onEdit?(text: string): void;
  links?: Links;
  notes?: readonly Note[];
  numbers?: Int32Array;
  meter?: Meter;
}

const COMMON: Extension = [
  // A CR within a SPIR-V string is part of the module, and ends no line.
  EditorState.lineSeparator.of("\n"),
  EditorView.clipboardInputFilter.of((text) => text.replaceAll("\r\n", "\n")),
  highlightSpecialChars(),
  highlightActiveLineGutter(),
  highlightSelectionMatches({ minSelectionLength: 2 }),
  search({ top: true }),
  keymap.of([...defaultKeymap, ...historyKeymap, ...searchKeymap]),
  notesField,
];

const parts = { language: new Compartment(), links: new Compartment(), gutters: new Compartment() };

export function Editor({ pane, label, language, text, onEdit, links, notes, numbers, meter }: Props): VNode {
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView | undefined>(undefined);
  /** What the editor holds, so that text which came from it is not put back. */
  const held = useRef(text);
  const handler = useRef(onEdit);
  handler.current = onEdit;

  useLayoutEffect(() => {
    const reportEdits = EditorView.updateListener.of(({ docChanged, state, transactions }) => {
      if (!docChanged || transactions.some((each) => each.annotation(Transaction.remote))) return;
      held.current = state.doc.toString();
      handler.current?.(held.current);
    });
    view.current = new EditorView({
      parent: parent.current as HTMLElement,
      doc: text,
      extensions: [
        COMMON,
        Object.values(parts).map((part) => part.of([])),
        pane === "job" ? [] : litLines(pane),
        onEdit ? [history(), reportEdits] : EditorState.readOnly.of(true),
        EditorView.contentAttributes.of({ "aria-label": label, ...(onEdit ? {} : { inputmode: "none" }) }),
      ],
    });
    return () => view.current?.destroy();
  }, []);

  useLayoutEffect(() => {
    if (!view.current || held.current === text) return;
    held.current = text;
    const { state, scrollDOM } = view.current;
    const { scrollTop } = scrollDOM;
    view.current.dispatch({
      changes: { from: 0, to: state.doc.length, insert: text },
      annotations: Transaction.remote.of(true),
    });
    scrollDOM.scrollTop = scrollTop;
  }, [text]);

  const configure = (part: Compartment, extension: Extension): void =>
    view.current?.dispatch({ effects: part.reconfigure(extension) });
  useLayoutEffect(() => configure(parts.language, LANGUAGES[language]), [language]);
  useLayoutEffect(() => configure(parts.links, linksFacet.of(links)), [links]);
  useLayoutEffect(() => configure(parts.gutters, gutters(numbers, meter)), [numbers, meter]);
  useLayoutEffect(() => view.current?.dispatch({ effects: setNotes.of(notes ?? []) }), [notes]);

  return <div class="editor" ref={parent} />;
}
