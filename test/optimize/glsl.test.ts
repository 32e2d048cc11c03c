// What the passes do, and must not do, to shaders as glslang writes them.
import { execFileSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { guard } from "../../src/api/guard.ts";
import { optimize } from "../../src/api/optimize.ts";
import { run } from "../../src/api/run.ts";
import { disassemble } from "../../src/api/text.ts";
import { compileGlsl, tools } from "../support/oracles.ts";
import { validationErrors } from "../support/spirv-val.ts";
import { count, optimizedText, resultsOf } from "./harness.ts";

const HEAD = `#version 460
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_KHR_shader_subgroup_arithmetic : require
`;
const COMPUTE = `${HEAD}layout(local_size_x = 64) in;
layout(binding = 0) buffer Io { uint io[]; };
#define X gl_LocalInvocationIndex
`;
const compute = (source, flags) => compileGlsl(COMPUTE + source, "comp", flags);

function checked(source, options, flags) {
  const module = compute(source, flags);
  expect(resultsOf(optimize(module, options))).toEqual(resultsOf(module));
  return optimizedText(module, options);
}

const fragment = (source) =>
  optimizedText(compileGlsl(`${HEAD}layout(location = 0) out vec4 color;\n${source}`, "frag"));

const SEARCH = `struct Hit { uint at; uint steps; };
Hit find(uint wanted) {
  Hit hit = Hit(0, 0);
  for (uint i = 0; i < 8; i++) for (uint k = 0; k < 8; k++) {
    switch (io[64 + i * 8 + k]) { case 0: continue; case 1: if (wanted == 13) return hit; default: hit.steps++; }
    if (io[64 + i * 8 + k] == wanted) { hit.at = k; return hit; }
  }
  return Hit(99, 99);
}
void main() { Hit a = find(X), b = find(X / 2); io[X] = a.at + 100 * a.steps + 10000 * b.at; }`;

describe.skipIf(!tools.glslang || !tools.spirvDis || !tools.spirvVal)("optimize", () => {
  test("inlines returns from inside loops and switches, and leaves no variable", () => {
    const text = checked(SEARCH);
    expect([count(text, "OpFunction"), count(text, "Function")]).toEqual([1, 0]);
  });

  test("keeps a large function with two callers when size is the goal", () => {
    expect(count(checked(SEARCH, { goal: "size" }), "OpFunctionCall")).toBe(2);
  });

  test("inlines a discard, except into a loop's continue construct", () => {
    const text = fragment(`layout(location = 0) in float v;
      float next(float a) { if (a > 9.0) discard; return a + v; }
      void main() { for (float a = next(v); a < 5.0; a = next(a)) color += a; }`);
    expect([count(text, "OpFunctionCall"), count(text, "OpKill")]).toEqual([1, 2]);
  });

  test("stops inlining at the growth limit", () => {
    const levels = Array.from({ length: 24 }, (_, i) => `uint f${i + 1}(uint a) { return f${i}(f${i}(a)); }`);
    const output = optimize(
      compute(`uint f0(uint a) { return a * a + 1; }\n${levels.join("\n")}\nvoid main() { io[X] = f24(X); }`),
    );
    expect(disassemble(output)).toContain("OpFunctionCall");
    expect(output.length).toBeLessThan(2 ** 20);
  });

  test("folds constants, branches and dead loops down to the answer", () => {
    const text = checked(`void main() {
      uint a[3] = uint[](1, 2, 3), unused = 0;
      for (uint i = 0; i < X; i++) unused += i;
      do { a[1] *= 20; if (a[0] == 1) break; a[1] = X; } while (false);
      io[X] = a[1] + uint(sqrt(float(a[2] + 1)));
    }`);
    expect(count(text, "OpLabel")).toBe(1);
    expect(text).toMatch(/OpStore %\w+ %uint_42/);
  });

  test("unrolls the loops that ask for it, nested ones too, which frees their array", () => {
    const source = (hint) => `void main() {
      uint a[4];
      ${hint} for (int i = 0; i < 4; i++) { a[i] = X; ${hint} for (int k = 0; k < i; k++) a[i] += a[k]; }
      io[X] = a[3];
    }`;
    expect(checked(source("[[unroll]]"))).not.toMatch(/OpLoopMerge|_ptr_Function/);
    expect(count(checked(source("")), "OpLoopMerge")).toBe(2);
  });

  test("hoists arithmetic out of a loop, but not a division or a load that it may never reach", () => {
    const text = checked(`void main() { uint n = io[64]; for (uint i = 0; i < X; i++) io[X] += X * n + n / X; }`);
    const [before, loop] = text.split("OpLoopMerge");
    expect([count(before, "OpIMul"), count(before, "OpUDiv"), count(loop, "OpUDiv")]).toEqual([1, 0, 1]);
  });

  test("reuses loads and drops overwritten stores, unless a store between them may alias", () => {
    const text = checked("void main() { io[X] = 1; io[X] = io[X] + X; io[X] += io[64] + io[64]; }");
    expect([count(text, "OpLoad"), count(text, "OpStore")]).toEqual([2, 2]);
    const aliased = checked("void main() { io[X] = 1; io[io[64] == 0 ? 0 : X] = 2; io[X] += 5; }");
    expect(count(aliased, "OpLoad")).toBe(3);
  });

  test.each(["volatile", "coherent"])("keeps each access to %s memory", (qualifier) => {
    const text = optimizedText(
      compute(`layout(binding = 1) ${qualifier} buffer B { uint flag; };
        void main() { flag = 1; flag = 1; uint unused = flag; io[0] = flag + flag; }`),
    );
    expect([count(text, "OpLoad"), count(text, "OpStore")]).toEqual([3, 3]);
  });

  test("reads shared memory again after a barrier", () => {
    const text = checked(`shared uint s[64];
      void main() { s[X] = X; barrier(); s[63 - X] += 1; barrier(); io[X] = s[X]; }`);
    expect(count(text, "OpLoad")).toBe(3);
  });

  test("neither hoists nor merges subgroup operations", () => {
    const text = checked(`void main() {
      uint sum = subgroupAdd(X);
      if (X < 9) sum += subgroupAdd(X);
      for (uint i = 0; i < X; i++) sum += subgroupAdd(X);
      io[X] = sum;
    }`);
    expect(count(text, "OpGroupNonUniformIAdd")).toBe(3);
  });

  test("leaves derivatives in the blocks where they were", () => {
    const text = fragment(`layout(location = 0) in float v; layout(binding = 0) uniform sampler2D t;
      void main() { float d = dFdx(v); color = vec4(0); if (v > 0.0) color = d + texture(t, vec2(v)); }`);
    expect(text).toMatch(/OpDPdx[\s\S]*OpSelectionMerge[\s\S]*OpImageSampleImplicitLod/);
  });

  test("keeps precise, and float operations that are not exact identities", () => {
    const text = fragment(`layout(location = 0) in vec4 v;
      void main() { precise float p = v.x * v.y + v.z; float zero = 0.0, one = 1.0; color = vec4(p, v.w + zero, v.w * zero, v.w * one); }`);
    expect([count(text, "NoContraction"), count(text, "OpFAdd"), count(text, "OpFMul")]).toEqual([2, 2, 2]);
  });

  test("keeps NonUniform on an index that went through a variable and a call", () => {
    const text = fragment(`layout(location = 0) flat in int i; layout(binding = 0) uniform sampler2D t[];
      vec4 get(int n) { return texture(t[nonuniformEXT(n)], vec2(0)); }
      void main() { color = get(i) + texture(t[0], vec2(1)); }`);
    const [sampled, plain] = [...text.matchAll(/OpImageSampleImplicitLod %\w+ (%\w+)/g)].map((match) => match[1]);
    expect(text).toContain(`OpDecorate ${sampled} NonUniform`);
    expect(text).not.toContain(`OpDecorate ${plain} NonUniform`);
  });

  test("gives the phi of a mediump variable its precision", () => {
    const text = fragment(`layout(location = 0) in float v;
      void main() { mediump float a = 0.0; while (a < v) a += 1.0; color = vec4(a); }`);
    expect(text).toContain(`OpDecorate ${/(%\w+) = OpPhi/.exec(text)[1]} RelaxedPrecision`);
  });

  test("keeps unused inputs and outputs, and unused bindings on request", () => {
    const module = compileGlsl(
      `${HEAD}layout(location = 0) in float unread; layout(location = 1) out float unwritten;
      layout(binding = 3) uniform U { float a; } unbound; void main() { float dead = unread + unbound.a; }`,
      "frag",
    );
    expect(optimizedText(module)).toMatch(/OpEntryPoint Fragment %main "main" %unread %unwritten\n/);
    expect(optimizedText(module)).not.toContain("Binding");
    expect(optimizedText(module, { preserveBindings: true })).toContain("Binding 3");
    expect(optimizedText(module, { preserveInterface: true })).toMatch(/OpEntryPoint.*%unbound/);
  });

  test("leaves no gap at the start of the elements of an array whose length is asked", () => {
    const source = `struct A { uint a, b, c; }; struct E { A inner[2]; uint d, e; };
      layout(binding = 7) buffer B { uint n; E all[]; }; void main() { n = all.length() + all[0].e + all[0].inner[1].c; }`;
    const names = optimizedText(compute(source), { goal: "size" }).match(/(?<=OpMemberName %[AE] \d ")\w+/g);
    expect(names).toEqual(["a", "c", "inner", "e"]);
  });

  test("removes dead members when size is the goal, and the others keep their offsets", () => {
    const source = "layout(push_constant) uniform P { uint a, b, c; }; void main() { io[X] = b; }";
    expect(optimizedText(compute(source), { goal: "size" }).match(/OpMember\w+ %P .*/g)).toEqual([
      'OpMemberName %P 0 "b"',
      "OpMemberDecorate %P 0 Offset 4",
    ]);
  });

  test("reads a copied array where it came from", () => {
    const text = optimizedText(
      compute(`layout(binding = 1) uniform U { uvec4 table[200]; };
        uint pick(uvec4 from[200]) { return from[X].y; }
        void main() { io[X] = pick(table); }`),
    );
    expect(text).not.toContain("_ptr_Function");
  });

  test("gives copies of a constant array one variable, with an initializer", () => {
    const source = "void main() { const uint k[4] = uint[](5, 6, 7, 8); io[X] = k[X & 3] + k[io[64] & 3]; }";
    const text = checked(source, {}, ["--target-env", "vulkan1.1"]);
    expect([count(text, "OpStore"), count(text, "OpVariable %_ptr_Function\\w+")]).toEqual([1, 1]);
  });

  test("sets, freezes and folds specialization constants", () => {
    const module = compute(`layout(constant_id = 4) const int N = 2; layout(constant_id = 5) const bool ON = false;
      layout(constant_id = 6) const float F = 1.0; shared uint s[N * 2];
      void main() { if (ON) io[X] = uint(s.length()) + uint(F); }`);
    const specialization = { 4: 10, 5: true, 6: 3.5 };
    expect(optimizedText(module, { specialization })).toMatch(/OpSpecConstantTrue[\s\S]*OpSpecConstant %int 10/);
    const frozen = optimizedText(module, { specialization, freezeSpecConstants: true });
    expect(frozen).not.toMatch(/Spec|OpBranch/);
    expect(frozen).toMatch(/OpStore %\w+ %uint_23/);
    expect(() => optimize(module, { specialization: { 4: -1 }, freezeSpecConstants: true })).toThrow(/would be -2/);
    expect(() => optimize(module, { specialization: { 4: 0.5 } })).toThrow(/constant 4 is a 32-bit integer/);
  });

  describe("debug info", () => {
    const code = (module) => disassemble(optimize(module, { stripDebug: true })).match(/(?<=OpFunction [\s\S]*)Op\w+/g);

    test.each(["-g", "-gV", "-gVS"])("from %s does not change the code", (flag) => {
      expect(code(optimize(compute(SEARCH, [flag])))).toEqual(code(optimize(compute(SEARCH))));
    });

    test("follows inlined code and promoted variables", () => {
      const output = optimize(compute(SEARCH, ["-gV"]));
      const text = execFileSync(tools.spirvDis, ["-"], { input: output, encoding: "utf8" });
      expect(validationErrors(output)).toBe("");
      expect([count(text, "DebugInlinedAt"), count(text, "DebugFunctionDefinition")]).toEqual([2, 1]);
      expect(text).toMatch(/DebugValue/);
      expect(text).not.toMatch(/DebugDeclare/);
    });

    test.each(["-g", "-gV"])("from %s still gives a guard the line of a fault", (flag) => {
      const source = "uint get(uint i) {\nreturn io[i];\n}\nvoid main() {\nio[0] = get(io[1]);\n}";
      const job = { shader: optimize(compute(source, [flag])), buffers: { io: { set: 0, binding: 0, u32: [0, 9] } } };
      expect(run(job, { guard: true }).faults).toMatchObject([{ line: COMPUTE.split("\n").length + 1 }]);
    });

    test("is stripped on request", () => {
      const text = optimizedText(compute(SEARCH, ["-gVS"]), { passes: [], stripDebug: true, stripNonSemantic: true });
      expect(text).not.toMatch(/OpName|OpString|OpSource|OpLine|Debug|NonSemantic|non_semantic/);
    });
  });

  test("a guarded module stays guarded", () => {
    const module = compute(`void main() {
      uint a[4] = uint[](1, 2, 3, X), unset;
      a[io[X] + unset] = 7;
      io[X] = a[io[64 + X]] + io[1000 * X];
    }`);
    const { code, bindings, logBytes } = guard(module, { kinds: ["index"] });
    const io = { set: 0, binding: 0, u32: Array.from({ length: 128 }, (_, i) => i % 7) };
    const outcome = (shader) => run({ shader, buffers: { io, log: { ...bindings.log, size: logBytes } } }).buffers;
    expect(outcome(optimize(code))).toEqual(outcome(code));
    expect(outcome(code).log.u32.some((word) => word !== 0)).toBe(true);
  });
});
