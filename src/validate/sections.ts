/** The order of a module's parts, and of the instructions in a function. */
import { Capability, Op, ShaderDebugInfo } from "../spirv/enums.generated.ts";
import { opcodeName } from "../spirv/grammar.ts";
import { FunctionFacts, type Validation } from "./context.ts";
import type { FlowGraph } from "./flow-graph.ts";
import { checkFunctionEnd } from "./functions.ts";
import { type OpcodeFacts, Section } from "./opcodes.ts";
import { isNonSemantic, isOldDebugInfo } from "./operands.ts";

/** What a block may still hold. Variables and phis come first. */
enum Phase {
  Variables,
  Phis,
  Body,
}

const SECTION_NAMES = [
  "capabilities",
  "extensions",
  "imports",
  "memory model",
  "sampler addressing mode",
  "entry points",
  "execution modes",
  "strings and sources",
  "names",
  "OpModuleProcessed instructions",
  "decorations",
  "types, constants and global variables",
  "functions",
];

const LOCAL_DEBUG_INFO: readonly ShaderDebugInfo[] = [
  ShaderDebugInfo.DebugScope,
  ShaderDebugInfo.DebugNoScope,
  ShaderDebugInfo.DebugDeclare,
  ShaderDebugInfo.DebugValue,
  ShaderDebugInfo.DebugLine,
  ShaderDebugInfo.DebugNoLine,
  ShaderDebugInfo.DebugFunctionDefinition,
];

export class SectionChecker {
  private readonly v: Validation;
  private readonly graph: FlowGraph;
  private section = Section.Capabilities;
  /** The section before the last step forward, and how many instructions have been met since. */
  private earlier = Section.Capabilities;
  private run = 0;
  /** A bit for each section met. */
  private met = 0;
  private phase = Phase.Body;
  private hasDefinitions = false;
  /** Offset of a merge instruction that the next instruction must answer. */
  private merge = 0;
  /** Set after a stray instruction, so that a lost label is one error and not one for each instruction. */
  private astray = false;

  constructor(v: Validation, graph: FlowGraph) {
    this.v = v;
    this.graph = graph;
  }

  /** Returns whether the instruction is where its rules can be checked. */
  check(facts: OpcodeFacts): boolean {
    const { v } = this;
    if (v.function !== undefined) return this.checkInFunction(facts, v.function);
    if (v.opcode === Op.Function) {
      this.section = Section.Functions;
      v.function = new FunctionFacts(v.at, this.graph.open());
      v.functions.set(v.word(2), v.function);
      return true;
    }
    if (facts.section === Section.Functions) return this.stray("this instruction belongs in a function");
    this.astray = false;
    return facts.section === Section.Either ? this.checkGlobal() : this.enter(facts.section);
  }

  finish(): void {
    const { v } = this;
    if ((this.met & (1 << Section.MemoryModel)) === 0) v.note(0, "order", "the module has no OpMemoryModel");
    if (v.has(Capability.BindlessTextureNV) && (this.met & (1 << Section.SamplerAddressing)) === 0) {
      v.note(0, "order", "BindlessTextureNV needs an OpSamplerImageAddressingModeNV");
    }
    if ((this.met & (1 << Section.EntryPoints)) === 0 && !v.has(Capability.Linkage) && !v.has(Capability.GraphARM)) {
      v.note(0, "entry-point", "the module has no entry point, and no Linkage capability");
    }
  }

  private fail(message: string): false {
    this.v.note(this.v.at, "order", message);
    return false;
  }

  private stray(message: string): false {
    if (!this.astray) this.fail(message);
    this.astray = true;
    this.graph.damaged = true;
    return false;
  }

  private enter(section: Section): boolean {
    const single = section === Section.MemoryModel || section === Section.SamplerAddressing;
    if (single && this.met & (1 << section)) return this.fail("a module has only one such instruction");
    this.met |= 1 << section;
    this.run++;
    if (section > this.section) {
      this.earlier = this.section;
      this.section = section;
      this.run = 0;
    } else if (section < this.section) {
      this.fail(`the ${SECTION_NAMES[section]} must come before the ${SECTION_NAMES[this.section]}`);
      if (this.section === Section.Functions) return false;
      // One instruction that came early must not put all that follow in the wrong.
      if (this.run === 1 && section >= this.earlier) this.section = section;
    }
    return true;
  }

