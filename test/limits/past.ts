// An input past each limit of docs/limits.md, in its order. The test checks the refusals, and the benchmark times them.
import type { Input } from "../../bench/commands.ts";
import { SHAPES } from "../../bench/shapes.ts";
import { MAX_ID_BOUND, MAX_INPUT_BYTES, MAX_INSTRUCTIONS, MAX_MODULE_BYTES } from "../../src/base/limits.ts";
import { Op } from "../../src/spirv/enums.generated.ts";
import { type Kernel, times } from "../lower/kernel.ts";
import { callChain, graphics, structTree, variableOf } from "../lower/parts.ts";
import {
  array,
  BELOW,
  binaryOf,
  COPY,
  constantChain,
  type Extreme,
  nestedCalls,
  nestedTypes,
  nop,
  padded,
  STORE,
} from "./modules.ts";

export interface PastLimit {
  /** The commands that hold the limit, as bench/commands.ts names them. The test takes the first. */
  on: string;
  refusal: RegExp;
  make(): Input;
  /** Too slow to make or to refuse for the test. */
  isSlow?: boolean;
}

export const past = (on: string, refusal: RegExp, make: () => Extreme, job?: () => object): PastLimit => ({
  on,
  refusal,
  make: () => ({ module: binaryOf(make()), text: () => "", job: job?.() }),
});
export const pastAsText = (on: string, refusal: RegExp, text: () => string): PastLimit => ({
  on,
  refusal,
  make: () => ({ module: new Uint8Array(), text }),
});
export const slow = (limit: PastLimit): PastLimit => ({ ...limit, isSlow: true });

const LOWERING = "gfx600 a740 run";
const READERS = `${LOWERING} msl guard opt dis reflect validate`;

/** Each of many entry points calls the first of a chain of functions. */
function sharedChain(entries: number, chain: Kernel): Kernel {
  const entry = (i: number): string =>
    `%e${i} = OpFunction %void None %procedure\n%in${i} = OpLabel\n%from${i} = OpFunctionCall %void %f0\nOpReturn\nOpFunctionEnd`;
  return {
    ...chain,
    entries: `${times(entries, (i) => `OpEntryPoint GLCompute %e${i} "e${i}"`)}
${times(entries, (i) => `OpExecutionMode %e${i} LocalSize 1 1 1`)}`,
    functions: `${chain.functions}\n${times(entries, entry)}`,
  };
}

/** Machine code carries its constant tables, which are its quickest bytes to make. */
const largeTable = (): Kernel => ({
  ...callChain(
    1,
    1,
    `%table = OpVariable %TablePointer Function %numbers
%at = OpAccessChain %WordPointer %io %c0 %c0\n%n = OpLoad %uint %at
%in = OpAccessChain %LocalPointer %table %n\n%v = OpLoad %uint %in\nOpStore %at %v`,
  ),
  globals: `%Table = OpTypeArray %uint %c60000\n%TablePointer = OpTypePointer Function %Table
%numbers = OpConstantComposite %Table${" %c1 %c2".repeat(30_000)}`,
});

/** A long name, and many instructions that spell it. */
const longNames = (uses: number): Kernel => ({
  annotations: `OpName %x "${"x".repeat(4000)}"`,
  body: "OpStore %out %x\n".repeat(uses),
});

const output = (location: number): Kernel =>
  graphics("Vertex", {
    annotations: `OpDecorate %v Location ${location}`,
    ...variableOf("Output", "%T = OpTypeVector %uint 4\n%zero = OpConstantNull %T"),
    body: "OpStore %v %zero",
  });

const descriptors = (set: number, count: number): Kernel => ({
  annotations: `OpDecorate %v DescriptorSet ${set}\nOpDecorate %v Binding 1`,
  ...variableOf("StorageBuffer", `%T = OpTypeArray %Buffer %c${count}`),
  body: "%at = OpAccessChain %WordPointer %v %c0 %c0 %c0\nOpStore %at %x",
});

const doublingTypes = (storage: string, annotations = ""): Kernel => ({
  annotations,
  ...variableOf(storage, `${structTree("s", "%uint", 60)}\n%T = OpTypeStruct %s60`),
  body: "%whole = OpLoad %T %v\nOpStore %v %whole",
});

