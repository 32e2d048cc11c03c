// Pieces of modules that reach a limit, and modules just below the limits.
import { SHAPES } from "../../bench/shapes.ts";
import { MAX_INSTRUCTIONS } from "../../src/base/limits.ts";
import { Op } from "../../src/spirv/enums.generated.ts";
import { type Kernel, kernel, kernelText, times } from "../lower/kernel.ts";
import { callChain, variableOf } from "../lower/parts.ts";

/** A binary, or the parts of a kernel. */
export type Extreme = Uint8Array | Kernel;

export const binaryOf = (input: Extreme): Uint8Array => (input instanceof Uint8Array ? input : kernel(input));

/** An empty kernel with `count` more instructions before its last two, each made in place by `write`. */
export function padded(
  count: number,
  length: number,
  write: (instruction: Uint32Array, i: number) => void,
  bound = 100,
): Uint8Array {
  const frame = new Uint32Array(kernel({}).buffer);
  const words = new Uint32Array(frame.length + count * length);
  words.set(frame);
  words.set(frame.subarray(-2), words.length - 2);
  words[3] = bound;
  for (let i = 0, at = frame.length - 2; i < count; i++, at += length) {
    write(words.subarray(at, at + length), i);
    words[at] = (length << 16) | (words[at] & 0xffff);
  }
  return new Uint8Array(words.buffer);
}

export const nop = (instruction: Uint32Array): unknown => instruction.fill(Op.Nop);

export const nestedTypes = (n: number): Kernel => ({
  ...variableOf(
    "Private",
    `%t0 = OpTypeStruct %uint\n${times(n - 2, (i) => `%t${i + 1} = OpTypeStruct %t${i}`)}\n%T = OpTypeStruct %t${n - 2}`,
  ),
  body: "%whole = OpLoad %T %v\nOpStore %v %whole",
});

export const constantChain = (n: number): Kernel => ({
  globals: `%k0 = OpSpecConstant %uint 1\n${times(n - 1, (i) => `%k${i + 1} = OpSpecConstantOp %uint IAdd %k${i} %k${i}`)}`,
  body: `OpStore %out %k${n - 1}`,
});

export const array = (storage: string, words: number, more = ""): Kernel => ({
  ...variableOf(storage, `%T = OpTypeArray %uint %c${words}`),
  body: `%at = OpAccessChain %Word %v %x\nOpStore %at %u\n%read = OpAccessChain %Word %v %u\n%w = OpLoad %uint %read\nOpStore %out %w\n${more}`,
});

export const COPY = "%whole = OpLoad %T %v\nOpStore %at %x\nOpStore %v %whole";
export const STORE =
  "%at = OpAccessChain %WordPointer %io %c0 %c1\n%old = OpLoad %uint %at\n%new = OpIMul %uint %old %old\nOpStore %at %new";

/** Each function but the last calls the next from within `depth` selections. */
export function nestedCalls(calls: number, depth: number): Kernel {
  const inside = (
    f: number,
  ): string => `%at${f} = OpAccessChain %WordPointer %io %c0 %c${f}\n%v${f} = OpLoad %uint %at${f}
${times(depth, (i) => `%is${f}_${i} = OpULessThan %bool %v${f} %c${i + 1}\nOpSelectionMerge %join${f}_${i} None\nOpBranchConditional %is${f}_${i} %then${f}_${i} %join${f}_${i}\n%then${f}_${i} = OpLabel`)}
${f + 1 < calls ? `%call${f} = OpFunctionCall %void %f${f + 1}` : `OpStore %at${f} %c7`}
${times(depth, (i) => `OpBranch %join${f}_${depth - 1 - i}\n%join${f}_${depth - 1 - i} = OpLabel`)}`;
  return {
    body: "%call = OpFunctionCall %void %f0",
    functions: times(
      calls,
      (f) => `%f${f} = OpFunction %void None %procedure\n%start${f} = OpLabel\n${inside(f)}\nOpReturn\nOpFunctionEnd`,
    ),
  };
}

/** The shape with nearly as many instructions as a module may have. */
function longest(name: string): Kernel {
  const { make } = SHAPES[name];
  const [few, more] = [100, 200].map((n) => kernelText(make(n)).split("\n").length);
  return make(Math.floor((MAX_INSTRUCTIONS - 1000) / ((more - few) / 100)));
}

export const BELOW: Record<string, () => Extreme> = {
  "largest id bound": () => padded(0, 1, nop, 2 ** 32 - 1),
  "ifs 500 deep": () => SHAPES["nested ifs"].make(500),
  "ifs 1,023 deep": () => SHAPES["nested ifs"].make(1023),
  "loops 1,023 deep": () => SHAPES["nested loops"].make(1023),
  "types 255 deep": () => nestedTypes(255),
  "chain of 512 constants": () => constantChain(512),
  "127 calls, each 3 deep": () => nestedCalls(127, 3),
  "calls that double 16 times": () => callChain(17, 2, STORE),
  "private array of 16 MiB": () => array("Private", 2 ** 22),
  "value of 65,536 words": () => array("Private", 2 ** 16, COPY),
  "widest constants": () => ({
    globals: `%T = OpTypeArray %uint %c65000\n${times(250, (i) => `%k${i} = OpConstantComposite %T %c${i}${" %c1".repeat(64_999)}`)}`,
    body: times(250, (i) => `%e${i} = OpCompositeExtract %uint %k${i} 0\nOpStore %out %e${i}`),
  }),
  "longest block": () => longest("long block"),
  "most loads and stores": () => longest("loads and stores"),
  "most ifs": () => longest("divergent ifs"),
  "most types": () => longest("types"),
};
