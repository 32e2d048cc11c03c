// Checks the indices of logical access chains where the pointer is used, against the length of what they select from.
import type { Builder } from "../../spirv/edit/builder.ts";
import type { Editor, Id, Inst } from "../../spirv/edit/editor.ts";
import { Op, StorageClass } from "../../spirv/enums.generated.ts";
import type { GuardContext } from "../context.ts";
import { isDescriptorArray } from "../descriptor/arrays.ts";
import type { DescriptorGuard } from "../descriptor/guard.ts";
import type { Cargo, Carriers, Use } from "../origin/carriers.ts";
import { isBelow, isZero, saturatedWord, splitInteger } from "../origin/integers.ts";
import {
  addSubscripts,
  nameOfPart,
  type Path,
  pathsTo,
  pointeeOf,
  type Subscript,
  storageOf,
  subscriptsOf,
} from "../origin/path.ts";
import type { Rebuilder } from "../origin/rebuild.ts";
import { accessOf, skipUnless, zeroUnless } from "../origin/skip.ts";
import type { Site } from "../site.ts";
import { IndexBounds } from "./bounds.ts";
import { compareIndex, signOf } from "./compare.ts";
import { INDEX_APPLIED_ELSEWHERE } from "./layout.ts";
import { LengthViews } from "./length.ts";
import { isMatrixAccess, matrixFootprint } from "./matrix.ts";
import { componentSite } from "./vector.ts";

/** One comparison. `describe` writes the reason and the details. */
interface Test {
  readonly ok: Id;
  describe(): Id[];
  /** Where the first element is sure to exist: the subscript, with that in place of a bad index. */
  clamp?(): Subscript;
}

/** Where a pointer is in the array that holds its target. For a pointer to a whole runtime array, that one's length. */
export interface Span {
  readonly position: Id;
  readonly length: Id;
}

export class IndexGuard {
  readonly views: LengthViews;
  private readonly bounds: IndexBounds;
  /** By the word offset of a subscript in the user's module. */
  private readonly unproven = new Map<number, boolean>();

  private readonly verdictCargo: Cargo = {
    name: "index",
    size: 4,
    pack: (b, use, send) =>
      this.packWith(b, use, send, (path) => {
        const tests = this.testsOf(b, path);
        if (tests.length === 0) return [];
        const [, ...details] = firstFailure(b, tests);
        return [b.select(b.and(...tests.map(({ ok }) => ok)), b.word(0), b.word(INDEX_APPLIED_ELSEWHERE)), ...details];
      }),
  };

  private readonly spanCargo: Cargo = {
    name: "span",
    size: 2,
    pack: (b, use, send) =>
      this.packWith(b, use, send, (path) => {
        const subscripts = subscriptsOf(b.editor, path);
        const isWhole =
          b.editor.opcodeOf(pointeeOf(b.editor, b.editor.word(use.user, use.word))) === Op.TypeRuntimeArray;
        if (isWhole) return [b.word(0), this.runtimeLength(b, path, subscripts, subscripts.length)];
        const { position, length } = this.spanAfter(b, path, subscripts, subscripts.length);
        return [position, length];
      }),
  };

  /** `isSuspect` says whether a pointer from elsewhere may have been formed with a bad index. */
  constructor(
    private readonly cx: GuardContext,
    private readonly rebuilder: Rebuilder,
    private readonly carriers: Carriers,
    private readonly descriptors: DescriptorGuard,
    private readonly isSuspect: (pointer: Id) => boolean,
  ) {
    this.bounds = new IndexBounds(cx.editor);
    this.views = new LengthViews(cx, rebuilder, carriers, descriptors);
  }

  /** Whether an index of the access chain is not provably in bounds. Proofs need the code as it came, so all are tried. */
  mayOverrun(chain: Inst): boolean {
    if (hasConstantIndicesInBounds(this.cx.editor, chain)) return false;
    let mayOverrun = false;
    for (const subscript of addSubscripts(this.cx.editor, chain, [])) if (this.needsCheck(subscript)) mayOverrun = true;
    return mayOverrun;
  }

  site({ user, word }: Use): Site {
    const { editor } = this.cx;
    const [found] = pathsTo(editor, editor.word(user, word));
    const subscripts = subscriptsOf(editor, found);
    const checked = [...subscripts.keys()].filter((i) => this.needsCheck(subscripts[i]));
    if (isMatrixAccess(editor.opcode(user))) checked.push(Math.max(subscripts.length - 1, 0));
    const [variable, ...inner] = (checked.length > 0 ? checked : [0]).map((i) =>
      nameOfPart(editor, found.root, subscripts, i),
    );
    return {
      kind: "index",
      at: user,
      variable,
      access: accessOf(editor, user),
      facts: inner.length > 0 ? Object.fromEntries(inner.map((name, i) => [`array${i + 2}`, name])) : undefined,
      rewrite: this.rewriter(user, word, checked.length),
    };
  }

