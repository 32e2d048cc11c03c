/** The options that `guard`, `compile --guard` and `run --guard` share. */

import type { DescriptorLayout } from "../guard/descriptor/options.ts";
import { checkOptions, type GuardOptions } from "../guard/options.ts";
import type { AddressProfile, GuardKind } from "../guard/site-map.ts";
import { checkFlags } from "./flags.ts";
import { UsageError } from "./terminal.ts";

export interface GuardFlags {
  kinds?: string;
  sites?: string;
  set?: number;
  bind?: string[];
  profile?: AddressProfile;
  descriptorLayout?: DescriptorLayout;
  shaderHash?: string;
  loopBudget?: string;
  stop?: boolean;
  trackPages?: boolean;
  rangeIndex?: boolean;
  probes?: boolean;
  earlyTests?: boolean;
}

export function guardOptionsOf(flags: GuardFlags): GuardOptions {
  const { set, profile, stop, trackPages, rangeIndex, probes, earlyTests, shaderHash, loopBudget } = flags;
  const hash =
    shaderHash === undefined
      ? undefined
      : BigInt(
          `0x${matching(shaderHash, /^(?:0x)?([\da-f]{1,16})$/i, "--shader-hash", "up to 16 hexadecimal digits")[1]}`,
        );
  const options: GuardOptions = {
    set,
    profile,
    stop,
    trackPages,
    rangeIndex,
    probes,
    earlyTests,
    kinds: flags.kinds?.split(",") as GuardKind[] | undefined,
    sites:
      flags.sites === undefined
        ? undefined
        : matching(flags.sites, /^\d+(,\d+)*$/, "--sites", "ids such as 1,4,5")[0]
            .split(",")
            .map(Number),
    bindings: Object.fromEntries(
      (flags.bind ?? []).map((text) => {
        const [, name, set, binding] = matching(
          text,
          /^(\w+)=(\d+):(\d+)$/,
          "--bind",
          "BUFFER=SET:BINDING, such as log=3:0",
        );
        return [name, { set: Number(set), binding: Number(binding) }];
      }),
    ),
    descriptors: { layout: flags.descriptorLayout, hash },
  };
  if (loopBudget === "none") options.loopBudget = false;
  else if (loopBudget !== undefined)
    options.loopBudget = Number(matching(loopBudget, /^\d+$/, "--loop-budget", "a whole number or none")[0]);
  checkFlags(() => checkOptions(options));
  return options;
}

function matching(text: string, pattern: RegExp, flag: string, form: string): string[] {
  const match = pattern.exec(text);
  if (match === null) throw new UsageError(`${flag} takes ${form}, not ${JSON.stringify(text)}`);
  return match;
}
