/** scripts/build-web.mjs makes these two modules. */
declare module "built:worker" {
  const source: string;
  export default source;
}

declare module "built:examples" {
  /** Base64 contents, by the path below examples/. */
  const files: Record<string, string>;
  export default files;
}

/** Only workers have it, so the DOM's types lack it. */
declare class FileReaderSync {
  readAsArrayBuffer(blob: Blob): ArrayBuffer;
}
