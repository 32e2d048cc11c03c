import { ShaderError } from "../../base/errors.ts";
import { HEADER_WORDS } from "../../spirv/binary.ts";
import { Section, sectionOf } from "../../spirv/edit/sections.ts";
import { Op } from "../../spirv/enums.generated.ts";
import { Module } from "../../spirv/module.ts";

const MOST_WORDS = 1 << 22;

const FOR_MEMBER: Partial<Record<Op, Op>> = {
  [Op.Decorate]: Op.MemberDecorate,
  [Op.DecorateId]: Op.MemberDecorateIdEXT,
  [Op.DecorateString]: Op.MemberDecorateString,
};

/** The module with each decoration of a group written on the group's targets, so that those can part ways. */
export function withoutDecorationGroups(module: Module): Module {
  const { words } = module;
  const groups = new Map<number, number[]>();
  for (let at = HEADER_WORDS; at < module.firstFunction; at += words[at] >>> 16) {
    if ((words[at] & 0xffff) === Op.DecorationGroup) groups.set(words[at + 1], []);
  }
  if (groups.size === 0) return module;
  const out = [...words.subarray(0, HEADER_WORDS)];
  // A target may get one decoration from several groups, but may not have it written twice.
  const written = new Set<string>();
  let total = 0;
  const decorate = (instruction: number[]): void => {
    total += instruction.length;
    const { size } = written;
    if (written.add(instruction.join()).size > size) for (const word of instruction) out.push(word);
  };
  for (let at = HEADER_WORDS, end = at; at < words.length; at = end) {
    const opcode: Op = words[at] & 0xffff;
    end = at + (words[at] >>> 16);
    const group = groups.get(words[at + 1]);
    if (opcode === Op.GroupDecorate || opcode === Op.GroupMemberDecorate) {
      const step = opcode === Op.GroupDecorate ? 1 : 2;
      for (let target = at + 2; target + step <= end; target += step) {
        for (const from of group ?? []) {
          const own: Op = words[from] & 0xffff;
          const count = words[from] >>> 16;
          const head = ((count + step - 1) << 16) | (step === 1 ? own : (FOR_MEMBER[own] ?? own));
          decorate([head, ...words.subarray(target, target + step), ...words.subarray(from + 2, from + count)]);
          if (total <= MOST_WORDS) continue;
          throw new ShaderError({ code: "limit/decorations", message: "decoration groups make too many decorations" });
        }
      }
    } else if (group !== undefined && FOR_MEMBER[opcode] !== undefined) group.push(at);
    else if (group === undefined || (opcode !== Op.DecorationGroup && opcode !== Op.Name)) {
      if (sectionOf(opcode) === Section.Annotations) decorate([...words.subarray(at, end)]);
      else for (let i = at; i < end; i++) out.push(words[i]);
    }
  }
  return new Module(Uint32Array.from(out));
}
