import type { Environment } from "../../job/engine.ts";
import type { Memory, Region } from "../../job/memory.ts";
import type { Stage } from "../../pipeline/state.ts";
import { extractUnsigned } from "../../semantics/integer.ts";
import { decode, UNDECODABLE } from "../isa/decode.ts";
import { Format } from "../isa/formats.ts";
import { Instruction } from "../isa/instruction.ts";
import { hex, registerName } from "../isa/print.ts";
import { isInlineConstant, isVgpr, Reg, SGPR_COUNT } from "../isa/registers.ts";
import { OperandType } from "../isa/row.ts";
import { formatOf, sourceType, Unit, unitOf } from "../isa/table.ts";
import type { AmdProgram, SystemArgument } from "../program.ts";
import { bufferAction, scalarLoadAction } from "./buffer.ts";
import { DescriptorCache } from "./descriptors.ts";
import { Driver, type LaunchValues } from "./driver.ts";
import { imageAction } from "./image.ts";
import { Lds, ldsAction } from "./lds.ts";
import { initialMode, setMode } from "./mode.ts";
import { scalarAction } from "./scalar.ts";
import { type Action, type MarkAware, Step } from "./step.ts";
import { stopped } from "./stop.ts";
import { vectorAction } from "./vector.ts";
import { Status, type Surroundings, type Wave } from "./wave.ts";

const MAX_USER_SGPRS = 16;
const LDS_UNIT = 256;
const MAX_LDS_BYTES = 32768;

/** A program loaded into simulated memory. It launches waves as its register values say, and runs them. */
export class LoadedShader implements Surroundings {
  readonly stage: Stage;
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
  private readonly driver: Driver;
  private readonly stepLimit: number;
  private readonly usesScratch: boolean;
  private readonly userSgprCount: number;
  /** The values of the user SGPRs, with holes where the driver sets none. */
  private userSgprs: number[] = [];
  /** By word, each decoded when it first runs. */
  private readonly steps: (Step | undefined)[];
  private highestSgpr = -1;
  private usesVcc = false;

