/** Runs calls in a worker, one at a time, and replaces the worker when a call has to be ended. */
import workerSource from "built:worker";
import type { Answer, Call, Reply, Request } from "../../protocol.ts";

/** A call that nobody waits for any more may finish in this time, since a new worker starts cold. */
const GRACE_MS = 400;
const TIME_LIMIT_SECONDS = 120;

/** A worker from a blob is under the page's Content-Security-Policy, and needs no server to start again. */
const workerUrl = URL.createObjectURL(new Blob([workerSource], { type: "text/javascript" }));

interface Waiting {
  message: { call: Call; request: unknown };
  signal: AbortSignal;
  settle(reply: Reply): void;
}

export class Client {
  private worker = this.start();
  private readonly queue: Waiting[] = [];
  private running: Waiting | undefined;
  private timer: ReturnType<typeof setTimeout> | undefined;

  /** After an abort, the promise may never settle. */
  call<C extends Call>(call: C, request: Request<C>, signal: AbortSignal): Promise<Answer<C>> {
    return new Promise((resolve, reject) => {
      const settle = (reply: Reply): void =>
        "failure" in reply ? reject(new Error(reply.failure)) : resolve(reply.answer as Answer<C>);
      const waiting = { message: { call, request }, signal, settle };
      signal.addEventListener("abort", () => {
        if (this.running === waiting) this.endAfter(GRACE_MS, "It was stopped.");
      });
      this.queue.push(waiting);
      this.next();
    });
  }

  private start(): Worker {
    const worker = new Worker(workerUrl);
    worker.onmessage = ({ data }: MessageEvent<Reply>) => this.finish(data);
    worker.onerror = ({ message }) => {
      if (this.running) this.end(`The worker failed: ${message ?? "it did not start"}`);
    };
    return worker;
  }

  private next(): void {
    while (this.running === undefined && this.queue.length > 0) {
      const waiting = this.queue.shift() as Waiting;
      if (waiting.signal.aborted) continue;
      this.running = waiting;
      this.endAfter(TIME_LIMIT_SECONDS * 1000, `It was ended after ${TIME_LIMIT_SECONDS} seconds.`);
      this.worker.postMessage(waiting.message);
    }
  }

  private endAfter(milliseconds: number, failure: string): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.end(failure), milliseconds);
  }

  private end(failure: string): void {
    this.worker.onmessage = null;
    this.worker.terminate();
    this.worker = this.start();
    this.finish({ failure });
  }

  private finish(reply: Reply): void {
    clearTimeout(this.timer);
    this.running?.settle(reply);
    this.running = undefined;
    this.next();
  }
}

/** Long work has a worker of its own, so that it holds up no compile. */
export const compiler: Client = new Client();
export const runner: Client = new Client();
