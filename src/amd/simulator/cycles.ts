// An estimate of the time that one wave takes, from its words alone. The wave has its SIMD to itself and issues in order.
import { type Profiled, weighLoops } from "../../machine/profile.ts";
import { type AmdClass, classOf } from "../classes.ts";
import { type Chip, Feature, Generation } from "../isa/chip.ts";
import { decode, UNDECODABLE } from "../isa/decode.ts";
import { Format } from "../isa/formats.ts";
import { Instruction } from "../isa/instruction.ts";
import { wordsOf } from "../isa/listing.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { isScalarRegister, isVgpr, Reg, VGPR_COUNT } from "../isa/registers.ts";
import { OperandType, Trait } from "../isa/row.ts";
import { formatOf, resultType, sourceType, traitsOf, Unit, unitOf } from "../isa/table.ts";
import { Dependency, MAX_EXPCNT, MAX_VSCNT, waitCounts } from "../isa/wait-counts.ts";

/** Cycles until a counter falls, after the instruction has issued. */
const LATENCY = { scalarMemory: 30, lds: 40, vectorMemory: 320, export: 16 };
/** From GFX10 an ALU result takes this long after its issue ends. Before, four cycles of issue hide it. */
const RDNA_ALU_LATENCY = { scalar: 1, vector: 4, transcendental: 6 };
const QUARTER_RATE = 4;
const DOUBLE_RATE = 16;

function issueCycles(chip: Chip, { mnemonic, imm }: Instruction): number {
  const unit = unitOf(mnemonic);
  const isRdna = chip.generation >= Generation.Gfx10;
  if (mnemonic === M.s_delay_alu) return 0;
  if (unit < Unit.VectorAlu) return (isRdna ? 1 : 4) * (mnemonic === M.s_nop ? (imm & 15) + 1 : 1);
  const pass = isRdna ? chip.waveSize / chip.simdLanes : 4;
  if (resultType(mnemonic) === OperandType.Float64 || sourceType(mnemonic, 0) === OperandType.Float64)
    return DOUBLE_RATE * pass;
  return traitsOf(mnemonic) & Trait.QuarterRate ? QUARTER_RATE * pass : pass;
}

class Timeline {
  now = 0;
  /** For each counter, when its events end, oldest first. */
  private readonly vm: number[] = [];
  private readonly vs: number[] = [];
  private readonly exp: number[] = [];
  private readonly lgkm: number[] = [];
  /** By register, when its ALU result is there. */
  private readonly ready = new Float64Array(Reg.V0 + VGPR_COUNT + 16);
  private vectorsReady = 0;

  constructor(private readonly chip: Chip) {}

  private wait(events: number[], count: number, most: number): void {
    if (count < most && count < events.length) this.now = Math.max(this.now, events[events.length - 1 - count]);
  }

  private start(events: number[], latency: number): void {
    events.push(Math.max(this.now + latency, events.at(-1) ?? 0));
  }

  private stall(inst: Instruction): void {
    const { chip } = this;
    const { mnemonic, imm } = inst;
    if (mnemonic === M.s_waitcnt) {
      const [vm, exp, lgkm] = waitCounts(chip, imm);
      this.wait(this.vm, vm, chip.maxVmcnt);
      this.wait(this.exp, exp, MAX_EXPCNT);
      this.wait(this.lgkm, lgkm, chip.maxLgkmcnt);
    } else if (mnemonic === M.s_waitcnt_vscnt) this.wait(this.vs, imm, MAX_VSCNT);
    else if (formatOf(mnemonic) === Format.VINTERP) this.wait(this.exp, imm, MAX_EXPCNT);
    else if (mnemonic === M.s_waitcnt_depctr && !(imm & Dependency.VectorWrites))
      this.now = Math.max(this.now, this.vectorsReady);
    for (let index = 0; index < 4; index++) {
      const code = inst.source(index);
      const words = isVgpr(code) || isScalarRegister(code) ? inst.sourceWords(index, chip.maskWords) : 0;
      for (let word = 0; word < words; word++) this.now = Math.max(this.now, this.ready[code + word]);
    }
    for (const code of inst.addresses ?? []) this.now = Math.max(this.now, this.ready[code]);
    if (traitsOf(mnemonic) & Trait.ReadsResult) this.now = Math.max(this.now, this.ready[inst.dst]);
  }

  run(inst: Instruction, issue: number): void {
    const { chip } = this;
    const unit = unitOf(inst.mnemonic);
    this.stall(inst);
    this.now += issue;
    if (unit === Unit.ScalarMemory) this.start(this.lgkm, LATENCY.scalarMemory);
    else if (unit === Unit.Lds) this.start(this.lgkm, LATENCY.lds);
    else if (unit === Unit.Export) this.start(this.exp, LATENCY.export);
    else if (inst.mnemonic === M.lds_param_load) this.start(this.exp, LATENCY.lds);
    else if (unit === Unit.VectorMemory) {
      this.start(
        inst.dst === Reg.None && chip.features & Feature.StoreCounter ? this.vs : this.vm,
        LATENCY.vectorMemory,
      );
      if (inst.src3 !== Reg.None && chip.generation === Generation.Gfx6) this.start(this.exp, LATENCY.export);
    } else if (chip.generation >= Generation.Gfx10 && inst.dst !== Reg.None) {
      const kind =
        unit === Unit.ScalarAlu
          ? "scalar"
          : traitsOf(inst.mnemonic) & Trait.Transcendental
            ? "transcendental"
            : "vector";
      const end = this.now + RDNA_ALU_LATENCY[kind];
      this.ready.fill(end, inst.dst, inst.dst + inst.resultWords(chip.maskWords));
      if (isVgpr(inst.dst)) this.vectorsReady = Math.max(this.vectorsReady, end);
    }
  }
}

/** `code` holds instructions alone. Words that are no instruction are skipped. */
export function profileCode(chip: Chip, code: Uint8Array): Profiled<AmdClass>[] {
  const words = wordsOf(code);
  const inst = new Instruction();
  const timeline = new Timeline(chip);
  const profile: Profiled<AmdClass>[] = [];
  for (let at = 0, next = 0; at < words.length; at = Math.max(next, at + 1)) {
    next = decode(chip, words, at, inst);
    if (next === UNDECODABLE) continue;
    const before = timeline.now;
    const issue = issueCycles(chip, inst);
    timeline.run(inst, issue);
    const target = traitsOf(inst.mnemonic) & Trait.Branch ? 4 * (next + inst.imm) : undefined;
    profile.push({
      offset: 4 * at,
      class: classOf(inst.mnemonic),
      target,
      cycles: timeline.now - before,
      issueCycles: issue,
    });
  }
  return weighLoops(profile);
}