  /** `systemArguments` are what the hardware loads after the user SGPRs, short of the scratch offset. */
  constructor(
    readonly program: AmdProgram,
    environment: Environment,
    waveCount: number,
    systemArguments: SystemArgument[],
  ) {
    const { PGM_RSRC1, PGM_RSRC2 } = program.registers;
    this.stage = program.stage;
    if (program.target !== "gfx600") throw stopped(this.stage, "unsupported", `is for ${program.target}, not gfx600`);
    this.memory = environment.memory;
    this.stepLimit = environment.stepLimit;
    this.descriptors = new DescriptorCache(this.memory);
    this.vgprCount = 4 * (extractUnsigned(PGM_RSRC1, 0, 6) + 1);
    this.sgprCount = 8 * (extractUnsigned(PGM_RSRC1, 6, 4) + 1);
    this.usesScratch = (PGM_RSRC2 & 1) === 1;
    this.userSgprCount = extractUnsigned(PGM_RSRC2, 1, 5);
    if (this.userSgprCount > MAX_USER_SGPRS)
      this.refuse(`asks for ${this.userSgprCount} user SGPRs, but there are ${MAX_USER_SGPRS}`);
    const ldsBytes = this.stage === "compute" ? LDS_UNIT * extractUnsigned(PGM_RSRC2, 15, 9) : 0;
    if (ldsBytes > MAX_LDS_BYTES)
      this.refuse(`asks for ${ldsBytes} bytes of LDS, but a workgroup can have ${MAX_LDS_BYTES}`);
    this.lds = new Lds(ldsBytes);
    this.checkSystemArguments(this.usesScratch ? [...systemArguments, { kind: "scratchOffset" }] : systemArguments);

    this.code = this.memory.allocate(`the ${this.stage} shader's code`, program.code.length);
    this.code.bytes.set(program.code);
    this.codeAddress = this.code.address;
    this.steps = new Array(this.code.words.length).fill(undefined);
    this.scratchBytes = this.usesScratch ? program.stats.scratchBytesPerWave : 0;
    this.scratch = this.memory.allocate("scratch space", (waveCount + 1) * this.scratchBytes);
    this.scratchAddress = this.scratch.address;
    this.driver = new Driver(program, environment, this.scratchAddress);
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
    let next = 0;
    for (; next < this.userSgprCount; next++) {
      if (next in this.userSgprs) wave.setScalar(next, this.userSgprs[next]);
    }
    for (const value of systemValues) wave.setScalar(next++, value);
    if (this.usesScratch) wave.setScalar(next++, wave.scratchOffset);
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
      if (++wave.stepsRun > this.stepLimit)
        wave.stop("step-limit", `is still running after ${this.stepLimit} instructions`);
      wave.counters.check(step);
      wave.hazards.check(step);
      if (step.isMarkAware) step.action(wave, step);
      else runOnWrittenSources(wave, step);
      wave.counters.issue(step);
      wave.hazards.record(step);
    }
  }

  /** Runs a graphics wave, which is a workgroup of its own and so never waits at a barrier. */
  runAlone(wave: Wave): void {
    while (wave.status !== Status.Ended) this.run(wave);
  }

  private decodeStep(wave: Wave): Step {
    const { words } = this.code;
    const at = wave.pc;
    if (!Number.isInteger(at) || at < 0 || 4 * at >= this.program.stats.codeBytes) {
      wave.stop("unmapped-address", "runs on outside its instructions");
    }
    const inst = new Instruction();
    const next = decode(words, at, inst);
    if (next === UNDECODABLE || ![inst.dst, inst.sdst, inst.src0, inst.src1, inst.src2].every(isOperandCode)) {
      throw stopped(
        this.stage,
        "unsupported",
        "has a word that is no known instruction",
        `${hex(4 * at)}: ${hex(words[at])}`,
      );
    }
    const step = new Step(inst, at, next, actionFor(inst) ?? stopAsUnsupported);
    wave.step = step;
    for (const code of [...step.reads, ...step.writes]) this.checkAllocated(wave, code);
    this.steps[at] = step;
    return step;
  }

  /** VCC lives in the last two SGPRs of the allocation. */
  private checkAllocated(wave: Wave, code: number): void {
    wave.checkAllocated(code);
    this.usesVcc ||= (code | 1) === Reg.VccHigh;
    if (code < SGPR_COUNT) this.highestSgpr = Math.max(this.highestSgpr, code);
    if (!this.usesVcc || this.highestSgpr < this.sgprCount - 2) return;
    wave.stop(
      "register-count",
      `uses VCC and ${registerName(this.highestSgpr)}, but PGM_RSRC1 grants ${this.sgprCount} SGPRs, two of them VCC`,
    );
  }
}

function isOperandCode(code: number): boolean {
  if (code < SGPR_COUNT || code >= Reg.Literal || isInlineConstant(code)) return true;
  return [Reg.Vcc, Reg.VccHigh, Reg.M0, Reg.Exec, Reg.ExecHigh, Reg.Vccz, Reg.Execz, Reg.Scc].includes(code);
}

function runOnWrittenSources(wave: Wave, step: Step): void {
  const { inst, reads, writes } = step;
  // A carry in is checked where it is read, for the active lanes alone.
  const checked =
    sourceType(inst.mnemonic, 2) === OperandType.LaneMask && inst.src2 < Reg.Zero ? reads.length - 2 : reads.length;
  for (let i = 0; i < checked; i++) wave.checkWritten(reads[i]);
  step.action(wave, step);
  for (let i = 0; i < writes.length && isVgpr(writes[i]); i++) {
    wave.markLanes(writes[i], 0, wave.exec(0), 0);
    wave.markLanes(writes[i], 1, wave.exec(1), 0);
  }
}

function stopAsUnsupported(wave: Wave): never {
  wave.stop("unsupported", "has an instruction or a modifier that has no meaning here");
}

function actionFor(inst: Instruction): Action | MarkAware | undefined {
  switch (unitOf(inst.mnemonic)) {
    case Unit.ScalarAlu:
    case Unit.Control:
      return scalarAction(inst);
    case Unit.ScalarMemory:
      return scalarLoadAction(inst);
    case Unit.VectorAlu:
      return vectorAction(inst);
    case Unit.Lds:
      return ldsAction(inst);
    case Unit.VectorMemory:
      return formatOf(inst.mnemonic) === Format.MIMG ? imageAction(inst) : bufferAction(inst);
    case Unit.Interpolator:
      return (wave, step) => (wave.units ?? stopAsUnsupported(wave)).interpolate(wave, step);
    case Unit.Export:
      return { markAware: (wave, step) => (wave.units ?? stopAsUnsupported(wave)).exportLanes(wave, step) };
  }
}