  /** For an instruction that indexes a vector value, unless that is provably in bounds. */
  componentSite(at: Inst): Site | undefined {
    return componentSite(this.cx, this.bounds, at);
  }

  /** Made apart from `site`, whose lists a closure there would keep alive for every site of the module. */
  private rewriter(user: Inst, word: number, matrixCause: number): Site["rewrite"] {
    return (b, id, proceed) => {
      const { cx } = this;
      const { editor } = cx;
      const [path] = pathsTo(editor, editor.word(user, word));
      const tests = this.testsOf(b, path);
      if (isMatrixAccess(editor.opcode(user))) tests.push(this.matrixTest(b, user, path, matrixCause));
      if (tests.length === 0) cx.refuse(user, "lost-pointer", "the guard cannot tell where this pointer comes from");
      const ok = b.and(...tests.map((test) => test.ok));
      let value: Id;
      if (editor.opcode(user) === Op.Load && tests.every((test) => test.clamp)) {
        const clamped = tests.flatMap((test) => test.clamp?.() ?? []);
        editor.setWord(user, word, this.rebuilder.rebuild(b, path, clamped));
        value = zeroUnless(b, ok, proceed());
      } else {
        value = skipUnless(b, user, ok, proceed);
      }
      cx.notes.add(b, id, b.not(ok), firstFailure(b, tests));
      return value;
    };
  }

  private needsCheck(subscript: Subscript): boolean {
    if (this.cx.editor.opcodeOf(subscript.container) === Op.TypeStruct) return false;
    const key = this.cx.editor.origin(subscript.chain) + subscript.word;
    let answer = this.unproven.get(key);
    if (answer === undefined) {
      answer = !this.isSafe(subscript);
      this.unproven.set(key, answer);
    }
    return answer;
  }

  private isSafe(subscript: Subscript): boolean {
    const { chain, index, container } = subscript;
    const { cx } = this;
    const { editor } = cx;
    const base = editor.word(chain, 3);
    const opcode = editor.opcodeOf(container);
    if (container === 0) return false;
    if (isDescriptorIndex(editor, subscript)) return true;
    if (opcode === Op.TypeRuntimeArray) {
      const storage = storageOf(editor, base);
      if (storage === StorageClass.StorageBuffer || storage === StorageClass.Uniform) return false;
      cx.refuse(chain, "unknown-length", "only in a storage buffer can a shader learn the length of a runtime array");
    }
    // Whatever its specialization, an array has one element.
    return this.bounds.isBelow(index, fixedLength(editor, container) ?? 1, editor.origin(chain));
  }

  private testsOf(b: Builder, path: Path): Test[] {
    const tests: Test[] = [];
    if (this.isSuspect(path.root)) {
      const words = this.carriers.read(b, this.verdictCargo, path.root);
      tests.push({ ok: isZero(b, words[0]), describe: () => words });
    }
    const subscripts = subscriptsOf(b.editor, path);
    let reason = 0;
    for (const [i, subscript] of subscripts.entries()) {
      if (!this.needsCheck(subscript)) continue;
      const cause = ++reason;
      // A pointer may step outside its array and back, so only where it ends up is tested.
      if (subscripts[i + 1]?.container === 0) continue;
      if (subscript.container === 0) {
        const { position, length } = this.spanAfter(b, path, subscripts, i + 1);
        tests.push({
          ok: isBelow(b, position, length),
          describe: () => [b.word(cause), position, signOf(b, position), length],
        });
        continue;
      }
      const { ok, clamped, details } = compareIndex(b, subscript.index, this.lengthAt(b, path, subscripts, i));
      const mayBeEmpty = b.editor.opcodeOf(subscript.container) === Op.TypeRuntimeArray;
      tests.push({
        ok,
        clamp: mayBeEmpty ? undefined : () => ({ ...subscript, index: clamped() }),
        describe: () => [b.word(cause), ...details()],
      });
    }
    return tests;
  }

  private matrixTest(b: Builder, user: Inst, path: Path, cause: number): Test {
    const subscripts = subscriptsOf(b.editor, path);
    const span = this.spanAfter(b, path, subscripts, subscripts.length);
    const { fits, last } = matrixFootprint(this.cx, b, user, span);
    return { ok: fits, describe: () => [b.word(cause), last, b.word(0), span.length] };
  }

  /** The span of the pointer that the first `count` subscripts give. What is in no array is as in an array of one. */
  private spanAfter(b: Builder, path: Path, subscripts: readonly Subscript[], count: number): Span {
    const { editor } = b;
    const last = subscripts[count - 1];
    if (last === undefined && editor.opcodeOf(path.root) !== Op.Variable) {
      const [position, length] = this.carriers.read(b, this.spanCargo, path.root);
      return { position, length };
    }
    if (last === undefined || editor.opcodeOf(last.container) === Op.TypeStruct || isDescriptorIndex(editor, last)) {
      return { position: b.word(0), length: b.word(1) };
    }
    const { low, high } = splitInteger(b, last.index);
    const before = last.container === 0 ? this.spanAfter(b, path, subscripts, count - 1) : undefined;
    const length = before?.length ?? this.lengthAt(b, path, subscripts, count - 1);
    return {
      position: before ? b.binary(Op.IAdd, before.position, low) : low,
      length: high === undefined ? length : b.select(b.test(Op.IEqual, high, signOf(b, low)), length, b.word(0)),
    };
  }

