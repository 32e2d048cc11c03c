// NVIDIA's driver measures a runtime array from the first member of its first element. Where that member is not at
// offset 0, OpArrayLength comes out one short. Such an array is measured through a view that has scalars for elements.
// Nor may a length be asked of a variable pointer, so that of its block is taken where the pointer is formed.
import type { Builder } from "../../spirv/edit/builder.ts";
import type { Editor, Id } from "../../spirv/edit/editor.ts";
import { Capability, Decoration, Op } from "../../spirv/enums.generated.ts";
import type { GuardContext } from "../context.ts";
import type { DescriptorGuard } from "../descriptor/guard.ts";
import type { Cargo, Carriers, Move } from "../origin/carriers.ts";
import { isArrayType, type Path, pathsTo, pointeeOf, type Subscript, storageOf, subscriptsOf } from "../origin/path.ts";
import type { Rebuilder } from "../origin/rebuild.ts";

const COMPOSITES = [Op.TypeStruct, Op.TypeArray, Op.TypeMatrix, Op.TypeVector];
const MAX_DEPTH = 256;

/** The first scalar of a type, if a gap lies before it. */
function scalarAfterGap(editor: Editor, element: Id): Id | undefined {
  let hasGap = false;
  let type = element;
  for (let depth = 0; depth < MAX_DEPTH; depth++) {
    if (!COMPOSITES.includes(editor.opcodeOf(type))) return hasGap ? type : undefined;
    if (editor.wordCount(editor.definition(type)) < 3) break;
    if (editor.declarations.parameter(type, Decoration.Offset, 0)) hasGap = true;
    type = editor.wordOf(type, 2);
  }
  return undefined;
}

function startsWithGap(editor: Editor, block: Id): boolean {
  return scalarAfterGap(editor, editor.wordOf(lastMember(editor, block).array, 2)) !== undefined;
}

function mayBeVariablePointer(editor: Editor, { root, links }: Path): boolean {
  if (editor.opcodeOf(root) === Op.Variable) return links.some(({ inst }) => editor.opcode(inst) === Op.PtrAccessChain);
  return [Capability.VariablePointers, Capability.VariablePointersStorageBuffer].some((it) => editor.hasCapability(it));
}

/** Measures the runtime arrays that need a view. Only a buffer's variable has one, and a parameter or a phi hides that. */
export class LengthViews {
  /** Beside a pointer to a block: the length of its runtime array. */
  private readonly lengthCargo: Cargo = {
    name: "length",
    size: 1,
    pack: (b, { user, word }, send) => {
      const pointer = b.editor.word(user, word);
      const [path] = pathsTo(b.editor, pointer);
      const measure = (): Id => this.measure(b, path, subscriptsOf(b.editor, path), pointeeOf(b.editor, pointer));
      this.descriptors.ifGood(
        b,
        path,
        () => send([measure()]),
        () => send([b.word(0)]),
      );
    },
  };

  /** Beside a pointer to a whole array of blocks: the id of its variable. */
  private readonly variableCargo: Cargo = {
    name: "variable",
    size: 1,
    pack: (b, { user, word }, send) => {
      const [{ root }] = pathsTo(b.editor, b.editor.word(user, word));
      send(b.editor.opcodeOf(root) === Op.Variable ? [b.word(root)] : this.carriers.read(b, this.variableCargo, root));
    },
  };

  private readonly handedOn = new Set<Id>();

  constructor(
    private readonly cx: GuardContext,
    private readonly rebuilder: Rebuilder,
    private readonly carriers: Carriers,
    private readonly descriptors: DescriptorGuard,
  ) {}

  /** To be called with the module's moves, before anything is measured. */
  follow(moves: readonly Move[]): void {
    const { editor } = this.cx;
    for (const { source, use } of moves) {
      if (use && isArrayType(editor, pointeeOf(editor, source))) this.handedOn.add(pathsTo(editor, source)[0].root);
    }
  }

  /** The length of the block's runtime array, unless the path can be asked. `outer` are the subscripts that select the block. */
  lengthOf(b: Builder, path: Path, outer: readonly Subscript[], block: Id): Id | undefined {
    const { editor } = b;
    const needsVariable = startsWithGap(editor, block) || mayBeVariablePointer(editor, path);
    const isBlock = outer.every(({ container }) => isArrayType(editor, container));
    return needsVariable && isBlock ? this.measure(b, path, outer, block) : undefined;
  }

  private measure(b: Builder, path: Path, outer: readonly Subscript[], block: Id): Id {
    const { editor } = b;
    const { root } = path;
    const descriptors = outer.map(({ index }) => index);
    const needsView = startsWithGap(editor, block);
    const through = (variable: Id): Id => {
      let pointer = variable;
      if (needsView) pointer = viewOf(this.cx, b, variable, descriptors, block);
      else if (outer.length > 0) pointer = b.chain(block, variable, ...descriptors);
      if (outer.length > 0 && this.rebuilder.isNonUniform(path)) this.rebuilder.markNonUniform(pointer);
      return b.op(Op.ArrayLength, b.types.u32, pointer, needsView ? 0 : lastMember(editor, block).member);
    };
    if (editor.opcodeOf(root) === Op.Variable) return through(root);
    if (outer.length === 0) return this.carriers.read(b, this.lengthCargo, root)[0];
    const [actual] = this.carriers.read(b, this.variableCargo, root);
    let length = b.word(0);
    for (const variable of this.handedOn) {
      if (editor.opcodeOf(variable) !== Op.Variable || editor.typeOf(variable) !== editor.typeOf(root)) continue;
      length = b.valueIf(b.test(Op.IEqual, actual, b.word(variable)), length, () => through(variable));
    }
    return length;
  }
}

function lastMember(editor: Editor, block: Id): { member: number; array: Id } {
  const member = editor.wordCount(editor.definition(block)) - 3;
  return { member, array: editor.wordOf(block, 2 + member) };
}

/**
 * A pointer to the block of the variable's view, whose only member is an array of the same offset and stride.
 * `descriptors` are the indices that select the block.
 */
function viewOf(cx: GuardContext, b: Builder, variable: Id, descriptors: readonly Id[], block: Id): Id {
  const { editor } = cx;
  const { declarations, types } = editor;
  const { member, array } = lastMember(editor, block);
  const scalar = scalarAfterGap(editor, editor.wordOf(array, 2)) ?? types.u32;
  const plainBlock = cx.once(`lengthBlock${block}`, () => {
    const scalars = types.distinct(Op.TypeRuntimeArray, scalar);
    const id = types.distinct(Op.TypeStruct, scalars);
    editor.copyDecorations(array, scalars);
    editor.copyDecorations(block, id);
    editor.decorateMember(id, 0, Decoration.Offset, declarations.parameter(block, Decoration.Offset, member) ?? 0);
    editor.decorateMember(id, 0, Decoration.NonWritable);
    return id;
  });
  const view = cx.once(`length${variable}`, () => {
    const levels: Id[] = [];
    for (let type = pointeeOf(editor, variable); levels.length < descriptors.length; type = editor.wordOf(type, 2))
      levels.push(type);
    const around = (inner: Id, level: Id): Id =>
      types.distinct(editor.opcodeOf(level), inner, ...editor.wordsFrom(editor.definition(level), 3));
    const id = cx.variable("length", storageOf(editor, variable), levels.reduceRight(around, plainBlock));
    for (const kind of [Decoration.DescriptorSet, Decoration.Binding])
      editor.decorate(id, kind, declarations.parameter(variable, kind) ?? 0);
    return id;
  });
  return descriptors.length === 0 ? view : b.chain(plainBlock, view, ...descriptors);
}
