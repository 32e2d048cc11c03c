// The types of a script in sections, which have GLSL's names.
import { readFormat } from "../buffers.ts";
import type { Statement } from "../statement.ts";
import { type Arrangement, type DataType, numericType, type Scalar } from "../values.ts";

const SCALARS = new Map([
  ["float", "f32"],
  ["double", "f64"],
  ["half", "f16"],
  ["int", "i32"],
  ["uint", "u32"],
  ["short", "i16"],
  ["ushort", "u16"],
  ["byte", "i8"],
  ["ubyte", "u8"],
  ["char", "i8"],
  ["", "f32"],
  ["d", "f64"],
  ["i", "i32"],
  ["u", "u32"],
]);
const KINDS = { f: "sfloat", i: "sint", u: "uint" } as const;

/** Of a name such as `int`, `uint8_t`, or the `i16` of `i16vec2`. */
function scalarOf(name: string): Scalar | undefined {
  const [, letter, bits] = /^(?:([fiu])(?:loat|nt|int)?)(8|16|32|64)(?:_t)?$/.exec(SCALARS.get(name) ?? name) ?? [];
  return bits && letter + bits !== "f8" ? { kind: KINDS[letter as "f"], bytes: Number(bits) / 8 } : undefined;
}

export function readType(statement: Statement, how: Arrangement): DataType {
  const [, prefix = statement.next, length, columns = "1", rows = length ?? columns] =
    /^(\w*?)(?:vec([2-4])|mat([2-4])(?:x([2-4]))?)$/.exec(statement.next) ?? [];
  const scalar = statement.isDone ? undefined : scalarOf(prefix);
  if (!scalar) throw statement.expected("a type such as float or ivec4");
  statement.word("");
  return numericType(scalar, Number(rows), Number(columns), how);
}

/** A column of vertex data: `LOCATION/FORMAT`, or `LOCATION/SCALAR/GLSL-TYPE`. */
export function readColumn(header: Statement): { location: number; type: DataType } {
  const [, location, name, shape] = /^(\d{1,2})\/(\w+)(?:\/(\w+))?$/.exec(header.next) ?? [];
  const scalar = shape === undefined ? undefined : scalarOf(name);
  if (!location || (shape && !scalar)) throw header.expected("a column such as 0/R32G32_SFLOAT");
  header.word("");
  const format = scalar && numericType(scalar, Number(/vec([2-4])$/.exec(shape)?.[1] ?? 1), 1).format;
  return { location: Number(location), type: readFormat(header, format ?? name) };
}
