// Checks each index into an array of descriptors, where the descriptor is used.
import type { Builder } from "../../spirv/edit/builder.ts";
import type { Id, Inst } from "../../spirv/edit/editor.ts";
import { type Block, terminatorOf } from "../../spirv/edit/functions.ts";
import { Capability, Decoration, ExecutionModel, Op, StorageClass } from "../../spirv/enums.generated.ts";
import type { GuardContext } from "../context.ts";
import { type Cargo, type Carriers, Insertions, type Use } from "../origin/carriers.ts";
import { isZero, saturatedWord } from "../origin/integers.ts";
import {
  isArrayType,
  isLogicalPointerType,
  nameOfPart,
  type Path,
  pathsTo,
  type Subscript,
  storageOf,
  subscriptsOf,
} from "../origin/path.ts";
import type { Rebuilder } from "../origin/rebuild.ts";
import { accessOf, skipUnless, zeroUnless } from "../origin/skip.ts";
import type { Site } from "../site.ts";
import { unspeculated } from "../speculation.ts";
import { isDescriptorArray, wantedTypes } from "./arrays.ts";
import { BINDING_TABLE, DESCRIPTOR_TYPES, directoryRow } from "./layout.ts";
import { checkedHeapIndex, noteFault, probe, type Request, UNSIZED, usesHeapLayout } from "./tables.ts";

/** What the check says of one descriptor. */
interface Verdict {
  readonly faultBits: Id;
  readonly request: Request;
  /** Where the check failed, `index` may be another one, and `isUsable` says whether that is good. */
  readonly isUsable: Id;
  readonly index: Id;
}

/** A use in the heap layout, and the instruction before which its index must be ready. */
interface HeapUse extends Use {
  readonly before: Inst;
  /** Which of the operand's paths. */
  readonly branch: number;
}

/** One check of the heap layout, which serves the uses of one access chain in one block, or in all. */
interface HeapCheck {
  readonly uses: HeapUse[];
  readonly isAtChain: boolean;
}

export class DescriptorGuard {
  private readonly heapChecks = new Map<Site, HeapCheck>();
  private readonly heapChecksByChain = new Map<Inst, Map<Block, HeapCheck>>();
  private carriesToDerivatives = false;

  /** The verdict on a descriptor that is handed on. The value itself is rebuilt with an index that is in range. */
  private readonly verdictCargo: Cargo = {
    name: "descriptor",
    size: 6,
    pack: (b, { fn, user, word }, send) => {
      const { editor } = this.cx;
      const isFragment = this.cx.entriesReaching(fn).every(({ model }) => model === ExecutionModel.Fragment);
      let words = new Array<Id>(this.verdictCargo.size).fill(b.word(0));
      for (const branch of pathsTo(editor, editor.word(user, word)).keys()) {
        const path = pathsTo(editor, editor.word(user, word))[branch];
        if (!this.needsCheck(path)) continue;
        const verdict = this.judge(b, path, this.carriesToDerivatives && isFragment);
        editor.setWord(user, word, this.rebuild(b, path, b.select(verdict.isUsable, verdict.index, b.word(0))));
        const isBlocked = b.select(verdict.isUsable, words[1], b.word(1));
        const isFirst = isZero(b, words[0]);
        words = [verdict.faultBits, 0, ...verdict.request].map((next, i) =>
          i === 1 ? isBlocked : b.select(isFirst, next, words[i]),
        );
      }
      send(words);
    },
  };

  /** Which array a parameter is, when a whole one is passed to a function. */
  private readonly rowCargo: Cargo = {
    name: "array",
    size: 1,
    pack: (b, { user, word }, send) => send([this.rowOf(b, pathsTo(b.editor, b.editor.word(user, word))[0].root)]),
  };

  /** `isSuspect` says whether a value from elsewhere may be a descriptor that was taken from an array. */
  constructor(
    private readonly cx: GuardContext,
    private readonly rebuilder: Rebuilder,
    private readonly carriers: Carriers,
    private readonly isSuspect: (value: Id) => boolean,
  ) {}

  /** Whether the access chain takes a descriptor from an array. The heap layout leaves samplers alone. */
  selectsDescriptor(chain: Inst): boolean {
    const { cx } = this;
    const { editor } = cx;
    const array = editor.word(chain, 3);
    if (editor.wordCount(chain) === 4 || !isDescriptorArray(editor, array)) return false;
    if (isArrayType(editor, editor.wordOf(editor.wordOf(editor.typeOf(array), 3), 2))) {
      cx.refuse(chain, "descriptor-array", "an array of descriptors has more than one dimension, which Vulkan forbids");
    }
    return !usesHeapLayout(cx) || wantedTypes(editor, array) !== DESCRIPTOR_TYPES.sampler;
  }

