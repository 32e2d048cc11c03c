// What an index site writes to the fault log. Its reason says which of the site's checked indices was bad, from 1.

/** The reason when the bad index was applied elsewhere, and the pointer then handed on. */
export const INDEX_APPLIED_ELSEWHERE = 0xff;

export enum IndexDetail {
  /** Signed, in 64 bits. */
  IndexLow,
  IndexHigh,
  Length,
}
