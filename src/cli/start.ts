import { serveRequests } from "./persistent-worker.ts";
import { execute } from "./program.ts";

const WORKER_FLAG = "--persistent_worker";

const args = process.argv.slice(2);
const ownArgs = args.includes("--") ? args.slice(0, args.indexOf("--")) : args;
const done = ownArgs.includes(WORKER_FLAG) ? serveRequests(args.filter((arg) => arg !== WORKER_FLAG)) : execute(args);
done.then((status) => {
  process.exitCode = status;
  // One more turn of the event loop, to hear a signal that came while outputs were being written.
  setImmediate(() => undefined);
});