  /** The sites of one operand: two for an image and a sampler that both come from arrays. */
  sites(use: Use, block: Block, before: Inst): Site[] {
    const { editor } = this.cx;
    return pathsTo(editor, editor.word(use.user, use.word)).flatMap((path, branch) => {
      if (!this.needsCheck(path)) return [];
      const site: Site = {
        kind: "descriptor",
        at: before,
        variable: nameOfPart(editor, path.root, [], 0),
        access: accessOf(editor, use.user),
        rewrite: (b, id, proceed) =>
          usesHeapLayout(this.cx) ? proceed() : this.skipIfBad(b, use, branch, id, proceed),
      };
      return !usesHeapLayout(this.cx) || this.addHeapUse(site, path, block, { ...use, before, branch }) ? [site] : [];
    });
  }

  /** Writes the heap layout's checks. They replace an index, and so surround nothing. */
  replaceHeapIndices(chosen: ReadonlyMap<Site, number>): void {
    const { cx } = this;
    const { editor } = cx;
    const insertions = new Insertions();
    for (const [site, id] of chosen) {
      const check = this.heapChecks.get(site);
      if (check === undefined) continue;
      const pathOf = ({ user, word, branch }: HeapUse): Path => pathsTo(editor, editor.word(user, word))[branch];
      const [first] = check.uses;
      const subscript = this.subscriptOf(pathOf(first)) as Subscript;
      let index = 0;
      insertions.add(first.fn, check.isAtChain ? subscript.chain : first.before, (b) => {
        index = checkedHeapIndex(cx, b, b.word(id), this.requestOf(b, pathOf(first), subscript));
        if (!check.isAtChain) return;
        if (check.uses.some((use) => this.rebuilder.isNonUniform(pathOf(use)))) {
          this.rebuilder.markNonUniform(index);
          for (const use of check.uses)
            for (const { inst } of pathOf(use).links) this.rebuilder.markNonUniform(editor.result(inst));
        }
        editor.setWord(subscript.chain, subscript.word, index);
      });
      for (const use of check.isAtChain ? [] : check.uses) {
        insertions.add(use.fn, use.before, (b) =>
          editor.setWord(use.user, use.word, this.rebuild(b, pathOf(use), index)),
        );
      }
    }
    insertions.apply(editor);
  }

  /** Runs `use` only where the descriptor on the path may be touched, and `otherwise` elsewhere. Nothing is reported. */
  ifGood(b: Builder, path: Path, use: () => void, otherwise: () => void): void {
    if (usesHeapLayout(this.cx) || !this.cx.wants("descriptor") || !this.needsCheck(path)) use();
    else b.ifElse(this.judge(b, path, false).isUsable, 0, use, otherwise);
  }

  private needsCheck(path: Path): boolean {
    return this.isSuspect(path.root) || this.subscriptOf(path) !== undefined;
  }

  private subscriptOf(path: Path): Subscript | undefined {
    const [first] = subscriptsOf(this.cx.editor, path);
    return first && this.selectsDescriptor(first.chain) ? first : undefined;
  }

  /** Returns whether the use needs a check of its own. */
  private addHeapUse(site: Site, path: Path, block: Block, use: HeapUse): boolean {
    const { chain } = this.subscriptOf(path) as Subscript;
    const byBlock = this.heapChecksByChain.get(chain) ?? new Map<Block, HeapCheck>();
    this.heapChecksByChain.set(chain, byBlock);
    const [earliest] = byBlock.values();
    const serving = earliest?.isAtChain ? earliest : byBlock.get(block);
    serving?.uses.push(use);
    if (serving) return false;
    const check = { uses: [use], isAtChain: chain > block.code[0] && chain < terminatorOf(block) };
    byBlock.set(block, check);
    this.heapChecks.set(site, check);
    return true;
  }

  private skipIfBad(b: Builder, { user, word }: Use, branch: number, id: number, proceed: () => Id): Id {
    const { cx } = this;
    const { editor } = cx;
    const path = pathsTo(editor, editor.word(user, word))[branch];
    const isCarried = this.subscriptOf(path) === undefined;
    const needsQuad = takesDerivatives(editor.opcode(user)) && (isCarried || this.rebuilder.isNonUniform(path));
    this.carriesToDerivatives ||= needsQuad && isCarried;
    const { faultBits, request, isUsable, index } = this.judge(b, path, needsQuad);
    const isGood = isZero(b, faultBits);
    const isBuffer =
      isLogicalPointerType(editor, editor.typeOf(path.root)) &&
      storageOf(editor, path.root) !== StorageClass.UniformConstant;
    noteFault(cx, b, id, faultBits, request);
    const within = (): Id => {
      editor.setWord(user, word, this.rebuild(b, path, index));
      return isBuffer ? unspeculated(cx, b, proceed()) : proceed();
    };
    if (editor.opcode(user) === Op.RayQueryInitializeKHR)
      return skipUnless(b, user, isGood, within, () => initializeEmptyQuery(b, user));
    return needsQuad
      ? zeroUnless(b, isGood, skipUnless(b, user, isUsable, within))
      : skipUnless(b, user, isGood, within);
  }

