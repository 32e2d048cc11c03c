/** One call of the packer as plain data, and the two packers that can make it. */
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { packConstants } from "../../../src/index.ts";
import { checkout, required, tools, withTemporaryFolder } from "../../support/oracles.ts";

/** Where an array lies, if not at an offset of the destination. */
export const ABSENT = -1;
export const OWN = -2;
export const TOP_OF_MEMORY = -3;
export const UNTOUCHED = 0x6b;

export interface Placed {
  place: number;
  values: number[];
}

export interface Scenario {
  /** The argument that is null: 0 for the layout, 1 for the bindings and 2 for the destination. */
  missing?: number;
  capacity: number;
  constant_bytes: number;
  upload_alignment: number;
  ubo_begin: number;
  ubo_bytes: number;
  range_count: number;
  read_count: number;
  immediate_begin: number;
  immediate_words: number;
  /** The words of the C structs. */
  ranges: Placed;
  reads: Placed;
  immediates: Placed;
  bindings: Record<number, Placed & { bytes: number; minimum_bytes: number }>;
}

export interface Packed {
  status: number;
  written_bytes: number;
  padded_bytes: number;
  changed: boolean;
  /** In hexadecimal. */
  image: string;
}

export const runtimeFolder = join(checkout, "runtime");
export const STRICT = ["-Wall", "-Wextra", "-Werror"];

export function packInTypeScript(scenarios: Scenario[]): Packed[] {
  return scenarios.map((scenario) => {
    const destination = new Uint8Array(scenario.capacity).fill(UNTOUCHED);
    const array = (Kind, { place, values }: Placed) => {
      if (place < 0) return place === ABSENT ? null : Kind.from(values);
      const view = new Kind(destination.buffer, place, values.length);
      view.set(values);
      return view;
    };
    const layout = { ...scenario };
    for (const key of ["ranges", "reads", "immediates"]) layout[key] = array(Uint32Array, scenario[key]);
    const bindings = [];
    for (const [slot, binding] of Object.entries(scenario.bindings)) {
      bindings[slot] = { ...binding, data: array(Uint8Array, binding) };
    }
    const before = Buffer.from(destination);
    const result = packConstants(
      ...[layout, bindings, destination].map((given, i) => (i === scenario.missing ? null : given)),
    );
    return { ...result, changed: !before.equals(destination), image: Buffer.from(destination).toString("hex") };
  });
}

/** Under ASan and UBSan, with an unreadable page behind every array. */
export function packInC(scenarios: Scenario[]): Packed[] {
  const array = ({ place, values }: Placed) => [place, values.length, values];
  const input = scenarios.map((s) => [
    [s.missing ?? -1, s.capacity, s.constant_bytes, s.upload_alignment, s.ubo_begin, s.ubo_bytes],
    [s.range_count, s.read_count, s.immediate_begin, s.immediate_words],
    [s.ranges, s.reads, s.immediates].map(array),
    Object.keys(s.bindings).length,
    Object.entries(s.bindings).map(([slot, binding]) => [slot, binding.bytes, binding.minimum_bytes, array(binding)]),
  ]);
  const output = withTemporaryFolder((folder) => {
    const program = join(folder, "driver");
    const sources = [join(runtimeFolder, "air_constants.c"), join(checkout, "test/adreno/packer/driver.c")];
    const sanitizers = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"];
    const flags = ["-std=c11", ...STRICT, ...sanitizers, "-I", runtimeFolder, "-o", program];
    execFileSync(required(tools.clang, "clang-22"), [...flags, ...sources]);
    return execFileSync(program, { input: `${input.flat(5).join(" ")}\n`, encoding: "utf8", maxBuffer: 2 ** 30 });
  });
  return output
    .split("\n")
    .slice(0, -1)
    .map((line) => {
      const [status, written, padded, changed, image] = line.split(" ");
      return { status: +status, written_bytes: +written, padded_bytes: +padded, changed: changed === "1", image };
    });
}
