/**
 * Finds the shader modules of a Fossilize archive as its bytes come, holding one entry at a time.
 * Only an entry's stored size tells where the next one starts, so a wrong size would spoil all the rest. A size is
 * therefore believed only if a header follows; if none does, the next header is searched for.
 */
import { ShaderError } from "../../base/errors.ts";
import { HashSet } from "../../base/hash-set.ts";
import { MAX_ENTRY_BYTES } from "../../base/limits.ts";
import { ARCHIVE_HEADER_BYTES, NOT_SPIRV } from "../foreign.ts";
import { type ArchiveEntry, EntryFormat, entryDamage, entryTooLarge, failsChecksum } from "./entry.ts";

/** An entry's header: 24 hexadecimal digits of tag and 16 of hash, then four words. */
enum Header {
  Hash = 24,
  StoredSize = 40,
  Format = 44,
  Checksum = 48,
  DecodedSize = 52,
  Length = 56,
}

const SHADER_MODULE_TAG = "4".padStart(Header.Hash, "0");
const ZERO_DIGIT = 0x30;
/** Tags are small numbers, so a header starts with at least this many zero digits. */
const LEADING_ZEROS = 16;
/** A larger entry that is no module is not held, but searched through. */
const MAX_HELD_BYTES = 4 << 20;
const NOTHING = new Uint8Array(0);
const WRONG_SIZE = entryDamage("its stored size is wrong");

const isHexDigit = (byte: number): boolean =>
  (byte >= 0x30 && byte <= 0x39) || ((byte | 0x20) >= 0x61 && (byte | 0x20) <= 0x66);

/** A stretch of the archive in which the next header is being searched for. */
interface Search {
  /** What to report for the stretch, if anything. */
  entry?: ArchiveEntry;
  /** Where in the archive it claims to end. If the archive ends earlier, it is a last entry cut short. */
  end: number;
}

export class ArchiveScanner {
  private window = Uint8Array.of();
  /** The part of the window that is yet to be scanned. */
  private start = 0;
  private end = 0;
  /** Where in the archive the window begins. */
  private origin = 0;
  private search: Search | undefined;
  private readonly hashes = new HashSet();
  private hasModules = false;

  /** Takes the archive's next bytes, which it copies, and gives the entries that they complete. */
  push(bytes: Uint8Array): ArchiveEntry[] {
    this.append(bytes);
    return this.scan(false);
  }

  /** Gives the last entries. Throws if the archive held no module at all. */
  finish(): ArchiveEntry[] {
    if (this.origin + this.end < ARCHIVE_HEADER_BYTES) {
      throw new ShaderError({ code: "archive/damaged", message: "the Fossilize archive is cut short in its header" });
    }
    const entries = this.scan(true);
    if (this.search?.entry && this.search.end <= this.origin + this.end) entries.push(this.search.entry);
    if (this.hasModules || entries.length > 0) return entries;
    throw new ShaderError({
      code: NOT_SPIRV,
      message: "this Fossilize archive holds no SPIR-V",
      hint: "It may be a driver's disk cache, such as Mesa's, which holds compiled code.",
    });
  }

  private append(bytes: Uint8Array): void {
    const { window, start, end } = this;
    if (end + bytes.length > window.length) {
      const needed = end - start + bytes.length;
      if (needed * 2 > window.length) {
        this.window = new Uint8Array(needed * 2);
        this.window.set(window.subarray(start, end));
      } else {
        window.copyWithin(0, start, end);
      }
      this.origin += start;
      this.start = 0;
      this.end -= start;
    }
    this.window.set(bytes, this.end);
    this.end += bytes.length;
  }

  private scan(isWhole: boolean): ArchiveEntry[] {
    const entries: ArchiveEntry[] = [];
    if (this.origin + this.start === 0) {
      if (this.end < ARCHIVE_HEADER_BYTES) return entries;
      checkVersion(this.window[ARCHIVE_HEADER_BYTES - 1]);
      this.start = ARCHIVE_HEADER_BYTES;
    }
    while (this.end - this.start >= Header.Length) {
      if (this.search !== undefined) this.searchOn(this.search, entries);
      else if (!this.takeEntry(entries, isWhole)) break;
    }
    this.hasModules ||= entries.length > 0;
    return entries;
  }

