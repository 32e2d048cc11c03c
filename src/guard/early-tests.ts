import type { Editor, Id, Inst } from "../spirv/edit/editor.ts";
import { BuiltIn, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass } from "../spirv/enums.generated.ts";
import { isAtomic } from "../spirv/opcodes.ts";
import type { Entry, GuardContext } from "./context.ts";

const TESTED_BUILT_INS = [BuiltIn.FragDepth, BuiltIn.FragStencilRefEXT, BuiltIn.SampleMask];
const TEST_MODES = [
  ExecutionMode.EarlyFragmentTests,
  ExecutionMode.EarlyAndLateFragmentTestsAMD,
  ExecutionMode.DepthReplacing,
  ExecutionMode.StencilRefReplacingEXT,
];
const OWN_STORAGE = [StorageClass.Function, StorageClass.Private, StorageClass.Output];

/**
 * Reporting is a side effect, which makes a driver run a fragment shader before the depth test. This tells whether the
 * shader, as it came, would give the same picture with the tests first.
 */
export function canTestEarly({ editor, options }: GuardContext, entry: Entry): boolean {
  if (entry.model !== ExecutionModel.Fragment || options.earlyTests === false) return false;
  const modes = editor.declarations.executionModes.get(entry.fn.id) ?? [];
  if (modes.some((at) => TEST_MODES.includes(editor.word(at, 2)))) return false;
  if (editor.wordsFrom(entry.at, entry.interfaceStart - entry.at).some((id) => feedsTests(editor, id))) return false;
  for (const fn of entry.reaches) {
    for (const { code } of fn.blocks)
      for (let i = 1; i < code.length; i++) if (hasEffect(editor, code[i])) return false;
  }
  return true;
}

function feedsTests(editor: Editor, variable: Id): boolean {
  if (editor.wordOf(variable, 3) !== StorageClass.Output) return false;
  for (const id of [variable, editor.wordOf(editor.typeOf(variable), 3)]) {
    for (let use = editor.declarations.of(id); use; use = use.next) {
      if (use.kind === Decoration.BuiltIn && TESTED_BUILT_INS.includes(editor.word(use.at, 0))) return true;
    }
  }
  return false;
}

function hasEffect(editor: Editor, inst: Inst): boolean {
  const opcode = editor.opcode(inst);
  switch (opcode) {
    case Op.Store:
    case Op.CopyMemory:
    case Op.CopyMemorySized:
    case Op.CooperativeMatrixStoreKHR:
    case Op.CooperativeVectorStoreNV:
      return !OWN_STORAGE.includes(editor.wordOf(editor.typeOf(editor.word(inst, 1)), 2));
    case Op.Kill:
    case Op.TerminateInvocation:
    case Op.DemoteToHelperInvocation:
    case Op.ImageWrite:
    case Op.DepthAttachmentReadEXT:
    case Op.StencilAttachmentReadEXT:
      return true;
    default:
      return isAtomic(opcode);
  }
}
