/** Names, lines and decorations come before their targets, so the walk only gathers them. */
import { BuiltIn, Decoration, Op } from "../spirv/enums.generated.ts";
import { enumerants, OperandKind } from "../spirv/grammar.ts";
import type { Rules, Validation } from "./context.ts";

function gather(v: Validation): void {
  const { opcode } = v;
  const onMember =
    opcode === Op.MemberDecorate || opcode === Op.MemberDecorateString || opcode === Op.MemberDecorateIdEXT;
  const index = onMember ? 3 : 2;
  const byId = opcode === Op.DecorateId || opcode === Op.MemberDecorateIdEXT;
  if (byId || v.word(index) >= Decoration.UniformId) {
    const takesIds = enumerants("Decoration").byValue(v.word(index))?.operands[0]?.kind === OperandKind.Id;
    v.need(takesIds === byId, "OpDecorateId is for the decorations that take ids, and they need it");
  }
  if (byId)
    for (let at = index + 1; at < v.length; at++)
      v.need(v.definitions[v.word(at)] < v.definitions[v.word(1)], "a parameter must be defined before the target");
  if (v.word(index) === Decoration.BuiltIn && v.word(index + 1) === BuiltIn.WorkgroupSize) v.hasSizeConstant = true;
  v.decorations.add(v.word(1), onMember ? v.word(2) : -1, v.at, v.at + index + 1);
}

function gatherGroup(v: Validation): void {
  const group = v.word(1);
  if (v.op(group) !== Op.DecorationGroup) v.reject(`${v.name(group)} is not a decoration group`);
  const onMembers = v.opcode === Op.GroupMemberDecorate;
  for (let index = 2; index < v.length; index += onMembers ? 2 : 1) {
    v.need(v.op(v.word(index)) !== Op.DecorationGroup, "a decoration group cannot be a target");
    v.decorations.addGroup(group, v.word(index), onMembers ? v.word(index + 1) : -1);
  }
}

function checkFile(v: Validation): void {
  if (v.op(v.word(1)) !== Op.String) v.reject(`the file ${v.name(v.word(1))} must be an OpString`);
}

export function annotationRules(): Rules {
  return [
    [
      [
        Op.Decorate,
        Op.DecorateId,
        Op.DecorateString,
        Op.MemberDecorate,
        Op.MemberDecorateString,
        Op.MemberDecorateIdEXT,
      ],
      gather,
    ],
    [[Op.GroupDecorate, Op.GroupMemberDecorate], gatherGroup],
    [[Op.MemberName], (v) => void v.memberNames.push(v.at)],
    [[Op.Line], checkFile],
  ];
}
