import { beforeAll, describe, expect, test } from "vitest";
import { disassemble } from "../../src/api/text.ts";
import { ShaderError } from "../../src/base/errors.ts";
import { bytesOf, HEADER_WORDS, wordsOf } from "../../src/spirv/binary.ts";
import { Op } from "../../src/spirv/enums.generated.ts";
import { enumerantName, OperandKind } from "../../src/spirv/grammar.ts";
import { indexDefinitions, OperandReader } from "../../src/spirv/operands.ts";
import { mutateModule } from "../fuzz/mutate.ts";
import { corpusModules, hasCorpus } from "../support/corpus.ts";
import { Random } from "../support/random.ts";
import { attempt, FEWEST_REGISTERS, fingerprint, isTidy } from "./modules.ts";

const EXEMPT_TAGS = ["ray-pipeline", "ray-query", "coop-matrix", "untyped-pointers", "descriptor-heap"];
const LATER_HARDWARE = /^Cooperative|ShadingRate|Barycentric|Interlock/;

function capabilitiesOf(bytes) {
  const words = wordsOf(bytes);
  const names = [];
  for (let at = HEADER_WORDS; (words[at] & 0xffff) === Op.Capability; at += 2) {
    names.push(enumerantName("Capability", words[at + 1]));
  }
  return names;
}

/** Scatters the ids over 31 bits, out of their order. */
function withSparseIds(bytes) {
  const words = wordsOf(bytes);
  const definitions = indexDefinitions(words);
  const reader = new OperandReader(words, (id) => definitions.get(id) ?? 0);
  const sparse = words.slice();
  for (let at = HEADER_WORDS; at < words.length; at += words[at] >>> 16) {
    for (reader.start(at); reader.next(); ) {
      if (reader.kind <= OperandKind.Id) sparse[reader.at] = Math.imul(words[reader.at], 0x2545f491) & 0x7fffffff;
    }
  }
  sparse[3] = 2 ** 31;
  return bytesOf(sparse);
}

const errorsOf = (outcome) => (outcome instanceof ShaderError ? [outcome] : outcome.errors.map(({ error }) => error));

describe.skipIf(!hasCorpus)("the corpus", { timeout: 120_000 }, () => {
  let modules = [];
  beforeAll(() => {
    modules = corpusModules().map(({ name, valid, stages, tags, bytes }) => {
      const outcome = attempt(bytes);
      return { name, valid, stages, tags, bytes, outcome, first: fingerprint(outcome) };
    });
  }, 120_000);
  const namesOf = (list) => list.map(({ name }) => name);

  test("compiles, for 99% of the valid modules that GFX6 can run", () => {
    const wanted = modules.filter(
      ({ valid, stages, tags, bytes }) =>
        valid &&
        stages.length > 0 &&
        stages.every((stage) => ["vert", "frag", "comp"].includes(stage)) &&
        !tags.some((tag) => EXEMPT_TAGS.includes(tag)) &&
        !capabilitiesOf(bytes).some((name) => LATER_HARDWARE.test(name)),
    );
    const refused = wanted.filter(({ outcome }) => errorsOf(outcome).length > 0);
    expect(wanted.length).toBeGreaterThan(1400);
    expect(refused.length / wanted.length, namesOf(refused).join("\n")).toBeLessThanOrEqual(0.01);
  });

  test("has no valid module that we call invalid", () => {
    const blamed = modules.filter(
      ({ valid, outcome }) => valid && errorsOf(outcome).some(({ code }) => !code.startsWith("unsupported/")),
    );
    expect(namesOf(blamed)).toEqual([]);
  });

  test("gets refusals of one line, with a cause and a place", () => {
    const errors = modules.flatMap(({ outcome }) => errorsOf(outcome));
    const isPlaced = ({ code, message, diagnostic: { at } }) =>
      at ? message.includes(`${at.instruction}, word ${at.word}`) : code === "invalid/entry-point";
    const unclear = errors.filter((error) => !isTidy(error.message) || !isPlaced(error));
    expect(errors.length).toBeGreaterThan(150);
    expect(unclear.map(({ message }) => message)).toEqual([]);
  });

  test.each([
    ["big-endian", (bytes) => bytesOf(wordsOf(bytes), "big")],
    ["text", (bytes) => new TextEncoder().encode(disassemble(bytes))],
    ["sparse", withSparseIds],
  ])("gives the same results in %s form", (_, convert) => {
    const compiled = modules.filter(({ outcome }) => errorsOf(outcome).length === 0);
    expect(namesOf(compiled.filter(({ bytes, first }) => fingerprint(attempt(convert(bytes))) !== first))).toEqual([]);
  });

  test("gives the same result from a view that is not aligned", () => {
    const { bytes, first } = modules[0];
    expect(fingerprint(attempt(Buffer.concat([Buffer.alloc(1), bytes]).subarray(1)))).toBe(first);
  });

  test("gives the same results in another order, and after failures and spills", () => {
    const changed = modules.toReversed().filter(({ bytes, first }, i) => {
      const other = modules[(i * 31) % modules.length].bytes;
      if (other.length < 10_000) attempt(i % 2 ? other : mutateModule(other, new Random(i)), FEWEST_REGISTERS);
      return fingerprint(attempt(bytes)) !== first;
    });
    expect(namesOf(changed)).toEqual([]);
  });

  test("keeps its results as they were through later calls", () => {
    expect(namesOf(modules.filter(({ outcome, first }) => fingerprint(outcome) !== first))).toEqual([]);
  });

  test("gives results that share nothing with the input or with later results", () => {
    const spoil = (value) => {
      if (ArrayBuffer.isView(value)) new Uint8Array(value.buffer).fill(0xaa);
      else if (typeof value === "object" && value !== null) {
        for (const key of Object.keys(value)) value[key] = spoil(value[key]);
      }
      return "spoiled";
    };
    const changed = modules.filter(({ bytes, first }, i) => {
      if (i % 4 !== 0) return false;
      const input = bytes.slice();
      spoil(attempt(input).stages);
      return Buffer.compare(input, bytes) !== 0 || fingerprint(attempt(input)) !== first;
    });
    expect(namesOf(changed)).toEqual([]);
  });
});
