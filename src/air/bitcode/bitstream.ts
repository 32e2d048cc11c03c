/** LLVM's bitstream: nested blocks of records, each a code and a list of numbers. */
import { ShaderError } from "../../base/errors.ts";
import { utf8 } from "../../base/text.ts";

/** What `next` gives in place of a record's code. */
export enum Entry {
  End = -1,
  Block = -2,
}

enum Encoding {
  Literal,
  Fixed,
  Variable,
  Array,
  Char6,
  Blob,
}

/** Two numbers for each operand: its encoding, and its value or width. */
type Abbreviation = number[];

interface Scope {
  width: number;
  end: number;
  abbreviations: Abbreviation[];
}

const BLOCK_INFO = 0;
const SET_BLOCK_ID = 1;
const FIRST_ABBREVIATION = 4;
const MAX_ABBREVIATION_OPERANDS = 64;
const MAX_ABBREVIATIONS = 1024;
const MAX_RECORDS = 1 << 22;
const MAX_FIELDS = 1 << 23;
const CHAR6 = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

export class Bitstream {
  /** Of the record at hand. */
  length = 0;
  blob: Uint8Array;
  /** Of the block that `next` has met. */
  blockId = 0;
  /** The halves of its fields. */
  private readonly low: number[] = [];
  private readonly high: number[] = [];
  /** Bits 32 to 63 of the number last read. */
  private carry = 0;
  private position = 0;
  private records = 0;
  private fields = 0;
  private scope: Scope;
  private readonly view: DataView;
  private readonly outer: Scope[] = [];
  private readonly shared = new Map<number, Abbreviation[]>();
  /** Within BLOCKINFO, the list that definitions go to. */
  private defining: Abbreviation[] | undefined;

  constructor(private readonly bytes: Uint8Array) {
    this.blob = bytes.subarray(0, 0);
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.scope = { width: 2, end: (bytes.length & ~3) * 8, abbreviations: [] };
  }

  damaged(cause: string): never {
    const message = `the bitcode is damaged at byte ${this.position >>> 3}: ${cause}`;
    throw new ShaderError({ code: "air/damaged-bitcode", message });
  }

  unsupported(what: string): never {
    throw new ShaderError({ code: "air/unsupported-bitcode", message: `the bitcode uses ${what}, which AIR lacks` });
  }

  /** Whether another block starts here, outside all blocks. Padding may follow the last one. */
  hasBlock(): boolean {
    return this.position + 64 <= this.scope.end && (this.bytes[this.position >>> 3] & 3) === 1;
  }

  /** Reads up to the next record, block or end of a block. A block must then be entered or skipped. */
  next(): number {
    for (;;) {
      const { width, abbreviations } = this.scope;
      const id = this.fixed(width);
      if (++this.records > MAX_RECORDS) this.tooLarge(`${MAX_RECORDS} records`);
      if (id >= FIRST_ABBREVIATION) {
        return this.abbreviated(abbreviations[id - FIRST_ABBREVIATION] ?? this.damaged("no such abbreviation"));
      }
      if (id === 3) return this.unabbreviated();
      if (id === 0) return this.leave();
      if (id === 2) {
        this.define(this.defining ?? abbreviations);
        continue;
      }
      this.blockId = this.variable(8);
      if (this.blockId !== BLOCK_INFO || this.defining) return Entry.Block;
      this.readBlockInfo();
    }
  }

  /** Reads on to the end and keeps nothing, which finds quickly whether a limit is passed. */
  countRecords(): void {
    while (this.outer.length > 0 || this.hasBlock()) if (this.next() === Entry.Block) this.enter();
  }

  /** The code of the next record, or End. Blocks on the way are skipped. */
  nextRecord(): number {
    for (;;) {
      const code = this.next();
      if (code !== Entry.Block) return code;
      this.skip();
    }
  }

  enter(): void {
    const width = this.variable(4);
    if (width < 2 || width > 31) this.damaged(`a block's abbreviations are ${width} bits wide`);
    const end = this.blockEnd();
    this.outer.push(this.scope);
    this.scope = { width, end, abbreviations: this.shared.get(this.blockId)?.slice() ?? [] };
  }

  skip(): void {
    this.variable(4);
    this.position = this.blockEnd();
  }

  /** The low 32 bits of a field of the record at hand. */
  word(index: number): number {
    return index < this.length ? this.low[index] : this.damaged("a record is too short");
  }

  /** As `word`, but 0 where older writers leave the field out. */
  optional(index: number): number {
    return index < this.length ? this.low[index] : 0;
  }

  /** A field, rounded if it is above 2^53. */
  number(index: number): number {
    return this.word(index) + (this.high[index] >>> 0) * 2 ** 32;
  }

  bits(index: number): bigint {
    const low = BigInt(this.word(index));
    return this.high[index] === 0 ? low : (BigInt(this.high[index] >>> 0) << 32n) | low;
  }

  /** The fields from `start` to `end`, a byte each. */
  text(start = 0, end = this.length): string {
    let text = "";
    for (let i = start; i < end; i++) {
      if (this.low[i] > 127 || i > 4096) return utf8(Uint8Array.from(this.low.slice(start, end)));
      text += String.fromCharCode(this.low[i]);
    }
    return text;
  }

  /** Up to 32 bits. */
  fixed(width: number): number {
    const { position, view } = this;
    this.position = position + width;
    if (position + width > this.scope.end) this.damaged("it is cut short");
    const at = (position >>> 5) << 2;
    const shift = position & 31;
    let value = view.getInt32(at, true) >>> shift;
    if (shift + width > 32) value |= view.getInt32(at + 4, true) << (32 - shift);
    return width === 32 ? value >>> 0 : value & ~(-1 << width);
  }

