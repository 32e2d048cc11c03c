import { describe, expect, test } from "vitest";
import { disassemble, guard, optimize } from "../../src/index.ts";
import { validationErrors } from "../support/spirv-val.ts";
import { EVERY_ENGINE, glsl, lacksTools, runAll } from "./engines.ts";

const CASES = [
  ["a buffer", "", "", ["-g"]],
  ["a buffer of Vulkan 1.0", "", "", ["-g", "--target-env", "vulkan1.0"]],
  ["an array of buffers", "[2]", "[nonuniformEXT(i >> 2)]", ["-g"]],
  ["a runtime array of buffers", "[]", "[nonuniformEXT(i >> 2)]", ["-g"]],
] as const;

describe.skipIf(lacksTools).each(CASES)("elements that start with a gap, in %s", (_, size, pick, flags) => {
  /** The gaps are where the optimizer removes `before` and `dead`. */
  const shader = () =>
    optimize(
      glsl(
        `layout(local_size_x = 4) in; struct Inner { uint dead, live; }; struct Element { Inner inner[1]; };
        layout(binding = 0) buffer Block { uint before; Element all[]; } block${size};
        void main() { uint i = gl_LocalInvocationIndex; block${pick}.all[i].inner[0].live = i + 1; }`,
        "comp",
        [...flags],
      ),
      { goal: "size" },
    );

  test("are counted through a view of scalars", () => {
    const { code } = guard(shader(), { kinds: ["index"] });
    expect(validationErrors(code)).toBe("");
    const text = disassemble(code);
    const measured = text.match(/OpArrayLength %\w+ (%\w+)/)?.[1];
    expect(size ? text.match(`${measured} = OpAccessChain %\\w+ (%\\w+)`)?.[1] : measured).toBe("%guard_length");
  });

  test.each(EVERY_ENGINE)("may be written up to the last whole one on %s", (engine) => {
    const first = { set: 0, binding: 0, size: 32 };
    const buffers = size ? { first: { ...first, element: 0 }, second: { ...first, element: 1 } } : { first };
    const [result] = runAll(engine, [{ shader: shader(), buffers }], {});
    expect(result.buffers.first.u32).toEqual([0, 0, 1, 0, 2, 0, 3, 0]);
    expect(result.faults.map(({ kind, count }) => [kind, count])).toEqual([["index", 1]]);
  });
});
