import { Decoration, MemoryAccess, Op, StorageClass } from "../spirv/enums.generated.ts";
import { Kind } from "../spirv/type-kind.ts";
import type { Translation } from "./context.ts";
import { layoutOfValue } from "./layout.ts";
import { addressOf, contentType, dereference, layoutAt, pinned, rawAddress, read, step, write } from "./places.ts";
import type { MslType } from "./types.ts";
import { Binding, bound, copyOf, handleOf, placeOf, Value } from "./value.ts";

/** Declares the module-level variable at `cx.at`. */
export function declareGlobal(cx: Translation): Value {
  const id = cx.resultId;
  const type = cx.resultType;
  const pointee = cx.pointee(type);
  if (type.storage !== StorageClass.Private && type.storage !== StorageClass.Workgroup) {
    const variable = cx.hooks.variable(cx, id, type);
    variable.root = id;
    return variable;
  }
  const name = cx.globalName(id);
  const isShared = type.storage === StorageClass.Workgroup;
  const place = placeOf(type, name, layoutOfValue(cx, pointee), isShared ? "threadgroup" : "thread");
  place.ambients = [{ name, type: `${place.space} ${pointee.name}&` }];
  const initializer = cx.hasWord(4) ? cx.textAt(4) : "";
  if (!isShared) {
    cx.entryLocals += `    ${pointee.name} ${name} = ${initializer || "{}"};\n`;
    return place;
  }
  if (cx.hooks.stage !== "compute") cx.invalid("only a compute shader has workgroup memory");
  if (cx.declarations.has(pointee.id, Decoration.Block)) return shareBlock(cx, place, initializer);
  cx.entryLocals += `    threadgroup ${pointee.name} ${name};\n${sharedInitializer(name, initializer)}`;
  return place;
}

function sharedInitializer(name: string, initializer: string): string {
  return initializer && `    ${name} = ${initializer};\n    threadgroup_barrier(mem_flags::mem_threadgroup);\n`;
}

/** Workgroup blocks all start at the same address. `translateEntry` declares the memory, once its size is known. */
function shareBlock(cx: Translation, place: Value, initializer: string): Value {
  const { name, size } = layoutAt(cx, place);
  cx.sharedBlockBytes = Math.max(cx.sharedBlockBytes, size);
  cx.entryLocals += `    threadgroup ${name}& ${place.text} = *reinterpret_cast<threadgroup ${name}*>(&spvSharedBlocks);\n`;
  cx.entryLocals += sharedInitializer(place.text, initializer);
  return place;
}

export function declareLocal(cx: Translation): void {
  const type = cx.resultType;
  const pointee = cx.pointee(type);
  const name = cx.localName(cx.resultId);
  const place = placeOf(type, name, layoutOfValue(cx, pointee), "thread");
  if (cx.uses.firstStores[cx.resultId] === 0) {
    // Reading it unset gives any value in SPIR-V, but is undefined behaviour in C++. Clearing an array costs too much.
    const start = cx.hasWord(4) ? ` = ${cx.textAt(4)}` : pointee.isArray ? "" : " = {}";
    cx.statement(`${pointee.name} ${name}${start}`);
  }
  cx.bind(cx.resultId, place);
}

const SEEN_BY_OTHERS = MemoryAccess.Volatile | MemoryAccess.MakePointerAvailable | MemoryAccess.MakePointerVisible;

/** The place that an access goes to. Under the Vulkan memory model, the access itself says whether it is coherent. */
function accessed(cx: Translation, pointer: Value, maskWord: number): Value {
  const place = dereference(cx, pointer);
  const isCoherent = cx.hasWord(maskWord) && (cx.word(maskWord) & SEEN_BY_OTHERS) !== 0;
  if (!isCoherent || !place.space.endsWith("device")) return place;
  const coherent = copyOf(place);
  coherent.isVolatile = true;
  return coherent;
}

export function translateLoad(cx: Translation): void {
  const pointer = cx.valueAt(3);
  if (pointer.handle) {
    cx.bind(cx.resultId, handleOf(cx.resultType, pointer.handle));
    return;
  }
  const place = accessed(cx, pointer, 4);
  if (contentType(cx, place).name !== cx.resultType.name) cx.wrongResultType();
  cx.define(read(cx, place));
}

export function translateStore(cx: Translation): void {
  const id = cx.word(1);
  const place = accessed(cx, cx.value(id), 3);
  const value = cx.operandAt(2);
  const isLocal = cx.opcodeOf(id) === Op.Variable && cx.module.definitions[id] > cx.module.firstFunction;
  if (isLocal && cx.uses.firstStores[id] === cx.at)
    cx.declare(contentType(cx, place).name, place.text, value.text, false);
  else store(cx, place, value);
}

export function translateCopyMemory(cx: Translation): void {
  const from = accessed(cx, cx.valueAt(2), 3);
  store(cx, accessed(cx, cx.valueAt(1), 3), new Value(contentType(cx, from), read(cx, from), Binding.Postfix));
}

