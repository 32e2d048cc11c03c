/** The worker: it answers one request at a time with the library. */
import { ENGINES, ShaderError, TARGETS } from "../../src/index.ts";
import { causeOf } from "../../src/job/field.ts";
import type { Call, Calls, Reply } from "../protocol.ts";
import { inspect } from "./inspect.ts";
import { runJob } from "./job.ts";
import { list } from "./list.ts";
import { compileOutput } from "./output.ts";

const calls: Calls = {
  catalog: () => ({ targets: TARGETS, engines: ENGINES }),
  list,
  inspect,
  compile: compileOutput,
  run: runJob,
};

function replyTo(call: Call, request: never): Reply {
  try {
    return { answer: calls[call](request) };
  } catch (error) {
    if (error instanceof ShaderError) return { failure: error.message };
    return { failure: `Internal error, which is a bug in shaderwright: ${causeOf(error)}` };
  }
}

addEventListener("message", ({ data }: MessageEvent<{ call: Call; request: never }>) =>
  postMessage(replyTo(data.call, data.request)),
);
