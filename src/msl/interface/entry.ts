import type { Stage } from "../../pipeline/state.ts";
import type { Translation } from "../context.ts";
import type { MslOptions } from "../options.ts";
import type { ImplicitBuffer, MslVarying } from "../program.ts";
import type { Ambient } from "../value.ts";
import type { Modes } from "./modes.ts";
import type { Resource } from "./resources.ts";
import type { Usage } from "./usage.ts";
import type { Interpolant, Merged } from "./varyings.ts";

const IMPLICIT_NAMES: Record<ImplicitBuffer, string> = {
  swizzles: "spvSwizzles",
  bufferSizes: "spvBufferSizes",
  viewMask: "spvViewMask",
  dynamicOffsets: "spvDynamicOffsets",
  drawIndex: "spvDrawIndex",
};

/** The struct of a stage's inputs or outputs, and the variable that holds it. */
export class StageStruct implements Ambient {
  readonly type: string;
  members = "";
  readonly varyings: MslVarying[] = [];
  /** By location: the vertex attributes or colours, whose components may be several variables. */
  readonly merged = new Map<number, Merged>();
  /** The attributes in use. */
  readonly taken = new Set<string>();

  constructor(
    readonly name: string,
    readonly structName: string,
  ) {
    this.type = `thread ${structName}&`;
  }

  add(type: string, name: string, attribute: string, suffix = ""): string {
    this.members += `    ${type} ${name} [[${attribute}]]${suffix};\n`;
    return `${this.name}.${name}`;
  }

  get declaration(): string {
    return this.members === "" ? "" : `struct ${this.structName} {\n${this.members}};\n\n`;
  }
}

/** The entry function's signature, and what comes before and after its body. They grow as the body is translated. */
export class Entry {
  readonly inputs: StageStruct;
  readonly outputs: StageStruct;
  readonly resources: Resource[] = [];
  readonly resourceOf = new Map<number, Resource>();
  readonly interpolants = new Map<number, Interpolant>();
  readonly implicitBuffers = new Map<ImplicitBuffer, string>();
  readonly builtInParameters: string[] = [];
  prologue = "";
  epilogue = "";
  /** Where the position is in the outputs, once it is declared. */
  position = "";
  private readonly parameters = new Map<string, Ambient>();
  private readonly locals = new Map<string, Ambient>();

  constructor(
    readonly cx: Translation,
    readonly stage: Stage,
    readonly name: string,
    readonly options: MslOptions,
    readonly modes: Modes,
    readonly usage: Usage,
  ) {
    this.inputs = new StageStruct(cx.names.global("in", "in"), cx.names.global(`${name}_in`, "_in"));
    this.outputs = new StageStruct(cx.names.global("out", "out"), cx.names.global(`${name}_out`, "_out"));
  }

  /** The parameter with a built-in attribute. `name` is used if it is the first to ask. */
  parameter(attribute: string, type: string, name?: string): Ambient {
    let ambient = this.parameters.get(attribute);
    if (ambient === undefined) {
      ambient = { name: name ?? `spv_${attribute.replace(/\W+/g, "_")}`, type };
      this.parameters.set(attribute, ambient);
      this.builtInParameters.push(`${type} ${ambient.name} [[${attribute}]]`);
    }
    return ambient;
  }

  /** A variable of the entry function, declared once. */
  local(type: string, name: string, initializer: string): Ambient {
    let ambient = this.locals.get(name);
    if (ambient === undefined) {
      ambient = { name, type: `thread ${type}&` };
      this.locals.set(name, ambient);
      this.prologue += `    ${type} ${name} = ${initializer};\n`;
    }
    return ambient;
  }

  /** The name of a buffer of words that the host fills. */
  implicit(buffer: ImplicitBuffer): string {
    this.implicitBuffers.set(buffer, IMPLICIT_NAMES[buffer]);
    return IMPLICIT_NAMES[buffer];
  }

  /** Metal's own test does not see a discard on every device, so the shader keeps a flag. */
  get helperFlag(): Ambient {
    return this.local("bool", "spvIsHelper", this.hasHelperTest ? "simd_is_helper_thread()" : "false");
  }

  get hasHelperTest(): boolean {
    return this.cx.options.version >= (this.cx.options.ios ? 20300 : 20100);
  }

  get hasLayeredViews(): boolean {
    const { multiview, multiviewLayered, viewIndexFromDeviceIndex } = this.options;
    return multiview === true && multiviewLayered !== false && !viewIndexFromDeviceIndex;
  }
}
