/** A register or slot as the target numbers them, or any other source, such as a constant. */
export type Location = number;

export interface Mover {
  move(to: Location, from: Location): void;
  swap(a: Location, b: Location): void;
}

/** Orders moves that are meant to happen at once. Each destination is written once; the lists are used up. */
export function resolveParallelCopy(to: Location[], from: Location[], mover: Mover): void {
  if (to.length <= 1) {
    if (to.length === 1 && to[0] !== from[0]) mover.move(to[0], from[0]);
    return;
  }
  const writers = new Map<Location, number>();
  for (let n = 0; n < to.length; n++) if (to[n] !== from[n]) writers.set(to[n], n);
  if (writers.size === 0) return;
  // By move: how many moves have yet to read its destination.
  const readers: number[] = new Array(to.length).fill(0);
  for (const n of writers.values()) {
    const writer = writers.get(from[n]);
    if (writer !== undefined) readers[writer]++;
  }
  for (let start = 0; start < to.length; start++) {
    for (let n: number | undefined = start; n !== undefined && readers[n] === 0 && writers.get(to[n]) === n; ) {
      mover.move(to[n], from[n]);
      writers.delete(to[n]);
      n = writers.get(from[n]);
      if (n !== undefined) readers[n]--;
    }
  }
  // Only cycles remain. Each swap settles one place, and hands the first place's value along.
  for (const [first, start] of writers) {
    for (let n = start; from[n] !== first; n = writers.get(from[n]) as number) mover.swap(to[n], from[n]);
    for (let n = start; from[n] !== first; ) {
      const place = from[n];
      n = writers.get(place) as number;
      writers.delete(place);
    }
  }
}
