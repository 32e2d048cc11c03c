/** A module as lines of words, made both from what we read and from what llvm-dis prints, so that they can be compared. */
import {
  ConstantForm,
  FastMath,
  type Instruction,
  type LlvmFunction,
  type LlvmModule,
  type LlvmValue,
  type Metadata,
  MetadataNode,
  Opcode,
  opcodeText,
  ValueKind,
} from "../../../src/air/bitcode/module.ts";
import { type Type, TypeKind, typeName } from "../../../src/air/bitcode/types.ts";
import { toDouble, toFloat, toHalf } from "../../../src/semantics/bits.ts";

/** LLVM rewrites or drops these as it reads them. */
const UPGRADED = /@llvm\.(dbg|lifetime)\.|^\s+#dbg_/;
const PREDICATES = "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true".split(" ");
const INTEGER_PREDICATES = "eq ne ugt uge ult ule sgt sge slt sle".split(" ");
const FLAGS = { reassoc: 128, nnan: 2, ninf: 4, nsz: 8, arcp: 16, contract: 32, afn: 64 };
/** What does not bear on translation, and so is not read. */
const IGNORED =
  /\b(to|label|tail|fastcc|nuw|nsw|nusw|exact|disjoint|nneg|samesign|inbounds|noundef|nonnull|noalias|readonly|writeonly|readnone|signext|zeroext|immarg|(captures|dereferenceable|sret|range)\([^)]*\))(?![\w.])|#\d+/g;

function wordsOf(line: string): string {
  const plain = line
    .replaceAll(`"`, "")
    .replace(/(@llvm\.mem[a-z]+)[\w.]*/, "$1")
    .replace(/\bpoison\b/g, "undef");
  return plain
    .replace(/[[\](){}<>,=]/g, " ")
    .trim()
    .split(/\s+/)
    .join(" ");
}

function numberText(type: Type, bits: bigint): string {
  if (type.kind === TypeKind.Int) return type.bits === 1 ? `${bits === 1n}` : `${BigInt.asIntN(type.bits, bits)}`;
  return floatText(type.bits === 64 ? toDouble(bits) : (type.bits === 32 ? toFloat : toHalf)(Number(bits) | 0));
}

function floatText(value: number): string {
  return Object.is(value, -0) ? "-0" : `${value}`;
}

class Printer {
  private readonly names = new Map<LlvmValue | Instruction[], string>();

  constructor(private readonly fn?: LlvmFunction) {
    const blocks = fn?.blocks.flatMap((block, i) => (i === 0 ? block : [block, ...block])) ?? [];
    for (const item of [...(fn?.parameters ?? []), ...blocks]) {
      if (Array.isArray(item) || item.type.kind !== TypeKind.Void) this.names.set(item, `%${this.names.size}`);
    }
  }

  typed(value: LlvmValue, isMask = false): string {
    return `${typeName(value.type)} ${this.value(value, isMask)}`;
  }

  value(value: LlvmValue, isMask = false): string {
    if ("name" in value) return `@${value.name}`;
    if (value.kind !== ValueKind.Constant) return this.names.get(value) ?? "?";
    const { type, form, bits, elements, expression } = value;
    if (form === ConstantForm.Undefined) return "undef";
    if (expression?.opcode === Opcode.BitCast && type.kind === TypeKind.Pointer)
      return this.value(expression.operands[0]);
    if (expression) return this.instruction(expression);
    if (type.kind === TypeKind.Pointer) return "null";
    if (form === ConstantForm.Zero && type.bits === 0) return "zeroinitializer";
    if (form !== ConstantForm.Aggregate) return numberText(type, bits);
    const parts = elements.map((element) => this.typed(element));
    const isSplat = type.kind === TypeKind.Vector && !isMask && parts.every((part) => part === parts[0]);
    return isSplat ? `splat ${parts[0]}` : parts.join(" ");
  }

  instruction(instruction: Instruction): string {
    const { fastMath, opcode } = instruction;
    const flags = Object.entries(FLAGS).flatMap(([name, bit]) => (fastMath & bit ? [name] : []));
    const head = `${this.names.get(instruction) ?? ""} ${opcodeText(opcode)} ${fastMath === FastMath.All ? "fast" : flags.join(" ")}`;
    return `${head} ${this.operands(instruction)}`;
  }

  private block(index: number): string {
    return this.names.get(this.fn?.blocks[index] ?? []) ?? "%entry";
  }

  private operands({
    opcode,
    type,
    operands,
    indices,
    variant,
    alignment,
    elementType,
    isVolatile,
  }: Instruction): string {
    const all = (list = operands): string =>
      list.map((operand, i) => this.typed(operand, opcode === Opcode.ShuffleVector && i === 2)).join(" ");
    const volatile = isVolatile ? "volatile" : "";
    if (opcode <= Opcode.AddrSpaceCast) return `${all()} ${typeName(type)}`;
    if (opcode <= Opcode.FCmp && opcode !== Opcode.FNeg) {
      const predicate = opcode < Opcode.ICmp ? "" : (PREDICATES[variant] ?? INTEGER_PREDICATES[variant - 32]);
      return `${predicate} ${this.typed(operands[0])} ${this.value(operands[1])}`;
    }
    switch (opcode) {
      case Opcode.GetElementPtr:
        return `${typeName(elementType as Type)} ${all()}`;
      case Opcode.Alloca:
        return `${typeName(elementType as Type)} align ${alignment}`;
      case Opcode.Load:
        return `${volatile} ${typeName(type)} ${all()} align ${alignment || type.alignment}`;
      case Opcode.Store:
        return `${volatile} ${all(operands.toReversed())} align ${alignment || operands[1].type.alignment}`;
      case Opcode.Call:
        return `${typeName(type)} ${this.value(operands[operands.length - 1])} ${all(operands.slice(0, -1))}`;
      case Opcode.Phi:
        return `${typeName(type)} ${operands.map((operand, i) => `${this.value(operand)} ${this.block(indices[i])}`).join(" ")}`;
      case Opcode.Br:
        return `${all()} ${indices.map((index) => this.block(index)).join(" ")}`;
      case Opcode.Switch:
        return operands.map((operand, i) => `${this.typed(operand)} ${this.block(indices[i])}`).join(" ");
      case Opcode.Ret:
        return all() || "void";
      default:
        return `${all()} ${indices.join(" ")}`;
    }
  }
}

