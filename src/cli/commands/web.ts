/** Serves the explorer on loopback, or copies it. */
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { join, parse } from "node:path";
import { ShaderError } from "../../base/errors.ts";
import type { CommonOptions } from "../action.ts";
import { Destination } from "../outputs.ts";
import { Exit, print, printError, systemCode, warn } from "../terminal.ts";

export interface WebFlags extends CommonOptions {
  port?: number;
  open: boolean;
}

const LOOPBACK = "127.0.0.1";
/** The whole site. A request's path is only ever looked up here. */
const TYPES = new Map([
  ["index.html", "text/html"],
  ["explorer.js", "text/javascript"],
  ["explorer.css", "text/css"],
  ["THIRD-PARTY-LICENSES.txt", "text/plain"],
]);

type Site = Map<string, Uint8Array>;

export async function run(flags: WebFlags): Promise<void> {
  const folder = join(import.meta.dirname, "../web");
  const site: Site = new Map([...TYPES.keys()].map((name) => [name, readFileSync(join(folder, name))]));
  try {
    if (flags.output === undefined) await serve(site, flags);
    else copy(site, flags.output, flags);
  } catch (error) {
    if (!(error instanceof ShaderError)) throw error;
    if (flags.json) print(`${JSON.stringify({ ok: false, error: { code: error.code, message: error.message } })}\n`);
    warn(`error: ${error.message}`);
    process.exitCode = Exit.Refused;
  }
}

function copy(site: Site, folder: string, { json }: WebFlags): void {
  const files = [...site].map(([name, data]) => ({
    stem: parse(name).name,
    files: [{ extension: parse(name).ext, data }],
  }));
  const outputs = new Destination(folder, []).write(files, true).flat();
  if (json) print(`${JSON.stringify({ ok: true, outputs })}\n`);
}

async function serve(site: Site, { port = 0, open, json }: WebFlags): Promise<void> {
  const server = createServer((request, response) => respond(site, request, response));
  try {
    await once(server.listen(port, LOOPBACK), "listening");
  } catch (error) {
    const cause = systemCode(error) === "EADDRINUSE" ? "it is in use" : (error as Error).message;
    const hint = "Without --port, any free one is taken.";
    throw new ShaderError({ code: "web/port", message: `cannot listen on port ${port}: ${cause}`, hint });
  }
  const url = `http://${LOOPBACK}:${(server.address() as AddressInfo).port}/`;
  print(`${json ? JSON.stringify({ ok: true, url }) : url}\n`);
  if (!json) printError("The explorer is at this address until Ctrl-C.\n");
  if (!open) return;
  const { openBrowser } = await import("../open-browser.ts");
  await openBrowser(url).catch(() => warn("warning: no browser could be started, so open the address in one"));
}

function respond(site: Site, { method, url = "", headers }: IncomingMessage, response: ServerResponse): void {
  const send = (status: number, body: string | Uint8Array, type = "text/plain"): void => {
    response.writeHead(status, {
      "Content-Type": `${type}; charset=utf-8`,
      "Cache-Control": "no-cache",
      "X-Content-Type-Options": "nosniff",
      // The page holds the rest of its policy itself, but this part works only in a header.
      "Content-Security-Policy": "frame-ancestors 'none'",
      Allow: "GET, HEAD",
    });
    response.end(body);
  };
  const name = url.split("?")[0].slice(1) || "index.html";
  const body = site.get(name);
  // Any other name is a site that had its DNS point here. The port may differ, as through an SSH tunnel.
  if (!/^(127\.0\.0\.1|localhost)(:\d+)?$/i.test(headers.host ?? "")) send(403, "Use 127.0.0.1 or localhost.\n");
  else if (method !== "GET" && method !== "HEAD") send(405, "Only GET and HEAD are served.\n");
  else if (body === undefined) send(404, "There is no such file.\n");
  else send(200, body, TYPES.get(name));
}
