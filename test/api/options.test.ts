import { describe, expect, test } from "vitest";
import { compile } from "../../src/api/compile.ts";
import { REFERENCE_FRAGMENT, REFERENCE_VERTEX } from "../amd/reference-shaders.ts";
import { kernel } from "../lower/kernel.ts";
import { variableOf } from "../lower/parts.ts";
import { compileAmd, verdict } from "./modules.ts";

const COMPUTE = kernel({ body: "OpStore %out %u" });
const verdicts = (module, ...options) => options.map((each) => verdict(module, each)).join("\n");
const optionVerdicts = (key, ...values) => verdicts(COMPUTE, ...values.map((value) => ({ [key]: value })));

describe("options of the wrong form", () => {
  test("as a whole", () => {
    const messageOf = (options) => {
      try {
        return compile(COMPUTE, options);
      } catch (error) {
        return `${error.code}: ${error.message}`;
      }
    };
    const wrong = [undefined, null, "gfx600", [], {}, { target: "gfx601" }, { target: "gfx600", maxVGPRs: 32 }];
    expect(wrong.map(messageOf).join("\n")).toMatchInlineSnapshot(`
      "options/missing-field: options is missing: expected an object
      options/wrong-value: options must be an object, not null
      options/wrong-value: options must be an object, not "gfx600"
      options/wrong-value: options must be an object, not an array
      options/missing-field: options.target is missing: expected one of gfx600, gfx900, gfx1030, gfx1100, a740, msl, spirv
      options/wrong-value: options.target must be one of gfx600, gfx900, gfx1030, gfx1100, a740, msl, spirv, not "gfx601"
      options/unknown-key: options.maxVGPRs is not a known key. The keys here are target, entry, msl, threadgroupMemory, workgroupSize, descriptors, pushConstantBytes, vertexInput, colorFormats, samples, primitives, multiview, alphaToCoverage, passPrimitiveId, sourceMap, specialization, waveSize, addressHigh, userSgprs, maxVgprs, maxRegisters, maxSgprs."
    `);
  });

  test("numbers and names", () => {
    expect(
      verdicts(
        COMPUTE,
        { maxVgprs: 15 },
        { maxVgprs: 257 },
        { maxVgprs: "32" },
        { maxSgprs: 47 },
        { maxSgprs: 113 },
        { addressHigh: -1 },
        { addressHigh: 2 ** 32 },
        { pushConstantBytes: 1.5 },
        { samples: 3 },
        { entry: 1 },
        { entry: ["main", null] },
        { colorFormats: "r8_unorm" },
        { colorFormats: [null, "bc1_rgb_unorm_block"] },
        { colorFormats: new Array(9).fill(null) },
      ),
    ).toMatchInlineSnapshot(`
      "options/wrong-value: options.maxVgprs must be an integer from 16 to 256, not 15
      options/wrong-value: options.maxVgprs must be an integer from 16 to 256, not 257
      options/wrong-value: options.maxVgprs must be an integer from 16 to 256, not "32"
      options/wrong-value: options.maxSgprs must be an integer from 48 to 112, not 47
      options/wrong-value: options.maxSgprs must be an integer from 48 to 112, not 113
      options/wrong-value: options.addressHigh must be an integer from 0 to 4294967295, not -1
      options/wrong-value: options.addressHigh must be an integer from 0 to 4294967295, not 4294967296
      options/wrong-value: options.pushConstantBytes must be an integer from 0 to 16777216, not 1.5
      options/wrong-value: options.samples must be one of 1, 2, 4, 8, 16, not 3
      options/wrong-value: options.entry must be a string, not 1
      options/wrong-value: options.entry[1] must be a string, not null
      options/wrong-value: options.colorFormats must be an array, not "r8_unorm"
      options/wrong-value: options.colorFormats[1] must be an uncompressed Vulkan format, such as r8g8b8a8_unorm, not "bc1_rgb_unorm_block"
      options/too-large: options.colorFormats has more than the limit of 8 entries"
    `);
  });

  test("descriptors", () => {
    const fine = { set: 0, binding: 0, type: "storageBuffer" };
    const changes = [{ set: 32 }, { binding: undefined }, { type: "buffer" }, { count: -1 }, { stage: "all" }];
    const lists = [fine, [null], [fine, fine], ...changes.map((change) => [{ ...fine, ...change }])];
    expect(optionVerdicts("descriptors", ...lists)).toMatchInlineSnapshot(`
      "options/wrong-value: options.descriptors must be an array, not an object
      options/wrong-value: options.descriptors[0] must be an object, not null
      options/duplicate: options.descriptors[1] repeats an earlier entry
      options/wrong-value: options.descriptors[0].set must be an integer from 0 to 31, not 32
      options/missing-field: options.descriptors[0].binding is missing: expected an integer from 0 to 4294967295
      options/wrong-value: options.descriptors[0].type must be one of sampler, combinedImageSampler, sampledImage, storageImage, uniformTexelBuffer, storageTexelBuffer, uniformBuffer, storageBuffer, uniformBufferDynamic, storageBufferDynamic, inputAttachment, not "buffer"
      options/wrong-value: options.descriptors[0].count must be an integer from 0 to 16777216, not -1
      options/unknown-key: options.descriptors[0].stage is not a known key. The keys here are set, binding, type, count."
    `);
  });

  test("vertex input", () => {
    const binding = { binding: 0, stride: 16 };
    const attribute = { location: 0, binding: 0, offset: 0, format: "r32_sfloat" };
    const bindingChanges = [{ binding: 32 }, { stride: 2 ** 14 }, { rate: "primitive" }, { divisor: -1 }];
    const attributeChanges = [{ location: 64 }, { binding: 1 }, { offset: -4 }, { format: "float" }];
    expect(
      optionVerdicts(
        "vertexInput",
        { bindings: [] },
        { bindings: [binding, binding], attributes: [] },
        { bindings: [binding], attributes: [attribute, attribute] },
        { bindings: [], attributes: [attribute] },
        ...bindingChanges.map((change) => ({ bindings: [{ ...binding, ...change }], attributes: [] })),
        ...attributeChanges.map((change) => ({ bindings: [binding], attributes: [{ ...attribute, ...change }] })),
      ),
    ).toMatchInlineSnapshot(`
      "options/missing-field: options.vertexInput.attributes is missing: expected an array
      options/duplicate: options.vertexInput.bindings[1] repeats an earlier entry
      options/duplicate: options.vertexInput.attributes[1] repeats an earlier entry
      options/unknown-name: options.vertexInput.attributes[0].binding is not among the bindings
      options/wrong-value: options.vertexInput.bindings[0].binding must be an integer from 0 to 31, not 32
      options/wrong-value: options.vertexInput.bindings[0].stride must be an integer from 0 to 16383, not 16384
      options/wrong-value: options.vertexInput.bindings[0].rate must be one of vertex, instance, not "primitive"
      options/wrong-value: options.vertexInput.bindings[0].divisor must be an integer from 0 to 4294967295, not -1
      options/wrong-value: options.vertexInput.attributes[0].location must be an integer from 0 to 63, not 64
      options/unknown-name: options.vertexInput.attributes[0].binding is not among the bindings
      options/wrong-value: options.vertexInput.attributes[0].offset must be an integer from 0 to 16777216, not -4
      options/wrong-value: options.vertexInput.attributes[0].format must be an uncompressed Vulkan format, such as r8g8b8a8_unorm, not "float""
    `);
  });

  test("specialization", () => {
    expect(optionVerdicts("specialization", [1], { size: 1 }, { 0: "1.5" }, { 0: null })).toMatchInlineSnapshot(`
      "options/wrong-value: options.specialization must be an object, not an array
      options/unknown-key: options.specialization.size is not a SpecId, which is a whole number
      options/wrong-value: options.specialization["0"] must be a number, a boolean or a decimal string, not "1.5"
      options/wrong-value: options.specialization["0"] must be a number, a boolean or a decimal string, not null"
    `);
  });

  test("user SGPRs", () => {
    const wrong = [
      { kind: "rings" },
      { kind: "scratch", sgpr: 16 },
      { kind: "descriptorSet" },
      { kind: "pushConstantWord" },
    ];
    const given = [{ geometry: [] }, ...wrong.map((argument) => ({ compute: [argument] }))];
    expect(optionVerdicts("userSgprs", ...given)).toMatchInlineSnapshot(`
      "options/unknown-key: options.userSgprs.geometry is not a known key. The keys here are vertex, fragment, compute.
      options/wrong-value: options.userSgprs.compute[0].kind must be one of scratch, vertexBuffers, baseVertex, drawIndex, baseInstance, viewIndex, descriptorSet, descriptorSetTable, pushConstants, pushConstantWord, workgroupCount, workgroupCountValues, not "rings"
      pipeline/user-sgprs: the compute shader "main" has userSgprs that run past the 16 that there are (at OpEntryPoint, word 10)
      options/missing-field: options.userSgprs.compute[0].set is missing: expected an integer from 0 to 31
      options/missing-field: options.userSgprs.compute[0].word is missing: expected an integer from 0 to 4194304"
    `);
  });
});

