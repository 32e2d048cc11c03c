import { utf8 } from "../../base/text.ts";
import { Bitstream, Entry } from "./bitstream.ts";
import { type Metadata, MetadataNode, type SourceLocation } from "./module.ts";
import type { Tables } from "./tables.ts";
import { TypeKind } from "./types.ts";

enum Code {
  OldString = 1,
  Value = 2,
  Node = 3,
  Name = 4,
  DistinctNode = 5,
  Kind = 6,
  Location = 7,
  OldNode = 8,
  NamedNode = 10,
  File = 16,
  Subprogram = 21,
  LexicalBlock = 22,
  LexicalBlockFile = 23,
  Strings = 35,
  GlobalAttachment = 36,
  IndexOffset = 38,
  Index = 39,
}

const DEBUG_NODE = new MetadataNode();
const STANDARD_LIBRARY = /\/include\/metal\//;
/** Damaged locations may go round in a circle. */
const DEEPEST_INLINING = 32;

/** A call that was inlined. `scope` and `inlinedAt` count from 1. */
interface CallSite {
  line: number;
  column: number;
  scope: number;
  inlinedAt: number;
}

/** A value as metadata, until the module's values are all known. */
class ValueReference {
  constructor(readonly id: number) {}
}

/** Metadata by number. Of debug information, only call sites and the way from a scope to its file's name are kept. */
export class MetadataTable {
  private readonly entries: (Metadata | ValueReference)[] = [];
  /** For a scope its file, and for a file its name; counted from 1. */
  private readonly links: number[] = [];
  private readonly callSites: (CallSite | undefined)[] = [];
  /** Each operand is a number counted from 1, or the complement of a value's number. */
  private readonly unresolved: [MetadataNode, number[]][] = [];
  private readonly names = new Map<string, number[]>();

  constructor(private readonly tables: Tables) {}

  get length(): number {
    return this.entries.length;
  }

  /** Forgets what a function added. */
  truncate(length: number): void {
    this.entries.length = length;
    this.links.length = length;
    if (this.callSites.length > length) this.callSites.length = length;
  }

  read(isLocal: boolean): void {
    const { stream } = this.tables;
    let name = "";
    stream.enter();
    for (let code = stream.nextRecord(); code !== Entry.End; code = stream.nextRecord()) {
      if (code === Code.Name) name = stream.text();
      else if (code === Code.NamedNode) this.names.set(name, this.fields());
      else this.readEntry(code, isLocal);
    }
  }

  /** The name of the file that a scope, counted from 1, is in; or "". */
  fileOf(scope: number): string {
    const name = this.entries[(this.links[(this.links[scope - 1] ?? 0) - 1] ?? 0) - 1];
    return typeof name === "string" ? name : "";
  }

  /** For code in `file`, if that is of the standard library: the nearest call around it that is not. */
  userCall(file: string, inlinedAt: number): SourceLocation | undefined {
    if (inlinedAt === 0 || !STANDARD_LIBRARY.test(file)) return undefined;
    let site = this.callSites[inlinedAt - 1];
    for (let depth = 0; site && depth < DEEPEST_INLINING; depth++, site = this.callSites[site.inlinedAt - 1]) {
      const caller = this.fileOf(site.scope);
      if (!STANDARD_LIBRARY.test(caller)) return { file: caller, line: site.line, column: site.column };
    }
    return undefined;
  }

  /** Joins up the nodes, and returns those with names. */
  finish(): Map<string, MetadataNode[]> {
    const { stream } = this.tables;
    for (const [node, ids] of this.unresolved) node.operands = ids.map((id) => this.operand(id));
    const named = new Map<string, MetadataNode[]>();
    for (const [name, ids] of this.names) {
      const nodes = ids.map((id) => {
        const node = this.entries[id];
        return node instanceof MetadataNode ? node : stream.damaged(`${name} lists something that is not a node`);
      });
      named.set(name, nodes);
    }
    return named;
  }

  private operand(id: number): Metadata {
    const { tables, entries } = this;
    if (id <= 0) return id === 0 ? undefined : tables.value(-1 - id);
    if (id > entries.length) tables.stream.damaged(`there is no metadata ${id - 1}`);
    const entry = entries[id - 1];
    return entry instanceof ValueReference ? tables.value(entry.id) : entry;
  }

  private fields(): number[] {
    const { stream } = this.tables;
    const fields: number[] = [];
    for (let i = 0; i < stream.length; i++) fields.push(stream.word(i));
    return fields;
  }

  private add(entry: Metadata | ValueReference, link = 0): void {
    this.entries.push(entry);
    this.links.push(link);
  }

  private addNode(ids: number[], link = 0): void {
    const node = new MetadataNode();
    this.unresolved.push([node, ids]);
    this.add(node, link);
  }

  private readEntry(code: Code, isLocal: boolean): void {
    const { stream } = this.tables;
    switch (code) {
      case Code.OldString:
        this.add(stream.text());
        return;
      case Code.Strings:
        this.readStrings();
        return;
      case Code.Value:
        this.add(new ValueReference(stream.word(1)));
        return;
      case Code.Node:
      case Code.DistinctNode:
        if (isLocal) this.add(DEBUG_NODE);
        else this.addNode(this.fields());
        return;
      case Code.OldNode:
        if (isLocal) this.add(DEBUG_NODE);
        else this.readOldNode();
        return;
      case Code.Location:
        this.callSites[this.entries.length] = {
          line: stream.optional(1),
          column: stream.optional(2),
          scope: stream.optional(3) + 1,
          inlinedAt: stream.optional(4),
        };
        this.add(DEBUG_NODE);
        return;
      case Code.File:
        this.add(DEBUG_NODE, stream.optional(1));
        return;
      case Code.Subprogram:
        this.add(DEBUG_NODE, stream.optional(4));
        return;
      case Code.LexicalBlock:
      case Code.LexicalBlockFile:
        this.add(DEBUG_NODE, stream.optional(2));
        return;
      case Code.Kind:
      case Code.GlobalAttachment:
      case Code.IndexOffset:
      case Code.Index:
        return;
      default:
        this.add(DEBUG_NODE);
    }
  }

  /** Pairs of a type and a number. As a scope it starts with a tag and its file; as a file, with its name. */
  private readOldNode(): void {
    const { tables } = this;
    const ids: number[] = [];
    for (let i = 0; i < tables.stream.length; i += 2) {
      const { kind } = tables.typeAt(i);
      const id = tables.stream.word(i + 1);
      ids.push(kind === TypeKind.Void ? 0 : kind === TypeKind.Other ? id + 1 : -1 - id);
    }
    this.addNode(ids, (ids[0] > 0 ? ids[0] : ids[1]) ?? 0);
  }

  /** A bitstream of lengths, and then the characters. */
  private readStrings(): void {
    const { stream } = this.tables;
    const start = stream.word(1);
    stream.count(stream.word(0));
    const lengths = new Bitstream(stream.blob.subarray(0, start));
    const bytes = stream.blob.subarray(start);
    const whole = utf8(bytes);
    const isOneToOne = whole.length === bytes.length;
    for (let i = stream.word(0), at = 0; i > 0; i--) {
      const end = at + lengths.variable(6);
      if (end > bytes.length) stream.damaged("a string ends outside its table");
      this.add(isOneToOne ? whole.slice(at, end) : utf8(bytes.subarray(at, end)));
      at = end;
    }
  }
}
