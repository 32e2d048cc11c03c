let decoder: InstanceType<typeof TextDecoder> | undefined;

/** A byte order mark is kept, as any other character. */
export function utf8(bytes: Uint8Array): string {
  decoder ??= new TextDecoder("utf-8", { ignoreBOM: true });
  return decoder.decode(bytes);
}