function metadataText(item: Metadata): string {
  if (item instanceof MetadataNode) return `| ${item.operands.map(metadataText).join(" ")} |`;
  return item === undefined ? "null" : typeof item === "string" ? `!"${item}"` : new Printer().typed(item);
}

/** `withLines` ends each instruction with its source line. */
export function ourListing(module: LlvmModule, withLines: boolean): string[] {
  const lines = [module.triple];
  for (const { name, isConstant, initializer } of module.globals) {
    if (initializer) lines.push(`@${name} ${isConstant ? "constant" : "global"} ${new Printer().typed(initializer)}`);
  }
  for (const fn of module.functions.filter(({ blocks }) => blocks.length > 0)) {
    const printer = new Printer(fn);
    const sizes = fn.parameters.flatMap(({ attributes }) => attributes.get("dereferenceable") ?? []);
    lines.push(`define @${fn.name} ${fn.parameters.length} ${sizes.join(" ")}`);
    for (const instruction of fn.blocks.flat()) {
      const line = withLines && instruction.location ? ` line ${instruction.location.line}` : "";
      lines.push(printer.instruction(instruction) + line);
    }
  }
  for (const [name, nodes] of module.namedMetadata) {
    if (name.startsWith("air.")) lines.push(`${name} ${nodes.map(metadataText).join(" ")}`);
  }
  return lines.filter((line) => !UPGRADED.test(line)).map(wordsOf);
}

function withPlainFloats(text: string): string {
  return text.replace(/(?<=[ (<[])(0xH[\dA-F]{4}|0x[\dA-F]{16}|-?\d\.\d+e[+-]\d+)/g, (number) => {
    if (number.startsWith("0xH")) return floatText(toHalf(Number.parseInt(number.slice(3), 16)));
    return floatText(number.startsWith("0x") ? toDouble(BigInt(number)) : Number(number));
  });
}

function theirFunction(text: string, nodes: Map<string, string>): string[] {
  const [head, ...body] = text.replace(/\n {4}(?=i\d)|\n {2}\]/g, " ").split("\n");
  const parameters = [...head.matchAll(/ %([\w.]+)[,)]/g)].map(([, name]) => name);
  const lines = body.filter((line) => line !== "");
  if (!lines[0].startsWith(" ")) lines.shift();
  const defined = lines.flatMap((line) => /^(?: {2}%)?([\w.]+)(?::| =)/.exec(line)?.[1] ?? []);
  const names = new Map([...parameters, ...defined].map((name, i) => [name, `%${i}`]));
  const sizes = [...head.matchAll(/dereferenceable\((\d+)\)/g)].map(([, size]) => size);
  const instructions = lines.filter((line) => line.startsWith(" ") && !UPGRADED.test(line));
  return [
    `define ${/@[^(]+/.exec(head)?.[0]} ${parameters.length} ${sizes.join(" ")}`,
    ...instructions.map((line) => {
      const place = /line: (\d+)/.exec(nodes.get(/!dbg (!\d+)/.exec(line)?.[1] ?? "") ?? "")?.[1];
      const bare = line.replace(/, !\w.*/, "").replace(IGNORED, "");
      const renamed = bare.replace(
        /%([\w.]+)( \])?/g,
        (whole, name, end) => names.get(name) ?? (end && / phi /.test(line) ? "%entry" : whole),
      );
      return (/ call /.test(line) ? renamed.replace(/align \d+/g, "") : renamed) + (place ? ` line ${place}` : "");
    }),
  ];
}

export function theirListing(disassembly: string): string[] {
  const text = withPlainFloats(disassembly);
  const nodes = new Map([...text.matchAll(/^(!\d+) = (?:distinct )?(.*)/gm)].map(([, id, node]) => [id, node]));
  const expanded = (list: string): string =>
    list.slice(2, -1).replace(/!\d+/g, (id) => `| ${expanded(nodes.get(id) ?? "")} |`);
  const globals = text.matchAll(/^(@\S+) = .*?\b(constant|global) (.*?)(, (section|align|!dbg).*)?$/gm);
  return [
    /^target triple = "(.*)"/m.exec(text)?.[1] ?? "",
    ...[...globals].map(([, name, kind, value]) => `${name} ${kind} ${value.replace(IGNORED, "")}`),
    ...[...text.matchAll(/^define .*?(?=\n\}$)/gms)].flatMap(([fn]) => theirFunction(fn, nodes)),
    ...[...text.matchAll(/^!(air\.\w+) = (.*)/gm)].map(([, name, list]) => `${name} ${expanded(list)}`),
  ].map(wordsOf);
}
