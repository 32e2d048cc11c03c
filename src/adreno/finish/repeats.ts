// `(rptN)`: one instruction for up to four that do the same on consecutive registers. They take as long either way.
import { Modifier } from "../isa/instruction.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { Kind, kindOf, operandOf, Reg, valueIn } from "../isa/operands.ts";
import type { Step } from "../machine.ts";

const MAX_REPEAT = 3;
const STEPS = Modifier.Step0 | Modifier.Step1 | Modifier.Step2;
/** What applies to the group's start alone. */
const LEADING = Modifier.Sy | Modifier.Ss | Modifier.Jp;

/** Makes `group` do `step` as well, if it can. */
export function mergeRepeat(group: Step, step: Step): boolean {
  const { mnemonic, dst } = step;
  const count = group.repeat + 1;
  if (group.mnemonic !== mnemonic || dst !== group.dst + count || dst >= Reg.FirstShared) return false;
  if (!step.isAlu || mnemonic === M.swz || mnemonic === M.flat_b || count > MAX_REPEAT || group.nops > 0) return false;
  if ((group.modifiers & ~(STEPS | LEADING)) !== step.modifiers || group.mode !== step.mode) return false;
  if (group.type !== step.type || group.resultType !== step.resultType || group.imm !== step.imm) return false;
  let steps = 0;
  for (let n = 0; n < 3; n++) {
    const first = group.source(n);
    const source = step.source(n);
    if (source >= group.dst && source < dst) return false;
    if (source === first) continue;
    const kind = kindOf(first);
    const canStep =
      mnemonic === M.bary_f ? n === 0 : kind === Kind.Constant || (kind === Kind.Register && source < Reg.FirstShared);
    if (!canStep || source !== operandOf(kind, valueIn(first) + count)) return false;
    steps |= Modifier.Step0 << n;
  }
  if (count > 1 && steps !== (group.modifiers & STEPS)) return false;
  group.modifiers |= steps;
  group.repeat = count;
  return true;
}
