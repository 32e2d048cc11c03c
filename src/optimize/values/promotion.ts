/** Turns the accesses of local variables into values, as `Locals` decided, and tells the debugger of each. */
import { NONE, type Value } from "../../ir/code.ts";
import { Variables } from "../../ir/variables.ts";
import { Op, ShaderDebugInfo, StorageClass } from "../../spirv/enums.generated.ts";
import { constantPart, partCount, uintConstant, zeroOf } from "../program/constants.ts";
import { DEBUG_SUBJECT } from "../program/effects.ts";
import { Flag, type Program } from "../program/program.ts";
import type { Builder } from "./builder.ts";
import type { Locals, Part } from "./locals.ts";
import type { MemoryTracker } from "./memory.ts";

export class Promotion {
  readonly values = new Variables();
  /** The function's variables from now on. */
  readonly variables: Value[] = [];
  private readonly p: Program;
  private unreleased: Part[] | undefined;

  /** The builder must be in the entry block. */
  constructor(
    private readonly b: Builder,
    private readonly locals: Locals,
    private readonly memory: MemoryTracker,
  ) {
    const { p } = b;
    const { code } = p;
    this.p = p;
    for (const _ of locals.slots) this.values.add(NONE);
    for (const part of locals.inMemory) {
      const { variable } = part.local;
      p.standAt(variable);
      part.memory = part.parent === undefined ? variable : this.declare(part);
      if (p.isGlobal(variable)) continue;
      code.setBlock(part.memory, b.dominators.current);
      p.setLink(variable, part.parent === undefined ? variable : NONE);
      this.variables.push(part.memory);
    }
    for (const { variable, root } of locals.all) {
      if (root.memory !== NONE || code.operandCount(variable) < 2) continue;
      p.standAt(variable);
      this.store(root, code.operand(variable, 1));
    }
  }

  /**
   * A variable that was never written holds zero. An OpUndef could differ at each use, so a bounds check on it
   * would prove nothing of the access that follows.
   */
  valueOr(value: Value, part: Part): Value {
    return value === NONE ? zeroOf(this.p, part.type) : value;
  }

  /** Spares joins from merging the variables that nothing reads from this block on. */
  releaseBefore(index: number): void {
    this.unreleased ??= this.locals.slots.toSorted((a, b) => b.local.lastUse - a.local.lastUse);
    for (
      let part = this.unreleased.at(-1);
      part !== undefined && part.local.lastUse < index;
      part = this.unreleased.at(-1)
    ) {
      this.values.release(part.slot, 1);
      this.unreleased.pop();
    }
  }

  /** The decorations of a phi for the part. */
  flagsOf(part: Part): number {
    return this.p.code.flags(part.local.variable) & (Flag.RelaxedPrecision | Flag.NonUniform);
  }

  load(part: Part, flags = 0): Value {
    const { p, b } = this;
    const { home, type } = part;
    if (home === undefined) {
      const pieces = Array.from({ length: partCount(p, type) }, (_, i) => this.load(this.locals.child(part, i)));
      return b.make(Op.CompositeConstruct, type, pieces, flags);
    }
    if (home.slot < 0) return this.memory.load(p.make(Op.Load, type, [home.memory], flags));
    const whole = this.valueOr(this.values.read(home.slot), home);
    return part === home
      ? b.standIn(whole, flags)
      : b.make(Op.CompositeExtract, type, [whole, ...pathOf(part, home)], flags);
  }

  store(part: Part, value: Value): void {
    const { p, b, values } = this;
    const { home } = part;
    if (home === undefined) {
      for (let i = 0; i < partCount(p, part.type); i++) {
        const child = this.locals.child(part, i);
        this.store(child, constantPart(p, value, i) || b.make(Op.CompositeExtract, child.type, [value, ~i]));
      }
    } else if (home.slot < 0) this.memory.store(p.make(Op.Store, NONE, [home.memory, value]));
    else {
      const operands = part === home ? undefined : [value, this.load(home), ...pathOf(part, home)];
      const flags = this.flagsOf(home) & Flag.RelaxedPrecision;
      values.write(home.slot, operands === undefined ? value : b.make(Op.CompositeInsert, home.type, operands, flags));
      this.describe(home);
    }
  }

  /** A DebugDeclare of a variable that is gone. From here on, each new value of it gets a DebugValue. */
  noteDeclaration(part: Part, declaration: Value): void {
    if (part.parent !== undefined) return;
    part.local.declarations.push(declaration);
    const describeAll = (each: Part | undefined): void => {
      if (each?.home === undefined) each?.children?.forEach(describeAll);
      else if (each.slot >= 0 && this.values.read(each.slot) !== NONE) this.describe(each);
    };
    describeAll(part);
  }

  describe(home: Part): void {
    const { p } = this;
    const { locations, location } = p;
    for (const declaration of home.local.declarations) {
      const operands = p.operands(declaration).slice(0, DEBUG_SUBJECT + 2);
      operands[1] = ~ShaderDebugInfo.DebugValue;
      operands[DEBUG_SUBJECT] = this.values.read(home.slot);
      const indices = pathOf(home, home.local.root).map((index) => uintConstant(p, ~index));
      const { line, debugLine } = locations[location];
      p.location = locations.push({ line, debugLine, scope: locations[p.locationOf(declaration)].scope }) - 1;
      this.b.place(p.make(Op.ExtInst, p.code.type(declaration), operands.concat(indices)));
    }
    p.location = location;
  }

  private declare(part: Part): Value {
    const { p } = this;
    const type = p.global(Op.TypePointer, NONE, [~StorageClass.Function, part.type]);
    const { variable } = part.local;
    // A piece that holds device addresses needs to say, like the whole, whether they may alias.
    return p.make(Op.Variable, type, [~StorageClass.Function], p.code.flags(variable));
  }
}

/** The literal indices that lead from `above` down to `part`. */
function pathOf(part: Part, above: Part): number[] {
  const path: number[] = [];
  for (let each: Part | undefined = part; each !== undefined && each !== above; each = each.parent)
    path.push(~each.index);
  return path.reverse();
}
