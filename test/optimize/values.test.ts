// Random straight-line code, rich in constants and composites, gives the same bits before and after.
import { describe, expect, test } from "vitest";
import { optimize } from "../../src/api/optimize.ts";
import { kernel, times } from "../lower/kernel.ts";
import { Random } from "../support/random.ts";
import { resultsOf } from "./harness.ts";
import { hasSpirvTools, rejections } from "./spirv-tools.ts";

const WORDS = [0, 1, 2, 3, 31, 255, 0x7fffffff, 0x80000000, 0xffffffff, 0xfffffffe, 0x3f800000];
const FLOATS = ["0", "-0", "1", "-1", "0.1", "2.5", "-7.25", "1e20"];
const PARTS = {
  v2: ["uint", "uint"],
  v3: ["uint", "uint", "uint"],
  v4: ["uint", "uint", "uint", "uint"],
  pair: ["v2", "v2"],
  record: ["uint", "pair", "v3"],
  records: ["record", "record"],
};
const AGGREGATES = Object.keys(PARTS);
const VECTORS = ["v2", "v3", "v4"];
const INTEGER = "IAdd ISub IMul BitwiseAnd BitwiseOr BitwiseXor".split(" ");
const ORDER = "IEqual INotEqual ULessThan SLessThan UGreaterThanEqual SGreaterThan SLessThanEqual".split(" ");
const FLOAT_ORDER = "FOrdEqual FUnordNotEqual FOrdLessThan FUnordGreaterThanEqual FOrdGreaterThan".split(" ");

