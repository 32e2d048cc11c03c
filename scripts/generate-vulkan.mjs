// Writes src/vulkan/api.generated.ts from Khronos' Vulkan registry: the commands that src/vulkan calls, and their types.
// Usage: node scripts/generate-vulkan.mjs [vk.xml]
import { readFileSync, writeFileSync } from "node:fs";

const COMMANDS = `CreateInstance DestroyInstance EnumeratePhysicalDevices GetPhysicalDeviceProperties
  GetPhysicalDeviceFeatures2 GetPhysicalDeviceMemoryProperties GetPhysicalDeviceQueueFamilyProperties
  GetPhysicalDeviceFormatProperties GetPhysicalDeviceImageFormatProperties EnumerateDeviceExtensionProperties
  CreateDevice DestroyDevice GetDeviceQueue QueueSubmit CreateFence DestroyFence WaitForFences
  AllocateMemory FreeMemory MapMemory CreateBuffer DestroyBuffer GetBufferMemoryRequirements BindBufferMemory
  GetBufferDeviceAddress CreateBufferView DestroyBufferView CreateImage DestroyImage GetImageMemoryRequirements
  BindImageMemory CreateImageView DestroyImageView CreateSampler DestroySampler CreateShaderModule DestroyShaderModule
  CreateDescriptorSetLayout DestroyDescriptorSetLayout CreatePipelineLayout DestroyPipelineLayout CreateDescriptorPool
  DestroyDescriptorPool AllocateDescriptorSets UpdateDescriptorSets CreateComputePipelines CreateGraphicsPipelines
  DestroyPipeline CreateQueryPool DestroyQueryPool GetQueryPoolResults CreateCommandPool DestroyCommandPool
  AllocateCommandBuffers BeginCommandBuffer EndCommandBuffer CmdPipelineBarrier CmdCopyBuffer CmdCopyBufferToImage
  CmdCopyImageToBuffer CmdBindPipeline CmdBindDescriptorSets CmdPushConstants CmdDispatch CmdBeginRendering
  CmdEndRendering CmdBindVertexBuffers CmdBindIndexBuffer CmdDraw CmdDrawIndexed CmdResetQueryPool CmdWriteTimestamp`;

/** Structures that are only reached through pNext. */
const CHAINED = `MemoryAllocateFlagsInfo PipelineRenderingCreateInfo PipelineVertexInputDivisorStateCreateInfoEXT
  ImageViewUsageCreateInfo`;

const ENUMS = `Result PhysicalDeviceType DescriptorType ImageLayout ImageViewType PipelineBindPoint QueryType QueueFlagBits
  MemoryPropertyFlagBits MemoryAllocateFlagBits BufferUsageFlagBits ImageUsageFlagBits ImageCreateFlagBits
  ImageAspectFlagBits FormatFeatureFlagBits ShaderStageFlagBits PipelineStageFlagBits AccessFlagBits
  QueryResultFlagBits ComponentSwizzle CommandPoolCreateFlagBits`;

/** Extensions that give shaders more to use. Each is switched on, with its features, where the device has it. */
const WANTED =
  /^VK_(KHR|EXT|AMD|GOOGLE)_(shader_|gpu_shader|gcn_shader|robustness2|vertex_attribute_div|workgroup_mem|fragment_shader_)/;
const UNWANTED = /shader_(module_identifier|core_|info|object|tile)/;

const xml = readFileSync(process.argv[2] ?? "/usr/share/vulkan/registry/vk.xml", "utf8").replace(
  /<comment>.*?<\/comment>/gs,
  "",
);
const all = (text, pattern) => [...text.matchAll(pattern)];
const attribute = (tag, name) => tag.match(new RegExp(`\\b${name}="([^"]*)"`))?.[1];
const list = (names) => names.split(/\s+/);

