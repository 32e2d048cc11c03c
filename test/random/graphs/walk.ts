/** A shader that walks a random graph and hashes its path, beside what the same walk in JavaScript gives. */
import { assemble } from "../../../src/api/text.ts";
import type { Job } from "../../../src/job/job.ts";
import { kernelText } from "../../lower/kernel.ts";
import { Random } from "../../support/random.ts";
import { blocksInOrder, ending, type Graph, hasBareChoice, randomGraph } from "./graph.ts";

export const LANES = 64;

/** What one invocation does. */
interface Trace {
  result: number;
  /** It adds to its word of the buffer `sums` so many times, which leaves `sum` there. */
  additions: number;
  sum: number;
}

export interface Walk {
  seed: number;
  shader: Uint8Array;
  /** Whether it reaches `sums` by its device address. */
  usesAddress: boolean;
  hasBareChoice: boolean;
  traces: Trace[];
  /** Each result goes to the buffer `io`, after three words. The lanes from `sumWords` on overrun `sums`. */
  jobWith(shader: Uint8Array, sumWords?: number): Job;
}

/** What a block does. Each invocation carries two hashes: `own` starts from its index, and `common` does not. */
interface Work {
  /** A block that dominates this one, whose `own` it mixes in. */
  reads: number | undefined;
  adds: boolean;
  /** A hash, or a constant from 0 to 3. */
  decides: "own" | "common" | number;
}

interface Style {
  usesPhis: boolean;
  usesAddress: boolean;
}

const LONGEST_WALK = 400;
const FACTOR = 1664525;

function chooseWork(graph: Graph, random: Random): Work[] {
  const reached = blocksInOrder(graph, false);
  const reachedWithout = new Map(reached.map((id) => [id, blocksInOrder(graph, false, id)]));
  return graph.map((_, id) => {
    const dominators = reached.filter((above) => above !== id && !reachedWithout.get(above)?.includes(id));
    return {
      reads: reached.includes(id) && id !== 0 ? random.pick(dominators) : undefined,
      adds: random.chance(0.25),
      decides: random.chance(0.1) ? random.below(4) : random.pick(["own", "common"] as const),
    };
  });
}

/** Undefined if the walk does not end. */
function trace(graph: Graph, works: Work[], lane: number, start: number): Trace | undefined {
  const owns: number[] = [];
  let [id, own, common, sum, additions] = [0, lane, start, 0, 0];
  for (let step = 0; step < LONGEST_WALK; step++) {
    const { targets, isSwitch } = graph[id];
    const { reads, adds, decides } = works[id];
    own = (Math.imul(own, FACTOR) + id + (reads === undefined ? start : owns[reads] >>> 3)) >>> 0;
    common = (Math.imul(common, FACTOR) + 2 * id + 1) >>> 0;
    owns[id] = own;
    if (adds) [sum, additions] = [(sum + own) >>> 0, additions + 1];
    if (targets.length === 0) return { result: (own ^ common) >>> 0, additions, sum };
    const choice = typeof decides === "number" ? decides : { own, common }[decides] >>> 30;
    id = isSwitch ? (targets[1 + choice] ?? targets[0]) : targets[choice < 2 ? 0 : targets.length - 1];
  }
  return undefined;
}

