/** What the walk needs to know of each opcode, worked out when the opcode is first met. */

import { resultPosition } from "../spirv/binary.ts";
import type { Op } from "../spirv/enums.generated.ts";
import { coreInstructions, OperandKind, type Row } from "../spirv/grammar.ts";
import { isTerminator } from "../spirv/opcodes.ts";
import { isConstantOpcode, type Rule } from "./context.ts";
import type { Signature } from "./expectations.ts";
import { type Requirement, requirementOf } from "./requirements.ts";
import { Role } from "./traits.ts";

/** The parts of a module, in their order. */
export enum Section {
  Capabilities,
  Extensions,
  Imports,
  MemoryModel,
  SamplerAddressing,
  EntryPoints,
  ExecutionModes,
  Sources,
  Names,
  Processes,
  Annotations,
  Declarations,
  Functions,
  /** Among the declarations or in a function. */
  Either,
}

export interface OpcodeFacts {
  readonly section: Section;
  /** The word of the result id: 0 for none, 1, or 2 after a result type. */
  readonly result: number;
  /** An instruction of up to this many words has only ids for operands. */
  readonly idWords: number;
  readonly isType: boolean;
  readonly endsBlock: boolean;
  /** The roles that need a closer look in an operand. */
  readonly suspect: number;
  readonly requirement: Requirement | undefined;
  signature: Signature | undefined;
  rule: Rule | undefined;
  family: string;
}

/** In the order of `Section`: the names of its instructions. */
const SECTION_PATTERNS: readonly RegExp[] = [
  /^Capability$/,
  /^Extension$/,
  /^ExtInstImport$/,
  /^MemoryModel$/,
  /^SamplerImageAddressingModeNV$/,
  /^EntryPoint$/,
  /^ExecutionMode/,
  /^Source|^String$/,
  /^(Member)?Name$/,
  /^ModuleProcessed$/,
  /Decorat/,
  /^Type|^Alias.*DeclINTEL$|^Asm(Target)?INTEL$/,
];

function sectionOf({ value, name }: Row): Section {
  if (isConstantOpcode(value)) return Section.Declarations;
  const section = SECTION_PATTERNS.findIndex((pattern) => pattern.test(name));
  if (section >= 0) return section;
  return /^((No)?Line|Undef|PoisonKHR|Variable|UntypedVariableKHR|ExtInst.*)$/.test(name)
    ? Section.Either
    : Section.Functions;
}

function idWordsOf({ operands }: Row): number {
  let words = 1;
  for (const { kind, repeats, partner } of operands) {
    if (kind > OperandKind.Id || partner !== undefined) break;
    if (repeats) return 0xffff;
    words++;
  }
  return words;
}

/** The instructions that take a logical pointer whatever the capabilities. */
const TAKES_POINTERS =
  /^(Load|Store|CopyMemory|CopyObject|FunctionCall|Variable|ExtInst|Atomic|Untyped|Cooperative|Ray|Trace|Execute|Hit|Reorder|EmitMesh|Lifetime|Ptr(Eq|Not|Diff)|Buffer|Tensor)|(?<!Ptr)AccessChain|TexelPointer|ArrayLength|NodePayload/;
const TAKES_TYPES = /^(Function|Untyped.*|CooperativeMatrixLength.*|SpecConstantOp|ConstantSizeOfEXT|AbortKHR|SizeOf)$/;
const TAKES_LABELS = /^(Branch|BranchConditional|Switch|Phi|SelectionMerge|LoopMerge|Line)$|^ExtInst/;
const TAKES_FUNCTIONS = /^(FunctionCall|EnqueueKernel|GetKernel.*|CooperativeMatrix.*NV)$/;
const TAKES_NARROW = /^(CopyObject|Store|FConvert|UConvert|SConvert)$/;

function suspectRoles({ name }: Row, section: Section): number {
  if (section < Section.Declarations || name.endsWith("INTEL")) return Role.Broken;
  let roles = Role.Broken | Role.NonSemantic | Role.SampledImage | Role.Rounded;
  const isType = name.startsWith("Type");
  if (!isType && !TAKES_TYPES.test(name)) roles |= Role.Type;
  if (!isType && !TAKES_LABELS.test(name)) roles |= Role.Untyped;
  if (!TAKES_FUNCTIONS.test(name)) roles |= Role.Function;
  if (name !== "Function") roles |= Role.FunctionType;
  if (!TAKES_NARROW.test(name)) roles |= Role.Narrow;
  if (!TAKES_POINTERS.test(name)) roles |= Role.LogicalPointer;
  return roles;
}

/** Undefined for an opcode outside the grammar. */
export function describeOpcode(opcode: Op): OpcodeFacts | undefined {
  const row = coreInstructions().byValue(opcode);
  if (row === undefined) return undefined;
  const section = sectionOf(row);
  const result = resultPosition(opcode);
  return {
    section,
    result,
    idWords: idWordsOf(row),
    isType: result === 1 && row.name.startsWith("Type"),
    endsBlock: isTerminator(opcode),
    suspect: suspectRoles(row, section),
    requirement: requirementOf("SPIR-V", opcode),
    signature: undefined,
    rule: undefined,
    family: "operand-type",
  };
}
