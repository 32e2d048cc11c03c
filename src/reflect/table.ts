/** A reflection as tables for people. */
import { oneLine } from "../base/errors.ts";
import type { Block, DataType, EntryPointReflection, Member, Qualifiers, Use, Variable } from "./reflection.ts";

type Row = (string | number | undefined)[];

export interface Table {
  title: string;
  header: Row;
  rows: Row[];
}

/** A longer cell pushes the rest of its own row along, and widens no other. */
const MAX_COLUMN = 60;

function table(title: string, header: Row, rows: Row[]): Table {
  return { title, header, rows };
}

function printTable({ title, header, rows }: Table): string {
  const cells = [header, ...rows].map((row) => row.map((cell) => oneLine(String(cell ?? ""))));
  const widths = header.map((_, column) =>
    cells.reduce((most, row) => Math.max(most, Math.min(row[column].length, MAX_COLUMN)), 0),
  );
  const lines = cells.map((row) =>
    `    ${row.map((cell, column) => cell.padEnd(widths[column])).join("  ")}`.trimEnd(),
  );
  return `\n  ${title}\n${lines.join("\n")}\n`;
}

function useOf(use: Use): string {
  const accesses = (["read", "written", "atomic"] as const).filter((access) => use[access]);
  return accesses.join(", ") || (use.used ? "used" : "unused");
}

const typeName = ({ name }: DataType): string => (/^[^[*]/.test(name) ? name : `struct${name}`);

function notesOf(qualifiers: Qualifiers, type: DataType): string {
  const { component, index, inputAttachmentIndex, matrixStride, flags = [] } = qualifiers;
  const format = type.image?.format === "Unknown" ? undefined : type.image?.format;
  const numbered = {
    component,
    index,
    attachment: inputAttachmentIndex,
    stride: type.stride,
    "matrix stride": matrixStride,
    format,
  };
  const notes = Object.entries(numbered).flatMap(([name, value]) => (value === undefined ? [] : `${name} ${value}`));
  return [...notes, ...flags].join(", ");
}

/** A row for each member at any depth. `rowOf` gets its name, indented. */
function memberRows(type: DataType, indent: string, rowOf: (name: string, member: Member) => Row): Row[] {
  if (type.element) return memberRows(type.element, indent, rowOf);
  return (type.members ?? []).flatMap((member, index) => [
    rowOf(indent + (member.name || `member ${index}`), member),
    ...memberRows(member.type, `${indent}  `, rowOf),
  ]);
}

function layout(title: string, type: DataType): Table {
  const rows = memberRows(type, "", (name, member) => [
    member.offset,
    member.size,
    name,
    typeName(member.type),
    notesOf(member, member.type),
  ]);
  return table(oneLine(title), ["offset", "size", "name", "type", "notes"], rows);
}

function blockTitle({ name, type, size }: Block): string {
  return `${[type.name, name].filter(Boolean).join(" ") || "a block"}${size === undefined ? "" : `, ${size} bytes`}`;
}

function interfaceTable(title: string, variables: Variable[]): Table {
  const rowOf = (name: string, each: Member, use = ""): Row => [
    each.builtIn ?? each.location,
    name,
    typeName(each.type),
    use,
    notesOf(each, each.type),
  ];
  const rows = [...variables]
    .sort((a, b) => (a.location ?? 2 ** 32) - (b.location ?? 2 ** 32))
    .flatMap((each) => [rowOf(each.name, each, useOf(each)), ...memberRows(each.type, "  ", rowOf)]);
  return table(title, ["location", "name", "type", "use", "notes"], rows);
}

export function headingOf({ stage, name, workgroupSize }: EntryPointReflection): string {
  const size = workgroupSize ? `, workgroup size ${workgroupSize.join(" x ")}` : "";
  return `${stage} entry point ${oneLine(JSON.stringify(name))}${size}`;
}

export function reflectionTable(entry: EntryPointReflection): string {
  return `${headingOf(entry)}\n${reflectionTables(entry).map(printTable).join("")}`;
}

/** Those that have rows. */
export function reflectionTables(entry: EntryPointReflection): Table[] {
  const { bindings } = entry;
  const bindingRows = bindings.map((each) => [
    each.set,
    each.binding,
    each.descriptorType,
    each.count || "any",
    each.name,
    typeName(each.type),
    useOf(each),
    notesOf(each, each.type),
  ]);
  const constantRows = entry.specializationConstants.map((each) => [
    each.id,
    each.name,
    each.type,
    `${each.default}`,
    `${each.value}`,
  ]);
  const metalRows = (entry.metal?.inputs ?? []).map((each) => [
    each.kind,
    each.index,
    each.name,
    each.type,
    each.set,
    each.binding,
  ]);
  return [
    table("Metal arguments", ["kind", "index", "name", "type", "set", "binding"], metalRows),
    table("Bindings", ["set", "binding", "descriptor", "count", "name", "type", "use", "notes"], bindingRows),
    ...bindings.map((each) => layout(`Set ${each.set}, binding ${each.binding}: ${blockTitle(each)}`, each.type)),
    ...entry.pushConstants.map((each) => layout(`Push constants: ${blockTitle(each)}, ${useOf(each)}`, each.type)),
    ...entry.addressedTypes.map((type) => layout(`At a device address: ${typeName(type)}`, type)),
    interfaceTable("Inputs", entry.inputs),
    interfaceTable("Outputs", entry.outputs),
    table("Specialization constants", ["id", "name", "type", "default", "value"], constantRows),
  ].filter(({ rows }) => rows.length > 0);
}
