// What every translator knows of a type. Each adds what its own target needs.
import type { Cursor } from "./cursor.ts";
import { type Dim, type ImageFormat, StorageClass } from "./enums.generated.ts";
import { Kind } from "./type-kind.ts";

export interface ImageTraits {
  dim: Dim;
  arrayed: boolean;
  multisampled: boolean;
  storage: boolean;
  format: ImageFormat;
}

export abstract class DeclaredType {
  /** Bits in a scalar, or in each scalar of a vector or matrix; 1 for Bool. */
  width = 0;
  signed = false;
  /** Of a vector, matrix or array; the sampled type of an image or a sampled image. */
  element: this = this;
  /** Of a scalar, vector or matrix. */
  scalar: this = this;
  /** Components, columns, elements or members; 1 for a scalar and 0 for a runtime array. */
  length = 1;
  /** ArrayStride, or -1. */
  stride = -1;
  /** Of a pointer. The pointee is looked up on use, since it may hold this very pointer type. */
  storage = StorageClass.Function;
  pointeeId = 0;
  image: ImageTraits | undefined = undefined;

  constructor(
    readonly id: number,
    readonly kind: Kind,
  ) {}

  /** A scalar or a vector. */
  get isNumeric(): boolean {
    return this.kind >= Kind.Bool && this.kind <= Kind.Vector;
  }

  get isArray(): boolean {
    return this.kind === Kind.Array || this.kind === Kind.RuntimeArray;
  }

  /** From the current OpTypeVector or OpTypeMatrix, whose first operand is `element`. */
  readVectorOrMatrix(cx: Cursor, element: this): void {
    const length = cx.word(3);
    const isMatrix = this.kind === Kind.Matrix;
    const isColumn = element.kind === Kind.Vector && element.scalar.kind === Kind.Float;
    if (isMatrix ? !isColumn : !element.isNumeric || element.length > 1) {
      cx.invalid(isMatrix ? "a column must be a vector of floats" : "a component must be a scalar");
    }
    if (length < 2 || length > 4) cx.fail("unsupported/type", `the length must be 2, 3 or 4, not ${length}`);
    this.element = element;
    this.length = length;
    this.scalar = element.scalar;
    this.width = element.width;
    this.signed = element.signed;
  }

  /** From the current OpTypeImage or OpTypeSampledImage, whose first operand is `inner`. */
  readImage(cx: Cursor, inner: this): void {
    if (this.kind === Kind.SampledImage) {
      if (inner.kind !== Kind.Image) cx.invalid("a sampled image needs an image type");
      this.element = inner.element;
      this.image = inner.image;
      return;
    }
    this.element = inner;
    // Vulkan ignores word 4, which says whether the image holds depths.
    this.image = {
      dim: cx.word(3),
      arrayed: cx.word(5) !== 0,
      multisampled: cx.word(6) !== 0,
      storage: cx.word(7) === 2,
      format: cx.word(8),
    };
  }
}
