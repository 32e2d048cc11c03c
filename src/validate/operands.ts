/** Holds each instruction to the grammar, and each id to its definition. */
import { Op, ShaderDebugInfo } from "../spirv/enums.generated.ts";
import { OperandKind, opcodeName } from "../spirv/grammar.ts";
import { OperandReader } from "../spirv/operands.ts";
import type { Validation } from "./context.ts";
import { checkRoundedUse } from "./decorations.ts";
import type { FlowGraph } from "./flow-graph.ts";
import { checkSampledImageUse } from "./images.ts";
import { type OpcodeFacts, Section } from "./opcodes.ts";
import { checkPointerUse } from "./pointers.ts";
import { checkEnumerant } from "./requirements.ts";
import { Is, Role } from "./traits.ts";

/** Whether the instruction in hand is of a set that only describes the module. */
export function isNonSemantic(v: Validation): boolean {
  if (v.opcode !== Op.ExtInst && v.opcode !== Op.ExtInstWithForwardRefsKHR) return false;
  return v.sets.get(v.word(3))?.startsWith("NonSemantic.") === true;
}

/** Whether the instruction in hand is of one of the debug sets that came before non-semantic ones. */
export function isOldDebugInfo(v: Validation): boolean {
  const set = v.opcode === Op.ExtInst ? v.sets.get(v.word(3)) : undefined;
  return set === "DebugInfo" || set === "OpenCL.DebugInfo.100";
}

export class OperandChecker {
  /** False once the instruction in hand has met a broken id. Its own rules are then skipped. */
  private sound = true;
  private readonly v: Validation;
  private readonly graph: FlowGraph;
  private readonly reader: OperandReader;

  constructor(v: Validation, graph: FlowGraph) {
    this.v = v;
    this.graph = graph;
    // A literal's size comes from a type, which must be known by then.
    this.reader = new OperandReader(v.words, (id) => (v.isSound(id) ? v.definitions[id] : 0));
  }

  /** Returns whether the operands are fit for the instruction's rules. */
  check(facts: OpcodeFacts): boolean {
    const { v } = this;
    this.sound = true;
    v.family = "id";
    if (facts.result === 2) this.checkResultType(v.word(1));
    if (v.length <= facts.idWords) {
      for (let index = facts.result + 1; index < v.length; index++) this.checkId(facts, index);
    } else this.readOperands(facts);
    return this.sound;
  }

  private readOperands(facts: OpcodeFacts): void {
    const { v, reader } = this;
    reader.start(v.at);
    while (reader.next()) {
      const { kind, table } = reader;
      if (kind === OperandKind.Id) this.checkId(facts, reader.at - v.at);
      else if (kind === OperandKind.Value && table !== undefined) checkEnumerant(v, table, v.words[reader.at]);
      else if (kind === OperandKind.Mask && table !== undefined) {
        for (let rest = v.words[reader.at]; rest !== 0; rest &= rest - 1) checkEnumerant(v, table, rest & -rest);
      } else if (kind === OperandKind.TypedNumber || kind === OperandKind.CaseNumber) this.checkPadding();
      else if (kind === OperandKind.ExtendedInstruction && reader.row === undefined && this.sound) {
        const set = v.sets.get(v.word(3));
        if (set === undefined) v.reject(`${v.name(v.word(3))} is not an imported instruction set`);
        if (!isNonSemantic(v)) v.reject(`${set} has no instruction ${v.word(4)}`);
      }
    }
    if (!reader.complete() && this.sound) this.rejectSyntax(facts);
  }

  private rejectSyntax(facts: OpcodeFacts): void {
    const { v, reader } = this;
    v.family = "operands";
    const end = v.at + v.length;
    if (reader.metUnknownValue()) {
      v.reject(`${v.words[reader.at]} is not a known ${reader.table?.name ?? "operation of OpSpecConstantOp"}`);
    }
    if (reader.kind === OperandKind.String && reader.end > end) v.reject("a string lacks its terminator");
    if (v.opcode === Op.Switch) v.need(v.fits(v.typeAt(1), Is.Scalar, Is.Int), "the selector must be an integer");
    if (reader.kind === OperandKind.TypedNumber) {
      v.need(v.fits(v.word(1), Is.Scalar, Is.Number), "the result type must be an integer or a float");
    }
    if (reader.at >= end || reader.end > end) v.reject("the instruction ends before its last operand");
    // A later revision of a non-semantic set may add operands, and they are all ids.
    if (!isNonSemantic(v)) v.reject(`the instruction has ${v.length} words, and its operands fill ${reader.at - v.at}`);
    for (let index = reader.at - v.at; index < v.length; index++) this.checkId(facts, index);
  }

