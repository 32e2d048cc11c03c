/** From where a shader is to its bytes. */
import { unzlibSync } from "fflate";
import { translateOne } from "../../src/api/metal.ts";
import { ShaderError } from "../../src/index.ts";
import { type Inflate, unpackModule } from "../../src/spirv/archive/entry.ts";
import { checkInputSize, readShader } from "../../src/spirv/read.ts";
import type { Content } from "../protocol.ts";

export function readBlob(blob: Blob): Uint8Array {
  checkInputSize(blob.size);
  try {
    return new Uint8Array(new FileReaderSync().readAsArrayBuffer(blob));
  } catch {
    throw new ShaderError({
      code: "input/unreadable",
      message: "the file has changed or gone since it was opened",
      hint: "Open it again.",
    });
  }
}

/** One byte of spare room shows a stream that is too long. */
const inflate: Inflate = (stored, maxLength) => unzlibSync(stored, { out: new Uint8Array(maxLength + 1) });

/** A Metal function comes as its SPIR-V. */
export function bytesOf(content: Content): Uint8Array {
  switch (content.kind) {
    case "file":
      return readBlob(content.blob);
    case "text":
      return new TextEncoder().encode(content.text);
    case "archived":
      return unpackModule(content.entry, inflate);
    case "refused":
      throw new ShaderError(content.refusal);
    case "function":
      return translateOne(readBlob(content.blob), { entry: content.name }).code;
  }
}

/** The assembly text that the bytes are, unassembled. Throws if they are no form of SPIR-V. */
export function assemblyIn(bytes: Uint8Array): string | undefined {
  let assembly: string | undefined;
  readShader(bytes, (text) => {
    assembly = text;
    return bytes;
  });
  return assembly;
}
