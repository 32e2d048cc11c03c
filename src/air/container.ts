// The files that hold AIR: `.metallib`, fat files, `.air` and bare bitcode. No bitcode is read here.
import { sha256 } from "@noble/hashes/sha2.js";
import { ShaderError } from "../base/errors.ts";
import { MAX_MODULE_BYTES } from "../base/limits.ts";
import { alignUp } from "../semantics/integer.ts";
import { Magic, magicOf } from "./magic.ts";

const MAX_FUNCTIONS = 1 << 16;
const MAX_SLICES = 64;
const HEADER_BYTES = 88;
const WRAPPER_BYTES = 20;

/** By the `TYPE` tag. */
const KINDS = ["vertex", "fragment", "kernel", "unqualified", "visible", "extern", "intersection", "mesh", "object"];
/** The tags that we read, and the length of those that have a fixed one. */
const TAG_BYTES: Record<string, number | undefined> = { TYPE: 1, HASH: 32, OFFT: 24, VERS: 8, MDSZ: 8 };

/** One LLVM module. A library lists a name and a kind beside each; other files have only the module. */
export interface Member {
  name?: string;
  kind?: string;
  /** Whether its record already shows that `bitcode` will refuse. */
  isDamaged?: boolean;
  /** Checks the bounds and the hash, so that a fault in one member does not reach the others. */
  bitcode(): Uint8Array;
}

function damaged(cause: string, message: string): ShaderError {
  return new ShaderError({ code: `air/${cause}`, message });
}

/** A run of bytes that nothing is read outside of. */
class Span {
  private readonly view: DataView;