test("the ends of each range, and undefined, are accepted", () => {
  const accepted = [
    { maxVgprs: 16, maxSgprs: 48, addressHigh: 0, pushConstantBytes: 0, samples: 1 },
    { maxVgprs: 256, maxSgprs: 112, addressHigh: 2 ** 32 - 1, pushConstantBytes: 2 ** 24, samples: 16 },
    { entry: undefined, descriptors: undefined, specialization: { 0: true, 1: 2n, 2: "-3", 3: 0.5 } },
  ];
  expect(accepted.map((options) => verdict(COMPUTE, options))).toEqual(accepted.map(() => "compiled"));
});

describe("options that do not fit the shader", () => {
  test("descriptors and push constants", () => {
    expect(optionVerdicts("descriptors", [], [{ set: 0, binding: 0, type: "sampler" }])).toMatchInlineSnapshot(`
      "pipeline/descriptor: the shader uses set 0, binding 0 as storageBuffer, which the layout lacks (at %5 = OpVariable, word 83)
      pipeline/descriptor: the shader uses set 0, binding 0 as storageBuffer, but the layout has sampler there (at %5 = OpVariable, word 83)"
    `);
    const pushing = kernel({
      annotations: "OpMemberDecorate %T 0 Offset 8",
      ...variableOf("PushConstant", "%T = OpTypeStruct %uint"),
      body: "%at = OpAccessChain %Word %v %c0\n%word = OpLoad %uint %at\nOpStore %out %word",
    });
    expect(verdicts(pushing, { pushConstantBytes: 8 }, { pushConstantBytes: 12 })).toMatchInlineSnapshot(`
      "pipeline/push-constants: the compute shader "main" reads byte 8 of the push constants, but the layout has 8 (at OpEntryPoint, word 10)
      compiled"
    `);
  });

  test("vertex input", () => {
    const bindings = [{ binding: 0, stride: 16 }];
    const wide = { location: 0, binding: 0, offset: 0, format: "r64_sfloat" };
    const given = [[], [wide]].map((attributes) => ({ vertexInput: { bindings, attributes } }));
    expect(verdicts(REFERENCE_VERTEX, ...given)).toMatchInlineSnapshot(`
      "pipeline/vertex-input: the shader reads vertex attribute 0, which the vertex input lacks (at %19 = OpLoad, word 112)
      pipeline/vertex-input: the shader reads vertex attribute 0, whose format r64_sfloat has channels of another width (at %19 = OpLoad, word 112)"
    `);
  });

  test("user SGPRs", () => {
    const set = { kind: "descriptorSet", set: 0 };
    const lists = [
      [],
      [{ kind: "scratch" }, { ...set, sgpr: 1 }],
      [set, { kind: "scratch" }],
      [{ kind: "workgroupCount", sgpr: 15 }],
    ];
    expect(optionVerdicts("userSgprs", ...lists.map((compute) => ({ compute })))).toMatchInlineSnapshot(`
      "pipeline/user-sgprs: the compute shader "main" needs descriptorSet 0, which its userSgprs lack (at OpEntryPoint, word 10)
      pipeline/user-sgprs: the compute shader "main" has userSgprs that overlap at s1 (at OpEntryPoint, word 10)
      pipeline/user-sgprs: the compute shader "main" needs its scratch argument to start at an even SGPR (at OpEntryPoint, word 10)
      pipeline/user-sgprs: the compute shader "main" has userSgprs that run past the 16 that there are (at OpEntryPoint, word 10)"
    `);
  });
});

