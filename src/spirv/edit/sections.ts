import { Op } from "../enums.generated.ts";

/** The parts of a module before its functions, in the order that SPIR-V demands. */
export enum Section {
  Capabilities,
  Extensions,
  /** Imports and the memory model. */
  Models,
  EntryPoints,
  Modes,
  /** Sources, strings and names. */
  Names,
  Processes,
  Annotations,
  /** Types, constants and variables. */
  Globals,
}

export function sectionOf(opcode: Op): Section {
  switch (opcode) {
    case Op.Capability:
      return Section.Capabilities;
    case Op.Extension:
      return Section.Extensions;
    case Op.ExtInstImport:
    case Op.MemoryModel:
    case Op.SamplerImageAddressingModeNV:
      return Section.Models;
    case Op.EntryPoint:
      return Section.EntryPoints;
    case Op.ExecutionMode:
    case Op.ExecutionModeId:
      return Section.Modes;
    case Op.String:
    case Op.Source:
    case Op.SourceContinued:
    case Op.SourceExtension:
    case Op.Name:
    case Op.MemberName:
      return Section.Names;
    case Op.ModuleProcessed:
      return Section.Processes;
    case Op.Decorate:
    case Op.DecorateId:
    case Op.DecorateString:
    case Op.MemberDecorate:
    case Op.MemberDecorateIdEXT:
    case Op.MemberDecorateString:
    case Op.DecorationGroup:
    case Op.GroupDecorate:
    case Op.GroupMemberDecorate:
      return Section.Annotations;
    default:
      return Section.Globals;
  }
}
