// What a job's pipeline must know of an entry point: the descriptors that it uses, and its specialization constants.
import { chooseEntry } from "../api/run.ts";
import type { JobShader } from "../job/load.ts";
import { DESCRIPTOR_TYPES, type DescriptorType, type Specialization, type Stage } from "../pipeline/state.ts";
import { Reflector } from "../reflect/reflector.ts";
import { Access } from "../reflect/uses.ts";
import { Decoration } from "../spirv/enums.generated.ts";

export interface DescriptorUse {
  set: number;
  binding: number;
  type: DescriptorType;
  /** 1 where the length is left to the job. */
  count: number;
  /** Whether it is sampled with a reference value. */
  compares: boolean;
}

export interface ReflectedShader {
  stage: Stage;
  code: Uint32Array;
  entry: string;
  descriptors: DescriptorUse[];
  /** The constants that the job gives values to. */
  constants: Map<number, { bits: bigint; bytes: number }>;
}

export function reflectShader(shader: JobShader, specialization: Specialization): ReflectedShader {
  const { declarations, entry } = chooseEntry(shader);
  const { module } = declarations;
  const reflector = new Reflector(declarations, specialization);
  const accesses = reflector.accessesOf(entry);
  const descriptors = reflector.bound.flatMap((id) => {
    const access = accesses.get(id);
    if (access === undefined) return [];
    const { set, binding, descriptorType, count } = reflector.descriptorOf(id);
    const type =
      DESCRIPTOR_TYPES.find((known) => known === descriptorType) ??
      reflector.refuse(
        "vulkan/unsupported",
        "a job on Vulkan can bind only buffers, images and samplers",
        module.definitions[id],
      );
    return { set, binding, type, count: count || 1, compares: (access & Access.Compared) !== 0 };
  });
  const constants: ReflectedShader["constants"] = new Map();
  for (const id of reflector.specializable) {
    const bits = reflector.constants.given(id);
    const width = reflector.constants.width(id);
    const specId = declarations.parameter(id, Decoration.SpecId) ?? 0;
    if (bits !== undefined) constants.set(specId, { bits, bytes: width === 1 ? 4 : width / 8 });
  }
  return { stage: shader.stage, code: module.originalWords, entry: entry.name, descriptors, constants };
}
