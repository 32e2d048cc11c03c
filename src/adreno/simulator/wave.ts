// One wave's registers. An instruction reads all its sources first, and its results land together when it ends.
import { floatBits, halfBits, toFloat } from "../../semantics/bits.ts";
import { Modifier } from "../isa/instruction.ts";
import { operandText } from "../isa/operand-fields.ts";
import { FLOATS, isPredicate, isShared, Kind, kindOf, Reg, valueIn } from "../isa/operands.ts";
import { printInstruction } from "../isa/text.ts";
import { Flow } from "./flow.ts";
import { cellOf, Hazards } from "./hazards.ts";
import { Lanes } from "./lanes.ts";
import type { InputSource, LoadedShader } from "./shader.ts";
import { type Step, type StopKind, stopped } from "./step.ts";

/** What registers hold before they are written: a NaN, and far too large an index. */
const UNWRITTEN = 0x7fdead7f;

/** A value for each lane. That of a half register is in the low 16 bits, with zeros above. */
export type Row = Int32Array;

class Result {
  register = 0;
  isHalf = false;
  values: Row = new Int32Array(0);
  late = 0;
  lanes = Lanes.NONE;
  isForWave = false;
}

function narrow(bits: number, isHalf: boolean, isFloat: boolean): number {
  return !isHalf ? bits : isFloat ? halfBits(toFloat(bits)) : bits & 0xffff;
}

export class Wave {
  step!: Step;
  /** In lanes. */
  readonly size: number;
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
  /** Views of `words`, made on first use. */
  private readonly rows = new Array<Row | undefined>(256).fill(undefined);
  private readonly spareRows: Row[] = [];
  private sparesUsed = 0;
  /** The first `resultCount` are those of the current instruction. */
  private readonly results: Result[] = [];
  private resultCount = 0;

  constructor(
    readonly shader: LoadedShader,
    readonly index: number,
  ) {
    const { subgroup_size: size, private_bytes_per_fiber: privateBytes } = shader.record;
    this.words = new Int32Array(256 * size).fill(UNWRITTEN);
    this.size = size;
    this.isHelper = new Uint8Array(size);
    this.privateMemory = new DataView(new ArrayBuffer(size * privateBytes));
  }

  get active(): Lanes {
    return this.flow.active;
  }

  launch(lanes: Lanes): void {
    const { size } = this;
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
    const { results, resultCount, hazards } = this;
    for (let i = 0; i < resultCount; i++) hazards.checkWrite(results[i].register, results[i].isHalf);
    for (let i = 0; i < resultCount; i++) {
      const { register, isHalf, values, late, lanes, isForWave } = results[i];
      this.store(register, isHalf, values, lanes, isForWave);
      hazards.wrote(register, isHalf, late, isForWave);
    }
    this.resultCount = 0;
    hazards.end(step);
  }

  /** A row that lasts until the next instruction. */
  spare(): Row {
    this.spareRows[this.sparesUsed] ??= new Int32Array(this.size);
    return this.spareRows[this.sparesUsed++];
  }

  spares(count: number): Row[] {
    const rows: Row[] = [];
    for (let i = 0; i < count; i++) rows.push(this.spare());
    return rows;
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
    this.rows[full] ??= this.words.subarray(full * this.size, (full + 1) * this.size);
    return this.rows[full];
  }

  /** The row must not be changed. `late` counts the slots from the start of the instruction to the read. */
  read(register: number, isHalf = false, late = 0): Row {
    const cell = cellOf(register, isHalf);
    const alias = this.step.category === 5 && this.aliases.size > 0 ? this.aliases.get(cell) : undefined;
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
    for (let i = 0; i < this.resultCount; i++) {
      const result = this.results[i];
      const distance = cellOf(result.register, result.isHalf) ^ cellOf(register, isHalf);
      if (distance > (isHalf && result.isHalf ? 0 : 1)) continue;
      this.stop("missing-delay", `reads ${operandText(register, isHalf)}, which an earlier repeat has just written`);
    }
  }

  readRun(first: number, count: number, isHalf = false): Row[] {
    const rows: Row[] = [];
    for (let i = 0; i < count; i++) rows.push(this.read(first + i, isHalf));
    return rows;
  }

  /** Any operand, moved on by `steps`, in a row that must not be changed. `isFloat` says how a constant is narrowed. */
  operand(operand: number, isHalf = false, isFloat = false, steps = 0, late = 0): Row {
    const value = valueIn(operand) + steps;
    const kind = kindOf(operand);
    if (kind === Kind.Register) return this.read(value, isHalf, late);
    const { shader } = this;
    if (kind === Kind.Literal) return shader.rowOf(narrow(this.step.inst.imm, isHalf, false));
    if (kind === Kind.Immediate) return shader.rowOf(narrow(value, isHalf, false));
    if (kind === Kind.Float) return shader.rowOf(narrow(floatBits(FLOATS[valueIn(operand)]), isHalf, true));
    if (kind === Kind.Constant) {
      if (value >= shader.constantCount) this.stop("constants", "reads beyond its constant image");
      return shader.rowOf(narrow(this.constant(value), isHalf, isFloat));
    }
    const row = this.spare();
    for (const [offset, lanes] of this.byAddress()) {
      const source = kind === Kind.RelativeRegister ? this.read(value + offset, isHalf, late) : undefined;
      const bits = source ? 0 : narrow(this.constant(value + offset), isHalf, isFloat);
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
    this.results[this.resultCount] ??= new Result();
    const result = this.results[this.resultCount++];
    result.register = register;
    result.isHalf = isHalf && !isPredicate(register);
    result.values = values;
    result.late = late;
    result.lanes = lanes;
    result.isForWave = isForWave;
  }

  private store(register: number, isHalf: boolean, values: Row, lanes: Lanes, isForWave: boolean): void {
    const row = this.rowOf(register, isHalf);
    const shift = 16 * (cellOf(register, isHalf) & 1);
    const kept = isHalf ? ~(0xffff << shift) : 0;
    const { list } = lanes;
    if (isForWave) row.fill((row[0] & kept) | ((values[list[0]] << shift) & ~kept));
    else if (!isHalf && list.length === row.length) row.set(values);
    else
      for (let i = 0; i < list.length; i++) row[list[i]] = (row[list[i]] & kept) | ((values[list[i]] << shift) & ~kept);
  }

  /** What the hardware puts in a register before the wave starts. */
  setInput(register: number, isHalf: boolean, source: InputSource, component: number): void {
    this.sparesUsed = 0;
    const values = this.spare();
    const { list } = this.active;
    for (let i = 0; i < list.length; i++) values[list[i]] = source(component, list[i]);
    this.store(register, isHalf, values, this.active, isShared(register));
  }

  /** Whether a source of the current instruction moves on with each repeat. */
  steps(source: number): boolean {
    return (this.step.inst.modifiers & (Modifier.Step0 << source)) !== 0;
  }
}
