/** Fills a `Program` from its module, and refuses what the passes could not safely work on. */
import { NONE, type Value } from "../../ir/code.ts";
import { resultPosition } from "../../spirv/binary.ts";
import { Section, sectionOf } from "../../spirv/edit/sections.ts";
import { Op, StorageClass } from "../../spirv/enums.generated.ts";
import { senselessSize } from "../../spirv/type-sizes.ts";
import { Func } from "./blocks.ts";
import { highBits, isConstant } from "./constants.ts";
import { Decoder } from "./decode.ts";
import { type Program, Trait, VERBATIM } from "./program.ts";
import { FunctionReader, isStripped, readMarker } from "./read-function.ts";
import { readPreamble } from "./read-preamble.ts";
import { specialize } from "./specialize.ts";

export function readProgram(p: Program): void {
  const { words } = p;
  const decoder = new Decoder(p);
  readPreamble(p, decoder);
  let at = p.globalsStart;
  // All opaque words must be known first, since one may pin an id that comes before it.
  const globals: number[] = [];
  while (at < words.length) {
    if ((words[at] & 0xffff) === Op.Function) at = surveyFunction(p, decoder, at);
    else {
      if (!decoder.decode(at)) decoder.pinWords(at);
      else keepTypeParameters(p, decoder, words[at] & 0xffff);
      globals.push(at);
      at += words[at] >>> 16;
    }
  }
  if (p.hasOpaque && words !== p.module.originalWords) {
    p.fail("unsupported/sparse-ids", "a module with words outside the grammar must have an id bound near its size", 0);
  }
  const functions = [...p.functions.values()];
  for (const fn of functions) fn.isOpaque ||= definesPinned(p, fn);
  for (const fn of functions) if (fn.isOpaque) pinFunction(p, decoder, fn);
  refuseLocalOperands(p, decoder, globals);
  const reader = new FunctionReader(p, decoder);
  let next = 0;
  for (const global of globals) {
    // Lines between functions belong to the function that follows.
    for (; next < functions.length && functions[next].start < global; next++) reader.read(functions[next]);
    readGlobal(p, decoder, global);
  }
  for (; next < functions.length; next++) reader.read(functions[next]);
  p.origin = p.location = 0;
}

/** spirv-val lets a module's debug instruction name a value inside a function, which rewriting the function would lose. */
function refuseLocalOperands(p: Program, decoder: Decoder, globals: readonly number[]): void {
  const { words, module } = p;
  const late = new Set(globals.filter((at) => at > module.firstFunction));
  for (const at of globals) {
    const opcode: Op = words[at] & 0xffff;
    if ((opcode !== Op.ExtInst && opcode !== Op.ExtInstWithForwardRefsKHR) || isStripped(p, at) || !decoder.decode(at))
      continue;
    for (let i = 0; i < decoder.count; i++) {
      const id = decoder.operands[i];
      if (
        id > 0 &&
        module.definitions[id] > module.firstFunction &&
        !p.functions.has(id) &&
        !late.has(module.definitions[id]) &&
        !p.has(id, Trait.Pinned)
      )
        p.fail("invalid/id", `%${module.originalId(id)} is defined inside a function, and used outside it`, at);
    }
  }
}

/** Merging equal constants could make two such types equal, and SPIR-V allows each only once. */
function keepTypeParameters(p: Program, { operands, count }: Decoder, opcode: Op): void {
  if (opcode <= Op.TypeForwardPointer || resultPosition(opcode) !== 1) return;
  for (let i = 0; i < count; i++) if (operands[i] > 0) p.traits[operands[i]] |= Trait.Kept;
}

/** Returns the offset past the function. */
function surveyFunction(p: Program, decoder: Decoder, start: number): number {
  const { words } = p;
  let isOpaque = false;
  let at = start;
  for (; (words[at] & 0xffff) !== Op.FunctionEnd; at += words[at] >>> 16) {
    p.instructionCount++;
    if (decoder.decode(at)) continue;
    decoder.pinWords(at);
    isOpaque = true;
  }
  const fn = new Func(words[start + 2], start, at + (words[at] >>> 16));
  fn.isOpaque = isOpaque;
  fn.isEntryPoint = p.has(fn.id, Trait.Kept);
  p.functions.set(fn.id, fn);
  p.code.define(fn.id, Op.Function, NONE, 0, p.code.flags(fn.id), start, 0);
  return fn.end;
}

function definesPinned(p: Program, fn: Func): boolean {
  const { words } = p;
  for (let at = fn.start + (words[fn.start] >>> 16); at < fn.end; at += words[at] >>> 16) {
    const position = resultPosition(words[at] & 0xffff);
    if (position !== 0 && p.has(words[at + position], Trait.Pinned)) return true;
  }
  return false;
}

function pinFunction(p: Program, decoder: Decoder, fn: Func): void {
  const { words, traits } = p;
  for (let at = fn.start; at < fn.end; at += words[at] >>> 16) {
    if (isStripped(p, at)) continue;
    for (let i = resultPosition(words[at] & 0xffff); i > 0; i--) traits[decoder.id(words[at + i], at)] |= Trait.Pinned;
    if (!decoder.decode(at)) continue;
    for (let i = 0; i < decoder.count; i++) if (decoder.operands[i] > 0) traits[decoder.operands[i]] |= Trait.Pinned;
  }
}

