// Legal operands and modifiers for any row of the instruction table, drawn from a seed.
import fc from "fast-check";
import { type Chip, Feature, Generation, hasFeature } from "../../src/amd/isa/chip.ts";
import { hasExportTarget } from "../../src/amd/isa/encode-memory.ts";
import { hasDppControl, overloadsConstantBus, takesExtensions } from "../../src/amd/isa/encode-vector.ts";
import { saturates, selectableHalves } from "../../src/amd/isa/exact-text.ts";
import { DPP8, Format } from "../../src/amd/isa/formats.ts";
import { dimensionAddressWords, imageVariant } from "../../src/amd/isa/image-variant.ts";
import { Instruction, Modifier, writesOnlyExec } from "../../src/amd/isa/instruction.ts";
import { Mnemonic as M } from "../../src/amd/isa/mnemonic.ts";
import { dppImmediate, sdwaImmediate } from "../../src/amd/isa/operand-controls.ts";
import { isVgpr, Reg } from "../../src/amd/isa/registers.ts";
import { OperandType, Trait } from "../../src/amd/isa/row.ts";
import * as table from "../../src/amd/isa/table.ts";

const SOURCES = ["src0", "src1", "src2", "src3"] as const;

class Drawer {
  private readonly numbers = fc.sample(fc.noBias(fc.nat()), { seed: 6, numRuns: 20_011 });
  private next = 0;
  private inst = new Instruction();
  private name = "";
  private traits = 0;

  constructor(private readonly chip: Chip) {}

  below = (n: number): number => this.numbers[this.next++ % this.numbers.length] % n;
  pick = (...choices: number[]): number => choices[this.below(choices.length)];
  some = (...flags: number[]): number => flags.reduce((set, flag) => set | this.pick(0, flag), 0);
  vgpr = (limit = 240): number => Reg.V0 + this.below(limit);
  sgpr = (size: number): number =>
    size > 2 ? 4 * this.below(21) : this.pick(size * this.below(50), size * this.below(50), Reg.Vcc);
  since = (generation: Generation, value: number, otherwise = 0): number =>
    this.chip.generation >= generation ? value : otherwise;

  private constant(type: OperandType): number {
    const integer = Reg.Zero + this.below(81);
    return type === OperandType.Bits16
      ? integer
      : this.pick(integer, Reg.Half + this.below(this.since(Generation.Gfx9, 9, 8)));
  }

  private setSources(draw: (size: number, index: number) => number): void {
    const { inst } = this;
    for (let i = 0; i < table.sourceCount(inst.mnemonic); i++)
      inst[SOURCES[i]] = draw(table.sourceSize(inst.mnemonic, i), i);
  }

  draw(mnemonic: M): Instruction {
    const { chip, below, pick, vgpr, sgpr } = this;
    const inst = new Instruction().reset(mnemonic);
    const format = table.formatOn(chip, mnemonic);
    this.inst = inst;
    this.name = M[mnemonic];
    this.traits = table.traitsOf(mnemonic);
    if (table.resultType(mnemonic) !== OperandType.None) {
      const size = format === Format.VOPC ? chip.maskWords : table.resultSize(mnemonic);
      inst.dst = format < Format.VOP1 || this.traits & Trait.ScalarResult ? sgpr(size) : vgpr();
    }
    if (format < Format.VOP1) this.scalar(format);
    else if (format <= Format.VOP3P) this.vector(format);
    else if (format <= Format.DS) {
      this.setSources(() => vgpr());
      inst.imm = below(format === Format.DS ? 0x10000 : format === Format.VINTERP ? 8 : 128);
      if (format === Format.VINTERP) inst.modifiers = below(8) | pick(0, Modifier.Clamp);
      if (mnemonic === M.v_interp_mov_f32 || format === Format.LDSDIR) inst.format = below(3);
    } else if (format === Format.EXP) this.export();
    else if (table.sourceCount(mnemonic) > 0) this.memory(format);
    if (inst.hasLiteral()) {
      const isShort = table.isMix(mnemonic) || [0, 1].some((i) => table.is16Bit(table.sourceType(mnemonic, i)));
      inst.literal = (isShort ? 0 : below(0x10000) << 16) | (0x101 + 2 * below(0x7800));
    }
    return inst;
  }

  private scalar(format: Format): void {
    const { inst, traits, below, pick, some, sgpr, since } = this;
    if (format <= Format.SOPC) {
      const special = (size: number): number =>
        pick(Reg.Exec, size === 1 ? Reg.M0 : Reg.Exec, since(Generation.Gfx10, Reg.Null));
      const onlyRegisters = /movrels|pc_b64/.test(this.name);
      this.setSources((size) =>
        onlyRegisters ? sgpr(size) : pick(sgpr(size), special(size), this.constant(OperandType.Bits32), Reg.Literal),
      );
    } else if (format === Format.SMRD) {
      this.setSources(sgpr);
      if (inst.src1 === Reg.None) return;
      inst.modifiers = some(since(Generation.Gfx9, Modifier.Glc), since(Generation.Gfx10, Modifier.Dlc));
      if (below(2)) inst.src1 = Reg.None;
      const signs = this.name.includes("buffer") ? 1 : since(Generation.Gfx9, -1, 1);
      if (inst.src1 === Reg.None || since(Generation.Gfx9, below(2)))
        inst.imm = pick(4, 4 * signs) * (1 + below(this.chip.maxScalarOffset / 4));
    } else {
      this.setSources(() =>
        inst.mnemonic === M.s_setreg_imm32_b32 ? Reg.Literal : inst.mnemonic === M.s_waitcnt_vscnt ? Reg.Null : sgpr(1),
      );
      if (traits & Trait.UnsignedImmediate) inst.imm = below(0x10000);
      else if (format === Format.SOPK || traits & Trait.Branch) inst.imm = below(0x10000) - 0x8000;
    }
  }

