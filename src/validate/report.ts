/** Collects what the rules find, and turns it into diagnostics. */
import type { Diagnostic } from "../base/errors.ts";
import { HEADER_WORDS } from "../spirv/binary.ts";
import { Op } from "../spirv/enums.generated.ts";
import { locateAll } from "../spirv/locate.ts";
import type { Module } from "../spirv/module.ts";

export interface ValidationDiagnostic extends Diagnostic {
  /** The rule's id in the Vulkan specification, if it has one. The message ends with it too. */
  vuid?: string;
}

export const MAX_DIAGNOSTICS = 10_000;

interface Finding {
  at: number;
  family: string;
  message: string;
  vuid: string | undefined;
}

export class Report {
  private readonly module: Module;
  private readonly findings: Finding[] = [];
  private seen: Set<string> | undefined;
  private names: Map<number, string> | undefined;

  constructor(module: Module) {
    this.module = module;
  }

  get count(): number {
    return this.findings.length;
  }

  /** A `vuid` without its prefix is one of Vulkan's standalone rules. Several entry points may meet one fault. */
  add(at: number, family: string, message: string, vuid: string | undefined): void {
    if (this.findings.length > MAX_DIAGNOSTICS) return;
    this.seen ??= new Set();
    const key = `${at} ${message}`;
    if (this.seen.has(key)) return;
    this.seen.add(key);
    const whole = vuid === undefined || vuid.startsWith("VUID-") ? vuid : `VUID-StandaloneSpirv-${vuid}`;
    this.findings.push({ at, family, message, vuid: whole });
  }

  /** `%` and the id's OpName, or else its number in the user's file. */
  name(id: number): string {
    const { module } = this;
    const { words } = module;
    if (this.names === undefined) {
      this.names = new Map();
      for (let at = HEADER_WORDS; at < module.firstFunction; at += words[at] >>> 16) {
        if ((words[at] & 0xffff) !== Op.Name) continue;
        this.names.set(words[at + 1], module.string(at + 2, at + Math.min(words[at] >>> 16, 32)));
      }
    }
    return `%${this.names.get(id) || module.originalId(id)}`;
  }

  /** In the order of the module. */
  diagnostics(): ValidationDiagnostic[] {
    if (this.findings.length === 0) return [];
    const findings = this.findings.slice(0, MAX_DIAGNOSTICS).sort((a, b) => a.at - b.at);
    const offsets = findings.map(({ at }) => at);
    const places = locateAll(this.module, offsets);
    const diagnostics: ValidationDiagnostic[] = findings.map(({ family, message, vuid }, i) => ({
      code: `validate/${family}`,
      ...(vuid === undefined ? { message } : { message: `${message} [${vuid}]`, vuid }),
      at: places[i],
    }));
    if (this.findings.length > MAX_DIAGNOSTICS) {
      diagnostics.push({ code: "validate/too-many", message: `only ${MAX_DIAGNOSTICS} errors are listed` });
    }
    return diagnostics;
  }
}
