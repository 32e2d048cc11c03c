// SPIR-V's kill ends the invocation, but Metal's `discard_fragment` only makes it a helper, which runs on.
import { Decoration, Op, StorageClass } from "../spirv/enums.generated.ts";
import type { Translation } from "./context.ts";
import type { Ambient } from "./value.ts";

export function isKill(opcode: Op): boolean {
  return opcode === Op.Kill || opcode === Op.TerminateInvocation;
}

export class Kills {
  /**
   * A killed invocation runs on until it meets a loop, so that its neighbours' derivatives stay right. Vulkan does not
   * promise that, but shaders that sample after an alpha test rely on it. It is not done where the kill might be what
   * keeps a buffer access in range, or where a vote would count the helper.
   */
  readonly linger: boolean = false;
  /** A function other than the entry point kills, so its callers must learn of it. */
  private readonly inCallee: boolean = false;
  private readonly hasLoops: boolean = false;
  private flag: Ambient | undefined = undefined;

  constructor(
    private readonly cx: Translation,
    entryId: number,
  ) {
    if (cx.hooks.stage !== "fragment") return;
    const { words, module } = cx;
    let functionId = 0;
    let kills = false;
    let hasDerivatives = false;
    let isHarmless = true;
    for (let at = module.firstFunction; at < words.length; at += words[at] >>> 16) {
      const opcode = words[at] & 0xffff;
      if (opcode === Op.Function) functionId = words[at + 2];
      else if (opcode === Op.LoopMerge) this.hasLoops = true;
      else if (opcode === Op.AccessChain || opcode === Op.Load) isHarmless &&= !this.isInBuffer(words[at + 3]);
      else if (opcode >= Op.GroupNonUniformElect && opcode <= Op.GroupNonUniformLogicalXor) isHarmless = false;
      else if (takesDerivative(opcode)) hasDerivatives = true;
      else if (isKill(opcode)) {
        kills = true;
        this.inCallee ||= functionId !== entryId;
      }
    }
    this.linger = kills && hasDerivatives && isHarmless;
  }

  /** Whether statements of ours return on behalf of killed invocations, at loops or after calls. */
  get addsReturns(): boolean {
    return this.linger ? this.hasLoops : this.inCallee;
  }

  /** Emits the statements of a kill, short of the return. */
  kill(): void {
    const { cx } = this;
    if (cx.hooks.stage !== "fragment") cx.invalid("only a fragment shader can discard");
    cx.hooks.discard(cx);
    if (this.addsReturns) cx.statement(`${this.flagName()} = true`);
  }

  /** Whether a function with these ambients may have killed the invocation, which must then stop. */
  stopsAfter(ambients: ReadonlySet<Ambient>): boolean {
    return !this.linger && this.flag !== undefined && ambients.has(this.flag);
  }

  /** The statement that returns from the current function if the invocation was killed. */
  stop(): string {
    return `if (${this.flagName()}) ${this.cx.fn.earlyReturn}`;
  }

  private flagName(): string {
    if (!this.flag) {
      this.flag = { name: "spvKilled", type: "thread bool&" };
      this.cx.entryLocals += "    bool spvKilled = false;\n";
    }
    return this.cx.use(this.flag);
  }

  /** Whether a pointer is a device address or may lead to an array of unknown length. */
  private isInBuffer(pointer: number): boolean {
    const { words, module } = this.cx;
    const { definitions } = module;
    const type = definitions[words[definitions[pointer] + 1]];
    const storage = words[type + 2];
    if (storage !== StorageClass.Uniform) {
      return storage === StorageClass.StorageBuffer || storage === StorageClass.PhysicalStorageBuffer;
    }
    return this.cx.declarations.has(words[type + 3], Decoration.BufferBlock);
  }
}

function takesDerivative(opcode: Op): boolean {
  if (opcode >= Op.DPdx) return opcode <= Op.FwidthCoarse;
  // Samples alternate between implicit and explicit levels.
  return opcode >= Op.ImageSampleImplicitLod && opcode <= Op.ImageSampleProjDrefImplicitLod && (opcode & 1) === 1;
}
