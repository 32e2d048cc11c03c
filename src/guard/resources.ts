/**
 * The descriptor, image and index guards. One access may need all three, each safe only within the one before, so one
 * walk finds their sites: it marks the values that a bad index may have reached, and then finds what uses them.
 */

import { Scratch } from "../base/scratch.ts";
import type { Id, Inst } from "../spirv/edit/editor.ts";
import type { Block, Func } from "../spirv/edit/functions.ts";
import { Op } from "../spirv/enums.generated.ts";
import { OperandKind, opcodeName } from "../spirv/grammar.ts";
import { isTerminator } from "../spirv/opcodes.ts";
import { OperandReader } from "../spirv/operands.ts";
import type { GuardContext } from "./context.ts";
import { isDescriptorArray } from "./descriptor/arrays.ts";
import { DescriptorGuard } from "./descriptor/guard.ts";
import { usesHeapLayout } from "./descriptor/tables.ts";
import { imageSite } from "./image/guard.ts";
import { IndexGuard } from "./index/guard.ts";
import { isMatrixAccess } from "./index/matrix.ts";
import { isDynamicComponent } from "./index/vector.ts";
import { isAccessChain, isNonSemantic, isUntypedChain } from "./opcodes.ts";
import { Carriers, findMoves, isTraced, type Move, type Use } from "./origin/carriers.ts";
import { isLink, isLogicalPointerType } from "./origin/path.ts";
import { Rebuilder } from "./origin/rebuild.ts";
import type { Guard, Site } from "./site.ts";

/** Which checks the uses of a value need. */
enum Risk {
  Descriptor = 1,
  Index = 2,
  Texel = 4,
}

/** These reach memory from a pointer by a distance that the index guard does not work out. */
const UNMEASURED = new Set([
  Op.CopyMemorySized,
  Op.RawAccessChainNV,
  Op.CooperativeMatrixLoadTensorNV,
  Op.CooperativeMatrixStoreTensorNV,
  Op.CooperativeVectorLoadNV,
  Op.CooperativeVectorStoreNV,
  Op.CooperativeVectorMatrixMulNV,
  Op.CooperativeVectorMatrixMulAddNV,
  Op.CooperativeVectorOuterProductAccumulateNV,
  Op.CooperativeVectorReduceSumAccumulateNV,
]);

const riskTable = new Scratch();

export class ResourceGuard implements Guard {
  private readonly rebuilder: Rebuilder;
  private readonly carriers: Carriers;
  private readonly descriptors: DescriptorGuard;
  private readonly indices: IndexGuard;
  private reader: OperandReader | undefined;
  /** By id. */
  private readonly risks: Int32Array;
  private hasRisks = false;
  /** By instruction: the moves of its operands. */
  private readonly handedOn = new Map<Inst, Move[]>();

  constructor(
    private readonly cx: GuardContext,
    private readonly functions: readonly Func[],
  ) {
    const risks = riskTable.take(cx.editor.bound).subarray(0, cx.editor.bound);
    const rebuilder = new Rebuilder(cx.editor);
    const carriers = new Carriers(cx);
    this.risks = risks;
    this.rebuilder = rebuilder;
    this.carriers = carriers;
    this.descriptors = new DescriptorGuard(cx, rebuilder, carriers, (id) => (risks[id] & Risk.Descriptor) !== 0);
    this.indices = new IndexGuard(cx, rebuilder, carriers, this.descriptors, (id) => (risks[id] & Risk.Index) !== 0);
    this.markRisks();
  }

  find(fn: Func): Site[] {
    const sites: Site[] = [];
    if (!this.hasRisks) return sites;
    for (const block of fn.blocks) {
      for (let i = 1; i < block.code.length; i++) {
        this.findAt(fn, block, block.code[i], sites);
        this.cx.checkSiteCount(sites.length);
      }
    }
    // A descriptor is checked before anything is asked of it, whichever operand it is.
    return sites.sort((p, q) => Number(q.kind === "descriptor") - Number(p.kind === "descriptor"));
  }

  isSite(access: Inst, pointer: Id): boolean {
    return (this.risks[pointer] & (Risk.Index | Risk.Texel)) !== 0 && !this.handedOn.has(access);
  }

  prepare(_fn: Func, chosen: ReadonlyMap<Site, number>): void {
    this.descriptors.replaceHeapIndices(chosen);
  }

