// Checks the index of a component that is taken from, or put into, a vector value. No pointer is involved.
import type { Editor, Id, Inst } from "../../spirv/edit/editor.ts";
import { Op } from "../../spirv/enums.generated.ts";
import type { GuardContext } from "../context.ts";
import { nameOfPart, pathsTo, subscriptsOf } from "../origin/path.ts";
import { zeroUnless } from "../origin/skip.ts";
import type { Site } from "../site.ts";
import type { IndexBounds } from "./bounds.ts";
import { compareIndex } from "./compare.ts";

const VECTOR_WORD = 3;

export function isDynamicComponent(opcode: Op): boolean {
  return opcode === Op.VectorExtractDynamic || opcode === Op.VectorInsertDynamic;
}

/** Nothing if the index is provably in bounds. */
export function componentSite(cx: GuardContext, bounds: IndexBounds, at: Inst): Site | undefined {
  const { editor } = cx;
  const isRead = editor.opcode(at) === Op.VectorExtractDynamic;
  const indexWord = isRead ? 4 : 5;
  const vector = editor.word(at, VECTOR_WORD);
  const type = editor.typeOf(vector);
  if (editor.opcodeOf(type) !== Op.TypeVector) {
    cx.refuse(at, "unknown-length", "the guard cannot tell how many components this value has");
  }
  const length = editor.wordOf(type, 3);
  if (bounds.isBelow(editor.word(at, indexWord), length, at)) return undefined;
  return {
    kind: "index",
    at,
    variable: nameOfValue(editor, vector),
    access: isRead ? "read" : "write",
    rewrite(b, id, proceed) {
      const { ok, clamped, details } = compareIndex(b, editor.word(at, indexWord), b.word(length));
      editor.setWord(at, indexWord, clamped());
      const value = isRead
        ? zeroUnless(b, ok, proceed())
        : b.ifElse(ok, type, proceed, () => editor.word(at, VECTOR_WORD));
      cx.notes.add(b, id, b.not(ok), [b.word(1), ...details()]);
      return value;
    },
  };
}

function nameOfValue(editor: Editor, value: Id): string | undefined {
  if (editor.opcodeOf(value) !== Op.Load) return editor.nameOf(value);
  const [path] = pathsTo(editor, editor.wordOf(value, 3));
  const subscripts = subscriptsOf(editor, path);
  return nameOfPart(editor, path.root, subscripts, subscripts.length);
}
