// Writes a function's structure tree as statements.

import { Op } from "../spirv/enums.generated.ts";
import { Kind } from "../spirv/type-kind.ts";
import { integerLiteral } from "./constants.ts";
import type { Translation } from "./context.ts";
import type { Functions } from "./functions.ts";
import { translateInstruction } from "./instruction.ts";
import { isKill } from "./kills.ts";
import { Lines } from "./lines.ts";
import { MAX_NESTING, type Structure } from "./structure.ts";
import { type Block, Continuing, type Node, NodeKind } from "./tree.ts";
import { Binding, bound, type Value } from "./value.ts";

/** Past this many phis on an edge, every source is saved first, rather than searched for the names assigned. */
const FEW_PHIS = 16;

export class StatementWriter {
  /** Set by an `if` that does nothing but break at the very start of a loop: the condition for going on. */
  private loopCondition = "";
  private atLoopStart = false;

  constructor(
    private readonly cx: Translation,
    private readonly functions: Functions,
    private readonly structure: Structure,
  ) {}

  writeBody(): void {
    const { cx } = this;
    const { nodes, reached } = this.structure;
    for (const block of reached) if (block.phis) this.declarePhis(block.phis);
    const last = nodes[nodes.length - 1];
    const ending = last.kind === NodeKind.Exit ? cx.words[last.block.terminator] & 0xffff : Op.Nop;
    this.write(nodes, ending === Op.Return ? nodes.length - 1 : nodes.length);
    const mayFallOff = ending === Op.Nop || ending === Op.Unreachable;
    if (mayFallOff && cx.fn.earlyReturn !== "return") cx.statement(cx.fn.earlyReturn);
  }

  private declarePhis(phis: number[]): void {
    const { cx } = this;
    for (const at of phis) {
      cx.seek(at);
      const type = cx.resultType;
      if (!type.layout)
        cx.fail("unsupported/handle", "an image, a sampler or a local pointer cannot depend on a branch");
      const name = cx.localName(cx.resultId);
      cx.fn.hoisted.add(`    ${type.name} ${name};\n`);
      cx.values.setName(cx.resultId, type, name, !cx.survey.isNamed(cx.resultId));
    }
  }

  private write(nodes: Node[], count: number): void {
    const { cx } = this;
    for (let i = 0; i < count; i++) {
      const node = nodes[i];
      switch (node.kind) {
        case NodeKind.Code:
          this.writeCode(node.block);
          break;
        case NodeKind.Edge:
          this.writeEdge(node.block, node.target as Block);
          break;
        case NodeKind.If:
          this.writeIf(node);
          break;
        case NodeKind.Loop:
          this.writeLoop(node);
          break;
        case NodeKind.Switch:
          this.writeSwitch(node);
          break;
        case NodeKind.Break:
          for (const { flag } of node.leaves) cx.statement(`${flag} = true`);
          cx.line("break;");
          break;
        case NodeKind.Continue:
          cx.line("continue;");
          break;
        case NodeKind.Discard:
          cx.seek(node.block.terminator);
          this.functions.kills.kill();
          break;
        case NodeKind.Exit:
          this.writeExit(node.block);
      }
    }
  }

  /** The text of `nodes`, one level further in. */
  private nested(nodes: Node[], isLoopBody = false): string {
    if (nodes.length === 0) return "";
    const { fn } = this.cx;
    const { text, indent } = fn;
    const { atLoopStart } = this;
    this.atLoopStart = isLoopBody;
    fn.text = new Lines();
    fn.indent = `${indent}    `;
    if (++this.functions.nesting > MAX_NESTING) {
      this.cx.fail("limit/nesting", `control flow nests more than ${MAX_NESTING} deep, counting that of the callers`);
    }
    this.write(nodes, nodes.length);
    this.functions.nesting--;
    const inner = fn.text.toString();
    fn.text = text;
    fn.indent = indent;
    this.atLoopStart = atLoopStart;
    return inner;
  }

  private writeCode({ start, terminator }: Block): void {
    const { cx } = this;
    cx.fn.hasDerivative = false;
    cx.values.keepRead();
    for (let at = start; at < terminator; at = cx.end) {
      translateInstruction(cx, this.functions, cx.seek(at));
      cx.values.forgetRead();
    }
    cx.checkSize();
  }

