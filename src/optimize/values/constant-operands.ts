/** An operand may have any value in code that is never run, but some values are invalid once they are written as constants. */
import { NONE, type Value } from "../../ir/code.ts";
import { Op } from "../../spirv/enums.generated.ts";
import { constantIndex, highBits, isConstant, scalarConstant, widthOf } from "../program/constants.ts";
import { type Program, Trait } from "../program/program.ts";
import type { Builder } from "./builder.ts";

export function keepConstantsValid(b: Builder, row: Value): void {
  const { p } = b;
  const { code } = p;
  switch (code.opcode(row)) {
    case Op.AccessChain:
    case Op.InBoundsAccessChain:
      unsignIndices(p, row, 1);
      break;
    case Op.PtrAccessChain:
    case Op.InBoundsPtrAccessChain: {
      unsignIndices(p, row, 2);
      const pointer = code.type(code.operand(row, 0));
      if (code.opcode(pointer) === Op.TypePointer && p.traits[code.operand(pointer, 1)] & Trait.Block)
        hideUnless(b, row, 1, (element) => element === 0);
      break;
    }
    case Op.CopyMemorySized:
      hideUnless(b, row, 2, (size) => size > 0 && size % 4 === 0);
      break;
    case Op.SetMeshOutputsEXT:
      for (const [i, most] of p.mostMeshOutputs.entries()) hideUnless(b, row, i, (n) => n >= 0 && n <= most);
  }
}

/** A copy of a constant is no constant to a validator. */
function hideUnless(b: Builder, row: Value, index: number, isValid: (value: number) => boolean): void {
  const { p } = b;
  const operand = p.code.operand(row, index);
  if (!isConstant(p, operand) || isValid(constantIndex(p, operand))) return;
  p.code.setOperand(row, index, b.place(p.make(Op.CopyObject, p.code.type(operand), [operand])));
}

function unsignIndices(p: Program, chain: Value, first: number): void {
  const { code } = p;
  for (let i = first; i < code.operandCount(chain); i++) {
    const index = code.operand(chain, i);
    if (code.opcode(index) !== Op.Constant) continue;
    const width = widthOf(p, code.type(index));
    const low = code.immediate(index);
    if ((width > 32 ? highBits(p, index) | 0 : low) >= 0) continue;
    const type = p.global(Op.TypeInt, NONE, [~width, ~0]);
    code.setOperand(chain, i, scalarConstant(p, type, width < 32 ? low & ~(-1 << width) : low, highBits(p, index)));
  }
}
