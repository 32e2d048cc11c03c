/** Subgroup operations. */
import { type Context, Spread } from "./context.ts";
import { clamped, toWord } from "./convert.ts";
import { expression, index } from "./expressions.ts";
import { BOOL, type Id, sized, type Type, UINT } from "./text.ts";

/** The interpreter's subgroup size. */
export const FULL_SUBGROUP = 64;
const SUBGROUP_SCOPE = 3;

const REDUCTIONS = {
  bool: ["LogicalAnd", "LogicalOr", "LogicalXor"],
  uint: ["IAdd", "IMul", "UMin", "UMax", "BitwiseAnd", "BitwiseOr", "BitwiseXor"],
  int: ["IAdd", "SMin", "SMax"],
  float: ["FAdd", "FMin", "FMax"],
};

function across({ text }: Context, capability: string, name: string, type: Type, ...operands: Id[]): Id {
  text.capabilities.add("GroupNonUniform").add(`GroupNonUniform${capability}`);
  return text.op(`GroupNonUniform${name}`, type, text.uint(SUBGROUP_SCOPE), ...operands);
}

/** A word whose sum over all invocations is the same however they form subgroups. */
export function subgroupSum(c: Context): Id {
  const { text } = c;
  const sum = c.random.chance(0.7)
    ? across(c, "Arithmetic", "IAdd", UINT, "Reduce", expression(c, UINT, c.spread()))
    : across(c, "Ballot", "BallotBitCount", UINT, "Reduce", ballot(c));
  return text.op("Select", UINT, across(c, "", "Elect", BOOL), sum, text.uint(0));
}

const ballot = (c: Context): Id => across(c, "Ballot", "Ballot", sized(UINT, 4), expression(c, BOOL, c.spread()));

/** A word that depends on which invocations take part. With `areAllActive`, it may read a chosen one. */
export function subgroupWord(c: Context, areAllActive: boolean): Id {
  const { text, random, groupSize } = c;
  c.lanes = Math.min(groupSize, FULL_SUBGROUP);
  const type = c.anyType();
  const operand = (): Id => expression(c, type, random.chance(0.8) ? Spread.Divergent : Spread.Uniform, 1);
  const word = (id: Id, of = type): Id => toWord(text, id, of);
  const scan = random.pick(["Reduce", "InclusiveScan", "ExclusiveScan"]);
  /** Every subgroup has at least so many invocations. */
  const fewest = groupSize % FULL_SUBGROUP || FULL_SUBGROUP;
  const whole = fewest & -fewest;
  switch (random.below(areAllActive ? 11 : 7)) {
    case 0:
      return word(across(c, "Ballot", "BroadcastFirst", type, operand()));
    case 1:
      return word(ballot(c), sized(UINT, 4));
    case 2:
      return across(c, "Ballot", "BallotBitCount", UINT, scan, ballot(c));
    case 3:
      if (random.chance(0.3)) return word(across(c, "Vote", "AllEqual", BOOL, operand()), BOOL);
      if (random.chance(0.3)) return word(across(c, "", "Elect", BOOL), BOOL);
      return word(across(c, "Vote", random.pick(["Any", "All"]), BOOL, expression(c, BOOL, c.spread())), BOOL);
    case 7:
      return word(across(c, "Shuffle", "Shuffle", type, operand(), index(c, fewest, c.spread())));
    case 8:
      return word(across(c, "Shuffle", "ShuffleXor", type, operand(), index(c, whole, c.spread())));
    case 9:
      return word(across(c, "Ballot", "Broadcast", type, operand(), index(c, fewest, Spread.Fixed)));
    case 10:
      if (whole >= 4) return word(across(c, "Quad", "QuadSwap", type, operand(), text.uint(random.below(3))));
  }
  const name = random.pick(REDUCTIONS[type.kind]);
  const isClustered = random.chance(0.2);
  const result = isClustered
    ? across(c, "Clustered", name, type, "ClusteredReduce", operand(), text.uint(random.pick([1, 2, 4, 8])))
    : across(c, "Arithmetic", name, type, scan, operand());
  // The identity of FMin and FMax is infinite.
  return word(type.kind === "float" ? clamped(text, result, type) : result);
}
