/** Compares what two engines made of one job, bit for bit. */

/** The part of a job's result that is compared. */
export interface Contents {
  buffers: Record<string, { u32: ArrayLike<number> }>;
  images: Record<string, { bytes: Uint8Array }>;
}

/** A word of a buffer, or a byte of an image. */
export interface Place {
  name: string;
  isImage: boolean;
  index: number;
}

function valuesOf({ buffers, images }: Contents, { name, isImage }: Place): ArrayLike<number> {
  return isImage ? images[name].bytes : buffers[name].u32;
}

export function firstDifferingPlace(first: Contents, second: Contents): Place | undefined {
  for (const isImage of [false, true]) {
    for (const name of Object.keys(isImage ? first.images : first.buffers)) {
      const place = { name, isImage, index: 0 };
      const [ours, theirs] = [valuesOf(first, place), valuesOf(second, place)];
      for (; place.index < ours.length; place.index++) if (ours[place.index] !== theirs[place.index]) return place;
    }
  }
  return undefined;
}

/** The difference at a place in words, if there is one. */
export function differenceAt(place: Place, first: Contents, second: Contents): string | undefined {
  const { name, isImage, index } = place;
  const [ours, theirs] = [first, second].map((contents) => valuesOf(contents, place)[index]);
  if (ours === theirs) return undefined;
  const where = isImage ? `image ${name}: byte` : `buffer ${name}: word`;
  return `${where} ${index} is 0x${ours.toString(16)} and 0x${theirs?.toString(16)}`;
}

export function firstDifference(first: Contents, second: Contents): string | undefined {
  const place = firstDifferingPlace(first, second);
  return place && differenceAt(place, first, second);
}
