// The functions of SIMD-groups and quad-groups. A SIMD-group is a subgroup, as wide as the target makes it.
import { Capability, GroupOperation, Op, Scope } from "../../spirv/enums.generated.ts";
import { I1, I32, type Type, TypeKind, vectorType } from "../bitcode/types.ts";
import { laneCount, laneIndex } from "../entry/built-ins.ts";
import type { Num } from "../num.ts";
import type { Intrinsic, Site } from "./site.ts";
import { isHelper } from "./stage.ts";

const QUAD = [0, 1, 2, 3];

/** The instruction for unsigned integers, signed ones and floats, and how two values combine. */
const REDUCTIONS = new Map<string, { opcodes: Op[]; combine: "add" | "mul" | "min" | "max" | "and" | "or" | "xor" }>([
  ["sum", { opcodes: [Op.GroupNonUniformIAdd, Op.GroupNonUniformIAdd, Op.GroupNonUniformFAdd], combine: "add" }],
  ["product", { opcodes: [Op.GroupNonUniformIMul, Op.GroupNonUniformIMul, Op.GroupNonUniformFMul], combine: "mul" }],
  ["min", { opcodes: [Op.GroupNonUniformUMin, Op.GroupNonUniformSMin, Op.GroupNonUniformFMin], combine: "min" }],
  ["max", { opcodes: [Op.GroupNonUniformUMax, Op.GroupNonUniformSMax, Op.GroupNonUniformFMax], combine: "max" }],
  ["and", { opcodes: [Op.GroupNonUniformBitwiseAnd, Op.GroupNonUniformBitwiseAnd], combine: "and" }],
  ["or", { opcodes: [Op.GroupNonUniformBitwiseOr, Op.GroupNonUniformBitwiseOr], combine: "or" }],
  ["xor", { opcodes: [Op.GroupNonUniformBitwiseXor, Op.GroupNonUniformBitwiseXor], combine: "xor" }],
]);

class Group {
  constructor(
    readonly site: Site,
    readonly isQuad: boolean,
  ) {}

  get size(): Num {
    return this.isQuad ? this.site.cx.constant(I32, 4) : laneCount(this.site.cx);
  }

  /** The thread's place in its group. */
  get place(): Num {
    return this.isQuad ? laneIndex(this.site.cx).and(3) : laneIndex(this.site.cx);
  }

  op(capability: Capability, opcode: Op, type: Type, ...operands: number[]): Num {
    const { cx, lifter } = this.site;
    cx.need(capability);
    return cx.num(type, lifter.b.op(opcode, lifter.typeId(type), lifter.b.word(Scope.Subgroup), ...operands));
  }

  /** The value of the thread at `place` of this group. */
  read(value: Num, place: Num): Num {
    const lane = this.isQuad ? laneIndex(this.site.cx).and(~3).or(place.and(3)) : place;
    return this.op(Capability.GroupNonUniformShuffle, Op.GroupNonUniformShuffle, value.type, value.id, lane.id);
  }

  ofQuad(opcode: Op, value: Num, operand: number): Num {
    return this.op(Capability.GroupNonUniformQuad, opcode, value.type, value.id, this.site.lifter.b.word(operand));
  }

  /** A bit for each thread of the group: 64 for a SIMD-group, and 32 with the upper ones clear for a quad. */
  ballot(condition: Num = this.site.cx.constant(I1, 1)): Num {
    const words = this.op(Capability.GroupNonUniformBallot, Op.GroupNonUniformBallot, vectorType(I32, 4), condition.id);
    if (!this.isQuad) return words.lane(0).resize(64).or(words.lane(1).resize(64).shl(32));
    const lane = laneIndex(this.site.cx);
    return words.make(Op.VectorExtractDynamic, I32, words.id, lane.shr(5).id).shr(lane.and(28)).and(15);
  }

  firstOfQuad(): Num {
    const active = this.ballot();
    return QUAD.reduceRight((first, place) => first.unless(active.and(1 << place).ne(0), place), active.like(3));
  }

  vote(opcode: Op): Num {
    const condition = this.site.flag(0);
    if (!this.isQuad) return this.op(Capability.GroupNonUniformVote, opcode, I1, condition.id);
    return opcode === Op.GroupNonUniformAll ? this.ballot(condition.not()).eq(0) : this.ballot(condition).ne(0);
  }

  /** Threads whose source would lie outside each run of `modulo` threads take it from the filling, or keep their own. */
  shift(isUp: boolean, fills: boolean): Num {
    const { site, place } = this;
    const [data, filling] = site.alike(fills ? 2 : 1);
    const delta = site.word(fills ? 2 : 1);
    const modulo = fills && site.call.args.length > 3 ? site.word(3) : this.size;
    const within = place.and(modulo.sub(1));
    const moved = isUp ? within.sub(delta) : within.add(delta);
    const isInside = moved.lt(modulo);
    if (!fills && !this.isQuad) {
      const opcode = isUp ? Op.GroupNonUniformShuffleUp : Op.GroupNonUniformShuffleDown;
      return data.unless(
        isInside,
        this.op(Capability.GroupNonUniformShuffleRelative, opcode, data.type, data.id, delta.id),
      );
    }
    const source = place.sub(within).add(moved.and(modulo.sub(1)));
    if (!fills) return this.read(data, place.unless(isInside, source));
    return this.read(filling, source).unless(isInside, this.read(data, source));
  }

