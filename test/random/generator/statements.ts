/** Statements without control flow. No two invocations race, except in atomics whose order cannot show. */
import { type Context, type PrivateArray, Spread } from "./context.ts";
import { fromWord, mix, toWord } from "./convert.ts";
import { constant, expression, fresh, index } from "./expressions.ts";
import { recordValue, writeRecord } from "./records.ts";
import { element, picture, SLOTS, slot } from "./resources.ts";
import { subgroupSum, subgroupWord } from "./subgroups.ts";
import { BOOL, FLOAT, type Id, isInteger, sized, typeOf, UINT } from "./text.ts";

/** Each of these commutes with itself, and has words of its own. */
const ATOMICS = ["IAdd", "ISub", "Xor", "Or", "And", "UMin", "UMax", "SMin", "SMax"];
const TALLIES = 4;
const [DEVICE, WORKGROUP] = [1, 2];
/** AcquireRelease and WorkgroupMemory. */
const SHARED_SEMANTICS = 0x108;

const word = (c: Context): Id => expression(c, UINT, c.spread());

/** Makes a word count towards the result, at once or through a variable. */
export function observe(c: Context, value: Id): void {
  const { text, random } = c;
  const words = c.variables.filter(({ type, spread }) => type === UINT && spread === Spread.Divergent);
  const target = words.length > 0 && random.chance(0.5) ? random.pick(words).id : c.global("hash");
  text.do(`Store ${target} ${mix(text, text.op("Load", UINT, target), value)}`);
}

/** Gives a function its variables, and perhaps some arrays. */
export function declareLocals(c: Context, count: number): void {
  const { text, random } = c;
  for (let i = 0; i < count; i++) {
    const [type, spread] = i < 2 ? [UINT, i === 0 ? Spread.Divergent : Spread.Uniform] : [c.anyType(), c.spread()];
    const id = text.variable("Function", type);
    text.do(`Store ${id} ${i > 4 && random.chance(0.7) ? expression(c, type, spread, 1) : fresh(c, type, spread)}`);
    c.variables.push({ id, type, spread });
  }
  c.arrays = Array.from({ length: random.pick([0, 0, 0, 1, 1, 2]) }, () => {
    const [element, storage] = [c.anyType(), random.pick(["Function", "Private"])];
    const length = random.pick(element.size > 1 ? [2, 3, 6] : [2, 3, 5, 8, 20, 70]);
    const type = text.array(element, length);
    const some = Array.from({ length: 5 }, () => constant(c, element));
    const parts = Array.from({ length }, () => random.pick(some));
    const first = text.declare(
      random.chance(0.2) ? `ConstantNull ${type}` : `ConstantComposite ${type} ${parts.join(" ")}`,
    );
    return { id: text.variable(storage, type, first), storage, element, length };
  });
}

export function arrayElement(c: Context, { id, storage, element, length }: PrivateArray): Id {
  return c.text.op("AccessChain", c.text.pointer(storage, element), id, index(c, length, c.spread()));
}

function assign(c: Context): void {
  const { text, random } = c;
  const { id, type, spread } = random.pick(c.variables);
  if (type.size > 1 && random.chance(0.3)) {
    const component = text.op("AccessChain", text.pointer("Function", sized(type, 1)), id, index(c, type.size, spread));
    text.do(`Store ${component} ${expression(c, sized(type, 1), spread)}`);
    return;
  }
  const value = expression(c, type, spread);
  const accumulates = isInteger(type) && random.chance(0.6);
  text.do(
    `Store ${id} ${accumulates ? text.op(random.pick(["IAdd", "BitwiseXor"]), type, text.op("Load", type, id), value) : value}`,
  );
}

/** In a loop, this makes a cycle of phis. */
function rotate({ text, random, variables }: Context): void {
  const { id, type } = random.pick(variables);
  const alike = variables.filter((other) => other.type === type);
  const ring = [id, random.pick(alike).id, random.pick(alike).id];
  for (const [i, value] of ring.map((each) => text.op("Load", type, each)).entries())
    text.do(`Store ${ring[(i + 1) % 3]} ${value}`);
}

