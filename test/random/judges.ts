/** The engines that share no front end with ours. They are slow to start, so they take programs in batches. */
import { hasClang } from "../msl/clang.ts";
import { runAsMetal } from "../msl/run.ts";
import { hasLavapipe, runOnLavapipe } from "../support/lavapipe.ts";
import { type Engine, fitsDriver } from "./engines.ts";

export interface Judge extends Engine {
  isInstalled: boolean;
  /** In a long run it gets one seed in so many, so that it takes about as much time as the simulators do. */
  period: number;
}

/** It takes seconds to compile a large guarded program, and many times that on a busy machine. */
const LAVAPIPE_SECONDS = 300;

export const LAVAPIPE: Judge = {
  name: "lavapipe",
  isDriver: true,
  isInstalled: hasLavapipe,
  period: 23,
  takes: fitsDriver(8),
  run: (jobs, guard) => runOnLavapipe(jobs, { guard, seconds: LAVAPIPE_SECONDS }),
};

/** Metal has no doubles, and its model has no subgroups, no wide atomics, and does not drop the stores of helpers. */
export const METAL: Judge = {
  name: "metal",
  isInstalled: hasClang,
  period: 59,
  takes: ({ capabilities, hasHelpers }) =>
    !hasHelpers && !["Float64", "GroupNonUniform", "Int64Atomics"].some((name) => capabilities.has(name)),
  run: (jobs, guard) => runAsMetal(jobs, { guard }),
};
