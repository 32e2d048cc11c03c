// One wave's registers. An instruction reads all its sources first, and its results land together when it ends.
import { floatBits, halfBits, toFloat } from "../../semantics/bits.ts";
import { Modifier } from "../isa/instruction.ts";
import { operandText } from "../isa/operand-fields.ts";
import { FLOATS, isPredicate, isShared, Kind, kindOf, Reg, valueIn } from "../isa/operands.ts";
import { printInstruction } from "../isa/text.ts";
import { Flow } from "./flow.ts";
import { cellOf, Hazards } from "./hazards.ts";
import type { Lanes } from "./lanes.ts";
import type { LoadedShader } from "./shader.ts";
import { type Step, type StopKind, stopped } from "./step.ts";

/** What registers hold before they are written: a NaN, and far too large an index. */
const UNWRITTEN = 0x7fdead7f;

/** A value for each lane. That of a half register is in the low 16 bits, with zeros above. */
export type Row = Int32Array;

interface Result {
  register: number;
  isHalf: boolean;
  values: Row;
  late: number;
  lanes: Lanes;
  isForWave: boolean;
}

export class Wave {
  step!: Step;
  readonly flow = new Flow(this);
  readonly hazards = new Hazards(this);
  /** 1 for a lane that only helps its quad, and so stores nothing that others can see. */
  readonly isHelper: Uint8Array;
  readonly privateMemory: DataView;
  /** What `alias.tex` has put in the place of registers, by cell, for the next texture instruction. */
  readonly aliases = new Map<number, Row>();
  hasFreedVaryings = false;
  isEarlyPreamble = false;
  private readonly words: Int32Array;
  private readonly rows: Row[];
  private readonly spareRows: Row[] = [];
  private sparesUsed = 0;
  private readonly results: Result[] = [];

  constructor(
    readonly shader: LoadedShader,
    readonly index: number,
  ) {
    const { subgroup_size: size, private_bytes_per_fiber: privateBytes } = shader.record;
    this.words = new Int32Array(256 * size).fill(UNWRITTEN);
    this.rows = Array.from({ length: 256 }, (_, register) =>
      this.words.subarray(register * size, (register + 1) * size),
    );
    this.isHelper = new Uint8Array(size);
    this.privateMemory = new DataView(new ArrayBuffer(size * privateBytes));
  }

  get active(): Lanes {
    return this.flow.active;
  }

  launch(lanes: Lanes): void {
    const size = this.isHelper.length;
    this.words
      .fill(UNWRITTEN, 0, this.shader.registerCount * size)
      .fill(UNWRITTEN, Reg.FirstShared * size, Reg.Discard * size);
    this.isHelper.fill(0);
    this.hasFreedVaryings = false;
    this.hazards.reset();
    this.flow.start(lanes);
  }

  describe({ index, inst }: Step): string {
    return `instruction ${index}, "${printInstruction(inst)}"`;
  }

  stop(kind: StopKind, cause: string): never {
    throw stopped(this.shader.record.stage, kind, cause, this.step && this.describe(this.step));
  }

  execute(step: Step): void {
    this.step = step;
    this.sparesUsed = 0;
    this.hazards.begin(step);
    if (step.category === 0 || !this.active.isEmpty) step.action(this, step.inst);
    const { results, hazards } = this;
    for (const { register, isHalf } of results) hazards.checkWrite(register, isHalf);
    for (const result of results) {
      this.store(result);
      hazards.wrote(result.register, result.isHalf, result.late, result.isForWave);
    }
    results.length = 0;
    hazards.end(step);
  }

  /** A row that lasts until the next instruction. */
  spare(): Row {
    this.spareRows[this.sparesUsed] ??= new Int32Array(this.isHelper.length);
    return this.spareRows[this.sparesUsed++];
  }

  /** The full register that holds a register. */
  private rowOf(register: number, isHalf: boolean): Row {
    const full = cellOf(register, isHalf) >> 1;
    if (register < 0 || register > 255 || (full >= this.shader.registerCount && register < Reg.FirstShared)) {
      this.stop(
        "register-count",
        `uses ${operandText(register, isHalf)}, beyond the registers that its record asks for`,
      );
    }
    return this.rows[full];
  }

  /** The row must not be changed. `late` counts the slots from the start of the instruction to the read. */
  read(register: number, isHalf = false, late = 0): Row {
    const cell = cellOf(register, isHalf);
    const alias = this.step.category === 5 ? this.aliases.get(cell) : undefined;
    if (alias) return alias;
    const row = this.rowOf(register, isHalf);
    this.hazards.read(register, isHalf, late);
    if (this.step.inst.repeat > 0) this.checkRepeat(register, isHalf);
    if (!isHalf) return row;
    const halves = this.spare();
    for (let lane = 0; lane < row.length; lane++) halves[lane] = (row[lane] >>> (16 * (cell & 1))) & 0xffff;
    return halves;
  }

