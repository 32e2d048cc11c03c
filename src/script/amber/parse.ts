// Reads an AmberScript: its declarations here, and the rest through the files beside this one.
import { decodeText, readShader } from "../../spirv/read.ts";
import { readFormat } from "../buffers.ts";
import { type Command, copyOf, DEFAULT_COLOR_FORMAT, emptyPipeline, type Pipeline, type Script } from "../script.ts";
import {
  checkRequirement,
  compileShader,
  type Language,
  passThroughShader,
  readVersion,
  type ScriptOptions,
  stageNamed,
} from "../shaders.ts";
import { Lines, type Statement } from "../statement.ts";
import { AmberCommands } from "./commands.ts";
import { AmberData } from "./data.ts";
import { type AmberShader, PipelineReader } from "./pipeline.ts";

const LANGUAGES = new Map<string, Language>([
  ["GLSL", "glsl"],
  ["SPIRV-ASM", "assembly"],
  ["SPIRV-HEX", "hex"],
]);

export function parseAmber(text: string, options: ScriptOptions): Script {
  return new AmberParser(new Lines(text), options).parse();
}

class AmberParser {
  private readonly script: Script = { features: [], commands: [] };
  private readonly shaders = new Map<string, AmberShader>();
  private readonly pipelines = new Map<string, Pipeline>();
  private readonly virtualFiles = new Map<string, string>();
  private readonly data: AmberData;
  private readonly commands: AmberCommands;
  private defaultVersion: string | undefined;

  constructor(
    private readonly lines: Lines,
    private readonly options: ScriptOptions,
  ) {
    this.data = new AmberData(lines, options.readFile);
    this.commands = new AmberCommands(this.data, this.pipelines);
  }

  parse(): Script {
    let repeating: { opening: Statement; commands: Command[] } | undefined;
    for (let statement = this.lines.statement(); statement; statement = this.lines.statement()) {
      const { line } = statement;
      const command = statement.word("");
      if (command === "REPEAT" && !repeating) {
        repeating = { opening: statement, commands: [] };
        this.script.commands.push({ kind: "repeat", times: statement.integer(1), commands: repeating.commands, line });
      } else if (command === "END" && repeating) repeating = undefined;
      else if (repeating || !this.declare(command, statement)) {
        const action = this.commands.read(command, statement);
        if (action) (repeating ?? this.script).commands.push({ ...action, line });
      }
      statement.end();
    }
    if (repeating) throw repeating.opening.error("this has no END");
    return this.script;
  }

  /** Returns false for a command that is no declaration. */
  private declare(command: string, statement: Statement): boolean {
    if (command === "SHADER") this.declareShader(statement);
    else if (command === "BUFFER" || command === "IMAGE") this.data.declareBuffer(statement);
    else if (command === "SAMPLER") this.data.declareSampler(statement);
    else if (command === "STRUCT") this.data.declareStruct(statement);
    else if (command === "PIPELINE" || command === "DERIVE_PIPELINE") this.declarePipeline(command, statement);
    else if (command === "VIRTUAL_FILE") this.virtualFiles.set(statement.word("a path"), this.readText(statement));
    else if (command === "ACCELERATION_STRUCTURE") throw statement.unsupported("ray tracing");
    else if (command === "SET") statement.keyword("ENGINE_DATA").rest();
    else if (/^(DEVICE_(FEATURE|PROPERTY|EXTENSION)|INSTANCE_EXTENSION)$/.test(command)) {
      const name = statement.word("a name");
      checkRequirement(name, statement);
      if (command === "DEVICE_FEATURE") this.script.features.push(name);
      if (name === "VK_KHR_spirv_1_4") this.defaultVersion = "1.4";
    } else return false;
    return true;
  }

  private readText(opening: Statement): string {
    const text = this.lines.until(/^\s*END\s*(#.*)?$/);
    if (!this.lines.statement()) throw opening.error("this has no END");
    return text;
  }

  private declareShader(statement: Statement): void {
    const kind = statement.word("a stage");
    const stage = kind === "multi" ? undefined : stageNamed(kind, statement);
    const name = statement.word("a name");
    if (statement.takes("PASSTHROUGH")) {
      this.shaders.set(name, { stage, code: passThroughShader() });
      return;
    }
    if (/^(HLSL|OPENCL-C)$/.test(statement.next)) throw statement.unsupported("an HLSL or OpenCL compiler");
    const language = statement.takes("SPIRV-BIN") ? undefined : statement.declared(LANGUAGES, "shader format");
    const version = statement.takes("TARGET_ENV") ? readVersion(statement) : this.defaultVersion;
    if (language === undefined) {
      this.shaders.set(name, { stage, code: readShader(this.data.file(statement.keyword("FILE"))) });
      return;
    }
    let text: string;
    if (statement.takes("VIRTUAL_FILE")) text = statement.declared(this.virtualFiles, "virtual file");
    else text = statement.takes("FILE") ? decodeText(this.data.file(statement)) : this.readText(statement);
    const source = { text, language, stage: stage ?? "vertex", version, line: statement.line };
    this.shaders.set(name, { stage, code: compileShader(source, this.options) });
  }

  private declarePipeline(command: string, statement: Statement): void {
    const isDerived = command === "DERIVE_PIPELINE";
    if (!isDerived && statement.takes("ray_tracing")) throw statement.unsupported("ray tracing");
    if (!isDerived && !statement.takes("compute")) statement.keyword("graphics");
    const name = statement.word("a name");
    const pipeline = isDerived
      ? copyOf(statement.keyword("FROM").declared(this.pipelines, "pipeline"))
      : emptyPipeline();
    new PipelineReader(pipeline, this.lines, this.data, this.shaders).read(statement);
    this.pipelines.set(name, pipeline);
    if (pipeline.colors.length > 0 || !pipeline.shaders.vertex) return;
    const buffer =
      this.data.buffers.get("framebuffer") ??
      this.data.memory.create("framebuffer", readFormat(statement, DEFAULT_COLOR_FORMAT));
    this.data.buffers.set(buffer.name, buffer);
    pipeline.colors[0] = { buffer, level: 0 };
    this.data.memory.sizeTargets(pipeline, statement);
  }
}
