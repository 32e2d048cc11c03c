/** SPIR-V assembly text under construction. */

export type Id = string;

/** A scalar or a vector. There is one object for each, so `===` compares them. */
export interface Type {
  kind: "bool" | "uint" | "int" | "float";
  width: number;
  size: number;
}

const types = new Map<string, Type>();

export function typeOf(kind: Type["kind"], width: number, size = 1): Type {
  const key = `${kind}${width}x${size}`;
  if (!types.has(key)) types.set(key, { kind, width, size });
  return types.get(key) as Type;
}

export const BOOL: Type = typeOf("bool", 1);
export const UINT: Type = typeOf("uint", 32);
export const INT: Type = typeOf("int", 32);
export const FLOAT: Type = typeOf("float", 32);

export const sized = ({ kind, width }: Type, size: number): Type => typeOf(kind, width, size);
export const isInteger = ({ kind }: Type): boolean => kind === "uint" || kind === "int";

export class ModuleText {
  readonly capabilities = new Set(["Shader"]);
  readonly extensions = new Set<string>();
  /** The lines of the function that is being written, and its variables. */
  private lines: string[] = [];
  private locals: string[] = [];
  private readonly functions: string[] = [];
  private readonly decorations = new Set<string>();
  private readonly declarations: string[] = [];
  private readonly globals: Id[] = [];
  private readonly declared = new Map<string | Type, Id>();
  private ids = 0;

  id(): Id {
    return `%n${this.ids++}`;
  }

  /** A declaration that is not shared with its likes, since it is to be decorated. */
  declareAnew(text: string, ...decorations: string[]): Id {
    const id = `%d${this.ids++}`;
    this.declarations.push(`${id} = Op${text}`);
    for (const decoration of decorations) this.decorate(id, decoration);
    return id;
  }

  declare(text: string): Id {
    return this.once(text, () => this.declareAnew(text));
  }

  once(key: string | Type, make: () => Id): Id {
    const id = this.declared.get(key) ?? make();
    this.declared.set(key, id);
    return id;
  }

  isDeclared(id: Id): boolean {
    return id.startsWith("%d");
  }

  /** A decoration that starts with a number is of that member. */
  decorate(id: Id, decoration: string): Id {
    this.decorations.add(`Op${/^\d/.test(decoration) ? "Member" : ""}Decorate ${id} ${decoration}`);
    return id;
  }

  type(type: Type | Id): Id {
    if (typeof type === "string") return type;
    return this.once(type, () => {
      const { kind, width, size } = type;
      if (size > 1) return this.declareAnew(`TypeVector ${this.type(sized(type, 1))} ${size}`);
      if (kind === "bool") return this.declareAnew("TypeBool");
      if (width !== 32) this.capabilities.add(`${kind === "float" ? "Float" : "Int"}${width}`);
      return this.declareAnew(kind === "float" ? `TypeFloat ${width}` : `TypeInt ${width} ${+(kind === "int")}`);
    });
  }

  pointer(storage: string, type: Type | Id): Id {
    return this.declare(`TypePointer ${storage} ${this.type(type)}`);
  }

  array(element: Type | Id, length: number): Id {
    return this.declare(`TypeArray ${this.type(element)} ${this.uint(length)}`);
  }

  /** Every component has the value. An integer is cut to the type's width. */
  constant(type: Type, value: number | bigint): Id {
    const { kind, width, size } = type;
    const id = this.type(type);
    if (size > 1)
      return this.declare(`ConstantComposite ${id}${` ${this.constant(sized(type, 1), value)}`.repeat(size)}`);
    if (kind === "bool") return this.declare(`Constant${value ? "True" : "False"} ${id}`);
    const literal = kind === "float" ? value : BigInt[kind === "int" ? "asIntN" : "asUintN"](width, BigInt(value));
    return this.declare(`Constant ${id} ${literal}`);
  }

  uint(value: number): Id {
    return this.declare(`Constant ${this.type(UINT)} ${value}`);
  }

  variable(storage: string, type: Type | Id, initializer = "", ...decorations: string[]): Id {
    const text = `Variable ${this.pointer(storage, type)} ${storage} ${initializer}`;
    const id = storage === "Function" ? this.id() : this.declareAnew(text, ...decorations);
    if (storage === "Function") this.locals.push(`${id} = Op${text}`);
    else this.globals.push(id);
    return id;
  }

  /** An instruction without a result. */
  do(text: string): void {
    this.lines.push(`Op${text}`);
  }

  op(name: string, type: Type | Id, ...operands: (Id | number)[]): Id {
    const id = this.id();
    this.lines.push(`${id} = Op${name} ${this.type(type)} ${operands.join(" ")}`);
    return id;
  }

  glsl(name: string, type: Type, ...operands: Id[]): Id {
    return this.op("ExtInst", type, "%glsl", name, ...operands);
  }

  label(id: Id): void {
    this.lines.push(`${id} = OpLabel`);
  }

  /** Makes a function of all that was written since the last one. */
  endFunction(id: Id, result: Id, parameters: [id: Id, type: Id][] = [], control = "None"): void {
    const type = this.declare(`TypeFunction ${result} ${parameters.map(([, type]) => type).join(" ")}`);
    const head = [
      `${id} = OpFunction ${result} ${control} ${type}`,
      ...parameters.map(([id, type]) => `${id} = OpFunctionParameter ${type}`),
      `${this.id()} = OpLabel`,
    ];
    this.functions.push(head.concat(this.locals, this.lines, "OpFunctionEnd").join("\n"));
    this.lines = [];
    this.locals = [];
  }

  /** The function `%main` is the entry point. */
  finish(model: string, mode?: string): string {
    const addressing = this.capabilities.has("PhysicalStorageBufferAddresses") ? "PhysicalStorageBuffer64" : "Logical";
    return [
      ...[...this.capabilities].map((name) => `OpCapability ${name}`),
      ...[...this.extensions].map((name) => `OpExtension "${name}"`),
      `%glsl = OpExtInstImport "GLSL.std.450"\nOpMemoryModel ${addressing} GLSL450`,
      `OpEntryPoint ${model} %main "main" ${this.globals.join(" ")}`,
      mode ? `OpExecutionMode %main ${mode}` : "",
    ]
      .concat([...this.decorations], this.declarations, this.functions)
      .join("\n");
  }
}