  private checkPadding(): void {
    const { words } = this.v;
    const { numberType, end } = this.reader;
    const spare = -words[numberType + 2] & 31;
    const word = words[end - 1];
    const signed = (words[numberType] & 0xffff) === Op.TypeInt && words[numberType + 3] !== 0;
    if ((signed ? (word << spare) >> spare : (word << spare) >>> spare) >>> 0 === word) return;
    this.v.reject(`the bits above a narrow literal must be ${signed ? "copies of its sign" : "zero"}`);
  }

  private checkResultType(type: number): void {
    const { v } = this;
    const role = type < v.module.bound ? v.roles[type] : 0;
    if (role === Role.Type) return;
    if (role & Role.Broken) this.sound = false;
    else if ((role & ~Role.ForwardPointer) === 0) this.rejectUndefined(type);
    else if ((role & Role.Type) === 0) v.reject(`the result type ${v.name(type)} is not a type`);
    else if (role & Role.FunctionType) v.reject("a function type cannot be a result type");
    else if (role & Role.Stored) this.noteStored(type);
  }

  private checkId(facts: OpcodeFacts, index: number): void {
    const { v } = this;
    const id = v.words[v.at + index];
    const role = id < v.module.bound ? v.roles[id] : 0;
    if (role === 0) {
      if (id >= v.module.bound || v.definitions[id] === 0 || !this.mayComeLater(facts, index)) this.rejectUndefined(id);
      return;
    }
    if (role & facts.suspect) this.checkRole(id, role & facts.suspect);
    if (role & Role.Stored) this.noteStored(id);
    else if (role === Role.ForwardPointer && facts.section !== Section.Declarations) this.rejectUndefined(id);
    const block = v.blocks[id];
    if (block === v.block || block === 0) return;
    if (v.function === undefined || block < v.function.firstBlock) {
      if (this.sound && !(v.function === undefined && isNonSemantic(v)))
        v.reject(`${v.name(id)} belongs to another function`);
    } else if (block !== v.function.firstBlock && (role & Role.Untyped) === 0 && v.opcode !== Op.Phi) {
      this.graph.addUse(id, v.at, v.block);
    }
  }

  private noteStored(id: number): void {
    const { v } = this;
    if (v.function === undefined || v.lastUser[id] === v.function.firstBlock) return;
    v.lastUser[id] = v.function.firstBlock;
    v.function.stored.push(id, v.at);
  }

  private rejectUndefined(id: number): void {
    const { v } = this;
    const inRange = id < v.module.bound;
    if (inRange && id !== 0) v.roles[id] |= Role.Broken;
    if (inRange && v.definitions[id] !== 0) v.reject(`${v.name(id)} is used before its definition`);
    v.reject(`${v.name(id)} is not defined`);
  }

  private mayComeLater(facts: OpcodeFacts, index: number): boolean {
    const { v } = this;
    switch (v.opcode) {
      case Op.Branch:
      case Op.SelectionMerge:
      case Op.LoopMerge:
      case Op.Phi:
      case Op.TypeForwardPointer:
        return true;
      case Op.BranchConditional:
      case Op.Switch:
      case Op.GroupDecorate:
      case Op.GroupMemberDecorate:
        return index > 1;
      case Op.FunctionCall:
        return index === 3;
      case Op.ExtInstWithForwardRefsKHR:
        return index > 4;
      case Op.ExtInst:
        return (
          isOldDebugInfo(v) &&
          (v.word(4) === ShaderDebugInfo.DebugFunction || v.word(4) === ShaderDebugInfo.DebugTypeComposite
            ? index > 11
            : v.word(4) === ShaderDebugInfo.DebugTypeInheritance)
        );
      case Op.Source:
        return false;
      default:
        return (
          facts.section < Section.Declarations ||
          ((facts.suspect & Role.Function) === 0 && v.op(v.word(index)) === Op.Function)
        );
    }
  }

  private checkRole(id: number, role: number): void {
    const { v } = this;
    if (role & Role.Broken) this.sound = false;
    if (!this.sound || isNonSemantic(v) || isOldDebugInfo(v)) return;
    if (role & Role.NonSemantic)
      v.reject(`${v.name(id)} is non-semantic, so only non-semantic instructions may use it`);
    if (role & Role.Type) v.reject(`${v.name(id)} is a type, where a value is needed`);
    if (role & Role.Untyped) v.reject(`${v.name(id)} is an ${opcodeName(v.op(id))}, where a value is needed`);
    if (role & Role.Function) v.reject(`${v.name(id)} is a function, which can only be called`);
    if (role & Role.FunctionType) v.reject(`${v.name(id)} is a function type, which only OpFunction takes`);
    if (role & Role.Narrow) {
      v.reject(`${v.name(id)} has 8-bit or 16-bit parts, which the capabilities let it only store, copy or convert`);
    }
    if (role & Role.SampledImage) checkSampledImageUse(v, id);
    if (role & Role.LogicalPointer) checkPointerUse(v, id);
    if (role & Role.Rounded) checkRoundedUse(v, id);
  }
}
