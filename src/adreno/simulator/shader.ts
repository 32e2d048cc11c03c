// A program that has been loaded: its decoded instructions, and what its waves share.
import type { Environment } from "../../job/engine.ts";
import { decode } from "../isa/decode.ts";
import type { Instruction } from "../isa/instruction.ts";
import { Mnemonic } from "../isa/mnemonic.ts";
import { CONSTANT_WORDS, Reg } from "../isa/operands.ts";
import { rowOf, Trait } from "../isa/table.ts";
import type { AdrenoProgram, Ir3Input, Ir3Record } from "../program.ts";
import { arithmetic, MOVE_ACTIONS } from "./alu.ts";
import { CROSS_LANE_ACTIONS } from "./cross-lane.ts";
import { Driver, type LaunchValues } from "./driver.ts";
import { FLOW_ACTIONS, Status } from "./flow.ts";
import { slotsOf } from "./hazards.ts";
import { Lanes } from "./lanes.ts";
import { atomic, MEMORY_ACTIONS } from "./memory.ts";
import { isScalar, operandFault } from "./operand-rules.ts";
import { type Action, type Step, stopped } from "./step.ts";
import { TEXTURE_ACTIONS } from "./texture.ts";
import { type Row, Wave } from "./wave.ts";

const ACTIONS = { ...FLOW_ACTIONS, ...MOVE_ACTIONS, ...CROSS_LANE_ACTIONS, ...TEXTURE_ACTIONS, ...MEMORY_ACTIONS };

const MAX_UNIFORM_ROWS = 4096;

const unsupported: Action = (wave) => wave.stop("unsupported", "has an instruction whose meaning the simulator lacks");

/** Gives an input's components, by lane. */
export type InputSource = (component: number, lane: number) => number;

export class LoadedShader {
  readonly record: Ir3Record;
  readonly driver: Driver;
  readonly constants = new Int32Array(CONSTANT_WORDS);
  readonly constantCount: number;
  /** In full registers, which the half ones overlay. */
  readonly registerCount: number;
  readonly localMemory: DataView;
  private readonly steps: (Step | undefined)[] = [];
  private readonly uniformRows = new Map<number, Row>();
  private boundTo = "";

  /** `stageActions` are for the instructions that only this stage has. */
  constructor(
    program: AdrenoProgram,
    readonly environment: Environment,
    private readonly stageActions: Partial<Record<Mnemonic, Action>> = {},
  ) {
    const { ir3, code } = program;
    this.record = ir3;
    this.driver = new Driver(program, environment);
    this.constantCount = ir3.constant_bytes / 4;
    this.registerCount = 4 * (Math.max(ir3.max_full_register, ir3.max_half_register >> 1) + 1);
    if (this.registerCount > Reg.FirstShared)
      throw stopped(ir3.stage, "register-count", "asks for more registers than there are");
    this.localMemory = new DataView(new ArrayBuffer(ir3.shared_bytes ?? 0));
    const view = new DataView(code.buffer, code.byteOffset, code.length);
    for (let index = 0; 2 * index < ir3.code_dwords && 8 * index + 8 <= code.length; index++) {
      const inst = decode(view.getUint32(8 * index, true), view.getUint32(8 * index + 4, true));
      this.steps.push(inst && this.stepOf(inst, index));
    }
    for (const step of this.steps) {
      const target = step && step.traits & Trait.Branch ? this.steps[step.index + step.inst.imm] : undefined;
      if (target) target.isTarget = true;
    }
  }

  private stepOf(inst: Instruction, index: number): Step {
    const { category, traits } = rowOf(inst.mnemonic);
    let action = this.stageActions[inst.mnemonic] ?? ACTIONS[inst.mnemonic];
    if (traits & Trait.Atomic) action = atomic(inst);
    else if (category >= 2 && category <= 4) action ??= arithmetic(inst);
    // A load without a result only brings its descriptor into the cache.
    else if (category >= 5 && inst.dst >= Reg.Discard) action = () => {};
    const fault = operandFault(inst, category);
    if (fault) action = (wave) => wave.stop("operands", fault);
    const scalar = isScalar(inst, category);
    return {
      index,
      inst,
      category,
      traits,
      isScalar: scalar,
      slots: slotsOf(inst, category, scalar),
      isTarget: false,
      action: action ?? unsupported,
    };
  }

  /** The same bits in each lane. */
  rowOf(bits: number): Row {
    let row = this.uniformRows.get(bits);
    if (!row) {
      if (this.uniformRows.size >= MAX_UNIFORM_ROWS) this.uniformRows.clear();
      row = new Int32Array(this.record.subgroup_size).fill(bits);
      this.uniformRows.set(bits, row);
    }
    return row;
  }

  stepAt(wave: Wave, index: number): Step {
    const step = this.steps[index];
    if (step) return step;
    const place =
      index >= 0 && index < this.steps.length
        ? `instruction ${index}, which cannot be decoded`
        : "the outside of its code";
    return wave.stop("unsupported", `goes on to ${place}`);
  }

  /** Packs the constants and runs any preamble, once for each dispatch or draw. */
  bind(values: LaunchValues): void {
    const key = JSON.stringify(values);
    if (key === this.boundTo) return;
    this.boundTo = key;
    this.driver.fillConstants(this.constants, values);
    const start = this.steps.find((step) => step?.inst.mnemonic === Mnemonic.shps);
    if (!start) return;
    const wave = new Wave(this, 0);
    wave.launch(Lanes.first(1));
    wave.isEarlyPreamble = this.record.early_preamble;
    wave.flow.pc = start.index + 1;
    this.runAlone(wave);
  }

  /** Starts a wave, with the inputs that the record puts in registers. */
  launch(wave: Wave, lanes: Lanes, sourceOf: (input: Ir3Input) => InputSource | undefined): void {
    wave.launch(lanes);
    for (const input of this.record.inputs) {
      if (input.register_id >= Reg.Discard || (this.record.stage === "fragment" && !input.system_value)) continue;
      const source = sourceOf(input);
      if (!source)
        throw stopped(
          this.record.stage,
          "unsupported",
          `has an input in slot ${input.slot}, which the simulator cannot give`,
        );
      for (let component = 0; component < 4; component++) {
        if ((input.component_mask >> component) & 1)
          wave.setInput(input.register_id + component, input.half, source, component);
      }
    }
  }

  /** Until the wave ends or comes to a barrier. */
  run(wave: Wave): void {
    const { flow } = wave;
    const { steps } = this.environment;
    for (flow.status = Status.Running; flow.status === Status.Running; ) {
      const step = flow.advance();
      wave.execute(step);
      if (step.category === 5 && wave.aliases.size > 0) wave.aliases.clear();
      const overrun = steps.count(++flow.stepsRun);
      if (overrun !== undefined) wave.stop("step-limit", overrun);
    }
  }

  /** For a wave that has no others to wait for. */
  runAlone(wave: Wave): void {
    do this.run(wave);
    while (wave.flow.status !== Status.Ended);
  }
}
