/** Encodes a `Program`. Functions go first, since what they use decides what is left of the rest. */
import { NONE, type Value } from "../../ir/code.ts";
import { HEADER_WORDS } from "../../spirv/binary.ts";
import { Decoration, Op, ShaderDebugInfo, StorageClass } from "../../spirv/enums.generated.ts";
import { isConstant, storageOf } from "./constants.ts";
import { Flag, type Program, Trait, VERBATIM } from "./program.ts";
import { writeFunction } from "./write-function.ts";
import { Writer } from "./writer.ts";

/** Variables of other classes matter to the stages around the shader even when it does not use them. */
const REMOVABLE: ReadonlySet<number> = new Set([
  StorageClass.UniformConstant,
  StorageClass.Uniform,
  StorageClass.StorageBuffer,
  StorageClass.PushConstant,
  StorageClass.Workgroup,
  StorageClass.Private,
]);

/** Debug instructions that say nothing unless another uses them. */
const DEBUG_PARTS: ReadonlySet<number> = new Set([
  ShaderDebugInfo.DebugTypeBasic,
  ShaderDebugInfo.DebugTypePointer,
  ShaderDebugInfo.DebugTypeQualifier,
  ShaderDebugInfo.DebugTypeArray,
  ShaderDebugInfo.DebugTypeVector,
  ShaderDebugInfo.DebugTypeMatrix,
  ShaderDebugInfo.DebugTypeFunction,
  ShaderDebugInfo.DebugInlinedAt,
  ShaderDebugInfo.DebugOperation,
  ShaderDebugInfo.DebugExpression,
]);

const FLAG_DECORATIONS: readonly (readonly [Flag, Decoration])[] = [
  [Flag.RelaxedPrecision, Decoration.RelaxedPrecision],
  [Flag.NoContraction, Decoration.NoContraction],
  [Flag.NonUniform, Decoration.NonUniform],
];

export function writeProgram(p: Program): Uint32Array {
  const out = new Writer(p);
  keepRoots(p, out);
  const ranges = new Map<Value, [number, number]>();
  for (let row = out.pending.pop(); row !== undefined; row = out.pending.pop()) {
    const fn = p.code.opcode(row) === Op.Function ? p.functions.get(row) : undefined;
    if (fn === undefined) keepOperands(p, out, row);
    else ranges.set(row, [out.length, writeFunction(p, out, fn)]);
  }
  const functionsEnd = out.length;
  replaceLostSubjects(p, out);
  out.copy(0, HEADER_WORDS);
  for (let at = HEADER_WORDS; at < p.globalsStart; at += p.words[at] >>> 16) writePreamble(p, out, at);
  for (const row of out.decorated) writeDecorations(p, out, row);
  const late: Value[] = [];
  for (const row of p.globals) {
    if (row < p.module.bound && p.code.origin(row) > p.module.firstFunction) late.push(row);
    else writeGlobal(p, out, row);
  }
  if (out.line !== NONE) out.markLine(NONE);
  for (const id of p.functions.keys()) {
    const range = ranges.get(id);
    if (range !== undefined) out.repeat(range[0], range[1]);
  }
  for (const row of late) writeGlobal(p, out, row);
  return out.finish(functionsEnd);
}

function keepRoots(p: Program, out: Writer): void {
  const { code, words, options, module } = p;
  const keepsAll = !p.passes.has("dead-code");
  for (const row of p.globals) {
    const opcode = code.opcode(row);
    const isExtended = opcode === Op.ExtInst || opcode === Op.ExtInstWithForwardRefsKHR;
    const isRoot = isExtended && !DEBUG_PARTS.has(p.extended(row, Trait.DebugSet));
    if (row < module.bound && (keepsAll || isRoot)) out.id(row);
  }
  for (const id of p.functions.keys()) if (keepsAll) out.id(id);
  for (let id = 1; id < module.bound; id++) {
    if ((p.traits[id] & (Trait.Pinned | Trait.Kept)) !== 0 && (p.traits[id] & Trait.Stripped) === 0) out.keep(id);
  }
  for (let at = HEADER_WORDS; at < p.globalsStart; at += words[at] >>> 16) {
    if ((words[at] & 0xffff) !== Op.EntryPoint) continue;
    if (!p.functions.has(words[at + 2])) p.fail("invalid/entry-point", "the entry point is not a function", at);
    const end = at + (words[at] >>> 16);
    for (let i = module.afterString(at + 3, end); i < end; i++) {
      if (words[i] >= module.bound) continue;
      if (options.preserveInterface || !REMOVABLE.has(storageOf(p, words[i]))) out.id(words[i]);
    }
  }
  // Before SPIR-V 1.4, ray payloads are not listed, and may be named by their location alone.
  for (const row of p.globals) {
    const storage = code.opcode(row) === Op.Variable ? storageOf(p, row) : StorageClass.Input;
    if (storage !== StorageClass.Input && storage !== StorageClass.Output && !REMOVABLE.has(storage)) out.id(row);
  }
}

/** Whether an operand of a module-level debug instruction is code, which it describes but does not keep. */
function isSubject(p: Program, row: Value, operand: Value): boolean {
  const opcode = p.code.opcode(operand);
  return (opcode === Op.Variable || opcode === Op.Function) && p.extended(row, Trait.DebugSet) >= 0;
}

