/** How many bytes a cooperative matrix covers in memory, which is known only at run time. */
import type { Builder } from "../../spirv/edit/builder.ts";
import type { Editor, Id, Inst } from "../../spirv/edit/editor.ts";
import type { Func } from "../../spirv/edit/functions.ts";
import { type Replacement, rewriteFunction } from "../../spirv/edit/rewrite.ts";
import {
  CooperativeMatrixLayout,
  Op,
  StorageClass,
  TensorAddressingOperands,
  TensorClampMode,
} from "../../spirv/enums.generated.ts";
import { opcodeName } from "../../spirv/grammar.ts";
import { memoryOperandWords } from "../../spirv/opcodes.ts";
import { widen } from "./numbers.ts";
import type { MemoryLayout, Placed } from "./pointers.ts";

const MAX_DIMENSIONS = 5;
/** Sizes stop growing here, which is already too large for any access. */
const TOO_MANY = 2 ** 31;

const FOLLOWED = [
  Op.CreateTensorLayoutNV,
  Op.TensorLayoutSetDimensionNV,
  Op.TensorLayoutSetStrideNV,
  Op.TensorLayoutSliceNV,
  Op.TensorLayoutSetClampValueNV,
];

export interface MatrixExtent {
  /** The values that `bytes` reads. */
  inputs(): Id[];
  /** A 64-bit number. */
  bytes(b: Builder): Id;
}

export function componentBytes(editor: Editor, matrixType: Id): number {
  return editor.wordOf(editor.wordOf(matrixType, 2), 2) >> 3;
}

function atMost(b: Builder, value: Id, limit: number): Id {
  return b.select(b.test(Op.ULessThan, value, b.types.long(limit)), value, b.types.long(limit));
}

/** For a matrix in rows or columns, a stride apart. `operands` follow the pointer, and the object of a store. */
export function stridedExtent(
  editor: Editor,
  layout: MemoryLayout,
  type: Id,
  element: Placed,
  operands: Id[],
): MatrixExtent {
  const isKhr = editor.opcodeOf(type) === Op.TypeCooperativeMatrixKHR;
  const [order, stride] = isKhr ? operands : [operands[1], operands[0]];
  if (stride === undefined || (editor.constantValue(order) ?? 0) > CooperativeMatrixLayout.ColumnMajorKHR) {
    layout.refuse("the cooperative matrix lies neither in rows nor in columns");
  }
  const elementBytes = layout.extent(element);
  return {
    inputs: () => [order, stride],
    bytes(b) {
      const { types } = b;
      const byColumns = isKhr ? b.test(Op.IEqual, order, b.word(CooperativeMatrixLayout.ColumnMajorKHR)) : order;
      const rows = widen(b, editor.wordOf(type, 4));
      const columns = widen(b, editor.wordOf(type, 5));
      const strides = b.binary(Op.ISub, b.select(byColumns, columns, rows), types.long(1));
      const before = b.binary(Op.IMul, strides, atMost(b, widen(b, stride), TOO_MANY));
      const last = b.binary(Op.IMul, b.select(byColumns, rows, columns), types.long(componentBytes(editor, type)));
      return b.binary(Op.IAdd, b.binary(Op.IMul, before, types.long(elementBytes)), last);
    },
  };
}

/** One dimension of a tensor layout, in elements. */
type Axis = [offset: Id, span: Id, stride: Id];

/**
 * A tensor layout cannot be asked what it holds, so each one in the function gets a shadow in plain words. Whatever the
 * view, an access stays within the layout's slice, and it is checked from its pointer to the slice's last element.
 */
export class TensorLayouts {
  /** By layout, or by variable that holds one. */
  private readonly shadows = new Map<Id, Axis[]>();
  private readonly replacements = new Map<Inst, Replacement>();

  constructor(
    private readonly editor: Editor,
    private readonly fn: Func,
  ) {}

