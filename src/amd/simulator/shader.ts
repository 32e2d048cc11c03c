import type { Environment } from "../../job/engine.ts";
import { addressHigh, type Memory, type Region } from "../../job/memory.ts";
import type { StepBudget } from "../../job/steps.ts";
import type { Stage } from "../../pipeline/state.ts";
import { extractUnsigned } from "../../semantics/integer.ts";
import { type Chip, COMPUTE_USER_SGPRS, Feature, Generation, reservedSgprs } from "../isa/chip.ts";
import { decode, UNDECODABLE } from "../isa/decode.ts";
import { Format } from "../isa/formats.ts";
import { Instruction } from "../isa/instruction.ts";
import { hex, registerName } from "../isa/print-operands.ts";
import { Reg, VGPR_COUNT } from "../isa/registers.ts";
import { formatOf, Unit, unitOf } from "../isa/table.ts";
import { type AmdProgram, chipOf, PrimitiveStageSgpr, type SystemArgument } from "../program.ts";
import { bufferAction, scalarLoadAction } from "./buffer.ts";
import { DescriptorCache } from "./descriptors.ts";
import { Driver, type LaunchValues } from "./driver.ts";
import { GlobalAddresser, scratchAction } from "./flat.ts";
import { imageAction } from "./image.ts";
import { Lds, ldsAction } from "./lds.ts";
import { initialMode, setMode } from "./mode.ts";
import { vectorAluAction } from "./reshape.ts";
import type { Rules } from "./rules.ts";
import { scalarAction } from "./scalar.ts";
import { type Action, type MarkAware, Step } from "./step.ts";
import { stopped } from "./stop.ts";
import { transferAction } from "./transfer.ts";
import { DISCARDED, Status, type Surroundings, type Wave } from "./wave.ts";

/** A program loaded into simulated memory. It launches waves as its register values say, and runs them. */
export class LoadedShader implements Surroundings {
  readonly chip: Chip;
  readonly stage: Stage;
  readonly isPrimitiveStage: boolean;
  readonly attributeRingAddress: number | undefined;
  readonly driver: Driver;
  readonly memory: Memory;
  readonly descriptors: DescriptorCache;
  readonly codeAddress: number;
  readonly sgprCount: number;
  readonly vgprCount: number;
  readonly lds: Lds;
  readonly scratchAddress: number;
  readonly scratchBytes: number;

  private readonly code: Region;
  private readonly scratch: Region;
  private readonly budget: StepBudget;
  private readonly usesScratch: boolean;
  private readonly userSgprCount: number;
  /** The values of the user SGPRs, with holes where the driver sets none. */
  private userSgprs: number[] = [];
  /** By word, each decoded when it first runs. */
  private readonly steps: (Step | undefined)[];
  private highestSgpr = -1;
  private reservedSgprs = 0;

