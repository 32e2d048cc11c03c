/** From an LLVM module to a SPIR-V module for Vulkan, with one entry point. */
import { ShaderError } from "../../base/errors.ts";
import { MAGIC } from "../../spirv/binary.ts";
import { Builder } from "../../spirv/edit/builder.ts";
import { Editor, stringWords } from "../../spirv/edit/editor.ts";
import { AddressingModel, Capability, type ExecutionModel, MemoryModel, Op } from "../../spirv/enums.generated.ts";
import { Module } from "../../spirv/module.ts";
import type { LlvmModule } from "../bitcode/module.ts";
import { type LibraryWork, Lifting } from "./context.ts";
import type { Intrinsics, Lifter } from "./lifter.ts";

const SPIRV_1_5 = 0x00010500;

export interface LiftOptions {
  name: string;
  model: ExecutionModel;
  intrinsics: Intrinsics;
  work?: LibraryWork;
}

/** `write` makes the arguments, calls the function with `lifter.call`, and stores its results. */
export function liftEntryPoint(
  module: LlvmModule,
  { name, model, intrinsics, work = { steps: 0 } }: LiftOptions,
  write: (lifter: Lifter) => void,
): Uint8Array {
  checkDataLayout(module);
  const editor = new Editor(new Module(Uint32Array.of(MAGIC, SPIRV_1_5, 0, 1, 0)));
  const { types } = editor;
  const b = new Builder(editor);
  const cx = new Lifting(module, b, intrinsics, name, work);
  editor.addCapability(Capability.Shader);
  const start = editor.makeValue(Op.Function, types.void, [0, types.type(Op.TypeFunction, types.void)]);
  const fn = { id: editor.result(start), head: [start], blocks: [], tail: [editor.make(Op.FunctionEnd, [])] };
  cx.entry = fn.id;
  cx.setName(fn.id, name);
  b.startBlock(editor.newId());
  write(cx);
  b.emit(Op.Return);
  b.finish(fn);
  editor.functions.push(fn);

  cx.regions.finish();
  cx.floatModes.declare(editor, fn.id);
  cx.spend(0);
  const hasAddresses = editor.hasCapability(Capability.PhysicalStorageBufferAddresses);
  const addressing = hasAddresses ? AddressingModel.PhysicalStorageBuffer64 : AddressingModel.Logical;
  editor.declare(Op.MemoryModel, [addressing, MemoryModel.GLSL450]);
  editor.declare(Op.EntryPoint, [model, fn.id].concat(stringWords(name), cx.interface));
  return editor.encode();
}

/** Types are laid out as AIR has them, which would misplace the data of a module that says otherwise. */
function checkDataLayout({ dataLayout }: LlvmModule): void {
  const foreign = dataLayout.split("-").find((part) => part === "E" || /^p[0-3]?:(?!64:)/.test(part));
  if (foreign === undefined) return;
  const message = `the data layout has ${JSON.stringify(foreign)}, but AIR is little-endian with 64-bit pointers`;
  throw new ShaderError({ code: "air/unsupported", message });
}
