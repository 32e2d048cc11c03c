/** The buffers and images of a program. Each is declared, and put in the job, when it is first used. */
import { type Context, Spread } from "./context.ts";
import { type Id, INT, sized, type Type, UINT } from "./text.ts";

export const BINDINGS = {
  result: 0,
  source: 1,
  uniforms: 2,
  totals: 3,
  banks: 4,
  pictures: 5,
  given: 6,
  records: 7,
  wide: 8,
  sums: 9,
};
type Name = keyof typeof BINDINGS;

/** Words of the result buffer that each invocation owns. */
export const SLOTS = 4;
const SOURCE_WORDS = 32;
const PUSHED_WORDS = 8;
const ELEMENTS = [0, 1, 2];

export function bind({ text }: Context, name: Name, storage: string, type: Id): Id {
  return text.variable(storage, type, "", "DescriptorSet 0", `Binding ${BINDINGS[name]}`);
}

/** A block that is one array. With no length, the buffer decides. */
export function arrayBlock(
  { text }: Context,
  element: Type | Id,
  stride: number,
  length?: number,
  ...decorations: string[]
): Id {
  const kind = length
    ? `TypeArray ${text.type(element)} ${text.uint(length)}`
    : `TypeRuntimeArray ${text.type(element)}`;
  return text.declareAnew(
    `TypeStruct ${text.declareAnew(kind, `ArrayStride ${stride}`)}`,
    "Block",
    "0 Offset 0",
    ...decorations,
  );
}

/** A pointer to an element of a storage buffer of scalars, which starts with the words that `contents` gives. */
export function element(c: Context, name: Name, type: Type, index: Id, contents: () => number[]): Id {
  const { text } = c;
  const buffer = text.once(name, () => {
    c.job.buffers[name] = { set: 0, binding: BINDINGS[name], u32: contents() };
    const access = name === "source" && c.random.chance(0.7) ? ["0 NonWritable"] : [];
    return bind(c, name, "StorageBuffer", arrayBlock(c, type, type.width / 8, undefined, ...access));
  });
  return text.op("AccessChain", text.pointer("StorageBuffer", type), buffer, text.uint(0), index);
}

/** A pointer to one of the invocation's own words. */
export function slot(c: Context, index: Id): Id {
  const { text } = c;
  const first = text.op("IMul", UINT, c.load("id"), text.uint(SLOTS));
  return element(c, "result", UINT, text.op("IAdd", UINT, first, index), () => Array(SLOTS * c.invocations).fill(5));
}

/** Reads a word of memory that nothing writes. `index` gives a word below a length. */
export function sourceWord(c: Context, spread: Spread, index: (length: number) => Id): Id {
  const { text, random } = c;
  const zero = text.uint(0);
  const load = (storage: string, base: Id, ...indices: Id[]): Id =>
    text.op("Load", UINT, text.op("AccessChain", text.pointer(storage, UINT), base, ...indices));
  const descriptor = (): Id => mark(c, index(ELEMENTS.length), spread);
  switch (random.pick(["source", "uniforms", "pushed", ...c.sources])) {
    case "uniforms": {
      const block = text.once("uniforms", () => {
        c.job.buffers.uniforms = { set: 0, binding: BINDINGS.uniforms, u32: random.words(32) };
        return bind(c, "uniforms", "Uniform", arrayBlock(c, sized(UINT, 4), 16, 8));
      });
      return load("Uniform", block, zero, index(8), index(4));
    }
    case "pushed":
      return load("PushConstant", pushConstants(c), zero, index(PUSHED_WORDS));
    case "address": {
      const block = pushConstants(c);
      const far = text.op(
        "Load",
        farPointer(c),
        text.op("AccessChain", text.pointer("PushConstant", farPointer(c)), block, text.uint(1)),
      );
      const pointer = text.op(
        "AccessChain",
        text.pointer("PhysicalStorageBuffer", UINT),
        far,
        zero,
        index(SOURCE_WORDS),
      );
      return text.op("Load", UINT, pointer, "Aligned 4");
    }
    case "banks": {
      const block = text.once("bank", () => arrayBlock(c, UINT, 4, undefined, "0 NonWritable"));
      const banks = text.once("banks", () => {
        for (const element of ELEMENTS)
          c.job.buffers[`bank${element}`] = {
            set: 0,
            binding: BINDINGS.banks,
            element,
            u32: random.words(8 + element),
          };
        text.capabilities
          .add("StorageBufferArrayDynamicIndexing")
          .add("ShaderNonUniform")
          .add("StorageBufferArrayNonUniformIndexing");
        return bind(c, "banks", "StorageBuffer", text.array(block, ELEMENTS.length));
      });
      if (random.chance(0.2)) {
        const bank = text.op("AccessChain", text.pointer("StorageBuffer", block), banks, descriptor());
        return text.op("ArrayLength", UINT, mark(c, bank, spread), 0);
      }
      const pointer = text.op("AccessChain", text.pointer("StorageBuffer", UINT), banks, descriptor(), zero, index(8));
      return text.op("Load", UINT, mark(c, pointer, spread));
    }
    case "pictures": {
      const image = mark(c, text.op("Image", imageType(c), picture(c, descriptor(), spread)), spread);
      const place = text.op(
        "Bitcast",
        sized(INT, 2),
        text.op("CompositeConstruct", sized(UINT, 2), index(4), index(4)),
      );
      return text.op(
        "CompositeExtract",
        UINT,
        text.op("ImageFetch", sized(UINT, 4), image, place, "Lod", text.constant(INT, 0)),
        0,
      );
    }
    default:
      return text.op(
        "Load",
        UINT,
        element(c, "source", UINT, index(SOURCE_WORDS), () => random.words(SOURCE_WORDS)),
      );
  }
}