  rotate(isUp: boolean): Num {
    const delta = this.site.word(1);
    return this.read(this.site.number(0), this.place.add(isUp ? delta.neg() : delta).and(this.size.sub(1)));
  }

  reduce(name: string, operation: GroupOperation): Num {
    const { site } = this;
    const { opcodes, combine } = REDUCTIONS.get(name) ?? site.unknown();
    const value = site.number(0);
    const opcode = opcodes[value.isFloat ? 2 : site.isSigned ? 1 : 0];
    if (opcode === undefined || value.width === 1) site.wrongSignature();
    if (!this.isQuad) return this.op(Capability.GroupNonUniformArithmetic, opcode, value.type, operation, value.id);
    if (operation === GroupOperation.Reduce)
      return this.op(
        Capability.GroupNonUniformClustered,
        opcode,
        value.type,
        GroupOperation.ClusteredReduce,
        value.id,
        this.size.id,
      );
    const ownAndBelow = this.size
      .like(operation === GroupOperation.InclusiveScan ? 2 : 1)
      .shl(this.place)
      .sub(1);
    const counted = this.ballot().and(ownAndBelow);
    return QUAD.reduce(
      (total, place) =>
        total.unless(
          counted.and(1 << place).ne(0),
          total[combine](this.ofQuad(Op.GroupNonUniformQuadBroadcast, value, place)),
        ),
      value.like(combine === "mul" ? 1 : 0),
    );
  }
}

function shuffle(group: Group): Num {
  const { site } = group;
  const place = site.constant(1);
  if (group.isQuad && place !== undefined)
    return group.ofQuad(Op.GroupNonUniformQuadBroadcast, site.number(0), place & 3);
  return group.read(site.number(0), site.word(1));
}

const FUNCTIONS: Record<string, (group: Group, site: Site) => Num> = {
  shuffle,
  broadcast(group, site) {
    if (group.isQuad) return shuffle(group);
    const value = site.number(0);
    return group.op(
      Capability.GroupNonUniformBallot,
      Op.GroupNonUniformBroadcast,
      value.type,
      value.id,
      site.word(1).id,
    );
  },
  broadcast_first(group, site) {
    const value = site.number(0);
    if (group.isQuad) return group.read(value, group.firstOfQuad());
    return group.op(Capability.GroupNonUniformBallot, Op.GroupNonUniformBroadcastFirst, value.type, value.id);
  },
  shuffle_xor(group, site) {
    const value = site.number(0);
    const mask = site.constant(1) ?? 0;
    if (group.isQuad && mask >= 1 && mask <= 3) return group.ofQuad(Op.GroupNonUniformQuadSwap, value, mask - 1);
    const id = mask > 0 ? site.lifter.b.word(mask) : site.word(1).id;
    return group.op(Capability.GroupNonUniformShuffle, Op.GroupNonUniformShuffleXor, value.type, value.id, id);
  },
  shuffle_up: (group) => group.shift(true, false),
  shuffle_down: (group) => group.shift(false, false),
  shuffle_and_fill_up: (group) => group.shift(true, true),
  shuffle_and_fill_down: (group) => group.shift(false, true),
  shuffle_rotate_up: (group) => group.rotate(true),
  shuffle_rotate_down: (group) => group.rotate(false),
  all: (group) => group.vote(Op.GroupNonUniformAll),
  any: (group) => group.vote(Op.GroupNonUniformAny),
  ballot: (group, site) => group.ballot(site.flag(0)).resize(site.numberType(TypeKind.Int).bits),
  active_threads_mask: (group, site) => group.ballot().resize(site.numberType(TypeKind.Int).bits),
  is_first: (group) =>
    group.isQuad
      ? group.place.eq(group.firstOfQuad())
      : group.op(Capability.GroupNonUniform, Op.GroupNonUniformElect, I1),
  is_helper_thread: (_, site) => isHelper(site),
  // These two ask of a ballot whether every thread of the group, or any, is in it.
  vote_all(group, site) {
    const votes = site.number(0, TypeKind.Int, 1).resize(64);
    return votes.not().shl(group.size.min(64).from(64).resize(64)).eq(0);
  },
  vote_any: (group, site) =>
    site.number(0, TypeKind.Int, 1).resize(64).shl(group.size.min(64).from(64).resize(64)).ne(0),
};

export function groupIntrinsic({ base }: Site): Intrinsic | undefined {
  const [, kind, scan, name] = /^(simd|quad)_(?:prefix_(in|ex)clusive_(?=sum|product))?(\w+)$/.exec(base) ?? [];
  if (kind === undefined) return undefined;
  const operation =
    scan === "in" ? GroupOperation.InclusiveScan : scan === "ex" ? GroupOperation.ExclusiveScan : GroupOperation.Reduce;
  return (site) => {
    const group = new Group(site, kind === "quad");
    return Object.hasOwn(FUNCTIONS, name) ? FUNCTIONS[name](group, site) : group.reduce(name, operation);
  };
}
