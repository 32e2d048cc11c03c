// Loads and stores of whole values in memory. Loads are made word by word, so that unread words die and equal ones
// are shared; a later pass widens them again.
import { NONE, type Value } from "../ir/code.ts";
import { Access, LaneOp, Space, spaceOf } from "../lane/ops.ts";
import { zeroLowBits } from "../lane/range.ts";
import { Kind } from "../spirv/type-kind.ts";
import type { Lowering } from "./context.ts";
import { boolToWord, wordToBool } from "./numbers.ts";
import { baseOf, enterElement, enterMember, type Pointer, strideOf } from "./pointer.ts";

/** Where one part of a value lies. A width of 1 is a Bool, which takes a word. */
interface Cell {
  offset: number;
  width: number;
  access: number;
}

function cellsOf(cx: Lowering, pointer: Pointer, cells: Cell[]): Cell[] {
  const { type, constant, access } = pointer;
  if (type.parts === 0) return cells;
  if (type.kind === Kind.Struct) {
    for (let i = 0; i < type.length; i++) {
      const member = pointer.copy();
      enterMember(cx, member, i);
      cellsOf(cx, member, cells);
    }
  } else if (type.kind === Kind.Array || type.kind === Kind.Matrix) {
    const stride = strideOf(cx, pointer);
    const element = pointer.copy();
    enterElement(element);
    for (let i = 0; i < type.length; i++, element.constant += stride) cellsOf(cx, element, cells);
  } else {
    const stride = type.kind === Kind.Vector ? strideOf(cx, pointer) : 0;
    const width = Math.min(type.width || 32, 32);
    for (let i = 0; i < type.length; i++) {
      for (let word = 0; word < type.scalar.parts; word++) {
        const offset = constant + i * stride + 4 * word;
        if (offset >= 2 ** 31 || (width >= 16 && offset % (width / 8) !== 0)) misplaced(cx, offset);
        cells.push({ offset, width, access });
      }
    }
  }
  return cells;
}

/** Whether it points to one sound 32-bit scalar, which needs no list of cells. */
function isWord({ type, constant }: Pointer): boolean {
  return type.width === 32 && type.parts === 1 && constant % 4 === 0 && constant < 2 ** 31;
}

function misplaced(cx: Lowering, offset: number): never {
  return cx.fail("invalid/layout", `a scalar at byte offset ${offset} is misaligned, or beyond 2 GiB`);
}

function sizeFlag(width: number): number {
  if (width === 8) return Access.Byte;
  return width === 16 ? Access.Short : 0;
}

export function loadMemory(cx: Lowering, pointer: Pointer, given: number): Value[] {
  const { b } = cx;
  const base = baseOf(cx, pointer);
  const accessWith = (own: number): number => (given & Access.Constant ? given : given | own);
  if (isWord(pointer)) return [b.load(accessWith(pointer.access), base, pointer.offset, pointer.constant)];
  return cellsOf(cx, pointer, []).map(({ offset, width, access: own }) => {
    const access = accessWith(own);
    if (width === 32) return b.load(access, base, pointer.offset, offset);
    if (width === 1) return wordToBool(b, b.load(access, base, pointer.offset, offset));
    if (!(access & Access.Constant) || (pointer.offset !== NONE && zeroLowBits(b.code, pointer.offset) < 2)) {
      return b.load(access | sizeFlag(width), base, pointer.offset, offset);
    }
    // The quick paths to constant data read whole words only.
    const word = b.load(access, base, pointer.offset, offset & ~3);
    return b.withConstant(LaneOp.And, b.withConstant(LaneOp.UShr, word, 8 * (offset & 3)), 2 ** width - 1);
  });
}

export function storeMemory(cx: Lowering, pointer: Pointer, access: number, parts: readonly Value[]): void {
  const { b } = cx;
  noteWrite(cx, pointer);
  const base = baseOf(cx, pointer);
  if (isWord(pointer)) {
    b.store(access | pointer.access, base, pointer.offset, pointer.constant, parts[0]);
    return;
  }
  const cells = cellsOf(cx, pointer, []);
  for (const cell of cells) cell.access |= access;
  for (let i = 0; i < cells.length; ) {
    const first = cells[i];
    const words: Value[] = [];
    do {
      words.push(cells[i].width === 1 ? boolToWord(b, parts[i]) : parts[i]);
      i++;
    } while (i < cells.length && words.length < 4 && continuesRun(cells[i - 1], cells[i]));
    b.store(first.access | sizeFlag(first.width), base, pointer.offset, first.offset, b.vec(words));
  }
}

function continuesRun(before: Cell, cell: Cell): boolean {
  const areWords = sizeFlag(before.width) === 0 && sizeFlag(cell.width) === 0;
  // Two coherent words of shared memory would pass for an atomic's, which are aligned as one.
  if (cell.access & Access.Coherent && spaceOf(cell.access) === Space.Shared) return false;
  return areWords && cell.offset === before.offset + 4 && cell.access === before.access;
}

export function noteWrite(cx: Lowering, pointer: Pointer): void {
  if (pointer.access & Access.Constant) cx.invalid("uniform buffers and push constants cannot be written");
  if (pointer.resource >= 0) cx.shader.resources[pointer.resource].written = true;
}