  /** `systemArguments` are what the hardware loads after the user SGPRs, short of the scratch offset. */
  constructor(
    readonly program: AmdProgram,
    environment: Environment,
    readonly rules: Rules,
    waveCount: number,
    systemArguments: SystemArgument[],
  ) {
    const { PGM_RSRC1, PGM_RSRC2 } = program.registers;
    this.stage = program.stage;
    const chip = chipOf(program);
    this.chip = chip;
    this.isPrimitiveStage = this.stage === "vertex" && (chip.features & Feature.PrimitiveStage) !== 0;
    this.memory = environment.memory;
    this.budget = environment.steps;
    this.descriptors = new DescriptorCache(this.memory);
    this.vgprCount = Math.min(chip.vgprEncodingGranule * (extractUnsigned(PGM_RSRC1, 0, 6) + 1), VGPR_COUNT);
    this.sgprCount = chip.generation >= Generation.Gfx10 ? Reg.VccHigh + 1 : 8 * (extractUnsigned(PGM_RSRC1, 6, 4) + 1);
    this.usesScratch = (PGM_RSRC2 & 1) === 1;
    const isCompute = this.stage === "compute";
    const mostUserSgprs = isCompute ? COMPUTE_USER_SGPRS : chip.graphicsUserSgprs;
    this.userSgprCount =
      extractUnsigned(PGM_RSRC2, 1, 5) + (mostUserSgprs === 32 ? 32 * extractUnsigned(PGM_RSRC2, 27, 1) : 0);
    if (this.userSgprCount > mostUserSgprs)
      this.refuse(`asks for ${this.userSgprCount} user SGPRs, but there are ${mostUserSgprs}`);
    const ldsUnits = isCompute
      ? extractUnsigned(PGM_RSRC2, 15, 9)
      : this.isPrimitiveStage
        ? extractUnsigned(PGM_RSRC2, 19, 8)
        : 0;
    const ldsBytes = chip.ldsEncodingGranule * ldsUnits;
    if (ldsBytes > chip.maxLdsBytes)
      this.refuse(`asks for ${ldsBytes} bytes of LDS, but a workgroup can have ${chip.maxLdsBytes}`);
    this.lds = new Lds(ldsBytes);
    this.checkSystemArguments(this.usesScratch ? [...systemArguments, { kind: "scratchOffset" }] : systemArguments);

    this.code = this.memory.allocate(`the ${this.stage} shader's code`, program.code.length);
    this.code.bytes.set(program.code);
    this.codeAddress = this.code.address;
    this.steps = new Array(this.code.words.length).fill(undefined);
    this.scratchBytes = this.usesScratch ? program.stats.scratchBytesPerWave : 0;
    this.scratch = this.memory.allocate("scratch space", (waveCount + 1) * this.scratchBytes);
    this.scratchAddress = this.scratch.address;
    this.driver = new Driver(chip, program, environment, this.scratchAddress);
    this.attributeRingAddress = this.isPrimitiveStage ? this.driver.attributeRing().address : undefined;
  }

  /** Stops on register values that the hardware could not work with. */
  refuse(cause: string): never {
    throw stopped(this.stage, "register-value", cause);
  }

  private checkSystemArguments(loaded: SystemArgument[]): void {
    const axisOf = (argument: object): unknown => ("axis" in argument ? argument.axis : 0);
    for (const argument of this.program.arguments.sgprs) {
      const place = loaded.findIndex((other) => other.kind === argument.kind && axisOf(other) === axisOf(argument));
      if (place < 0 || argument.sgpr === this.userSgprCount + place) continue;
      this.refuse(
        `expects ${argument.kind} in s${argument.sgpr}, but PGM_RSRC2 puts it in s${this.userSgprCount + place}`,
      );
    }
  }

  /** Sets the user SGPRs of the waves to come. */
  bind(launch: LaunchValues): void {
    this.userSgprs = [];
    for (const argument of this.program.arguments.sgprs) {
      this.driver.argumentWords(argument, launch).forEach((word, index) => {
        this.userSgprs[argument.sgpr + index] = word | 0;
      });
    }
  }

  /** `systemValues` match the constructor's `systemArguments`. */
  launch(wave: Wave, laneCount: number, systemValues: number[]): void {
    wave.restart(laneCount);
    setMode(wave, initialMode(this.program.registers.PGM_RSRC1));
    const firstUser = this.isPrimitiveStage ? PrimitiveStageSgpr.FirstUser : 0;
    let next = firstUser + this.userSgprCount;
    this.userSgprs.forEach((value, sgpr) => {
      if (sgpr < next && (sgpr >= firstUser || sgpr < PrimitiveStageSgpr.GroupInfo)) wave.setScalar(sgpr, value);
    });
    for (const value of systemValues) wave.setScalar(next++, value);
    if (this.chip.features & Feature.ScratchBase) {
      wave.setScalar(wave.flatScratch, this.scratchAddress + wave.scratchOffset);
      wave.setScalar(wave.flatScratch + 1, addressHigh(this.scratchAddress + wave.scratchOffset));
    } else if (this.usesScratch) wave.setScalar(next++, wave.scratchOffset);
    if (next > this.sgprCount) this.refuse(`starts with ${next} SGPRs loaded, but PGM_RSRC1 grants ${this.sgprCount}`);
    this.scratch.bytes.fill(0, wave.scratchOffset, wave.scratchOffset + this.scratchBytes);
  }

  /** Runs a wave up to its next barrier or its end. */
  run(wave: Wave): void {
    wave.status = Status.Running;
    while (wave.status === Status.Running) {
      const step = this.steps[wave.pc] ?? this.decodeStep(wave);
      wave.step = step;
      wave.pc = step.next;
      const overrun = this.budget.count(++wave.stepsRun);
      if (overrun !== undefined) wave.stop("step-limit", overrun);
      wave.counters.check(step);
      wave.hazards?.check(step);
      step.run(wave);
      wave.counters.issue(step);
      wave.hazards?.record(step);
    }
  }

