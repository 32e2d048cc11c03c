/** From the bytes of bare LLVM bitcode to a module. */

import { ShaderError } from "../../base/errors.ts";
import { MAX_MODULE_BYTES } from "../../base/limits.ts";
import { utf8 } from "../../base/text.ts";
import { Magic } from "../magic.ts";
import { Bitstream, Entry } from "./bitstream.ts";
import {
  type Argument,
  type Attributes,
  type Global,
  Instruction,
  type LlvmFunction,
  type LlvmModule,
  type LlvmValue,
  Opcode,
  type SourceLocation,
  ValueKind,
} from "./module.ts";
import { AttributeTable } from "./read-attributes.ts";
import { expressionOf, readConstants } from "./read-constants.ts";
import { InstructionReader } from "./read-instructions.ts";
import { MetadataTable } from "./read-metadata.ts";
import { readTypes } from "./read-types.ts";
import { Tables } from "./tables.ts";
import { AddressSpace, pointerType, type Type, TypeKind } from "./types.ts";

enum Block {
  Module = 8,
  AttributeLists = 9,
  AttributeGroups = 10,
  Constants = 11,
  Function = 12,
  Symbols = 14,
  Metadata = 15,
  Types = 17,
  Strings = 23,
}

enum Code {
  Version = 1,
  Triple = 2,
  DataLayout = 3,
  Global = 7,
  Function = 8,
  OldAlias = 9,
  Alias = 14,
  IndirectFunction = 18,
}

enum BodyCode {
  BlockCount = 1,
  SameLocation = 33,
  Location = 35,
  OperandBundle = 55,
  FirstDebugRecord = 60,
  LastDebugRecord = 66,
}

const FUNCTION_SYMBOL = 3;
const MAX_PARAMETERS = 1 << 20;
/** Less cannot hold too many records. */
const BYTES_WORTH_COUNTING = 1 << 20;

export function readBitcode(bytes: Uint8Array): LlvmModule {
  if (bytes.length > MAX_MODULE_BYTES) {
    throw new ShaderError({ code: "limit/module-size", message: `the bitcode is over ${MAX_MODULE_BYTES} bytes` });
  }
  if (bytes.length > BYTES_WORTH_COUNTING) checkCounts(bytes);
  return new ModuleReader(new Bitstream(bytes)).read();
}

/** Other faults are left to the reader, which skips some blocks and can say more of the rest. */
function checkCounts(bitcode: Uint8Array): void {
  try {
    const stream = new Bitstream(bitcode);
    stream.fixed(32);
    stream.countRecords();
  } catch (error) {
    if (!(error instanceof ShaderError) || error.code.startsWith("limit/")) throw error;
  }
}

function pointerTo(pointee: Type, addressSpace: AddressSpace): Type {
  const pointer = pointerType(addressSpace);
  pointer.element = pointee;
  return pointer;
}

class ModuleReader {
  private readonly module: LlvmModule = {
    version: 0,
    triple: "",
    dataLayout: "",
    globals: [],
    functions: [],
    namedMetadata: new Map(),
  };
  private readonly tables: Tables;
  private readonly attributes: AttributeTable;
  private readonly metadata: MetadataTable;
  private readonly initializers: [Global, number][] = [];
  /** Where each name is in the string table. */
  private readonly names: [Global | LlvmFunction, number, number][] = [];
  private readonly defined: LlvmFunction[] = [];
  private bodies = 0;
  private parameters = 0;

  constructor(private readonly stream: Bitstream) {
    this.tables = new Tables(stream);
    this.attributes = new AttributeTable(stream);
    this.metadata = new MetadataTable(this.tables);
  }

