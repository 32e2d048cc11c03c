import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Answer, Call, Request } from "../../protocol.ts";
import type { Client } from "./client.ts";

export interface CallState<Result> {
  /** While busy, that of an earlier request of the same scope. */
  answer: Result | undefined;
  failure: string | undefined;
  busy: boolean;
  stop(): void;
  retry(): void;
}

interface Options {
  /** Answers are forgotten when it changes. */
  scope: unknown;
  /** Milliseconds for which the request must stay the same, as while someone types. */
  delay?: number;
}

/** Makes the call whenever `request` is another object, and gives up the call before it. */
export function useCall<C extends Call>(
  client: Client,
  call: C,
  request: Request<C> | undefined,
  { scope, delay = 0 }: Options,
): CallState<Answer<C>> {
  type Outcome = { answer?: Answer<C>; failure?: string };
  const [attempt, setAttempt] = useState(0);
  const [settled, setSettled] = useState<Outcome & { request: unknown; scope: unknown; attempt: number }>();
  const controller = useRef<AbortController | undefined>(undefined);
  const settle = (outcome: Outcome): void => setSettled({ ...outcome, request, scope, attempt });

  useLayoutEffect(() => {
    if (request === undefined) return undefined;
    controller.current = new AbortController();
    const { signal } = controller.current;
    const start = async (): Promise<void> => {
      const outcome = await client.call(call, request, signal).then(
        (answer) => ({ answer }),
        (error: Error) => ({ failure: error.message }),
      );
      if (!signal.aborted) settle(outcome);
    };
    if (delay > 0) setTimeout(start, delay);
    else start();
    return () => controller.current?.abort();
  }, [request, attempt]);

  const known = request !== undefined && settled?.scope === scope ? settled : undefined;
  const busy = request !== undefined && (known?.request !== request || known.attempt !== attempt);
  return {
    answer: known?.answer,
    failure: busy ? undefined : known?.failure,
    busy,
    stop() {
      controller.current?.abort();
      settle({ failure: "It was stopped." });
    },
    retry: () => setAttempt(attempt + 1),
  };
}