  constructor(
    readonly bytes: Uint8Array,
    private readonly name: string,
  ) {
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  check(at: number, length: number, what: string): void {
    if (at + length <= this.bytes.length) return;
    const within = `${this.name}, which has ${this.bytes.length}`;
    throw damaged("bounds", `${what} (${length} bytes at offset ${at}) lies outside ${within}`);
  }

  part(at: number, length: number, what: string): Span {
    this.check(at, length, what);
    return new Span(this.bytes.subarray(at, at + length), what);
  }

  /** As much of that part as there is. */
  upTo(at: number, length: number, what: string): Span {
    return new Span(this.bytes.subarray(at, at + length), what);
  }

  u32(at: number, what: string, littleEndian = true): number {
    this.check(at, 4, what);
    return this.view.getUint32(at, littleEndian);
  }

  u64(at: number, what: string, littleEndian = true): number {
    this.check(at, 8, what);
    return Number(this.view.getBigUint64(at, littleEndian));
  }
}

export function readContainer(bytes: Uint8Array): Member[] {
  if (bytes.length > MAX_MODULE_BYTES)
    throw new ShaderError({
      code: "limit/library",
      message: `the library is past the limit of ${MAX_MODULE_BYTES} bytes`,
    });
  const file = new Span(bytes, "the file");
  const magic = magicOf(bytes);
  if (magic === Magic.Bitcode) return [{ bitcode: () => bytes }];
  if (magic === Magic.Wrapper) return [{ bitcode: () => unwrap(file) }];
  return magic === Magic.Library ? readLibrary(file) : readFat(file, magic === Magic.Fat64);
}

/** The slices are one library built for several targets, some as machine code. The first that holds AIR is read. */
function readFat(file: Span, isWide: boolean): Member[] {
  const count = file.u32(4, "the fat header", false);
  if (count > MAX_SLICES) throw damaged("fat", `the fat header lists ${count} slices, past the limit of ${MAX_SLICES}`);
  const slices = Array.from({ length: count }, (_, n) => {
    const what = `the entry of slice ${n}`;
    const [offset, size] = isWide
      ? [16, 24].map((field) => file.u64(32 * n + field, what, false))
      : [16, 20].map((field) => file.u32(20 * n + field, what, false));
    return file.part(offset, size, `slice ${n}`);
  });
  const slice = slices.find(({ bytes }) => [Magic.Library, Magic.Wrapper].includes(magicOf(bytes)));
  if (!slice) throw damaged("fat", "no slice of this fat file is a Metal library");
  return magicOf(slice.bytes) === Magic.Library ? readLibrary(slice) : [{ bitcode: () => unwrap(slice) }];
}

function unwrap(module: Span): Uint8Array {
  if (magicOf(module.bytes) === Magic.Bitcode) return module.bytes;
  module.check(0, WRAPPER_BYTES, "the bitcode wrapper");
  if (magicOf(module.bytes) !== Magic.Wrapper) throw damaged("wrapper", "the module does not start as bitcode does");
  return module.part(module.u32(8, "the wrapper"), module.u32(12, "the wrapper"), "the bitcode").bytes;
}

interface Sections {
  publicMetadata: Span;
  privateMetadata: Span;
  bitcode: Span;
}

function readLibrary(whole: Span): Member[] {
  whole.check(0, HEADER_BYTES, "the library's header");
  const stated = whole.u64(16, "the header");
  // A file that was cut short still gives the functions that it holds whole.
  const file = whole.upTo(0, stated, "the library");
  const bounds = (at: number): [number, number] => [file.u64(at, "the header"), file.u64(at + 8, "the header")];
  const [listAt, listBytes] = bounds(24);
  // The count is not part of the list's stated size.
  const list = file.part(listAt, listBytes + 4, "the function list");
  const sections: Sections = {
    publicMetadata: file.part(...bounds(40), "the public metadata"),
    privateMetadata: file.part(...bounds(56), "the private metadata"),
    bitcode: file.upTo(...bounds(72), "the bitcode section"),
  };
  const members = readMembers(list, sections);
  if (members.every(({ isDamaged }) => !isDamaged)) {
    whole.check(0, stated, "the library");
    file.check(...bounds(72), "the bitcode section");
  }
  return members;
}

function readMembers(list: Span, sections: Sections): Member[] {
  const count = list.u32(0, "the function count");
  if (count > MAX_FUNCTIONS)
    throw new ShaderError({
      code: "limit/functions",
      message: `the library lists more than ${MAX_FUNCTIONS} functions`,
    });
  const members: Member[] = [];
  const budget = { bytes: sections.bitcode.bytes.length + MAX_MODULE_BYTES };
  for (let at = 4; members.length < count; ) {
    const what = `the record of function ${members.length + 1}`;
    const record = list.part(at, Math.max(list.u32(at, what), 4), what);
    members.push(readMember(record, `function ${members.length + 1}`, sections, budget));
    at += record.bytes.length;
  }
  return members;
}

/** @param budget How much more may be hashed. Records that share their bytes would multiply the work. */
function readMember(record: Span, fallbackName: string, sections: Sections, budget: { bytes: number }): Member {
  const tags = new Map<string, Span>();
  let bitcode: () => Uint8Array;
  let isDamaged = false;
  try {
    readTags(record, tags);
    const module = locateModule(tags, sections);
    budget.bytes -= module.bytes.length;
    if (budget.bytes < 0) throw damaged("bounds", "its module overlaps those of too many other functions");
    const hash = required(tags, "HASH").bytes;
    bitcode = () => {
      if (sha256(module.bytes).every((byte, i) => byte === hash[i])) return unwrap(module);
      throw damaged("hash", "the SHA-256 hash of its bitcode is not the one that the library lists");
    };
  } catch (error) {
    isDamaged = true;
    bitcode = () => {
      throw error;
    };
  }
  const name = tags.get("NAME")?.bytes;
  const type = tags.get("TYPE")?.bytes[0];
  return {
    name: name ? new TextDecoder().decode(name.subarray(0, -1)) : fallbackName,
    kind: type === undefined ? undefined : (KINDS[type] ?? `type ${type}`),
    isDamaged,
    bitcode,
  };
}

function readTags(record: Span, tags: Map<string, Span>): void {
  const { bytes } = record;
  for (let at = 4; ; ) {
    record.check(at, 4, "a tag");
    const tag = String.fromCharCode(bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]);
    if (tag === "ENDT") return;
    const data = record.part(at + 6, bytes[at + 4] | (bytes[at + 5] << 8), `the ${tag} tag`);
    const { length } = data.bytes;
    if (tags.has(tag)) throw damaged("tag", `its record has two ${tag} tags`);
    if (length !== (TAG_BYTES[tag] ?? length))
      throw damaged("tag", `its ${tag} tag has ${length} bytes, not ${TAG_BYTES[tag]}`);
    if (tag === "NAME" && (length < 2 || data.bytes.indexOf(0) !== length - 1))
      throw damaged("tag", "its NAME tag is not one string that ends in a zero");
    tags.set(tag, data);
    at += 6 + length;
  }
}

function required(tags: Map<string, Span>, tag: string): Span {
  const data = tags.get(tag);
  if (!data) throw damaged("tag", `its record has no ${tag} tag`);
  return data;
}

function locateModule(tags: Map<string, Span>, { publicMetadata, privateMetadata, bitcode }: Sections): Span {
  required(tags, "NAME");
  required(tags, "TYPE");
  const offsets = required(tags, "OFFT");
  publicMetadata.check(offsets.u64(0, "OFFT"), 0, "its public metadata");
  privateMetadata.check(offsets.u64(8, "OFFT"), 0, "its private metadata");
  const at = offsets.u64(16, "OFFT");
  const size =
    tags.get("MDSZ")?.u64(0, "MDSZ") ??
    alignUp(bitcode.u32(at + 8, "its module") + bitcode.u32(at + 12, "its module"), 16);
  return bitcode.part(at, size, "its module");
}