function readGlobal(p: Program, decoder: Decoder, at: number): void {
  const { code, words, traits } = p;
  const opcode: Op = words[at] & 0xffff;
  p.instructionCount++;
  p.origin = at;
  if (opcode === Op.Nop || isStripped(p, at)) return;
  if (!decoder.decode(at)) {
    const position = resultPosition(opcode);
    const row = position === 0 ? p.start(VERBATIM, NONE) : words[at + position];
    code.define(row, VERBATIM, NONE, 0, 0, at, 0);
    if (position !== 0) traits[row] |= Trait.Inherited;
    p.globals.push(row);
    return;
  }
  if (readMarker(p, decoder, at)) return;
  const isExtended = opcode === Op.ExtInst || opcode === Op.ExtInstWithForwardRefsKHR;
  if (sectionOf(opcode) !== Section.Globals || (at > p.module.firstFunction && !isExtended)) {
    p.fail("invalid/layout", "the instruction is out of its place in the module", at);
  }
  const problem = senselessSize(words, at);
  if (problem !== undefined) p.fail("invalid/type", problem, at);
  const row = decoder.row(at, 0);
  if (opcode === Op.TypeForwardPointer) {
    const pointer = code.operand(row, 0);
    traits[pointer] |= Trait.NoNull;
    if (code.opcode(pointer) === Op.Nop) code.setOpcode(pointer, Op.TypeForwardPointer);
  } else resolveOperands(p, row, isExtended);
  if (opcode === Op.Constant || opcode === Op.SpecConstant) {
    code.setImmediate(row, words[at + 3]);
    p.setOperands(row, decoder.count > 1 ? [decoder.operands[1]] : []);
  } else if (opcode === Op.ConstantTrue || opcode === Op.SpecConstantTrue) code.setImmediate(row, 1);
  if (opcode === Op.TypeArray || opcode === Op.TypeVectorIdEXT) checkLength(p, code.operand(row, 1));
  if (resultPosition(opcode) === 1) traits[row] |= typeTraits(p, row);
  const equal = opcode >= Op.SpecConstantTrue && opcode <= Op.SpecConstantOp ? specialize(p, row) : row;
  if (equal !== row) p.setLink(row, equal);
  else if (!mergeWithEqual(p, row)) p.globals.push(row);
}

/** A length that was a specialization constant is only now known. */
function checkLength(p: Program, length: Value): void {
  const { code } = p;
  if (!isConstant(p, length) || highBits(p, length) !== 0) return;
  const isSigned = code.operand(code.type(length), 1) !== ~0 && code.operandCount(length) === 0;
  const value = isSigned ? code.immediate(length) : code.immediate(length) >>> 0;
  if (value < 1) p.fail("invalid/array-length", `the length would be ${value}`);
}

/** Demanding that operands come first is what keeps types and constants free of cycles. */
function resolveOperands(p: Program, row: Value, mayReferForward: boolean): void {
  const { code } = p;
  for (let i = -1; i < code.operandCount(row); i++) {
    const operand = i < 0 ? code.type(row) : code.operand(row, i);
    if (operand <= 0) continue;
    const definition = p.module.definitions[operand];
    const isEarlier = definition !== 0 && definition < code.origin(row) && p.isGlobal(operand);
    const isDeclared = code.opcode(operand) === Op.TypeForwardPointer || (mayReferForward && definition !== 0);
    if (!isEarlier && !isDeclared && !(definition === 0 && p.has(operand, Trait.Pinned))) {
      p.fail("invalid/id", `%${p.module.originalId(operand)} is not defined before this use`);
    }
    if (i >= 0 && p.link(operand) !== NONE) code.setOperand(row, i, p.link(operand));
    else if (!isEarlier && mayReferForward && code.opcode(operand) !== Op.Function) p.traits[operand] |= Trait.Kept;
  }
}

/** Notes the row for later lookups. Returns true if an earlier constant takes its place. */
function mergeWithEqual(p: Program, row: Value): boolean {
  const opcode = p.code.opcode(row);
  const isValue = isConstant(p, row) || opcode === Op.Undef;
  if (
    !isValue &&
    opcode !== Op.TypeBool &&
    opcode !== Op.TypeInt &&
    opcode !== Op.TypeVector &&
    opcode !== Op.TypePointer
  )
    return false;
  // A type that may be declared only once must be found whatever its decorations.
  if (!isValue && opcode !== Op.TypePointer) p.code.setFlags(row, 0);
  const equal = p.intern(row);
  if (equal === row || !isValue || p.has(row, Trait.Pinned | Trait.Kept) || !p.passes.has("numbering")) return false;
  p.setLink(row, equal);
  return true;
}

function typeTraits(p: Program, type: Value): number {
  const { code, traits } = p;
  const of = (index: number): number => {
    const part = code.operand(type, index);
    const isOpaque = p.module.definitions[part] === 0;
    return isOpaque ? Trait.Inherited : traits[part] & Trait.Inherited;
  };
  switch (code.opcode(type)) {
    case Op.TypeBool:
    case Op.TypeInt:
    case Op.TypeFloat:
    case Op.TypeMatrix:
    case Op.TypeCooperativeMatrixKHR:
    case Op.TypeCooperativeMatrixNV:
    case Op.TypeVectorIdEXT:
      return 0;
    case Op.TypeVector:
    case Op.TypeArray:
      return of(0);
    case Op.TypeRuntimeArray:
      return of(0) | Trait.NoNull;
    case Op.TypeStruct: {
      let all = 0;
      for (let i = 0; i < code.operandCount(type); i++) all |= of(i);
      return all;
    }
    case Op.TypePointer:
      if (~code.operand(type, 0) === StorageClass.PhysicalStorageBuffer) return Trait.NoNull;
      return of(1) | Trait.Handle | Trait.NoNull;
    default:
      return Trait.Handle | Trait.NoNull;
  }
}
