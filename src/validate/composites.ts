/** Building composites and taking them apart. Where a rule takes `start`, that is the word of the first operand. */
import { Capability, Op } from "../spirv/enums.generated.ts";
import type { Rules, Validation } from "./context.ts";
import { countsAgree, describeType, needType } from "./expectations.ts";
import { Holds, Is } from "./traits.ts";

const MAX_INDEXES = 255;

/** The type of a composite's part. Only a struct needs the index. */
export function partOf(v: Validation, type: number, index: number): number {
  return v.field(type, v.is[type] & Is.Struct ? 2 + index : 2);
}

export function checkWide(v: Validation): void {
  v.need((v.holds[v.word(1)] & Holds.Narrow) === 0, "the capabilities allow 8-bit and 16-bit types in storage only");
}

/** One operand for each part. */
export function checkConstituents(v: Validation): void {
  const type = v.word(1);
  const is = v.is[type];
  v.need(is & Is.Composite & ~Is.RuntimeArray, "the result must be a composite");
  const given = v.length - 3;
  const wanted = is & Is.CooperativeMatrix ? 1 : v.counts[type];
  if (given !== wanted && (wanted !== 0 || is & Is.Struct))
    v.reject(`the type has ${wanted} parts, and ${given} are given`);
  for (let i = 0; i < given; i++) {
    if (v.typeAt(3 + i) !== partOf(v, type, i)) needType(v, `part ${i}`, v.typeAt(3 + i), partOf(v, type, i));
  }
}

function checkConstruct(v: Validation): void {
  const type = v.word(1);
  if (v.is[type] & Is.Vector) {
    v.need(
      v.length > 4 || v.is[type] & Is.CooperativeVector || v.has(Capability.LongVectorEXT),
      "a vector is built from at least two operands",
    );
    let total = 0;
    let sized = v.counts[type] !== 0;
    for (let index = 3; index < v.length; index++) {
      const part = v.typeAt(index);
      if ((v.is[part] & (Is.Scalar | Is.Vector)) === 0 || v.scalars[part] !== v.scalars[type]) {
        v.reject(`${v.name(v.word(index))} must be ${describeType(v, v.scalars[type])}, or a vector of that`);
      }
      total += v.counts[part];
      sized &&= v.counts[part] !== 0;
    }
    if (sized && total !== v.counts[type])
      v.reject(`the vector has ${v.counts[type]} components, and ${total} are given`);
  } else checkConstituents(v);
  checkWide(v);
}

export function checkReplicate(v: Validation): void {
  const type = v.word(1);
  if (v.op(type) === Op.TypeTensorARM) return;
  v.need(v.is[type] & Is.Composite, "the result must be a composite");
  const parts = v.is[type] & Is.Struct ? v.counts[type] : 1;
  for (let i = 0; i < parts; i++) needType(v, "the value", v.typeAt(3), partOf(v, type, i));
}

/** The type that the literal indexes from word `first` pick out. */
function indexedType(v: Validation, composite: number, first: number): number {
  v.need(v.length > first && v.length - first <= MAX_INDEXES, "there must be from 1 to 255 indexes");
  let type = composite;
  for (let at = first; at < v.length; at++) {
    const index = v.word(at);
    if ((v.is[type] & Is.Composite) === 0) v.reject(`${describeType(v, type)} has no parts to index`);
    if (index >= v.counts[type] && (v.counts[type] !== 0 || v.is[type] & Is.Struct)) {
      v.reject(`index ${index} is outside ${describeType(v, type)}, which has ${v.counts[type]} parts`);
    }
    type = partOf(v, type, index);
  }
  return type;
}

export function checkExtract(v: Validation, start = 3): void {
  needType(v, "the result", v.word(1), indexedType(v, v.typeAt(start), start + 1));
}

export function checkInsert(v: Validation, start = 3): void {
  needType(v, "the result", v.word(1), v.typeAt(start + 1));
  needType(v, "the object", v.typeAt(start), indexedType(v, v.word(1), start + 2));
}

export function checkShuffle(v: Validation, start = 3): void {
  const type = v.word(1);
  const first = v.typeAt(start);
  const second = v.typeAt(start + 1);
  v.need(
    v.scalars[first] === v.scalars[type] && v.scalars[second] === v.scalars[type],
    "both vectors must have the result's component type",
  );
  v.need(
    countsAgree(v.length - start - 2, v.counts[type]) && v.length > start + 2,
    "there must be one index for each component of the result",
  );
  const total = v.counts[first] && v.counts[second] ? v.counts[first] + v.counts[second] : 0xffffffff;
  for (let at = start + 2; at < v.length; at++) {
    if (v.word(at) >= total && v.word(at) !== 0xffffffff)
      v.reject(`index ${v.word(at)} is outside the ${total} components`);
  }
}

/** Whether two types differ only in decorations. `alike` may ask more of each pair of structs. */
export function logicallyMatch(
  v: Validation,
  first: number,
  second: number,
  alike?: (a: number, b: number) => boolean,
): boolean {
  const pending = [first, second];
  const seen = new Set<number>();
  for (let i = 0; i < pending.length; i += 2) {
    const a = pending[i];
    const b = pending[i + 1];
    if (a === b || seen.has(a * v.module.bound + b)) continue;
    seen.add(a * v.module.bound + b);
    if (v.is[a] !== v.is[b] || v.counts[a] !== v.counts[b]) return false;
    if (v.is[a] & Is.Array && v.field(a, 3) === v.field(b, 3)) pending.push(v.field(a, 2), v.field(b, 2));
    else if (v.is[a] & Is.Struct && (alike?.(a, b) ?? true)) {
      for (let member = 0; member < v.counts[a]; member++) pending.push(partOf(v, a, member), partOf(v, b, member));
    } else return false;
  }
  return true;
}

function checkCopyLogical(v: Validation): void {
  v.need(v.word(1) !== v.typeAt(3), "the result type must differ from the operand's");
  v.need(logicallyMatch(v, v.word(1), v.typeAt(3)), "the two types must have the same arrays, structs and leaves");
}

export function compositeRules(): Rules {
  return [
    [[Op.CompositeConstruct], checkConstruct],
    [[Op.CompositeConstructReplicateEXT], checkReplicate],
    [[Op.CompositeExtract], checkExtract],
    [[Op.CompositeInsert], checkInsert],
    [[Op.VectorShuffle], checkShuffle],
    [[Op.VectorExtractDynamic], (v) => needType(v, "the result", v.word(1), v.scalars[v.typeAt(3)])],
    [[Op.CopyObject], (v) => v.need(v.op(v.word(1)) !== Op.TypeVoid, "a value cannot be void")],
    [[Op.CopyLogical], checkCopyLogical],
    [[Op.AbortKHR], (v) => v.need(logicallyMatch(v, v.word(1), v.typeAt(2)), "the message does not match its type")],
  ];
}
