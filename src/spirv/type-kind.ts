/** The kinds of type that translators tell apart. Code compares them by their order. */
export enum Kind {
  Void,
  Bool,
  Int,
  Float,
  Vector,
  Matrix,
  Array,
  RuntimeArray,
  Struct,
  Pointer,
  Image,
  Sampler,
  SampledImage,
}