function useArray(c: Context): void {
  const { text, random } = c;
  const array = random.pick(c.arrays);
  const { id, element, length } = array;
  if (random.chance(0.5)) {
    observe(c, toWord(text, text.op("Load", element, arrayElement(c, array)), element));
    return;
  }
  const type = text.array(element, length);
  const before = length <= 20 && random.chance(0.2) && text.op("Load", type, id);
  text.do(`Store ${arrayElement(c, array)} ${expression(c, element, c.spread())}`);
  if (before)
    text.do(
      `Store ${id} ${text.op("Select", type, expression(c, BOOL, c.spread(), 1), before, text.op("Load", type, id))}`,
    );
}

/** Adds to a total, or does the like, without looking at it. */
function total(c: Context): void {
  const { text, random } = c;
  const relaxed = [text.uint(DEVICE), text.uint(0)];
  const type = c.number(1);
  if (type === FLOAT) {
    text.capabilities.add("AtomicFloat32AddEXT");
    text.extensions.add("SPV_EXT_shader_atomic_float_add");
    const one = text.op("ConvertUToF", FLOAT, text.op("BitwiseAnd", UINT, word(c), text.uint(1)));
    text.op(
      "AtomicFAddEXT",
      FLOAT,
      element(c, "sums", FLOAT, index(c, 2, c.spread()), () => [0, 0]),
      ...relaxed,
      one,
    );
    return;
  }
  const isWide = isInteger(type) && type.width === 64;
  if (isWide) text.capabilities.add("Int64Atomics");
  const integer = isWide ? typeOf("uint", 64) : UINT;
  const isSum = !isWide && c.subgroups !== "nowhere" && random.chance(0.6);
  const which = isSum ? 0 : random.below(ATOMICS.length);
  const at = isSum ? text.uint(0) : text.op("IAdd", UINT, index(c, 2, c.spread()), text.uint(2 * which));
  const pointer = element(c, isWide ? "wide" : "totals", integer, at, () =>
    random.words((ATOMICS.length * integer.width) / 16),
  );
  text.op(
    `Atomic${ATOMICS[which]}`,
    integer,
    pointer,
    ...relaxed,
    isSum ? subgroupSum(c) : expression(c, integer, c.spread()),
  );
}

const ownSlot = (c: Context): Id => slot(c, c.text.op("IAdd", UINT, index(c, SLOTS - 1, c.spread()), c.text.uint(1)));

/** An atomic on a word that no other invocation touches has one right result. */
function ownAtomic(c: Context, pointer: Id, scope: number): Id {
  const { text, random } = c;
  const head = [pointer, text.uint(scope), text.uint(0)];
  const name = random.pick([...ATOMICS, "Exchange", "CompareExchange", "IIncrement", "IDecrement", "Load"]);
  if (name !== "CompareExchange")
    return text.op(`Atomic${name}`, UINT, ...head, /crement|Load/.test(name) ? "" : word(c));
  const expected = text.op("BitwiseXor", UINT, text.op("Load", UINT, pointer), index(c, 2, c.spread()));
  return text.op("AtomicCompareExchange", UINT, ...head, text.uint(0), word(c), expected);
}

function readBack(c: Context): void {
  if (c.sources.includes("record") && c.random.chance(0.5)) observe(c, recordValue(c, UINT, Spread.Divergent, true));
  else observe(c, c.random.chance(0.5) ? c.text.op("Load", UINT, ownSlot(c)) : ownAtomic(c, ownSlot(c), DEVICE));
}

function shared(c: Context, name: "tallies" | "words" | "values", at: Id): Id {
  const { text } = c;
  const type = name === "values" ? c.sharedType : UINT;
  const array = text.once(name, () =>
    text.variable("Workgroup", text.array(type, name === "tallies" ? TALLIES : c.groupSize)),
  );
  return text.op("AccessChain", text.pointer("Workgroup", type), array, at);
}

function barrier({ text }: Context): void {
  text.do(`ControlBarrier ${text.uint(WORKGROUP)} ${text.uint(WORKGROUP)} ${text.uint(SHARED_SEMANTICS)}`);
}