  /**
   * With `forQuad`, a lane whose index is bad borrows a good one from its quad. It can then sample beside its
   * neighbours, whose derivatives need it, and the access is skipped only by a whole quad.
   */
  private judge(b: Builder, path: Path, forQuad: boolean): Verdict {
    const subscript = this.subscriptOf(path);
    if (subscript === undefined) {
      const [faultBits, isBlocked, ...request] = this.carriers.read(b, this.verdictCargo, path.root);
      return { faultBits, request: request as Request, isUsable: isZero(b, isBlocked), index: request[0] };
    }
    const request = this.requestOf(b, path, subscript);
    const [own, ...array] = request;
    const faultBits = probe(this.cx, b, request);
    const isGood = isZero(b, faultBits);
    if (!forQuad || !this.rebuilder.isNonUniform(path)) return { faultBits, request, isUsable: isGood, index: own };
    const index = b.select(isGood, own, goodIndexInQuad(b, isGood, own));
    // In divergent code the neighbours' values are undefined, so the borrowed index is checked as well.
    const isUsable = b.valueIf(b.not(isGood), isGood, () => isZero(b, probe(this.cx, b, [index, ...array])));
    return { faultBits, request, isUsable, index };
  }

  private rebuild(b: Builder, path: Path, index: Id | undefined): Id {
    const subscript = this.subscriptOf(path);
    return this.rebuilder.rebuild(b, path, subscript && index !== undefined ? [{ ...subscript, index }] : []);
  }

  private requestOf(b: Builder, { root }: Path, { index, container }: Subscript): Request {
    const { editor, options } = this.cx;
    const place = this.placeOf(root);
    const chosen = options.descriptors?.wanted?.find(
      ({ set, binding }) => set === place?.set && binding === place.binding,
    );
    const ofType = wantedTypes(editor, root) & (usesHeapLayout(this.cx) ? ~DESCRIPTOR_TYPES.sampler : ~0);
    const isSized = editor.opcodeOf(container) === Op.TypeArray;
    const length = isSized ? saturatedWord(b, editor.wordOf(container, 3)) : b.word(UNSIZED);
    return [saturatedWord(b, index), b.word(chosen?.mask ?? ofType), this.rowOf(b, root), length];
  }

  private placeOf(array: Id): { set: number; binding: number } | undefined {
    const { editor } = this.cx;
    if (editor.opcodeOf(array) !== Op.Variable) return undefined;
    const set = editor.declarations.parameter(array, Decoration.DescriptorSet) ?? 0;
    const binding = editor.declarations.parameter(array, Decoration.Binding) ?? 0;
    if (set < BINDING_TABLE.sets && binding <= BINDING_TABLE.maxBinding) return { set, binding };
    const limits = `sets below ${BINDING_TABLE.sets} and bindings up to ${BINDING_TABLE.maxBinding}`;
    const message = `an array of descriptors is at set ${set}, binding ${binding}, and the guard knows ${limits}`;
    return this.cx.refuse(editor.definition(array), "descriptor-array", message);
  }

  private rowOf(b: Builder, array: Id): Id {
    const place = this.placeOf(array);
    return place ? b.word(directoryRow(place.set, place.binding)) : this.carriers.read(b, this.rowCargo, array)[0];
  }
}

function takesDerivatives(opcode: Op): boolean {
  switch (opcode) {
    case Op.ImageSampleImplicitLod:
    case Op.ImageSampleDrefImplicitLod:
    case Op.ImageSampleProjImplicitLod:
    case Op.ImageSampleProjDrefImplicitLod:
    case Op.ImageSparseSampleImplicitLod:
    case Op.ImageSparseSampleDrefImplicitLod:
    case Op.ImageQueryLod:
      return true;
    default:
      return false;
  }
}

/**
 * Bad lanes offer 0 and good ones their index + 1, which a float holds exactly. For a lane that offers 0, the size of
 * a fine derivative is its neighbour's offer. This needs no subgroup feature. With no good lane, the result is -1.
 */
function goodIndexInQuad(b: Builder, isGood: Id, index: Id): Id {
  const { types } = b;
  const float = types.type(Op.TypeFloat, 32);
  b.editor.addCapability(Capability.DerivativeControl);
  let offer = b.select(isGood, b.binary(Op.IAdd, index, b.word(1)), b.word(0));
  for (const derivative of [Op.DPdxFine, Op.DPdyFine]) {
    const difference = b.op(Op.Bitcast, types.u32, b.op(derivative, float, b.op(Op.ConvertUToF, float, offer)));
    const size = b.op(Op.Bitcast, float, b.binary(Op.BitwiseAnd, difference, b.word(0x7fffffff)));
    offer = b.select(isZero(b, offer), b.op(Op.ConvertFToU, types.u32, size), offer);
  }
  return b.binary(Op.ISub, offer, b.word(1));
}

/** A query that was never initialized may run for ever, so it gets the null structure, in which every ray misses. */
function initializeEmptyQuery(b: Builder, initialize: Inst): void {
  const { editor, types } = b;
  const [query, structure, ...ray] = editor.wordsFrom(initialize, 1);
  const nowhere = types.null(types.vector(types.u32, 2));
  b.emit(
    Op.RayQueryInitializeKHR,
    query,
    b.op(Op.ConvertUToAccelerationStructureKHR, editor.typeOf(structure), nowhere),
    ...ray,
  );
}