const values = new Map();
const groups = new Map();
function addEnumerants(text, group, extension) {
  for (const [tag] of all(text, /<enum [^>]*>/g)) {
    const [name, value, bit, offset] = ["name", "value", "bitpos", "offset"].map((key) => attribute(tag, key));
    const block = 1e9 + 1000 * ((attribute(tag, "extnumber") ?? extension) - 1);
    const number = bit ? 2 ** bit : offset ? (block + +offset) * (attribute(tag, "dir") ? -1 : 1) : Number(value);
    if (Number.isNaN(number) || values.has(name)) continue;
    values.set(name, number);
    const owner = attribute(tag, "extends") ?? group;
    groups.set(owner, [...(groups.get(owner) ?? []), name]);
  }
}
for (const [, name, body] of all(xml, /<enums name="([^"]*)"[^>]*(?<!\/)>(.*?)<\/enums>/gs)) addEnumerants(body, name);
for (const [body] of all(xml, /<feature .*?<\/feature>/gs)) addEnumerants(body);
const extensions = all(xml, /<extension ([^>]*)>(.*?)<\/extension>/gs).filter(([, tag]) => !tag.includes('"disabled"'));
for (const [, tag, body] of extensions) addEnumerants(body, undefined, attribute(tag, "number"));

function declarations(text, element) {
  return all(text, new RegExp(`<${element}\\b([^>]*)>(.*?)</${element}>`, "gs")).map(([, tag, body]) => {
    const plain = body.replace(/<[^>]*>/g, "");
    const size = plain.match(/\[(\w+)\]/)?.[1];
    return {
      name: body.match(/<name>(\w+)/)[1],
      type: body.match(/<type>(\w+)/)[1],
      pointers: plain.split("*").length - 1,
      isConst: plain.includes("const"),
      length: size && (values.get(size) ?? Number(size)),
      count: attribute(tag, "len")?.split(",")[0],
      sType: values.get(attribute(tag, "values")),
    };
  });
}
const structs = new Map(
  all(xml, /<type category="struct" name="(\w+)"[^>]*(?<!\/)>(.*?)\n\s*<\/type>/gs).map(([, name, body]) => [
    name,
    declarations(body, "member"),
  ]),
);
const handles = new Set(all(xml, /HANDLE<\/type>\(<name>(\w+)/g).map(([, name]) => name));
const PLAIN = { float: "float", int32_t: "int32", uint8_t: "uint8", char: "char", size_t: "size_t", VkResult: "int32" };
const isWide = (type) => handles.has(type) || /^(uint64_t|VkDeviceSize|VkDeviceAddress)$/.test(type);

const used = new Map();
/** A declaration's type for koffi and for TypeScript. */
function typesOf({ name, type, pointers, isConst, length }) {
  if (name === "pNext" || type === "VkAllocationCallbacks") return ["void *", name === "pNext" ? "unknown" : "null"];
  if (type === "VkClearValue") return ["uint32[4]", "number[]"];
  if (pointers > 0 && type === "char") return pointers > 1 ? ["str *", "string[]"] : ["str", "string | null"];
  if (structs.has(type)) {
    use(type);
    if (length) return [`${type}[${length}]`, `${type}[]`];
    if (pointers === 0) return [type, type];
    if (isConst) return [`${type} *`, `${type} | ${type}[] | null`];
  }
  if (pointers > 0) return ["void *", "ArrayBufferView | null"];
  const native = isWide(type) ? "uint64" : (PLAIN[type] ?? "uint32");
  if (length) return [`${native}[${length}]`, type === "char" ? "string" : "ArrayLike<number>"];
  return [native, isWide(type) ? "number | bigint" : "number"];
}
function use(name) {
  // A structure is listed after those that it holds.
  if (!used.has(name))
    used.set(
      name,
      structs.get(name).map((member) => ({ ...member, types: typesOf(member) })),
    );
}

const commands = list(COMMANDS).map((name) => {
  const [, result, body] = xml.match(
    new RegExp(`<proto><type>(\\w+)</type> <name>vk${name}</name></proto>(.*?)(<implicit|</command>)`, "s"),
  );
  const parameters = declarations(body, "param").map((parameter) => [parameter.name, ...typesOf(parameter)]);
  return { name, result: { void: "void", VkResult: "int32" }[result] ?? "uint64", parameters };
});
for (const name of list(CHAINED)) use(`Vk${name}`);

function featureRow(name, flags = structs.get(name).slice(2)) {
  return JSON.stringify([structs.get(name)[0].sType, flags.map((flag) => flag.name)]);
}
const optional = extensions.flatMap(([, tag, body]) => {
  const name = attribute(tag, "name");
  if (!WANTED.test(name) || UNWANTED.test(name) || /VERSION|KHR/.test(attribute(tag, "promotedto") ?? "")) return [];
  const features = body.match(/<type name="(VkPhysicalDevice\w+Features\w*)"/)?.[1];
  return [`  ${name}: ${features ? featureRow(features) : "undefined"},`];
});

const pascal = (words) => words.toLowerCase().replace(/(?:^|_)(.)/g, (_, letter) => letter.toUpperCase());
function enumText(name) {
  const prefix = `VK_${name
    .replace("FlagBits", "")
    .replace(/(?<=[a-z])(?=[A-Z])/g, "_")
    .toUpperCase()}_`;
  const names = groups
    .get(`Vk${name}`)
    .filter((each) => !/_(KHR|EXT|[A-Z]*NVX?|AMD|QCOM|HUAWEI|ARM|VALVE)$/.test(each));
  const short = (each) =>
    pascal(each.replace(name === "Result" ? "VK_" : prefix, "").replace(/_BIT$/, "")).replace(/^\d/, "Of$&");
  return `export enum ${name.replace("FlagBits", "")} {\n${names.map((each) => `  ${short(each)} = ${values.get(each)},\n`).join("")}}\n`;
}
const formats = groups.get("VkFormat").filter((name) => !/BLOCK|PLANE|_422_|\dX\d|UNDEFINED|_NV$/.test(name));
const memberRow = ({ name, types, count }, members) =>
  JSON.stringify([name, types[0], ...(members.some((other) => other.name === count) ? [count] : [])]);

writeFileSync(
  new URL("../src/vulkan/api.generated.ts", import.meta.url),
  `// Generated by scripts/generate-vulkan.mjs from the Vulkan API registry, 1.3.${xml.match(/VK_HEADER_VERSION<\/name> (\d+)/)[1]}.
// Copyright The Khronos Group Inc. SPDX-License-Identifier: Apache-2.0 OR MIT

${list(ENUMS).map(enumText).join("\n")}
export const FORMATS: Record<string, number | undefined> = {
${formats.map((name) => `  ${name.slice("VK_FORMAT_".length).toLowerCase()}: ${values.get(name)},`).join("\n")}
};

/** The sType of a structure of features, and the names of those it holds. */
export type FeatureRow = readonly [number, string[]];
export const CORE_FEATURES: FeatureRow[] = [${[11, 12, 13].map((version) => featureRow(`VkPhysicalDeviceVulkan${version}Features`)).join(", ")}];
export const OPTIONAL_EXTENSIONS: Record<string, FeatureRow | undefined> = {
${optional.join("\n")}
};
export const BASIC_FEATURES: FeatureRow = ${featureRow("VkPhysicalDeviceFeatures2", structs.get("VkPhysicalDeviceFeatures"))};

/** Each structure's sType and members. A member has a name, a type, and perhaps the member that counts its elements. */
export const STRUCTS: Record<string, [number | null, string[][]]> = {
${[...used].map(([name, members]) => `  ${name}: [${members[0].sType ?? null}, [${members.map((member) => memberRow(member, members)).join(", ")}]],`).join("\n")}
};

/** Each command's result and parameter types. */
export const COMMANDS: Record<keyof Commands, string[]> = {
${commands.map(({ name, result, parameters }) => `  ${name}: ${JSON.stringify([result, ...parameters.map(([, type]) => type)])},`).join("\n")}
};

export interface Commands {
${commands.map(({ name, result, parameters }) => `  ${name}(${parameters.map(([each, , type]) => `${each}: ${type}`).join(", ")}): ${{ int32: "Result", uint64: "number | bigint" }[result] ?? result};`).join("\n")}
}

${[...used].map(([name, members]) => `export interface ${name} { ${members.map(({ name, types }) => `${name}?: ${types[1]};`).join(" ")} }`).join("\n")}

export interface Structs { ${[...used.keys()].map((name) => `${name}: ${name};`).join(" ")} }
`,
);
