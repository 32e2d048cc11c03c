import { ConstantValues } from "../pipeline/constant-values.ts";
import type { Specialization } from "../pipeline/state.ts";
import { Cursor } from "../spirv/cursor.ts";
import type { Declarations } from "../spirv/declarations.ts";
import type { Op } from "../spirv/enums.generated.ts";
import { opcodeName } from "../spirv/grammar.ts";
import { Kind } from "../spirv/type-kind.ts";
import { constantNumber, type FunctionConstant, readGlobal } from "./constants.ts";
import type { Layout } from "./layout.ts";
import { Lines } from "./lines.ts";
import { type NameScope, Names } from "./names.ts";
import { originMark } from "./origins.ts";
import { addressOf } from "./places.ts";
import { readType } from "./read-type.ts";
import { type Survey, surveyOf } from "./survey.ts";
import { integerName, type MslType } from "./types.ts";
import { Use, Uses } from "./uses.ts";
import { type Ambient, Binding, bound, Value } from "./value.ts";
import { ValueTable } from "./value-table.ts";

export interface BodyOptions {
  /** major * 10000 + minor * 100. */
  version: number;
  ios: boolean;
  lineDirectives?: boolean;
  sourceMap?: boolean;
  /** Constants given here are fixed in the source, and do not become function constants. */
  specialization?: Specialization;
  /** Each invocation is a subgroup of its own. */
  emulateSubgroups?: boolean;
  /** Subgroups are quads, as on iOS without SIMD-group functions. */
  quadSubgroups?: boolean;
}

/** What the translation of function bodies asks of the stage's interface. */
export interface StageHooks {
  readonly stage: "vertex" | "fragment" | "compute";
  /** The place or handle of a module-level variable other than Private and Workgroup, on its first use. */
  variable(cx: Translation, id: number, pointerType: MslType): Value;
  /** Translates an instruction on images, helper invocations or interpolants. False if it is none of those. */
  instruction(cx: Translation, opcode: Op): boolean;
  /** Emits the statements of a discard. After OpKill and OpTerminateInvocation, the caller adds a return. */
  discard(cx: Translation): void;
  /** A condition that stores and atomics on device memory must be under, or "". */
  storeCondition(cx: Translation): string;
  /** The size in bytes, as a `uint`, of the buffer that `place.root` and `place.descriptorIndex` name. */
  bufferBytes(cx: Translation, place: Value): string;
  /** The invocation's index in its subgroup, as a `uint`. */
  subgroupLane(cx: Translation): string;
  subgroupSize(cx: Translation): string;
}

/** The function being written. */
export class FunctionText {
  text = new Lines();
  /** Declarations at the top, of values that outlive the braces they are made in. */
  readonly hoisted = new Lines();
  indent = "    ";
  /** Statements are being joined by commas, for the head of a `for`. */
  inLoopHead = false;
  /** The block has taken a derivative, which must not move into an arm of `?:`, `&&` or `||`. */
  hasDerivative = false;
  /** Semantics of the memory barriers that the next control barrier takes over. */
  fence = 0;
  /** A return whose value, if the function has one, does not matter. */
  earlyReturn = "return";
  readonly ambients = new Set<Ambient>();
  readonly scope: NameScope = new Map();
}

const MAX_DEFINITION_DEPTH = 256;
const MAX_SOURCE_LENGTH = 1 << 25;
/** A longer expression gets a name, to keep lines readable and nesting shallow. */
const LONGEST_EXPRESSION = 160;

/** The state of translating one entry point, and checked access to the instruction at hand. */
export class Translation extends Cursor {
  readonly names = new Names();
  readonly survey: Survey;
  readonly uses: Uses;
  /** Whether a module-level instruction is being read, so that no statement can be emitted. */
  definitionDepth = 0;
  fn = new FunctionText();
  /** The output, in order: helpers; structs and constants; functions other than the entry point. */
  helpers = "";
  globals = "";
  functions = "";
  /** Declarations of Private and Workgroup variables, for the top of the entry point. */
  entryLocals = "";
  readonly functionConstants: FunctionConstant[] = [];
  /** Names of what was declared on demand, by a key of the maker's choice. */
  readonly made = new Map<string, string>();
  /** Layouts of structs that must do with less alignment than their own. */
  readonly tightLayouts = new Map<number, Layout>();
  /** Structs and array lengths, which a member of the same name would hide. */
  readonly typeNames: NameScope = new Map();
  readonly constantValues: ConstantValues;
  /** The size of the largest Workgroup variable that is a block. */
  sharedBlockBytes = 0;
  readonly values: ValueTable;
  private readonly types: (MslType | undefined)[];
  private temporaries = 0;

