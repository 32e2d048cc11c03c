// Seeded damage to SPIR-V binaries. Most kinds keep the word counts right, so that the damage gets past the decoder.
import { HEADER_WORDS, resultPosition, wordsOf } from "../../src/spirv/binary.ts";
import { Op } from "../../src/spirv/enums.generated.ts";
import { OperandKind } from "../../src/spirv/grammar.ts";
import { indexDefinitions, OperandReader } from "../../src/spirv/operands.ts";
import { Random } from "./random.ts";

/** An instruction's words, and which of them are ids that it uses or literals other than strings. */
interface Piece {
  words: number[];
  ids: number[];
  literals: number[];
}

export const WILD = [0, 1, 2, 3, 4, 5, 7, 8, 16, 31, 32, 33, 63, 64, 255, 256, 1023, 4095, 4096, 65535, 65536];
export const HUGE = [
  2 ** 18,
  2 ** 20,
  2 ** 24,
  2 ** 28,
  2 ** 30 - 1,
  2 ** 30,
  2 ** 31 - 1,
  2 ** 31,
  2 ** 32 - 4,
  2 ** 32 - 1,
];
const IGNORED = [Op.Name, Op.MemberName, Op.Source, Op.String, Op.Line, Op.Capability, Op.Extension];
const LAST_CORE_OPCODE = 403;

const opcodeOf = ({ words }: Piece): number => words[0] & 0xffff;
const resultOf = (piece: Piece): number =>
  resultPosition(opcodeOf(piece)) ? piece.words[resultPosition(opcodeOf(piece))] : 0;
const typeOf = (piece: Piece): number => (resultPosition(opcodeOf(piece)) === 2 ? piece.words[1] : 0);
const isControl = (piece: Piece): boolean => opcodeOf(piece) >= Op.Phi && opcodeOf(piece) <= Op.Unreachable;

class Draft {
  readonly header: number[];
  readonly pieces: Piece[];

  constructor(
    original: Mutator,
    readonly random: Random,
  ) {
    this.header = original.header.slice();
    this.pieces = original.pieces.slice();
  }

  /** The index of a piece that `wanted` accepts, or of any piece if few do. */
  find(wanted: (piece: Piece) => unknown = () => true): number {
    for (let tries = 0; ; tries++) {
      const index = this.random.below(this.pieces.length);
      const piece = this.pieces[index];
      if (tries === 500 || (!IGNORED.includes(opcodeOf(piece)) && wanted(piece))) return index;
    }
  }

  edit(wanted?: (piece: Piece) => unknown): Piece {
    const index = this.find(wanted);
    this.pieces[index] = { ...this.pieces[index], words: this.pieces[index].words.slice() };
    return this.pieces[index];
  }

  idOf(wanted: (piece: Piece) => unknown): number {
    return resultOf(this.pieces[this.find((piece) => resultOf(piece) !== 0 && wanted(piece))]);
  }

  /** Replaces an id by that of another definition, which `alike` compares with the old one. */
  swapId(user: (piece: Piece) => unknown, alike: (old: Piece, other: Piece) => unknown): void {
    const { words, ids } = this.edit((piece) => piece.ids.length > 0 && user(piece));
    const at = this.random.pick(ids);
    const old = this.pieces.find((piece) => resultOf(piece) === words[at]);
    if (old) words[at] = this.idOf((other) => other !== old && alike(old, other));
  }

  setLiteral(values: number[], user: (piece: Piece) => unknown): void {
    const { words, literals } = this.edit((piece) => piece.literals.length > 0 && user(piece));
    words[this.random.pick(literals)] = this.random.pick(values);
  }
}

const any = (): boolean => true;
const sameOpcode = (old: Piece, other: Piece): boolean => opcodeOf(old) === opcodeOf(other);

