/** Random expressions of every scalar and vector type, with no undefined case. */
import { type Context, Spread } from "./context.ts";
import { clamped, fromWord, LARGEST, toInteger, toWord } from "./convert.ts";
import { recordValue } from "./records.ts";
import { sourceWord } from "./resources.ts";
import { BOOL, type Id, isInteger, sized, type Type, typeOf, UINT } from "./text.ts";

const EDGES = [0, 1, 2, 3, 7, 16, 31, 32, 64, 65, 255, 0xffff, 0xffffff, 0x3f800000, -16, -17, -1];
const ORDERS = ["LessThan", "LessThanEqual", "GreaterThan", "GreaterThanEqual"];

/** Makes operands for one instruction. */
class Operands {
  constructor(
    readonly c: Context,
    readonly type: Type,
    readonly spread: Spread,
    private readonly depth: number,
  ) {}

  /** A value of the result's type, or of another. */
  of(type = this.type): Id {
    const { c, spread } = this;
    return expression(c, type, c.random.chance(0.2) ? Math.min(spread, Spread.Uniform) : spread, this.depth - 1);
  }

  /** An integer of the result's width and either signedness. */
  either(type = this.type): Id {
    return this.of(
      this.c.random.chance(0.15) ? typeOf(type.kind === "int" ? "uint" : "int", type.width, type.size) : type,
    );
  }

  /** An integer from 0 to `mask`, which is often a constant. */
  upTo(mask: number, type = this.type): Id {
    const { text, random } = this.c;
    if (random.chance(0.4)) return text.constant(type, random.word() & mask);
    return text.op("BitwiseAnd", type, this.of(type), text.constant(type, mask));
  }

  op(names: string, ...operands: (Id | number)[]): Id {
    return this.c.text.op(this.c.random.pick(names.split(" ")), this.type, ...operands);
  }

  glsl(names: string, ...operands: Id[]): Id {
    return this.c.text.glsl(this.c.random.pick(names.split(" ")), this.type, ...operands);
  }

  constant(value: number): Id {
    return this.c.text.constant(this.type, value);
  }
}

/** Gives nothing, and writes nothing, where it does not fit the type. */
type Form = (x: Operands) => Id | false;

const ANY_FORMS: Form[] = [
  (x) => x.op("Select", x.of(sized(BOOL, x.c.random.pick([1, x.type.size]))), x.of(), x.of()),
  (x) => {
    const { c, type } = x;
    const size = 2 + c.random.below(3);
    if (type.size > 1) {
      const lanes = Array.from({ length: type.size }, () => c.random.below(size + type.size));
      return x.op("VectorShuffle", x.of(sized(type, size)), x.of(), ...lanes);
    }
    if (!c.variables.some((variable) => variable.type === sized(type, size))) return false;
    if (c.random.chance(0.5)) return x.op("CompositeExtract", x.of(sized(type, size)), c.random.below(size));
    return x.op("VectorExtractDynamic", x.of(sized(type, size)), index(c, size, x.spread));
  },
  (x) =>
    x.type.size > 1 && x.op("CompositeConstruct", ...Array.from({ length: x.type.size }, () => x.of(sized(x.type, 1)))),
  (x) =>
    x.type.size > 1 && x.op("VectorInsertDynamic", x.of(), x.of(sized(x.type, 1)), index(x.c, x.type.size, x.spread)),
  (x) => x.type.size > 1 && x.op("CompositeInsert", x.of(sized(x.type, 1)), x.of(), x.c.random.below(x.type.size)),
];

const plainInteger: Form = (x) =>
  x.op("IAdd IAdd ISub IMul BitwiseXor BitwiseXor BitwiseAnd BitwiseOr", x.either(), x.of());
const shift: Form = (x) =>
  x.op(
    "ShiftLeftLogical ShiftRightLogical ShiftRightArithmetic",
    x.either(),
    x.upTo(x.type.width - 1, x.c.random.pick([x.type, sized(UINT, x.type.size)])),
  );
const convertedInteger: Form = (x) => {
  const from = x.c.number(x.type.size);
  return toInteger(x.c.text, x.of(from), from, x.type);
};