  finish(): void {
    this.carriers.supply([...this.cx.editor.functions]);
    this.rebuilder.removeUnused();
  }

  private markRisks(): void {
    const { editor } = this.cx;
    const links: Inst[] = [];
    for (const { blocks } of this.functions) {
      for (const { code } of blocks) {
        for (let i = 1; i < code.length; i++) {
          if (!isLink(editor, code[i])) this.inspect(code[i]);
          else if (isTraced(editor, editor.word(code[i], 1))) links.push(code[i]);
        }
      }
    }
    for (const link of links) {
      const risk = this.ownRisk(link);
      this.risks[editor.word(link, 2)] = risk;
      this.hasRisks ||= risk !== 0;
    }
    if (this.hasRisks) this.spreadRisks(links);
  }

  private ownRisk(link: Inst): number {
    const { cx } = this;
    const opcode = cx.editor.opcode(link);
    if (opcode === Op.ImageTexelPointer) return cx.wants("image") ? Risk.Texel : 0;
    if (!isAccessChain(opcode)) return 0;
    const descriptor = cx.wants("descriptor") && this.descriptors.selectsDescriptor(link) ? Risk.Descriptor : 0;
    return descriptor | (cx.wants("index") && this.indices.mayOverrun(link) ? Risk.Index : 0);
  }

  private spreadRisks(links: readonly Inst[]): void {
    const { cx, risks } = this;
    const { editor } = cx;
    // The heap layout replaces an index before the descriptor is handed on.
    const carried = usesHeapLayout(cx) ? ~Risk.Descriptor : ~0;
    const followers = new Map<Id, [target: Id, mask: number][]>();
    const follow = (source: Id, target: Id, mask: number): void => {
      if (!followers.get(source)?.push([target, mask])) followers.set(source, [[target, mask]]);
    };
    for (const link of links) {
      follow(editor.word(link, 3), editor.word(link, 2), ~0);
      if (editor.opcode(link) === Op.SampledImage) follow(editor.word(link, 4), editor.word(link, 2), ~0);
    }
    const moves = findMoves(editor, this.functions);
    this.indices.views.follow(moves);
    for (const move of moves) {
      follow(Math.abs(move.source), Math.abs(move.target), carried);
      if (move.use) this.handedOn.set(move.use.user, [...(this.handedOn.get(move.use.user) ?? []), move]);
    }
    const pending = links.map((link) => editor.word(link, 2)).filter((id) => risks[id] !== 0);
    for (const source of pending) {
      for (const [target, mask] of followers.get(source) ?? []) {
        if (target >= risks.length || (risks[source] & mask & ~risks[target]) === 0) continue;
        risks[target] |= risks[source] & mask;
        pending.push(target);
      }
    }
    // A variable that holds a pointer can be followed only if every access to it names it.
    const holders = new Set<Id>();
    for (const { source, target, use } of moves) {
      if (use && editor.opcode(use.user) === Op.Store && (risks[source] & carried) !== 0) {
        if (
          editor.opcodeOf(target) !== Op.Variable ||
          followers.get(target)?.some(([id]) => editor.opcodeOf(id) !== Op.Load)
        ) {
          cx.refuse(
            use.user,
            "lost-pointer",
            "an indexed pointer or descriptor is stored where the guard cannot follow it",
          );
        }
        holders.add(target);
      }
    }
    for (const holder of holders) risks[holder] = 0;
  }

  /** Refuses what cannot be guarded wherever it stands. */
  private inspect(inst: Inst): void {
    const { cx } = this;
    const { editor } = cx;
    const opcode = editor.opcode(inst);
    if (opcode === Op.Load) {
      if (cx.wants("descriptor") && isDescriptorArray(editor, editor.word(inst, 3))) {
        cx.refuse(
          inst,
          "descriptor-array",
          "an array of descriptors is loaded whole, so its elements cannot be checked",
        );
      }
    } else if (isDynamicComponent(opcode)) {
      this.hasRisks = true;
    } else if (opcode < Op.CopyMemorySized || (opcode > Op.CopyMemorySized && opcode < Op.UntypedVariableKHR)) {
      return;
    } else if (isMatrixAccess(opcode)) {
      this.hasRisks = true;
    } else if (isUntypedChain(opcode) || opcode === Op.UntypedImageTexelPointerEXT) {
      if (!isLogicalPointerType(editor, editor.word(inst, 1))) return;
      const hint = 'Only the "address" kind of guard can be used with descriptor heaps and untyped pointers.';
      if (cx.wants("descriptor") || cx.wants("index") || cx.wants("image")) {
        cx.refuse(inst, "untyped-pointer", "nothing says how far the memory behind an untyped pointer goes", hint);
      }
    } else if (UNMEASURED.has(opcode) && cx.wants("index")) {
      if (!this.usesLogicalPointer(inst)) return;
      const message = `the index guard cannot tell how much of an array ${opcodeName(opcode)} touches`;
      cx.refuse(inst, "unknown-extent", message, 'Leave out the "index" kind of guard.');
    }
  }

