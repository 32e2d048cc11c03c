// Shapes that the guards avoid, since NVIDIA's driver compiles them wrongly. docs/testing.md lists its faults.
import { describe, expect, test } from "vitest";
import { assemble, disassemble, guard } from "../../src/index.ts";
import { glsl, lacksTools } from "./engines.ts";

const BUFFER = "layout(binding = 0) buffer Io { uint n; uint a[]; };";

describe.skipIf(lacksTools)("a guarded module", () => {
  test.each(["while (a[i] != 0) i++;", "do { i++; } while (a[i] != 0);", "for (;;) { if (a[i] == 0) break; i++; }"])(
    "has no phi that decides on leaving `%s`",
    (loop) => {
      const text = disassemble(guard(glsl(`${BUFFER} void main() { uint i = 0; ${loop} n = i; }`)).code);
      expect(text).toContain("guard_iterations");
      expect(text).not.toContain("OpPhi %bool");
    },
  );

  test("leaves no loop on a negated condition of its own", () => {
    const plain = disassemble(glsl(`${BUFFER} void main() { uint i = 0; while (a[i] != 0) i++; n = i; }`))
      .replace("OpINotEqual", "OpIEqual")
      .replace(/(OpBranchConditional \S+) (\S+) (\S+)/, "$1 $3 $2");
    const text = disassemble(guard(assemble(plain)).code);
    const merge = text.match(/OpLoopMerge (\S+)/)?.[1];
    const condition = text.match(`OpBranchConditional (\\S+) \\S+ ${merge}\n`)?.[1];
    expect(text).toContain(`${condition} = OpLogicalAnd`);
  });

  test.each([
    ["in", "uint f(uint i) { return a[i]; } void main() { n = f(n); }"],
    ["around", "uint f(uint i) { return i + 1; } void main() { n = f(a[n]); }"],
  ])("lets the driver inline a call with a check %s it", (_, source) => {
    const plain = disassemble(glsl(`${BUFFER} ${source}`)).replace(
      "OpFunction %uint None",
      "OpFunction %uint DontInline|Pure",
    );
    expect(plain).toContain("DontInline");
    const text = disassemble(guard(assemble(plain), { loopBudget: false }).code);
    expect(text).toContain("OpFunction %uint Pure");
    expect(text).not.toContain("DontInline");
  });
});
