// Pieces of kernels, for tests of refusals.
import { type Options, verdict } from "../api/modules.ts";
import { type Kernel, kernel, times } from "./kernel.ts";

/** The verdict without the numbers of ids and words, which depend on the frame. */
export function refusal(parts: Kernel, options?: Options): string {
  return verdict(kernel(parts), options).replace(/(%|word )\d+/g, "$1N");
}

/** `%v`, of the type `%T` that `types` declares. `%Word` points to a word of it. */
export function variableOf(storage: string, types: string): Kernel {
  return {
    globals: `${types}
      %Pointer = OpTypePointer ${storage} %T
      %Word = OpTypePointer ${storage} %uint
      %v = OpVariable %Pointer ${storage}`,
  };
}

/** Makes the body the whole of a vertex or fragment shader, whose interface is `%v`. */
export function graphics(model: string, { body, ...parts }: Kernel): Kernel {
  return {
    ...parts,
    entries: `OpEntryPoint ${model} %stage "main" %v`,
    functions: `%stage = OpFunction %void None %procedure\n%start = OpLabel\n${body}\nOpReturn\nOpFunctionEnd`,
  };
}

/** Functions that each call the next `calls` times. */
export function callChain(length: number, calls: number, last = ""): Kernel {
  const inside = (i: number): string =>
    i + 1 < length ? times(calls, (n) => `%call${i}_${n} = OpFunctionCall %void %f${i + 1}`) : last;
  return {
    body: "%call = OpFunctionCall %void %f0",
    functions: times(
      length,
      (i) => `%f${i} = OpFunction %void None %procedure\n%start${i} = OpLabel\n${inside(i)}\nOpReturn\nOpFunctionEnd`,
    ),
  };
}

/** `%NAME0` to `%NAME{depth}`, each a struct of two of the one before. */
export function structTree(name: string, leaf: string, depth: number): string {
  return `%${name}0 = OpTypeStruct ${leaf}\n${times(depth, (i) => `%${name}${i + 1} = OpTypeStruct %${name}${i} %${name}${i}`)}`;
}