/** A constant may not be marked, and needs no mark. */
function mark({ text }: Context, id: Id, spread: Spread): Id {
  return spread === Spread.Fixed
    ? id
    : text.decorate(text.isDeclared(id) ? text.op("CopyObject", UINT, id) : id, "NonUniform");
}

const imageType = ({ text }: Context): Id => text.declare(`TypeImage ${text.type(UINT)} 2D 0 0 0 1 Unknown`);

/** One of three combined image samplers, each of 4 by 4 words. */
export function picture(c: Context, which: Id, spread: Spread): Id {
  const { text, random, job } = c;
  const combined = text.declare(`TypeSampledImage ${imageType(c)}`);
  const pictures = text.once("pictures", () => {
    job.samplers = { nearest: {} };
    const shape = { set: 0, binding: BINDINGS.pictures, format: "r32_uint", width: 4, height: 4, sampler: "nearest" };
    for (const element of ELEMENTS) job.images[`picture${element}`] = { ...shape, element, u32: random.words(16) };
    text.capabilities
      .add("SampledImageArrayDynamicIndexing")
      .add("ShaderNonUniform")
      .add("SampledImageArrayNonUniformIndexing");
    return bind(c, "pictures", "UniformConstant", text.array(combined, ELEMENTS.length));
  });
  const pointer = mark(c, text.op("AccessChain", text.pointer("UniformConstant", combined), pictures, which), spread);
  return mark(c, text.op("Load", combined, pointer), spread);
}

function farPointer(c: Context): Id {
  return c.text.pointer(
    "PhysicalStorageBuffer",
    c.text.once("far", () => arrayBlock(c, UINT, 4)),
  );
}

function pushConstants(c: Context): Id {
  const { text, random, job } = c;
  return text.once("pushed", () => {
    const words = text.declareAnew(`TypeArray ${text.type(UINT)} ${text.uint(PUSHED_WORDS)}`, "ArrayStride 4");
    const hasAddress = c.sources.includes("address");
    const block = text.declareAnew(`TypeStruct ${words} ${hasAddress ? farPointer(c) : ""}`, "Block", "0 Offset 0");
    job.pushConstants = { u32: [...random.words(PUSHED_WORDS), 0, 0] };
    if (hasAddress) {
      text.capabilities.add("PhysicalStorageBufferAddresses");
      text.decorate(block, `1 Offset ${4 * PUSHED_WORDS}`);
      job.buffers.far = { u32: random.words(SOURCE_WORDS) };
      job.addresses = [{ in: "pushConstants", offset: 4 * PUSHED_WORDS, of: "far" }];
    }
    return text.variable("PushConstant", block);
  });
}
