// NVIDIA's driver measures a runtime array from the first member of its first element. Where that member is not at
// offset 0, OpArrayLength comes out one short. Such an array is measured through a view that has scalars for elements.
import type { Builder } from "../../spirv/edit/builder.ts";
import type { Editor, Id } from "../../spirv/edit/editor.ts";
import { Decoration, Op } from "../../spirv/enums.generated.ts";
import type { GuardContext } from "../context.ts";
import { pointeeOf, storageOf } from "../origin/path.ts";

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

/**
 * Where the variable's runtime array needs a view: a pointer to the block of that view, whose only member is an array
 * of the same offset and stride. `descriptors` are the indices that select the block.
 */
export function viewToMeasure(
  cx: GuardContext,
  b: Builder,
  variable: Id,
  descriptors: readonly Id[],
  block: Id,
  member: number,
): Id | undefined {
  const { editor } = cx;
  const { declarations, types } = editor;
  const array = editor.wordOf(block, 2 + member);
  const scalar = scalarAfterGap(editor, editor.wordOf(array, 2));
  if (scalar === undefined) return undefined;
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