const INTEGER_FORMS: Form[] = [
  ...ANY_FORMS,
  ...Array<Form>(5).fill(plainInteger),
  shift,
  shift,
  convertedInteger,
  convertedInteger,
  (x) => x.op("Not SNegate", x.either()),
  (x) => x.glsl("UMin UMax SMin SMax", x.of(), x.of()),
  (x) => x.glsl("SAbs SSign", x.of()),
  (x) => x.glsl("UClamp SClamp", x.of(), x.upTo(15), x.constant(15 + x.c.random.below(100))),
  (x) => x.op("IAdd", x.op("IMul", x.upTo(0xffffff), x.upTo(0xffff)), x.of()),
  (x) => {
    const { random } = x.c;
    // A wide division is hundreds of instructions, so it is kept rare.
    if (x.type.width * x.type.size > 32 && random.chance(0.8)) return false;
    const divisor = x.op("IAdd", x.upTo(63), x.constant(2));
    if (x.type.kind === "uint")
      return x.op("UDiv UMod", x.of(), random.chance(0.5) ? divisor : x.op("BitwiseOr", x.of(), x.constant(1)));
    if (random.chance(0.6)) return x.op("SDiv", x.of(), random.chance(0.3) ? x.op("SNegate", divisor) : divisor);
    return x.op("SRem SMod", x.op("ShiftRightLogical", x.of(), x.constant(1)), divisor);
  },
  (x) =>
    x.type.width === 32 &&
    (x.c.random.chance(0.4) ? x.op("BitCount BitReverse", x.of()) : x.glsl("FindILsb FindUMsb FindSMsb", x.of())),
  (x) => {
    if (x.type.width !== 32) return false;
    const field = [x.upTo(15, UINT), x.upTo(15, UINT)];
    if (x.c.random.chance(0.3)) return x.op("BitFieldInsert", x.of(), x.of(), ...field);
    return x.op("BitFieldUExtract BitFieldSExtract", x.of(), ...field);
  },
  (x) => {
    const { text, random } = x.c;
    if (x.type.kind !== "uint" || random.chance(0.5)) return false;
    const pair = text.declare(`TypeStruct ${text.type(x.type)} ${text.type(x.type)}`);
    const names = ["IAddCarry", "ISubBorrow", ...(x.type.width === 32 ? ["UMulExtended", "SMulExtended"] : [])];
    return x.op("CompositeExtract", text.op(random.pick(names), pair, x.of(), x.of()), +random.chance(0.8));
  },
  (x) => {
    const part = x.c.number(1);
    const size = (x.type.width * x.type.size) / part.width;
    return (
      isInteger(part) &&
      part.width !== x.type.width &&
      [1, 2, 3, 4].includes(size) &&
      x.op("Bitcast", x.of(sized(part, size)))
    );
  },
  (x) => {
    const from = x.c.anyType();
    return x.type === UINT && toWord(x.c.text, x.of(from), from);
  },
  (x) => x.type === UINT && sourceWord(x.c, x.spread, (length) => index(x.c, length, x.spread)),
];

/** Forms whose results may be too large for another product. */
const GROWING_FORMS: Form[] = [
  (x) => x.op("FAdd FSub FMul", x.of(), x.of()),
  (x) => x.op("FAdd FSub", x.op("FMul", x.of(), x.of()), x.of()),
  (x) => x.glsl("Fma", x.of(), x.of(), x.of()),
  (x) => x.op("FSub", x.constant(3), x.op("FMul", x.glsl("FAbs", x.of()), x.constant(x.c.random.pick([2, 4, -3])))),
  (x) => {
    if (x.type.size > 1) return x.op("VectorTimesScalar", x.of(), x.of(sized(x.type, 1)));
    const vector = sized(x.type, 2 + x.c.random.below(3));
    return x.op("Dot", x.of(vector), x.of(vector));
  },
];
const growing: Form = (x) => clamped(x.c.text, x.c.random.pick(GROWING_FORMS)(x) as Id, x.type);

const FLOAT_FORMS: Form[] = [
  ...ANY_FORMS,
  ...Array<Form>(4).fill(growing),
  (x) => x.op("FNegate", x.of()),
  (x) => x.glsl("FAbs FSign", x.of()),
  (x) => x.glsl("FMin FMax NMin NMax Step", x.of(), x.of()),
  (x) => x.glsl("Floor Ceil Trunc RoundEven", x.op("FMul", x.of(), x.constant(x.c.random.pick([0.5, 0.25, -0.75])))),
  (x) => x.op("FMul", x.glsl("Fract", x.op("FMul", x.of(), x.constant(0.25))), x.constant(4)),
  (x) => x.glsl("FClamp", x.of(), x.constant(0), x.constant(1)),
  (x) => {
    const from = x.c.number(x.type.size);
    if (from.kind === "float") return from !== x.type && x.op("FConvert", x.of(from));
    if (from.kind === "uint") return x.op("ConvertUToF", x.upTo(LARGEST, from));
    const { text } = x.c;
    return x.op("ConvertSToF", text.op("ShiftRightArithmetic", from, x.of(from), text.constant(from, from.width - 4)));
  },
];

