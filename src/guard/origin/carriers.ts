/**
 * A pointer or an image may be formed in one place and used in another, with a call, a phi, a select or a variable
 * between them. It is a fault only if it is used, so what is known where it is formed travels beside it in Private
 * variables. Shaders cannot recurse, so one set of variables for each such value is enough.
 */
import type { Builder } from "../../spirv/edit/builder.ts";
import type { Editor, Id, Inst } from "../../spirv/edit/editor.ts";
import { type Block, bodyStart, type Func, mergeOf, terminatorOf } from "../../spirv/edit/functions.ts";
import { type Replacement, rewriteFunction } from "../../spirv/edit/rewrite.ts";
import { Op } from "../../spirv/enums.generated.ts";
import type { GuardContext } from "../context.ts";
import { isHandleType, isLink, isLogicalPointerType } from "./path.ts";

/** Where a value is an operand. */
export interface Use {
  readonly fn: Func;
  readonly user: Inst;
  readonly word: number;
}

/** Words that travel beside a value. */
export interface Cargo {
  readonly name: string;
  readonly size: number;
  /** Works the words out where the value is handed on, and calls `send` with them on every branch that it makes. */
  pack(b: Builder, use: Use, send: (words: Id[]) => void): void;
}

/** Hands a value on to `target`: a parameter, phi, select, variable, load, call or (for its result) function. */
export interface Move {
  readonly target: Id;
  readonly source: Id;
  readonly fn: Func;
  /** The move happens just before this instruction. */
  readonly before: Inst;
  /** Absent if the source is the target of another move. */
  readonly use?: Use;
  /** For the second operand of a select: the condition under which the first one stays. */
  readonly unless?: Id;
}

export function isTraced(editor: Editor, type: Id): boolean {
  return isLogicalPointerType(editor, type) || isHandleType(editor, type);
}

/** Every move of a logical pointer or a handle in these functions, as they are now. */
export function findMoves(editor: Editor, functions: readonly Func[]): Move[] {
  const parts: Parts = { functions: new Map(), blocks: new Map() };
  for (const fn of functions) {
    parts.functions.set(fn.id, fn);
    for (const block of fn.blocks) parts.blocks.set(block.label, block);
  }
  const moves: Move[] = [];
  for (const fn of functions) {
    for (const block of fn.blocks)
      for (let i = 1; i < block.code.length; i++) addMoves(editor, parts, fn, block, i, moves);
  }
  return moves;
}

/** By their ids. */
interface Parts {
  readonly functions: Map<Id, Func>;
  readonly blocks: Map<Id, Block>;
}

function addMoves(editor: Editor, parts: Parts, fn: Func, block: Block, position: number, moves: Move[]): void {
  const user = block.code[position];
  switch (editor.opcode(user)) {
    case Op.FunctionCall: {
      const callee = parts.functions.get(editor.word(user, 3));
      const parameters = callee?.head.filter((inst) => editor.opcode(inst) === Op.FunctionParameter) ?? [];
      for (let i = 0; i < parameters.length && 4 + i < editor.wordCount(user); i++) {
        addUse(editor, editor.result(parameters[i]), { fn, user, word: 4 + i }, user, moves);
      }
      if (!isTraced(editor, editor.word(user, 1))) return;
      const before = placeAt(editor, block, position + 1);
      moves.push({ target: editor.word(user, 2), source: editor.word(user, 3), fn, before });
      return;
    }
    case Op.ReturnValue:
      addUse(editor, fn.id, { fn, user, word: 1 }, user, moves);
      return;
    case Op.Store:
      if (!isTraced(editor, editor.typeOf(editor.word(user, 2)))) return;
      addUse(editor, editor.word(user, 1), { fn, user, word: 2 }, user, moves);
      return;
    case Op.Load:
      if (!isTraced(editor, editor.word(user, 1)) || isLink(editor, user)) return;
      moves.push({ target: editor.word(user, 2), source: editor.word(user, 3), fn, before: user });
      return;
    case Op.Select:
      if (!isTraced(editor, editor.word(user, 1))) return;
      addUse(editor, editor.word(user, 2), { fn, user, word: 4 }, user, moves);
      addUse(editor, editor.word(user, 2), { fn, user, word: 5 }, user, moves, editor.word(user, 3));
      return;
    case Op.Phi: {
      if (!isTraced(editor, editor.word(user, 1))) return;
      // The edges write to a place of their own, since the phi's old value may still be used after them.
      const phi = editor.word(user, 2);
      moves.push({ target: phi, source: -phi, fn, before: placeAt(editor, block, bodyStart(editor, block)) });
      for (let word = 3; word + 1 < editor.wordCount(user); word += 2) {
        const parent = parts.blocks.get(editor.word(user, word + 1));
        if (parent) addUse(editor, -phi, { fn, user, word }, terminatorOf(parent), moves);
      }
    }
  }
}

