// A subgroup is a SIMD-group, a quad where the device has no SIMD-group functions, or one invocation when emulated.

import { GroupOperation, Op } from "../spirv/enums.generated.ts";
import { subgroupOperation } from "../spirv/subgroups.ts";
import { Kind } from "../spirv/type-kind.ts";
import { zeroOf } from "./constants.ts";
import type { Translation } from "./context.ts";
import { COMPONENTS } from "./places.ts";
import { integerName, type MslType, vectorName } from "./types.ts";
import type { Value } from "./value.ts";

/** From OpGroupNonUniformIAdd on: Metal's name for the reduction. */
const REDUCTIONS = "sum sum product product min min min max max max and or xor and or xor".split(" ");
const OPERATORS: Record<string, string> = { sum: "+", product: "*", and: "&", or: "|", xor: "^" };

export function translateSubgroup(cx: Translation, opcode: Op): boolean {
  const operation = subgroupOperation(cx, opcode);
  if (operation === undefined) return false;
  if (cx.hooks.stage === "vertex" && !cx.options.emulateSubgroups) cx.lacks("subgroup operations in vertex shaders");
  // Each is evaluated where it stands, since its result depends on which invocations are active there.
  cx.defineNow(new Subgroup(cx).expression(operation.opcode, operation.first));
  return true;
}

class Subgroup {
  private readonly alone: boolean;
  private readonly prefix: string;

  constructor(private readonly cx: Translation) {
    this.alone = cx.options.emulateSubgroups ?? false;
    this.prefix = cx.options.quadSubgroups ? "quad" : "simd";
  }

  private get lane(): string {
    return this.alone ? "0u" : this.cx.hooks.subgroupLane(this.cx);
  }

  private get size(): string {
    return this.alone ? "1u" : this.cx.hooks.subgroupSize(this.cx);
  }

  /** `word` is the first operand after the scope. */
  expression(opcode: Op, word: number): string {
    const { cx, prefix, alone } = this;
    switch (opcode) {
      case Op.GroupNonUniformElect:
        return alone ? "true" : `${prefix}_is_first()`;
      case Op.GroupNonUniformAll:
      case Op.GroupNonUniformAny:
        return alone
          ? cx.textAt(word)
          : `${prefix}_${opcode === Op.GroupNonUniformAll ? "all" : "any"}(${cx.textAt(word)})`;
      case Op.GroupNonUniformQuadAllKHR:
      case Op.GroupNonUniformQuadAnyKHR:
        return `quad_${opcode === Op.GroupNonUniformQuadAllKHR ? "all" : "any"}(${cx.textAt(word)})`;
      case Op.GroupNonUniformAllEqual: {
        if (alone) return "true";
        const value = cx.named(cx.operandAt(word));
        const same = `${value.text} == ${this.moved(`${prefix}_broadcast_first`, value.type, value.text, "")}`;
        return `${prefix}_all(${value.type.length > 1 ? `all(${same})` : same})`;
      }
      case Op.GroupNonUniformBroadcastFirst:
        return this.move(`${prefix}_broadcast_first`, word, "");
      case Op.GroupNonUniformBroadcast:
      case Op.GroupNonUniformShuffle:
        return this.move(`${prefix}_shuffle`, word, cx.textAt(word + 1));
      case Op.GroupNonUniformShuffleXor:
        return this.move(`${prefix}_shuffle`, word, `${this.lane} ^ uint(${cx.textAt(word + 1)})`);
      case Op.GroupNonUniformShuffleUp:
        return this.move(`${prefix}_shuffle`, word, `${this.lane} - uint(${cx.textAt(word + 1)})`);
      case Op.GroupNonUniformShuffleDown:
        return this.move(`${prefix}_shuffle`, word, `${this.lane} + uint(${cx.textAt(word + 1)})`);
      case Op.GroupNonUniformRotateKHR: {
        const { lane } = this;
        const mask = cx.hasWord(word + 2) ? `${cx.constantAt(word + 2) - 1}u` : `(${this.size} - 1u)`;
        const source = `((${lane} + uint(${cx.textAt(word + 1)})) & ${mask}) | (${lane} & ~${mask})`;
        return this.move(`${prefix}_shuffle`, word, source);
      }
      case Op.GroupNonUniformQuadBroadcast:
        return this.move("quad_broadcast", word, cx.textAt(word + 1));
      case Op.GroupNonUniformQuadSwap:
        return this.move("quad_shuffle_xor", word, `${cx.constantAt(word + 1) + 1}`);
      case Op.GroupNonUniformBallot:
        return `uint4(as_type<uint2>(${this.ballot(cx.textAt(word))}), 0u, 0u)`;
      case Op.GroupNonUniformInverseBallot:
      case Op.GroupNonUniformBallotBitExtract: {
        const lane = opcode === Op.GroupNonUniformInverseBallot ? this.lane : cx.tightAt(word + 1);
        return `((${this.bits(word)} >> ${lane}) & 1ul) != 0ul`;
      }
      case Op.GroupNonUniformBallotBitCount: {
        const operation = cx.word(word);
        const end = operation === GroupOperation.Reduce ? this.size : this.lane;
        const count = operation === GroupOperation.InclusiveScan ? `${end} + 1u` : end;
        return `${cx.resultType.name}(popcount(${this.lowBits(word + 1, count)}))`;
      }
      case Op.GroupNonUniformBallotFindLSB:
        return `${cx.resultType.name}(ctz(${this.lowBits(word, this.size)}))`;
      case Op.GroupNonUniformBallotFindMSB:
        return `${cx.resultType.name}(63ul - clz(${this.lowBits(word, this.size)}))`;
      default:
        return this.arithmetic(opcode, cx.word(word), word + 1);
    }
  }

