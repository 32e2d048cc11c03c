// AmberScript's STRUCT, BUFFER, IMAGE and SAMPLER.
import { Field } from "../../job/field.ts";
import type { JobSampler, ReadFile } from "../../job/job.ts";
import { JOB_LIMITS } from "../../job/limits.ts";
import { readPng } from "../../job/png.ts";
import { BORDERS, COMPARISONS, FILTERS, WRAPS, type Wrap } from "../../job/resources.ts";
import { repeatFirst } from "../../job/texel.ts";
import { decodeText } from "../../spirv/read.ts";
import { Buffers, levelOffset, readFormat } from "../buffers.ts";
import type { ScriptBuffer } from "../script.ts";
import { Lines, type Statement } from "../statement.ts";
import {
  bytesOfValues,
  type DataType,
  numericType,
  type Scalar,
  type ScriptNumber,
  structType,
  writeValues,
} from "../values.ts";

const NUMERIC = /^(?:(?:vec([2-4])|mat([2-4])x([2-4]))<(\w+)>|(\w+))(\[\])?$/;
const MAX_STRUCT_NUMBERS = 4096;
const MAX_LEVELS = 15;

function scalarNamed(name: string): Scalar | undefined {
  const [, unsigned, bits] = /^(u?)int(8|16|32|64)$/.exec(name) ?? [];
  if (bits) return { kind: unsigned ? "uint" : "sint", bytes: Number(bits) / 8 };
  const index = ["float16", "float", "double"].indexOf(name);
  return index < 0 ? undefined : { kind: "sfloat", bytes: 2 << index };
}

export class AmberData {
  readonly buffers = new Map<string, ScriptBuffer>();
  readonly samplers = new Map<string, JobSampler>();
  readonly memory = new Buffers();
  /** Each under std430, then under std140. */
  private readonly structs = new Map<string, DataType[]>();

  constructor(
    private readonly lines: Lines,
    private readonly readFile: ReadFile | undefined,
  ) {}

  file(statement: Statement): Uint8Array {
    return new Field(statement.word("a path"), `FILE on line ${statement.line}`).file(this.readFile);
  }

  typeNamed(name: string, std140: boolean, statement: Statement): DataType {
    const struct = this.structs.get(name)?.[+std140];
    if (struct) return struct;
    const [, length, columns = "1", rows = length ?? "1", inner, plain = inner, isArray] = NUMERIC.exec(name) ?? [];
    const scalar = scalarNamed(plain);
    if (!scalar) return readFormat(statement, name);
    return numericType(scalar, Number(rows), Number(columns), { std140, isArray: isArray !== undefined });
  }

  declareStruct(opening: Statement): void {
    const name = opening.word("a name");
    const stride = opening.takes("STRIDE") ? opening.integer(1, JOB_LIMITS.bufferBytes) : undefined;
    const body = this.lines.block(opening);
    const fields: { types: DataType[]; offset?: number }[] = [];
    for (let numbers = 0; !body.isDone || fields.length === 0; ) {
      const typeName = body.word("a type");
      const types = [false, true].map((std140) => this.typeNamed(typeName, std140, body));
      body.word("a name");
      fields.push({ types, offset: body.takes("OFFSET") ? body.integer(0, JOB_LIMITS.bufferBytes) : undefined });
      if (/^(ARRAY|MATRIX)_STRIDE$/.test(body.next)) throw body.unsupported(body.next);
      numbers += types[0].members.length;
      if (numbers > MAX_STRUCT_NUMBERS) throw body.tooLarge(`${MAX_STRUCT_NUMBERS} numbers in a struct`);
    }
    const laidOut = (std140: boolean): DataType =>
      structType(
        fields.map(({ types, offset }) => ({ type: types[+std140], offset })),
        std140,
        stride,
      );
    this.structs.set(name, [laidOut(false), laidOut(true)]);
  }

  /** A BUFFER or an IMAGE. */
  declareBuffer(statement: Statement): void {
    const name = statement.word("a name");
    if (this.buffers.has(name)) throw statement.error(`there is a buffer named ${JSON.stringify(name)} already`);
    let type: DataType;
    if (statement.takes("FORMAT")) type = readFormat(statement);
    else {
      const typeName = statement.keyword("DATA_TYPE").word("a type");
      type = this.typeNamed(typeName, !statement.takes("STD430") && statement.takes("STD140"), statement);
    }
    const buffer = this.memory.create(name, type);
    this.buffers.set(name, buffer);
    const extent: NonNullable<ScriptBuffer["extent"]> = { dimensions: 2, width: 0, height: 1, depth: 1 };
    for (;;) {
      if (statement.takes("MIP_LEVELS")) buffer.levels = statement.integer(1, MAX_LEVELS);
      else if (statement.takes("WIDTH")) extent.width = statement.integer(1, JOB_LIMITS.imageSize);
      else if (statement.takes("HEIGHT")) extent.height = statement.integer(1, JOB_LIMITS.imageSize);
      else if (statement.takes("DEPTH")) extent.depth = statement.integer(1, JOB_LIMITS.imageLayers);
      else if (statement.takes("SIZE")) this.memory.resize(buffer, statement.integer() * type.stride, statement);
      else if (/^DIM_[123]D$/.test(statement.next)) extent.dimensions = Number(statement.word("")[4]) as 1 | 2 | 3;
      else if (!statement.takes("SAMPLES")) break;
      else if (statement.integer(1) > 1) throw statement.unsupported("multisampling");
    }
    if (extent.width > 0) this.memory.shape(buffer, extent, statement);
    if (!statement.isDone) this.initialize(buffer, statement);
  }