  /** Whether the instruction in hand is debug information that describes code, describes the module, or neither. */
  private debugScope(): "local" | "global" | undefined {
    const { v } = this;
    if (!isOldDebugInfo(v) && !v.sets.get(v.word(3))?.startsWith("NonSemantic.Shader.DebugInfo.")) return undefined;
    return LOCAL_DEBUG_INFO.includes(v.word(4)) ? "local" : "global";
  }

  private checkGlobal(): boolean {
    const { v } = this;
    const { opcode } = v;
    const afterFunctions = this.section === Section.Functions;
    if (opcode === Op.ExtInst || opcode === Op.ExtInstWithForwardRefsKHR) {
      const scope = this.debugScope();
      if (scope === "local" || (scope === undefined && !isNonSemantic(v))) {
        return v.sets.has(v.word(3)) ? this.fail("this instruction belongs in a function") : true;
      }
      if (scope === undefined && afterFunctions) return true;
    } else if (afterFunctions && (opcode === Op.Line || opcode === Op.NoLine)) return true;
    return this.enter(Section.Declarations);
  }

  private checkInFunction(facts: OpcodeFacts, current: FunctionFacts): boolean {
    const { v, graph } = this;
    const { opcode } = v;
    if (this.merge !== 0) this.checkAfterMerge();
    if (facts.section < Section.Functions) {
      this.met |= 1 << facts.section;
      return this.stray("this instruction cannot be in a function");
    }
    switch (opcode) {
      case Op.Label:
        if (v.block !== 0) this.stray("the block before this label does not end with a branch or a return");
        this.phase = graph.count === 0 ? Phase.Variables : Phase.Phis;
        this.astray = false;
        v.block = graph.addBlock(v.word(1));
        return true;
      case Op.FunctionParameter:
        current.parameters++;
        return graph.count === 0 || this.fail("parameters must come before a function's first block");
      case Op.FunctionEnd:
        this.closeFunction(current);
        return true;
      case Op.Line:
      case Op.NoLine:
        return true;
      case Op.ExtInst:
      case Op.ExtInstWithForwardRefsKHR: {
        const scope = this.debugScope();
        if (scope === "global") return this.fail("this debug instruction belongs among the declarations");
        if (scope === "local" && (v.block === 0 || isOldDebugInfo(v))) return true;
      }
    }
    if (v.block === 0) return this.stray("this instruction is in no block: an OpLabel must come first");
    if (opcode === Op.Variable || opcode === Op.UntypedVariableKHR) {
      if (this.phase === Phase.Variables) return true;
      if (graph.count === 1) this.phase = Phase.Variables;
      return this.fail("a function's variables must open its first block");
    }
    if (opcode === Op.Phi) {
      if (this.phase !== Phase.Phis) return this.fail("phis must open a block, and not the function's first");
    } else {
      this.phase = Phase.Body;
      if (opcode === Op.SelectionMerge || opcode === Op.LoopMerge) this.merge = v.at;
    }
    return true;
  }

  private checkAfterMerge(): void {
    const { v } = this;
    const other = (v.words[this.merge] & 0xffff) === Op.LoopMerge ? Op.Branch : Op.Switch;
    if (v.opcode === Op.BranchConditional || v.opcode === other) this.graph.setMerge(this.merge);
    else {
      v.note(this.merge, "order", `the next instruction must be OpBranchConditional or ${opcodeName(other)}`);
      this.graph.damaged = true;
    }
    this.merge = 0;
  }

  private closeFunction(current: FunctionFacts): void {
    const { v, graph } = this;
    if (v.block !== 0) this.stray("the function's last block does not end with a branch or a return");
    if (graph.count > 0) this.hasDefinitions = true;
    else if (this.hasDefinitions && !graph.damaged) this.fail("functions without a body must come first");
    const { at } = v;
    v.block = 0;
    checkFunctionEnd(v, current, graph);
    v.moveTo(at);
    v.function = undefined;
    this.astray = false;
  }
}
