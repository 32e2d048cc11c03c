/** Seeded contents for blocks of memory, chosen by type so that shaders do ordinary work on them. */
import { halfBits } from "../../src/semantics/bits.ts";
import { Decoration, Op } from "../../src/spirv/enums.generated.ts";
import { type Definition, isArray, type ModuleFacts, numericKind, type Varying } from "./module-facts.ts";

/** Gives numbers in [0, 1). */
export type Random = () => number;

export function seededRandom(seed: number): Random {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) | 0;
    return (Math.imul(state ^ (state >>> 15), 0x2c1b3c6d) >>> 8) / 2 ** 24;
  };
}

/** Integers are below this, which keeps loops short and most indices in range. */
export const INTEGER_BOUND = 4;
const RUNTIME_ARRAY_BYTES = 16384;
const MAX_BLOCK_BYTES = 2 ** 20;

export class Block {
  private readonly view = new DataView(new ArrayBuffer(MAX_BLOCK_BYTES));
  private size = 4;
  /** The device addresses that the block should hold, and the type of each. */
  readonly pointers: { offset: number; typeId: number }[] = [];

  constructor(private readonly random: Random) {}

  /** Padded as uniform blocks are. */
  get bytes(): Uint8Array {
    return new Uint8Array(this.view.buffer.slice(0, Math.ceil(this.size / 16) * 16));
  }

  number(offset: number, kind: Varying["kind"], width: number, float = 0.05 + 0.9 * this.random()): void {
    const { view } = this;
    if (offset + 8 > MAX_BLOCK_BYTES) return;
    this.size = Math.max(this.size, offset + width / 8);
    if (kind !== "sfloat") view.setUint8(offset, Math.floor(this.random() * INTEGER_BOUND));
    else if (width === 64) view.setFloat64(offset, float, true);
    else if (width === 32) view.setFloat32(offset, float, true);
    else view.setUint16(offset, halfBits(float), true);
  }

  /** Matrices are near the identity, so that what they transform stays in view. */
  private nearIdentity(isDiagonal: boolean): number {
    return Number(isDiagonal) + (this.random() - 0.5) / 5;
  }

  fill(facts: ModuleFacts, typeId: number, offset = 0, matrix = { stride: 16, rowMajor: false }): this {
    const type = facts.definition(typeId);
    const { op, operands } = type;
    if (isSpelledOutMatrix(facts, type)) {
      for (let cell = 0; cell < 16; cell++)
        this.number(offset + cell * 4, "sfloat", 32, this.nearIdentity(cell % 5 === 0));
    } else if (op === Op.TypeStruct) {
      operands.subarray(1).forEach((member, index) => {
        const [start = 0, stride = 16, rowMajor] = [
          Decoration.Offset,
          Decoration.MatrixStride,
          Decoration.RowMajor,
        ].map((kind) => facts.decoration(typeId, kind, index));
        this.fill(facts, member, offset + start, { stride, rowMajor: rowMajor !== undefined });
      });
    } else if (isArray(type)) {
      const stride = facts.decoration(typeId, Decoration.ArrayStride) ?? 16;
      const length = Math.min(
        facts.arrayLength(type, Math.max(RUNTIME_ARRAY_BYTES / stride, INTEGER_BOUND)),
        MAX_BLOCK_BYTES / stride,
      );
      for (let index = 0; index < length; index++) this.fill(facts, operands[1], offset + index * stride, matrix);
    } else if (op === Op.TypeMatrix) {
      const [, scalar, rows] = facts.definition(operands[1]).operands;
      const width = facts.definition(scalar).operands[1];
      for (let cell = 0; cell < rows * operands[2]; cell++) {
        const [row, column] = [cell % rows, Math.floor(cell / rows)];
        const [major, minor] = matrix.rowMajor ? [row, column] : [column, row];
        this.number(
          offset + major * matrix.stride + (minor * width) / 8,
          "sfloat",
          width,
          this.nearIdentity(row === column),
        );
      }
    } else if (op === Op.TypeVector) {
      const bytes = facts.definition(operands[1]).operands[1] / 8;
      for (let index = 0; index < operands[2]; index++) this.fill(facts, operands[1], offset + index * bytes);
    } else if (op === Op.TypePointer) {
      if (offset + 8 > MAX_BLOCK_BYTES) return this;
      this.size = Math.max(this.size, offset + 8);
      this.pointers.push({ offset, typeId: operands[2] });
    } else {
      this.number(offset, numericKind(type), operands[1]);
    }
    return this;
  }
}

/** Slang and rust-gpu keep a 4 by 4 matrix as an array or a struct of four vectors. */
function isSpelledOutMatrix(facts: ModuleFacts, type: Definition): boolean {
  const members = [...type.operands.subarray(1)];
  const isFour =
    type.op === Op.TypeStruct ? members.length === 4 && new Set(members).size === 1 : facts.arrayLength(type, 0) === 4;
  if (!isFour) return false;
  const { op, operands } = facts.definition(members[0]);
  const scalar = op === Op.TypeVector && operands[2] === 4 ? facts.definition(operands[1]) : undefined;
  return scalar?.op === Op.TypeFloat && scalar.operands[1] === 32;
}
