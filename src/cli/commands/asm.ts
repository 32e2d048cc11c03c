import { type AssembleOptions, assemble } from "../../api/text.ts";
import { decodeModule, encodeModule } from "../../spirv/module.ts";
import { readShader } from "../../spirv/read.ts";
import type { CommonOptions } from "../action.ts";
import { batchCommand } from "../batch-command.ts";
import { checkBinaryOutput, UsageError } from "../terminal.ts";

interface AsmFlags extends CommonOptions {
  spirvVersion?: string;
  targetEnv?: string;
  preserveNumericIds?: boolean;
}

/** By SPIR-V's minor version: the environments whose latest it is. */
const ENVIRONMENTS = [
  /^(spv1\.0|vulkan1\.0|opengl4\.[0-35]|opencl(1\.2|2\.[01])(embedded)?)$/,
  /^spv1\.1$/,
  /^(spv1\.2|opencl2\.2(embedded)?)$/,
  /^(spv1\.3|vulkan1\.1)$/,
  /^(vulkan1\.1)?spv1\.4$/,
  /^(spv1\.5|vulkan1\.2)$/,
  /^(spv1\.6|vulkan1\.[34])$/,
];

function versionOf(environment: string): string {
  const minor = ENVIRONMENTS.findIndex((names) => names.test(environment));
  if (minor >= 0) return `1.${minor}`;
  throw new UsageError(`--target-env takes a name such as vulkan1.3 or spv1.5, not ${JSON.stringify(environment)}`);
}

export const { run, work } = batchCommand<AsmFlags, AssembleOptions>({
  settingsOf(flags, mode) {
    checkBinaryOutput("asm", mode);
    const version = flags.targetEnv === undefined ? flags.spirvVersion : versionOf(flags.targetEnv);
    return { version, preserveIds: flags.preserveNumericIds };
  },
  perform(bytes, options, { stem }) {
    let assembled: Uint8Array | undefined;
    const binary = readShader(bytes, (text) => {
      assembled = assemble(text, options);
      return assembled;
    });
    // Text may spell an invalid module on purpose. A binary or a dump that does not decode is damaged.
    const data = assembled ?? encodeModule(decodeModule(binary));
    return {
      outputs: [{ stem, files: [{ extension: ".spv", data }] }],
      printed: data,
      fields: { bytes: data.length },
    };
  },
});