  /** Assigns the phis of `to` as if all at once. */
  private writeEdge(from: Block, to: Block): void {
    const { cx } = this;
    const phis = to.phis ?? [];
    const isBackEdge = to.order <= from.order;
    const names: string[] = [];
    const sources: string[] = [];
    for (const at of phis) {
      cx.seek(at);
      const word = cx.phiInputAt(from.id);
      const name = cx.values.nameOf(cx.resultId);
      let { text } = cx.operandAt(word);
      if (text === name) continue;
      if (isBackEdge && (names.length > FEW_PHIS || mentionsAny(text, names)))
        text = cx.temporary(cx.resultType.name, text);
      names.push(name);
      sources.push(text);
    }
    for (let i = 0; i < names.length; i++) cx.statement(`${names[i]} = ${sources[i]}`);
  }

  private writeIf({ block, first, second }: Node): void {
    const { cx } = this;
    const { fn } = cx;
    cx.seek(block.terminator);
    const condition = cx.operandAt(1);
    if (condition.type.kind !== Kind.Bool) cx.wrongType(cx.word(1));
    if (this.atLoopStart && fn.text.length === 0 && first.length + second.length === 1) {
      if ((first[0] ?? second[0]).kind === NodeKind.Break) {
        this.loopCondition = first.length === 0 ? condition.text : negated(condition);
        this.atLoopStart = false;
        return;
      }
    }
    const onTrue = this.nested(first);
    const onFalse = this.nested(second);
    const { indent } = fn;
    const origin = cx.origin(block.terminator);
    if (onTrue !== "") {
      const otherwise = onFalse === "" ? "" : ` else {\n${onFalse}${indent}}`;
      fn.text.add(`${indent}if (${condition.text}) {${origin}\n${onTrue}${indent}}${otherwise}\n`);
    } else if (onFalse !== "") {
      fn.text.add(`${indent}if (${negated(condition)}) {${origin}\n${onFalse}${indent}}\n`);
    }
  }

  private writeLoop(node: Node): void {
    const { cx } = this;
    const { fn } = cx;
    const { indent } = fn;
    const outerCondition = this.loopCondition;
    if (node.hasFlag) node.flag = cx.temporary("bool", "false");
    this.loopCondition = "";
    let body = this.nested(node.first, node.continuing !== Continuing.Top);
    const condition = this.loopCondition;
    let head = `while (${condition || "true"})`;
    if (node.continuing === Continuing.Head) {
      fn.inLoopHead = true;
      const increment = this.nested(node.second);
      fn.inLoopHead = false;
      if (increment !== "") head = `for (; ${condition}; ${increment})`;
    } else if (node.continuing === Continuing.Top) {
      const again = cx.freshName();
      fn.indent = `${indent}    `;
      body = `${indent}    if (${again}) {\n${this.nested(node.second)}${indent}    }\n${body}`;
      fn.indent = indent;
      head = `for (bool ${again} = false; ; ${again} = true)`;
    }
    const { kills } = this.functions;
    if (kills.linger) body = `${indent}    ${kills.stop()};\n${body}`;
    fn.text.add(`${indent}${head} {${cx.origin(node.block.terminator)}\n${body}${indent}}\n`);
    this.loopCondition = outerCondition;
  }

  private writeSwitch(node: Node): void {
    const { block, cases = [], leaves } = node;
    const { cx } = this;
    const { fn, words } = cx;
    const { indent } = fn;
    const selector = cx.seek(block.terminator) === Op.Switch ? cx.operandAt(1) : undefined;
    if (selector && selector.type.kind !== Kind.Int) cx.wrongType(cx.word(1));
    if (node.hasFlag) node.flag = cx.temporary("bool", "false");
    cx.line(`switch (${selector?.text ?? 0}) {${cx.origin(block.terminator)}`);
    for (const { literals, isDefault, body, fallsInto } of cases) {
      const labels = selector
        ? literals.map((at) => `case ${integerLiteral(selector.type, words[at], words[at + 1])}`)
        : [];
      if (isDefault) labels.push("default");
      const inner = this.nested(body);
      fn.text.add(
        `${indent}${labels.join(`:\n${indent}`)}: {\n${inner}${indent}}${fallsInto ? " // Falls through." : ""}\n`,
      );
    }
    cx.line("}");
    for (const { flag } of leaves) cx.line(`if (${flag}) break;`);
  }

  private writeExit(block: Block): void {
    const { cx } = this;
    const opcode = cx.seek(block.terminator);
    if (opcode === Op.Unreachable) return;
    if (isKill(opcode)) this.functions.kills.kill();
    if (opcode === Op.ReturnValue) cx.statement(`return ${cx.textAt(1)}`);
    else cx.statement(cx.fn.earlyReturn);
  }
}

function negated(condition: Value): string {
  return `!${bound(condition, Binding.Postfix)}`;
}

function mentionsAny(text: string, names: string[]): boolean {
  for (const name of names) if (text.includes(name)) return true;
  return false;
}
