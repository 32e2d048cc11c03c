/** Compares what two engines made of one job, bit for bit. */

/** The part of a job's result that is compared. */
export interface Contents {
  buffers: Record<string, { u32: ArrayLike<number> }>;
  images: Record<string, { bytes: Uint8Array }>;
}

function differenceIn(place: string, first: ArrayLike<number>, second: ArrayLike<number>): string | undefined {
  for (let i = 0; i < first.length; i++)
    if (first[i] !== second[i]) return `${place} ${i} is 0x${first[i].toString(16)} and 0x${second[i]?.toString(16)}`;
  return undefined;
}

/** The first difference in words, if there is one. */
export function firstDifference(first: Contents, second: Contents): string | undefined {
  let found: string | undefined;
  for (const [name, { u32 }] of Object.entries(first.buffers))
    found ??= differenceIn(`buffer ${name}: word`, u32, second.buffers[name].u32);
  for (const [name, { bytes }] of Object.entries(first.images))
    found ??= differenceIn(`image ${name}: byte`, bytes, second.images[name].bytes);
  return found;
}