  /** The low 32 bits of a number in chunks of `width` bits. The rest go to `carry`. */
  variable(width: number): number {
    const more = 1 << (width - 1);
    let chunk = this.fixed(width);
    this.carry = 0;
    if ((chunk & more) === 0) return chunk;
    let low = chunk ^ more;
    for (let shift = width - 1; chunk & more; shift += width - 1) {
      if (shift >= 64) this.damaged("a number has more than 64 bits");
      chunk = this.fixed(width);
      const part = chunk & ~more;
      if (shift >= 32) {
        this.carry |= part << (shift - 32);
      } else {
        low |= part << shift;
        this.carry |= part >>> (32 - shift);
      }
    }
    return low >>> 0;
  }

  private tooLarge(limit: string): never {
    throw new ShaderError({ code: "limit/bitcode", message: `the bitcode has more than ${limit}` });
  }

  private align(): void {
    this.position = (this.position + 31) & ~31;
  }

  private blockEnd(): number {
    this.align();
    const bits = 32 * this.fixed(32);
    if (this.position + bits > this.scope.end) this.damaged("a block ends outside what holds it");
    return this.position + bits;
  }

  private leave(): Entry {
    this.align();
    if (this.position !== this.scope.end) this.damaged("a block ends before its stated length");
    this.scope = this.outer.pop() ?? this.damaged("no block is open");
    return Entry.End;
  }

  private readBlockInfo(): void {
    this.enter();
    this.defining = [];
    for (let code = this.nextRecord(); code !== Entry.End; code = this.nextRecord()) {
      if (code !== SET_BLOCK_ID) continue;
      this.defining = [];
      this.shared.set(this.word(0), this.defining);
    }
    this.defining = undefined;
  }

  private define(list: Abbreviation[]): void {
    const count = this.variable(5);
    if (count === 0 || count > MAX_ABBREVIATION_OPERANDS) this.damaged(`an abbreviation has ${count} operands`);
    const abbreviation: Abbreviation = [];
    for (let i = 0; i < count; i++) {
      const isLiteral = this.fixed(1) === 1;
      let encoding: Encoding = isLiteral ? Encoding.Literal : this.fixed(3);
      const hasWidth = encoding === Encoding.Fixed || encoding === Encoding.Variable;
      const value = isLiteral ? this.variable(8) : hasWidth ? this.variable(5) : 0;
      const isMisplaced =
        (encoding === Encoding.Array && (i === 0 || i !== count - 2)) ||
        (encoding === Encoding.Blob && (i === 0 || i !== count - 1 || abbreviation.at(-2) === Encoding.Array));
      const isUnknown = encoding > Encoding.Blob || (encoding === Encoding.Literal && !isLiteral);
      const isBadWidth = hasWidth && (value > 32 || (value === 1 && encoding === Encoding.Variable));
      if (isMisplaced || isUnknown || isBadWidth) this.damaged("an abbreviation has a bad operand");
      if (hasWidth && value === 0) encoding = Encoding.Literal;
      abbreviation.push(encoding, value);
    }
    if (list.push(abbreviation) > MAX_ABBREVIATIONS) this.tooLarge(`${MAX_ABBREVIATIONS} abbreviations in a block`);
  }

  /** Notes that a record has this many more fields. The limit bounds the work and memory that a file can ask for. */
  count(fields: number): void {
    this.fields += fields;
    if (this.fields > MAX_FIELDS) this.tooLarge(`${MAX_FIELDS} fields`);
  }

  private unabbreviated(): number {
    const code = this.variable(6);
    const count = this.variable(6);
    this.count(count);
    const { low, high } = this;
    for (let i = 0; i < count; i++) {
      low[i] = this.variable(6);
      high[i] = this.carry;
    }
    this.length = count;
    return code;
  }

  private scalar(encoding: Encoding, value: number): number {
    if (encoding === Encoding.Variable) return this.variable(value);
    this.carry = 0;
    if (encoding === Encoding.Fixed) return this.fixed(value);
    return encoding === Encoding.Literal ? value : CHAR6.charCodeAt(this.fixed(6));
  }

  private field(encoding: Encoding, value: number): void {
    this.low[this.length] = this.scalar(encoding, value);
    this.high[this.length++] = this.carry;
  }

  private abbreviated(abbreviation: Abbreviation): number {
    const code = this.scalar(abbreviation[0], abbreviation[1]);
    this.length = 0;
    this.count(abbreviation.length >> 1);
    for (let i = 2; i < abbreviation.length; i += 2) {
      const encoding: Encoding = abbreviation[i];
      if (encoding === Encoding.Array) {
        const count = this.variable(6);
        i += 2;
        this.count(count);
        for (let k = 0; k < count; k++) this.field(abbreviation[i], abbreviation[i + 1]);
      } else if (encoding === Encoding.Blob) {
        this.readBlob();
      } else {
        this.field(encoding, abbreviation[i + 1]);
      }
    }
    return code;
  }

  private readBlob(): void {
    const size = this.variable(6);
    this.align();
    if (this.position + 8 * size > this.scope.end) this.damaged("a blob ends outside its block");
    this.blob = this.bytes.subarray(this.position >>> 3, (this.position >>> 3) + size);
    this.position += 8 * size;
    this.align();
  }
}
