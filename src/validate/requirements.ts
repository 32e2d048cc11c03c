/** The capabilities, extensions and versions that instructions and enumerants need. */
import { HEADER_WORDS } from "../spirv/binary.ts";
import { BuiltIn, Capability, GroupOperation, Op } from "../spirv/enums.generated.ts";
import { enumerantName, opcodeName, type Table } from "../spirv/grammar.ts";
import { REQUIREMENTS } from "../spirv/requirements.generated.ts";
import { type Rules, span, type Validation } from "./context.ts";
import { anyOf } from "./stages.ts";

export interface Requirement {
  readonly first: number;
  readonly last: number;
  /** Any one will do. For a capability, these are the ones that it implies. */
  readonly capabilities: readonly Capability[];
  readonly extensions: readonly string[];
}

const NO_VERSION = 9;
const parsed = new Map<string, Map<number, Requirement>>();

export function requirementOf(kind: string, value: number): Requirement | undefined {
  let rows = parsed.get(kind);
  if (rows === undefined) {
    rows = new Map();
    for (const line of REQUIREMENTS[kind]?.split("\n") ?? []) {
      const [number, first, last, capabilities, extensions] = line.split(" ");
      if (line === "") continue;
      rows.set(Number(number), {
        first: Number(first),
        last: Number(last),
        capabilities: capabilities === "" ? [] : capabilities.split(",").map(Number),
        extensions: extensions === "" ? [] : extensions.split(","),
      });
    }
    parsed.set(kind, rows);
  }
  return rows.get(value);
}

function declare(v: Validation, capability: Capability): void {
  if (v.has(capability)) return;
  v.capabilities.add(capability);
  for (const implied of requirementOf("Capability", capability)?.capabilities ?? []) declare(v, implied);
}

/** Read ahead of the walk, since a capability may need an extension, which comes after it. */
export function readFeatures(v: Validation): void {
  const { words, module } = v;
  for (let at = HEADER_WORDS; at < module.firstFunction; at += words[at] >>> 16) {
    const opcode = words[at] & 0xffff;
    if (opcode === Op.Capability) declare(v, words[at + 1]);
    else if (opcode === Op.Extension) v.extensions.add(module.stringOperand(at, 1));
  }
  v.shader = v.has(Capability.Shader);
}

export function hasAny(v: Validation, capabilities: readonly Capability[]): boolean {
  for (let i = 0; i < capabilities.length; i++) if (v.has(capabilities[i])) return true;
  return false;
}

function hasExtension(v: Validation, { extensions }: Requirement): boolean {
  for (let i = 0; i < extensions.length; i++) if (v.extensions.has(extensions[i])) return true;
  return false;
}

/** Each missing capability is reported once, at its first use. The rule goes on. */
function noteMissing(v: Validation, what: string, capabilities: readonly Capability[]): void {
  const names = anyOf(capabilities.map((capability) => enumerantName("Capability", capability)));
  v.note(v.at, "capability", `${what} needs the ${names} capability`);
  // These two bring rules of their own, which the module would then seem to break.
  if (capabilities[0] !== Capability.Kernel && capabilities[0] !== Capability.VulkanMemoryModel)
    declare(v, capabilities[0]);
}

export function needCapability(v: Validation, what: string, ...capabilities: Capability[]): void {
  if (!hasAny(v, capabilities)) noteMissing(v, what, capabilities);
}

/** What the module's version and extensions lack. */
function versionShortfall(v: Validation, requirement: Requirement): string | undefined {
  const { first, last, extensions } = requirement;
  if (v.minor > last) return `is gone after SPIR-V 1.${last}`;
  if (v.minor >= first || hasExtension(v, requirement)) return undefined;
  const ways = first === NO_VERSION ? extensions : [`SPIR-V 1.${first}`, ...extensions];
  return ways.length === 0 ? undefined : `needs ${anyOf(ways)}`;
}

function noteShortfall(v: Validation, what: string, shortfall: string, { extensions }: Requirement): void {
  v.note(v.at, "version", `${what} ${shortfall}`);
  if (extensions.length > 0) v.extensions.add(extensions[0]);
}

export function checkOpcodeRequirement(v: Validation, requirement: Requirement): void {
  const { opcode } = v;
  const { capabilities } = requirement;
  if (capabilities.length > 0) {
    const byExtension = opcode >= Op.GroupIAddNonUniformAMD && opcode <= Op.GroupSMaxNonUniformAMD;
    if (!hasAny(v, capabilities) && !(byExtension && hasExtension(v, requirement))) {
      noteMissing(v, opcodeName(opcode), capabilities);
    }
    // The capability has its own version and extensions.
    if (v.minor <= requirement.last && opcode !== Op.TerminateInvocation) return;
  }
  const shortfall = versionShortfall(v, requirement);
  if (shortfall !== undefined) noteShortfall(v, opcodeName(opcode), shortfall, requirement);
}

