/** The threads beside the main one. This is a bundle of its own, which a short batch never loads. */
import { setFlagsFromString } from "node:v8";
import { Tinypool } from "tinypool";
import type { Chunk, Reply } from "./work.ts";

/** Each thread has its next chunks at hand, since the main thread hands out more only between chunks of its own. */
const CHUNKS_PER_THREAD = 3;

export class Pool {
  /** Settles once a thread can take work, or none ever will. */
  readonly ready: Promise<void>;
  private readonly pool: Tinypool;
  private readonly threads: number;
  /** How to fail each chunk that is under way. */
  private readonly running = new Set<(error: unknown) => void>();
  private isReady = false;
  private stopped: Promise<unknown> | undefined;

  /** `script` exports `work`. Nothing is handed out until a thread has loaded it, so starting holds nothing up. */
  constructor(script: string, threads: number, empty: Chunk<unknown>) {
    this.threads = threads;
    this.pool = new Tinypool({
      filename: script,
      name: "work",
      minThreads: threads,
      maxThreads: threads,
      concurrentTasksPerWorker: CHUNKS_PER_THREAD,
      // A small nursery keeps each heap small.
      resourceLimits: { maxYoungGenerationSizeMb: 12 },
    });
    this.pool.on("error", (error) => this.fail(error));
    for (const thread of this.pool.threads) thread.on("exit", () => this.fail(new Error("it was stopped")));
    this.ready = this.run(empty).then(
      () => {
        // Left alone, each heap grows to several times what the largest module needs before it is collected.
        // Once a flag has changed, threads start without Node's compiled modules, so this waits for them.
        setFlagsFromString("--heap-growing-percent=20");
        this.isReady = true;
      },
      () => undefined,
    );
  }

  hasRoom(): boolean {
    return this.isReady && this.stopped === undefined && this.running.size < this.threads * CHUNKS_PER_THREAD;
  }

  /** Rejects if a thread has ended. The pool then takes no more. */
  run(chunk: Chunk<unknown>): Promise<Reply[]> {
    return new Promise((resolve, reject) => {
      this.running.add(reject);
      this.pool.run(chunk).then(
        (replies) => {
          this.running.delete(reject);
          resolve(replies);
        },
        (error) => this.fail(error),
      );
    });
  }

  /** Once this has settled, no thread writes any more. */
  stop(): Promise<unknown> {
    if (this.stopped === undefined) {
      // The pool's own promise waits for the exit of every thread, which one that has ended never repeats.
      this.stopped = Promise.all(this.pool.threads.map((thread) => thread.terminate()));
      this.pool.destroy().catch(() => undefined);
    }
    return this.stopped;
  }

  private fail(error: unknown): void {
    for (const reject of this.running) reject(error);
    this.running.clear();
    this.stop();
  }
}
