/** Writes the C++ that calls a translated entry point. It goes by the source's attributes, as Metal would. */
import type { MslProgram } from "../../src/msl/program.ts";

/** A built-in, attribute, varying or colour. Each component travels as one word, and halves as floats. */
export interface Port {
  /** Such as `user(locn1), flat`. */
  attribute: string;
  length: number;
  isFloat: boolean;
}

export interface Harness {
  /** Defines `invoke_entry()`. */
  text: string;
  inputs: Port[];
  outputs: Port[];
}

interface Declaration {
  type: string;
  name: string;
  attribute: string;
  /** Of an array of clip distances. */
  count?: number;
}

const SLOT_BASES: Record<string, number> = { buffer: 0, texture: 1024, sampler: 2048 };

/** The host has one table for all that is bound. */
export function slotOf(kind: string, index: number, argumentBuffer?: number): number {
  return index + (argumentBuffer === undefined ? SLOT_BASES[kind] : 4096 + 1024 * argumentBuffer);
}

function declarations(text: string): Declaration[] {
  const pattern = /(\w[^;[\]]*?) (\w+)(?:\[\d+\])? ((?:\[\[.*?\]\] ?)+)(?:\[(\d+)\])?/g;
  return [...text.matchAll(pattern)].map(([, type, name, attribute, count]) => ({
    type,
    name,
    attribute: attribute.replace(/\]\] ?\[\[/g, ", ").replace(/\[\[|\]\] ?/g, ""),
    count: count ? +count : undefined,
  }));
}

export function harness({ code, entryName, argumentBuffers }: MslProgram): Harness {
  const signature = code.match(new RegExp(`\\b(?:kernel|vertex|fragment) (\\w+) ${entryName}\\(([^{]*)\\)\\s*\\{`));
  if (!signature) throw new Error(`no entry point ${entryName}`);
  const membersOf = (struct: string): Declaration[] =>
    declarations(code.match(new RegExp(`^struct ${struct}\\s*\\{([^}]*)\\}`, "m"))?.[1] ?? "");
  const inputs: Port[] = [];
  const outputs: Port[] = [];
  let text = "";
  const transfer = (ports: Port[], { type, attribute, count }: Declaration, place: string): void => {
    const length = count ?? Number(type.match(/\d$/)?.[0] ?? 1);
    const isFloat = /float|half/.test(type);
    ports.push({ attribute, length, isFloat });
    for (let i = 0; i < length; i++) {
      const part = count || length > 1 ? `${place}[${i}]` : place;
      const word = isFloat ? "float" : "uint";
      text +=
        ports === inputs
          ? `${part} = as_type<${word}>(model::host_take());\n`
          : `model::host_give(as_type<uint>(${word}(${part})));\n`;
    }
  };
  const bind = (place: string, slot: number): void => {
    text += `model::host_bind((void*)(ulong)&${place}, sizeof(${place}), ${slot});\n`;
  };
  const passed = declarations(signature[2]).map((parameter, index) => {
    const { type, attribute } = parameter;
    const name = `argument${index}_`;
    const [, kind, slot] = attribute.match(/^(buffer|texture|sampler)\((\d+)\)/) ?? [];
    text += `${type.replace("&", "*")} ${name};\n`;
    if (kind === "buffer" && argumentBuffers.some(({ buffer }) => buffer === +slot)) {
      const struct = type.replace(/.* |&/g, "");
      text += `${struct} set${name}; ${name} = (${type.replace("&", "*")})(ulong)&set${name};\n`;
      for (const member of membersOf(struct))
        bind(`set${name}.${member.name}`, slotOf("id", Number(member.attribute.match(/\d+/)), +slot));
    } else if (kind) bind(name, slotOf(kind, +slot));
    else if (attribute !== "stage_in") transfer(inputs, parameter, name);
    else for (const member of membersOf(type)) transfer(inputs, member, `${name}.${member.name}`);
    return type.includes("&") ? `*${name}` : name;
  });
  text += `${signature[1] === "void" ? "" : "auto result_ = "}${entryName}(${passed.join(", ")});\n`;
  for (const member of membersOf(signature[1])) transfer(outputs, member, `result_.${member.name}`);
  return { text: `void invoke_entry() {\n${text}}\n`, inputs, outputs };
}
