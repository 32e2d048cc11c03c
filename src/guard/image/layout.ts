// What an image site writes to the fault log.

export enum ImageFault {
  Outside = 1,
  NoSuchSample = 2,
}

export enum ImageDetail {
  X,
  Y,
  /** The slice, the layer, or 6 × cube + face. An array of 1D images has its layer in Y. */
  Z,
  Width,
  Height,
  Depth,
  Sample,
}
