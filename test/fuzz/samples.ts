// The sound inputs that the fuzzer damages. Each is read when it is first picked.

import { createHash } from "node:crypto";
import { readContainer } from "../../src/air/container.ts";
import type { Job } from "../../src/index.ts";
import { sample, samplePaths } from "../air/metal/support.ts";
import { type CorpusModule, corpusModules } from "../support/corpus.ts";
import { ModuleFacts } from "../support/module-facts.ts";
import type { Random } from "../support/random.ts";
import { corpusScripts } from "../support/scripts.ts";
import { seededJob } from "../support/seeded-job.ts";
import { STAGES } from "../support/seeded-runs.ts";
import { unlessRefused } from "./mutate.ts";

export const SCRIPTS = corpusScripts();
const MODULES = corpusModules();
const RUNNABLE = MODULES.filter(({ valid, stages }) => valid && stages[0] in STAGES);
const LIBRARIES = samplePaths();

export function firstOf<T>(attempt: () => T | undefined): T {
  for (;;) {
    const result = unlessRefused(attempt);
    if (result !== undefined) return result;
  }
}

/** Mostly small ones, which take less time for each mutation. */
export function pickModule(random: Random, modules = MODULES): CorpusModule {
  return firstOf(() => {
    const module = random.pick(modules);
    return random.below(module.bytes.length) < 4000 ? module : undefined;
  });
}

/** A job around a corpus shader, whose bytes are `module`. */
export function pickJob(random: Random): { name: string; module: Uint8Array; job: Job } {
  return firstOf(() => {
    const { name, bytes, stages } = pickModule(random, RUNNABLE);
    const job = seededJob(new ModuleFacts(bytes, STAGES[stages[0]]), 1);
    return { name, module: bytes, job: { ...job, stepLimit: 20_000 } };
  });
}

export interface Library {
  name: string;
  bytes: Uint8Array;
  /** One function's bitcode, as a view of `bytes`. */
  bitcode: Uint8Array;
  /** Makes the library list the hash that the bitcode has now. */
  repairHash(): void;
}

const WRAPPER_BYTES = 20;

export function pickLibrary(random: Random): Library {
  return firstOf(() => {
    const name = random.pick(LIBRARIES);
    const bytes = sample(name);
    const bitcode = random.pick(readContainer(bytes))?.bitcode();
    if (!bitcode || random.below(bytes.length) > 10_000) return undefined;
    // The hash covers the wrapper, if there is one, and the padding.
    for (const start of [bitcode.byteOffset - WRAPPER_BYTES, bitcode.byteOffset]) {
      for (let padding = 0; padding <= 16; padding += 4) {
        const hashed = bytes.subarray(start, bitcode.byteOffset + bitcode.length + padding);
        const hash = (): Buffer => createHash("sha256").update(hashed).digest();
        const at = Buffer.from(bytes.buffer).indexOf(hash());
        if (at >= 0) return { name, bytes, bitcode, repairHash: () => bytes.set(hash(), at) };
      }
    }
    return name.endsWith(".air") ? { name, bytes, bitcode, repairHash() {} } : undefined;
  });
}

const sizes = { 0: 4, 1: true, 2: "7" };

/** Between them, every option of `compile`. */
export const STATES: object[] = [
  {
    descriptors: [
      { set: 0, binding: 0, type: "uniformBufferDynamic", count: 1 },
      { set: 0, binding: 1, type: "combinedImageSampler", count: 2 },
      { set: 1, binding: 0, type: "storageBuffer" },
    ],
    pushConstantBytes: 128,
  },
  {
    vertexInput: {
      bindings: [{ binding: 0, stride: 32, rate: "instance", divisor: 3 }],
      attributes: ["r32g32b32_sfloat", "r8g8b8a8_unorm", "r16g16_sint"].map((format, location) => ({
        location,
        binding: 0,
        offset: 4 * location,
        format,
      })),
    },
    colorFormats: ["r8g8b8a8_srgb", null, "r32_uint"],
  },
  { samples: 4, multiview: true, alphaToCoverage: true, passPrimitiveId: true, specialization: sizes, entry: ["main"] },
  { maxVgprs: 16, maxSgprs: 48, maxRegisters: 8, addressHigh: 1, workgroupSize: [8, 2, 1], threadgroupMemory: [64] },
  {
    userSgprs: {
      compute: [
        { kind: "descriptorSet", set: 0, sgpr: 2 },
        { kind: "pushConstantWord", word: 1 },
      ],
      vertex: [{ kind: "vertexBuffers" }],
    },
  },
  {
    msl: {
      version: "3.0",
      platform: "ios",
      argumentBuffers: true,
      argumentBuffersTier: 2,
      argumentBufferIndices: [1, 2],
      discreteSets: [1],
      padArgumentBuffers: true,
      runtimeArrayLength: 4,
      forceActiveArgumentBuffers: true,
    },
  },
  {
    msl: {
      table: [0, 1].map((binding) => ({
        stage: "fragment",
        set: 0,
        binding,
        count: 2,
        buffer: binding,
        texture: binding,
        sampler: binding,
      })),
      automaticSets: [1],
      pushConstantBuffer: 7,
      implicitBuffers: { swizzles: 9 },
    },
  },
  {
    msl: {
      bindings: "sdl",
      lineDirectives: true,
      nativeTextureBuffers: false,
      texelBufferWidth: 64,
      linearTextureAlignment: 16,
      texture1DAs2D: true,
      swizzleTextureSamples: true,
      emulateSubgroups: true,
      specialization: sizes,
    },
  },
  {
    msl: {
      flipVertexY: true,
      fixClipSpace: true,
      pointSize: true,
      vertexFormats: { 0: "r8g8_uint" },
      fragmentOutputMask: 1,
      fragmentDepth: false,
      multiview: true,
      multiviewLayered: false,
      deviceIndex: 1,
    },
  },
];

export const GUARD_OPTIONS: object[] = [
  {},
  { profile: "translate", trackPages: true, stop: true, loopBudget: 10 },
  {
    descriptors: { layout: "heap" },
    set: 7,
    bindings: { log: { set: 8, binding: 1 } },
    rangeIndex: false,
    probes: false,
  },
  { kinds: ["index", "image"], sites: [1, 2], entry: ["main"], earlyTests: false },
];
