/** The ways to make a module smaller. None need keep its meaning, and the validator has the last word on each. */
import { Decoration, Op, StorageClass } from "../spirv/enums.generated.ts";
import { enumerantName } from "../spirv/grammar.ts";
import { delicateValues, Safe } from "./delicate.ts";
import type { Changes, Instruction, Listing } from "./listing.ts";

export type Edit = (changes: Changes) => void;

/** Finds all the edits of one kind, in the module's order. Any of them may be made together. */
export type EditFinder = (listing: Listing) => Edit[];

/** What a module or a function cannot do without. */
const SKELETON = new Set([
  Op.MemoryModel,
  Op.EntryPoint,
  Op.Function,
  Op.FunctionParameter,
  Op.FunctionEnd,
  Op.Label,
  Op.LoopMerge,
  Op.SelectionMerge,
  Op.Branch,
  Op.BranchConditional,
  Op.Switch,
  Op.Return,
  Op.ReturnValue,
  Op.Kill,
  Op.TerminateInvocation,
  Op.Unreachable,
]);
const SCALAR_TYPES = new Set([Op.TypeBool, Op.TypeInt, Op.TypeFloat]);
const DATA_TYPES = new Set([...SCALAR_TYPES, Op.TypeVector, Op.TypeMatrix, Op.TypeArray, Op.TypeStruct]);
export const INITIALIZED = new Set([StorageClass.Function, StorageClass.Private, StorageClass.Output]);

type EditOf = (instruction: Instruction, listing: Listing) => Edit | false | undefined;

function finder(editOf: EditOf): EditFinder {
  return (listing) => listing.instructions.flatMap((instruction) => editOf(instruction, listing) || []);
}

/** Without these a module is still valid, but what it does is often undefined. */
function preventsUndefined({ opcode, words }: Instruction): boolean {
  if (opcode === Op.Capability) return /Array(Dynamic|NonUniform)Indexing/.test(enumerantName("Capability", words[1]));
  return opcode === Op.Decorate && words[2] === Decoration.NonUniform;
}

/** Without a store, a variable could be read before it is written, and engines would differ for that alone. */
function initializeTarget(changes: Changes, { definitions }: Listing, store: Instruction): void {
  let target = definitions.get(store.words[1]);
  while (target?.opcode === Op.AccessChain || target?.opcode === Op.InBoundsAccessChain)
    target = definitions.get(target.words[3]);
  if (target?.opcode !== Op.Variable) return;
  const [, type, id, storage, initializer] = target.words;
  const pointee = definitions.get(type)?.words[3];
  if (initializer === undefined && pointee !== undefined && INITIALIZED.has(storage))
    changes.setOperands(target, [type, id, storage, changes.constant(Op.ConstantNull, pointee)]);
}

function unused(isInFunction: boolean): EditFinder {
  return finder((instruction, listing) => {
    const { opcode, result } = instruction;
    if (instruction.isInFunction !== isInFunction || SKELETON.has(opcode) || listing.used.has(result)) return false;
    if (preventsUndefined(instruction)) return false;
    return (changes) => {
      changes.remove(instruction);
      if (opcode === Op.Store || opcode === Op.CopyMemory) initializeTarget(changes, listing, instruction);
    };
  });
}

function removeFunction(changes: Changes, { instructions, definitions }: Listing, id: number): void {
  for (let i = instructions.indexOf(definitions.get(id) as Instruction); ; i++) {
    changes.remove(instructions[i]);
    if (instructions[i].opcode === Op.FunctionEnd) return;
  }
}

/** An entry point goes with its function and its modes, unless another has them too. No code is left without one. */
const entryPoints = finder(
  (entry, listing) =>
    entry.opcode === Op.EntryPoint &&
    ((changes) => {
      const { instructions } = listing;
      const id = entry.words[2];
      changes.remove(entry);
      if (instructions.some((each) => each !== entry && each.opcode === Op.EntryPoint && each.words[2] === id)) return;
      removeFunction(changes, listing, id);
      for (const each of instructions) {
        const isMode = each.opcode === Op.ExecutionMode || each.opcode === Op.ExecutionModeId;
        if (isMode && each.words[1] === id) changes.remove(each);
      }
    }),
);

