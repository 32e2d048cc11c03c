// One command over many shaders: its time beside a peer's process for each file, and its memory as the batch grows.
import { spawnSync } from "node:child_process";
import { appendFileSync, mkdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { corpusFolder, corpusModules } from "../../test/support/corpus.ts";
import { ARCHIVE_HEADER, hashName, moduleEntry } from "../../test/support/fossilize.ts";
import { required, tools, withTemporaryFolder } from "../../test/support/oracles.ts";
import { measureCommand } from "../cold.ts";
import { median, printTable, wallMilliseconds } from "../measure.ts";

const ARCHIVE_BYTES = [2 ** 26, 2 ** 31];
const FOLDER_COPIES = [1, 10, 30];

/** Ours gets the corpus folder as it is. The peer gets an output after its `-o`, and then the file. */
function folderJobs(
  out: string,
): { ours: string[]; peer: string | undefined; theirs: string[]; takesText?: boolean }[] {
  const layout = "--scalar-block-layout";
  return [
    { ours: ["validate", layout], peer: tools.spirvVal, theirs: ["--target-env", "vulkan1.3", layout] },
    { ours: ["opt", "-O", "-o", out], peer: tools.spirvOpt, theirs: ["-O", layout, "-o"] },
    { ours: ["dis", "-o", out], peer: tools.spirvDis, theirs: ["-o"] },
    { ours: ["asm", "-o", out], peer: tools.spirvAs, theirs: ["-o"], takesText: true },
  ];
}

export function printToolFolder(rounds: number, chosen: RegExp): void {
  const cores = availableParallelism();
  const modules = corpusModules();
  const rows = withTemporaryFolder((folder) => {
    // A peer reads one form, so it gets each module in that form, which saves it the conversion.
    for (const [index, { bytes }] of modules.entries()) {
      writeFileSync(join(folder, `${index}.spv`), bytes);
      writeFileSync(join(folder, `${index}.txt`), textOf(bytes));
    }
    const out = join(folder, "out");
    const timed = (work: () => unknown): number => {
      rmSync(out, { recursive: true, force: true });
      return wallMilliseconds(work);
    };
    const jobs = folderJobs(out).filter(({ ours }) => chosen.test(ours[0]));
    return jobs.map(({ ours, peer, theirs, takesText }) => {
      const lines = modules.map(
        (_, index) => `${theirs.includes("-o") ? `out/${index} ` : ""}${index}.${takesText ? "txt" : "spv"}`,
      );
      const eachFile = (): void => {
        mkdirSync(out);
        const options = ["-P", String(cores), "-L1", required(peer, "SPIRV-Tools"), ...theirs];
        spawnSync("xargs", options, { cwd: folder, input: lines.join("\n"), stdio: ["pipe", "ignore", "ignore"] });
      };
      const pairs = Array.from({ length: rounds }, () => [
        timed(() => measureCommand(folder, [...ours, corpusFolder])),
        timed(eachFile),
      ]);
      const [one, many] = [0, 1].map((side) => median(pairs.map((pair) => pair[side])));
      return [ours[0], one.toFixed(0), many.toFixed(0), `${(many / one).toFixed(2)}x`];
    });
  });
  const title = `${modules.length} modules on ${cores} cores, wall ms, median of ${rounds}`;
  printTable([title, "one command of ours", "a peer's process for each", "speed-up"], rows);
}

function textOf(bytes: Uint8Array): Buffer {
  return spawnSync(required(tools.spirvDis, "spirv-dis"), ["-"], { input: bytes, maxBuffer: 1 << 28 }).stdout;
}

export function printToolMemory(): void {
  const modules = corpusModules().filter(({ valid }) => valid);
  const rows: string[][] = [];
  withTemporaryFolder((folder) => {
    const measure = (name: string, path: string): void => {
      const { run, seconds, megabytes } = measureCommand(folder, ["validate", "--scalar-block-layout", path]);
      rows.push([name, run.stderr.trimEnd().split("\n").at(-1) ?? "", seconds.toFixed(1), megabytes.toFixed(0)]);
    };
    let copy = 0;
    for (const copies of FOLDER_COPIES) {
      for (; copy < copies; copy++) {
        mkdirSync(join(folder, "in", `${copy}`), { recursive: true });
        for (const [index, { bytes }] of modules.entries())
          writeFileSync(join(folder, "in", `${copy}`, `${index}.spv`), bytes);
      }
      measure(`a folder of ${copies * modules.length} files`, join(folder, "in"));
    }
    const archive = join(folder, "modules.foz");
    const entries = modules.map(({ bytes }) => moduleEntry(0, bytes, { format: 1 }));
    writeFileSync(archive, ARCHIVE_HEADER);
    let hash = 0;
    for (const size of ARCHIVE_BYTES) {
      while (statSync(archive).size < size) {
        for (const entry of entries) entry.write(hashName(++hash), 24);
        appendFileSync(archive, Buffer.concat(entries));
      }
      measure(`an archive of ${size / 2 ** 20} MiB`, archive);
    }
  });
  printTable(["One validate command", "modules", "wall s", "peak MB"], rows);
}