  constructor(
    declarations: Declarations,
    readonly options: BodyOptions,
    readonly hooks: StageHooks,
  ) {
    super(declarations);
    this.constantValues = new ConstantValues(declarations, options.specialization, (code, message) =>
      this.fail(code, message),
    );
    this.survey = surveyOf(declarations);
    this.uses = new Uses(this.module);
    this.values = new ValueTable(declarations, this.uses.kinds);
    this.types = declarations.tableById();
  }

  type(id: number): MslType {
    return this.types[id] ?? this.defineType(id);
  }

  typeAt(index: number): MslType {
    return this.type(this.word(index));
  }

  pointee(pointerType: MslType): MslType {
    if (pointerType.kind !== Kind.Pointer) this.invalid("the operand is not a pointer");
    return this.type(pointerType.pointeeId);
  }

  get resultType(): MslType {
    return this.type(this.words[this.at + 1]);
  }

  value(id: number): Value {
    const value = this.values.get(id, this.at) ?? this.defineGlobal(id);
    if (value.ambients) for (const ambient of value.ambients) this.fn.ambients.add(ambient);
    return value;
  }

  valueAt(index: number): Value {
    return this.value(this.word(index));
  }

  /** An operand as an expression; for a place, its address. */
  operandAt(index: number): Value {
    const value = this.valueAt(index);
    if (value.handle) this.fail("unsupported/handle", "an image or a sampler cannot be selected, stored or returned");
    return value.layout ? addressOf(this, value) : value;
  }

  /** An operand's text, fit to be an argument. */
  textAt(index: number): string {
    return this.operandAt(index).text;
  }

  /** An operand's text, fit to have `.x` or any operator put beside it. */
  tightAt(index: number): string {
    return bound(this.operandAt(index), Binding.Postfix);
  }

  /** An operand's text, fit to be repeated. */
  nameAt(index: number): string {
    return this.named(this.operandAt(index)).text;
  }

  /** An integer operand, converted to the given signedness if it has the other. */
  integerAt(index: number, signed: boolean): Value {
    const value = this.operandAt(index);
    const { type } = value;
    if (type.scalar.kind !== Kind.Int) this.wrongType(this.word(index));
    if (type.signed === signed) return value;
    if (value.unsigned) return value.unsigned;
    if (type.name === "int" && /^\d+$/.test(value.text)) return new Value(type, `${value.text}u`, Binding.Name);
    return new Value(type, `${integerName(type.width, signed, type.length)}(${value.text})`, Binding.Postfix);
  }

  /** The value of an integer or Boolean constant; for a specialization constant, the given value or the default. */
  constant(id: number): number {
    return constantNumber(this, id);
  }

  constantAt(index: number): number {
    return this.constant(this.word(index));
  }

  /** Gives the current instruction's result, which has no side effect. It nests in its user where that is safe. */
  define(text: string, binding: Binding = Binding.Postfix): void {
    const id = this.resultId;
    const nests = this.uses.kinds[id] <= Use.Once && text.length <= LONGEST_EXPRESSION && !this.survey.isNamed(id);
    if (nests || this.definitionDepth > 0) this.values.set(id, new Value(this.resultType, text, binding));
    else this.defineNow(text);
  }

  /** Gives the current instruction's result, evaluated here and once. Returns its name. */
  defineNow(text: string): string {
    const id = this.resultId;
    const type = this.resultType;
    if (!type.layout) this.wrongResultType();
    const name = this.localName(id);
    this.declare(type.name, name, text, this.uses.kinds[id] === Use.Outside);
    this.values.setName(id, type, name, !this.survey.isNamed(id));
    return name;
  }

  bind(id: number, value: Value): void {
    this.values.set(id, value);
  }

  /** The value under a name, if it is more than a name. */
  named(value: Value): Value {
    if (value.binding === Binding.Name || this.definitionDepth > 0) return value;
    return new Value(value.type, this.temporary(value.type.name, value.text), Binding.Name);
  }

