/** Lets a run that is told to end, as by Ctrl-C, finish the files that it is writing and remove its temporary ones. */

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

let isHeld = false;
let tidy: (() => Promise<void>) | undefined;

async function end(signal: NodeJS.Signals): Promise<void> {
  // From here a second signal ends the process at once, and so does this one when it is sent again.
  for (const each of SIGNALS) process.off(each, end);
  await tidy?.();
  process.kill(process.pid, signal);
}

/** From now on a signal waits until the main thread is between two pieces of work. */
export function holdSignals(): void {
  if (!isHeld) for (const signal of SIGNALS) process.on(signal, end);
  isHeld = true;
}

export function beforeSignal(action: () => Promise<void>): void {
  tidy = action;
  holdSignals();
}