  private initialize(buffer: ScriptBuffer, statement: Statement): void {
    const { type } = buffer;
    const count = ((buffer.extent ? levelOffset(buffer, 1) : buffer.bytes.length) / type.stride) * type.members.length;
    if (statement.takes("DATA")) {
      this.store(buffer, this.lines.block(statement).values(), statement);
    } else if (statement.takes("FILL")) {
      const value = statement.value();
      if (value === 0n || count === 0) return;
      writeValues(buffer.bytes, type, type.members.length, () => value);
      repeatFirst(buffer.bytes, type.stride);
    } else if (statement.takes("SERIES_FROM")) {
      const [first, step] = [statement.value(), statement.keyword("INC_BY").value()];
      const isExact = typeof first === "bigint" && typeof step === "bigint";
      writeValues(buffer.bytes, type, count, (i) =>
        isExact ? first + BigInt(i) * step : Number(first) + i * Number(step),
      );
    } else if (statement.takes("FILE")) this.load(buffer, statement);
    else throw statement.expected("DATA, FILL, SERIES_FROM or FILE");
  }

  private store(buffer: ScriptBuffer, values: ArrayLike<ScriptNumber>, statement: Statement): void {
    this.memory.resize(buffer, Math.max(bytesOfValues(buffer.type, values.length), buffer.bytes.length), statement);
    writeValues(buffer.bytes, buffer.type, values.length, (i) => values[i]);
  }

  private load(buffer: ScriptBuffer, statement: Statement): void {
    if (statement.takes("TEXT")) {
      const text = new Lines(`${decodeText(this.file(statement))}\nEND`);
      this.store(buffer, text.block(statement).values(), statement);
    } else if (statement.takes("BINARY")) {
      const bytes = this.file(statement);
      this.memory.resize(buffer, Math.max(bytes.length, buffer.bytes.length), statement);
      buffer.bytes.set(bytes);
    } else {
      statement.takes("PNG");
      const { width, height, samples, largest } = readPng(new Field(this.file(statement), "the PNG"), undefined);
      if (buffer.type.members.length !== 4 || buffer.type.stride !== 4 || largest !== 0xff) {
        throw statement.unsupported("a PNG whose texels are not four bytes");
      }
      this.memory.shape(buffer, { dimensions: 2, width, height, depth: 1 }, statement);
      this.store(buffer, samples, statement);
    }
  }

  declareSampler(statement: Statement): void {
    const wrap: Wrap[] = ["repeat", "repeat", "repeat"];
    const sampler: JobSampler = { wrap, minLod: 0, maxLod: 1, compare: "never" };
    this.samplers.set(statement.word("a name"), sampler);
    while (!statement.isDone) {
      if (statement.takes("MAG_FILTER")) sampler.magFilter = statement.choice(FILTERS, "filter");
      else if (statement.takes("MIN_FILTER")) sampler.minFilter = statement.choice(FILTERS, "filter");
      else if (statement.takes("MIN_LOD")) sampler.minLod = statement.number();
      else if (statement.takes("MAX_LOD")) sampler.maxLod = statement.number();
      else if (statement.takes("COMPARE")) statement.flag();
      else if (statement.takes("COMPARE_OP")) sampler.compare = statement.choice(COMPARISONS, "comparison");
      else if (statement.takes("BORDER_COLOR")) sampler.border = statement.choice(BORDERS, "border");
      else if (/^(UN)?NORMALIZED_COORDS$/.test(statement.next)) sampler.unnormalized = statement.word("")[0] === "U";
      else if (!/^ADDRESS_MODE_[UVW]$/.test(statement.next)) throw statement.expected("a sampler's property");
      else wrap["UVW".indexOf(statement.word("").slice(-1))] = statement.choice(WRAPS, "address mode");
    }
    if (sampler.unnormalized) Object.assign(sampler, { minLod: 0, maxLod: 0, wrap: wrap.slice(0, 2) });
  }
}