const comparison: Form = (x) => {
  const { random } = x.c;
  const type = x.c.number(x.type.size);
  const [prefixes, equality] = type.kind === "float" ? [["FOrd", "FUnord"], ""] : [["U", "S"], "I"];
  const name = random.chance(0.75)
    ? random.pick(prefixes) + random.pick(ORDERS)
    : (equality || random.pick(prefixes)) + random.pick(["Equal", "NotEqual"]);
  // Whole words are hardly ever equal.
  const isCut = isInteger(type) && random.chance(0.5);
  return isCut
    ? x.op(name, x.c.text.op("BitwiseAnd", type, x.of(type), x.c.text.constant(type, 3)), x.upTo(3, type))
    : x.op(name, x.of(type), x.of(type));
};

const BOOL_FORMS: Form[] = [
  ...ANY_FORMS,
  ...Array<Form>(6).fill(comparison),
  (x) => x.op("LogicalNot", x.of()),
  (x) => x.op("LogicalAnd LogicalOr LogicalEqual LogicalNotEqual", x.of(), x.of()),
  (x) => x.type.size === 1 && x.c.random.chance(0.3) && x.op("Any All", x.of(sized(BOOL, 2 + x.c.random.below(3)))),
];

const FORMS = { bool: BOOL_FORMS, uint: INTEGER_FORMS, int: INTEGER_FORMS, float: FLOAT_FORMS };

/** A value that varies no more than `spread` allows. Later code may use it again. */
export function expression(c: Context, type: Type, spread: Spread, depth = c.depth): Id {
  const { random } = c;
  if (depth <= 0 || random.chance(0.15)) return leaf(c, type, spread);
  const operands = new Operands(c, type, spread, depth);
  let id: Id | false = false;
  if (c.sources.includes("record") && random.chance(0.2)) id = recordValue(c, type, spread);
  while (!id) id = random.pick(FORMS[type.kind])(operands);
  if (random.chance(0.3)) c.values.push({ id, type, spread });
  return id;
}

/** A word below `length`. */
export function index(c: Context, length: number, spread: Spread): Id {
  const { text, random } = c;
  if (length === 1 || random.chance(0.25)) return text.uint(random.below(length));
  const word = leaf(c, UINT, spread);
  if (length & (length - 1) && random.chance(0.5)) return text.op("UMod", UINT, word, text.uint(length));
  const mask = 2 ** Math.floor(Math.log2(length)) - 1;
  const masked = text.op("BitwiseAnd", UINT, word, text.uint(mask));
  return mask + 1 === length ? masked : text.op("IAdd", UINT, masked, text.uint(length - 1 - mask));
}

function leaf(c: Context, type: Type, spread: Spread): Id {
  const { random, text } = c;
  if (random.chance(0.1)) return constant(c, type);
  const isVariable = random.chance(0.7);
  for (const values of isVariable ? [c.variables, c.values] : [c.values, c.variables]) {
    const fitting = values.filter((value) => value.type === type && value.spread <= spread);
    if (fitting.length === 0) continue;
    const { id } = random.pick(fitting);
    return values === c.variables ? text.op("Load", type, id) : id;
  }
  const id = type !== UINT && random.chance(0.6) ? fromWord(text, leaf(c, UINT, spread), type) : fresh(c, type, spread);
  c.values.push({ id, type, spread });
  return id;
}

export function constant({ text, random }: Context, type: Type): Id {
  if (type.kind === "bool") return text.constant(type, random.below(2));
  if (type.kind === "float") return text.constant(type, random.below(2 * LARGEST + 1) - LARGEST);
  const sign = 1n << BigInt(type.width - 1);
  const any = (BigInt(random.word()) << 32n) | BigInt(random.word());
  return text.constant(type, random.chance(0.55) ? random.pick(EDGES) : random.pick([any, any, any, sign, sign - 1n]));
}

/** A value that reads no variable of the program's own. */
export function fresh(c: Context, type: Type, spread: Spread): Id {
  const { text, random } = c;
  const own = spread === Spread.Divergent ? c.load("id") : random.chance(0.3) && c.load("group");
  const word = sourceWord(c, spread, (length) =>
    own && length >= 8 && random.chance(0.5)
      ? text.op("BitwiseAnd", UINT, own, text.uint(7))
      : text.uint(random.below(length)),
  );
  return fromWord(
    text,
    spread === Spread.Divergent ? text.op(random.pick(["IMul", "IAdd"]), UINT, word, own as Id) : word,
    type,
  );
}
