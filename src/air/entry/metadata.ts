// The named metadata by which AIR declares entry points, their parameters and their results.
import { ShaderError } from "../../base/errors.ts";
import {
  ConstantForm,
  type Global,
  type LlvmFunction,
  type LlvmModule,
  type LlvmValue,
  type Metadata,
  MetadataNode,
  ValueKind,
} from "../bitcode/module.ts";

const ENTRY_KINDS = ["vertex", "fragment", "kernel", "mesh", "object", "intersection", "visible"];

export interface Entry {
  module: LlvmModule;
  kind: string;
  fn: LlvmFunction;
  /** The function, its outputs, its inputs, and then its attributes. */
  operands: readonly Metadata[];
}

export function badMetadata(message: string): never {
  throw new ShaderError({ code: "air/metadata", message });
}

function asValue(operand: Metadata): LlvmValue | undefined {
  return typeof operand === "string" || operand instanceof MetadataNode ? undefined : operand;
}

export function asGlobal(operand: Metadata): Global | undefined {
  const value = asValue(operand);
  return value?.kind === ValueKind.Global ? value : undefined;
}

export function asBits(operand: Metadata): bigint | undefined {
  const value = asValue(operand);
  if (value?.kind !== ValueKind.Constant) return undefined;
  return value.form === ConstantForm.Number || value.form === ConstantForm.Zero ? value.bits : undefined;
}

export function asInteger(operand: Metadata): number | undefined {
  const bits = asBits(operand);
  return bits === undefined ? undefined : Number(bits);
}

export function operandsOf(operand: Metadata): readonly Metadata[] {
  return operand instanceof MetadataNode ? operand.operands : [];
}

export function entriesOf(module: LlvmModule): Entry[] {
  if (module.triple !== "" && !module.triple.startsWith("air64")) {
    const message = `this is LLVM bitcode for ${JSON.stringify(module.triple)}, not Apple's AIR`;
    if (!ENTRY_KINDS.some((kind) => module.namedMetadata.has(`air.${kind}`)))
      throw new ShaderError({ code: "air/target", message });
  }
  return ENTRY_KINDS.flatMap((kind) =>
    (module.namedMetadata.get(`air.${kind}`) ?? []).map(({ operands }) => {
      const fn = asValue(operands[0]);
      if (fn?.kind !== ValueKind.Function || fn.blocks.length === 0)
        badMetadata(`air.${kind} lists something that is not a defined function`);
      return { module, kind, fn, operands };
    }),
  );
}

/** Whether the entry has an attribute, given as a string or as a node that starts with it. */
export function hasAttribute({ operands }: Entry, name: string): boolean {
  return operands.slice(3).some((operand) => operand === name || operandsOf(operand)[0] === name);
}

/** The node of a parameter, of a member of the result, or of a member of an argument buffer. */
export class Declaration {
  readonly kind: string;
  /** The global that holds whether it exists, where a function constant decides that. */
  readonly predicate: Global | undefined;
  /** What follows the kind. */
  readonly operands: readonly Metadata[];

  /** @param first Where the kind is: 1 after a parameter's position. */
  constructor(node: Metadata, first: number) {
    const all = operandsOf(node);
    const isOptional = all[first] === "air.function_constant";
    const at = isOptional ? first + 2 : first;
    const kind = all[at];
    this.kind = typeof kind === "string" ? kind : badMetadata("an argument or an output has no kind");
    this.operands = all.slice(at + 1);
    this.predicate = isOptional ? asGlobal(operandsOf(all[first + 1])[0]) : undefined;
  }

  get name(): string {
    return this.text("air.arg_name");
  }

  get typeName(): string {
    return this.text("air.arg_type_name");
  }

  get identity(): string | undefined {
    return this.operands.find(
      (operand): operand is string => typeof operand === "string" && /^(generated|user)\(/.test(operand),
    );
  }

  /** How a message names it. */
  get label(): string {
    return this.name ? `${JSON.stringify(this.name)} (${this.kind})` : this.kind;
  }

  has(key: string): boolean {
    return this.operands.includes(key);
  }

  /** The first of `choices` that is there as a key, without its `air.`. */
  oneOf<Choice extends string>(choices: readonly Choice[]): Choice | undefined {
    return choices.find((choice) => this.has(`air.${choice}`));
  }

  after(key: string, distance = 1): Metadata {
    const at = this.operands.indexOf(key);
    return at < 0 ? undefined : this.operands[at + distance];
  }

  integer(key: string): number | undefined {
    return asInteger(this.after(key));
  }

  private text(key: string): string {
    const text = this.after(key);
    return typeof text === "string" ? text : "";
  }
}

/** The declarations of the function's parameters, by position. */
export function inputsOf({ fn, operands }: Entry): Declaration[] {
  const inputs: Declaration[] = [];
  for (const node of operandsOf(operands[2])) {
    const position = asInteger(operandsOf(node)[0]) ?? badMetadata("an argument has no position");
    if (position >= fn.parameters.length || inputs[position])
      badMetadata(
        `argument ${position} is declared twice, or is past the function's ${fn.parameters.length} parameters`,
      );
    inputs[position] = new Declaration(node, 1);
  }
  return fn.parameters.map((_, position) => inputs[position] ?? badMetadata(`parameter ${position} has no metadata`));
}

export function outputsOf({ operands }: Entry): Declaration[] {
  return operandsOf(operands[1]).map((node) => new Declaration(node, 0));
}