  private usesLogicalPointer(inst: Inst): boolean {
    const { editor } = this.cx;
    return this.idWords(inst).some((word) => isLogicalPointerType(editor, editor.typeOf(editor.word(inst, word))));
  }

  private findAt(fn: Func, block: Block, user: Inst, sites: Site[]): void {
    const { cx, risks } = this;
    const { editor } = cx;
    const opcode = editor.opcode(user);
    if (isDynamicComponent(opcode)) {
      const site = cx.wants("index") ? this.indices.componentSite(user) : undefined;
      if (site) sites.push(site);
      return;
    }
    const spansArray = isMatrixAccess(opcode) && cx.wants("index");
    let mayUseRisk = spansArray;
    for (let word = editor.wordCount(user) - 1; word > 0 && !mayUseRisk; word--) {
      const id = editor.word(user, word);
      mayUseRisk = id < risks.length && risks[id] !== 0;
    }
    if (!mayUseRisk || isLink(editor, user) || this.touchesNothing(user)) return;
    for (const word of this.idWords(user)) {
      const operand = editor.word(user, word);
      const isMatrixPointer = spansArray && isLogicalPointerType(editor, editor.typeOf(operand));
      const risk = (risks[operand] ?? 0) | (isMatrixPointer ? Risk.Index : 0);
      if (risk === 0) continue;
      const use: Use = { fn, user, word };
      const move = this.handedOn.get(user)?.find((candidate) => candidate.use?.word === word);
      if (move === undefined) sites.push(...this.sitesOf(use, block, risk));
      else if (usesHeapLayout(cx) && risk & Risk.Descriptor) {
        const home = move.before === user ? block : fn.blocks.find(({ code }) => code.at(-1) === move.before);
        sites.push(...this.descriptors.sites(use, home ?? block, move.before));
      }
    }
  }

  private sitesOf(use: Use, block: Block, risk: number): Site[] {
    const { cx } = this;
    const { editor } = cx;
    const opcode = editor.opcode(use.user);
    const keepsIt = opcode === Op.CompositeConstruct || opcode === Op.CompositeInsert;
    if (keepsIt || opcode === Op.Phi || isTerminator(opcode) || isTraced(editor, editor.resultType(use.user))) {
      cx.refuse(use.user, "lost-pointer", `the guard cannot follow an indexed pointer through ${opcodeName(opcode)}`);
    }
    const sites = risk & Risk.Descriptor ? this.descriptors.sites(use, block, use.user) : [];
    if (risk & Risk.Index) sites.push(this.indices.site(use));
    if (risk & Risk.Texel) sites.push(imageSite(cx, this.rebuilder, use));
    return sites;
  }

  private touchesNothing(inst: Inst): boolean {
    const { editor } = this.cx;
    const opcode = editor.opcode(inst);
    return (opcode >= Op.PtrEqual && opcode <= Op.PtrDiff) || isNonSemantic(editor, inst);
  }

  /** The words of an instruction that hold values as operands. Only loads and stores are newer than the user's module. */
  private idWords(inst: Inst): number[] {
    const { editor } = this.cx;
    if (editor.opcode(inst) === Op.Load) return [3];
    if (editor.opcode(inst) === Op.Store) return [1, 2];
    // The callee's id stands for what it returns, and is no value.
    if (editor.opcode(inst) === Op.FunctionCall) return editor.wordsFrom(inst, 4).map((_, i) => 4 + i);
    const { words, definitions } = editor.module;
    this.reader ??= new OperandReader(words, (id) => definitions[id] ?? 0);
    const found: number[] = [];
    for (this.reader.start(inst); this.reader.next(); ) {
      if (this.reader.kind === OperandKind.Id) found.push(this.reader.at - inst);
    }
    return found;
  }
}
