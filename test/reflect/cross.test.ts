import { spawnSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { reflect } from "../../src/index.ts";
import { corpusModules, hasCorpus, takesAll } from "../support/corpus.ts";
import { tools } from "../support/oracles.ts";

const STEP = takesAll ? 1 : 5;

const LISTS = {
  ubos: ["uniformBuffer"],
  ssbos: ["storageBuffer"],
  textures: ["combinedImageSampler", "uniformTexelBuffer"],
  separate_images: ["sampledImage", "uniformTexelBuffer"],
  separate_samplers: ["sampler"],
  images: ["storageImage", "storageTexelBuffer"],
  subpass_inputs: ["inputAttachment"],
  acceleration_structures: ["accelerationStructure"],
};
const STAGES = { vert: "vertex", frag: "fragment", comp: "compute", geom: "geometry" };

/** spirv-cross rewrites the names that GLSL could not have, and invents those that are missing. */
const isKept = (name) => /^(?!gl_|_\d|_m\d|spv)[A-Za-z_]\w*$/.test(name) && !name.includes("__");

function expectType(ours, theirs, types) {
  let type = ours;
  const lengths = [];
  for (; type.element; type = type.element) lengths.unshift(type.length);
  for (const [index, length] of (theirs.array ?? []).entries()) {
    if (theirs.array_size_is_literal[index] && !theirs.physical_pointer) expect(lengths[index]).toBe(length);
  }
  if (type.kind === "pointer" || type.kind === "opaque") return;
  expect(lengths.length).toBe(theirs.array?.length ?? 0);
  if (theirs.array_stride) expect(ours.stride).toBe(theirs.array_stride);
  if (type.kind !== "struct") {
    if (!/EXT|KHR/.test(type.name)) expect(type.name).toBe(theirs.type);
    return;
  }
  const { members } = types[theirs.type];
  expect(type.members.length).toBe(members.length);
  for (const [index, member] of type.members.entries()) {
    const other = members[index];
    if (isKept(member.name)) expect(member.name).toBe(other.name);
    if (member.offset !== undefined) {
      expect([member.offset, member.matrixStride]).toEqual([other.offset, other.matrix_stride]);
      expect(member.flags?.includes("RowMajor") ?? false).toBe(other.row_major ?? false);
    }
    expectType(member.type, other, types);
  }
}

function expectBindings(entry, theirs) {
  const matched = new Set();
  for (const [list, kinds] of Object.entries(LISTS)) {
    for (const other of (theirs[list] ?? []).filter(({ binding }) => binding !== undefined)) {
      const alike = entry.bindings.filter(
        (each) =>
          each.set === (other.set ?? 0) && each.binding === other.binding && kinds.includes(each.descriptorType),
      );
      const ours = alike.find((each) => !matched.has(each));
      expect(ours, `${list} ${other.name}`).toBeDefined();
      matched.add(ours);
      if (!other.array_size_is_literal?.includes(false)) {
        expect(ours.count).toBe((other.array ?? []).reduce((count, length) => count * length, 1));
      }
      expect(ours.inputAttachmentIndex).toBe(other.input_attachment_index);
      if (other.readonly) expect(ours.written).toBe(false);
      if (other.block_size === undefined) continue;
      expect(ours.size).toBe(other.block_size);
      expectType(ours.type, { type: other.type }, theirs.types);
    }
  }
  expect(entry.bindings.filter((each) => each.used && !matched.has(each))).toEqual([]);
}

function expectInterface(variables, others = [], types) {
  const isBuiltIn = ({ builtIn, type }) => builtIn ?? (type.element ?? type).members?.some((member) => member.builtIn);
  const key = ({ location, component, index }) => `${location} ${component ?? 0} ${index ?? 0}`;
  const ours = variables.filter((each) => !isBuiltIn(each));
  expect(ours.map(({ location }) => location).sort()).toEqual(others.map(({ location }) => location).sort());
  for (const other of others) {
    const alike = ours.filter(({ location }) => location === other.location);
    if (alike.length === 1 && key(alike[0]) === key(other)) expectType(alike[0].type, other, types);
  }
}

function expectAgreement({ entryPoints }, theirs) {
  expect(entryPoints.map(({ name }) => name).sort()).toEqual(theirs.entryPoints.map(({ name }) => name).sort());
  for (const other of theirs.entryPoints) {
    const named = entryPoints.filter(({ name }) => name === other.name);
    const ours = named.find(({ stage }) => stage === STAGES[other.mode]) ?? named[0];
    if (STAGES[other.mode]) expect(ours.stage).toBe(STAGES[other.mode]);
    for (const [axis, size] of (other.workgroup_size ?? []).entries()) {
      const isSpecId = other.workgroup_size_is_spec_constant_id[axis];
      // It gives 0 for a LocalSizeId that is no specialization constant.
      if (isSpecId) expect(ours.workgroupSizeSpecIds[axis] ?? size).toBe(size);
      else if (size !== 0) expect(ours.workgroupSize[axis]).toBe(size);
    }
  }
  // Its resources are those of the first entry point.
  const [entry] = entryPoints;
  if (entryPoints.length === 1) expectBindings(entry, theirs);
  expectInterface(entry.inputs, theirs.inputs, theirs.types);
  expectInterface(entry.outputs, theirs.outputs, theirs.types);
  if (entryPoints.length === 1 && theirs.push_constants?.length === 1) {
    expectType(entry.pushConstants[0].type, theirs.push_constants[0], theirs.types);
  }
  const others = (theirs.specialization_constants ?? []).toSorted((a, b) => a.id - b.id);
  expect(entry.specializationConstants.map(({ id, type }) => [id, type])).toEqual(
    others.map(({ id, type }) => [id, type]),
  );
  for (const [index, { default_value }] of others.entries()) {
    if (default_value !== undefined)
      expect(+entry.specializationConstants[index].default).toBeCloseTo(+default_value, 4);
  }
}

describe.skipIf(!hasCorpus || !tools.spirvCross)("the corpus", () => {
  test("reflects as spirv-cross --reflect does", () => {
    const modules = corpusModules().filter(({ valid }, index) => valid && index % STEP === 0);
    const failures = [];
    let compared = 0;
    for (const { name, bytes } of modules) {
      try {
        const ours = reflect(bytes);
        const run = spawnSync(tools.spirvCross, ["-", "--reflect"], { input: bytes, encoding: "utf8", timeout: 5000 });
        if (run.status !== 0) continue;
        compared++;
        expectAgreement(ours, JSON.parse(run.stdout));
      } catch (error) {
        failures.push(`${name}: ${error.message} ${error.stack.match(/cross\.test\.ts:\d+/)}`);
      }
    }
    expect(failures).toEqual([]);
    expect(compared).toBeGreaterThan(0.95 * modules.length);
  }, 240_000);
});
