// Generated shaders that stretch one dimension each.
import { type Kernel, times } from "../test/lower/kernel.ts";

export interface Shape {
  /** The largest n that SPIR-V or a stated limit allows, where one does. */
  most?: number;
  make(n: number): Kernel;
}

/** `%NAME{i + 1}` from `%NAME{i}`, in a way that nothing folds. */
const step = (name: string, i: number): string =>
  `%${name}m${i} = OpIMul %uint %${name}${i} %${name}${i}\n%${name}${i + 1} = OpBitwiseXor %uint %${name}m${i} %c${i + 1}`;

const when = (i: number, value: string, then: string, otherwise = `%join${i}`): string =>
  `%is${i} = OpSLessThan %bool ${value} %c${i + 1}
OpSelectionMerge %join${i} None
OpBranchConditional %is${i} ${then} ${otherwise}`;

const ifThen = (i: number, value: string, inside: string, exit = `OpBranch %join${i}`): string =>
  `${when(i, value, `%then${i}`)}\n%then${i} = OpLabel\n${inside}\n${exit}\n%join${i} = OpLabel`;

const openLoop = (i: number, phis = ""): string =>
  `OpBranch %before${i}
%before${i} = OpLabel
OpBranch %head${i}
%head${i} = OpLabel
%round${i} = OpPhi %uint %c0 %before${i} %next${i} %latch${i}
${phis}
OpLoopMerge %exit${i} %latch${i} None
OpBranch %inside${i}
%inside${i} = OpLabel`;

const closeLoop = (i: number, rounds: string): string =>
  `OpBranch %latch${i}
%latch${i} = OpLabel
%next${i} = OpIAdd %uint %round${i} %c1
%again${i} = OpULessThan %bool %next${i} ${rounds}
OpBranchConditional %again${i} %head${i} %exit${i}
%exit${i} = OpLabel`;

const inward = (n: number, open: (i: number) => string, close: (i: number) => string): string =>
  `${times(n, open)}\n${times(n, (i) => close(n - 1 - i))}`;

/** Stores the sum of `%NAME0` to `%NAME{n - 1}`, the last first. */
const storeSum = (n: number, name: string): string =>
  `%sum0 = OpCopyObject %uint %x
${times(n, (i) => `%sum${i + 1} = OpIAdd %uint %sum${i} %${name}${n - 1 - i}`)}
OpStore %out %sum${n}`;

const liveValues = (n: number, seed: string): string =>
  `%v0 = OpCopyObject %uint ${seed}\n${times(n, (i) => step("v", i))}`;

const localWords = (n: number): string => times(n, (i) => `%local${i} = OpVariable %LocalPointer Function %c0`);

const bigSwitch = (n: number, selector: string, inside: (i: number) => string): string =>
  `OpSelectionMerge %end None
OpSwitch ${selector} %end ${times(n, (i) => `${3 * i} %case${i}`, " ")}
${times(n, (i) => `%case${i} = OpLabel\n${inside(i)}\nOpBranch %end`)}
%end = OpLabel`;

const branches = (value: string): Shape => ({
  make: (n) => ({ body: times(n, (i) => ifThen(i, value, `OpStore %out %c${i}`)) }),
});

const pressure = (seed: string): Shape => ({
  most: 30000,
  make: (n) => ({ body: `${liveValues(n, seed)}\n${storeSum(n, "v")}` }),
});

const phiChain = (last: string): Shape => ({
  most: 30000,
  make: (n) => ({
    body: `${openLoop(
      0,
      times(n, (i) => `%p${i} = OpPhi %uint %u %before0 ${i + 1 < n ? `%p${i + 1}` : last} %latch0`),
    )}
${closeLoop(0, "%u")}
OpStore %out %p0`,
  }),
});

/** Selections `first` to `first + depth - 1`, each within the one before. */
const nestedIfs = (depth: number, first = 0): string =>
  inward(
    depth,
    (i) => `${when(first + i, "%x", `%then${first + i}`)}\n%then${first + i} = OpLabel`,
    (i) => `OpStore %out %c${first + i}\nOpBranch %join${first + i}\n%join${first + i} = OpLabel`,
  );