  private checkRepeat(register: number, isHalf: boolean): void {
    for (const result of this.results) {
      const distance = cellOf(result.register, result.isHalf) ^ cellOf(register, isHalf);
      if (distance > (isHalf && result.isHalf ? 0 : 1)) continue;
      this.stop("missing-delay", `reads ${operandText(register, isHalf)}, which an earlier repeat has just written`);
    }
  }

  readRun(first: number, count: number, isHalf = false): Row[] {
    return Array.from({ length: count }, (_, i) => this.read(first + i, isHalf));
  }

  /** Any operand, moved on by `steps`. `isFloat` says how a constant is narrowed to a half. */
  operand(operand: number, isHalf = false, isFloat = false, steps = 0, late = 0): Row {
    const value = valueIn(operand) + steps;
    const kind = kindOf(operand);
    if (kind === Kind.Register) return this.read(value, isHalf, late);
    const row = this.spare();
    const narrow = (bits: number, asFloat: boolean): number =>
      !isHalf ? bits : asFloat ? halfBits(toFloat(bits)) : bits & 0xffff;
    if (kind === Kind.Literal) return row.fill(narrow(this.step.inst.imm, false));
    if (kind === Kind.Immediate) return row.fill(narrow(value, false));
    if (kind === Kind.Float) return row.fill(narrow(floatBits(FLOATS[valueIn(operand)]), true));
    if (kind === Kind.Constant) {
      if (value >= this.shader.constantCount) this.stop("constants", "reads beyond its constant image");
      return row.fill(narrow(this.constant(value), isFloat));
    }
    for (const [offset, lanes] of this.byAddress()) {
      const source = kind === Kind.RelativeRegister ? this.read(value + offset, isHalf, late) : undefined;
      const bits = source ? 0 : narrow(this.constant(value + offset), isFloat);
      for (const lane of lanes.list) row[lane] = source ? source[lane] : bits;
    }
    return row;
  }

  constant(word: number): number {
    if (word >>> 0 >= this.shader.constantCount) return 0;
    this.hazards.readConstant(word);
    return this.shader.constants[word];
  }

  /** The active lanes, by what they have in a0.x. */
  private byAddress(): [offset: number, lanes: Lanes][] {
    const a0 = this.read(Reg.A0, true);
    const values = new Set(this.active.list.map((lane) => a0[lane]));
    return [...values].map((value) => [(value << 16) >> 16, this.active.where((lane) => a0[lane] === value)]);
  }

  /** Of a row, the value that counts where the hardware takes one for all lanes. */
  uniform(row: Row): number {
    return row[this.active.list[0]];
  }

  /** `values` must not be a register's own row. */
  write(dst: number, isHalf: boolean, values: Row, steps = 0, late = steps, lanes = this.active): void {
    if (dst >= Reg.Discard) return;
    if (dst < 0) {
      for (const [offset, some] of this.byAddress())
        this.write(valueIn(dst) + offset, isHalf, values, steps, late, some);
      return;
    }
    const isScalarPredicate = this.step.category === 2 && dst >> 2 === Reg.A0 >> 2;
    const isForWave = isShared(dst) || isScalarPredicate || (dst === Reg.A1 && this.isEarlyPreamble);
    const register = dst + steps + (isScalarPredicate ? Reg.P0 - Reg.A0 : 0);
    this.results.push({ register, isHalf: isHalf && !isPredicate(register), values, late, lanes, isForWave });
  }

  private store({ register, isHalf, values, lanes, isForWave }: Omit<Result, "late">): void {
    const row = this.rowOf(register, isHalf);
    const shift = 16 * (cellOf(register, isHalf) & 1);
    const kept = isHalf ? ~(0xffff << shift) : 0;
    const { list } = lanes;
    if (isForWave) row.fill((row[0] & kept) | ((values[list[0]] << shift) & ~kept));
    else
      for (let i = 0; i < list.length; i++) row[list[i]] = (row[list[i]] & kept) | ((values[list[i]] << shift) & ~kept);
  }

  /** What the hardware puts in a register before the wave starts. */
  setInput(register: number, isHalf: boolean, valueAt: (lane: number) => number): void {
    this.sparesUsed = 0;
    const values = this.spare();
    for (const lane of this.active.list) values[lane] = valueAt(lane);
    this.store({ register, isHalf, values, lanes: this.active, isForWave: isShared(register) });
  }

  /** Whether a source of the current instruction moves on with each repeat. */
  steps(source: number): boolean {
    return (this.step.inst.modifiers & (Modifier.Step0 << source)) !== 0;
  }
}
