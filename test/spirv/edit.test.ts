import { describe, expect, test } from "vitest";
import { assemble } from "../../src/api/text.ts";
import { MAX_ID_BOUND } from "../../src/base/limits.ts";
import { Editor } from "../../src/spirv/edit/editor.ts";
import { FlowGraph } from "../../src/spirv/edit/flow.ts";
import { bodyStart, mergeOf } from "../../src/spirv/edit/functions.ts";
import { addExitTest, findExitTest } from "../../src/spirv/edit/loop-exit.ts";
import { rewriteFunction } from "../../src/spirv/edit/rewrite.ts";
import { Op } from "../../src/spirv/enums.generated.ts";
import { decodeModule } from "../../src/spirv/module.ts";
import { corpusModules, hasCorpus } from "../support/corpus.ts";
import { tools } from "../support/oracles.ts";
import { validationErrors } from "../support/spirv-val.ts";

const binaries = corpusModules().filter(({ valid, textVersion }) => valid && textVersion === undefined);

const ESCAPING = `
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
%void = OpTypeVoid
%fn = OpTypeFunction %void
%bool = OpTypeBool
%uint = OpTypeInt 32 0
%one = OpConstant %uint 1
%four = OpConstant %uint 4
%array = OpTypeArray %uint %four
%toArray = OpTypePointer Function %array
%toUint = OpTypePointer Function %uint
%main = OpFunction %void None %fn
%entry = OpLabel
%table = OpVariable %toArray Function
OpBranch %header
%header = OpLabel
%i = OpPhi %uint %one %entry %next %latch
OpLoopMerge %merge %latch None
OpBranch %body
%body = OpLabel
%found = OpIEqual %bool %i %four
OpSelectionMerge %latch2 None
OpBranchConditional %found %leave %latch2
%leave = OpLabel
%index = OpISub %uint %i %one
%slot = OpAccessChain %toUint %table %index
OpBranch %merge
%latch2 = OpLabel
OpBranch %latch
%latch = OpLabel
%next = OpIAdd %uint %i %one
OpBranch %header
%merge = OpLabel
%last = OpPhi %uint %i %leave
OpStore %slot %index
OpReturn
OpFunctionEnd`;

describe("the editor", () => {
  test.skipIf(!hasCorpus)("writes an untouched module as it came", () => {
    const changed = binaries.filter(({ bytes, tags }) => {
      const module = decodeModule(bytes);
      const isExact = module.words === module.originalWords && !tags.some((tag) => tag.startsWith("debug"));
      return isExact && !Buffer.from(new Editor(module).encode()).equals(bytes);
    });
    expect(changed.map(({ name }) => name)).toEqual([]);
  });

  test.skipIf(!hasCorpus || !tools.spirvVal)(
    "keeps functions valid when it splits them everywhere",
    { timeout: 60_000 },
    () => {
      const chosen = binaries
        .filter(({ tags, bytes }) => tags.includes("loop") && bytes.length < 20_000)
        .filter((_, i) => i % 3 === 0);
      for (const { name, bytes } of chosen) {
        const editor = new Editor(decodeModule(bytes));
        const split = (b, inst) => {
          b.ifThen(b.types.boolean(true), () => {});
          b.add(inst);
        };
        for (const fn of editor.functions) {
          const places = fn.blocks.flatMap((block) =>
            block.code.slice(bodyStart(editor, block)).filter((inst) => inst !== mergeOf(editor, block)),
          );
          rewriteFunction(
            editor,
            fn,
            new Map(places.filter((inst) => editor.opcode(inst) !== Op.ExtInst).map((inst) => [inst, split])),
          );
        }
        expect(validationErrors(editor.encode()), name).toBe("");
      }
      expect(chosen.length).toBeGreaterThan(20);
    },
  );

  test.skipIf(!tools.spirvVal)("gives a loop a new exit though a value and a pointer leave by its old one", () => {
    const editor = new Editor(decodeModule(assemble(ESCAPING, { version: "1.3" })));
    const [fn] = editor.functions;
    const look = () => {
      const graph = new FlowGraph(editor, fn);
      const loop = graph.loopAt(graph.find(fn.blocks[1].label));
      return { graph, loop, exit: findExitTest(editor, graph, loop) };
    };
    const before = look();
    expect(before.exit).toBeUndefined();
    addExitTest(editor, before.graph, before.loop);
    expect(look().exit.block).toBe(before.loop.latch.block);
    expect(validationErrors(editor.encode())).toBe("");
  });
});

test("an edit that passes SPIR-V's id bound is refused", () => {
  const editor = new Editor(decodeModule(assemble("OpCapability Shader")));
  while (editor.bound < MAX_ID_BOUND) editor.newId();
  expect(new Uint32Array(editor.encode().buffer)[3]).toBe(MAX_ID_BOUND);
  editor.newId();
  expect(() => editor.encode()).toThrow("would need more than 4194303 ids");
});
