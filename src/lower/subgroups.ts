// Operations across lanes: votes, ballots, broadcasts, shuffles and scans.

import type { Value } from "../ir/code.ts";
import type { LaneBuilder } from "../lane/builder.ts";
import { LaneOp, Type } from "../lane/ops.ts";
import { GroupOperation, Op } from "../spirv/enums.generated.ts";
import { subgroupOperation } from "../spirv/subgroups.ts";
import { Kind } from "../spirv/type-kind.ts";
import type { Lowering, Operand } from "./context.ts";
import { countBits, countZeros, highestBit } from "./integers.ts";
import { ballot, forEachLane, laneId, readLane } from "./lanes.ts";
import { bitsOf, boolToWord, conditionAt, defineBools, defineWords, floatsOf, wordsAt, wordToBool } from "./numbers.ts";
import { QUAD, swizzle } from "./quads.ts";
import { lowerScan } from "./scans.ts";

/** Returns false if the opcode is no subgroup operation. */
export function lowerSubgroup(cx: Lowering, given: Op): boolean {
  const operation = subgroupOperation(cx, given);
  if (operation === undefined) return false;
  const { opcode, first } = operation;
  if (opcode >= Op.GroupNonUniformIAdd && opcode <= Op.GroupNonUniformLogicalXor) lowerScan(cx, opcode);
  else if (!lowerVote(cx, opcode, first) && !lowerBallot(cx, opcode, first)) lowerMove(cx, opcode, first);
  return true;
}

function inNoLane(b: LaneBuilder, condition: Value): Value {
  return b.binary(LaneOp.IEq, ballot(b, condition), b.wideConstant(0n));
}

function lowerVote(cx: Lowering, opcode: Op, first: number): boolean {
  const { b } = cx;
  let result: Value;
  switch (opcode) {
    case Op.GroupNonUniformElect:
      result = b.withConstant(LaneOp.IEq, b.pure(LaneOp.CountBelow, Type.Word, 0, 0, ballot(b, b.bool(true))), 0);
      break;
    case Op.GroupNonUniformAll:
      result = inNoLane(b, b.not(conditionAt(cx, first)));
      break;
    case Op.GroupNonUniformAny:
      result = b.not(inNoLane(b, conditionAt(cx, first)));
      break;
    case Op.GroupNonUniformAllEqual:
      result = inNoLane(b, b.not(equalsFirst(cx, numericAt(cx, first))));
      break;
    case Op.GroupNonUniformQuadAllKHR:
    case Op.GroupNonUniformQuadAnyKHR: {
      const all = opcode === Op.GroupNonUniformQuadAllKHR;
      // The swizzle changes nothing, but keeps the helper lanes running up to here.
      const quad = b.withConstant(LaneOp.And, swizzle(b, laneId(b), QUAD), ~3);
      const found = b.binary(
        LaneOp.UShr,
        ballot(b, all ? b.not(conditionAt(cx, first)) : conditionAt(cx, first)),
        quad,
      );
      const inQuad = wordToBool(b, b.withConstant(LaneOp.And, b.extract(found, 0), 15));
      result = all ? b.not(inQuad) : inQuad;
      break;
    }
    default:
      return false;
  }
  defineBools(cx, [result]);
  return true;
}

function numericAt(cx: Lowering, index: number): Operand {
  const operand = cx.operandAt(index);
  return operand.type.isNumeric ? operand : cx.wrongType(cx.word(index));
}

/** Applies a move between lanes to each part, with Bools travelling as Words. */
function moveParts(b: LaneBuilder, { type, parts }: Operand, move: (words: Value[]) => Value[]): Value[] {
  if (type.width !== 1) return move([...parts]);
  return move(parts.map((part) => boolToWord(b, part))).map((word) => wordToBool(b, word));
}

function readFirst(b: LaneBuilder, words: readonly Value[]): Value[] {
  return words.map((word) => (b.isConstant(word) ? word : b.effect(LaneOp.ReadFirst, Type.Word, 0, word)));
}

function equalsFirst(cx: Lowering, operand: Operand): Value {
  const { b } = cx;
  const other = { ...operand, parts: moveParts(b, operand, (words) => readFirst(b, words)) };
  const { kind } = operand.type.scalar;
  const [xs, ys] = [operand, other].map((value) => (kind === Kind.Float ? floatsOf(cx, value) : bitsOf(b, value)));
  const equal = (x: Value, i: number): Value =>
    kind === Kind.Bool
      ? b.not(b.binary(LaneOp.Xor, x, ys[i]))
      : b.binary(kind === Kind.Float ? LaneOp.FEq : LaneOp.IEq, x, ys[i]);
  return xs.map(equal).reduce((all, one) => b.binary(LaneOp.And, all, one));
}

