/** Binaries written out as numbers: C arrays, `glslang -x`, `glslc -mfmt`, `xxd -i`, and words pasted from a log. */
import { ShaderError } from "../base/errors.ts";
import { byteOrderOf, checkModuleSize, MAGIC, SWAPPED_MAGIC } from "./binary.ts";

/** C comments and preprocessor lines. */
const COMMENT = /\/\/.*|\/\*[\s\S]*?(?:\*\/|$(?![\s\S]))|^[ \t]*#.*/gm;
const NUMBER = /^(0x)?([\da-f]{1,16})(?:u|ul)?$/i;

/** `bareRadix` is that of a number without `0x`. Gives NaN for a token that is no number. */
function parseValue(token: string, bareRadix: number): number {
  const match = NUMBER.exec(token);
  if (match === null) return Number.NaN;
  return match[1] || bareRadix === 16 ? Number.parseInt(match[2], 16) : Number(match[2]);
}

interface Encoding {
  unit: "byte" | "word";
  bareRadix: number;
}

/** How the numbers must be read for them to start with the magic number, if they can be. */
function encodingOf(numbers: string, inBraces: boolean): Encoding | undefined {
  const tokens = numbers.trimStart().split(/[\s,}]+/, 4);
  for (const bareRadix of inBraces ? [10, 16] : [16, 10]) {
    const values = tokens.map((token) => parseValue(token, bareRadix));
    if (values[0] === MAGIC || values[0] === SWAPPED_MAGIC) return { unit: "word", bareRadix };
    if (values.every((value) => value < 256) && byteOrderOf(Uint8Array.from(values)))
      return { unit: "byte", bareRadix };
  }
  return undefined;
}

function refusal(message: string, code: string, position: number, word?: number): ShaderError {
  let line = 1;
  for (let at = code.indexOf("\n"); at >= 0 && at < position; at = code.indexOf("\n", at + 1)) line++;
  return new ShaderError({ code: "input/hex-dump", message, at: { word, line } });
}

/** Many times quicker than reading them, so that a dump past the limit is refused at once. */
function countNumbers(numbers: string): number {
  let count = 0;
  for (let at = 0, wasDigit = false; at < numbers.length; at++) {
    const isDigit = numbers.charCodeAt(at) > 0x2c && numbers.charCodeAt(at) < 0x80;
    if (isDigit && !wasDigit) count++;
    wasDigit = isDigit;
  }
  return count;
}

/** The binary that the text spells, or undefined if its numbers do not start as SPIR-V does. */
export function readHexDump(text: string): Uint8Array | undefined {
  // Comments keep their line breaks, so that messages name the right line.
  const code = text.replace(COMMENT, (comment) => ` ${comment.replace(/.+/g, "")}`);
  const outer = code.indexOf("{");
  const close = outer < 0 ? code.length : code.indexOf("}", outer);
  // A namespace or a std::array puts more braces around the numbers.
  const open = code.lastIndexOf("{", close < 0 ? code.length : close);
  const numbers = code.slice(open + 1, close < 0 ? code.length : close);
  const encoding = encodingOf(numbers, open >= 0);
  if (encoding === undefined) return undefined;

  const isBytes = encoding.unit === "byte";
  const length = countNumbers(numbers);
  checkModuleSize(isBytes ? length : 4 * length);
  const values = new (isBytes ? Uint8Array : Uint32Array)(length);
  let count = 0;
  const wordsSoFar = (): number => (isBytes ? count >>> 2 : count);
  for (const match of numbers.matchAll(/[^\s,]+/g)) {
    const value = parseValue(match[0], encoding.bareRadix);
    values[count] = value;
    if (values[count] !== value) {
      const message = `${JSON.stringify(match[0].slice(0, 40))} is not a ${encoding.unit} of the dump`;
      throw refusal(message, code, open + 1 + match.index, wordsSoFar());
    }
    count++;
  }
  if (close < 0) throw refusal("the array is cut short: it has no closing brace", code, code.length, wordsSoFar());
  const second = code.indexOf("{", close);
  if (second >= 0) throw refusal("the file holds more than one array, and can hold only one module", code, second);
  return new Uint8Array(values.buffer, 0, count * values.BYTES_PER_ELEMENT);
}
