// A job past each limit of docs/limits.md that holds for jobs, and for steps.
import type { Kernel } from "../lower/kernel.ts";
import { array } from "./modules.ts";
import { type PastLimit, past, pastAsText, slow } from "./past.ts";

const job = (refusal: RegExp, fields: () => object, shader: Kernel = {}): PastLimit =>
  past("run", refusal, () => shader, fields);

const IO = { set: 0, binding: 0, size: 256 };
const buffer = (refusal: RegExp, fields: object): PastLimit =>
  job(refusal, () => ({ buffers: { io: { ...IO, ...fields } } }));
const image = (refusal: RegExp, fields: object): PastLimit =>
  job(refusal, () => ({ images: { a: { format: "R8_UNORM", width: 1, height: 1, ...fields } } }));
const draw = (refusal: RegExp, fields: object): PastLimit =>
  job(refusal, () => ({
    shader: undefined,
    images: { a: { format: "R8_UNORM", width: 1, height: 1 } },
    draws: [{ vertex: "module", fragment: "module", count: 3, colors: [{ image: "a" }], ...fields }],
  }));

/** Counts in twos from `first` to `end`, with `inside` in each round. */
const loop = (first: string, end: string, inside = ""): Kernel => ({
  body: `%even = OpIMul %uint %x %c2
OpBranch %head\n%head = OpLabel\n%round = OpPhi %uint ${first} %entry %next %head
%next = OpIAdd %uint %round %c2\n${inside}\n%again = OpINotEqual %bool %next ${end}
OpLoopMerge %exit %head None\nOpBranchConditional %again %head %exit\n%exit = OpLabel\nOpStore %out %next`,
});

const script = (refusal: RegExp, commands: string): PastLimit =>
  pastAsText("script", refusal, () => `#!amber\nBUFFER a DATA_TYPE uint32 SIZE 1 FILL 0\n${commands}\n`);

export const PAST_IN_JOBS: Record<string, PastLimit> = {
  "depth of JSON": slow(job(/64/, () => ({ groups: JSON.parse("[".repeat(100) + "]".repeat(100)) }))),
  "values of JSON": slow(job(/17825792/, () => ({ groups: new Array(4_000_000).fill({}) }))),
  "a buffer": buffer(/67108864/, { size: 2 ** 26 + 1 }),
  "all buffers": job(/268435456/, () => ({
    buffers: Object.fromEntries([0, 1, 2, 3, 4].map((binding) => [`b${binding}`, { set: 0, binding, size: 2 ** 26 }])),
  })),
  "push constants": job(/4096/, () => ({ pushConstants: { size: 4097 } })),
  width: image(/16384/, { width: 16_385 }),
  layers: image(/2048/, { type: "2dArray", layers: 2049 }),
  "sets of a job": buffer(/31/, { set: 32 }),
  "bindings in a set": buffer(/65535/, { binding: 65_536 }),
  "elements in a binding": buffer(/65535/, { element: 65_536 }),
  "workgroups along an axis": job(/65535/, () => ({ groups: [65_536] })),
  "workgroups in all": job(/4194304/, () => ({ groups: [65_535, 65_535] })),
  vertices: draw(/instances.* 4096/, { count: 4096, instances: 4097 }),
  "vertex bindings": draw(/binding.* 31/, { vertexBindings: [{ binding: 32, stride: 4, buffer: "io" }] }),
  "vertex stride": draw(/2048/, { vertexBindings: [{ binding: 0, stride: 2049, buffer: "io" }] }),
  "vertex locations": draw(/location.* 63/, { attributes: [{ location: 64, binding: 0, format: "R32_UINT" }] }),
  "colour targets": draw(/limit of 8/, { colors: new Array(9).fill({ image: "a" }) }),
  "commands of a script": script(/100000 commands/, "REPEAT 4000000000\nCOPY a TO a\nEND"),
  "memory of the interpreter": job(/allows 268435456/, () => ({}), array("Private", 2 ** 22)),
  "steps of a subgroup": slow(job(/after 10000000 steps/, () => ({}), loop("%c0", "%c1"))),
  "steps of a subgroup, whose lanes differ": slow(job(/after 10000000 steps/, () => ({}), loop("%even", "%c1"))),
  "steps of a subgroup, with memory accesses": slow(
    job(
      /after 10000000 steps/,
      () => ({}),
      loop("%even", "%c1", "%v = OpLoad %uint %out\n%w = OpIAdd %uint %v %next\nOpStore %out %w"),
    ),
  ),
  "steps of a subgroup, with doubles": slow(
    job(/after 10000000 steps/, () => ({}), {
      imports: "OpCapability Float64",
      globals: "%double = OpTypeFloat 64",
      ...loop(
        "%even",
        "%c1",
        "%d = OpConvertUToF %double %next\n%e = OpFMul %double %d %d\n%w = OpConvertFToU %uint %e\nOpStore %out %w",
      ),
    }),
  ),
  "steps of a job": slow(job(/steps of all invocations/, () => ({ groups: [1000] }), loop("%c0", "%c2000000"))),
  "steps of a job of many subgroups": slow(job(/1050000000/, () => ({ groups: [65_535] }), loop("%c0", "%c100000"))),
  "steps of a job, whose lanes differ": slow(
    job(/steps of all invocations/, () => ({ groups: [1000] }), loop("%even", "%c2000000")),
  ),
};