function randomValues(seed) {
  const random = new Random(seed);
  const pick = (list) => random.pick(list);
  const below = (count) => pick(Array.from({ length: count }, (_, i) => i));
  const pool = {
    uint: ["%x", "%u", ...WORDS.map((word) => `%c${word}`)],
    int: ["%minus"],
    long: ["%big", "%longOne"],
    bool: ["%true", "%false"],
    float: FLOATS.map((_, i) => `%f${i}`),
    ...Object.fromEntries(AGGREGATES.map((type) => [type, [`%null_${type}`]])),
  };
  const lines = [];
  const any = (type) => pick(pick([pool[type], pool[type].slice(-3)]));
  const make = (type, op, ...operands) => {
    pool[type].push(`%n${lines.length}`);
    lines.push(`%n${lines.length} = Op${op} %${type} ${operands.join(" ")}`);
    return pool[type].at(-1);
  };
  const path = (type) => {
    const index = below(PARTS[type].length);
    const part = PARTS[type][index];
    const [leaf, ...rest] = PARTS[part] && below(3) ? path(part) : [part];
    return [leaf, index, ...rest];
  };
  const pointer = (type) => {
    const [leaf, ...indices] = below(4) ? path(type) : [type];
    lines.push(
      `%n${lines.length} = OpAccessChain %to_${leaf} %var_${type} ${indices.map((index) => `%c${index}`).join(" ")}`,
    );
    return [leaf, `%n${lines.length - 1}`];
  };
  const steps = [
    (type = pick(["uint", "uint", "long", ...VECTORS])) => make(type, pick(INTEGER), any(type), any(type)),
    (type = pick(["uint", "int", "long"])) => make("bool", pick(ORDER), any(type), any(type)),
    () => make(pick(["uint", "int"]), pick(["Not", "SNegate", "Bitcast"]), any(pick(["uint", "int"]))),
    () =>
      make(
        "uint",
        pick(["ShiftLeftLogical", "ShiftRightArithmetic", "UDiv", "SDiv", "UMod"]),
        any("uint"),
        pick(["%c1", "%c3", "%c31"]),
      ),
    () => make("uint", "ExtInst", "%glsl", pick(["UMin", "SMax", "SMin", "UMax"]), any("uint"), any("uint")),
    () => make("long", pick(["UConvert", "SConvert"]), any("uint")),
    () => make("uint", "UConvert", any("long")),
    () => make("bool", pick(["LogicalAnd", "LogicalOr", "LogicalEqual", "LogicalNotEqual"]), any("bool"), any("bool")),
    () => make("bool", "LogicalNot", any("bool")),
    (type = pick(["uint", "bool", "float"])) => make(type, "Select", any("bool"), any(type), any(type)),
    () => make("float", pick(["FAdd", "FSub"]), any("float"), any("float")),
    () => make("float", "FMul", any("float"), pick(["%f0", "%f1", "%f2", "%f3", "%f4"])),
    () => make("float", pick(["ConvertUToF", "ConvertSToF"]), any("uint")),
    () => make("float", "FNegate", any("float")),
    () => make("bool", pick(FLOAT_ORDER), any("float"), any("float")),
    () => make("uint", "Bitcast", any("float")),
    (type = pick(AGGREGATES)) => make(type, "CompositeConstruct", ...PARTS[type].map(any)),
    () =>
      make(
        "v4",
        "CompositeConstruct",
        ...pick([
          ["v2", "v2"],
          ["uint", "v3"],
          ["uint", "v2", "uint"],
        ]).map(any),
      ),
    (type = pick(AGGREGATES), [leaf, ...indices] = path(type)) => make(leaf, "CompositeExtract", any(type), ...indices),
    (type = pick(AGGREGATES), [leaf, ...indices] = path(type)) =>
      make(type, "CompositeInsert", any(leaf), any(type), ...indices),
    (type = pick(AGGREGATES), whole = any(type)) =>
      make(type, "CompositeConstruct", ...PARTS[type].map((part, i) => make(part, "CompositeExtract", whole, i))),
    (type = pick(VECTORS), a = pick(VECTORS), b = pick(VECTORS)) =>
      make(type, "VectorShuffle", any(a), any(b), ...PARTS[type].map(() => below(PARTS[a].length + PARTS[b].length))),
    ([leaf, at] = pointer(pick(AGGREGATES))) => lines.push(`OpStore ${at} ${any(leaf)}`),
    ([leaf, at] = pointer(pick(AGGREGATES))) => make(leaf, "Load", at),
    (index = make("uint", "BitwiseAnd", any("uint"), "%c1")) => {
      lines.push(`%n${lines.length} = OpAccessChain %to_v2 %var_record %c1 ${index}`);
      const at = `%n${lines.length - 1}`;
      if (below(2)) make("v2", "Load", at);
      else lines.push(`OpStore ${at} ${any("v2")}`);
    },
  ];
  const favoured = steps.filter(() => below(2));
  for (let i = 0; i < 120; i++) pick(below(3) && favoured.length > 0 ? favoured : steps)();
  for (const type of AGGREGATES) {
    for (const value of pool[type].slice(-4)) {
      let [leaf, ...indices] = path(type);
      while (leaf !== "uint") [leaf, ...indices] = path(type);
      make(leaf, "CompositeExtract", value, ...indices);
    }
  }
  for (const value of pool.bool.slice(2)) make("uint", "Select", value, "%c3", "%c2");
  const hash = pool.uint.slice().reduce((all, value) => make("uint", "IAdd", make("uint", "IMul", all, "%c31"), value));
  return kernel({
    imports: 'OpCapability Int64 %glsl = OpExtInstImport "GLSL.std.450"',
    globals: `%int = OpTypeInt 32 1 %long = OpTypeInt 64 0 %float = OpTypeFloat 32
      ${times(3, (i) => `%v${i + 2} = OpTypeVector %uint ${i + 2}`)} %pair = OpTypeArray %v2 %c2
      %record = OpTypeStruct %uint %pair %v3 %records = OpTypeArray %record %c2 %to_uint = OpTypePointer Function %uint
      ${AGGREGATES.map((type) => `%null_${type} = OpConstantNull %${type} %to_${type} = OpTypePointer Function %${type}`).join("\n")}
      %true = OpConstantTrue %bool %false = OpConstantFalse %bool %minus = OpConstant %int -5
      %big = OpConstant %long 0xfffffffe00000007 %longOne = OpConstant %long 1
      ${FLOATS.map((text, i) => `%f${i} = OpConstant %float ${text}`).join("\n")}`,
    locals: AGGREGATES.map((type) => `%var_${type} = OpVariable %to_${type} Function %null_${type}`).join("\n"),
    // The interpreter may otherwise fuse and reorder, and differently for the two modules.
    annotations: lines
      .flatMap((line) => (/= OpF(Add|Sub|Mul)/.test(line) ? [`OpDecorate ${line.split(" ")[0]} NoContraction`] : []))
      .join("\n"),
    body: `${lines.join("\n")}\nOpStore %out ${hash}`,
  });
}

describe.skipIf(!hasSpirvTools)("random values", () => {
  test("are the same once optimized, and the module is valid", { timeout: 3_600_000 }, () => {
    const outputs = Array.from({ length: 12 * Number(process.env.RANDOM_SHADERS ?? 8) }, (_, seed) => {
      const module = randomValues(seed);
      const bytes = optimize(module);
      expect(resultsOf(bytes), `seed ${seed}`).toEqual(resultsOf(module));
      return { name: `seed ${seed}`, bytes };
    });
    expect(rejections(outputs)).toEqual([]);
  });
});
