// For each of our readers: how to make a damaged input, and the library calls and commands that take it.

import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { inflateSync } from "node:zlib";
import { listCode } from "../../src/adreno/isa/listing.ts";
import { CHIPS } from "../../src/amd/isa/chip.ts";
import { listing } from "../../src/amd/isa/listing.ts";
import { FAULT_RECORD, FaultState, LOG_HEADER, LOG_VERSION, logBytes, wordOf } from "../../src/guard/layout.ts";
import * as library from "../../src/index.ts";
import { JOB_LIMITS } from "../../src/job/limits.ts";
import { unpackModule } from "../../src/spirv/archive/entry.ts";
import { ArchiveScanner } from "../../src/spirv/archive/scanner.ts";
import { REFERENCE_FRAGMENT, REFERENCE_VERTEX } from "../amd/reference-shaders.ts";
import { ARCHIVE_HEADER, archiveEntry, moduleEntry, modulePayload } from "../support/fossilize.ts";
import { checkout } from "../support/oracles.ts";
import type { Random } from "../support/random.ts";
import { compileGlsl } from "../support/scripts.ts";
import { mutateBytes, mutateJson, mutateModule, mutateText, overwrite, unlessRefused, wildWord } from "./mutate.ts";
import { firstOf, GUARD_OPTIONS, pickJob, pickLibrary, pickModule, SCRIPTS, STATES } from "./samples.ts";

const { compile, guard, run, ENGINES, TARGETS } = library;

export interface Trial {
  /** The sample that was damaged. */
  about: string;
  calls: Record<string, () => unknown>;
  /** By name, the files that the commands read. */
  files(): Record<string, Uint8Array | string>;
  commands: string[];
}

const MODULE_COMMANDS = [
  ...TARGETS.map((target) => `compile --target ${target}`),
  ...["compile --guard --target gfx600", "guard", "opt -O", "reflect", "dis", "asm"],
]
  .flatMap((command) => [`${command} input -o out/`, `${command} input --json`])
  .concat("validate input", "reflect input");

const encode = (text: string): Uint8Array => new TextEncoder().encode(text);
const compileAndList = (...given: Parameters<typeof compile>): unknown =>
  compile(...given).stages.map((stage) =>
    stage.target === "msl" ? library.patchMsl(stage.code) : stage.target === "spirv" || library.listing(stage),
  );

function expectStillValid(before: Uint8Array, after: Uint8Array): void {
  const [fault] = library.validate(after, { scalarBlockLayout: true });
  if (fault && library.validate(before, { scalarBlockLayout: true }).length === 0)
    throw new Error(`a valid module became invalid: ${fault.code}: ${fault.message}`);
}

function moduleTrial(about: string, bytes: Uint8Array, random: Random): Trial {
  const [target, state, options] = [random.pick(TARGETS), random.pick(STATES), random.pick(GUARD_OPTIONS)];
  const [partner, isFancy] = [random.pick([REFERENCE_VERTEX, REFERENCE_FRAGMENT]), random.below(2) === 0];
  const calls: Trial["calls"] = {
    "compile with state": () => compile(bytes, { ...state, target }),
    link: () => compile([bytes, partner], { target }),
    guard() {
      const guarded = guard(bytes, options);
      expectStillValid(bytes, guarded.code);
      return [library.cHeader(guarded), compile(guarded.code, { target })];
    },
    validate: () => library.validate(bytes),
    optimize: () =>
      library.optimize(
        bytes,
        isFancy ? { goal: "size", compactIds: true, stripDebug: true, freezeSpecConstants: true } : {},
      ),
    "optimize and validate": () => expectStillValid(bytes, library.optimize(bytes)),
    "optimize unvalidated": () => library.optimize(bytes, { skipValidation: true }),
    disassemble: () => library.disassemblePartly(bytes, { comments: isFancy, nestedIndent: isFancy, color: isFancy }),
    reflect: () => library.reflect(bytes),
  };
  for (const each of TARGETS) calls[`compile ${each}`] = () => compileAndList(bytes, { target: each });
  return { about, calls, files: () => ({ input: bytes }), commands: MODULE_COMMANDS };
}

