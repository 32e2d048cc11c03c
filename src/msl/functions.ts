// A function is translated when it is first called, and again if its pointers or images come in other forms.

import { Op, StorageClass } from "../spirv/enums.generated.ts";
import { Kind } from "../spirv/type-kind.ts";
import { FunctionText, type Translation } from "./context.ts";
import { Kills } from "./kills.ts";
import { addressable, layoutAt } from "./places.ts";
import { StatementWriter } from "./statements.ts";
import { Structure } from "./structure.ts";
import { NodeKind } from "./tree.ts";
import { Use } from "./uses.ts";
import { type Ambient, Binding, handleOf, placeOf, Value } from "./value.ts";

interface Translated {
  name: string;
  ambients: Set<Ambient>;
}

const MAX_CALL_DEPTH = 128;

/** The statements of an entry point, which end by falling off their end. The functions it calls join `cx.functions`. */
export function translateEntry(cx: Translation, functionId: number): string {
  const body = new Functions(cx, new Kills(cx, functionId)).entry(functionId);
  const quads = Math.ceil(cx.sharedBlockBytes / 16);
  if (quads > 0) cx.entryLocals = `    threadgroup array<uint4, ${quads}> spvSharedBlocks;\n${cx.entryLocals}`;
  return body;
}

export class Functions {
  /** The quoted file names of `#line`, by id. */
  readonly fileNames = new Map<number, string>();
  /** Braces that are open, in the function being written and in those that wait for it. */
  nesting = 0;
  private readonly structures = new Map<number, Structure>();
  private readonly translated = new Map<string, Translated>();
  private readonly active: number[] = [];

  constructor(
    private readonly cx: Translation,
    readonly kills: Kills,
  ) {}

  entry(id: number): string {
    const { cx } = this;
    const { nodes, exits, parameters } = this.structureOf(id);
    if (parameters.length > 0) cx.invalid("an entry point cannot have parameters");
    const last = nodes[nodes.length - 1];
    const endsInReturn = last.kind === NodeKind.Exit && (cx.words[last.block.terminator] & 0xffff) === Op.Return;
    if (exits === (endsInReturn ? 1 : 0) && !this.kills.addsReturns) return this.body(id);
    const { name, ambients } = this.translate(id, [], cx.names.global("", "spvBody"));
    return `    ${name}(${this.withAmbients("", ambients)});\n`;
  }

  call(): void {
    const { cx } = this;
    const id = cx.word(3);
    const values: Value[] = [];
    let key = `${id}`;
    let list = "";
    for (let word = 4; cx.hasWord(word); word++) {
      const value = cx.valueAt(word);
      values.push(value);
      if (value.handle) {
        for (const piece of value.handle.pieces()) {
          key += `,${piece.type}`;
          list += list === "" ? piece.text : `, ${piece.text}`;
        }
        continue;
      }
      const text = value.layout ? addressable(cx, value) : value.text;
      list += list === "" ? text : `, ${text}`;
      if (value.layout && (value.space !== "thread" || value.overhangs || value.layout !== value.layout.type.layout)) {
        key += `,${word} ${value.space} ${value.layout.name} ${isRowMajor(value)} ${value.overhangs} ${value.isVolatile} ${bufferOf(value)}`;
      }
    }
    let callee = this.translated.get(key);
    if (!callee) {
      const { at } = cx;
      callee = this.translate(id, values, cx.globalName(id));
      this.translated.set(key, callee);
      cx.seek(at);
    }
    const text = `${callee.name}(${this.withAmbients(list, callee.ambients)})`;
    const mayKill = this.kills.stopsAfter(callee.ambients);
    if (cx.resultType.kind === Kind.Void || cx.uses.kinds[cx.resultId] === Use.Never) cx.statement(text);
    else if (!mayKill && this.isUsedAtOnce()) cx.define(text);
    else cx.defineNow(text);
    if (mayKill) cx.statement(this.kills.stop());
  }