function lowerBallot(cx: Lowering, opcode: Op, first: number): boolean {
  const { b } = cx;
  const maskAt = (index: number): Value => {
    const words = wordsAt(cx, index, 4);
    return b.pair(words[0], b.can.subgroupSize > 32 ? words[1] : b.constant(0));
  };
  const bitAt = (mask: Value, lane: Value): Value =>
    wordToBool(b, b.withConstant(LaneOp.And, b.extract(b.binary(LaneOp.UShr, mask, lane), 0), 1));
  switch (opcode) {
    case Op.GroupNonUniformBallot: {
      const mask = ballot(b, conditionAt(cx, first));
      defineWords(cx, [b.extract(mask, 0), b.extract(mask, 1), b.constant(0), b.constant(0)]);
      return true;
    }
    case Op.GroupNonUniformInverseBallot:
      defineBools(cx, [bitAt(maskAt(4), laneId(b))]);
      return true;
    case Op.GroupNonUniformBallotBitExtract:
      defineBools(cx, [bitAt(maskAt(4), wordsAt(cx, 5, 1)[0])]);
      return true;
    case Op.GroupNonUniformBallotBitCount: {
      const operation: GroupOperation = cx.word(4);
      const mask = maskAt(5);
      if (operation > GroupOperation.ExclusiveScan) cx.invalid("the group operation must be a reduction or a scan");
      let count =
        operation === GroupOperation.Reduce ? countBits(b, mask) : b.pure(LaneOp.CountBelow, Type.Word, 0, 0, mask);
      if (operation === GroupOperation.InclusiveScan)
        count = b.binary(LaneOp.IAdd, count, boolToWord(b, bitAt(mask, laneId(b))));
      defineWords(cx, [count]);
      return true;
    }
    case Op.GroupNonUniformBallotFindLSB:
      defineWords(cx, [countZeros(b, LaneOp.TrailingZeros, maskAt(4))]);
      return true;
    case Op.GroupNonUniformBallotFindMSB:
      defineWords(cx, [highestBit(b, maskAt(4))]);
      return true;
    default:
      return false;
  }
}

function lowerMove(cx: Lowering, opcode: Op, first: number): void {
  const { b } = cx;
  if (!cx.resultType.isNumeric) cx.wrongResultType();
  const operand = cx.shaped(cx.word(first), cx.resultType);
  if (opcode === Op.GroupNonUniformBroadcastFirst) {
    cx.define(moveParts(b, operand, (words) => readFirst(b, words)));
    return;
  }
  const [given] = wordsAt(cx, first + 1, 1);
  cx.define(moveParts(b, operand, (words) => move(cx, opcode, words, given)));
}

function move(cx: Lowering, opcode: Op, words: readonly Value[], given: Value): Value[] {
  const { b } = cx;
  const flipped = (bits: number): Value[] =>
    words.map((word) =>
      swizzle(
        b,
        word,
        QUAD.map((lane) => lane ^ bits),
      ),
    );
  switch (opcode) {
    case Op.GroupNonUniformBroadcast:
      return words.map((word) => readLane(b, word, given));
    case Op.GroupNonUniformQuadSwap:
      return flipped((cx.constantAt(5) % 3) + 1);
    case Op.GroupNonUniformQuadBroadcast:
      return words.map((word) =>
        QUAD.map((lane) => swizzle(b, word, [lane, lane, lane, lane])).reduce((chosen, value, lane) =>
          b.select(b.withConstant(LaneOp.IEq, given, lane), value, chosen),
        ),
      );
    case Op.GroupNonUniformShuffle:
      return shuffle(cx, words, given);
    case Op.GroupNonUniformShuffleXor:
      if (b.isConstant(given) && b.code.immediate(given) >>> 0 < b.can.swizzleReach) {
        return words.map((word) => b.effect(LaneOp.XorSwizzle, Type.Word, b.code.immediate(given), word));
      }
      return shuffle(cx, words, b.binary(LaneOp.Xor, laneId(b), given));
    case Op.GroupNonUniformShuffleUp:
      return shuffle(cx, words, b.binary(LaneOp.ISub, laneId(b), given));
    case Op.GroupNonUniformShuffleDown:
      return shuffle(cx, words, b.binary(LaneOp.IAdd, laneId(b), given));
    default: {
      const size = cx.hasWord(6) ? cx.constantAt(6) : b.can.subgroupSize;
      const rotated = b.binary(LaneOp.IAdd, laneId(b), given);
      return shuffle(cx, words, b.ternary(LaneOp.SelectBits, b.constant(size - 1), rotated, laneId(b)));
    }
  }
}

function shuffle(cx: Lowering, words: readonly Value[], source: Value): Value[] {
  const { b } = cx;
  if (b.isConstant(source)) return words.map((word) => readLane(b, word, source));
  if (b.can.shuffles) return words.map((word) => b.withOperands(b.row(LaneOp.Shuffle, Type.Word), [word, source]));
  return forEachLane(cx, words, (found, lane) => {
    const wanted = b.binary(LaneOp.IEq, source, lane);
    return words.map((word, i) => b.select(wanted, readLane(b, word, lane), found[i]));
  });
}