function jobTrial(about: string, job: library.Job, random: Random, readFile?: library.ReadFile): Trial {
  const isGuarded = random.below(3) === 0;
  const engines = ["cpu", random.pick(ENGINES.slice(1))] as const;
  const runAndSave = (on: library.EngineName): unknown =>
    Object.values(run(job, { on, readFile, guard: isGuarded }).images).map(
      (image) => image.bytes.length < 2 ** 16 && library.encodePng(image),
    );
  return {
    about,
    calls: Object.fromEntries(engines.map((on) => [`run on ${on}`, () => runAndSave(on)])),
    files() {
      const files: Record<string, Uint8Array | string> = {};
      files.input = JSON.stringify(job, function (key, value) {
        const given = this[key];
        if (!ArrayBuffer.isView(given)) return value;
        if (!["shader", "vertex", "fragment", "file", "png"].includes(key)) return Array.from(given as Uint8Array);
        const name = `${key}-${Object.keys(files).length}`;
        files[name] = given as Uint8Array;
        return name;
      });
      return files;
    },
    commands: engines.flatMap((on) => [`run --on ${on} input -o out/`, `run --guard --json --on ${on} input`]),
  };
}

/** A job may ask for minutes of honest work, which the watchdog would take for a hang. Sizes past the limits stay. */
function keptShort(job: library.Job): library.Job {
  const lists = [job.groups, job.draws, Object.values(job.images ?? {})].filter(Array.isArray);
  for (const holder of [job.groups, ...lists.flat()]) {
    for (const key of [0, 1, 2, "count", "instances", "width", "height"])
      if (typeof holder?.[key] === "number" && holder[key] > 256 && holder[key] <= JOB_LIMITS.vertices)
        holder[key] = 256;
  }
  return job;
}

const example = (name: string): Buffer => readFileSync(join(checkout, "examples/cube", name));

/** A guarded module's site map, and a log and ranges that fit it, with faults of random details. */
function pickFaults(random: Random): {
  about: string;
  map: library.SiteMap;
  log: Uint8Array;
  record: Uint8Array;
  ranges: library.AddressRange[];
} {
  return firstOf(() => {
    const { name, bytes } = pickModule(random);
    const { code, ...map } = guard(bytes);
    if (map.sites.length === 0) return undefined;
    const word = (): number => random.pick([0, 1, random.below(12), wildWord(random), wildWord(random)]);
    const log = Uint32Array.from({ length: logBytes(map.siteCount) / 4 }, word);
    const hash = BigInt(`0x${map.hash}`);
    log[wordOf(LOG_HEADER.fields.version)] = LOG_VERSION;
    log.set([Number(hash & 0xffffffffn), Number(hash >> 32n)], wordOf(LOG_HEADER.fields.shader));
    const record = Uint32Array.from({ length: 64 }, word);
    record[wordOf(FAULT_RECORD.fields.state)] = FaultState.Ready;
    record[wordOf(FAULT_RECORD.fields.zero)] = 0;
    const ranges = [
      { name: "a", begin: 4096, end: 8192 },
      { name: "b", begin: "0x100000000", end: "0x100000040" },
    ];
    return { about: name, map, log: new Uint8Array(log.buffer), record: new Uint8Array(record.buffer), ranges };
  });
}

const compiledGlsl = new Map<string, Uint8Array | undefined>();

