// An instruction keeps one mnemonic here, whatever each generation's assembler calls it.
import { Generation } from "./chip.ts";
import { Mnemonic } from "./mnemonic.ts";

type Rewrite = readonly [pattern: RegExp, replacement: string];

const CARRY_OUT: Rewrite = [/^v_(add|sub|subrev)_i32$/, "v_$1_co_u32"];
const GFX9: Rewrite[] = [CARRY_OUT, [/^v_(addc|subb|subbrev)_u32$/, "v_$1_co_u32"], [/_nc_/, "_"]];
const GFX10: Rewrite[] = [CARRY_OUT, [/^v_(add|sub)[bc](rev)?_u32$/, "v_$1$2_co_ci_u32"]];
const GFX11: Rewrite[] = [
  ...GFX10,
  [/(and|or)n2/, "$1_not1"],
  [/(and|or)n1/, "$1_not0"],
  [/ff1_i32|ffbl(?=_b32)/, "ctz_i32"],
  [/flbit_i32_b|ffbh_u/, "clz_i32_u"],
  [/flbit_i32|ffbh_i32/, "cls_i32"],
  [/^s_inst_prefetch/, "s_set_inst_prefetch_distance"],
  [/_tru_/, "_t_"],
  [/_rpi_/, "_nearest_"],
  [/_flr_/, "_floor_"],
  [/_legacy_/, "_dx9_zero_"],
  [/_pk(rtz|norm)_/, "_pk_$1_"],
  [/dot2c/, "dot2acc"],
  [/_inreg/, ""],
  [/^ds_read/, "ds_load"],
  [/^ds_write/, "ds_store"],
  [/^ds_wrxchg/, "ds_storexchg"],
  [/(load|store)2st64/, "$1_2addr_stride64"],
  [/(load|store)2/, "$1_2addr"],
  [/dwordx16/, "b512"],
  [/dwordx8/, "b256"],
  [/dwordx4/, "b128"],
  [/dwordx3/, "b96"],
  [/dwordx2/, "b64"],
  [/dword/, "b32"],
  [/_([us]?(?:byte|short))(_d16(?:_hi)?)$/, "$2_$1"],
  [/_ubyte$/, "_u8"],
  [/_sbyte$/, "_i8"],
  [/_byte$/, "_b8"],
  [/_ushort$/, "_u16"],
  [/_sshort$/, "_i16"],
  [/_short$/, "_b16"],
  [/(?<!image)_atomic_(swap|cmpswap|and|or|xor)(_x2)?$/, "_atomic_$1_b32$2"],
  [/(?<!image)_atomic_u?(add|sub|min|max|inc|dec)(_x2)?$/, "_atomic_$1_u32$2"],
  [/(?<!image)_atomic_s(min|max)/, "_atomic_$1_i32"],
  [/(?<!image)_atomic_f(add|min|max|cmpswap)/, "_atomic_$1_f32"],
  [/32_x2$/, "64"],
];

const REWRITES: Rewrite[][] = [[], GFX9, GFX10, GFX11];
const known: string[][] = [[], [], [], []];

export function spelling(mnemonic: Mnemonic, generation: Generation): string {
  if (generation === Generation.Gfx6) return Mnemonic[mnemonic];
  known[generation][mnemonic] ??= REWRITES[generation].reduce(
    (name, [pattern, replacement]) => name.replace(pattern, replacement),
    Mnemonic[mnemonic],
  );
  return known[generation][mnemonic];
}