  private searchOn({ entry, end }: Search, entries: ArchiveEntry[]): void {
    const found = this.findHeader(this.start, this.end);
    this.start = found < 0 ? this.end - Header.Length + 1 : found;
    if (found < 0) return;
    if (entry) entries.push(this.origin + found < end ? { ...entry, problem: WRONG_SIZE } : entry);
    this.search = undefined;
  }

  /** Returns false if it needs more bytes. */
  private takeEntry(entries: ArchiveEntry[], isWhole: boolean): boolean {
    const { start, origin } = this;
    if (!this.hasName(start)) {
      const entry = {
        ...this.entryAt(start, `byte-${origin + start}`),
        problem: entryDamage("it has no tag and hash"),
      };
      this.search = { entry, end: 0 };
      this.start++;
      return true;
    }
    const size = this.word(start + Header.StoredSize);
    const payload = start + Header.Length;
    const next = payload + size;
    const isModule = this.text(start, start + Header.Hash) === SHADER_MODULE_TAG;
    const isHeld = size <= (isModule ? MAX_ENTRY_BYTES : MAX_HELD_BYTES);
    if (isHeld && next + Header.Length > this.end && !isWhole) return false;

    const hash = isModule ? this.text(start + Header.Hash, start + Header.StoredSize).toLowerCase() : "";
    const entry = isModule && this.hashes.add(hash) ? this.entryAt(start, hash) : undefined;
    const isFollowed = next === this.end || (next + Header.Length <= this.end && this.hasName(next));
    if (!isHeld || next > this.end || (!isFollowed && this.findHeader(payload, next) >= 0)) {
      if (entry) entry.problem = isHeld ? WRONG_SIZE : entryTooLarge(size);
      this.search = { entry, end: origin + next };
      this.start = payload;
      return true;
    }
    this.start = next;
    if (entry === undefined) return true;
    entry.stored = this.window.slice(payload, next);
    entries.push(entry);
    // The size was too small, and what follows is the rest of this entry.
    if (!isFollowed && failsChecksum(entry)) this.search = { end: 0 };
    return true;
  }

  private entryAt(at: number, name: string): ArchiveEntry {
    const format = this.word(at + Header.Format);
    const checksum = this.word(at + Header.Checksum);
    return { name, format, checksum, decodedSize: this.word(at + Header.DecodedSize), stored: NOTHING };
  }

  /** The first header that starts before `to` and lies whole in the window, or -1. */
  private findHeader(from: number, to: number): number {
    const { window } = this;
    const last = Math.min(to - 1, this.end - Header.Length);
    for (let at = from; at <= last; at++) {
      let zeros = 0;
      while (zeros < LEADING_ZEROS && window[at + LEADING_ZEROS - 1 - zeros] === ZERO_DIGIT) zeros++;
      if (zeros < LEADING_ZEROS) {
        at += LEADING_ZEROS - 1 - zeros;
        continue;
      }
      const format = this.word(at + Header.Format);
      if ((format === EntryFormat.Raw || format === EntryFormat.Zlib) && this.hasName(at)) return at;
    }
    return -1;
  }

  private hasName(header: number): boolean {
    for (let at = header; at < header + Header.StoredSize; at++) if (!isHexDigit(this.window[at])) return false;
    return true;
  }

  private text(from: number, to: number): string {
    return Reflect.apply(String.fromCharCode, undefined, this.window.subarray(from, to));
  }

  private word(at: number): number {
    const { window } = this;
    return (window[at] | (window[at + 1] << 8) | (window[at + 2] << 16) | (window[at + 3] << 24)) >>> 0;
  }
}

function checkVersion(version: number): void {
  if (version === 5 || version === 6) return;
  const message = `this Fossilize archive has format version ${version}, and only 5 and 6 can be read`;
  throw new ShaderError({ code: "archive/version", message });
}