export const STORAGE_16: readonly Capability[] = [
  Capability.StorageBuffer16BitAccess,
  Capability.UniformAndStorageBuffer16BitAccess,
  Capability.StoragePushConstant16,
  Capability.StorageInputOutput16,
];

function isExempt(v: Validation, kind: string, value: number): boolean {
  if (kind === "Capability") return true;
  // Compilers declare all of gl_PerVertex, whatever the shader uses of it.
  if (kind === "BuiltIn") return value >= BuiltIn.PointSize && value <= BuiltIn.CullDistance;
  return (
    kind === "GroupOperation" && value <= GroupOperation.ExclusiveScan && v.extensions.has("SPV_AMD_shader_ballot")
  );
}

export function checkEnumerant(v: Validation, table: Table, value: number): void {
  const kind = table.name;
  const requirement = requirementOf(kind, value);
  if (requirement === undefined) return;
  const { capabilities } = requirement;
  if (capabilities.length > 0 && !hasAny(v, capabilities) && !isExempt(v, kind, value)) {
    noteMissing(v, `${kind} ${table.byValue(value)?.name}`, capabilities);
    return;
  }
  const shortfall = versionShortfall(v, requirement);
  if (shortfall !== undefined) noteShortfall(v, `${kind} ${table.byValue(value)?.name}`, shortfall, requirement);
}

/** By Vulkan's minor version: the capabilities that it began to take without an extension. */
function coreCapabilities(): readonly (readonly Capability[])[] {
  return [
    [
      ...span(Capability.Matrix, Capability.Tessellation),
      ...span(Capability.Float16, Capability.Int64Atomics),
      ...span(Capability.Int16, Capability.SampleRateShading),
      ...span(Capability.Int8, Capability.MultiViewport),
      Capability.BFloat16TypeKHR,
      Capability.Float8EXT,
    ],
    [
      ...span(Capability.GroupNonUniform, Capability.GroupNonUniformQuad),
      ...STORAGE_16,
      Capability.DrawParameters,
      Capability.DeviceGroup,
      Capability.MultiView,
      Capability.VariablePointersStorageBuffer,
      Capability.VariablePointers,
    ],
    [
      ...span(Capability.DenormPreserve, Capability.RoundingModeRTZ),
      ...span(Capability.StorageBuffer8BitAccess, Capability.StoragePushConstant8),
      ...span(Capability.ShaderNonUniform, Capability.StorageTexelBufferArrayNonUniformIndexing),
      ...span(Capability.VulkanMemoryModel, Capability.PhysicalStorageBufferAddresses),
      Capability.ShaderLayer,
      Capability.ShaderViewportIndex,
    ],
    [...span(Capability.DotProductInputAll, Capability.DotProduct), Capability.DemoteToHelperInvocation],
    [Capability.ExpectAssumeKHR, Capability.FloatControls2, Capability.GroupNonUniformRotateKHR],
  ];
}

/** The extensions that build on a later SPIR-V than 1.0, with its minor version. */
const EXTENSION_VERSIONS: Record<string, number> = {
  SPV_KHR_vulkan_memory_model: 3,
  SPV_QCOM_cooperative_matrix_conversion: 3,
  SPV_KHR_workgroup_memory_explicit_layout: 4,
  SPV_EXT_mesh_shader: 4,
  SPV_NV_shader_invocation_reorder: 4,
  SPV_EXT_shader_invocation_reorder: 4,
  SPV_NV_cluster_acceleration_structure: 4,
  SPV_NV_linear_swept_spheres: 4,
  SPV_QCOM_image_processing: 4,
  SPV_QCOM_image_processing2: 4,
};

function checkExtension(v: Validation): void {
  const name = v.module.string(v.at + 1);
  const minor = Object.hasOwn(EXTENSION_VERSIONS, name) ? EXTENSION_VERSIONS[name] : 0;
  if (v.minor < minor) v.reject(`${name} needs SPIR-V 1.${minor}`);
}

export function featureRules(): Rules {
  const core = coreCapabilities().flatMap((list, minor) => list.map((capability) => [capability, minor] as const));
  const since = new Map(core);
  const checkCapability = (v: Validation): void => {
    const capability = v.word(1);
    if (capability === Capability.CooperativeMatrixKHR && v.shader)
      needCapability(v, "a shader with cooperative matrices", Capability.VulkanMemoryModel);
    if (!v.vulkan || (since.get(capability) ?? NO_VERSION) <= v.settings.vulkanMinor) return;
    const requirement = requirementOf("Capability", capability);
    // A missing version that SPIR-V itself asks for is reported already.
    if (requirement && (hasExtension(v, requirement) || versionShortfall(v, requirement) !== undefined)) return;
    const way = requirement?.extensions.length ? ` without ${anyOf(requirement.extensions)}` : "";
    v.reject(
      `Vulkan 1.${v.settings.vulkanMinor} does not take the ${enumerantName("Capability", capability)} capability${way}`,
    );
  };
  return [
    [[Op.Capability], checkCapability],
    [[Op.Extension], checkExtension],
  ];
}