  /** `operands` follow the object: the layout, the memory operands, and those of tensor addressing. */
  extent(memory: MemoryLayout, type: Id, [layout, ...operands]: Id[]): MatrixExtent {
    const { editor } = this;
    if (operands[memoryOperandWords(operands[0])] & ~TensorAddressingOperands.TensorView) {
      memory.refuse("a function decodes the tensor");
    }
    if (editor.constantValue(editor.wordOf(editor.typeOf(layout), 3)) !== BigInt(TensorClampMode.Undefined)) {
      memory.refuse("the tensor layout clamps its coordinates");
    }
    if (this.replacements.size === 0) this.plan(memory);
    return {
      inputs: () => this.shadowOf(layout).flat(),
      bytes: (b) => {
        let count = b.types.long(1);
        for (const [offset, span, stride] of this.shadowOf(layout)) {
          const last = b.binary(Op.IAdd, widen(b, offset), widen(b, b.binary(Op.ISub, span, b.word(1))));
          const term = b.binary(Op.IMul, atMost(b, last, TOO_MANY), widen(b, stride));
          count = b.binary(Op.IAdd, count, atMost(b, term, TOO_MANY));
        }
        return b.binary(Op.IMul, count, b.types.long(componentBytes(editor, type)));
      },
    };
  }

  /** Adds the shadows to the function, if an access needs them. */
  addShadows(): void {
    if (this.replacements.size > 0) rewriteFunction(this.editor, this.fn, this.replacements);
  }

  private shadowOf(id: Id): Axis[] {
    return this.shadows.get(id) ?? [];
  }

  private plan(memory: MemoryLayout): void {
    const { editor } = this;
    const isLayout = (type: Id): boolean => editor.opcodeOf(type) === Op.TypeTensorLayoutNV;
    const isVariable = (id: Id): boolean =>
      editor.opcodeOf(id) === Op.Variable && editor.wordOf(id, 3) === StorageClass.Function;
    const holdsLayout = (id: Id): boolean =>
      editor.opcodeOf(editor.typeOf(id)) === Op.TypePointer && isLayout(editor.wordOf(editor.typeOf(id), 3));
    for (const inst of [this.fn.head, ...this.fn.blocks.map(({ code }) => code)].flat()) {
      const opcode = editor.opcode(inst);
      const type = opcode === Op.Store ? editor.typeOf(editor.word(inst, 2)) : editor.resultType(inst);
      const escapes = opcode === Op.FunctionCall && editor.wordsFrom(inst, 4).some(holdsLayout);
      if (!isLayout(type) && !escapes) continue;
      const dimensions = Number(editor.constantValue(editor.wordOf(type, 2)) ?? 0);
      const isAccess = opcode === Op.Load || opcode === Op.Store;
      const isFollowed = isAccess
        ? isVariable(editor.word(inst, opcode === Op.Load ? 3 : 1))
        : FOLLOWED.includes(opcode);
      if (!isFollowed || dimensions < 1 || dimensions > MAX_DIMENSIONS) {
        memory.refuse(`its tensor layout may pass through ${opcodeName(opcode)}`);
      }
      this.replacements.set(inst, (b) => {
        b.add(inst);
        this.shadows.set(editor.result(inst), this.follow(b, inst, dimensions));
      });
    }
  }

  private follow(b: Builder, inst: Inst, dimensions: number): Axis[] {
    const { editor } = this;
    const axes = (make: () => Id): Axis[] => Array.from({ length: dimensions }, () => [make(), make(), make()]);
    const variables = (id: Id): Axis[] => {
      if (!this.shadows.has(id))
        this.shadows.set(
          id,
          axes(() => b.local(b.types.u32)),
        );
      return this.shadowOf(id);
    };
    const before = this.shadowOf(editor.word(inst, 3));
    const given = (i: number): Id => b.op(Op.Bitcast, b.types.u32, editor.word(inst, 4 + i));
    switch (editor.opcode(inst)) {
      case Op.CreateTensorLayoutNV:
        return axes(() => b.word(0));
      case Op.Load:
        return variables(editor.word(inst, 3)).map((axis) => axis.map((variable) => b.load(variable)) as Axis);
      case Op.Store: {
        const pointers = variables(editor.word(inst, 1)).flat();
        for (const [i, value] of this.shadowOf(editor.word(inst, 2)).flat().entries()) b.store(pointers[i], value);
        return [];
      }
      case Op.TensorLayoutSetDimensionNV: {
        const spans = before.map((_, i) => given(i));
        const strideOf = (i: number): Id => spans.slice(i + 1).reduce((p, q) => b.binary(Op.IMul, p, q), b.word(1));
        return spans.map((span, i) => [b.word(0), span, strideOf(i)]);
      }
      case Op.TensorLayoutSetStrideNV:
        return before.map(([offset, span], i) => [offset, span, given(i)]);
      case Op.TensorLayoutSliceNV:
        return before.map(([offset, , stride], i) => [
          b.binary(Op.IAdd, offset, given(2 * i)),
          given(2 * i + 1),
          stride,
        ]);
      default:
        return before;
    }
  }
}
