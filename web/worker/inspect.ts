/** All that is shown of a module before it is compiled. */

import { type Diagnostic, disassemblePartly, reflect, validate } from "../../src/index.ts";
import { decodeModule, type Module } from "../../src/spirv/module.ts";
import { readShader } from "../../src/spirv/read.ts";
import { withoutBomAndCrlf } from "../../src/spirv/text/assemble.ts";
import type { Content, Files, Inspection, ModuleView, Problem, Request, Subject } from "../protocol.ts";
import { assemblyIn, bytesOf, readBlob } from "./contents.ts";
import { countLines, Derived, linesByWord, wordsByLine } from "./lines.ts";
import { RULES, refusalOf } from "./problems.ts";
import { layOutSource } from "./source.ts";

export function inspect({ content, sources }: Request<"inspect">): Inspection {
  let text: string | undefined;
  let isDisassembly = false;
  try {
    const bytes = bytesOf(content);
    const assembly = content.kind === "text" ? undefined : assemblyIn(bytes);
    text = content.kind === "text" ? content.text : assembly && withoutBomAndCrlf(assembly);
    isDisassembly = text === undefined;
    text ??= disassemblePartly(bytes).text;
    const binary = readShader(bytes);
    const shown = viewOf(content, binary, decodeModule(binary), text, sources);
    return content.kind === "text" ? shown : { ...shown, text };
  } catch (error) {
    const refusal = refusalOf(error);
    // A disassembly ends with the line that marks its damage.
    const lineOfDamage = isDisassembly && text !== undefined ? countLines(text) - 1 : 0;
    const spirv = refusal.code.startsWith("text/") ? (refusal.at?.line ?? 0) : lineOfDamage;
    return { text: content.kind === "text" ? undefined : text, problems: [{ ...refusal, spirv, source: 0 }] };
  }
}

function viewOf(content: Content, binary: Uint8Array, module: Module, text: string, sources: Files): Inspection {
  const source = layOutSource(module, sources);
  const metal = content.kind === "function" ? { bytes: readBlob(content.blob), name: content.name } : undefined;
  const subject: Subject = { binary, metal, spirvLines: linesByWord(module, text), sourceLines: source.lines };
  const itself = new Derived(subject, module, module, true);
  const diagnostics: Diagnostic[] = validate(binary, RULES);
  const links = itself.linksOf(wordsByLine(subject.spirvLines, text));
  for (const line of links.source) source.view.links.source[line] = line;
  const view: ModuleView = { subject, links, source: source.view, entryPoints: [] };
  try {
    const { entryPoints, errors } = metal ? reflect(metal.bytes, { entry: metal.name }) : reflect(binary);
    view.entryPoints = entryPoints;
    if (diagnostics.length === 0) diagnostics.push(...errors.map(({ error }) => error.diagnostic));
  } catch (error) {
    // In an invalid module this would only say again what is wrong.
    const refusal = refusalOf(error);
    if (diagnostics.length === 0) diagnostics.push(refusal);
  }
  return { module: view, problems: diagnostics.map((diagnostic): Problem => itself.place(diagnostic)) };
}
