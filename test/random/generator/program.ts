/** A seeded compute or fragment shader whose results Vulkan fixes, with a job that runs it. */
import { assemble } from "../../../src/api/text.ts";
import type { Job } from "../../../src/job/job.ts";
import { Random } from "../../support/random.ts";
import { Context, SIDE, Spread } from "./context.ts";
import { Body, type Callee } from "./control.ts";
import { mix, toWord } from "./convert.ts";
import { expression } from "./expressions.ts";
import { slot } from "./resources.ts";
import { arrayElement, declareLocals, exchange, initializeShared, observe, Together } from "./statements.ts";
import { BOOL, FLOAT, type Id, INT, ModuleText, sized, type Type, UINT } from "./text.ts";

export interface RandomProgram {
  seed: number;
  module: Uint8Array;
  /** The job, with the module or another form of it. */
  jobWith(module: Uint8Array): Job;
  capabilities: ReadonlySet<string>;
  /** Subgroups of at least this size, up to 64, all give one result. */
  lanes: number;
  /** Its subgroup operations in divergent flow need maximal reconvergence, which our engines give unasked. */
  needsReconvergence: boolean;
  /** Some fragments run only as helpers. */
  hasHelpers: boolean;
}

export function randomProgram(seed: number): RandomProgram {
  const c = new Context(new Random(Math.imul(seed, 0x9e3779b1)));
  const { text, random, job, isFragment, groupSize } = c;
  const callees: Callee[] = [];
  for (let count = random.pick([0, 0, 0, 1, 1, 2]); count > 0; count--) callees.push(callee(c, callees));
  main(c, callees);
  const hasHelpers = isFragment && random.chance(0.7);
  const [width, height] =
    groupSize % 4 === 0 && c.subgroups === "nowhere" && random.chance(0.5) ? [groupSize / 4, 2] : [groupSize, 1];
  const source = isFragment
    ? text.finish("Fragment", "OriginUpperLeft")
    : text.finish("GLCompute", `LocalSize ${width} ${height} ${height}`);
  if (isFragment) job.images.target = { format: "r32_uint", width: SIDE, height: SIDE };
  return {
    seed,
    module: assemble(source),
    jobWith: (module) =>
      isFragment
        ? { ...job, draws: [{ vertex: triangle(hasHelpers), fragment: module, count: 3, colors: ["target"] }] }
        : { ...job, shader: module, groups: [c.groups] },
    capabilities: text.capabilities,
    lanes: c.lanes,
    needsReconvergence: c.lanes > 1 && c.subgroups === "anywhere",
    hasHelpers: hasHelpers || text.capabilities.has("DemoteToHelperInvocation"),
  };
}

function callee(c: Context, callees: readonly Callee[]): Callee {
  const { text, random } = c;
  const [id, given, changed, flag] = [text.id(), text.id(), text.id(), text.id()];
  c.values = [
    { id: given, type: UINT, spread: Spread.Uniform },
    { id: flag, type: BOOL, spread: Spread.Uniform },
  ];
  c.variables = [{ id: changed, type: UINT, spread: Spread.Divergent }];
  declareLocals(c, 1 + random.below(3));
  const leave = (): void => text.do(`ReturnValue ${expression(c, UINT, c.spread())}`);
  const body = new Body(c, callees, random.below(4), leave);
  body.write(Together.Unknown);
  leave();
  const parameters: [Id, Id][] = [
    [given, text.type(UINT)],
    [changed, text.pointer("Function", UINT)],
    [flag, text.type(BOOL)],
  ];
  text.endFunction(id, text.type(UINT), parameters, random.pick(["None", "None", "DontInline"]));
  return { id, trips: body.mostTrips };
}

function builtIn(text: ModuleText, name: string, type: Type): Id {
  return text.op("Load", type, text.variable("Input", type, "", `BuiltIn ${name}`));
}

function main(c: Context, callees: readonly Callee[]): void {
  const { text, random, isFragment, converges } = c;
  const set = (name: "id" | "local" | "group" | "hash", value: Id): void => text.do(`Store ${c.global(name)} ${value}`);
  const [place, local] = isFragment
    ? [pixel(text), text.uint(0)]
    : [builtIn(text, "WorkgroupId", sized(UINT, 3)), builtIn(text, "LocalInvocationIndex", UINT)];
  const first = text.op("CompositeExtract", UINT, place, 0);
  const [low, high, step] = isFragment
    ? [first, text.op("CompositeExtract", UINT, place, 1), SIDE]
    : [local, first, c.groupSize];
  set("id", text.op("IAdd", UINT, text.op("IMul", UINT, high, text.uint(step)), low));
  set("local", local);
  set("group", isFragment ? text.uint(1) : first);
  set("hash", text.uint(1));
  c.values = [];
  c.variables = [];
  if (converges && !isFragment) initializeShared(c);
  declareLocals(c, random.pick([2, 3, 3, 4, 6, 6, 10, 16, random.pick([10, 30, 70])]));

  const finish = (hash: Id): void => {
    if (c.writesMemory) text.do(`Store ${slot(c, text.uint(0))} ${hash}`);
    if (isFragment)
      text.do(`Store ${text.once("color", () => text.variable("Output", UINT, "", "Location 0"))} ${hash}`);
    text.do("Return");
  };
  const leave = (): void => {
    if (isFragment && random.chance(0.5)) text.do("TerminateInvocation");
    else finish(mix(text, c.load("hash"), expression(c, UINT, c.spread())));
  };
  new Body(c, callees, random.pick([1, 2, 3, 4, 6, 8, random.pick([8, 16, 30])]), leave).write(
    converges ? Together.Workgroup : Together.Reconverged,
  );

  if (converges && !isFragment) exchange(c);
  for (const array of c.arrays)
    observe(c, toWord(text, text.op("Load", array.element, arrayElement(c, array)), array.element));
  const words = [
    ...c.variables
      .filter(() => random.chance(0.9))
      .map(({ id, type }) => toWord(text, text.op("Load", type, id), type)),
    ...c.values.filter(() => random.chance(0.15)).map(({ id, type }) => toWord(text, id, type)),
  ];
  finish(words.reduce((hash, word) => mix(text, hash, word), c.load("hash")));
  text.endFunction("%main", text.declare("TypeVoid"));
}

function pixel(text: ModuleText): Id {
  const coordinates = builtIn(text, "FragCoord", sized(FLOAT, 4));
  return text.op(
    "ConvertFToU",
    sized(UINT, 2),
    text.op("VectorShuffle", sized(FLOAT, 2), coordinates, coordinates, 0, 1),
  );
}

/** A vertex shader whose triangle covers the target, or cuts through some of its quads but near no pixel's centre. */
function triangle(isSlanted: boolean): Uint8Array {
  const text = new ModuleText();
  const vertex = builtIn(text, "VertexIndex", INT);
  const [x, y] = [1, 2].map((far) => {
    const isFar = text.op("IEqual", BOOL, vertex, text.constant(INT, far));
    return text.op("Select", FLOAT, isFar, text.constant(FLOAT, isSlanted ? 2.125 : 4), text.constant(FLOAT, -1));
  });
  const position = text.op(
    "CompositeConstruct",
    sized(FLOAT, 4),
    x,
    y,
    text.constant(FLOAT, 0),
    text.constant(FLOAT, 1),
  );
  text.do(`Store ${text.variable("Output", sized(FLOAT, 4), "", "BuiltIn Position")} ${position}`);
  text.do("Return");
  text.endFunction("%main", text.declare("TypeVoid"));
  return assemble(text.finish("Vertex"));
}
