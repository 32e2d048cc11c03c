import type { Stage } from "../pipeline/state.ts";
import { Op, StorageClass } from "../spirv/enums.generated.ts";
import { enumerantName } from "../spirv/grammar.ts";
import type { StageHooks, Translation } from "./context.ts";
import { imageInstruction } from "./images/instructions.ts";
import { fixedSubgroupSize, helperTest, subgroupLane, subgroupSize } from "./interface/built-ins.ts";
import type { Entry } from "./interface/entry.ts";
import { bufferBytes, resourceVariable } from "./interface/resources.ts";
import { isInterpolation } from "./interface/usage.ts";
import { interpolate, stageVariable } from "./interface/varyings.ts";
import type { MslType } from "./types.ts";
import type { Value } from "./value.ts";

/** Answers what the translation of function bodies asks of the interface. */
export class InterfaceHooks implements StageHooks {
  /** Set once the translation exists, which needs the hooks first. */
  entry!: Entry;

  constructor(readonly stage: Stage) {}

  variable(cx: Translation, id: number, pointerType: MslType): Value {
    switch (pointerType.storage) {
      case StorageClass.Input:
      case StorageClass.Output:
        return stageVariable(this.entry, id, pointerType);
      case StorageClass.UniformConstant:
      case StorageClass.Uniform:
      case StorageClass.StorageBuffer:
      case StorageClass.PushConstant:
        return resourceVariable(this.entry, id, pointerType);
      default:
        return cx.lacks(`storage class ${enumerantName("StorageClass", pointerType.storage)}`);
    }
  }

  instruction(cx: Translation, opcode: Op): boolean {
    switch (opcode) {
      case Op.DemoteToHelperInvocation:
        cx.needsVersion(20300, "demotion to a helper invocation");
        this.discard(cx);
        return true;
      case Op.IsHelperInvocationEXT:
        if (this.stage !== "fragment") cx.invalid("only a fragment shader has helper invocations");
        cx.defineNow(cx.use(helperTest(this.entry)));
        return true;
      case Op.BeginInvocationInterlockEXT:
      case Op.EndInvocationInterlockEXT:
        return this.entry.modes.interlocks;
      case Op.ExtInst:
        if (!isInterpolation(cx.word(4))) return false;
        interpolate(this.entry);
        return true;
      default:
        return imageInstruction(this.entry, opcode);
    }
  }

  discard(cx: Translation): void {
    if (this.stage !== "fragment") cx.invalid("only a fragment shader can discard");
    cx.statement(`${cx.use(this.entry.helperFlag)} = true`);
    cx.statement("discard_fragment()");
  }

  storeCondition(cx: Translation): string {
    return this.entry.usage.discards ? `!${cx.use(this.entry.helperFlag)}` : "";
  }

  bufferBytes(_: Translation, place: Value): string {
    return bufferBytes(this.entry, place);
  }

  subgroupLane(cx: Translation): string {
    const lane = subgroupLane(this.entry);
    return lane ? cx.use(lane) : "0u";
  }

  subgroupSize(cx: Translation): string {
    const size = subgroupSize(this.entry);
    return size ? cx.use(size) : fixedSubgroupSize(this.entry);
  }
}
