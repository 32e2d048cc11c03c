/** Problems and faults, written under their lines. */

import { type Range, StateEffect, StateField, type Text } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, WidgetType } from "@codemirror/view";
import type { Note } from "../state/note.ts";

const MAX_NOTES = 500;

class NoteWidget extends WidgetType {
  constructor(private readonly note: Note) {
    super();
  }

  override eq({ note }: NoteWidget): boolean {
    return note.text === this.note.text && note.kind === this.note.kind;
  }

  toDOM(): HTMLElement {
    const label = document.createElement("b");
    label.textContent = this.note.kind;
    const text = document.createElement("div");
    text.className = "note-text";
    text.append(label, " ", this.note.text);
    const element = document.createElement("div");
    element.className = `note ${this.note.kind}`;
    element.append(text);
    return element;
  }
}

function decorate(notes: readonly Note[], text: Text): DecorationSet {
  const placed = notes.filter(({ line }) => line >= 1 && line <= text.lines).slice(0, MAX_NOTES);
  const ranges = placed.flatMap((note): Range<Decoration>[] => {
    const { from, to } = text.line(note.line);
    return [
      Decoration.line({ class: `noted ${note.kind}` }).range(from),
      Decoration.widget({ widget: new NoteWidget(note), block: true, side: 1 }).range(to),
    ];
  });
  return Decoration.set(ranges, true);
}

export const setNotes = StateEffect.define<readonly Note[]>();

export const notesField: StateField<DecorationSet> = StateField.define({
  create: () => Decoration.none,
  update(notes, { changes, effects, newDoc }) {
    const given = effects.findLast((effect) => effect.is(setNotes));
    return given ? decorate(given.value, newDoc) : notes.map(changes);
  },
  provide: (field) => EditorView.decorations.from(field),
});
