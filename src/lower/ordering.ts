// The memory semantics that order what comes before an operation, and what comes after it.
import { MemorySemantics } from "../spirv/enums.generated.ts";

export const RELEASES: number =
  MemorySemantics.Release | MemorySemantics.AcquireRelease | MemorySemantics.SequentiallyConsistent;
export const ACQUIRES: number =
  MemorySemantics.Acquire | MemorySemantics.AcquireRelease | MemorySemantics.SequentiallyConsistent;
