/** Reads what comes before a module's types: what it says of ids, and which ids it needs. */
import { HEADER_WORDS } from "../../spirv/binary.ts";
import { Section, sectionOf } from "../../spirv/edit/sections.ts";
import { BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, Op } from "../../spirv/enums.generated.ts";
import { enumerants } from "../../spirv/grammar.ts";
import type { Decoder } from "./decode.ts";
import { Flag, type Program, Trait } from "./program.ts";

export function readPreamble(p: Program, decoder: Decoder): void {
  const { words, module } = p;
  const decorations = enumerants("Decoration");
  let at = HEADER_WORDS;
  let hasModel = false;
  for (; at < module.firstFunction; at += words[at] >>> 16) {
    const opcode: Op = words[at] & 0xffff;
    p.instructionCount++;
    if (opcode === Op.Name || opcode === Op.MemberName) decoder.id(words[at + 1], at);
    else if (opcode === Op.Decorate || opcode === Op.MemberDecorate) {
      const kindAt = at + (opcode === Op.Decorate ? 2 : 3);
      const id = decoder.id(words[at + 1], at);
      const isKnown = decorations.byValue(words[kindAt]) !== undefined;
      if (!isKnown) decoder.pinWords(at);
      if (!isKnown || (words[kindAt] === Decoration.BuiltIn && !isSteadyBuiltIn(words[kindAt + 1])))
        markVolatile(p, id);
      readDecoration(p, id, at, kindAt);
    } else if (sectionOf(opcode) !== Section.Globals) {
      hasModel ||= opcode === Op.MemoryModel;
      readOther(p, decoder, opcode, at);
    } else if (staysInPreamble(p, decoder, at)) decoder.pinWords(at);
    else break;
  }
  if (!hasModel) p.fail("invalid/layout", "the module has no OpMemoryModel before its types", 0);
  p.globalsStart = at;
}

/** Whether an instruction outside the grammar is followed by more of the preamble. */
function staysInPreamble(p: Program, decoder: Decoder, at: number): boolean {
  const { words } = p;
  if (at < p.globalsStart) return true;
  let next = at;
  while (next < p.module.firstFunction && sectionOf(words[next] & 0xffff) === Section.Globals) {
    if ((words[next] & 0xffff) !== Op.Nop && decoder.decode(next)) return false;
    next += words[next] >>> 16;
  }
  p.globalsStart = next;
  return true;
}

function readOther(p: Program, decoder: Decoder, opcode: Op, at: number): void {
  const { words, traits } = p;
  const isKnown = decoder.decode(at);
  if (opcode === Op.Capability) {
    if (words[at + 1] === Capability.Kernel) p.fail("unsupported/kernel", "OpenCL kernels are not supported", at);
    return;
  }
  if (!isKnown) decoder.pinWords(at);
  switch (opcode) {
    case Op.ExtInstImport:
      traits[words[at + 1]] |= setTraits(p, p.module.string(at + 2, at + (words[at] >>> 16)));
      p.code.define(words[at + 1], opcode, 0, 0, 0, at, 0);
      break;
    case Op.String:
      p.code.define(words[at + 1], opcode, 0, 0, 0, at, 0);
      break;
    case Op.EntryPoint: {
      const model = words[at + 1];
      p.hasRayStage ||= model >= ExecutionModel.RayGenerationKHR && model <= ExecutionModel.CallableKHR;
      traits[decoder.id(words[at + 2], at)] |= Trait.Kept;
      break;
    }
    case Op.ExecutionMode:
    case Op.ExecutionModeId: {
      const mode = words[at + 2];
      p.hasFloatModes ||=
        !isKnown || mode === ExecutionMode.RoundingModeRTZ || mode === ExecutionMode.DenormFlushToZero;
      if (isKnown) pinOperands(p, decoder, 1);
      const limit = [ExecutionMode.OutputVertices, ExecutionMode.OutputPrimitivesEXT].indexOf(mode);
      if (limit >= 0) p.mostMeshOutputs[limit] = Math.min(p.mostMeshOutputs[limit], words[at + 3]);
      break;
    }
    case Op.DecorateId:
    case Op.MemberDecorateIdEXT:
      if (isKnown) pinOperands(p, decoder, 1);
      readDecoration(p, decoder.id(words[at + 1], at), at, at + (opcode === Op.DecorateId ? 2 : 3));
      break;
    case Op.DecorateString:
    case Op.MemberDecorateString:
      readDecoration(p, decoder.id(words[at + 1], at), at, at + (opcode === Op.DecorateString ? 2 : 3));
  }
}

function isSteadyBuiltIn(builtIn: BuiltIn): boolean {
  return builtIn !== BuiltIn.HelperInvocation && enumerants("BuiltIn").byValue(builtIn) !== undefined;
}

function markVolatile(p: Program, id: number): void {
  p.hasVolatile = true;
  p.traits[id] |= Trait.Volatile;
}

function pinOperands(p: Program, { operands, count }: Decoder, first: number): void {
  for (let i = first; i < count; i++) if (operands[i] > 0) p.traits[operands[i]] |= Trait.Pinned;
}

function setTraits({ options }: Program, name: string): number {
  if (name === "GLSL.std.450") return Trait.GlslSet;
  const isNonSemantic = name.startsWith("NonSemantic.");
  const isDebug = name.startsWith("NonSemantic.Shader.DebugInfo.") || name === "OpenCL.DebugInfo.100";
  const isStripped = (isDebug && options.stripDebug) || (isNonSemantic && options.stripNonSemantic);
  return (
    (isNonSemantic ? Trait.NonSemanticSet : 0) | (isDebug ? Trait.DebugSet : 0) | (isStripped ? Trait.Stripped : 0)
  );
}

const FLAGS: Partial<Record<Decoration, Flag>> = {
  [Decoration.RelaxedPrecision]: Flag.RelaxedPrecision,
  [Decoration.NoContraction]: Flag.NoContraction,
  [Decoration.NonUniform]: Flag.NonUniform,
};

function readDecoration(p: Program, id: number, at: number, kindAt: number): void {
  const { code, words, options } = p;
  const kind: Decoration = words[kindAt];
  const isLocal = p.module.definitions[id] > p.module.firstFunction;
  const flag = isLocal ? FLAGS[kind] : undefined;
  code.setFlags(id, code.flags(id) | (flag ?? id << Flag.Shift));
  if ((isLocal && flag === undefined) || kind === Decoration.SpecId) {
    const list = p.decorations.get(id);
    if (list === undefined) p.decorations.set(id, [at]);
    else list.push(at);
  }
  let traits = 0;
  switch (kind) {
    case Decoration.Volatile:
    case Decoration.Coherent:
      markVolatile(p, id);
      break;
    case Decoration.Block:
      traits = Trait.Block;
      break;
    case Decoration.BufferBlock:
      traits = Trait.Block | Trait.Writable;
      break;
    case Decoration.Aliased:
      traits = Trait.Writable;
      break;
    case Decoration.BuiltIn:
      if (words[kindAt + 1] === BuiltIn.WorkgroupSize) traits = Trait.Kept;

      break;
    case Decoration.LinkageAttributes:
      traits = Trait.Pinned;
      break;
    case Decoration.Binding:
      if (options.preserveBindings) traits = Trait.Kept;
      break;
    case Decoration.SpecId:
      if (options.preserveSpecConstants) traits = Trait.Kept;
  }
  p.traits[id] |= traits;
}
