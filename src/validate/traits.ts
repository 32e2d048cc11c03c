/** What a type is, as bits. */
export enum Is {
  Scalar = 1 << 0,
  Vector = 1 << 1,
  Matrix = 1 << 2,
  CooperativeMatrix = 1 << 3,
  CooperativeVector = 1 << 4,
  Pointer = 1 << 5,
  Array = 1 << 6,
  RuntimeArray = 1 << 7,
  Struct = 1 << 8,
  /** An image, a sampler, an acceleration structure or the like. */
  Handle = 1 << 9,
  Other = 1 << 10,
  // What a scalar is, or the scalars of a vector or a matrix.
  Bool = 1 << 11,
  Int = 1 << 12,
  Unsigned = 1 << 13,
  Float = 1 << 14,
  /** A float that is not IEEE 754: bfloat16 or one of 8 bits. */
  Encoded = 1 << 15,
  /** A pointer that is not an address. */
  Logical = 1 << 16,

  Number = Int | Float,
  Component = Bool | Int | Unsigned | Float | Encoded,
  Cooperative = CooperativeMatrix | CooperativeVector,
  AnyArray = Array | RuntimeArray,
  Composite = Vector | Matrix | Cooperative | AnyArray | Struct,
}

/** What a type is or has anywhere inside it, short of following a pointer. Gathered as types are declared. */
export enum Holds {
  Int8 = 1 << 0,
  Int16 = 1 << 1,
  Float16 = 1 << 2,
  /** A number of 8 or 16 bits that the capabilities allow in storage only. */
  Narrow = 1 << 3,
  Bool = 1 << 4,
  Matrix = 1 << 5,
  RuntimeArray = 1 << 6,
  Opaque = 1 << 7,
  Cooperative = 1 << 8,
  Address = 1 << 9,
  LogicalPointer = 1 << 10,
  Block = 1 << 11,
  /** Block, Offset, ArrayStride or MatrixStride. */
  Layout = 1 << 12,
  NoNull = 1 << 13,
  LongVector = 1 << 14,
  UnsizedVector = 1 << 15,
  BFloat16 = 1 << 16,
  Float8 = 1 << 17,
  Descriptor = 1 << 18,
  // What an explicit layout would need, and the type lacks.
  NoOffset = 1 << 19,
  NoArrayStride = 1 << 20,
  NoMatrixStride = 1 << 21,
  NoMatrixOrder = 1 << 22,
  Bits64 = 1 << 23,
  Bits32 = 1 << 24,
  /** Of a struct's own members only. */
  Invariant = 1 << 25,
}

/** What an id stands for. An id that the walk has not yet reached has no bit. */
export enum Role {
  Value = 1 << 0,
  Type = 1 << 1,
  /** A label, a string, an imported set or a decoration group. */
  Untyped = 1 << 2,
  /** Its definition has an error. What uses it goes unchecked, so that one fault gives one message. */
  Broken = 1 << 3,
  NonSemantic = 1 << 4,
  Narrow = 1 << 5,
  Function = 1 << 6,
  FunctionType = 1 << 7,
  /** A global variable or a pointer type, whose storage class may tie a function to some stages. */
  Stored = 1 << 8,
  LogicalPointer = 1 << 9,
  SampledImage = 1 << 10,
  ForwardPointer = 1 << 11,
  /** A pointer that is chosen at run time, or derived from one. */
  VariablePointer = 1 << 12,
  /** A pointer to a matrix's column, or into one. */
  InMatrix = 1 << 13,
  /** A conversion with FPRoundingMode. */
  Rounded = 1 << 14,
}
