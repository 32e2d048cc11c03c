import { type ShaderError, show } from "../../base/errors.ts";
import { GUARD_BUFFERS, GUARD_KINDS, SITE_MAP_VERSION, type SiteMap } from "../site-map.ts";
import { checkedList, checkedWord, hostError } from "./check.ts";

const MAX_SITES = 1 << 24;

function badMap(problem: string, hint?: string): ShaderError {
  return hostError("bad-site-map", problem, hint);
}

/** A site map usually comes back from a JSON file, so all that reports and headers read of it is checked. */
export function checkSiteMap(map: SiteMap): void {
  if (typeof map?.hash !== "string" || !Array.isArray(map.sites) || !map.bindings || !/^[\da-f]{16}$/.test(map.hash)) {
    throw badMap(
      "this is not a site map: it lacks a hash, bindings or sites",
      "The guard command writes one beside its output.",
    );
  }
  if (map.version !== SITE_MAP_VERSION) {
    throw badMap(
      `the site map has version ${show(map.version)}, and only ${SITE_MAP_VERSION} is known`,
      "Guard the shader again.",
    );
  }
  checkedWord(map.siteCount, "the site map's siteCount", MAX_SITES);
  for (const entry of checkedList(map.entryPoints, "the site map's entryPoints")) {
    const names = [entry?.name, entry?.stage, ...checkedList(entry?.invocation, "an entry point's invocation")];
    if (names.some((name) => typeof name !== "string")) throw badMap("an entry point of the site map is damaged");
  }
  for (const name of GUARD_BUFFERS) {
    const place = map.bindings[name];
    if (place)
      for (const key of ["set", "binding"] as const) checkedWord(place[key], `the ${key} of the ${name} buffer`);
  }
  for (const site of map.sites) {
    if (checkedWord(site?.id, "a site's id", map.siteCount) === 0) throw badMap("site ids start at 1");
    if (!GUARD_KINDS.includes(site.kind)) throw badMap(`site ${site.id} has the unknown kind ${show(site.kind)}`);
    for (const key of ["word", "line", "column"] as const) checkedWord(site[key] ?? 0, `the ${key} of site ${site.id}`);
    for (const key of ["instruction", "function", "file", "source", "variable", "access"] as const) {
      if (site[key] !== undefined && typeof site[key] !== "string")
        throw badMap(`the ${key} of site ${site.id} must be text`);
    }
    if (Object.values(site.facts ?? {}).some((fact) => typeof fact === "object"))
      throw badMap(`each fact of site ${site.id} must be a number, a boolean or text`);
  }
}
