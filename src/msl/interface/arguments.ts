/** Declares the resources: as parameters, or as members of argument buffers that the entry function then names. */
import { IMPLICIT_BUFFERS } from "../program.ts";
import { ACCELERATION_STRUCTURE } from "../rays.ts";
import type { Entry } from "./entry.ts";
import { type Argument, ambientType, type Resource, rowsOf } from "./resources.ts";
import type { Assignment } from "./slots.ts";

const MAX_LISTED = 4096;

export interface ArgumentText {
  structs: string;
  parameters: string[];
  prologue: string;
}

type Member = [id: number, text: string];

export function declareArguments(
  entry: Entry,
  assignment: Assignment,
  aliases: ReadonlyMap<Resource, Resource>,
): ArgumentText {
  const text: ArgumentText = { structs: "", parameters: [], prologue: "" };
  for (const { set, buffer } of assignment.argumentBuffers) {
    text.structs += `struct spvDescriptorSetBuffer${set} {\n${membersOf(entry, set, aliases)}};\n\n`;
    text.parameters.push(`constant spvDescriptorSetBuffer${set}& spvDescriptorSet${set} [[buffer(${buffer})]]`);
  }
  for (const resource of entry.resources) {
    const { record, size, swizzle, isArray } = resource;
    const holder = aliases.get(resource);
    entry.cx.seek(resource.at);
    for (const argument of resource.arguments) {
      if (holder) text.prologue += declareAlias(entry, resource, argument, holder);
      else if (resource.inArgumentBuffer) text.prologue += nameMember(entry, resource, argument);
      else declareParameter(entry, resource, argument, text);
    }
    const address = isArray ? "&" : "";
    if (size)
      text.prologue += `    ${size.type} ${size.name} = ${address}${entry.implicit("bufferSizes")}[${record.sizeIndex}];\n`;
    if (swizzle)
      text.prologue += `    ${swizzle.type} ${swizzle.name} = ${address}${entry.implicit("swizzles")}[${record.swizzleIndex}];\n`;
  }
  for (const buffer of IMPLICIT_BUFFERS) {
    const index = assignment.implicitBuffers[buffer];
    if (index !== undefined) text.parameters.push(`constant uint* ${entry.implicit(buffer)} [[buffer(${index})]]`);
  }
  return text;
}

/** A raster order group stands for the fragment interlock, around the whole of each access. */
function orderOf({ modes }: Entry, { record }: Resource): string {
  return modes.interlocks && record.type.startsWith("storage") ? ", raster_order_group(0)" : "";
}

function declareParameter(entry: Entry, resource: Resource, argument: Argument, text: ArgumentText): void {
  const { kind, name, type } = argument;
  const { count } = resource.record;
  const index = resource.record[kind] as number;
  const order = orderOf(entry, resource);
  if (!resource.isArray || kind !== "buffer") {
    const declared = resource.isArray ? `array<${type}, ${count}>` : ambientType(resource, argument);
    text.parameters.push(`${declared} ${name} [[${kind}(${index})${order}]]`);
    return;
  }
  text.prologue += declareList(entry, resource, argument, (i) => {
    const element = entry.cx.names.global(`${name}_${i}`, "_");
    text.parameters.push(`${type}* ${element} [[buffer(${index + i})${order}]]`);
    return element;
  });
}

/** Names a buffer, or an array of them, whose pointers `pointerAt` gives. */
function declareList(entry: Entry, resource: Resource, argument: Argument, pointerAt: (i: number) => string): string {
  const { name, type, isPointer } = argument;
  const { count } = resource.record;
  if (!resource.isArray)
    return `    ${ambientType(resource, argument)} ${name} = ${isPointer ? "" : "*"}${pointerAt(0)};\n`;
  if (count > MAX_LISTED) entry.cx.fail("limit/descriptors", `an array has more than ${MAX_LISTED} dynamic buffers`);
  return `    ${type}* const ${name}[] = {${Array.from({ length: count }, (_, i) => pointerAt(i)).join(", ")}};\n`;
}

function nameMember(entry: Entry, resource: Resource, argument: Argument): string {
  const { kind, name, type } = argument;
  const { set, dynamicOffsetIndex } = resource.record;
  const member = `spvDescriptorSet${set}.${name}`;
  if (kind !== "buffer" || type === ACCELERATION_STRUCTURE || (resource.isArray && dynamicOffsetIndex === undefined)) {
    return `    ${ambientType(resource, argument)} ${name} = ${member};\n`;
  }
  if (dynamicOffsetIndex === undefined) return declareList(entry, resource, argument, () => member);
  const bytes = type.replace(/\w+$/, "char*");
  return declareList(entry, resource, argument, (i) => {
    const start = `(${bytes})${member}${resource.isArray ? `[${i}]` : ""}`;
    return `(${type}*)(${start} + ${entry.implicit("dynamicOffsets")}[${dynamicOffsetIndex + i}])`;
  });
}

function declareAlias(entry: Entry, resource: Resource, argument: Argument, { record }: Resource): string {
  if (!resource.isArray) return declareList(entry, resource, argument, () => `(${argument.type}*)&${record.name}`);
  const type = ambientType(resource, argument);
  return `    ${type} ${argument.name} = (${type})${record.name};\n`;
}

function membersOf(entry: Entry, set: number, aliases: ReadonlyMap<Resource, Resource>): string {
  const members: Member[] = [];
  const add = (
    { kind, type, name }: Omit<Argument, "isPointer">,
    id: number,
    count: number,
    isArray: boolean,
    order = "",
  ): void => {
    const attribute = `[[id(${id})${order}]]`;
    if (kind === "buffer" && type !== ACCELERATION_STRUCTURE)
      members.push([id, `${type}* ${name} ${attribute}${isArray ? ` [${count}]` : ""}`]);
    else members.push([id, `${isArray ? `array<${type}, ${count}>` : type} ${name} ${attribute}`]);
  };
  const lengths = new Map<number, number>();
  for (const resource of entry.resources) {
    const { record, isArray } = resource;
    if (record.set !== set || aliases.has(resource)) continue;
    for (const argument of resource.arguments) {
      add(argument, record[argument.kind] as number, record.count, isArray, orderOf(entry, resource));
      lengths.set(record[argument.kind] as number, record.count);
    }
  }
  for (const row of entry.options.padArgumentBuffers ? rowsOf(entry, set) : []) {
    for (const [kind, type] of PADDING) {
      const first = row[kind];
      if (first === undefined) continue;
      const declared = lengths.get(first) ?? 0;
      const count = (row.count ?? 1) - declared;
      if (count > 0) add({ kind, type, name: `spvPad${first + declared}` }, first + declared, count, count > 1);
      lengths.set(first, declared + Math.max(count, 0));
    }
  }
  return members
    .sort((a, b) => a[0] - b[0])
    .map(([, text]) => `    ${text};\n`)
    .join("");
}

const PADDING = [
  ["buffer", "constant uint"],
  ["texture", "texture2d<float>"],
  ["sampler", "sampler"],
] as const;