describe("modules and entry points", () => {
  const several = kernel({
    entries: `OpEntryPoint GLCompute %main "first"
      OpEntryPoint Geometry %main "second"
      OpEntryPoint GLCompute %main "third"
      OpExecutionMode %main LocalSize 1 1 1`,
  });

  test("those that compile come back beside those that do not", () => {
    const { stages, errors } = compileAmd(several);
    expect(stages.map(({ entry }) => entry)).toEqual(["first", "third"]);
    expect(errors).toMatchObject([{ entry: "second", stage: "geometry", error: { code: "unsupported/stage" } }]);
  });

  test("a name picks one", () => {
    expect(compileAmd(several, { entry: "third" })).toMatchObject({ stages: [{ entry: "third" }], errors: [] });
    expect(verdicts(several, { entry: "second" }, { entry: "main" })).toMatchInlineSnapshot(`
      "unsupported/stage: "second" has the execution model Geometry; only vertex, fragment and compute shaders are supported (at OpEntryPoint, word 15)
      options/entry: there is no entry point "main", only "first", "second", "third""
    `);
  });

  test("a pipeline's modules may come in either order", () => {
    expect(compileAmd([REFERENCE_FRAGMENT, REFERENCE_VERTEX])).toEqual(
      compileAmd([REFERENCE_VERTEX, REFERENCE_FRAGMENT]),
    );
  });

  test("what is no module, or no pipeline", () => {
    const wrong = [
      undefined,
      "shader.spv",
      COMPUTE.buffer,
      new Uint8Array(0),
      kernel({ entries: "" }),
      [],
      [REFERENCE_VERTEX, null],
      [REFERENCE_VERTEX, REFERENCE_VERTEX],
      [REFERENCE_VERTEX, REFERENCE_FRAGMENT, COMPUTE],
    ];
    expect(wrong.map((modules) => verdict(modules)).join("\n")).toMatchInlineSnapshot(`
      "options/module: a module must be a Uint8Array
      options/module: a module must be a Uint8Array
      options/module: a module must be a Uint8Array
      input/empty: the input is empty
      invalid/entry-point: the module has no entry point
      options/module: a pipeline needs a module
      options/module: a module must be a Uint8Array (at input 2)
      link/stages: a pipeline is a vertex and a fragment shader, or one compute shader, but these are: vertex, vertex
      link/stages: a pipeline is a vertex and a fragment shader, or one compute shader, but these are: vertex, fragment, compute"
    `);
  });
});
