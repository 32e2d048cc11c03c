import { HEADER_WORDS } from "../spirv/binary.ts";
import { DebugNames } from "../spirv/debug-names.ts";
import type { Declarations } from "../spirv/declarations.ts";
import { Op } from "../spirv/enums.generated.ts";
import type { Module } from "../spirv/module.ts";

const surveys = new WeakMap<Module, Survey>();

/** The entry points of a module share one. */
export function surveyOf({ module, entryPoints }: Declarations): Survey {
  if (entryPoints.length === 1) return new Survey(module);
  const survey = surveys.get(module) ?? new Survey(module);
  surveys.set(module, survey);
  return survey;
}

/** A module's names, and which specialization constants size arrays. */
export class Survey extends DebugNames {
  /** Metal cannot size an array by a function constant, so these are fixed when the source is compiled. */
  readonly sizingConstants = new Set<number>();

  constructor(module: Module) {
    super(module);
    const { words, firstFunction } = module;
    for (let at = HEADER_WORDS; at < firstFunction; at += words[at] >>> 16) {
      if ((words[at] & 0xffff) === Op.TypeArray) this.markSizing(words[at + 3]);
    }
  }

  private markSizing(lengthId: number): void {
    const { words, definitions } = this.module;
    const pending = [lengthId];
    for (let id = pending.pop(); id !== undefined; id = pending.pop()) {
      const at = definitions[id] ?? 0;
      const opcode = words[at] & 0xffff;
      if (at === 0 || opcode < Op.SpecConstantTrue || opcode > Op.SpecConstantOp) continue;
      if (this.sizingConstants.has(id)) continue;
      this.sizingConstants.add(id);
      if (opcode < Op.SpecConstantComposite) continue;
      const isOperation = opcode === Op.SpecConstantOp;
      const end = isOperation && words[at + 3] === Op.CompositeExtract ? at + 5 : at + (words[at] >>> 16);
      for (let i = at + (isOperation ? 4 : 3); i < end; i++) pending.push(words[i]);
    }
  }
}
