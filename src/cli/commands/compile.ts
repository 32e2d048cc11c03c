import { type BinaryStage, compileBinary, listing } from "../../api/compile-binary.ts";
import { checkCompileOptions } from "../../api/compile-options.ts";
import { disassemble } from "../../api/text.ts";
import { Batch, type Outcome } from "../batch.ts";
import {
  type CompileFlags,
  optionsOf,
  outcomeOf,
  type Prepare,
  type Prepared,
  readModules,
  sideFile,
  stemsOf,
  withState,
} from "../compiling.ts";
import { type Input, readInput } from "../inputs.ts";
import type { OutputFile } from "../outputs.ts";
import type { Exit } from "../terminal.ts";

export function compileCommand(
  paths: string[],
  flags: CompileFlags,
  prepare: Prepare = (modules, options) => ({ modules, options }),
): Exit {
  const batch = new Batch(paths, flags, flags.state === undefined ? [] : [flags.state]);
  const options = withState(batch, flags, optionsOf(flags), checkCompileOptions);
  if (options === undefined) return batch.status();
  if (!flags.link)
    return batch.processEach((input) => compileModule(batch, input, prepare([readInput(input)], options)));
  batch.attempt(batch.inputs, () => compilePipeline(batch, prepare(readModules(batch), options)));
  return batch.status();
}

function compileModule(batch: Batch, input: Input, prepared: Prepared): Outcome {
  const { modules, options } = prepared;
  const result = compileBinary(modules[0], options);
  // For this target, every stage holds the same whole module.
  const written = options.target === "spirv" ? result.stages.slice(0, 1) : result.stages;
  const qualified = written.length + result.errors.length > 1;
  const stems = stemsOf(input, written, qualified);
  const title = batch.several || qualified ? input.path : undefined;
  return outcomeOf(result, prepared, deliver(batch, prepared, written, stems, title));
}

function compilePipeline(batch: Batch, prepared: Prepared): Outcome {
  const result = compileBinary(prepared.modules, prepared.options);
  const stems = result.stages.map(({ stage }) => stage);
  return outcomeOf(
    result,
    prepared,
    deliver(batch, prepared, result.stages, stems, stems.length > 1 ? "linked" : undefined),
  );
}

/** Writes or prints the stages, and returns the paths of each one's files. With a `title`, they are some of several. */
function deliver(
  batch: Batch,
  prepared: Prepared,
  stages: BinaryStage[],
  stems: string[],
  title: string | undefined,
): string[][] {
  if (batch.destination !== undefined) {
    const outputs = stages.map((stage, index) => ({
      stem: stems[index],
      files: [...filesOf(stage), ...(prepared.filesOf?.(stage.stage, stems[index]) ?? [])],
    }));
    return batch.destination.write(outputs, title !== undefined);
  }
  for (const stage of batch.json ? [] : stages) {
    const text = "registers" in stage ? listing(stage) : disassemble(stage.code);
    batch.printText(text, title && `${title}: ${stage.stage} ${stage.entry}`);
  }
  return [];
}

function filesOf(stage: BinaryStage): OutputFile[] {
  if (!("registers" in stage)) return [{ extension: ".spv", data: stage.code }];
  return [{ extension: ".bin", data: stage.code }, { extension: ".s", data: listing(stage) }, sideFile(stage)];
}
