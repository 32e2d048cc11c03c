// Random GLSL expressions with one right answer. Floats hold small whole numbers, so no rounding can differ.
import type { Piece, Random } from "./random-tree.ts";

/** A letter names each type, in the forms below and at the start of a variable's name. */
export const TYPES = {
  u: "uint",
  b: "bool",
  l: "uint64_t",
  f: "float",
  d: "double",
  h: "uint16_t",
  c: "int8_t",
  v: "uvec4",
} as const;
export type TypeLetter = keyof typeof TYPES;

/**
 * `Fixed` values are certainly the same in a whole group. `Uniform` ones come from uniform sources, but may have been
 * assigned in divergent flow, which is for the compiler to notice.
 */
export enum Spread {
  Fixed,
  Uniform,
  Divergent,
}

/**
 * `$u` is an operand of type `u`, `$=` an operator, `$<` a comparison, `$k` a constant, `$n` one from 1 to 16, and
 * `$i` an index into an array of descriptors.
 */
const FORMS: Record<TypeLetter, string> = {
  u: `($u $= $u); ($u $= $u); ($u $= $u); ($u $= $u); ($u + $u); ($u $= $k); (~$u); (-$u); ($b ? $u : $u); mix($u, $u, $b);
    uint($b); ($u << ($u & 31u)); ($u >> ($u & 31u)); ($u << $n); ($u >> $n); uint(int($u) >> ($u & 31u)); uint(int($u) >> $n);
    ($u / ($u | 1u)); ($u % $n); ($u / ($k | 1u)); uint(int($u) / int($n)); min($u, $u); max($u, $u);
    uint(min(int($u), int($u))); uint(max(int($u), int($u))); uint(abs(int($u) >> 1)); uint(sign(int($u))); uint(bitCount($u));
    uint(findMSB($u)); uint(findLSB($u)); uint(findMSB(int($u))); bitfieldReverse($u); bitfieldExtract($u, int($n), int($n));
    uint(bitfieldExtract(int($u), int($u & 15u), int($u & 15u))); bitfieldInsert($u, $u, int($u & 15u), int($n));
    (($u & 0xffffffu) * ($u & 0xffffu) + $u); (($u >> $n) & 255u); uint($l); uint($l >> 32); uint(int($f)); uint(int($d));
    uint($h); uint($c); uint(int16_t($h)); uint(uint8_t($c)); $v[$u & 3u]; $v.z; ubo.words[$u & 15u][$u & 3u];
    ubo.words[$u & 15u].y; pc.words[$u & 15u]; source.words[$u & 255u]; source.words[($u & 127u) + $n]; TABLE[$u % 12u];
    totals.words[24u + ($u & 7u)]; pc.far.words[$u & 255u]; pc.far.words[($u & 63u) + $n]; uint(bytes.words[$u & 255u]);
    banks[nonuniformEXT($i)].words[$n]; banks[nonuniformEXT($i)].words[$u & 15u]; uint(banks[1].words.length());
    texelFetch(pictures[nonuniformEXT($i)], ivec2($u & 3u, 1), 0).x; texelFetch(pictures[0], ivec2($u & 3u, $u & 3u), 0).x`,
  b: `($u $< $u); ($u $< $u); (int($u) $< int($u)); (($u & 3u) $< ($u & 3u)); (($u & $n) == 0u); (($u & 1u) != 0u); ($u $< $k);
    (!$b); ($b && $b); ($b || $b); ($b ^^ $b); ($b == $b); ($b ? $b : $b); mix($b, $b, $b); ($l $< $l);
    (int64_t($l) $< int64_t($l)); ($f $< $f); ($d $< $d); ($h $< $h); ($c $< $c); any(lessThan($v, $v))`,
  l: `($l $= $l); ($l $= $l); ($l + $l); (~$l); (-$l); ($b ? $l : $l); ($l << ($u & 63u)); ($l >> ($u & 63u)); ($l << ($n * 3u));
    uint64_t(int64_t($l) >> ($u & 63u)); uint64_t(int64_t($l) >> ($n * 3u)); uint64_t($u); uint64_t(int($u));
    pack64(uvec2($u, $u)); min($l, $l); uint64_t(max(int64_t($l), int64_t($l))); ($l / uint64_t($n))`,
  f: `float(int($u & 511u) - 256); (-$f); abs($f); min($f, $f); max($f, $f); clamp($f * $f + $f, -256.0, 256.0); floor($f * 0.5);
    trunc(($f - $f) * 0.5); clamp($f, 0.0, 1.0); ($b ? $f : $f); float($b); sign($f); float($d); step($f, $f);
    clamp($f * 37.0 + $f, -256.0, 256.0); clamp(19.0 - $f * $f, -256.0, 256.0); clamp(-abs($f) * 2.0 - 11.0, -256.0, 4.0);
    clamp($f * $f - $f * $f, 0.0, 1.0); max(min(-$f * -$f, 1.0), 0.0); float(float16_t($f) + 1.0hf) - 1.0`,
  d: `double($f); (-$d); abs($d); min($d, $d); clamp($d * $d - $d, -256.0lf, 256.0lf); floor($d * 0.5lf); ($b ? $d : $d);
    double($u & 255u)`,
  h: "uint16_t($u); ($h $= $h); (~$h); ($h >> ($u & 15u)); uint16_t(int16_t($h) >> ($u & 15u)); max($h, $h); ($b ? $h : $h)",
  c: "int8_t($u); ($c $= $c); (-$c); ($c >> ($u & 7u)); ($c << ($u & 7u)); min($c, $c); ($b ? $c : $c)",
  v: `uvec4($u, $u, $u, $u); ($v $= $v); ($v $= $u); $v.wxzy; ($b ? $v : $v); mix($v, $v, lessThan($v, $v));
    ubo.words[$u & 15u]; vectors.words[$u & 63u]`,
};