  /** Whether the next instruction does nothing but return the call's result, or assign it to a local variable. */
  private isUsedAtOnce(): boolean {
    const { cx } = this;
    const { words, end, resultId } = cx;
    const next = words[end] & 0xffff;
    if (next === Op.ReturnValue) return words[end + 1] === resultId;
    if (next !== Op.Store || words[end + 2] !== resultId || cx.opcodeOf(words[end + 1]) !== Op.Variable) return false;
    return words[cx.module.definitions[words[end + 1]] + 3] === StorageClass.Function;
  }

  private withAmbients(list: string, ambients: Set<Ambient>): string {
    let all = list;
    for (const ambient of ambients) all += all === "" ? this.cx.use(ambient) : `, ${this.cx.use(ambient)}`;
    return all;
  }

  private structureOf(id: number): Structure {
    const { cx } = this;
    let structure = this.structures.get(id);
    if (!structure) {
      if (cx.opcodeOf(id) !== Op.Function) cx.invalid(`${cx.name(id)} is not a function`);
      structure = new Structure(cx, cx.module.definitions[id], this.kills.linger);
      cx.uses.analyze(structure);
      this.structures.set(id, structure);
    }
    return structure;
  }

  private body(id: number): string {
    const { cx, active } = this;
    active.push(id);
    new StatementWriter(cx, this, this.structureOf(id)).writeBody();
    active.pop();
    return cx.fn.hoisted.toString() + cx.fn.text.toString();
  }

  private translate(id: number, values: Value[], name: string): Translated {
    const { cx, active } = this;
    if (active.includes(id)) cx.invalid("a shader cannot be recursive");
    if (active.length > MAX_CALL_DEPTH) cx.fail("limit/nesting", `calls nest more than ${MAX_CALL_DEPTH} deep`);
    const { at, fn: caller } = cx;
    const { parameters } = this.structureOf(id);
    cx.seek(at);
    if (parameters.length !== values.length) cx.invalid("the call has the wrong number of arguments");
    const returnType = cx.type(cx.words[cx.module.definitions[id] + 1]);
    if (returnType.name === "") cx.fail("unsupported/handle", "a function cannot return an image or a local pointer");
    const fn = new FunctionText();
    if (returnType.kind !== Kind.Void) fn.earlyReturn = "return {}";
    cx.fn = fn;
    const declared: string[] = [];
    for (let i = 0; i < values.length; i++) {
      cx.seek(parameters[i]);
      cx.bind(cx.resultId, this.parameter(values[i], declared));
    }
    const body = this.body(id);
    for (const ambient of fn.ambients) declared.push(`${ambient.type} ${ambient.name}`);
    cx.functions += `static inline ${returnType.name} ${name}(${declared.join(", ")})\n{\n${body}}\n\n`;
    cx.fn = caller;
    return { name, ambients: fn.ambients };
  }

  /** Declares the current parameter so that it takes `argument`. */
  private parameter(argument: Value, declared: string[]): Value {
    const { cx } = this;
    const type = cx.resultType;
    const name = cx.localName(cx.resultId);
    if (argument.handle) {
      const names = argument.handle.pieces().map((piece) => {
        const pieceName = piece.suffix === "" ? name : cx.names.local("", name + piece.suffix, cx.fn.scope);
        declared.push(`${piece.type} ${pieceName}`);
        return pieceName;
      });
      return handleOf(type, argument.handle.renamed(names));
    }
    if (!argument.layout) {
      declared.push(`${argument.type.name} ${name}`);
      return new Value(argument.type, name, Binding.Name);
    }
    const layout = layoutAt(cx, argument);
    declared.push(`${argument.space} ${layout.name}${layout.type.kind === Kind.RuntimeArray ? "*" : "&"} ${name}`);
    const place = placeOf(type, name, layout, argument.space);
    place.overhangs = argument.overhangs;
    place.isVolatile = argument.isVolatile;
    place.root = bufferOf(argument);
    return place;
  }
}

/** The variable whose size a callee may ask for, or 0. */
function bufferOf(place: Value): number {
  const members = place.layout?.type.members ?? [];
  const isUnsized = members[members.length - 1]?.type.kind === Kind.RuntimeArray;
  return isUnsized && place.descriptorIndex === "" ? place.root : 0;
}

function isRowMajor(place: Value): boolean {
  let layout = place.layout;
  while (layout?.type.isArray) layout = layout.element;
  return layout?.rowMajor ?? false;
}