  read(): LlvmModule {
    const { stream, module } = this;
    if (stream.fixed(32) !== Magic.Bitcode) stream.damaged("it does not start with LLVM's magic number");
    let hasModule = false;
    let strings: Uint8Array = new Uint8Array(0);
    while (stream.hasBlock()) {
      if (stream.next() !== Entry.Block) stream.damaged("a record is outside every block");
      if (stream.blockId === Block.Module) {
        if (hasModule) stream.unsupported("several modules in one file");
        hasModule = true;
        this.readModule();
      } else if (stream.blockId === Block.Strings) {
        stream.enter();
        while (stream.nextRecord() !== Entry.End) strings = stream.blob;
      } else {
        stream.skip();
      }
    }
    if (!hasModule) stream.damaged("it holds no module");
    let total = 0;
    for (const [value, start, length] of this.names) {
      total += length;
      if (start + length > strings.length || total > MAX_MODULE_BYTES) stream.damaged("a name is outside its table");
      value.name = utf8(strings.subarray(start, start + length));
    }
    return module;
  }

  private readModule(): void {
    const { stream, tables } = this;
    stream.enter();
    for (let code = stream.next(); code !== Entry.End; code = stream.next()) {
      if (code === Entry.Block) this.readBlock();
      else this.readRecord(code);
    }
    tables.resolve();
    if (this.bodies < this.defined.length) stream.damaged("a function lacks its body");
    for (const [global, id] of this.initializers) global.initializer = tables.value(id);
    this.module.namedMetadata = this.metadata.finish();
  }

  private readBlock(): void {
    const { stream, tables } = this;
    switch (stream.blockId) {
      case Block.AttributeLists:
      case Block.AttributeGroups:
        this.attributes.read();
        return;
      case Block.Types:
        readTypes(tables);
        return;
      case Block.Constants:
        readConstants(tables);
        return;
      case Block.Metadata:
        this.metadata.read(false);
        return;
      case Block.Symbols:
        this.readSymbols();
        return;
      case Block.Function:
        tables.resolve();
        this.readBody(this.defined[this.bodies++] ?? stream.damaged("a body belongs to no function"));
        return;
      default:
        stream.skip();
    }
  }

  private readRecord(code: Code): void {
    const { stream, module, tables } = this;
    // Version 2 starts the record of each named value with the place of its name.
    const first = module.version === 2 ? 2 : 0;
    switch (code) {
      case Code.Version:
        module.version = stream.word(0);
        if (module.version !== 1 && module.version !== 2) stream.unsupported(`module version ${module.version}`);
        return;
      case Code.Triple:
        module.triple = stream.text();
        return;
      case Code.DataLayout:
        module.dataLayout = stream.text();
        return;
      case Code.Global:
        module.globals.push(this.declare(this.readGlobal(first)));
        return;
      case Code.Function:
        module.functions.push(this.declare(this.readFunction(first)));
        return;
      case Code.Alias:
      case Code.OldAlias: {
        const stated = tables.typeAt(first);
        const type = code === Code.Alias ? pointerTo(stated, stream.word(first + 1)) : stated;
        const operands: LlvmValue[] = [];
        tables.append(operands, stream.word(first + (code === Code.Alias ? 2 : 1)));
        tables.values.push(expressionOf(new Instruction(Opcode.BitCast, type, operands)));
        return;
      }
      case Code.IndirectFunction:
        stream.unsupported("an ifunc");
    }
  }

  private declare<Named extends Global | LlvmFunction>(value: Named): Named {
    const { stream, module } = this;
    if (module.version === 0) stream.unsupported("module version 0");
    if (module.version === 2) this.names.push([value, stream.word(0), stream.word(1)]);
    this.tables.values.push(value);
    return value;
  }

  private readGlobal(first: number): Global {
    const { stream, tables } = this;
    const flags = stream.word(first + 1);
    const stated = tables.typeAt(first);
    const type = flags & 2 ? pointerTo(stated, flags >>> 2) : stated;
    const global: Global = {
      kind: ValueKind.Global,
      type,
      name: "",
      valueType: tables.pointee(type),
      isConstant: (flags & 1) !== 0,
      initializer: undefined,
    };
    if (stream.word(first + 2) !== 0) this.initializers.push([global, stream.word(first + 2) - 1]);
    return global;
  }

