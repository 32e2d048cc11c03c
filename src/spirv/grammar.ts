/** Names and operands from Khronos' grammar. Each table is parsed on first use, so a plain compile parses none. */
import { type EnumKindName, EXTENDED_SETS, INSTRUCTIONS, KINDS, type KindSource } from "./tables.generated.ts";

export enum OperandKind {
  ResultType,
  Result,
  Id,
  Integer,
  String,
  Float,
  /** A number of the instruction's result type. */
  TypedNumber,
  /** A number of the type of OpSwitch's selector. */
  CaseNumber,
  ExtendedInstruction,
  /** The operation of an OpSpecConstantOp. */
  Opcode,
  Value,
  Mask,
}

export interface Operand {
  readonly kind: OperandKind;
  /** The enumerants of a Value or a Mask. */
  readonly table: Table | undefined;
  readonly optional: boolean;
  readonly repeats: boolean;
  /** The second half of a pair. */
  readonly partner: Operand | undefined;
}

/** An instruction or an enumerant, and the operands that follow it. */
export interface Row {
  readonly value: number;
  readonly name: string;
  readonly operands: readonly Operand[];
}

const KIND_LETTERS: Record<string, OperandKind> = {
  t: OperandKind.ResultType,
  r: OperandKind.Result,
  i: OperandKind.Id,
  n: OperandKind.Integer,
  s: OperandKind.String,
  f: OperandKind.Float,
  c: OperandKind.TypedNumber,
  w: OperandKind.CaseNumber,
  e: OperandKind.ExtendedInstruction,
  o: OperandKind.Opcode,
};

/** The instructions of a set, or the enumerants of an operand kind. */
export class Table {
  readonly name: string;
  private readonly source: string;
  private readonly ownKinds: Record<string, KindSource>;
  private readonly values = new Map<number, Row>();
  /** The low values again, which are met most and found faster here. */
  private small: (Row | undefined)[] = [];
  private readonly names = new Map<string, Row>();

  constructor(name: string, source: string, ownKinds: Record<string, KindSource>) {
    this.name = name;
    this.source = source;
    this.ownKinds = ownKinds;
  }

  byValue(value: number): Row | undefined {
    if (this.values.size === 0) this.parse();
    return value < this.small.length ? this.small[value] : this.values.get(value);
  }

  /** Core instructions go by their names without `Op`. Aliases are found too. */
  byName(name: string): Row | undefined {
    if (this.values.size === 0) this.parse();
    return this.names.get(name);
  }

  private parse(): void {
    const operandLists = new Map<string, Operand[]>();
    for (const [, value, spellings, kinds] of this.source.matchAll(/^(\d+) (\S+) ?(.*)$/gm)) {
      let operands = operandLists.get(kinds);
      if (operands === undefined) {
        operands = kinds === "" ? [] : kinds.split(" ").map((kind) => parseOperand(kind, this.ownKinds));
        operandLists.set(kinds, operands);
      }
      const names = spellings.split("|");
      const row: Row = { value: Number(value), name: names[0], operands };
      if (!this.values.has(row.value)) this.values.set(row.value, row);
      for (const name of names) this.names.set(name, row);
    }
    this.small = Array.from({ length: Math.min(this.values.size * 2, 512) }, (_, value) => this.values.get(value));
  }
}

const tables = new Map<string | KindSource, Table>();

function cachedTable(key: string | KindSource, name: string, rows: string, kinds: Record<string, KindSource>): Table {
  let table = tables.get(key);
  if (table === undefined) {
    table = new Table(name, rows, kinds);
    tables.set(key, table);
  }
  return table;
}

function parseOperand(spelling: string, ownKinds: Record<string, KindSource>): Operand {
  const repeats = spelling.endsWith("*");
  const optional = repeats || spelling.endsWith("?");
  const name = optional ? spelling.slice(0, -1) : spelling;
  const source: KindSource | undefined = ownKinds[name] ?? KINDS[name];
  if (source !== undefined) {
    const kind = source[0] ? OperandKind.Mask : OperandKind.Value;
    return { kind, table: cachedTable(source, name, source[1], ownKinds), optional, repeats, partner: undefined };
  }
  const partner = name.length > 1 ? parseOperand(name[1], ownKinds) : undefined;
  return { kind: KIND_LETTERS[name[0]], table: undefined, optional, repeats, partner };
}

export function coreInstructions(): Table {
  return cachedTable("", "SPIR-V", INSTRUCTIONS, KINDS);
}

/** The instructions of the set that OpExtInstImport names, if the grammar has it. */
export function extendedInstructions(importName: string): Table | undefined {
  const key = Object.keys(EXTENDED_SETS).find((name) =>
    name.endsWith(".") ? importName.startsWith(name) : importName === name,
  );
  return key === undefined ? undefined : cachedTable(key, key.replace(/\.$/, ""), ...EXTENDED_SETS[key]);
}

/** Whether the instructions of the set that OpExtInstImport names only describe the shader, and can be left out. */
export function isNonSemanticSet(importName: string): boolean {
  return importName.startsWith("NonSemantic.") || importName === "DebugInfo" || importName === "OpenCL.DebugInfo.100";
}

export function enumerants(kind: EnumKindName): Table {
  return cachedTable(KINDS[kind], kind, KINDS[kind][1], KINDS);
}

/** Such as `OpLoad`, or `opcode 9999`. */
export function opcodeName(opcode: number): string {
  const row = coreInstructions().byValue(opcode);
  return row ? `Op${row.name}` : `opcode ${opcode}`;
}

/** Such as `Uniform`, or the bare number when the grammar lacks it. For a mask, give one bit. */
export function enumerantName(kind: EnumKindName, value: number): string {
  return enumerants(kind).byValue(value)?.name ?? String(value);
}

/** Such as `FMix`, or `instruction 99`. */
export function extendedInstructionName(importName: string, instruction: number): string {
  return extendedInstructions(importName)?.byValue(instruction)?.name ?? `instruction ${instruction}`;
}
