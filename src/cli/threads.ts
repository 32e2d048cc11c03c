/** Spreads a long list of tasks over the cores. */
import { availableParallelism } from "node:os";
import { setFlagsFromString } from "node:v8";
import { parentPort, Worker } from "node:worker_threads";

const CHUNK = 32;
/** A thread takes about this many tasks to start and warm up. */
const TASKS_FOR_A_THREAD = 400;
/** Each thread has a heap of its own, so this bounds the memory. */
const MAX_THREADS = 8;
/** How many chunks a thread may run ahead of the one whose results are awaited. */
const CHUNKS_AHEAD = 4;

export function threadsFor(tasks: number): number {
  return Math.min(availableParallelism(), MAX_THREADS, Math.floor(tasks / TASKS_FOR_A_THREAD));
}

/** Starts `script` in each thread, where it calls `serve`. `take` gets the results in order, until it returns false. */
export async function spread<Result>(
  script: string,
  workerData: unknown,
  tasks: readonly unknown[],
  take: (result: Result, index: number) => boolean,
): Promise<void> {
  // Left alone, each heap grows to several times what the largest module needs before it is collected.
  setFlagsFromString("--heap-growing-percent=20");
  const resourceLimits = { maxYoungGenerationSizeMb: 12 };
  const workers = Array.from(
    { length: threadsFor(tasks.length) },
    () => new Worker(script, { workerData, resourceLimits }),
  );
  const finished = new Map<number, Result[]>();
  // Each is listed twice, so that it has its next chunk at hand.
  const idle = [...workers, ...workers];
  let sent = 0;
  let taken = 0;
  const feed = (): void => {
    const end = Math.min(tasks.length, taken + CHUNK * CHUNKS_AHEAD * workers.length);
    for (; sent < end && idle.length > 0; sent += CHUNK) {
      idle.shift()?.postMessage([sent, tasks.slice(sent, sent + CHUNK)]);
    }
  };
  const drain = (): boolean => {
    for (let results = finished.get(taken); results; results = finished.get(taken)) {
      finished.delete(taken);
      for (const result of results) if (!take(result, taken++)) return false;
    }
    return taken < tasks.length;
  };
  try {
    await new Promise<void>((resolve, reject) => {
      for (const worker of workers) {
        worker.on("error", reject).on("message", ([first, results]: [number, Result[]]) => {
          finished.set(first, results);
          idle.push(worker);
          try {
            if (drain()) feed();
            else resolve();
          } catch (error) {
            reject(error);
          }
        });
      }
      feed();
    });
  } finally {
    // Stopping a thread in the middle of a task could leave a partial file, so each ends after its last chunk.
    for (const worker of workers) worker.removeAllListeners("message").postMessage(undefined);
  }
}

export function serve<Task>(perform: (task: Task) => unknown): void {
  parentPort?.on("message", (chunk: [number, Task[]] | undefined) => {
    if (chunk) parentPort?.postMessage([chunk[0], chunk[1].map(perform)]);
    else parentPort?.close();
  });
}
