/** Tells the log which invocation is running. */
import { WHOLE } from "../spirv/declarations.ts";
import type { Builder } from "../spirv/edit/builder.ts";
import type { Id } from "../spirv/edit/editor.ts";
import { BuiltIn, Decoration, ExecutionModel, Op, StorageClass } from "../spirv/enums.generated.ts";
import type { Entry, GuardContext } from "./context.ts";

/** A built-in, its name, and how many of its components identify an invocation. */
type Identifier = readonly [builtIn: BuiltIn, name: string, used: number];

const PRIMITIVE: Identifier = [BuiltIn.PrimitiveId, "PrimitiveId", 1];

function identifiersOf(model: ExecutionModel): Identifier[] {
  switch (model) {
    case ExecutionModel.Vertex:
      return [
        [BuiltIn.VertexIndex, "VertexIndex", 1],
        [BuiltIn.InstanceIndex, "InstanceIndex", 1],
      ];
    case ExecutionModel.TessellationControl:
    case ExecutionModel.Geometry:
      return [PRIMITIVE, [BuiltIn.InvocationId, "InvocationId", 1]];
    case ExecutionModel.TessellationEvaluation:
      return [PRIMITIVE];
    case ExecutionModel.Fragment:
      return [[BuiltIn.FragCoord, "FragCoord", 2]];
    default:
      return model >= ExecutionModel.RayGenerationKHR && model <= ExecutionModel.CallableKHR
        ? [[BuiltIn.LaunchIdKHR, "LaunchId", 3]]
        : [[BuiltIn.GlobalInvocationId, "GlobalInvocationId", 3]];
  }
}

/** What the words of a log entry's invocation hold, such as `FragCoord.x`. */
export function invocationNames(model: ExecutionModel): string[] {
  const names: string[] = [];
  for (const [, name, used] of identifiersOf(model))
    for (let i = 0; i < used; i++) names.push(used === 1 ? name : `${name}.${"xyz"[i]}`);
  return names;
}

/** A module's only entry point is asked at the fault. One of several says who it is when it starts. */
export function whoAmI(cx: GuardContext, b: Builder): { entryPoint: Id; invocation: Id[] } {
  if (cx.entries.length === 1) return { entryPoint: b.word(0), invocation: readInvocation(cx, b, cx.entries[0]) };
  const who = b.load(identity(cx));
  return { entryPoint: b.component(who, 3), invocation: [0, 1, 2].map((i) => b.component(who, i)) };
}

/** A word that depends on which entry point is running. */
export function byEntryPoint(cx: GuardContext, b: Builder, wordFor: (entry: Entry) => number): Id {
  const words = cx.entries.map(wordFor);
  let value = b.word(words[0]);
  if (words.every((word) => word === words[0])) return value;
  const running = b.component(b.load(identity(cx)), 3);
  words.forEach((word, index) => {
    if (word !== words[0]) value = b.select(b.test(Op.IEqual, running, b.word(index)), b.word(word), value);
  });
  return value;
}

/** Starts each entry point of a module that has several. */
export function introduce(cx: GuardContext, b: Builder, entry: Entry): void {
  b.store(identity(cx), b.vector(...readInvocation(cx, b, entry), b.word(entry.index)));
}

function identity(cx: GuardContext): Id {
  const { types } = cx.editor;
  return cx.state("invocation", types.vector(types.u32, 4));
}

function readInvocation(cx: GuardContext, b: Builder, entry: Entry): Id[] {
  const { editor } = cx;
  const words: Id[] = [];
  for (const [builtIn, , used] of identifiersOf(entry.model)) {
    const value = b.load(builtInPointer(cx, b, entry, builtIn, used));
    for (let i = 0; i < used; i++) {
      const part = used === 1 ? value : b.component(value, i);
      const convert = builtIn === BuiltIn.FragCoord ? Op.ConvertFToU : Op.Bitcast;
      words.push(editor.typeOf(part) === b.types.u32 ? part : b.op(convert, b.types.u32, part));
    }
  }
  while (words.length < 3) words.push(b.word(0));
  return words;
}

/** An entry point may list a built-in only once, so the shader's own variable or block member is used if it has one. */
function builtInPointer(cx: GuardContext, b: Builder, entry: Entry, builtIn: BuiltIn, used: number): Id {
  const { editor } = cx;
  const { declarations, types } = editor;
  for (const id of editor.wordsFrom(entry.at, entry.interfaceStart - entry.at)) {
    if (editor.opcodeOf(id) !== Op.Variable || editor.wordOf(id, 3) !== StorageClass.Input) continue;
    if (declarations.parameter(id, Decoration.BuiltIn) === builtIn) return id;
    const block = editor.wordOf(editor.typeOf(id), 3);
    for (let use = declarations.of(block); use; use = use.next) {
      if (use.kind !== Decoration.BuiltIn || use.member === WHOLE || editor.word(use.at, 0) !== builtIn) continue;
      return b.chain(editor.wordOf(block, 2 + use.member), id, b.word(use.member));
    }
  }
  const id = cx.once(`builtIn${builtIn}`, () => {
    const isFloat = builtIn === BuiltIn.FragCoord;
    const type = isFloat ? types.vector(types.type(Op.TypeFloat, 32), 4) : types.vector(types.u32, used);
    const variable = editor.declareValue(Op.Variable, types.pointer(StorageClass.Input, type), [StorageClass.Input]);
    editor.decorate(variable, Decoration.BuiltIn, builtIn);
    return variable;
  });
  editor.addToInterface(entry.index, [id]);
  return id;
}