  private ballot(condition: string): string {
    if (this.alone) return `ulong(${condition})`;
    return `ulong(${this.prefix}_vote::vote_t(${this.prefix}_ballot(${condition})))`;
  }

  /** A ballot operand as a `ulong`, since no subgroup is larger than 64. */
  private bits(word: number): string {
    return `as_type<ulong>(${this.cx.tightAt(word)}.xy)`;
  }

  private lowBits(word: number, count: string): string {
    const source = `static inline ulong spvLowBits(ulong bits, uint count)
{
    return count < 64u ? bits & ((1ul << count) - 1ul) : bits;
}`;
    return `${this.cx.helper("spvLowBits", source)}(${this.bits(word)}, ${count})`;
  }

  private move(name: string, word: number, lane: string): string {
    const { cx } = this;
    // Quads are real even where subgroups are emulated.
    if (this.alone && name !== "quad_broadcast" && name !== "quad_shuffle_xor") return cx.textAt(word);
    const value: Value = cx.operandAt(word);
    const isSplit = value.type.width === 64 && value.type.length > 1;
    return this.moved(name, value.type, isSplit ? cx.named(value).text : value.text, lane && `, ushort(${lane})`);
  }

  /** Metal moves neither Booleans nor 64-bit integers between invocations. */
  private moved(name: string, type: MslType, text: string, rest: string): string {
    if (!type.isNumeric) this.cx.wrongResultType();
    if (type.width === 1) return `${type.name}(${name}(${vectorName("ushort", type.length)}(${text})${rest}))`;
    if (type.width < 64) return `${name}(${text}${rest})`;
    if (type.length === 1) return `as_type<${type.name}>(${name}(as_type<uint2>(${text})${rest}))`;
    const parts = COMPONENTS.slice(0, type.length).map((part) =>
      this.moved(name, type.scalar, `${text}.${part}`, rest),
    );
    return `${type.name}(${parts.join(", ")})`;
  }

  private arithmetic(opcode: Op, operation: GroupOperation, word: number): string {
    const { cx, prefix } = this;
    const type = cx.resultType;
    const reduction = REDUCTIONS[opcode - Op.GroupNonUniformIAdd];
    const isSigned = opcode === Op.GroupNonUniformSMin || opcode === Op.GroupNonUniformSMax;
    const isOrdered = type.scalar.kind === Kind.Int && (reduction === "min" || reduction === "max");
    let name = isOrdered ? integerName(type.width, isSigned, type.length) : type.name;
    if (type.width === 1) name = vectorName("ushort", type.length);
    const value = name === type.name ? cx.textAt(word) : `${name}(${cx.textAt(word)})`;
    const identity = this.identity(type, name, reduction, isSigned);
    const cluster = operation === GroupOperation.ClusteredReduce ? cx.constantAt(word + 1) : 0;
    const isScan = operation === GroupOperation.InclusiveScan || operation === GroupOperation.ExclusiveScan;
    if (operation > GroupOperation.ClusteredReduce) cx.lacks("partitioned subgroup operations");
    let text: string;
    if (this.alone || cluster === 1) {
      text = operation === GroupOperation.ExclusiveScan ? identity : value;
    } else if (type.width < 64 && (operation === GroupOperation.Reduce || cluster === 4)) {
      text = `${cluster === 4 ? "quad" : prefix}_${reduction}(${value})`;
    } else if (type.width < 64 && isScan && (reduction === "sum" || reduction === "product")) {
      text = `${prefix}_prefix_${operation === GroupOperation.InclusiveScan ? "in" : "ex"}clusive_${reduction}(${value})`;
    } else {
      const first = cluster > 0 ? `${this.lane} & ~${cluster - 1}u` : "0u";
      let count = `${cluster || 64}u`;
      if (isScan) count = operation === GroupOperation.InclusiveScan ? `${this.lane} + 1u` : this.lane;
      text = `${this.laneLoop(type, name, reduction)}(${value}, ${identity}, ${first}, ${count})`;
    }
    return name === type.name ? text : `${type.name}(${text})`;
  }

  private identity(type: MslType, name: string, reduction: string, isSigned: boolean): string {
    if (reduction === "product" || (reduction === "and" && type.width === 1)) return `${name}(1)`;
    if (reduction !== "min" && reduction !== "max" && reduction !== "and") {
      return name === type.name ? zeroOf(this.cx, type) : `${name}(0)`;
    }
    if (type.scalar.kind === Kind.Float) return `${name}(${reduction === "min" ? "" : "-"}INFINITY)`;
    const sign = 1n << BigInt(type.width - 1);
    const bits = reduction === "max" ? (isSigned ? sign : 0n) : isSigned ? sign - 1n : 2n * sign - 1n;
    return `${name}(${name.replace(/\d$/, "")}(0x${bits.toString(16)}ul))`;
  }

  /** A function that combines the values of the active lanes in a range, for what Metal has no function of its own. */
  private laneLoop(type: MslType, name: string, reduction: string): string {
    const helper = `spvLanes_${reduction}_${name}`;
    const shuffle = `${this.prefix}_shuffle`;
    const other =
      type.width === 64 ? `${name}(${this.moved(shuffle, type, "value", ", lane")})` : `${shuffle}(value, lane)`;
    const combined =
      reduction in OPERATORS ? `${name}(result ${OPERATORS[reduction]} other)` : `${reduction}(result, other)`;
    return this.cx.helper(
      helper,
      `static inline ${name} ${helper}(${name} value, ${name} result, uint first, uint count)
{
    for (ulong active = ${this.ballot("true")}; active != 0ul; active &= active - 1ul) {
        ushort lane = ushort(ctz(active));
        ${name} other = ${other};
        if (lane - first < count) result = ${combined};
    }
    return result;
}`,
    );
  }
}