  private readFunction(first: number): LlvmFunction {
    const { stream, tables } = this;
    const stated = tables.typeAt(first);
    const signature = stated.kind === TypeKind.Pointer ? stated.element : stated;
    if (signature.kind !== TypeKind.Function) stream.damaged("a function has no function type");
    this.parameters += signature.members.length;
    if (this.parameters > MAX_PARAMETERS) {
      throw new ShaderError({ code: "limit/bitcode", message: `the bitcode has over ${MAX_PARAMETERS} parameters` });
    }
    const list = stream.word(first + 4);
    const fn: LlvmFunction = {
      kind: ValueKind.Function,
      type: pointerTo(signature, AddressSpace.Thread),
      name: "",
      returnType: signature.element,
      parameters: signature.members.map((type, slot) => this.argument(type, slot, this.attributes.of(list, slot + 1))),
      blocks: [],
      slotCount: signature.members.length,
    };
    if (stream.word(first + 2) === 0) this.defined.push(fn);
    return fn;
  }

  private argument(type: Type, slot: number, attributes: Attributes): Argument {
    const byValue = attributes.get("byval");
    const copied = typeof byValue === "number" ? this.tables.type(byValue) : byValue ? type.element : undefined;
    return { kind: ValueKind.Argument, type, slot, attributes, copied };
  }

  private readSymbols(): void {
    const { stream } = this;
    if (this.module.version === 2) {
      stream.skip();
      return;
    }
    stream.enter();
    for (let code = stream.nextRecord(); code !== Entry.End; code = stream.nextRecord()) {
      const value = this.tables.value(stream.word(0));
      if ("name" in value) value.name = stream.text(code === FUNCTION_SYMBOL ? 2 : 1);
    }
  }

  private readBody(fn: LlvmFunction): void {
    const { stream, tables, metadata } = this;
    const { values } = tables;
    const moduleValues = values.length;
    const moduleMetadata = metadata.length;
    const reader = new InstructionReader(tables, this.attributes);
    let blockCount = 0;
    let block: Instruction[] = [];
    let last: Instruction | undefined;
    let location: SourceLocation | undefined;
    for (const parameter of fn.parameters) values.push(parameter);
    stream.enter();
    for (let code = stream.next(); code !== Entry.End; code = stream.next()) {
      if (code === Entry.Block) {
        if (stream.blockId === Block.Constants) readConstants(tables);
        else if (stream.blockId === Block.Metadata) metadata.read(true);
        else stream.skip();
      } else if (code === BodyCode.BlockCount) {
        blockCount = stream.word(0);
      } else if (code === BodyCode.Location || code === BodyCode.SameLocation) {
        if (code === BodyCode.Location) {
          location = { file: metadata.fileOf(stream.word(2)), line: stream.word(0), column: stream.word(1) };
          location.call = metadata.userCall(location.file, stream.optional(3));
        }
        if (last) last.location = location;
      } else if (code !== BodyCode.OperandBundle && !isDebugRecord(code)) {
        last = reader.read(code);
        last.slot = fn.slotCount++;
        block.push(last);
        if (last.type.kind !== TypeKind.Void) values.push(last);
        if (last.opcode < Opcode.Br) continue;
        fn.blocks.push(block);
        block = [];
      }
    }
    if (block.length > 0 || blockCount === 0 || fn.blocks.length !== blockCount) {
      stream.damaged("a function does not have the blocks that it declares");
    }
    tables.resolve();
    values.length = moduleValues;
    metadata.truncate(moduleMetadata);
  }
}

function isDebugRecord(code: number): boolean {
  return code >= BodyCode.FirstDebugRecord && code <= BodyCode.LastDebugRecord;
}
