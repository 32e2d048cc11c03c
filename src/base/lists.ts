/** Shared by all lists that are still empty, so nothing may be pushed onto it. */
export const NO_ITEMS: readonly never[] = [];

/**
 * The list with one more item. It may be the same array, so only the result may be used afterwards.
 * The first `push` reserves room for 17, which is too much for lists that there are many of and that mostly stay short.
 */
export function withItem<T>(list: readonly T[], item: T): readonly T[] {
  if (list.length === 0) return [item];
  if (list.length === 1) return [list[0], item];
  if (list.length === 2) return [list[0], list[1], item];
  (list as T[]).push(item);
  return list;
}