const NEST_DEPTH = 250;

/** A `for` loop as front ends write it, with its counter in a variable. */
const openFor = (i: number): string => `OpStore %local${i} %c0
OpBranch %head${i}
%head${i} = OpLabel
%round${i} = OpLoad %uint %local${i}
%again${i} = OpULessThan %bool %round${i} %u
OpLoopMerge %exit${i} %latch${i} None
OpBranchConditional %again${i} %inside${i} %exit${i}
%inside${i} = OpLabel`;

const closeFor = (i: number): string => `OpBranch %latch${i}
%latch${i} = OpLabel
%done${i} = OpLoad %uint %local${i}
OpStore %out %done${i}
%next${i} = OpIAdd %uint %done${i} %c1
OpStore %local${i} %next${i}
OpBranch %head${i}
%exit${i} = OpLabel`;

export const SHAPES: Record<string, Shape> = {
  "long block": { make: (n) => ({ body: `${liveValues(n, "%x")}\nOpStore %out %v${n}` }) },
  "loads and stores": {
    make: (n) => ({
      body: times(
        n,
        (i) =>
          `%at${i} = OpAccessChain %WordPointer %io %c0 %c${i}\n%v${i} = OpLoad %uint %at${i}\nOpStore %out %v${i}`,
      ),
    }),
  },
  "divergent ifs": branches("%x"),
  "uniform ifs": branches("%u"),
  "loops in a row": {
    make: (n) => ({
      body: `%rounds = OpLoad %uint %out\n${times(n, (i) => `${openLoop(i)}\nOpStore %out %round${i}\n${closeLoop(i, "%rounds")}`)}`,
    }),
  },
  "nested ifs": { most: 500, make: (n) => ({ body: nestedIfs(n) }) },
  "deep nests in a row": {
    make: (n) => ({
      body: times(Math.ceil(n / NEST_DEPTH), (i) =>
        nestedIfs(Math.min(NEST_DEPTH, n - i * NEST_DEPTH), i * NEST_DEPTH),
      ),
    }),
  },
  "else-if chain": {
    most: 500,
    make: (n) => ({
      body: inward(
        n,
        (i) =>
          `${when(i, "%x", `%then${i}`, `%else${i}`)}\n%then${i} = OpLabel\nOpStore %out %c${i}\nOpBranch %join${i}\n%else${i} = OpLabel`,
        (i) => `OpBranch %join${i}\n%join${i} = OpLabel`,
      ),
    }),
  },
  "nested loops": {
    most: 250,
    make: (n) => ({
      body: `%rounds = OpLoad %uint %out\n${inward(n, openLoop, (i) => `OpStore %out %round${i}\n${closeLoop(i, "%rounds")}`)}`,
    }),
  },
  "nested loops with variables": {
    most: 250,
    make: (n) => ({ locals: localWords(n), body: inward(n, openFor, closeFor) }),
  },
  "phis at a join": {
    most: 30000,
    make: (n) => ({
      body: `${ifThen(0, "%x", liveValues(n, "%x"))}
${times(n, (i) => `%p${i} = OpPhi %uint %c${i} %entry %v${i} %then0`)}
${storeSum(n, "p")}`,
    }),
  },
  "chain of loop phis": phiChain("%x"),
  "chain of trivial loop phis": phiChain("%u"),
  "switch cases": {
    most: 16000,
    make: (n) => ({
      body: `${bigSwitch(n, "%x", (i) => `%v${i} = OpIMul %uint %x %c${i}`)}
%chosen = OpPhi %uint %x %entry ${times(n, (i) => `%v${i} %case${i}`, " ")}
OpStore %out %chosen`,
    }),
  },
  "uniform switch cases": { most: 16000, make: (n) => ({ body: bigSwitch(n, "%u", (i) => `OpStore %out %c${i}`) }) },
  "early returns": {
    make: (n) => ({ body: times(n, (i) => ifThen(i, "%x", `OpStore %out %c${i}`, "OpReturn")) }),
  },
  breaks: {
    most: 30000,
    make: (n) => ({
      locals: localWords(1),
      body: `${openLoop(0)}
${times(n, (i) => `%v${i} = OpIMul %uint %round0 %c${i}\nOpStore %local0 %v${i}\n${ifThen(i, "%x", "", "OpBranch %exit0")}`)}
${closeLoop(0, "%u")}
%last = OpLoad %uint %local0
OpStore %out %last`,
    }),
  },
  variables: {
    make: (n) => ({
      locals: localWords(n),
      body: times(
        n,
        (i) => `${ifThen(i, "%x", `OpStore %local${i} %u`)}\n%v${i} = OpLoad %uint %local${i}\nOpStore %out %v${i}`,
      ),
    }),
  },
  "variables and returns": {
    make: (n) => ({
      locals: localWords(n),
      body: times(n, (i) => `OpStore %local${i} %x\n${ifThen(i, "%x", `OpStore %out %c${i}`, "OpReturn")}`),
    }),
  },
  types: {
    make: (n) => ({
      globals: times(n, (i) => `%T${i} = OpTypeStruct %uint %uint\n%P${i} = OpTypePointer Function %T${i}`),
      locals: times(n, (i) => `%local${i} = OpVariable %P${i} Function`),
      body: times(n, (i) => `%v${i} = OpCompositeConstruct %T${i} %x %u\nOpStore %local${i} %v${i}`),
    }),
  },
  bindings: {
    most: 16000,
    make: (n) => ({
      annotations: times(n, (i) => `OpDecorate %b${i} DescriptorSet 1\nOpDecorate %b${i} Binding ${i}`),
      globals: times(n, (i) => `%b${i} = OpVariable %BufferPointer StorageBuffer`),
      body: times(n, (i) => `%at${i} = OpAccessChain %WordPointer %b${i} %c0 %x\nOpStore %at${i} %x`),
    }),
  },
  "entry points": {
    most: 1000,
    make: (n) => ({
      entries: `${times(n, (i) => `OpEntryPoint GLCompute %f${i} "f${i}"`)}
${times(n, (i) => `OpExecutionMode %f${i} LocalSize 1 1 1`)}`,
      functions: times(
        n,
        (i) => `%f${i} = OpFunction %void None %procedure
%start${i} = OpLabel
%at${i} = OpAccessChain %WordPointer %io %c0 %c${i}
OpStore %at${i} %c${i}
OpReturn
OpFunctionEnd`,
      ),
    }),
  },
  calls: {
    most: 100_000,
    make: (n) => ({
      body: `%v0 = OpCopyObject %uint %x
${times(n, (i) => `%v${i + 1} = OpFunctionCall %uint %callee %v${i}`)}
OpStore %out %v${n}`,
      functions: `%callee = OpFunction %uint None %unary
%a0 = OpFunctionParameter %uint
%start = OpLabel
${ifThen(0, "%a0", "", "OpReturnValue %c7")}
${step("a", 0)}
OpReturnValue %a1
OpFunctionEnd`,
    }),
  },
  "live vector values": pressure("%x"),
  "live scalar values": { ...pressure("%u"), most: 8000 },
  "live values and ifs": {
    most: 30000,
    make: (n) => ({
      body: `${liveValues(n, "%x")}\n${times(n, (i) => ifThen(i, "%x", `OpStore %out %v${i}`))}\n${storeSum(n, "v")}`,
    }),
  },
  "constant array": {
    most: 60000,
    make: (n) => ({
      globals: `%Table = OpTypeArray %uint %c${n}
%TablePointer = OpTypePointer Function %Table
%numbers = OpConstantComposite %Table ${times(n, (i) => `%c${i}`, " ")}`,
      locals: "%table = OpVariable %TablePointer Function %numbers",
      body: "%at = OpAccessChain %LocalPointer %table %x\n%v = OpLoad %uint %at\nOpStore %out %v",
    }),
  },
};
