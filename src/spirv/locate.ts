/** Places and names for messages. Each call walks the module, so call them only on failure. Neither throws. */
import type { Place } from "../base/errors.ts";
import { HEADER_WORDS, resultPosition } from "./binary.ts";
import { Op, ShaderDebugInfo } from "./enums.generated.ts";
import { opcodeName } from "./grammar.ts";
import type { Module } from "./module.ts";

/** Describes the instruction that holds the word at `wordOffset`, with the source line in force there. */
export function locate(module: Module, wordOffset: number): Place {
  return locateAll(module, [wordOffset])[0];
}

/** As `locate`, for offsets in rising order, in one walk. */
export function locateAll(module: Module, wordOffsets: readonly number[]): Place[] {
  const { words } = module;
  const places: Place[] = [];
  let marker = 0;
  for (let at = HEADER_WORDS; at < words.length && places.length < wordOffsets.length; ) {
    const opcode = words[at] & 0xffff;
    const end = at + (words[at] >>> 16);
    const debug = debugInstruction(module, at);
    if (opcode === Op.Line || debug === ShaderDebugInfo.DebugLine) marker = at;
    else if (opcode === Op.NoLine || debug === ShaderDebugInfo.DebugNoLine) marker = 0;
    while (places.length < wordOffsets.length && wordOffsets[places.length] < end) {
      const word = wordOffsets[places.length];
      places.push(word < at ? { word } : placeOf(module, at, marker));
    }
    if (endsLineScope(opcode)) marker = 0;
    at = end;
  }
  return places.concat(wordOffsets.slice(places.length).map((word) => ({ word })));
}

export function functionHasLines(module: Module, id: number): boolean {
  const { words } = module;
  for (let at = module.definitions[id]; at < words.length; at += words[at] >>> 16) {
    const opcode = words[at] & 0xffff;
    if (opcode === Op.FunctionEnd) break;
    if (opcode === Op.Line || debugInstruction(module, at) === ShaderDebugInfo.DebugLine) return true;
  }
  return false;
}

export function isDebugInfoSet(module: Module, id: number): boolean {
  return module.textOf(id, Op.ExtInstImport)?.startsWith("NonSemantic.Shader.DebugInfo.") === true;
}

function placeOf(module: Module, at: number, marker: number): Place {
  const opcode = module.words[at] & 0xffff;
  const position = resultPosition(opcode);
  const result = position === 0 ? "" : `%${module.originalWords[at + position]} = `;
  return { word: at, instruction: result + opcodeName(opcode), ...(marker === 0 ? {} : sourceOf(module, marker)) };
}

/** `%name` from the id's OpName, or else `%` and its number in the user's file. */
export function nameOf(module: Module, id: number): string {
  const { words } = module;
  for (let at = HEADER_WORDS; at < module.firstFunction; at += words[at] >>> 16) {
    if ((words[at] & 0xffff) !== Op.Name || words[at + 1] !== id) continue;
    const name = module.stringOperand(at, 2);
    if (name !== "") return `%${name}`;
  }
  return `%${module.originalId(id)}`;
}

function endsLineScope(opcode: number): boolean {
  return (
    (opcode >= Op.Branch && opcode <= Op.Unreachable) || opcode === Op.TerminateInvocation || opcode === Op.FunctionEnd
  );
}

/** Offset of the id's definition if it has this opcode, or 0. */
function definedBy(module: Module, id: number, opcode: Op): number {
  return module.opcodeOf(id) === opcode ? module.definitions[id] : 0;
}

function constantOf(module: Module, id: number): number | undefined {
  const at = definedBy(module, id, Op.Constant);
  return at === 0 ? undefined : module.words[at + 3];
}

/** Which instruction of NonSemantic.Shader.DebugInfo is at `at`, if one that tells of lines is. */
function debugInstruction(module: Module, at: number): ShaderDebugInfo | undefined {
  const { words } = module;
  if ((words[at] & 0xffff) !== Op.ExtInst) return undefined;
  const instruction = words[at + 4];
  const count = words[at] >>> 16;
  const tellsOfLines =
    instruction === ShaderDebugInfo.DebugNoLine ||
    (instruction === ShaderDebugInfo.DebugLine && count >= 9) ||
    (instruction === ShaderDebugInfo.DebugSource && count >= 6);
  return tellsOfLines && isDebugInfoSet(module, words[at + 3]) ? instruction : undefined;
}

function sourceOf(module: Module, marker: number): Place {
  const { words } = module;
  if ((words[marker] & 0xffff) === Op.Line) {
    return { file: module.textOf(words[marker + 1], Op.String), line: words[marker + 2], column: words[marker + 3] };
  }
  const source = definedBy(module, words[marker + 5], Op.ExtInst);
  const named = source !== 0 && debugInstruction(module, source) === ShaderDebugInfo.DebugSource;
  return {
    file: named ? module.textOf(words[source + 5], Op.String) : undefined,
    line: constantOf(module, words[marker + 6]),
    column: constantOf(module, words[marker + 8]),
  };
}