function addUse(editor: Editor, target: Id, use: Use, before: Inst, moves: Move[], unless?: Id): void {
  const source = editor.word(use.user, use.word);
  if (isTraced(editor, editor.typeOf(source))) moves.push({ target, source, fn: use.fn, before, use, unless });
}

/** Nothing can go before a merge instruction but what goes before its branch. */
function placeAt(editor: Editor, block: Block, position: number): Inst {
  return block.code[position] === mergeOf(editor, block) ? terminatorOf(block) : block.code[position];
}

/** Writes code before instructions of any functions, in the order given. */
export class Insertions {
  private readonly writers = new Map<Func, Map<Inst, ((b: Builder) => void)[]>>();

  add(fn: Func, before: Inst, write: (b: Builder) => void): void {
    const inFunction = this.writers.get(fn) ?? new Map();
    this.writers.set(fn, inFunction.set(before, [...(inFunction.get(before) ?? []), write]));
  }

  apply(editor: Editor): void {
    for (const [fn, inFunction] of this.writers) {
      const replacements = new Map<Inst, Replacement>();
      for (const [inst, writers] of inFunction) {
        replacements.set(inst, (b) => {
          for (const write of writers) write(b);
          b.add(inst);
        });
      }
      rewriteFunction(editor, fn, replacements);
    }
  }
}

export class Carriers {
  private readonly variables = new Map<string, Id[]>();
  /** What is read, and not yet written. */
  private wanted = new Map<Id, Cargo[]>();

  constructor(private readonly cx: GuardContext) {}

  /** The words beside `value`. All are zero for a value that nothing hands on, such as a null pointer. */
  read(b: Builder, cargo: Cargo, value: Id): Id[] {
    return this.variablesOf(cargo, value).map((variable) => b.load(variable));
  }

  /** Writes all that was read, and all that this reads in turn. */
  supply(functions: readonly Func[]): void {
    if (this.wanted.size === 0) return;
    const moves = findMoves(this.cx.editor, functions);
    // At one instruction, copies must run before the moves that read them, but are asked for in a later round.
    // A marker keeps their place.
    const markers = this.markCopies(moves);
    while (this.wanted.size > 0) {
      const { wanted } = this;
      this.wanted = new Map();
      const insertions = new Insertions();
      for (const move of moves) {
        for (const cargo of wanted.get(move.target) ?? []) {
          insertions.add(move.fn, markers.get(move) ?? move.before, (b) => this.write(b, cargo, move));
        }
      }
      insertions.apply(this.cx.editor);
    }
    const spent = new Set(markers.values());
    for (const { blocks } of functions)
      for (const block of blocks) block.code = block.code.filter((i) => !spent.has(i));
  }

  private markCopies(moves: readonly Move[]): Map<Move, Inst> {
    const markers = new Map<Move, Inst>();
    const insertions = new Insertions();
    for (const move of moves) {
      if (move.use) continue;
      const marker = this.cx.editor.make(Op.Nop, []);
      markers.set(move, marker);
      insertions.add(move.fn, move.before, (b) => b.add(marker));
    }
    insertions.apply(this.cx.editor);
    return markers;
  }

  private write(b: Builder, cargo: Cargo, { target, source, use, unless }: Move): void {
    const variables = this.variablesOf(cargo, target);
    const send = (words: Id[]): void => {
      variables.forEach((variable, i) => {
        b.store(variable, unless === undefined ? words[i] : b.select(unless, b.load(variable), words[i]));
      });
    };
    if (use) cargo.pack(b, use, send);
    else send(this.read(b, cargo, source));
  }

  private variablesOf(cargo: Cargo, value: Id): Id[] {
    const name = `${cargo.name}_${value < 0 ? `into${-value}` : value}`;
    let variables = this.variables.get(name);
    if (variables === undefined) {
      variables = Array.from({ length: cargo.size }, (_, i) => this.cx.state(`${name}_${i}`, this.cx.editor.types.u32));
      this.variables.set(name, variables);
      this.wanted.set(value, [...(this.wanted.get(value) ?? []), cargo]);
    }
    return variables;
  }
}