function keepOperands(p: Program, out: Writer, row: Value): void {
  const { code } = p;
  if (code.type(row) !== NONE) out.id(code.type(row));
  for (let i = 0, count = code.operandCount(row); i < count; i++) {
    const operand = code.operand(row, i);
    if (operand > 0 && !isSubject(p, row, operand)) out.id(operand);
  }
}

/** Points debug instructions whose variable or function is gone at a DebugInfoNone, which must come before them. */
function replaceLostSubjects(p: Program, out: Writer): void {
  const { code, globals } = p;
  const nones = new Map<Value, Value>();
  for (let at = 0; at < globals.length; at++) {
    const row = globals[at];
    if (code.opcode(row) !== Op.ExtInst) continue;
    const set = code.operand(row, 0);
    if (p.extended(row, Trait.DebugSet) === ShaderDebugInfo.DebugInfoNone) nones.set(set, row);
    for (let i = 2; i < code.operandCount(row); i++) {
      const operand = code.operand(row, i);
      if (operand < 0 || !isSubject(p, row, operand) || out.isUsed(operand)) continue;
      let none = nones.get(set);
      if (none === undefined) {
        none = p.make(Op.ExtInst, code.type(row), [set, ~ShaderDebugInfo.DebugInfoNone]);
        code.setBlock(none, 0);
        out.id(none);
        nones.set(set, none);
        globals.splice(at++, 0, none);
      }
      code.setOperand(row, i, none);
    }
  }
}

function writePreamble(p: Program, out: Writer, at: number): void {
  const { words, options } = p;
  const opcode: Op = words[at] & 0xffff;
  const end = at + (words[at] >>> 16);
  const id = words[at + 1];
  switch (opcode) {
    case Op.Name:
    case Op.MemberName:
      if (options.stripDebug || !out.hasId(id)) return;
      break;
    case Op.Decorate:
    case Op.DecorateId:
    case Op.DecorateString:
    case Op.MemberDecorate:
    case Op.MemberDecorateIdEXT:
    case Op.MemberDecorateString: {
      if (!out.keepsDecorations(id) || isStrippedDecoration(p, id, words[at + (decoratesMember(opcode) ? 3 : 2)]))
        return;
      break;
    }
    case Op.String:
      if (options.stripDebug && !out.isUsed(id)) return;
      break;
    case Op.Source:
    case Op.SourceContinued:
    case Op.SourceExtension:
    case Op.ModuleProcessed:
      if (options.stripDebug) return;
      break;
    case Op.ExtInstImport:
      if (!out.isUsed(id) && (p.has(id, Trait.Stripped) || p.passes.has("dead-code"))) return;
      break;
    case Op.Extension:
      if (options.stripNonSemantic && NON_SEMANTIC_EXTENSIONS.includes(p.module.string(at + 1, end))) return;
      break;
    case Op.EntryPoint: {
      const start = out.length;
      const listStart = Math.min(p.module.afterString(at + 3, end), end);
      out.copy(at, listStart);
      for (let i = listStart; i < end; i++) if (out.hasId(words[i])) out.word(words[i]);
      out.close(start, opcode);
      return;
    }
  }
  const isOfMember = opcode === Op.MemberName || decoratesMember(opcode);
  const member = isOfMember && p.memberIndices.size > 0 ? p.memberIndices.get(id)?.[words[at + 2]] : undefined;
  if (member === undefined) out.copy(at, end);
  else if (member >= 0) {
    out.copy(at, at + 2);
    out.word(member);
    out.copy(at + 3, end);
  }
}

function decoratesMember(opcode: Op): boolean {
  return opcode === Op.MemberDecorate || opcode === Op.MemberDecorateIdEXT || opcode === Op.MemberDecorateString;
}

const NON_SEMANTIC_EXTENSIONS = ["SPV_KHR_non_semantic_info", "SPV_GOOGLE_hlsl_functionality1", "SPV_GOOGLE_user_type"];

function isStrippedDecoration(p: Program, id: Value, kind: Decoration): boolean {
  if (kind === Decoration.SpecId) return isConstant(p, id);
  return p.options.stripNonSemantic === true && kind >= Decoration.CounterBuffer && kind <= Decoration.UserTypeGOOGLE;
}

function writeDecorations(p: Program, out: Writer, row: Value): void {
  const flags = p.code.flags(row);
  for (const [flag, decoration] of FLAG_DECORATIONS) {
    if ((flags & flag) === 0) continue;
    out.word((3 << 16) | Op.Decorate);
    out.word(out.id(row));
    out.word(decoration);
  }
  for (const at of p.decorations.get(flags >> Flag.Shift) ?? []) {
    if (isStrippedDecoration(p, row, p.words[at + 2])) continue;
    out.word(p.words[at]);
    out.word(out.id(row));
    out.copy(at + 2, at + (p.words[at] >>> 16));
  }
}

function writeGlobal(p: Program, out: Writer, row: Value): void {
  const { code } = p;
  const opcode = code.opcode(row);
  if (opcode === VERBATIM) out.copy(code.origin(row), code.origin(row) + (p.words[code.origin(row)] >>> 16));
  else if (out.isUsed(opcode === Op.TypeForwardPointer ? code.operand(row, 0) : row)) {
    out.markLine(p.locations[p.locationOf(row)].line);
    out.instruction(row);
  }
}