const unusedFunctions = finder(
  ({ opcode, result }, listing) =>
    opcode === Op.Function && !listing.used.has(result) && ((changes) => removeFunction(changes, listing, result)),
);

/** A constant condition, which the clean-up turns into less control flow. */
function branchesTo(opcode: Op.ConstantTrue | Op.ConstantFalse): EditFinder {
  return finder((branch, { definitions }) => {
    const [, condition, ...rest] = branch.words;
    const type = branch.opcode === Op.BranchConditional && definitions.get(condition)?.type;
    return !!type && ((changes) => changes.setOperands(branch, [changes.constant(opcode, type), ...rest]));
  });
}

/** Leaves a switch one way to go: its default, or its nth case. */
function switchesTo(way: number): EditFinder {
  return finder((branch) => {
    const { opcode, words, uses } = branch;
    if (opcode !== Op.Switch || uses.length < 3 || 1 + way >= uses.length) return false;
    return (changes) => changes.setOperands(branch, [words[1], words[uses[1 + way]]]);
  });
}

/** Edits that give a used result's users something else. `constant` says which of the safe constants that is, if any. */
function replacing(constant: Safe | 0, editOf: EditOf): EditFinder {
  return (listing) => {
    const delicate = delicateValues(listing);
    return finder((instruction) => {
      const { opcode, type, result, isInFunction } = instruction;
      if (!isInFunction || type === 0 || SKELETON.has(opcode) || !listing.used.has(result)) return false;
      const safe = delicate.get(result);
      return (safe === undefined || (safe & constant) !== 0) && editOf(instruction, listing);
    })(listing);
  };
}

const zeros = replacing(Safe.Zero, (instruction, listing) => {
  const { type } = instruction;
  if (!DATA_TYPES.has(listing.opcodeOf(type) as Op)) return false;
  return (changes) => changes.replace(instruction, changes.constant(Op.ConstantNull, type));
});

/** Where a zero would hide the fault, as a factor or a mask does. */
const ones = replacing(Safe.One, (instruction, listing) => {
  const { type } = instruction;
  if (!SCALAR_TYPES.has(listing.opcodeOf(type) as Op)) return false;
  return (changes) => changes.replace(instruction, changes.filled(type, 1));
});

/** Puts in a result's place its nth operand of the same type. */
function operands(nth: number): EditFinder {
  return replacing(0, (instruction, listing) => {
    const { words, uses, type } = instruction;
    const id = uses.map((use) => words[use]).filter((id) => listing.definitions.get(id)?.type === type)[nth];
    return id !== undefined && listing.opcodeOf(id) !== Op.Function && ((changes) => changes.replace(instruction, id));
  });
}

/** Makes one block of two that follow each other, where the clean-up would lose the fault. */
const joins: EditFinder = ({ instructions }) => {
  let label = 0;
  return instructions.flatMap((branch, i): Edit[] => {
    if (branch.opcode === Op.Label) label = branch.result;
    const [first, next] = [label, instructions[i + 1]];
    if (branch.opcode !== Op.Branch || branch.words[1] !== next.result || instructions[i - 1].opcode === Op.LoopMerge)
      return [];
    return [
      (changes) => {
        changes.remove(branch);
        changes.replace(next, first);
      },
    ];
  });
};

const repeatedConstants: EditFinder = (listing) => {
  const firsts = new Map<string, number>();
  return finder((constant) => {
    const { opcode, type, result, words } = constant;
    if (opcode < Op.ConstantTrue || opcode > Op.ConstantNull) return false;
    const key = `${opcode} ${type} ${words.subarray(3)}`;
    const first = firsts.get(key) ?? result;
    firsts.set(key, first);
    return first !== result && ((changes) => changes.replace(constant, first));
  })(listing);
};

/** Those that remove the most for one try come first. */
export const EDIT_FINDERS: readonly EditFinder[] = [
  entryPoints,
  unusedFunctions,
  branchesTo(Op.ConstantFalse),
  branchesTo(Op.ConstantTrue),
  ...[0, 1, 2, 3].map(switchesTo),
  unused(true),
  zeros,
  ...[0, 1].map(operands),
  ones,
  joins,
  repeatedConstants,
  unused(false),
];
