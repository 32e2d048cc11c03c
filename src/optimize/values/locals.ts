/**
 * Decides what becomes of each local variable. The parts that access chains reach form a tree. A part whose address
 * escapes, or that is indexed at run time, stays in memory. One that is written in pieces is split. The rest become
 * SSA values, whose pieces are reached by extracts and inserts.
 */
import { NONE, type Value } from "../../ir/code.ts";
import { DominatorTree } from "../../ir/dominators.ts";
import { Op } from "../../spirv/enums.generated.ts";
import { type Block, constructEnd, type Func } from "../program/blocks.ts";
import { constantIndex, isAccessChain, isVector, partCount, partType, pointeeOf } from "../program/constants.ts";
import { isPlainAccess, isVolatileVariable, isWeak } from "../program/effects.ts";
import { type Program, Trait } from "../program/program.ts";

/** Limits on splitting: the pieces of one part unless the options say, the depth of the tree, and the parts of one variable. */
const MOST_PIECES = 128;
const DEEPEST = 16;
const MOST_PARTS = 2048;

class Local {
  /** The dominator node of a store of the whole that comes before every other access, or -1. */
  definedAt = -1;
  definedIndex = -1;
  /** The index of the last block where its value may matter, or -1. */
  lastUse = -1;
  partCount = 0;
  /** The DebugDeclare rows met so far. */
  declarations: Value[] = [];
  readonly root: Part;

  constructor(
    readonly variable: Value,
    type: Value,
  ) {
    this.root = new Part(this, undefined, 0, type);
  }
}

export class Part {
  readonly depth: number;
  children: (Part | undefined)[] | undefined = undefined;
  /** Its place in `Locals.parts`, once a pointer names it. */
  number = 0;
  escapes = false;
  escapesBelow = false;
  isStoredBelow = false;
  /** The part, this or one above, that is a slot or in memory. A split part has none. */
  home: Part | undefined = undefined;
  /** On a home: its slot, or else the variable that holds it. */
  slot = -1;
  memory: Value = NONE;
  /** The index of the last block found to store into it. */
  lastStore = -1;

  constructor(
    readonly local: Local,
    readonly parent: Part | undefined,
    readonly index: number,
    readonly type: Value,
  ) {
    this.depth = parent === undefined ? 0 : parent.depth + 1;
    local.partCount++;
  }
}

export class Locals {
  readonly all: Local[] = [];
  /** By `Program.part`. */
  readonly parts: Part[] = [];
  /** By slot. */
  readonly slots: Part[] = [];
  /** Parts that need a variable. */
  readonly inMemory: Part[] = [];
  /** By loop header: the slots that need a phi there. */
  readonly carried = new Map<Block, Part[]>();
  /** Of the function before it is rebuilt. Node n + 1 is block n. */
  readonly dominators = new DominatorTree();
  /** Access chains that keep a part in memory until their index is known. */
  readonly dynamicChains = new Set<Value>();
  private readonly pointers: Value[] = [];
  private readonly stores: { part: Part; block: Block }[] = [];

  /** @param privates Module-level variables that only this function can see. */
  constructor(
    private readonly p: Program,
    fn: Func,
    privates: readonly Value[],
    private readonly promotesHandles: boolean,
  ) {
    for (const variable of fn.variables) this.declare(variable);
    for (const variable of privates) this.declare(variable);
    if (this.all.length === 0) return;
    for (const block of fn.blocks) this.visit(block);
    for (const local of this.all) this.settle(local.root, true);
    for (const { part, block } of this.stores) this.carry(part, block);
    for (const local of this.all) {
      const last: Block | undefined = fn.blocks[local.lastUse];
      for (let loop = last?.loop; loop !== undefined && loop.index > local.definedIndex; loop = loop.construct?.loop) {
        local.lastUse = constructEnd(loop) - 1;
      }
    }
  }

  /** The part that a pointer names, unless it is in memory. */
  promoted(pointer: Value): Part | undefined {
    const part = this.partOf(pointer);
    return part?.home !== undefined && part.home.slot < 0 ? undefined : part;
  }

  /** Clears the marks on rows, which may be shared with other functions. */
  release(): void {
    for (const pointer of this.pointers) this.p.setPart(pointer, 0);
  }

  /** The piece of a part that an index names, if it is constant and within bounds. */
  pieceOf(part: Part, indexValue: Value): Part | undefined {
    const index = constantIndex(this.p, indexValue);
    return index >= 0 && index < partCount(this.p, part.type) && part.depth < DEEPEST
      ? this.child(part, index)
      : undefined;
  }

  child(part: Part, index: number): Part {
    part.children ??= [];
    part.children[index] ??= new Part(part.local, part, index, partType(this.p, part.type, index));
    return part.children[index];
  }

  private partOf(pointer: Value): Part | undefined {
    const number = pointer > 0 ? this.p.part(pointer) : 0;
    return number === 0 ? undefined : this.parts[number - 1];
  }

  private name(pointer: Value, part: Part): void {
    part.number ||= this.parts.push(part);
    this.p.setPart(pointer, part.number);
    this.pointers.push(pointer);
  }

  private declare(variable: Value): void {
    const { p } = this;
    const type = pointeeOf(p, variable);
    const local = new Local(variable, type);
    this.all.push(local);
    this.name(variable, local.root);

    local.root.escapes =
      type === NONE || isVolatileVariable(p, variable) || (!this.promotesHandles && p.has(type, Trait.Handle));
  }

