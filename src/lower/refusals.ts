import { ShaderError } from "../base/errors.ts";
import type { Declarations } from "../spirv/declarations.ts";

/** The refusals that every translator of SPIR-V gives for the instruction that it is at. */
export abstract class Refusals {
  abstract readonly declarations: Declarations;
  abstract at: number;

  /** How a message names an id. */
  abstract name(id: number): string;

  fail(code: string, message: string, hint?: string): never {
    throw new ShaderError({ code, message, hint, at: this.declarations.locate(this.at) });
  }

  invalid(message: string): never {
    return this.fail("invalid/instruction", message);
  }

  wrongType(id: number): never {
    return this.fail("invalid/type", `${this.name(id)} has the wrong type for this instruction`);
  }

  wrongResultType(): never {
    return this.fail("invalid/type", "the result type does not fit this instruction and its operands");
  }
}
