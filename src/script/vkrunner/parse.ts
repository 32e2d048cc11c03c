// Reads a script in sections: VkRunner's, or the VkScript that Amber made of it.
import { JOB_LIMITS } from "../../job/limits.ts";
import { alignUp } from "../../semantics/integer.ts";
import { Buffers, readFormat } from "../buffers.ts";
import { DEFAULT_COLOR_FORMAT, emptyPipeline, type Script, type ScriptBuffer } from "../script.ts";
import {
  checkRequirement,
  compileShader,
  type Language,
  passThroughShader,
  type ScriptOptions,
  stageNamed,
} from "../shaders.ts";
import { Lines, type Statement } from "../statement.ts";
import { type DataType, numericType, structType, writeValues } from "../values.ts";
import { TestCommands } from "./commands.ts";
import { readColumn } from "./types.ts";

export const SECTION = /^[ \t]*\[[a-z][a-z ]*\][ \t]*(#.*)?$/m;
const VKRUNNER_ONLY = /^[ \t]*(push|ubo|ssbo layout|vulkan \d)\b/m;
const LANGUAGES = new Map<string, Language>([
  ["", "glsl"],
  [" spirv", "assembly"],
  [" spirv hex", "hex"],
  [" binary", "hex"],
]);

interface Section {
  name: string;
  header: Statement;
  text: string;
}

export function parseSections(text: string, options: ScriptOptions): Script {
  const lines = new Lines(text);
  const sections: Section[] = [];
  lines.until(SECTION);
  for (let header = lines.statement(); header; header = lines.statement()) {
    sections.push({ name: header.rest().join(" ").slice(1, -1), header, text: lines.until(SECTION) });
  }
  const reader = new SectionReader(options);
  // Requirements decide how the rest is read, and the tests need all the rest.
  const rank = ({ name }: Section): number => (name === "require" ? 0 : name === "test" ? 2 : 1);
  for (const section of sections.sort((a, b) => rank(a) - rank(b))) reader.read(section);
  return reader.script;
}

function* statementsOf({ header, text }: Section): Generator<Statement> {
  const lines = new Lines(text, header.line);
  for (let statement = lines.statement(); statement; statement = lines.statement()) yield statement;
}

class SectionReader {
  readonly script: Script = { features: [], commands: [] };
  private readonly memory = new Buffers();
  private readonly pipeline = emptyPipeline();
  private commands: TestCommands | undefined;
  private colorType: DataType | undefined;
  private version: string | undefined;

  constructor(private readonly options: ScriptOptions) {}

  read(section: Section): void {
    const { name } = section;
    if (name === "require") for (const statement of statementsOf(section)) this.require(statement);
    else if (name === "test") this.readTests(section);
    else if (name === "vertex data") this.readVertices(section);
    else if (name === "indices") this.readIndices(section);
    else if (name !== "comment") this.readShader(section);
  }

  private require(statement: Statement): void {
    const { pipeline } = this;
    const name = statement.word("");
    if (name === "framebuffer") this.colorType = readFormat(statement);
    else if (name === "depthstencil") pipeline.depthBuffer = this.memory.create("depth", readFormat(statement));
    else if (name === "fbsize")
      [pipeline.width, pipeline.height] = [0, 1].map(() => statement.integer(1, JOB_LIMITS.imageSize));
    else if (name === "fence_timeout") statement.integer();
    else if (name === "vulkan") this.version = statement.word("a version").startsWith("1.0") ? "1.0" : "1.3";
    else {
      checkRequirement(name, statement);
      if (name === "VK_KHR_spirv_1_4") this.version = "1.4";
      if (!name.startsWith("VK_")) this.script.features.push(name);
    }
    statement.end();
  }

  private readShader({ name, header, text }: Section): void {
    const [, kind, form] = /^(.+) shader(.*)$/.exec(name) ?? [];
    const language = LANGUAGES.get(form);
    if (!language && form !== " passthrough") throw header.error(`[${name}] is no section of a test script`);
    const stage = stageNamed(kind, header);
    if (this.pipeline.shaders[stage]) throw header.unsupported(`two ${stage} shaders linked into one`);
    const code = language
      ? compileShader({ text, language, stage, version: this.version, line: header.line }, this.options)
      : passThroughShader();
    this.pipeline.shaders[stage] = { code, specialization: {} };
  }

  private numbers(name: string, type: DataType, rows: Iterable<Statement>, { header }: Section): ScriptBuffer {
    const values = [...rows].flatMap((row) => row.values());
    const buffer = this.memory.create(name, type);
    if (values.length % type.members.length !== 0) throw header.error("the last row is cut short");
    this.memory.resize(buffer, (values.length / type.members.length) * type.stride, header);
    writeValues(buffer.bytes, type, values.length, (i) => values[i]);
    return buffer;
  }

  private readIndices(section: Section): void {
    this.pipeline.indices = this.numbers(
      "indices",
      numericType({ kind: "uint", bytes: 4 }, 1, 1),
      statementsOf(section),
      section,
    );
  }

  private readVertices(section: Section): void {
    const [header, ...rows] = statementsOf(section);
    const columns: { location: number; type: DataType; offset: number }[] = [];
    for (let end = 0; header && !header.isDone; ) {
      const column = readColumn(header);
      const offset = alignUp(end, Math.max(column.type.alignment, 4));
      columns.push({ ...column, offset });
      end = offset + column.type.size;
    }
    if (columns.length === 0) return;
    const type = structType(columns, true);
    const buffer = this.numbers("vertex data", type, rows, section);
    this.pipeline.attributes = columns.map(({ location, offset, type: { format = "" } }) => {
      return { buffer, location, format, offset, stride: type.stride, rate: "vertex" };
    });
  }

  private readTests(section: Section): void {
    const { pipeline, memory } = this;
    if (!this.commands) {
      const type = this.colorType ?? readFormat(section.header, DEFAULT_COLOR_FORMAT);
      pipeline.colors[0] = { buffer: memory.create("framebuffer", type), level: 0 };
      memory.sizeTargets(pipeline, section.header);
      this.commands = new TestCommands(pipeline, memory, this.options.vkRunner ?? VKRUNNER_ONLY.test(section.text));
    }
    for (const statement of statementsOf(section)) {
      const action = this.commands.read(statement);
      statement.end();
      if (action) this.script.commands.push({ ...action, line: statement.line });
    }
  }
}
