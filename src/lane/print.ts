import { NONE } from "../ir/code.ts";
import { isControl, LaneOp, Type } from "./ops.ts";
import type { LaneShader } from "./shader.ts";

/** Lane IR as text, one instruction a line, for tests and debugging. */
export function printLaneShader({ code, order }: LaneShader): string {
  const name = (value: number): string => {
    if (value === NONE) return "_";
    if (code.opcode(value) === LaneOp.Undef) return "undef";
    return code.opcode(value) === LaneOp.Const ? `#${(code.immediate(value) >>> 0).toString(16)}` : `%${value}`;
  };
  let text = "";
  for (const inst of order) {
    const op: LaneOp = code.opcode(inst);
    const result = code.type(inst) === Type.Void ? "" : `${name(inst)} = `;
    const operands = Array.from({ length: code.operandCount(inst) }, (_, i) => ` ${name(code.operand(inst, i))}`);
    const immediate =
      op >= LaneOp.Label ? ` L${code.immediate(inst)}` : code.immediate(inst) ? ` [${code.immediate(inst)}]` : "";
    const flags = code.flags(inst) ? ` <${code.flags(inst).toString(16)}>` : "";
    text += `${isControl(op) ? "" : "  "}${result}${LaneOp[op]}${operands.join(",")}${immediate}${flags}\n`;
  }
  return text;
}