const DAMAGE: Record<string, (draft: Draft, random: Random) => void> = {
  flipBit(draft, random) {
    const { words } = draft.edit();
    words[random.below(words.length)] ^= 1 << random.below(random.pick([4, 32]));
  },
  anyId: (draft) => draft.swapId(any, any),
  idOfSameOpcode: (draft) => draft.swapId(any, sameOpcode),
  idOfSameType: (draft) => draft.swapId(any, (old, other) => typeOf(old) !== 0 && typeOf(old) === typeOf(other)),
  branchTarget: (draft) => draft.swapId(isControl, sameOpcode),
  wildId(draft, random) {
    const { words, ids } = draft.edit((piece) => piece.ids.length > 0);
    words[random.pick(ids)] = random.pick([0, draft.header[3], ...HUGE]);
  },
  resultType(draft) {
    draft.edit(typeOf).words[1] = draft.idOf(
      (piece) => opcodeOf(piece) >= Op.TypeVoid && opcodeOf(piece) <= Op.TypeFunction,
    );
  },
  nearbyOpcode(draft, random) {
    draft.edit().words[0] += random.below(13) - 6;
  },
  anyOpcode(draft, random) {
    const { words } = draft.edit(typeOf);
    words[0] = (words[0] & ~0xffff) | random.below(LAST_CORE_OPCODE + 1);
  },
  terminator(draft, random) {
    const index = draft.find((piece) => isControl(piece) && opcodeOf(piece) >= Op.Branch);
    const exit = { words: [0x10000 | random.pick([Op.Return, Op.Kill, Op.Unreachable])], ids: [], literals: [] };
    draft.pieces[index] = random.below(2) ? exit : draft.pieces[draft.find(isControl)];
  },
  smallLiteral: (draft, random) => draft.setLiteral([random.below(82), random.pick(WILD)], any),
  hugeLiteral: (draft) => draft.setLiteral(HUGE, any),
  constant: (draft) => draft.setLiteral([...WILD, ...HUGE], (piece) => opcodeOf(piece) === Op.Constant),
  operandCount(draft, random) {
    const { words } = draft.edit((piece) => piece.words.length > 2);
    if (random.below(2)) words.pop();
    else words.push(random.pick([draft.idOf(any), random.pick(WILD)]));
    words[0] = (words.length << 16) | (words[0] & 0xffff);
  },
  remove: (draft) => draft.pieces.splice(draft.find(), 1),
  removeControl: (draft) => draft.pieces.splice(draft.find(isControl), 1),
  duplicate(draft, random) {
    const index = draft.find();
    const copy = { ...draft.pieces[index], words: draft.pieces[index].words.slice() };
    if (resultOf(copy) !== 0) copy.words[resultPosition(opcodeOf(copy))] = draft.header[3]++;
    draft.pieces.splice(random.below(2) ? index : draft.find(), 0, copy);
  },
  move(draft, random) {
    const index = draft.find();
    const moved = draft.pieces.splice(index, 1 + random.below(3));
    draft.pieces.splice(random.below(2) ? Math.max(0, index + random.below(9) - 4) : draft.find(), 0, ...moved);
  },
  stage(draft, random) {
    draft.edit((piece) => opcodeOf(piece) === Op.EntryPoint).words[1] = random.pick([0, 4, 5]);
  },
};
const KINDS = Object.keys(DAMAGE);

export class Mutator {
  readonly header: number[];
  readonly pieces: Piece[] = [];

  constructor(bytes: Uint8Array) {
    const words = wordsOf(bytes);
    const definitions = indexDefinitions(words);
    const reader = new OperandReader(words, (id) => definitions.get(id) ?? 0);
    this.header = Array.from(words.subarray(0, HEADER_WORDS));
    for (let at = HEADER_WORDS; at < words.length; at += words[at] >>> 16) {
      const piece: Piece = { words: Array.from(words.subarray(at, at + (words[at] >>> 16))), ids: [], literals: [] };
      for (reader.start(at); reader.next(); ) {
        if (reader.kind === OperandKind.Result || reader.kind === OperandKind.String) continue;
        (reader.kind <= OperandKind.Id ? piece.ids : piece.literals).push(reader.at - at);
      }
      this.pieces.push(piece);
    }
  }

  /** The same seed gives the same damage. */
  mutate(seed: number): { bytes: Uint8Array; kinds: string[] } {
    const random = new Random(seed);
    const draft = new Draft(this, random);
    const kinds = Array.from({ length: random.pick([1, 1, 1, 2, 2, 3]) }, () => random.pick(KINDS));
    for (const kind of kinds) DAMAGE[kind](draft, random);
    const words = draft.header;
    for (const piece of draft.pieces) for (const word of piece.words) words.push(word);
    const bytes = new Uint8Array(Uint32Array.from(words).buffer);
    if (random.below(50) > 0) return { bytes, kinds };
    return {
      bytes: bytes.subarray(0, random.below(bytes.length) & random.pick([-1, -4])),
      kinds: [...kinds, "truncate"],
    };
  }
}