const EDGES = [0, 1, 2, 3, 7, 31, 32, 64, 65, 255, 0xffff, 0xffffff, 0x3f800000, 2 ** 31 - 1, 2 ** 31, -16, -17, -1];
const FROM_WORD: Record<TypeLetter, string> = {
  u: "#",
  b: "((# & 4u) != 0u)",
  l: "(uint64_t(#) * 0x9e3779b97f4a7c15ul)",
  f: "float(# & 255u)",
  d: "double(# & 255u)",
  h: "uint16_t(#)",
  c: "int8_t(#)",
  v: "(uvec4(1, 3, 5, 7) * #)",
};

export interface Value {
  text: string;
  type: TypeLetter;
  spread: Spread;
}

export class Expressions {
  /** What the code being written may read. */
  values: Value[] = [];

  constructor(
    private readonly random: Random,
    private readonly types: readonly TypeLetter[],
  ) {}

  /** Fills in a form's operands. */
  fill(form: string, spread: Spread, depth: number): Piece["parts"] {
    const { random } = this;
    return form.split(/(\$.)/).map((part) => {
      if (part[0] !== "$") return part;
      if (part === "$=") return random.pick(["+", "-", "*", "^", "^", "&", "|"]);
      if (part === "$<") return random.pick(["<", "<=", ">", ">=", "==", "!="]);
      // The same few indices come back often, so that their descriptors are shared across control flow.
      if (part === "$i") return `${random.chance(0.6) ? this.counter(spread) : this.leaf("u", spread)} % 3u`;
      if (part === "$k") return this.constant();
      if (part === "$n") return `${1 + random.below(16)}u`;
      return this.expression(part[1] as TypeLetter, random.chance(0.2) ? Math.min(spread, 1) : spread, depth);
    });
  }

  expression(type: TypeLetter, spread: Spread, depth: number): Piece {
    const isLeaf = depth === 0 || this.random.chance(0.2);
    const parts = isLeaf ? [this.leaf(type, spread)] : this.fill(this.form(type), spread, depth - 1);
    return { kind: type, parts, simplest: type === "u" ? "1u" : `${TYPES[type]}(1)` };
  }

  /** A value that reads no variable. */
  source(type: TypeLetter, spread: Spread): string {
    const { random } = this;
    const uniform = random.pick([
      `pc.words[${random.below(16)}]`,
      `ubo.words[${random.below(16)}][${random.below(4)}]`,
      `source.words[group + ${random.below(200)}u]`,
      this.constant(),
    ]);
    const divergent = random.pick(["id", `source.words[(id + ${random.below(64)}u) & 255u]`, `(id * ${uniform})`]);
    return FROM_WORD[type].replace("#", spread === Spread.Divergent ? divergent : uniform);
  }

  private form(type: TypeLetter): string {
    const isUsable = (form: string): boolean =>
      (form.match(/\$[lfdhcv]/g) ?? []).every((operand) => this.types.includes(operand[1] as TypeLetter));
    for (;;) {
      const form = this.random.pick(FORMS[type].split(/;\s+/));
      if (isUsable(form)) return form;
    }
  }

  private leaf(type: TypeLetter, spread: Spread): string {
    const readable = this.values.filter((value) => value.type === type && value.spread <= spread);
    return readable.length > 0 && this.random.chance(0.8) ? this.random.pick(readable).text : this.source(type, spread);
  }

  private counter(spread: Spread): string {
    return spread === Spread.Fixed ? "group" : this.random.pick(["i0", "i0", "i1"]);
  }

  private constant(): string {
    return `${this.random.chance(0.6) ? this.random.pick(EDGES) >>> 0 : this.random.word()}u`;
  }
}