  private extension(format: Format, isLong: boolean): number {
    const { chip, inst, traits } = this;
    if (!takesExtensions(inst.mnemonic) || (isLong && (format >= Format.VOP3 || !hasFeature(chip, Feature.Vop3Dpp))))
      return 0;
    const takesDpp = hasFeature(chip, Feature.Dpp) && (format !== Format.VOPC || chip.generation === Generation.Gfx11);
    const takesSdwa = hasFeature(chip, Feature.Sdwa) && !(traits & Trait.ReadsResult) && !/pkrtz/.test(this.name);
    const dpp = takesDpp ? this.pick(Modifier.Dpp, this.since(Generation.Gfx10, Modifier.Dpp8, Modifier.Dpp)) : 0;
    return this.pick(0, 0, dpp, takesSdwa ? Modifier.Sdwa : 0);
  }

  private vector(format: Format): void {
    const { chip, inst, name, traits, below, pick, some, sgpr } = this;
    const { mnemonic } = inst;
    const isLong = format >= Format.VOP3 || (!(traits & Trait.ShortOnly) && below(2) === 1);
    const extension = this.extension(format, isLong);
    const isSdwa = extension === Modifier.Sdwa;
    const isDpp = extension !== 0 && !isSdwa;
    const vgpr = (): number => this.vgpr(!isLong && /16/.test(name) ? 128 : 240);
    inst.modifiers = extension | (isLong && format < Format.VOP3 ? Modifier.E64 : 0);
    if (isVgpr(inst.dst)) inst.dst = vgpr();
    if (traits & Trait.Carries) inst.sdst = isLong && !name.includes("div_scale") ? sgpr(chip.maskWords) : Reg.Vcc;
    if (format === Format.VOPC && !isLong && !isSdwa) inst.dst = Reg.Vcc;
    if (writesOnlyExec(chip, mnemonic)) inst.dst = Reg.Exec;
    const takesLiteral =
      extension === 0 &&
      (!isLong || hasFeature(chip, Feature.Vop3Literal)) &&
      !/_[iu](32|64)_[iu](16|32)$|f64$.*|ldexp_f64|class_f64|64$/.test(isLong ? name : "");
    do {
      this.setSources((size, i) => {
        const type = table.sourceType(mnemonic, i);
        if (type === OperandType.LaneMask) return isLong ? sgpr(chip.maskWords) : Reg.Vcc;
        if (traits & Trait.OneLane && (i === 1 || mnemonic === M.v_writelane_b32))
          return pick(sgpr(1), Reg.M0, Reg.Zero + below(64));
        if (name.includes("permlane") && i > 0) return pick(sgpr(1), Reg.MinusOne);
        if ((traits & Trait.LiteralFactor && i === 1) || (traits & Trait.LiteralAddend && i === 2)) return Reg.Literal;
        const lacksHalves = type === OperandType.Float16 && !hasFeature(chip, Feature.Half);
        if ((i > 0 && !isLong && !isSdwa) || isDpp || lacksHalves || /movrels|read.*lane|permlane|swap/.test(name))
          return vgpr();
        return pick(vgpr(), sgpr(size), this.constant(type), takesLiteral ? Reg.Literal : vgpr());
      });
    } while (overloadsConstantBus(chip, inst));
    for (let i = 0; i < 3 && (isLong || isSdwa || extension === Modifier.Dpp); i++) {
      const takesSign =
        table.isFloatSource(mnemonic, i) || (isLong && table.sourceType(mnemonic, i) === OperandType.PackedFloat16);
      if (takesSign) inst.modifiers |= some(Modifier.Neg0, traits & Trait.Carries ? 0 : Modifier.Abs0) << i;
    }
    if ((isLong || isSdwa) && table.isFloat(table.resultType(mnemonic)) && !(traits & Trait.Carries)) {
      const scales = format !== Format.VOP3P && !(format === Format.VOP3 && name.endsWith("f16"));
      inst.modifiers |= some(Modifier.Clamp) | (scales ? some(Modifier.Mul2, Modifier.Mul4) : 0);
    } else if (isLong && saturates(chip, mnemonic)) inst.modifiers |= some(Modifier.Clamp);
    if (format === Format.VOP3P)
      inst.mask = name.includes("dot") ? 0 : below(128) & (0x11 * ((1 << table.sourceCount(mnemonic)) - 1));
    else if (isLong || chip.generation === Generation.Gfx11)
      inst.mask = pick(0, below(16)) & selectableHalves(chip, mnemonic);
    for (let i = 0; i < 3 && !isLong; i++) if (!isVgpr(inst.source(i))) inst.mask &= ~(1 << i);
    if (extension !== 0) inst.imm = this.controls(format, extension);
  }