export const PAST_IN_MODULES: Record<string, PastLimit> = {
  bytes: past(READERS, /67108864/, () => padded(MAX_MODULE_BYTES / 2 ** 16, 2 ** 14, nop)),
  "bytes of text": slow(past("dis gfx600", /134217728 bytes/, () => new Uint8Array(MAX_INPUT_BYTES + 1).fill(32))),
  "bytes of a script": pastAsText("script", /may have 8388608/, () => `#!amber${"\n".repeat(2 ** 23)}`),
  instructions: past(READERS, /1048576 instructions/, () => padded(2 * MAX_INSTRUCTIONS, 1, nop)),
  "instructions as text": pastAsText("asm", /1048576 instructions/, () => "OpNop\n".repeat(2 * MAX_INSTRUCTIONS)),
  ids: past("reflect gfx600 guard opt dis", /1048576 ids/, () =>
    padded(
      64,
      60_000,
      (instruction, i) => {
        for (let n = 0; n < instruction.length; n++)
          instruction[n] = n === 0 ? Op.CompositeConstruct : 100 + 60_000 * i + n;
      },
      2 ** 32 - 1,
    ),
  ),
  "id bound": past("validate opt", /4194303/, () => padded(0, 1, nop, MAX_ID_BOUND + 1)),
  decorations: past("gfx600 msl guard reflect run", /1048576 decorations/, () => ({
    annotations: `%group = OpDecorationGroup\n${times(40, (i) => `OpMemberDecorate %group ${i} Offset 0`)}
OpGroupMemberDecorate %group ${times(30_000, (i) => `%Buffer ${i}`, " ")}`,
  })),
  disassembly: slow(past("dis", /268435456 characters/, () => longNames(70_000))),
  "Metal source": slow(past("msl", /Metal source grows too large/, BELOW["widest constants"])),
  "entry points times words": past("reflect gfx600", /entry points are too many/, () =>
    SHAPES["entry points"].make(2500),
  ),
  "inlined size of all entry points": past("gfx600 a740", /16777216 instructions once/, () =>
    sharedChain(300, callChain(15, 2, STORE)),
  ),
  "code of all entry points": slow(past("gfx600", /too large in all/, () => sharedChain(300, largeTable()))),
  "accesses to guard": past("guard", /200000 accesses/, () => ({ body: "OpStore %out %x\n".repeat(200_001) })),
  "functions that entry points reach": past("guard", /reach too many/, () => sharedChain(1000, callChain(2200, 1))),
  "nested ifs": past(`${LOWERING} msl`, /nests more than (1023|512)/, () => SHAPES["nested ifs"].make(5000)),
  "nested loops": past(`msl ${LOWERING}`, /nests more than (1023|512)/, () => SHAPES["nested loops"].make(2000)),
  "blocks times loops": slow(
    past("guard", /too many blocks lie within/, () => ({
      body: SHAPES["nested loops"].make(1600).body?.replace("OpStore", "OpControlBarrier %c2 %c2 %c0\nOpStore"),
    })),
  ),
  "nested calls": past(`${LOWERING} msl`, /calls nest more than (256|128)/, () => callChain(5000, 1, STORE)),
  "nested calls, for Metal": past("msl", /calls nest more than 128/, () => callChain(129, 1, STORE)),
  "nested types": past(`${LOWERING} msl`, /more than (256|512)/, () => nestedTypes(20_000)),
  "chain of constants": past(`msl ${LOWERING}`, /chain of more than (256|512)/, () => constantChain(20_000)),
  "steps of a pointer": past("guard", /more than 1024 steps/, () => ({
    body: `%p0 = OpCopyObject %WordPointer %out
${times(2000, (i) => `%p${i + 1} = OpCopyObject %WordPointer %p${i}`)}\nOpStore %p2000 %x`,
  })),
  "calls that double": past(LOWERING, /grows too large/, () => callChain(60, 2, STORE)),
  "empty calls that double": past(LOWERING, /grows too large/, () => callChain(60, 2)),
  "machine instructions": slow(
    past("a740 gfx600", /2500000 instructions/, () => ({
      imports: "OpCapability GroupNonUniformArithmetic",
      body: `%v0 = OpCopyObject %uint %x
${times(500_000, (i) => `%v${i + 1} = OpGroupNonUniformIMul %uint %c3 InclusiveScan %v${i}`)}\nOpStore %out %v500000`,
    })),
  ),
  "distant branch targets": past("gfx600", /8183 distant places/, () => nestedCalls(255, 100)),
  // The guard has to list the invocation's id, and the name leaves no room.
  "words of an instruction": past("guard", /would need 65536 words/, () => ({
    entries: `OpEntryPoint GLCompute %main "${"a".repeat(4 * 65_531 - 1)}" %index\nOpExecutionMode %main LocalSize 1 1 1`,
    body: "OpStore %out %x",
  })),
  "array as a value": past(LOWERING, /65536 words/, () => array("Private", 2 ** 20, COPY)),
  "private array": past(LOWERING, /16777216 bytes/, () => array("Private", 2 ** 32 - 1, COPY)),
  "shared array": past(LOWERING, /16777216 bytes/, () => array("Workgroup", 2 ** 30)),
  "types that double": past(LOWERING, /16777216 bytes/, () => doublingTypes("Private")),
  "scratch memory": past("gfx600 a740", /allows 131056|has 131072/, () => array("Private", 2 ** 22)),
  "descriptor sets": past("gfx600 a740", /set 32 is past/, () => descriptors(32, 1)),
  "descriptors in a binding": past(LOWERING, /16777216 descriptors/, () => descriptors(0, 2 ** 24 + 1)),
  locations: past("gfx600 a740", /location 64 runs past/, () => output(64)),
  varyings: past("a740 gfx600", /32 locations/, () => output(32)),
  workgroup: past(`${LOWERING} msl`, /1024 invocations/, () => ({
    entries: 'OpEntryPoint GLCompute %main "main" %index\nOpExecutionMode %main LocalSize 65536 65536 65536',
  })),
  "parts of types": past("reflect", /524288/, () =>
    doublingTypes("StorageBuffer", "OpDecorate %T Block\nOpDecorate %v DescriptorSet 0\nOpDecorate %v Binding 1"),
  ),
};