/** The condition under which a place may be written, or "". */
export function writeCondition(cx: Translation, place: Value): string {
  if (place.space === "constant" || place.space === "const device") cx.invalid("the memory is read-only");
  return place.space === "thread" || place.space === "threadgroup" ? "" : cx.hooks.storeCondition(cx);
}

export function store(cx: Translation, place: Value, value: Value): void {
  if (contentType(cx, place).name !== value.type.name)
    cx.invalid("the value does not have the type of its destination");
  const condition = writeCondition(cx, place);
  if (condition === "") {
    write(cx, place, value);
    return;
  }
  const { fn } = cx;
  const { indent } = fn;
  // Helper invocations still take part in derivatives, so those stay outside the condition.
  const ready = fn.hasDerivative ? cx.named(value) : value;
  const target = fn.hasDerivative ? pinned(cx, place) : place;
  cx.line(`if (${condition}) {`);
  fn.indent += "    ";
  write(cx, target, ready);
  fn.indent = indent;
  cx.line("}");
}

/** A constant index as a number, and any other as text. */
function indexAt(cx: Translation, word: number): number | string {
  const id = cx.word(word);
  const opcode = cx.opcodeOf(id);
  if (opcode === Op.Constant || opcode === Op.ConstantNull) return cx.constant(id);
  const index = cx.operandAt(word);
  if (index.type.kind !== Kind.Int) cx.wrongType(id);
  return index.text;
}

export function translateAccessChain(cx: Translation, hasElement: boolean): void {
  const type = cx.resultType;
  let base = cx.valueAt(3);
  let word = 4;
  if (base.handle) {
    let { handle } = base;
    if (hasElement) cx.fail("unsupported/pointer", "pointer arithmetic on images and samplers is not supported");
    for (; cx.hasWord(word); word++) handle = handle.element(`${indexAt(cx, word)}`);
    cx.bind(cx.resultId, handleOf(type, handle));
    return;
  }
  if (hasElement && indexAt(cx, word++) !== 0) base = advanced(cx, base);
  let place = dereference(cx, base);
  if (place.isBufferArray && cx.hasWord(word)) {
    const index = `${indexAt(cx, word++)}`;
    place = placeOf(type, `(*${place.text}[${index}])`, place.layout ?? layoutAt(cx, place), place.space);
    place.root = base.root;
    place.isVolatile = base.isVolatile;
    place.descriptorIndex = index;
  }
  for (; cx.hasWord(word); word++) place = step(cx, place, indexAt(cx, word));
  if (place === base) place = copyOf(base);
  place.type = type;
  cx.bind(cx.resultId, place);
}

/** The base of an OpPtrAccessChain, moved by its element operand. */
function advanced(cx: Translation, base: Value): Value {
  const address = base.layout ? addressOf(cx, base) : base;
  const start = bound(address, Binding.Sum);
  const element = cx.integerAt(4, true);
  if (base.type.storage === StorageClass.Workgroup) {
    return new Value(base.type, `${start} + ${bound(element, Binding.Product)}`, Binding.Sum);
  }
  return new Value(base.type, `${start} + ulong(long(${element.text}) * ${pointerStride(cx, base.type)})`, Binding.Sum);
}

function pointerStride(cx: Translation, type: MslType): number {
  return cx.declarations.parameter(type.id, Decoration.ArrayStride) ?? cx.invalid("the pointer has no ArrayStride");
}

export function translatePointerComparison(cx: Translation, opcode: Op): void {
  const { type } = cx.valueAt(3);
  const [a, b] = [3, 4].map((word) => {
    const pointer = cx.valueAt(word);
    return pointer.layout ? bound(rawAddress(cx, pointer), Binding.Unary) : cx.tightAt(word);
  });
  if (opcode !== Op.PtrDiff) cx.define(`${a} ${opcode === Op.PtrEqual ? "==" : "!="} ${b}`, Binding.Comparison);
  else if (type.storage === StorageClass.Workgroup) cx.define(`${cx.resultType.name}(${a} - ${b})`);
  else cx.define(`${cx.resultType.name}(long(${a} - ${b}) / ${pointerStride(cx, type)})`);
}

export function translateArrayLength(cx: Translation): void {
  const place = cx.valueAt(3);
  if (place.root === 0) cx.fail("unsupported/pointer", "the length of an array needs a buffer that is known by name");
  const { members, type } = layoutAt(cx, place);
  const array = members[cx.word(4)];
  if (array?.type.kind !== Kind.RuntimeArray) cx.invalid("the member is not a runtime array");
  const offset = Math.max(0, type.members[cx.word(4)].decorated.offset);
  const bytes = cx.hooks.bufferBytes(cx, place);
  const rest = offset === 0 ? bytes : `max(${bytes}, ${offset}u) - ${offset}u`;
  cx.define(`${cx.resultType.name}((${rest}) / ${array.stride}u)`);
}