/** `#` stands for the block's number. */
function blockText(graph: Graph, id: number, { reads, adds, decides }: Work, { usesPhis, usesAddress }: Style): string {
  const reached = blocksInOrder(graph, false);
  const parents = blocksInOrder(graph, true).filter((parent) => graph[parent].targets.includes(id));
  const entering = (name: string): string => {
    if (id === 0) return `OpCopyObject %uint %${name}`;
    if (!usesPhis) return `OpLoad %uint %${name}Variable`;
    const pairs = parents.map((parent) => `${reached.includes(parent) ? `%${name}${parent}` : "%c0"} %b${parent}`);
    return pairs.length > 0 ? `OpPhi %uint ${pairs.join(" ")}` : "OpUndef %uint";
  };
  const lines = [
    "%b# = OpLabel",
    id === 0 && "%ownVariable = OpVariable %LocalPointer Function %commonVariable = OpVariable %LocalPointer Function",
    `%ownIn# = ${entering("own")} %commonIn# = ${entering("common")}`,
    `%mixed# = ${reads === undefined ? "OpCopyObject %uint %common" : `OpShiftRightLogical %uint %own${reads} %c3`}`,
    `%ownProduct# = OpIMul %uint %ownIn# %c${FACTOR} %ownSum# = OpIAdd %uint %ownProduct# %c#`,
    "%own# = OpIAdd %uint %ownSum# %mixed#",
    `%commonProduct# = OpIMul %uint %commonIn# %c${FACTOR} %common# = OpIAdd %uint %commonProduct# %c${2 * id + 1}`,
    !usesPhis && "OpStore %ownVariable %own# OpStore %commonVariable %common#",
    adds && `%place# = OpAccessChain ${usesAddress ? "%FarWord %address" : "%WordPointer %sums"} %c0 %own`,
    adds && "%old# = OpLoad %uint %place# Aligned 4 %new# = OpIAdd %uint %old# %own# OpStore %place# %new# Aligned 4",
    `%choice# = ${typeof decides === "number" ? `OpCopyObject %uint %c${decides}` : `OpShiftRightLogical %uint %${decides}# %c30`}`,
    "%takesFirst# = OpULessThan %bool %choice# %c2 %result# = OpBitwiseXor %uint %own# %common#",
    ending(graph[id], { condition: "%takesFirst#", selector: "%choice#", result: "%result#" }),
  ];
  return lines.filter(Boolean).join("\n").replaceAll("#", `${id}`);
}

function shaderOf(graph: Graph, works: Work[], style: Style): Uint8Array {
  const blocks = blocksInOrder(graph, true).map((id) => blockText(graph, id, works[id], style));
  const text = kernelText({
    imports: 'OpCapability PhysicalStorageBufferAddresses OpExtension "SPV_KHR_physical_storage_buffer"',
    annotations: "OpDecorate %sums DescriptorSet 0 OpDecorate %sums Binding 1 OpDecorate %address Restrict",
    globals: `%sums = OpVariable %BufferPointer StorageBuffer %pair = OpTypeVector %uint 2
      %FarBuffer = OpTypePointer PhysicalStorageBuffer %Buffer %FarWord = OpTypePointer PhysicalStorageBuffer %uint
      %Walk = OpTypeFunction %uint %uint %uint %FarBuffer`,
    body: `%highPlace = OpAccessChain %WordPointer %io %c0 %c1 %high = OpLoad %uint %highPlace
      %startPlace = OpAccessChain %WordPointer %io %c0 %c2 %start = OpLoad %uint %startPlace
      %halves = OpCompositeConstruct %pair %u %high %far = OpBitcast %FarBuffer %halves
      %walked = OpFunctionCall %uint %walk %x %start %far
      %slot = OpIAdd %uint %x %c3 %resultPlace = OpAccessChain %WordPointer %io %c0 %slot OpStore %resultPlace %walked`,
    functions: `%walk = OpFunction %uint None %Walk
      %own = OpFunctionParameter %uint %common = OpFunctionParameter %uint %address = OpFunctionParameter %FarBuffer
      ${blocks.join("\n")} OpFunctionEnd`,
  });
  return assemble(text.replace("OpMemoryModel Logical", "OpMemoryModel PhysicalStorageBuffer64"), { version: "1.3" });
}

export function randomWalk(seed: number): Walk {
  const random = new Random(seed);
  for (;;) {
    const graph = randomGraph(random);
    const works = chooseWork(graph, random);
    const start = random.word();
    const traces = Array.from({ length: LANES }, (_, lane) => trace(graph, works, lane, start));
    if (!traces.every((each) => each !== undefined)) continue;
    const style = { usesPhis: random.chance(0.5), usesAddress: random.chance(0.4) };
    const jobWith = (shader: Uint8Array, sumWords = LANES): Job => ({
      shader,
      buffers: {
        io: { set: 0, binding: 0, u32: [0, 0, start], size: 4 * (3 + LANES) },
        sums: { set: 0, binding: 1, size: 4 * sumWords },
      },
      addresses: [{ in: "io", offset: 0, of: "sums" }],
    });
    const shader = shaderOf(graph, works, style);
    return { seed, shader, usesAddress: style.usesAddress, hasBareChoice: hasBareChoice(graph), traces, jobWith };
  }
}
