/** Bazel's JSON worker protocol. Requests are served one at a time, in order. */
import { resolve } from "node:path";
import { execute } from "./program.ts";
import { capturing, Exit, print, systemCode, warn } from "./terminal.ts";

const MAX_REQUEST_LENGTH = 2 ** 26;

interface Request {
  arguments?: unknown;
  requestId?: unknown;
  sandboxDir?: unknown;
  cancel?: unknown;
}

/** `first` goes before each request's own arguments. */
export async function serveRequests(first: readonly string[]): Promise<Exit> {
  const home = process.cwd();
  const requests = new RequestSplitter();
  const serve = async (text: string): Promise<void> => {
    const request = parseRequest(text);
    // What it would cancel has had its response.
    if (request?.cancel === true) return;
    const [exitCode, output] = await capturing(() => perform(request, first, home));
    const requestId = Number.isInteger(request?.requestId) ? request?.requestId : 0;
    print(`${JSON.stringify({ exitCode, output, requestId })}\n`);
  };
  for await (const chunk of process.stdin.setEncoding("utf8"))
    for (const text of requests.add(chunk)) await serve(text);
  for (const text of requests.add("\n{")) await serve(text);
  return Exit.Fine;
}

function parseRequest(text: string): Request | undefined {
  try {
    return text.startsWith("{") ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}

async function perform(request: Request | undefined, first: readonly string[], home: string): Promise<Exit> {
  const refuse = (message: string): Exit => {
    warn(`error: ${message}`);
    return Exit.Usage;
  };
  if (request === undefined) return refuse("a request is a JSON object of at most 64 MiB");
  const { arguments: own = [], sandboxDir = "" } = request;
  if (!Array.isArray(own) || ![...own, sandboxDir].every((item) => typeof item === "string" && !item.includes("\0"))) {
    return refuse("a request's arguments are a list of strings, and its sandboxDir is one");
  }
  try {
    if (sandboxDir !== "") process.chdir(resolve(home, sandboxDir as string));
  } catch (error) {
    return refuse(`cannot enter the sandboxDir ${sandboxDir}: ${systemCode(error)}`);
  }
  const status = await execute([...first, ...own]);
  if (sandboxDir !== "") process.chdir(home);
  return status;
}

/**
 * Finds where requests end, whether they come on one line each, indented over several, or with nothing between them.
 * An indented one has its opening brace on a line alone. So a damaged one ends with its line, or before the next request.
 */
class RequestSplitter {
  private pending = "";
  private depth = 0;
  private previous = "";
  private isInString = false;

  add(chunk: string): string[] {
    const texts: string[] = [];
    let start = 0;
    const cut = (end: number): void => {
      const text = (this.pending + chunk.slice(start, end)).trim();
      if (text !== "") texts.push(text);
      [this.pending, this.depth, this.isInString, start] = ["", 0, false, end];
    };
    for (let at = 0; at < chunk.length; at++) {
      const [character, previous] = [chunk[at], this.previous];
      this.previous = character === "\\" && previous === "\\" ? "" : character;
      if (character === "\n") {
        const hasOneLine =
          this.depth > 0 && !/^\s*\{\s*(\n|$)/.test(this.pending + chunk.slice(start, Math.min(at, start + 80)));
        if (this.depth === 0 || this.isInString || hasOneLine) cut(at);
      } else if (character === '"' && previous !== "\\") this.isInString = !this.isInString;
      else if (character === "{" && !this.isInString) {
        if (previous === "\n") cut(at);
        this.depth++;
      } else if (character === "}" && !this.isInString && this.depth > 0 && --this.depth === 0) cut(at + 1);
    }
    this.pending = (this.pending + chunk.slice(start)).slice(0, MAX_REQUEST_LENGTH);
    return texts;
  }
}