export function initializeShared(c: Context): void {
  const { text } = c;
  const local = c.load("local");
  const tally = shared(c, "tallies", text.op("BitwiseAnd", UINT, local, text.uint(TALLIES - 1)));
  text.do(`AtomicStore ${tally} ${text.uint(WORKGROUP)} ${text.uint(0)} ${text.uint(0)}`);
  text.do(`Store ${shared(c, "words", local)} ${c.load("id")}`);
  text.do(`Store ${shared(c, "values", local)} ${fromWord(text, local, c.sharedType)}`);
  barrier(c);
}

function writeShared(c: Context): void {
  const { text, random } = c;
  const choice = random.below(3);
  if (choice === 0) text.do(`Store ${shared(c, "values", c.load("local"))} ${expression(c, c.sharedType, c.spread())}`);
  else if (choice === 1) observe(c, ownAtomic(c, shared(c, "words", c.load("local")), WORKGROUP));
  else
    text.op(
      "AtomicIAdd",
      UINT,
      shared(c, "tallies", index(c, TALLIES, c.spread())),
      text.uint(WORKGROUP),
      text.uint(0),
      word(c),
    );
}

/** Between two barriers nobody writes, so anything may be read. */
export function exchange(c: Context): void {
  const { text } = c;
  barrier(c);
  observe(c, text.op("Load", UINT, shared(c, "tallies", index(c, TALLIES, c.spread()))));
  observe(c, text.op("Load", UINT, shared(c, "words", index(c, c.groupSize, c.spread()))));
  observe(
    c,
    toWord(text, text.op("Load", c.sharedType, shared(c, "values", index(c, c.groupSize, c.spread()))), c.sharedType),
  );
  barrier(c);
}

function derive(c: Context): void {
  const { text, random } = c;
  text.capabilities.add("DerivativeControl");
  const derivative = text.op(
    random.pick(["DPdxFine", "DPdyFine", "FwidthFine"]),
    FLOAT,
    expression(c, FLOAT, Spread.Divergent),
  );
  if (!c.sources.includes("pictures") || random.chance(0.4)) {
    observe(c, toWord(text, derivative, FLOAT));
    return;
  }
  const centre = (texel: Id): Id =>
    text.glsl("Fma", FLOAT, texel, text.constant(FLOAT, 0.25), text.constant(FLOAT, 0.125));
  const place = text.op(
    "CompositeConstruct",
    sized(FLOAT, 2),
    centre(derivative),
    centre(expression(c, FLOAT, c.spread())),
  );
  const texel = text.op(
    "ImageSampleImplicitLod",
    sized(UINT, 4),
    picture(c, index(c, 3, Spread.Fixed), Spread.Fixed),
    place,
  );
  observe(c, text.op("CompositeExtract", UINT, texel, 0));
}

/** How far invocations are together: as a workgroup, as maximal reconvergence has them, or in no known way. */
export enum Together {
  Unknown,
  Reconverged,
  Workgroup,
}

export function statement(c: Context, together: Together): void {
  const { random, text } = c;
  const choices = [assign, assign, assign, assign, rotate, () => observe(c, word(c)), () => observe(c, word(c))];
  if (c.arrays.length > 0) choices.push(useArray, useArray);
  if (c.writesMemory) choices.push(total, () => text.do(`Store ${ownSlot(c)} ${word(c)}`));
  if (c.writesMemory && c.sources.includes("record")) choices.push(writeRecord, writeRecord);
  // What a helper reads back from memory is undefined, and could reach a derivative.
  if (c.writesMemory && !(c.isFragment && c.converges)) choices.push(readBack);
  if (c.converges && !c.isFragment) choices.push(writeShared, writeShared);
  if (together === Together.Workgroup) choices.push(...(c.isFragment ? [derive, derive, derive, derive] : [exchange]));
  if (c.subgroups === "in sums") choices.push(total, total);
  if (
    (c.subgroups === "converged" && together === Together.Workgroup) ||
    (c.subgroups === "anywhere" && together !== Together.Unknown)
  )
    choices.push(...Array(5).fill(() => observe(c, subgroupWord(c, together === Together.Workgroup))));
  random.pick(choices)(c);
}