  private lengthAt(b: Builder, path: Path, subscripts: readonly Subscript[], i: number): Id {
    const { editor } = b;
    const { container } = subscripts[i];
    const length = fixedLength(editor, container);
    if (length !== undefined) return b.word(length);
    const opcode = editor.opcodeOf(container);
    if (opcode === Op.TypeRuntimeArray) return this.runtimeLength(b, path, subscripts, i);
    if (opcode === Op.TypeCooperativeMatrixKHR) return b.op(Op.CooperativeMatrixLengthKHR, b.types.u32, container);
    if (opcode === Op.TypeCooperativeMatrixNV) return b.op(Op.CooperativeMatrixLengthNV, b.types.u32, container);
    return saturatedWord(b, editor.wordOf(container, 3));
  }

  /** The length of the runtime array that the first `count` subscripts lead to. */
  private runtimeLength(b: Builder, path: Path, subscripts: readonly Subscript[], count: number): Id {
    const { editor } = b;
    if (count === 0) return this.carriers.read(b, this.spanCargo, path.root)[1];
    const { chain, word, index, container } = subscripts[count - 1];
    const member = Number(editor.constantValue(index));
    const viewed = this.views.lengthOf(b, path, subscripts.slice(0, count - 1), container);
    if (viewed !== undefined) return viewed;
    let block = editor.word(chain, 3);
    if (word > 4) {
      const type = b.types.pointer(storageOf(editor, block), container);
      block = b.op(editor.opcode(chain), type, ...editor.wordsFrom(chain, 3).slice(0, word - 3));
      if (this.rebuilder.isNonUniform(path)) this.rebuilder.markNonUniform(block);
    }
    return b.op(Op.ArrayLength, b.types.u32, block, member);
  }

  /** A length may be asked only of a buffer whose descriptor is good. Words that `measure` leaves out are zero. */
  private packWith(b: Builder, { user, word }: Use, send: (words: Id[]) => void, measure: (path: Path) => Id[]): void {
    const [path] = pathsTo(b.editor, b.editor.word(user, word));
    const zeros = new Array<Id>(this.verdictCargo.size).fill(b.word(0));
    this.descriptors.ifGood(
      b,
      path,
      () => send([...measure(path), ...zeros]),
      () => send(zeros),
    );
  }
}

/** Most access chains are such, and this tells it with no list of subscripts. */
function hasConstantIndicesInBounds(editor: Editor, chain: Inst): boolean {
  if (editor.opcode(chain) !== Op.AccessChain) return false;
  let type = pointeeOf(editor, editor.word(chain, 3));
  for (let word = 4; word < editor.wordCount(chain); word++) {
    const index = editor.definition(editor.word(chain, word));
    const isWord = editor.opcode(index) === Op.Constant && editor.wordCount(index) === 4;
    if (
      !isWord ||
      editor.opcodeOf(editor.word(index, 1)) !== Op.TypeInt ||
      editor.wordOf(editor.word(index, 1), 2) !== 32
    )
      return false;
    const isStruct = editor.opcodeOf(type) === Op.TypeStruct;
    const count = isStruct ? editor.wordCount(editor.definition(type)) - 2 : (fixedLength(editor, type) ?? 0);
    if (editor.word(index, 3) >= count) return false;
    type = editor.wordOf(type, isStruct ? 2 + editor.word(index, 3) : 2);
  }
  return true;
}

function isDescriptorIndex(editor: Editor, { chain, word, container }: Subscript): boolean {
  return word === 4 && container !== 0 && isDescriptorArray(editor, editor.word(chain, 3));
}

/** Of an array, a vector or a matrix, unless a specialization constant or the bound buffer decides it. */
function fixedLength(editor: Editor, type: Id): number | undefined {
  const opcode = editor.opcodeOf(type);
  if (opcode === Op.TypeVector || opcode === Op.TypeMatrix) return editor.wordOf(type, 3);
  const length = opcode === Op.TypeArray ? editor.constantValue(editor.wordOf(type, 3)) : undefined;
  return length !== undefined && length > 0n && length < 2n ** 31n ? Number(length) : undefined;
}

/** The description of the first test that failed, given that one did. */
function firstFailure(b: Builder, tests: readonly Test[]): Id[] {
  let words = tests[tests.length - 1].describe();
  for (const test of tests.slice(0, -1).reverse()) {
    const later = words;
    words = test.describe().map((word, i) => (word === later[i] ? word : b.select(test.ok, later[i], word)));
  }
  return words;
}
