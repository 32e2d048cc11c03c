/** Runs a job on the opened files. */

import { isMetalLibrary, translateOne } from "../../src/api/metal.ts";
import type { FaultReport } from "../../src/guard/report/fault.ts";
import { formatFaults } from "../../src/guard/report/text.ts";
import { counted } from "../../src/guard/report/words.ts";
import { encodePng, type ImageContents, type Job, run } from "../../src/index.ts";
import { parseJsonObject } from "../../src/job/json.ts";
import { locate } from "../../src/spirv/locate.ts";
import { decodeModule } from "../../src/spirv/module.ts";
import { resolvePath } from "../paths.ts";
import type { JobFault, JobOutcome, JobRequest } from "../protocol.ts";
import { bytesOf } from "./contents.ts";
import { refusalOf } from "./problems.ts";

const SHOWN_WORDS = 256;
const SHOWN_PICTURES = 8;

/** The paths of the shaders, by the names that reports give them. The job need not have been checked. */
export function jobShaders(path: string, { shader, draws }: Job): Map<string, string> {
  const named: [string, unknown][] = [["job.shader", shader]];
  for (const [n, draw] of (Array.isArray(draws) ? draws : []).entries())
    named.push([`job.draws[${n}].fragment`, draw?.fragment], [`job.draws[${n}].vertex`, draw?.vertex]);
  return new Map(named.flatMap(([name, file]) => (typeof file === "string" ? [[name, resolvePath(path, file)]] : [])));
}

export function runJob({ path, text, contents, engine, guard }: JobRequest): JobOutcome {
  const start = performance.now();
  const readFile = (relative: string): Uint8Array => {
    const content = contents.get(resolvePath(path, relative));
    if (content) return bytesOf(content);
    throw new Error(`${relative} was not opened with the job; open the folder that holds both`);
  };
  try {
    const job: Job = parseJsonObject(new TextEncoder().encode(text), "a job");
    const { buffers, images, output, faults } = run(job, { on: engine, guard, readFile });
    const milliseconds = performance.now() - start;
    const shaders = jobShaders(path, job);
    const names = Object.keys(images).sort((a, b) => Number(b === output) - Number(a === output));
    return {
      pictures: names.slice(0, SHOWN_PICTURES).flatMap((name) => pictureOf(name, images[name])),
      buffers: Object.entries(buffers).map(([name, { u32 }]) => ({
        name,
        words: Uint32Array.from(u32.slice(0, SHOWN_WORDS)),
        length: u32.length,
      })),
      faults: faults.map((fault) => ({
        ...placeOf(fault, shaders.get(fault.shader ?? ""), contents),
        file: fault.file,
        line: fault.line,
        summary: `${fault.message}, ${counted(fault.count, "time")}`,
        report: formatFaults([fault]).split("\n\n")[0],
      })),
      milliseconds,
    };
  } catch (error) {
    return {
      problem: refusalOf(error),
      pictures: [],
      buffers: [],
      faults: [],
      milliseconds: performance.now() - start,
    };
  }
}

/** Edits and the job's options can make a Metal function's module another than is shown. Then no line is named. */
function placeOf(
  { word, instruction, entryPoint }: FaultReport,
  shader: string | undefined,
  contents: JobRequest["contents"],
): Pick<JobFault, "shader" | "word"> {
  const content = contents.get(shader ?? "");
  const bytes = content?.kind === "file" ? bytesOf(content) : undefined;
  if (!bytes || !isMetalLibrary(bytes)) return { shader, word };
  const path = `${shader}/${entryPoint}`;
  const place = locate(decodeModule(translateOne(bytes, { entry: entryPoint }).code), word);
  const isShown = !contents.has(path) && place.word === word && place.instruction === instruction;
  return { shader: path, word: isShown ? word : 0 };
}

/** None for a format that a PNG cannot show. */
function pictureOf(name: string, image: ImageContents): JobOutcome["pictures"] {
  try {
    const png = new Blob([encodePng(image).slice()], { type: "image/png" });
    return [{ name, width: image.width, height: image.height, png }];
  } catch (error) {
    refusalOf(error);
    return [];
  }
}
