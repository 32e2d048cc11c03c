import type { Value } from "../ir/code.ts";
import { LaneOp, Type } from "../lane/ops.ts";
import { Kind } from "../spirv/type-kind.ts";
import { outputSlotOf } from "./built-ins.ts";
import type { Lowering } from "./context.ts";
import { signExtend } from "./numbers.ts";

/** Emits the final value of each output word that the shader wrote. */
export function emitOutputs(cx: Lowering): void {
  const { b } = cx;
  const words = new Map<number, Value>();
  for (const variable of cx.outputs) {
    cx.seek(cx.module.definitions[variable.id]);
    if (cx.shader.stage === "compute") cx.invalid("a compute shader has no outputs");
    variable.interface.forEach((part, i) => {
      const { builtIn, scalar } = part;
      let value = cx.flow.variables.read(variable.firstSlot + i);
      if (b.code.opcode(value) === LaneOp.Undef) return;
      const word = part.word + (builtIn < 0 ? 0 : 4 * outputSlotOf(cx, part));
      if (words.has(word)) cx.fail("invalid/location", `${cx.name(variable.id)} overlaps another output`);
      if (scalar.kind === Kind.Float && scalar.width === 16) value = b.unary(LaneOp.HalfToFloat, value);
      else if (scalar.signed) value = signExtend(b, value, scalar.width);
      words.set(word, value);
    });
  }
  const { machineInterface } = cx.options;
  if (machineInterface) machineInterface.writeOutputs(b, cx.shader, words);
  else for (const [word, value] of words) b.effect(LaneOp.Output, Type.Void, word, value);
}