  private visit(block: Block): void {
    const { p, dominators } = this;
    const { code } = p;
    const before = block.predecessors.filter(({ index }) => index < block.index).map(({ index }) => index + 1);
    dominators.enterChildOf(before.length === 0 ? 0 : dominators.commonDominator(before));
    for (const row of block.body) {
      const opcode = code.opcode(row);
      if (opcode === Op.Load && isPlainAccess(p, row)) this.access(code.operand(row, 0), block, false);
      else if (opcode === Op.Store && isPlainAccess(p, row)) {
        this.access(code.operand(row, 0), block, true);
        this.escape(this.partOf(code.operand(row, 1)));
      } else if (opcode === Op.CopyMemory && code.operandCount(row) === 2 && this.areTyped(row)) {
        this.access(code.operand(row, 1), block, false);
        this.access(code.operand(row, 0), block, true);
      } else if (isAccessChain(opcode) || opcode === Op.CopyObject) this.follow(row);
      else if (opcode !== Op.ExtInst || !isWeak(p, row)) this.escapeOperands(row);
    }
    this.escapeOperands(block.terminator);
    // A phi's operands are all named by the time its last predecessor ends.
    for (const target of block.targets) {
      if (target.predecessors[target.predecessors.length - 1] !== block && target.index > block.index) continue;
      for (const phi of target.phis) if (p.has(code.type(phi), Trait.Handle)) this.escapeOperands(phi);
    }
  }

  private areTyped(copy: Value): boolean {
    return this.p.operands(copy).every((pointer) => pointeeOf(this.p, pointer) !== NONE);
  }

  private follow(chain: Value): void {
    const { code } = this.p;
    let part = this.partOf(code.operand(chain, 0));
    if (part === undefined) return;
    for (let i = 1; i < code.operandCount(chain); i++) {
      const piece: Part | undefined = this.pieceOf(part, code.operand(chain, i));
      if (piece === undefined) {
        this.dynamicChains.add(chain);
        this.escape(part);
        return;
      }
      part = piece;
    }
    this.name(chain, part);
  }

  private access(pointer: Value, block: Block, isStore: boolean): void {
    const part = this.partOf(pointer);
    if (part === undefined) return;
    const { local } = part;
    if (local.lastUse < 0 && isStore && part === local.root) {
      local.definedAt = this.dominators.current;
      local.definedIndex = block.index;
    } else if (local.definedAt >= 0 && !this.dominators.dominatesCurrent(local.definedAt))
      local.definedAt = local.definedIndex = -1;
    local.lastUse = block.index;
    if (!isStore) return;
    for (let above = part.parent; above !== undefined; above = above.parent) above.isStoredBelow = true;
    if (block.loop !== undefined) this.stores.push({ part, block });
  }

  private escapeOperands(row: Value): void {
    const { code } = this.p;
    for (let i = code.operandCount(row) - 1; i >= 0; i--) this.escape(this.partOf(code.operand(row, i)));
  }

  private escape(part: Part | undefined): void {
    if (part === undefined) return;
    part.escapes = true;
    for (let above = part.parent; above !== undefined; above = above.parent) above.escapesBelow = true;
  }

  private settle(part: Part, isRoot: boolean): void {
    const { p } = this;
    const { local, type } = part;
    const count = partCount(p, type);
    const mostPieces = (p.options.scalarReplacementLimit ?? MOST_PIECES) || MOST_PARTS;
    const isSmall = count <= mostPieces && local.partCount + count <= MOST_PARTS;
    const canSplit = isSmall && !isVector(p, type) && p.passes.has("scalar-replacement");
    const holdsHandles = p.has(type, Trait.Handle);
    // Pieces in memory become function variables, which would not do for the pointers into a private one.
    const splitsInMemory =
      canSplit && !p.isGlobal(local.variable) && (p.code.opcode(type) === Op.TypeStruct || holdsHandles);
    const staysInMemory =
      part.escapes ||
      (part.escapesBelow && !splitsInMemory) ||
      (part.isStoredBelow && !canSplit && count > MOST_PIECES);
    if (
      !staysInMemory &&
      canSplit &&
      (part.isStoredBelow || part.escapesBelow || (holdsHandles && count > 0 && part.depth < DEEPEST))
    ) {
      for (let i = 0; i < count; i++) this.settle(this.child(part, i), false);
      if (!isRoot || !p.isGlobal(local.variable) || this.inMemory.at(-1)?.local !== local) return;
      // One piece was too large to be a value.
      while (this.inMemory.at(-1)?.local === local) this.inMemory.pop();
      while (this.slots.at(-1)?.local === local) this.slots.pop();
      this.inMemory.push(part);
    } else if (staysInMemory || !p.passes.has("ssa")) this.inMemory.push(part);
    else part.slot = this.slots.push(part) - 1;
    setHome(part, part);
  }

  /** Notes a store in a loop with each loop around it that the variable lives across. */
  private carry(stored: Part, block: Block): void {
    const part = stored.home;
    if (part === undefined) {
      for (const child of stored.children ?? []) if (child !== undefined) this.carry(child, block);
      return;
    }
    if (part.slot < 0) return;
    const after = Math.max(part.lastStore, part.local.definedIndex);
    for (let loop = block.loop; loop !== undefined && loop.index > after; loop = loop.construct?.loop) {
      const parts = this.carried.get(loop);
      if (parts === undefined) this.carried.set(loop, [part]);
      else parts.push(part);
    }
    part.lastStore = block.index;
  }
}

function setHome(part: Part, home: Part): void {
  part.home = home;
  part.children?.forEach((child) => {
    if (child !== undefined) setHome(child, home);
  });
}
