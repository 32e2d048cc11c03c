/** Functions, calls, returns and the operands of branches. */
import { Capability, Decoration, LinkageType, LoopControl, Op } from "../spirv/enums.generated.ts";
import { logicallyMatch } from "./composites.ts";
import type { FunctionFacts, Rules, Validation } from "./context.ts";
import { describeType, needType } from "./expectations.ts";
import type { FlowGraph } from "./flow-graph.ts";
import { checkPointerArgument } from "./pointers.ts";
import { checkStructure, unstructuredMeetings } from "./structure.ts";
import { Is, Role } from "./traits.ts";

/** The OpTypeFunction of a function, which may come later. It is 0 if the function's own check refuses it. */
export function functionTypeOf(v: Validation, id: number): number {
  const type = v.field(id, 4);
  return v.isSound(type) && v.op(type) === Op.TypeFunction && v.field(type, 2) === v.field(id, 1) ? type : 0;
}

function currentType(v: Validation): number {
  return v.function === undefined ? 0 : functionTypeOf(v, v.words[v.function.at + 2]);
}

function checkFunction(v: Validation): void {
  const type = v.word(4);
  if (v.op(type) !== Op.TypeFunction) v.reject(`${v.name(type)} is not a function type`);
  needType(v, "the result", v.word(1), v.field(type, 2));
  v.roles[v.word(2)] |= Role.Function;
}

function checkParameter(v: Validation): void {
  const type = currentType(v);
  const index = 2 + (v.function?.parameters ?? 0);
  if (type === 0) return;
  v.need(index < v.lengthOf(type), "the function has more parameters than its type");
  needType(v, "the parameter", v.word(1), v.field(type, index));
}

export function isImported(v: Validation, id: number): boolean {
  const linkage = v.decorations.find(id, Decoration.LinkageAttributes);
  return linkage !== undefined && v.words[v.module.afterString(linkage.parameters)] === LinkageType.Import;
}

export function checkFunctionEnd(v: Validation, facts: FunctionFacts, graph: FlowGraph): void {
  if (!graph.damaged && isImported(v, v.words[facts.at + 2]) !== (graph.count === 0)) {
    v.note(facts.at, "function", "a function must either have a body or be imported by LinkageAttributes");
  }
  if (!graph.connect()) return;
  const errors = v.report.count;
  if (v.shader) checkStructure(v, graph);
  // A wrong edge would show again as faults of dominance.
  if (v.report.count > errors) return;
  graph.check();
  if (v.extensions.has("SPV_KHR_maximal_reconvergence"))
    for (const at of unstructuredMeetings(v, graph)) facts.modal.push(at);
}

function checkCall(v: Validation): void {
  const callee = v.word(3);
  if (v.op(callee) !== Op.Function) v.reject(`${v.name(callee)} is not a function`);
  v.function?.calls.push(v.at);
  const type = functionTypeOf(v, callee);
  if (type === 0) return;
  needType(v, "the result", v.word(1), v.field(type, 2));
  const count = v.lengthOf(type) - 3;
  if (v.length - 4 !== count) v.reject(`${v.name(callee)} takes ${count} arguments, and gets ${v.length - 4}`);
  for (let i = 0; i < count; i++) {
    const given = v.typeAt(4 + i);
    const wanted = v.field(type, 3 + i);
    v.need((v.roles[v.word(4 + i)] & Role.Function) === 0, "a function cannot be an argument");
    if (given !== wanted) {
      const alike = v.settings.beforeHlslLegalization && v.pointee(given) !== 0 && v.pointee(wanted) !== 0;
      if (!alike || !logicallyMatch(v, v.pointee(given), v.pointee(wanted)))
        needType(v, `argument ${i + 1}`, given, wanted);
    }
    if (v.roles[v.word(4 + i)] & Role.LogicalPointer) checkPointerArgument(v, v.word(4 + i));
  }
}

function checkReturn(v: Validation): void {
  const type = currentType(v);
  if (type === 0) return;
  const wanted = v.field(type, 2);
  const isVoid = v.op(wanted) === Op.TypeVoid;
  if (v.opcode === Op.Return) {
    if (!isVoid) v.reject(`the function must return ${describeType(v, wanted)}`);
  } else {
    v.need(!isVoid, "a void function cannot return a value");
    needType(v, "the value", v.typeAt(1), wanted);
  }
}

function checkPhi(v: Validation): void {
  const opcode = v.op(v.word(1));
  v.need(opcode !== Op.TypeVoid, "a phi cannot be void");
  if (opcode < Op.TypeImage || opcode > Op.TypeSampledImage) return;
  v.need(
    v.settings.beforeHlslLegalization || v.has(Capability.BindlessTextureNV),
    "a phi cannot choose images or samplers",
  );
}

function checkConditionalBranch(v: Validation): void {
  v.need(v.fits(v.typeAt(1), Is.Scalar, Is.Bool), "the condition must be a boolean");
  v.need(v.length === 4 || v.length === 6, "a branch has two weights or none");
  v.need(v.minor < 6 || v.word(2) !== v.word(3), "from SPIR-V 1.6, the two targets must differ");
}

function checkSwitch(v: Validation): void {
  v.need(v.fits(v.typeAt(1), Is.Scalar, Is.Int), "the selector must be an integer");
  const cases = (v.length - 3) / (v.width(v.typeAt(1)) > 32 ? 3 : 2);
  const limit = v.settings.maxSwitchBranches;
  if (cases > limit) v.note(v.at, "limit", `the switch has ${cases} cases, and the limit is ${limit}`);
}

function checkLoopMerge(v: Validation): void {
  v.need(v.word(1) !== v.word(2), "the merge block and the continue target must differ");
  v.need(v.blocks[v.word(1)] !== v.block, "a loop's header cannot be its merge block");
  const control = v.word(3);
  if (control & LoopControl.DontUnroll) {
    const unrolling = LoopControl.Unroll | LoopControl.PeelCount | LoopControl.PartialCount;
    v.need((control & unrolling) === 0, "DontUnroll rules out Unroll, PeelCount and PartialCount");
  }
  if (control & LoopControl.IterationMultiple) {
    let index = 4;
    for (let bit = LoopControl.DependencyLength; bit < LoopControl.IterationMultiple; bit *= 2)
      if (control & bit) index++;
    v.need(v.word(index) !== 0, "IterationMultiple must be above 0");
  }
}

export function functionRules(): Rules {
  return [
    [[Op.Function], checkFunction],
    [[Op.FunctionParameter], checkParameter],
    [[Op.FunctionCall], checkCall],
    [[Op.Return, Op.ReturnValue], checkReturn],
    [[Op.Phi], checkPhi],
    [[Op.BranchConditional], checkConditionalBranch],
    [[Op.Switch], checkSwitch],
    [[Op.LoopMerge], checkLoopMerge],
    [[Op.SetMeshOutputsEXT], (v) => void v.function?.modal.push(v.at)],
  ];
}
