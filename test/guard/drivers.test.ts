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