  /** Declares a variable for the statements that follow in this block. */
  temporary(typeName: string, text: string): string {
    const name = this.freshName();
    this.declare(typeName, name, text, false);
    return name;
  }

  freshName(): string {
    return `_t${++this.temporaries}`;
  }

  /** Emits an expression or a declaration as a statement. The semicolon is added. */
  statement(text: string): void {
    const { fn } = this;
    if (!fn.inLoopHead) fn.text.add(`${fn.indent}${text};${this.origin(this.at)}\n`);
    else fn.text.add(fn.text.length === 0 ? text : `, ${text}`);
  }

  /** What ends a line that the instruction at word `at` gave. */
  origin(at: number): string {
    return this.options.sourceMap ? originMark(at) : "";
  }

  /** Emits a line as it is. */
  line(text: string): void {
    this.fn.text.add(`${this.fn.indent}${text}\n`);
  }

  /** Copies of nested structs and calls within calls can multiply, and must end in a refusal rather than a hang. */
  checkSize(): void {
    if (this.fn.text.length + this.functions.length + this.globals.length > MAX_SOURCE_LENGTH) {
      this.fail("limit/code-size", "the Metal source grows too large");
    }
  }

  /** Makes an ambient reach the current function, and returns its name. */
  use(ambient: Ambient): string {
    this.fn.ambients.add(ambient);
    return ambient.name;
  }

  /** Puts `source` before all else in the output, once for each `name`, which should start with `spv`. Returns `name`. */
  helper(name: string, source: string): string {
    if (!this.made.has(name)) {
      this.made.set(name, name);
      this.helpers += `${source}\n\n`;
    }
    return name;
  }

  /** A new identifier for `id` that every function can see, from its OpName if it has one. */
  globalName(id: number): string {
    return this.names.global(this.survey.name(id), `_${id}`);
  }

  localName(id: number): string {
    return this.survey.isNamed(id) ? this.names.local(this.survey.name(id), `_${id}`, this.fn.scope) : `_${id}`;
  }

  memberNames(structId: number): string[] {
    return this.survey.memberNames(structId);
  }

  lacks(feature: string): never {
    return this.fail("unsupported/metal", `Metal has no ${feature}`);
  }

  needsVersion(version: number, feature: string): void {
    if (this.options.version >= version) return;
    const wanted = `${Math.floor(version / 10000)}.${Math.floor(version / 100) % 100}`;
    this.fail("unsupported/msl-version", `MSL ${wanted} or later is needed for ${feature}`);
  }

  unsupportedInstruction(): never {
    return this.fail(
      "unsupported/instruction",
      `${opcodeName(this.words[this.at] & 0xffff)} is not supported for Metal`,
    );
  }

  /** Emits a declaration, or an assignment to a variable that is declared at the top of the function. */
  declare(typeName: string, name: string, text: string, hoist: boolean): void {
    if (hoist || this.fn.inLoopHead) {
      this.fn.hoisted.add(`    ${typeName} ${name};\n`);
      this.statement(`${name} = ${text}`);
    } else {
      this.statement(`${typeName} ${name} = ${text}`);
    }
  }

  private defineType(id: number): MslType {
    const definition = this.typeDefinition(id);
    const { at, operandShift } = this;
    const type = readType(this, this.enterDefinition(definition));
    this.leaveDefinition(at, operandShift);
    this.types[id] = type;
    return type;
  }

  private defineGlobal(id: number): Value {
    const definition = this.globalDefinition(id);
    const { at, operandShift } = this;
    const value = readGlobal(this, this.enterDefinition(definition));
    this.leaveDefinition(at, operandShift);
    this.values.set(id, value);
    return value;
  }

  private enterDefinition(definition: number): Op {
    if (++this.definitionDepth > MAX_DEFINITION_DEPTH) {
      this.fail("limit/nesting", `definitions form a cycle, or a chain of more than ${MAX_DEFINITION_DEPTH}`);
    }
    this.operandShift = 0;
    return this.seek(definition);
  }

  private leaveDefinition(at: number, operandShift: number): void {
    this.definitionDepth--;
    this.operandShift = operandShift;
    this.seek(at);
  }
}
