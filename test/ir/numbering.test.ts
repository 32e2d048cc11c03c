import { expect, test } from "vitest";
import { Code } from "../../src/ir/code.ts";
import { DominatorTree } from "../../src/ir/dominators.ts";
import { ValueNumbering } from "../../src/ir/numbering.ts";

function setUp() {
  const code = new Code();
  const tree = new DominatorTree();
  const numbering = new ValueNumbering(code, tree);
  const make = ([opcode, type, immediate, flags, ...operands]) => {
    const inst = code.append(opcode, type, immediate, flags, code.length, tree.current);
    for (const operand of operands) code.addOperand(operand);
    return numbering.number(inst);
  };
  return { code, tree, make };
}

test("rows get one number exactly when they are equal, however far the tables grow", () => {
  const { code, make } = setUp();
  // Every list of four to seven digits below 3.
  const rows = [4, 5, 6, 7].flatMap((length) =>
    Array.from({ length: 3 ** length }, (_, n) => [...n.toString(3).padStart(length, "0")].map(Number)),
  );
  const values = rows.map(make);
  expect(new Set(values).size).toBe(rows.length);
  expect(rows.map(make)).toEqual(values);
  expect(code.length).toBe(rows.length + 1);
});

test("a value is reused only where its block dominates", () => {
  const { tree, make } = setUp();
  const above = make([1, 1, 0, 0]);
  tree.enterChildOf(0);
  const beside = make([2, 1, 0, 0]);
  tree.enterChildOf(0);
  expect(make([1, 1, 0, 0])).toBe(above);
  expect(make([2, 1, 0, 0])).not.toBe(beside);
});
