/**
 * Spreads a batch over the cores, and gives its results in the inputs' order.
 * The main thread starts alone and keeps working throughout. Other threads join only once its pace shows that enough
 * work is left to pay for their start. Only a few chunks are under way at a time, so memory stays flat.
 */

import type { Result } from "./action.ts";
import { modulesOf } from "./archives.ts";
import { type Input, openArchive } from "./inputs.ts";
import type { Pool } from "./pool.ts";
import { type Chunk, failureOf, INTERNAL, type Perform, performChunk, type Reply } from "./work.ts";

/** Long enough to hide the cost of a message, and short enough to share out the end of a batch evenly. */
const CHUNK_MS = 8;
const MAX_CHUNK_INPUTS = 64;
/** How many chunks each thread may be ahead of the one whose results are awaited. */
const CHUNKS_AHEAD = 6;
/** A thread takes about this long to start and to compile its own copy of the hot code. Until then it runs slowly. */
const WARM_UP_MS = 500;

export interface Consumer {
  /** Returns false to end the batch. */
  take(input: Input, result: Result): boolean;
  /** `fraction` is the part of the batch that is done. */
  advance(fraction: number): void;
  /** Makes a folder for the threads' files, if there are outputs to write. */
  stagingFolder(): string | undefined;
}

interface Pending {
  inputs: Input[];
  replies?: Reply[];
  done?: Promise<void>;
}

const now = (): number => Number(process.hrtime.bigint()) / 1e6;
const hearEvents = (): Promise<void> => new Promise((resolve) => setImmediate(resolve));

export class Scheduler<Settings> {
  private readonly perform: Perform<Settings>;
  private readonly empty: Chunk<Settings>;
  private readonly consumer: Consumer;
  /** As `--threads` gives it. */
  private readonly givenThreads: number | undefined;
  private threads = 1;
  private isAlone = true;
  private pool: Pool | undefined;
  private staging: string | undefined;
  private isStopped = false;
  /** The main thread's time on inputs, their number, and what one has lately taken. */
  private busyMs = 0;
  private performed = 0;
  private msPerInput = CHUNK_MS;
  private files = 0;
  private filesDone = 0;

  constructor(perform: Perform<Settings>, empty: Chunk<Settings>, consumer: Consumer, threads: number | undefined) {
    this.perform = perform;
    this.empty = empty;
    this.consumer = consumer;
    this.givenThreads = threads;
  }

  async run(files: Input[]): Promise<void> {
    this.files = files.length;
    try {
      await this.process(files);
    } finally {
      await this.stop();
    }
  }

  /** Gives no more results. Once this has settled, no thread writes any more. */
  async stop(): Promise<void> {
    this.isStopped = true;
    await this.pool?.stop();
  }

  /** With `more`, the inputs are those of an archive. */
  private async process(first: Input[], more?: AsyncGenerator<Input[]>): Promise<void> {
    const queue: Pending[] = [];
    let inputs = first;
    let next = 0;
    let hasMore = more !== undefined;
    while (!this.isStopped && (queue.length > 0 || next < inputs.length || hasMore)) {
      const canAdd = queue.length < this.threads * CHUNKS_AHEAD;
      const size = Math.min(Math.ceil(CHUNK_MS / this.msPerInput), MAX_CHUNK_INPUTS);
      if (canAdd && next < inputs.length && this.pool?.hasRoom()) {
        queue.push(this.handOut(this.pool, inputs.slice(next, next + size)));
        next += size;
      } else if (queue[0]?.replies) {
        await this.deliver(queue[0].inputs, queue[0].replies, more === undefined);
        queue.shift();
      } else if (canAdd && next < inputs.length) {
        const left = more ? Number.POSITIVE_INFINITY : inputs.length - next;
        if (this.isAlone && left > 1 && (await this.startThreads(left))) continue;
        queue.push(this.performHere(inputs.slice(next, next + size)));
        next += size;
        if (left > 1) await hearEvents();
      } else if (canAdd && more && hasMore) {
        const piece = await more.next();
        hasMore = piece.done !== true;
        inputs = piece.value ?? [];
        next = 0;
      } else {
        await queue[0].done;
      }
    }
  }

  private performHere(inputs: Input[]): Pending {
    const start = now();
    const replies = performChunk(this.perform, { ...this.empty, inputs });
    const ms = now() - start;
    this.busyMs += ms;
    this.performed += inputs.length;
    this.msPerInput = (this.msPerInput + ms / inputs.length) / 2;
    return { inputs, replies };
  }

  private handOut(pool: Pool, inputs: Input[]): Pending {
    const pending: Pending = { inputs };
    pending.done = pool
      .run({ ...this.empty, inputs, staging: this.staging })
      .catch((error: Error): Reply[] => {
        const message = `a worker thread ended before this input was done: ${error.message}`;
        return inputs.map(() => ({ errors: [{ code: INTERNAL, message }] }));
      })
      .then((replies) => {
        pending.replies = replies;
      });
    return pending;
  }

  /** `left` counts the inputs that are yet to be begun. Returns whether it started any. */
  private async startThreads(left: number): Promise<boolean> {
    const { givenThreads, busyMs, performed } = this;
    // The pace of cold code is discounted. An archive's length is unknown, and one that has been long likely goes on.
    const pace = Math.min(this.msPerInput, busyMs / Math.max(performed, 1)) * Math.min(busyMs / WARM_UP_MS, 1);
    const archiveMs = busyMs > WARM_UP_MS ? left : 0;
    const worthwhile = Math.floor((Number.isFinite(left) ? left * pace : archiveMs) / WARM_UP_MS);
    // A run that is not yet warm itself must be far from its end to call for help.
    if (givenThreads === undefined && busyMs < WARM_UP_MS && worthwhile < 4) return false;
    if (givenThreads === undefined && worthwhile < 2) return false;
    this.isAlone = false;
    const wanted = givenThreads ?? Math.min((await import("node:os")).availableParallelism(), worthwhile);
    this.threads = Math.min(wanted, left);
    if (this.threads === 1) return false;
    const { Pool } = await import("./pool.ts");
    this.staging = this.consumer.stagingFolder();
    this.pool = new Pool(import.meta.url, this.threads - 1, this.empty);
    if (givenThreads !== undefined) await this.pool.ready;
    return true;
  }

  private async deliver(inputs: Input[], replies: Reply[], areFiles: boolean): Promise<void> {
    for (let index = 0; index < inputs.length && !this.isStopped; index++) {
      const reply = replies[index];
      if (reply === "archive") await this.processArchive(inputs[index]);
      else if (!this.consumer.take(inputs[index], reply)) this.isStopped = true;
      if (areFiles) this.consumer.advance(++this.filesDone / this.files);
    }
  }

  private async processArchive(input: Input): Promise<void> {
    let modules: AsyncGenerator<Input[]>;
    try {
      const onRead = (fraction: number): void => this.consumer.advance((this.filesDone + fraction) / this.files);
      modules = modulesOf(input, openArchive(input), onRead);
    } catch (error) {
      this.consumer.take(input, { errors: [failureOf(error)] });
      return;
    }
    await this.process([], modules);
  }
}
