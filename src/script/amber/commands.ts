// The commands of AmberScript that run, in order.
import { TOPOLOGIES } from "../../job/draw-state.ts";
import { JOB_LIMITS } from "../../job/limits.ts";
import { cornersOf, toClipSpace } from "../buffers.ts";
import { CLOSE_PIXEL, EQUAL_FLOAT } from "../checks.ts";
import type { Action, BufferCheck, Check, Draw, Pipeline, Relation, ScriptBuffer } from "../script.ts";
import type { Statement } from "../statement.ts";
import type { AmberData } from "./data.ts";

const RELATIONS = new Map<string, Relation>([
  ["EQ", "=="],
  ["NE", "!="],
  ["LT", "<"],
  ["LE", "<="],
  ["GT", ">"],
  ["GE", ">="],
]);

const MEASURES = new Map<string, BufferCheck["measure"]>([
  ["EQ_BUFFER", "bytes"],
  ["RMSE_BUFFER", "rootMeanSquare"],
  ["EQ_HISTOGRAM_EMD_BUFFER", "histogram"],
]);

const MAX_GRID_SIDE = 512;

export class AmberCommands {
  private readonly clearValues = new Map<Pipeline, { color: number[]; depth: number }>();

  constructor(
    private readonly data: AmberData,
    private readonly pipelines: ReadonlyMap<string, Pipeline>,
  ) {}

  /** Gives nothing for a command that only sets what a later one does. */
  read(command: string, statement: Statement): Action | undefined {
    if (command === "EXPECT") return this.readCheck(statement);
    if (command === "COPY") return this.readCopy(statement);
    if (!/^(RUN|CLEAR(_COLOR|_DEPTH|_STENCIL)?)$/.test(command)) {
      throw statement.error(`${JSON.stringify(command.slice(0, 80))} is no command of AmberScript`);
    }
    statement.takes("TIMED_EXECUTION");
    const pipeline = statement.declared(this.pipelines, "pipeline");
    if (command === "RUN") return this.readRun(pipeline, statement);
    const values = this.clearValues.get(pipeline) ?? { color: [0, 0, 0, 0], depth: 1 };
    this.clearValues.set(pipeline, values);
    if (command === "CLEAR") return { kind: "clear", pipeline, ...values };
    if (command === "CLEAR_COLOR") values.color = statement.numbers(4).map((level) => level / 255);
    else if (command === "CLEAR_DEPTH") values.depth = statement.number();
    else statement.integer();
    return undefined;
  }

  private buffer(statement: Statement): ScriptBuffer {
    return statement.declared(this.data.buffers, "buffer");
  }

  private readCopy(statement: Statement): Action {
    const [from, to] = [this.buffer(statement), this.buffer(statement.keyword("TO"))];
    if (to.bytes.length === 0) {
      // With texels of another size, the bytes would not be an image of the same extent.
      if (to.type.stride === from.type.stride) to.extent = from.extent;
      this.data.memory.resize(to, from.bytes.length, statement);
    }
    return { kind: "copy", from, to };
  }

  private readRun(pipeline: Pipeline, statement: Statement): Action {
    if (statement.takes("DRAW_ARRAY")) return readDrawArray(pipeline, statement);
    const isGrid = statement.takes("DRAW_GRID");
    if (!isGrid && !statement.takes("DRAW_RECT")) {
      return {
        kind: "dispatch",
        pipeline,
        groups: [0, 1, 2].map(() => statement.integer(0, JOB_LIMITS.groupsPerAxis)),
      };
    }
    const area = toClipSpace(
      [...statement.keyword("POS").numbers(2), ...statement.keyword("SIZE").numbers(2)],
      pipeline,
    );
    const coordinates = isGrid ? cellsOf(area, statement) : cornersOf(area);
    return {
      kind: "draw",
      pipeline: { ...pipeline, attributes: [this.data.memory.positions(coordinates, statement)] },
      topology: isGrid ? "triangleList" : "triangleStrip",
      first: 0,
      count: coordinates.length / 2,
      isIndexed: false,
    };
  }

  private readCheck(statement: Statement): Check {
    const buffer = this.buffer(statement);
    if (!statement.takes("IDX")) {
      const measure = statement.declared(MEASURES, "comparison");
      const other = this.buffer(statement);
      const tolerance = measure === "bytes" ? 0 : statement.keyword("TOLERANCE").number();
      return { kind: "buffers", buffer, other, measure, tolerance };
    }
    const offset = statement.integer();
    if (statement.hasNumber) {
      const area = [offset, statement.integer(), statement.keyword("SIZE").integer(1), statement.integer(1)];
      const channels = statement.takes("EQ_RGB") ? statement.numbers(3) : statement.keyword("EQ_RGBA").numbers(4);
      const tolerances = statement.takes("TOLERANCE") ? statement.tolerances() : [CLOSE_PIXEL];
      return { kind: "pixels", buffer, area, expected: channels.map((level) => level / 255), tolerances };
    }
    const tolerances = statement.takes("TOLERANCE") ? statement.tolerances() : undefined;
    if (tolerances && statement.next !== "EQ") throw statement.expected("EQ");
    const relation = statement.declared(RELATIONS, "comparison");
    const expected = [statement.value(), ...statement.values()];
    const check = { kind: "values", buffer, type: buffer.type, offset, expected } as const;
    return { ...check, relation: tolerances ? "~=" : relation, tolerances: tolerances ?? [EQUAL_FLOAT] };
  }
}

function readDrawArray(pipeline: Pipeline, statement: Statement): Draw {
  const topology = statement.keyword("AS").choice(TOPOLOGIES, "topology");
  const draw: Draw = { kind: "draw", pipeline, topology, first: 0, count: -1, isIndexed: false };
  while (!statement.isDone) {
    if (statement.takes("INDEXED")) draw.isIndexed = true;
    else if (statement.takes("START_IDX")) draw.first = statement.integer();
    else if (statement.takes("COUNT")) draw.count = statement.integer();
    else if (statement.takes("START_INSTANCE")) draw.baseInstance = statement.integer();
    else draw.instances = statement.keyword("INSTANCE_COUNT").integer();
  }
  const counted = draw.isIndexed ? pipeline.indices : pipeline.attributes[0]?.buffer;
  if (!counted && (draw.isIndexed || draw.count < 0)) {
    throw statement.error(`the pipeline has no ${draw.isIndexed ? "INDEX_DATA" : "VERTEX_DATA"}`);
  }
  if (counted && draw.count < 0) draw.count = Math.floor(counted.bytes.length / counted.type.stride) - draw.first;
  return draw;
}

/** Two triangles for each cell. */
function cellsOf([x, y, width, height]: number[], statement: Statement): number[] {
  const columns = statement.keyword("CELLS").integer(1, MAX_GRID_SIDE);
  const rows = statement.integer(1, MAX_GRID_SIDE);
  const coordinates: number[] = [];
  for (let row = 0; row < rows; row++) {
    const [top, bottom] = [row, row + 1].map((edge) => y + (height * edge) / rows);
    for (let column = 0; column < columns; column++) {
      const [left, right] = [column, column + 1].map((edge) => x + (width * edge) / columns);
      coordinates.push(right, bottom, left, bottom, left, top, right, bottom, left, top, right, top);
    }
  }
  return coordinates;
}
