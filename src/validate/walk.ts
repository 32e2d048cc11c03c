/**
 * One walk feeds every rule. Each instruction is held to its place, to the grammar, to its signature and then to its
 * family's rule. Control flow is checked at the end of each function; decorations and entry points after the last.
 */
import { HEADER_WORDS } from "../spirv/binary.ts";
import { Op } from "../spirv/enums.generated.ts";
import type { Module } from "../spirv/module.ts";
import { annotationRules } from "./annotations.ts";
import { arithmeticRules } from "./arithmetic.ts";
import { checkBlockLayouts } from "./block-layout.ts";
import { compositeRules } from "./composites.ts";
import { constantRules } from "./constants.ts";
import { REJECTED, type Rules, Validation } from "./context.ts";
import { cooperativeRules } from "./cooperative.ts";
import { checkDecorations } from "./decorations.ts";
import { checkEntryPoints, entryPointRules } from "./entry-points.ts";
import { checkSignature } from "./expectations.ts";
import { extendedRules } from "./extended.ts";
import { FlowGraph } from "./flow-graph.ts";
import { functionRules } from "./functions.ts";
import { imageRules } from "./images.ts";
import { memoryRules } from "./memory.ts";
import { describeOpcode, type OpcodeFacts } from "./opcodes.ts";
import { OperandChecker } from "./operands.ts";
import type { Settings } from "./options.ts";
import { notePointer, pointerRules } from "./pointers.ts";
import { MAX_DIAGNOSTICS, type ValidationDiagnostic } from "./report.ts";
import { checkOpcodeRequirement, featureRules, readFeatures } from "./requirements.ts";
import { SectionChecker } from "./sections.ts";
import { signatureOf } from "./signatures.ts";
import { subgroupRules } from "./subgroups.ts";
import { synchronizationRules } from "./synchronization.ts";
import { Holds, Is, Role } from "./traits.ts";
import { typeRules } from "./types.ts";
import { variableRules } from "./variables.ts";

let families: [string, Rules][] | undefined;
const known: (OpcodeFacts | undefined)[] = [];

function learnOpcode(opcode: Op): OpcodeFacts | undefined {
  const facts = describeOpcode(opcode);
  if (facts === undefined) return undefined;
  families ??= Object.entries({
    capability: featureRules(),
    "entry-point": entryPointRules(),
    decoration: annotationRules(),
    type: typeRules(),
    constant: constantRules(),
    variable: variableRules(),
    memory: memoryRules(),
    pointer: pointerRules(),
    function: functionRules(),
    arithmetic: arithmeticRules(),
    composite: compositeRules(),
    image: imageRules(),
    synchronization: synchronizationRules(),
    subgroup: subgroupRules(),
    cooperative: cooperativeRules(),
    extended: extendedRules(),
  });
  facts.signature = signatureOf(opcode);
  for (const [family, rules] of families) {
    const rule = rules.find(([opcodes]) => opcodes.includes(opcode))?.[1];
    if (rule !== undefined) Object.assign(facts, { family, rule });
  }
  // A gap would turn the array into a dictionary.
  while (known.length < opcode) known.push(undefined);
  known[opcode] = facts;
  return facts;
}

class Walk {
  private readonly v: Validation;
  private readonly graph: FlowGraph;
  private readonly sections: SectionChecker;
  private readonly operands: OperandChecker;

  constructor(v: Validation) {
    this.v = v;
    this.graph = new FlowGraph(v);
    this.sections = new SectionChecker(v, this.graph);
    this.operands = new OperandChecker(v, this.graph);
  }

  run(): void {
    const { v } = this;
    const { words } = v;
    for (let at = HEADER_WORDS; at < words.length; at += words[at] >>> 16) {
      v.moveTo(at);
      const facts = (v.opcode < known.length ? known[v.opcode] : undefined) ?? learnOpcode(v.opcode);
      if (facts === undefined) {
        v.note(at, "operands", `opcode ${v.opcode} is not in SPIR-V`);
        continue;
      }
      let sound = false;
      try {
        sound = this.check(facts);
      } catch (thrown) {
        if (thrown !== REJECTED) throw thrown;
        if (v.report.count > MAX_DIAGNOSTICS) return;
      }
      if (facts.result !== 0) this.define(facts, sound);
      else if (facts.endsBlock && v.block !== 0) {
        this.graph.endBlock(at, sound);
        v.block = 0;
      } else if (!sound) {
        if (v.opcode === Op.SelectionMerge || v.opcode === Op.LoopMerge) this.graph.damaged = true;
        v.lostEntryPoint ||= v.opcode === Op.EntryPoint;
      }
    }
    this.sections.finish();
  }

  private check(facts: OpcodeFacts): boolean {
    const { v } = this;
    if (!this.sections.check(facts)) return false;
    if (facts.requirement !== undefined) checkOpcodeRequirement(v, facts.requirement);
    if (!this.operands.check(facts)) return false;
    if (facts.signature !== undefined) checkSignature(v, facts.signature, facts.result + 1);
    v.family = facts.family;
    facts.rule?.(v);
    if (v.opcode === Op.Phi) this.graph.addPhi(v.at, v.block);
    if (facts.result === 2 && v.is[v.word(1)] & Is.Pointer) notePointer(v);
    return true;
  }

  private define(facts: OpcodeFacts, sound: boolean): void {
    const { v } = this;
    const id = v.word(facts.result);
    let role = facts.isType ? Role.Type : Role.Untyped;
    if (facts.result === 2) {
      role = Role.Value;
      if (sound) {
        const type = v.word(1);
        v.types[id] = type;
        if (v.holds[type] & Holds.Narrow && v.opcode !== Op.Function) role |= Role.Narrow;
      }
    }
    v.roles[id] |= sound ? role : role | Role.Broken;
    if (v.function !== undefined && v.opcode !== Op.Function) v.blocks[id] = v.block || v.function.firstBlock;
  }
}

export function validateModule(module: Module, settings: Settings): ValidationDiagnostic[] {
  const v = new Validation(module, settings);
  if (v.minor > settings.latestMinor) {
    v.note(
      1,
      "version",
      `the module is SPIR-V 1.${v.minor}, and ${settings.targetEnv} takes up to 1.${settings.latestMinor}`,
    );
  }
  const bound = module.originalWords[3];
  if (bound > settings.maxIdBound)
    v.note(3, "limit", `the id bound is ${bound}, and the limit is ${settings.maxIdBound}`);
  readFeatures(v);
  new Walk(v).run();
  if (v.report.count <= MAX_DIAGNOSTICS) {
    checkDecorations(v);
    checkBlockLayouts(v);
    checkEntryPoints(v);
  }
  return v.report.diagnostics();
}
