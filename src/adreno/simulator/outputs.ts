import { Type } from "../isa/instruction.ts";
import type { Ir3Output } from "../program.ts";
import { widened } from "./numbers.ts";
import type { Row, Wave } from "./wave.ts";

/** Once the wave has ended: x, y, z and w where they are written. Half registers are taken to hold floats. */
export function outputRows(wave: Wave, { register_id, component_mask, half }: Ir3Output): (Row | undefined)[] {
  return [0, 1, 2, 3].map((component) => {
    if (!((component_mask >> component) & 1)) return undefined;
    const row = wave.read(register_id + component, half);
    return half ? row.map((bits) => widened(bits, Type.F16)) : row;
  });
}