  private controls(format: Format, extension: Modifier): number {
    const { below } = this;
    if (extension === Modifier.Dpp8) return below(1 << 24) << DPP8.lanes;
    if (extension === Modifier.Sdwa) {
      const source = (i: number): number =>
        below(7) + (table.isFloatSource(this.inst.mnemonic, i) || /ldexp|cndmask/.test(this.name) ? 0 : 8 * below(2));
      const second = format === Format.VOP1 ? 0 : source(1);
      return format === Format.VOPC
        ? sdwaImmediate(source(0), second, 0)
        : sdwaImmediate(source(0), second, below(7), below(3));
    }
    for (;;) {
      const control = this.pick(below(0x100), 0x100 + below(0x70), 0x130 + below(0x14));
      if (hasDppControl(this.chip, control)) return dppImmediate(control, below(2) === 1, below(16), below(16));
    }
  }

  private export(): void {
    const { chip, inst, below, some } = this;
    inst.modifiers = some(Modifier.Done) | this.since(Generation.Gfx11, 0, some(Modifier.Compr, Modifier.Vm));
    do inst.imm = below(40);
    while (!hasExportTarget(chip.generation, inst.imm));
    const isPacked = inst.modifiers & Modifier.Compr;
    inst.mask = isPacked ? some(3, 12) : below(16);
    this.setSources((_, i) => ((inst.mask >> (isPacked ? 2 * i : i)) & 1 ? this.vgpr() : Reg.None));
  }

  private memory(format: Format): void {
    const { chip, inst, traits, below, pick, some, since } = this;
    const isAtomic = traits & Trait.Stores && traits & Trait.Loads;
    this.setSources((size, i) => (i === 0 || i === 3 ? this.vgpr() : size === 0 ? Reg.None : this.sgpr(size)));
    inst.modifiers = some(Modifier.Glc, Modifier.Slc, since(Generation.Gfx10, Modifier.Dlc));
    if (isAtomic)
      inst.dst = !(inst.modifiers & Modifier.Glc) ? Reg.None : format === Format.GLOBAL ? inst.dst : inst.src3;
    if (format === Format.MIMG) this.image();
    else if (format >= Format.GLOBAL) {
      inst.imm = below(2 * chip.maxFlatOffset + 2) - chip.maxFlatOffset - 1;
      const dropped =
        format === Format.GLOBAL
          ? pick(0, 2)
          : pick(1, 2, since(Generation.Gfx10, 3, 1), since(Generation.Gfx11, 0, 2));
      if (dropped & 1) inst.src0 = Reg.None;
      if (dropped & 2) inst.src1 = Reg.None;
    } else {
      const addressing = pick(
        since(Generation.Gfx9, 0, Modifier.Addr64),
        some(Modifier.Offen, Modifier.Idxen),
        Modifier.Offen,
      );
      inst.modifiers |= addressing;
      if (addressing === 0) inst.src0 = Reg.None;
      inst.src2 = pick(inst.src2, Reg.Zero + below(65));
      inst.imm = below(4096);
      if (format === Format.MTBUF) inst.format = below(128);
    }
  }

  private image(): void {
    const { chip, inst, name, traits, below, pick, some, since } = this;
    const variant = imageVariant(inst.mnemonic);
    inst.modifiers |= some(
      since(Generation.Gfx10, 0, Modifier.Da),
      Modifier.Unorm,
      traits & Trait.Stores ? 0 : Modifier.Tfe,
    );
    if (!/atomic|get_/.test(name))
      inst.modifiers |= since(Generation.Gfx9, pick(0, 0, some(Modifier.D16, variant.gradients ? 0 : Modifier.A16)));
    if (name.includes("atomic")) inst.mask = name.includes("cmpswap") ? pick(3, 15) : pick(1, 3);
    else inst.mask = variant.gather ? 1 << below(4) : 1 + below(15);
    if (!hasFeature(chip, Feature.ImageDimension)) return;
    inst.format = variant.gather ? pick(1, 3, 5) : below(inst.src2 === Reg.None && !variant.level ? 8 : 6);
    inst.imm = dimensionAddressWords(inst);
    if (inst.imm > 1 && inst.imm <= chip.scatteredAddresses && below(2)) {
      inst.addresses = Array.from({ length: inst.imm - 1 }, () => this.vgpr());
    }
  }
}

export function drawEveryRow(chip: Chip, times: number): Instruction[] {
  const drawer = new Drawer(chip);
  const mnemonics = [...Array(table.MNEMONIC_COUNT).keys()].filter((mnemonic) => table.hasInstruction(chip, mnemonic));
  return mnemonics.flatMap((mnemonic) => Array.from({ length: times }, () => drawer.draw(mnemonic)));
}
