import { type Allocation, allocate } from "./allocate.ts";
import { Liveness } from "./liveness.ts";
import { type Edge, File, type MachineInstruction, type MachineProgram, type MachineTarget } from "./program.ts";
import { spill } from "./spill.ts";
import type { Trace } from "./trace.ts";

export interface Assignment extends Allocation {
  /** Whether the word that a Copy at this position writes to a unit is ever read. */
  isRead(unit: number, position: number): boolean;
  /** Whether a unit that passes the test may be live on the way on from a conditional edge with phis. */
  someLiveOn(edge: Edge, test: (unit: number) => boolean): boolean;
  /** Units that went to slots, from the Scalar and from the Vector file. */
  spilled: number[];
}

/** When holes keep a wide value from fitting, spilling aims this much lower each time. */
const RETREAT = 4;

/** Spills until allocation succeeds. Returns the file that is too small, if even that cannot help. */
export function assignRegisters<Inst extends MachineInstruction>(
  program: MachineProgram<Inst>,
  target: MachineTarget<Inst>,
  trace?: Trace<Inst>,
): Assignment | File {
  const spilled = [0, 0];
  const retreats = [0, 0];
  let scalarSlots = 0;
  for (;;) {
    const liveness = new Liveness(program, target, trace?.pressure);
    const { peak } = liveness;
    if (peak[File.Scalar] > target.mostLive[File.Scalar]) return File.Scalar;
    if (peak[File.Vector] > target.mostLive[File.Vector]) return File.Vector;
    scalarSlots = Math.max(scalarSlots, peak[File.ScalarSlot]);
    const limits = target.limits(scalarSlots, peak[File.VectorSlot], peak[File.Scalar]);
    let full: File = peak[File.Scalar] > limits[File.Scalar] ? File.Scalar : File.Vector;
    if (peak[full] <= limits[full]) {
      const result = allocate(program, target, liveness, limits);
      if (typeof result === "number") {
        full = result;
        retreats[full] += RETREAT;
      } else if (result.counts[File.ScalarSlot] > scalarSlots) {
        // Slots take registers of their own, so holes among them can lower the limits.
        scalarSlots = result.counts[File.ScalarSlot];
        continue;
      } else {
        return {
          registers: result.registers,
          counts: result.counts,
          spilled,
          isRead: (unit, position) => !liveness.diesAt(unit, position),
          someLiveOn: (edge, test) => liveness.someLiveOn(edge, test),
        };
      }
    }
    let units = -1;
    for (; units < 0 && retreats[full] <= limits[full]; retreats[full] += units < 0 ? RETREAT : 0) {
      units = spill(program, target, liveness, full, limits[full] - retreats[full]);
    }
    if (units < 0) return full;
    spilled[full] += units;
  }
}
