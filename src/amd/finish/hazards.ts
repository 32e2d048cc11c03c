/** The most wait states that anything could need after the instruction. */
function worstCase({ mnemonic, dst }: Instruction): number {
  const unit = unitOf(mnemonic);
  if (unit === Unit.Interpolator) return 1;
  // No instruction that we emit takes VCC or EXEC as an address, a descriptor or a lane number.
  if (dst < 0 || dst >= Reg.Vcc) return 0;
  return unit === Unit.VectorAlu ? 5 : unit === Unit.ScalarAlu ? 4 : 0;
}

function shortfall(earlier: readonly Earlier[], reader: Instruction): number {
  let most = 0;
  for (const { inst, distance } of earlier) most = Math.max(most, distanceNeeded(inst, reader) - distance);
  return most;
}

/** The same instructions some wait states later, less those that can no longer matter. */
function aged(earlier: readonly Earlier[], states: number): Earlier[] {
  const live = earlier.filter(({ inst, distance }) => worstCase(inst) > distance + states);
  return live.map(({ inst, distance }) => ({ inst, distance: distance + states }));
}

export function insertWaitStates(instructions: readonly Instruction[]): Instruction[] {
  const inserter = new WaitStateInserter();
  for (let i = 0; i < instructions.length; i++) inserter.add(instructions[i]);
  return inserter.output;
}

class WaitStateInserter {
  readonly output: Instruction[] = [];
  /** By label: what may have run just before the branches to it. */
  private readonly arriving = new Map<number, Earlier[]>();
  private readonly labelPlaces = new Map<number, number>();

  add(inst: Instruction): void {
    let states = 0;
    if (isLabel(inst)) this.labelPlaces.set(inst.imm, this.output.length);
    else if (isBranch(inst)) states = this.branchTo(inst.imm, aged(this.recent(), 1));
    else if (isSensitive(inst)) states = shortfall(this.recent(), inst);
    if (states > 0) {
      const nop = newInstruction(M.s_nop);
      nop.imm = states - 1;
      this.output.push(nop);
    }
    this.output.push(inst);
  }

  /** What may have run in the last few wait states, along any path to the end of the output. */
  private recent(): Earlier[] {
    const found: Earlier[] = [];
    for (let n = this.output.length - 1, distance = 0; n >= 0 && distance < LONGEST; n--) {
      const inst = this.output[n];
      if (isLabel(inst)) {
        for (const other of aged(this.arriving.get(inst.imm) ?? [], distance)) found.push(other);
        continue;
      }
      if (inst.mnemonic === M.s_branch || inst.mnemonic === M.s_endpgm) break;
      if (worstCase(inst) > distance) found.push({ inst, distance });
      distance += statesOf(inst);
    }
    return found;
  }

  /** Code that is yet to come learns of `earlier`. Code that is already out cannot, so this returns what it lacks. */
  private branchTo(label: number, earlier: readonly Earlier[]): number {
    if (earlier.length === 0) return 0;
    const place = this.labelPlaces.get(label);
    if (place === undefined) {
      const known = this.arriving.get(label);
      if (known) known.push(...earlier);
      else this.arriving.set(label, [...earlier]);
      return 0;
    }
    let most = 0;
    for (let n = place, left = earlier; left.length > 0 && n < this.output.length; n++) {
      const inst = this.output[n];
      if (isLabel(inst)) continue;
      if (isSensitive(inst)) most = Math.max(most, shortfall(left, inst));
      left = aged(left, statesOf(inst));
      if (isBranch(inst)) most = Math.max(most, this.branchTo(inst.imm, left));
      if (inst.mnemonic === M.s_branch) break;
    }
    return most;
  }
}