  /** Runs the waves in turn, from barrier to barrier. A barrier does not wait for waves that have ended. */
  runGroup(waves: readonly Wave[]): void {
    for (let running = waves; running.length > 0; ) {
      for (const wave of running) this.run(wave);
      running = running.filter((wave) => wave.status !== Status.Ended);
      for (const wave of running) this.lds.passBarrier(wave);
    }
  }

  /** Runs a wave that is a workgroup of its own and so never waits at a barrier. */
  runAlone(wave: Wave): void {
    while (wave.status !== Status.Ended) this.run(wave);
  }

  private decodeStep(wave: Wave): Step {
    const { words } = this.code;
    const at = wave.pc;
    if (!Number.isInteger(at) || at < 0 || 4 * at >= this.program.stats.codeBytes) {
      wave.stop("unmapped-address", "runs on outside its instructions");
    }
    const decoded = new Instruction();
    const next = decode(this.chip, words, at, decoded);
    if (next === UNDECODABLE) {
      throw stopped(
        this.stage,
        "unsupported",
        "has a word that is no known instruction",
        `${hex(4 * at)}: ${hex(words[at])}`,
      );
    }
    const inst = withoutNullRegister(decoded);
    const step = new Step(this.chip, inst, at, next, actionFor(this.chip, inst) ?? stopAsUnsupported, decoded);
    wave.step = step;
    for (const code of [...step.reads, ...step.writes]) this.checkAllocated(wave, code);
    this.steps[at] = step;
    return step;
  }

  /** Before GFX10, VCC and `flat_scratch` live in the last SGPRs of the allocation. */
  private checkAllocated(wave: Wave, code: number): void {
    const { chip } = this;
    wave.checkAllocated(code);
    if (code < chip.sgprs) this.highestSgpr = Math.max(this.highestSgpr, code);
    else if (code <= Reg.VccHigh)
      this.reservedSgprs = Math.max(this.reservedSgprs, reservedSgprs(chip, code < Reg.Vcc));
    if (this.highestSgpr < this.sgprCount - this.reservedSgprs) return;
    const granted = `${this.sgprCount} SGPRs, ${this.reservedSgprs === 2 ? "two of them VCC" : "six of them for VCC and flat_scratch"}`;
    wave.stop("register-count", `uses VCC and ${registerName(this.highestSgpr)}, but PGM_RSRC1 grants ${granted}`);
  }
}

function withoutNullRegister(decoded: Instruction): Instruction {
  const inst = Object.assign(new Instruction(), decoded);
  for (const result of ["dst", "sdst"] as const) if (inst[result] === Reg.Null) inst[result] = DISCARDED;
  for (const source of ["src0", "src1", "src2"] as const) if (inst[source] === Reg.Null) inst[source] = Reg.Zero;
  return inst;
}

function stopAsUnsupported(wave: Wave): never {
  wave.stop("unsupported", "has an instruction or a modifier that has no meaning here");
}

function actionFor(chip: Chip, inst: Instruction): Action | MarkAware | undefined {
  switch (unitOf(inst.mnemonic)) {
    case Unit.ScalarAlu:
    case Unit.Control:
      return scalarAction(inst);
    case Unit.ScalarMemory:
      return scalarLoadAction(inst);
    case Unit.VectorAlu:
      return vectorAluAction(chip, inst);
    case Unit.Lds:
      return ldsAction(inst);
    case Unit.VectorMemory:
      if (formatOf(inst.mnemonic) === Format.GLOBAL) return transferAction(inst, GlobalAddresser);
      if (formatOf(inst.mnemonic) === Format.SCRATCH) return scratchAction(inst);
      return formatOf(inst.mnemonic) === Format.MIMG ? imageAction(inst) : bufferAction(inst);
    case Unit.Interpolator:
      return (wave, step) => (wave.units ?? stopAsUnsupported(wave)).interpolate(wave, step);
    case Unit.Export:
      return { markAware: (wave, step) => (wave.units ?? stopAsUnsupported(wave)).exportLanes(wave, step) };
  }
}
