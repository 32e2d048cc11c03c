import type { SiteInfo } from "../site-map.ts";

export function counted(count: number | bigint, noun: string): string {
  return `${count} ${noun}${Number(count) === 1 ? "" : "s"}`;
}

export function accessName({ access }: SiteInfo): string {
  return access ?? "access";
}

export function quoted(name: string | undefined, otherwise: string): string {
  return name === undefined ? otherwise : `\`${name}\``;
}