export const READERS: Record<string, (random: Random) => Trial> = {
  "SPIR-V binary"(random) {
    const { name, bytes } = pickModule(random);
    return moduleTrial(name, mutateModule(bytes, random), random);
  },
  "SPIR-V in a job"(random) {
    const { name, module, job } = pickJob(random);
    const damaged = mutateModule(module, random);
    const swap = (bytes: unknown): unknown => (bytes === module ? damaged : bytes);
    const draws = job.draws?.map((draw) => ({ ...draw, vertex: swap(draw.vertex), fragment: swap(draw.fragment) }));
    return jobTrial(name, { ...job, shader: swap(job.shader), draws } as library.Job, random);
  },
  "SPIR-V text"(random) {
    const { name, bytes } = pickModule(random);
    const text = mutateText(library.disassemble(bytes, { rawIds: random.below(2) === 0 }), random);
    const assembled = unlessRefused(() => library.assemble(text));
    const trial = moduleTrial(name, assembled ?? encode(text), random);
    const calls = {
      assemble: () => library.assemble(text, { preserveIds: true }),
      read: () => library.reflect(encode(text)),
    };
    return { ...trial, calls: { ...calls, ...(assembled && trial.calls) }, files: () => ({ input: text }) };
  },
  "hex dump"(random) {
    const { name, bytes } = pickModule(random);
    const numbers = random.below(2) ? [...bytes] : [...new Uint32Array(Uint8Array.from(bytes).buffer)];
    const digits = numbers.length === bytes.length ? 2 : 8;
    const list = numbers
      .map((number, i) => `0x${number.toString(16).padStart(digits, "0")}${i % 8 === 7 ? ",\n" : ", "}`)
      .join("");
    const text = random.pick([list, `// a\nconst uint32_t code[] = {\n${list}};\n`, list.replace(/0x|,/g, "")]);
    const damaged = random.below(4)
      ? encode(mutateText(text, random))
      : mutateBytes(Buffer.from(`\ufeff${text}`, "utf16le"), random);
    return { ...moduleTrial(name, damaged, random), calls: { compile: () => compile(damaged, { target: "gfx600" }) } };
  },
  archive(random) {
    const { name, bytes } = pickModule(random);
    const payload = modulePayload(2, bytes);
    const record = mutateJson(
      { varintOffset: 0, varintSize: payload.length - payload.indexOf(0) - 1, codeSize: bytes.length },
      random,
    );
    const entry = archiveEntry(2, random.below(2) ? mutateBytes(payload, random) : modulePayload(2, bytes, record), {
      format: 1 + random.below(2),
    });
    const whole = Buffer.concat([
      ARCHIVE_HEADER,
      moduleEntry(1, REFERENCE_VERTEX),
      entry,
      moduleEntry(3, REFERENCE_FRAGMENT, { checksum: 0 }),
    ]);
    const input = random.below(3) ? mutateBytes(whole, random) : whole;
    const piece = random.pick([7, 100, input.length]);
    function unpack(): unknown {
      const scanner = new ArchiveScanner();
      const entries = [];
      for (let at = 0; at < input.length; at += piece) entries.push(...scanner.push(input.subarray(at, at + piece)));
      const inflate = (stored: Uint8Array, maxOutputLength: number): Uint8Array =>
        inflateSync(stored, { maxOutputLength });
      return [...entries, ...scanner.finish()].map((each) =>
        unlessRefused(() => library.validate(unpackModule(each, inflate))),
      );
    }
    return {
      about: name,
      calls: { unpack, reflect: () => library.reflect(input) },
      files: () => ({ input }),
      commands: MODULE_COMMANDS,
    };
  },
  "Metal library"(random) {
    const { name, bytes, bitcode } = pickLibrary(random);
    if (random.below(4) === 0) return metalTrial(name, mutateBytes(bytes, random), random);
    overwrite(bytes.subarray(0, Math.min(bitcode.byteOffset + 8, 512)), random);
    return metalTrial(name, bytes, random);
  },
  bitcode(random) {
    const { name, bytes, bitcode, repairHash } = pickLibrary(random);
    overwrite(bitcode, random);
    repairHash();
    return metalTrial(name, bytes.length < 10_000 && random.below(2) ? bytes : bitcode, random);
  },
  job(random) {
    if (random.below(5) > 0) {
      const { name, job } = pickJob(random);
      return jobTrial(name, { ...keptShort(mutateJson(job, random)), stepLimit: job.stepLimit }, random);
    }
    const cube = JSON.parse(example("job.json").toString().replaceAll("512", "16"));
    const damagesPng = random.below(3) === 0;
    const files = new Map(
      ["cube.vert.spvasm", "cube.frag.spvasm", "tile.png"].map((name) => [name, example(name) as Uint8Array]),
    );
    if (damagesPng) files.set("tile.png", mutateBytes(example("tile.png"), random));
    const trial = jobTrial(
      "the cube",
      damagesPng ? cube : keptShort(mutateJson(cube, random)),
      random,
      (path) => files.get(path) ?? new Uint8Array(),
    );
    return { ...trial, files: () => ({ ...Object.fromEntries(files), ...trial.files() }) };
  },
  "state file"(random) {
    const { name, bytes } = pickModule(random);
    const state = mutateJson(random.pick(STATES), random);
    const options = mutateJson(random.pick(GUARD_OPTIONS), random);
    const calls = TARGETS.map((target) => [`compile ${target}`, () => compileAndList(bytes, { ...state, target })]);
    return {
      about: name,
      calls: { ...Object.fromEntries(calls), guard: () => guard(bytes, options) },
      files: () => ({ input: bytes, state: JSON.stringify(state) }),
      commands: TARGETS.flatMap((target) =>
        ["", " --guard"].map((flag) => `compile${flag} --target ${target} --state state input -o out/`),
      ),
    };
  },
  script(random) {
    const { name, path } = random.pick(SCRIPTS);
    const original = readFileSync(path, "utf8");
    // Shaders have readers of their own, so the damage goes to the rest.
    const shaders: string[] = [];
    const shader =
      /(?<=^SHADER (?!.*(?:PASSTHROUGH|FILE)).*\n)[\s\S]*?(?=^END)|(?<=^\[.* shader(?: spirv)?\]\n)[\s\S]*?(?=^\[)/gm;
    const bare = original
      .replace(shader, (source) => `${String.fromCharCode(0xe000 + shaders.push(source))}\n`)
      .replace(/^(#[^!].*|#|)\n/gm, "");
    const text = mutateText(bare, random).replace(/[\ue001-\ue0ff]\n/g, (mark) => shaders[mark.charCodeAt(0) - 0xe001]);
    const options: library.RunScriptOptions = {
      on: random.below(4) ? "cpu" : random.pick(ENGINES),
      readFile: (relative) =>
        original.includes(`"${relative}"`) && existsSync(join(dirname(path), relative))
          ? readFileSync(join(dirname(path), relative))
          : new Uint8Array(),
      compileGlsl(...given) {
        const key = given.join();
        if (!compiledGlsl.has(key))
          compiledGlsl.set(
            key,
            unlessRefused(() => compileGlsl?.(...given)),
          );
        return compiledGlsl.get(key) ?? new Uint8Array();
      },
    };
    return {
      about: name,
      calls: { runScript: () => library.runScript(text, options) },
      files: () => ({ input: text }),
      commands: ["run input", "run --json input -o out/"],
    };
  },
  "site map"(random) {
    const sound = pickFaults(random);
    return reportTrial({
      ...sound,
      ...(random.below(4) ? { map: mutateJson(sound.map, random) } : { ranges: mutateJson(sound.ranges, random) }),
    });
  },
  "fault dump"(random) {
    const sound = pickFaults(random);
    const trial = reportTrial({
      ...sound,
      log: mutateBytes(sound.log, random),
      record: mutateBytes(sound.record, random),
    });
    const [record, table] = [sound.record, library.buildRangeTable(sound.ranges)].map((bytes) =>
      mutateBytes(bytes, random),
    );
    trial.calls.readRangeTable = () =>
      library.decodeFaults(sound.log, sound.map, { ranges: library.readRangeTable(table) });
    trial.calls.decodeWrittenPages = () => library.decodeWrittenPages(record);
    trial.calls.decodeDescriptorRecord = () => library.decodeDescriptorRecord(record);
    return { ...trial, files: () => ({ ...trial.files(), ranges: table }) };
  },
  "machine code"(random) {
    const target = random.pick(TARGETS.filter((each) => each !== "msl" && each !== "spirv"));
    const code = firstOf(() => compile(pickModule(random).bytes, { target }).stages[0].code as Uint8Array);
    const input = mutateBytes(overwrite(overwrite(code, random), random), random);
    const chip = random.pick(CHIPS);
    const words = new Uint32Array(Uint8Array.from(input).buffer, 0, (input.length >> 3) * 2);
    return {
      about: `code for ${target}`,
      calls: { AMD: () => listing(chip, input), Adreno: () => listCode(words) },
      files: () => ({ input }),
      commands: ["dis input"],
    };
  },
};

function metalTrial(about: string, bytes: Uint8Array, random: Random): Trial {
  const trial = moduleTrial(about, bytes, random);
  const target = random.pick(TARGETS);
  return {
    ...trial,
    calls: {
      [`compile ${target}`]: () => compileAndList(bytes, { target }),
      ...Object.fromEntries([random.pick(Object.entries(trial.calls))]),
    },
  };
}

function reportTrial({ about, map, log, record, ranges }: ReturnType<typeof pickFaults>): Trial {
  return {
    about,
    calls: {
      decodeFaults: () => library.formatFaults(library.decodeFaults(log, map, { ranges })),
      decodeFirstFault: () => library.formatFaults(library.decodeFirstFault(record, map, { ranges })),
      cHeader: () => library.cHeader(map),
    },
    files: () => ({ log, record, map: JSON.stringify(map), ranges: JSON.stringify({ ranges }) }),
    commands: ["report log map --ranges ranges", "report --record record map --json", "report log map -o out.json"],
  };
}
