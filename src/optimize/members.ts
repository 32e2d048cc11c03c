/** Removes the members of buffer blocks that nothing reaches. Those that stay keep their offsets. */
import { NONE, type Value } from "../ir/code.ts";
import { Op, StorageClass } from "../spirv/enums.generated.ts";
import type { Func } from "./program/blocks.ts";
import { constantIndex, isAccessChain, partType, pointeeOf, scalarConstant, storageOf } from "./program/constants.ts";
import { type Program, Trait } from "./program/program.ts";

const BLOCK_CLASSES: readonly number[] = [StorageClass.Uniform, StorageClass.StorageBuffer, StorageClass.PushConstant];
const AGGREGATES: readonly number[] = [Op.TypeStruct, Op.TypeArray, Op.TypeRuntimeArray];

export function removeDeadMembers(p: Program, functions: readonly Func[]): void {
  const { code } = p;
  if (p.hasOpaque) return;
  // Types that are used other than through access chains, and so must stay whole, with all their parts.
  const whole = new Set<Value>();
  const keepWhole = (row: Value): void => {
    if (row > 0) whole.add(code.type(row) || row);
  };
  const used = new Map<Value, Set<number>>();
  const keep = (struct: Value, member: number): unknown =>
    used.set(struct, (used.get(struct) ?? new Set<number>()).add(member));
  const uses: { row: Value; operand: number; struct: Value; member: number }[] = [];
  const use = (row: Value, operand: number, struct: Value, member: number): void => {
    if (member < 0 || member >= code.operandCount(struct))
      p.fail("invalid/index", "the struct has no such member", code.origin(row));
    keep(struct, member);
    uses.push({ row, operand, struct, member });
  };
  // NVIDIA's driver counts one element too few in an array whose elements start with a gap.
  const measure = (row: Value, block: Value, member: number): void => {
    use(row, 1, block, member);
    let type = partType(p, block, member);
    for (
      ;
      type > 0 && AGGREGATES.includes(code.opcode(type)) && code.operandCount(type) > 0;
      type = partType(p, type, 0)
    )
      if (code.opcode(type) === Op.TypeStruct) keep(type, 0);
  };
  for (const row of p.globals) {
    const opcode = code.opcode(row);
    const isBlock = opcode === Op.Variable && BLOCK_CLASSES.includes(storageOf(p, row));
    const isAddress = opcode === Op.TypePointer && ~code.operand(row, 0) === StorageClass.PhysicalStorageBuffer;
    if (isAddress || p.has(row, Trait.Pinned) || (code.type(row) !== NONE && !isBlock)) keepWhole(row);
    if (opcode > Op.TypeForwardPointer) p.operands(row).forEach(keepWhole);
  }
  for (const fn of functions) {
    for (const row of [fn.id, ...fn.parameters, ...fn.variables]) keepWhole(row);
    for (const row of fn.blocks.flatMap(({ phis, body, terminator }) => [...phis, ...body, terminator])) {
      const opcode = code.opcode(row);
      if (opcode === Op.ArrayLength) measure(row, pointeeOf(p, code.operand(row, 0)), ~code.operand(row, 1));
      else if (isAccessChain(opcode)) {
        let type = pointeeOf(p, code.operand(row, 0));
        for (let i = 1; i < code.operandCount(row) && type > 0; i++) {
          const member = constantIndex(p, code.operand(row, i));
          if (code.opcode(type) === Op.TypeStruct) use(row, i, type, member);
          type = partType(p, type, member);
        }
      } else [row, ...p.operands(row)].forEach(keepWhole);
    }
  }
  for (const type of whole) if (p.isGlobal(type) && code.type(type) === NONE) p.operands(type).forEach(keepWhole);

  for (const [struct, members] of used) {
    if (whole.has(struct) || members.size === code.operandCount(struct)) continue;
    let next = 0;
    p.memberIndices.set(
      struct,
      p.operands(struct).map((_, member) => (members.has(member) ? next++ : -1)),
    );
    p.setOperands(
      struct,
      p.operands(struct).filter((_, member) => members.has(member)),
    );
  }
  for (const { row, operand, struct, member } of uses) {
    const index = p.memberIndices.get(struct)?.[member] ?? member;
    if (index === member) continue;
    const old = code.operand(row, operand);
    code.setOperand(row, operand, old < 0 ? ~index : scalarConstant(p, code.type(old), index));
  }
}
