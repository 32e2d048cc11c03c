// Control flow on EXEC. Wherever code runs, some lane is active: a step that may switch off the last one is followed
// by a skip to the next label where lanes wait. So scalar code never runs on behalf of nobody.
import { NONE, type Value } from "../../ir/code.ts";
import { type LabelFacts, Spread } from "../../lane/divergence.ts";
import { Branch, edgeOf, LaneOp, Type } from "../../lane/ops.ts";
import { ABSENT, File, type MachineLabel, type Operand, Pseudo, unitOf } from "../../machine/program.ts";
import { emptyExportTarget, lastPixelExport } from "../interface/exports.ts";
import { Mnemonic as M } from "../isa/mnemonic.ts";
import { Reg } from "../isa/registers.ts";
import { EdgeFlag } from "../machine.ts";
import { activeLanesWhere, boolAsWord, type Mask, maskOf, setScc } from "./conditions.ts";
import { emitEdge, emitLabel, fallInto } from "./edges.ts";
import { type Join, JoinKind, type Joins, planJoins } from "./joins.ts";
import type { Selection } from "./selection.ts";

/** A value that leaves its loop, and the VGPRs that stand for it afterwards. */
interface Escape {
  value: Value;
  words: Operand[];
}

export class ControlFlow {
  private readonly joins: Joins;
  private readonly labels = new Map<LabelFacts, MachineLabel>();
  /** For each open loop that lanes leave at different times. */
  private readonly escapes: Escape[][] = [];
  private fallsThrough = true;
  /** Whether the wave can come to the discard epilogue with lanes still active. */
  private endsWithLanes = false;

  constructor(private readonly s: Selection) {
    this.joins = planJoins(s.shader, s.divergence);
  }

  select(inst: Value, op: LaneOp): void {
    const { code, divergence } = this.s;
    const target = divergence.targetOf(inst);
    if (target) this.branch(inst, target);
    else if (op === LaneOp.Demote) this.demote(inst);
    else if (op === LaneOp.Label) this.bind(divergence.labels[code.immediate(inst)]);
    else if (op === LaneOp.Loop) this.enterLoop(divergence.labels[code.immediate(inst)]);
    else this.repeatLoop(divergence.labels[code.immediate(inst)]);
  }

  /** Gives each lane its own copy of a value, as of the round in which it leaves the loop. */
  noteEscape(value: Value): void {
    const { s } = this;
    const isBool = s.code.type(value) === Type.Bool;
    const words = isBool ? [boolAsWord(s, value, File.Vector)] : s.words(value);
    this.escapes[this.escapes.length - 1].push({ value, words: words.map((word) => s.toVector(word)) });
  }

  /** Ends whole quad mode for good. */
  dropHelpers(): void {
    const { s } = this;
    if (s.entry.realLanes === ABSENT) return;
    s.emitOnMasks(M.s_and_b64, Reg.Exec, Reg.Exec, s.entry.realLanes);
    s.entry.realLanes = ABSENT;
    if (s.divergence.end.waiting || s.divergence.end.reachedDirectly) this.skip(s.divergence.end, false);
  }

  finish(): void {
    const { s } = this;
    if (s.entry.idleEnd) fallInto(s, s.entry.idleEnd);
    s.emit(M.s_endpgm);
    s.emit(Pseudo.End);
    const end = this.labels.get(s.divergence.end);
    if (!end) return;
    // Even a wave with no lane left must export.
    emitLabel(s, end);
    if (this.endsWithLanes) s.emitOnMasks(M.s_mov_b64, Reg.Exec, Reg.Zero);
    const empty = s.emit(M.exp);
    empty.imm = emptyExportTarget(s.chip);
    empty.modifiers = lastPixelExport(s.chip);
    s.emit(M.s_endpgm);
    s.emit(Pseudo.End);
  }

  private labelOf(facts: LabelFacts): MachineLabel {
    const { s } = this;
    let label = this.labels.get(facts);
    if (!label) {
      label = s.program.newLabel();
      for (const phi of facts.phis) label.phis.push(s.program.newRun(this.fileOf(phi), 1));
      this.labels.set(facts, label);
    }
    return label;
  }

  private fileOf(phi: Value): File {
    return this.s.divergence.spreadOf(phi) === Spread.Scalar ? File.Scalar : File.Vector;
  }

  private phiSources(target: LabelFacts, edge: number): Operand[] {
    const { s } = this;
    return target.phis.map((phi) => {
      const value = s.code.operand(phi, edge);
      return s.code.type(phi) === Type.Bool ? boolAsWord(s, value, this.fileOf(phi)) : s.operand(value);
    });
  }

  private definePhis(facts: LabelFacts): void {
    const { s } = this;
    const label = this.labelOf(facts);
    emitLabel(s, label);
    facts.phis.forEach((phi, n) => {
      if (s.code.type(phi) === Type.Bool) s.boolWords.set(phi, label.phis[n]);
      else s.define(phi, label.phis[n]);
    });
    this.fallsThrough = true;
  }

  /**
   * Sets up the masks of the regions that start here, other than that of `own`.
   * With `deferSave`, returns the run that should get EXEC, for the caller to fill as it changes EXEC.
   */
  private startRegions(row: Value, own: Join | undefined, deferSave: boolean): Operand {
    const { s } = this;
    let saved = ABSENT;
    for (const join of this.joins.startingAt.get(row) ?? []) {
      s.openRegions++;
      if (join.kind !== JoinKind.Gather) {
        if (saved === ABSENT) saved = deferSave ? s.newMask() : s.onMasks(M.s_mov_b64, Reg.Exec);
        join.mask = saved;
      } else if (join !== own) {
        join.mask = s.onMasks(M.s_mov_b64, Reg.Zero);
      }
    }
    return saved;
  }

  private branch(inst: Value, target: LabelFacts): void {
    const { s } = this;
    const flags = s.code.flags(inst);
    const condition = s.divergence.conditionOf(inst);
    const when = !(flags & Branch.Negated);
    const sources = this.phiSources(target, edgeOf(flags));
    const label = this.labelOf(target);
    if (condition === NONE) this.fallsThrough = false;
    if (s.divergence.isMasked(inst)) {
      if (condition === NONE) this.leaveAll(inst, target, sources);
      else this.leaveSome(inst, target, sources, condition, when);
      return;
    }
    this.startRegions(inst, undefined, false);
    this.endsWithLanes ||= target === s.divergence.end;
    const test = condition === NONE ? M.s_branch : setScc(s, condition) === when ? M.s_cbranch_scc1 : M.s_cbranch_scc0;
    emitEdge(s, label, label, test, sources);
  }

  /** All active lanes go to wait at `target`, and the wave goes to where others wait. */
  private leaveAll(inst: Value, target: LabelFacts, sources: Operand[]): void {
    const { s } = this;
    this.startRegions(inst, undefined, false);
    const join = this.joins.at.get(target.id);
    if (join?.kind === JoinKind.Gather) s.emitOnMasks(M.s_or_b64, join.mask, join.mask, Reg.Exec);
    const next = s.divergence.resumeAfter(inst) as LabelFacts;
    const edge = emitEdge(s, this.labelOf(target), this.labelOf(next), M.s_branch, sources);
    if (this.joins.at.get(next.id)?.kind === JoinKind.Gather && next.reachedDirectly) edge.mask = EdgeFlag.ClearsExec;
  }

  private leaveSome(inst: Value, target: LabelFacts, sources: Operand[], condition: Value, when: boolean): void {
    const { s } = this;
    const join = this.joins.at.get(target.id);
    const gather = join?.kind === JoinKind.Gather ? join : undefined;
    const saved = this.startRegions(inst, gather, true);
    const wantsStaying = !gather || gather.mask === ABSENT;
    const lanes = maskOf(s, condition, wantsStaying === when);
    const stays = lanes.inverted === when;
    // Should the phis' copies harm the lanes that stay, they run under a mask of their own, with EXEC kept here.
    const spare = sources.length > 0 ? s.copy(File.Scalar, new Array(s.chip.maskWords).fill(ABSENT)) : ABSENT;
    if (spare !== ABSENT) s.program.pinned.add(unitOf(spare));
    const edge = emitEdge(s, this.labelOf(target), undefined, ABSENT, sources);
    edge.src0 = spare === ABSENT ? ABSENT : lanes.mask;
    edge.src1 = spare;
    edge.mask = stays ? EdgeFlag.MaskStays : 0;

    if (gather) this.gatherLanes(gather, lanes, stays);
    if (saved !== ABSENT && stays) {
      s.emitOnMasks(M.s_and_saveexec_b64, saved, lanes.mask);
    } else {
      if (saved !== ABSENT) s.emitOnMasks(M.s_mov_b64, saved, Reg.Exec);
      s.emitOnMasks(stays ? M.s_and_b64 : M.s_andn2_b64, Reg.Exec, Reg.Exec, lanes.mask);
    }
    this.skip(s.divergence.resumeAfter(inst), true);
  }

  private gatherLanes(join: Join, { mask, exact }: Mask, stays: boolean): void {
    const { s } = this;
    const isFirst = join.mask === ABSENT;
    const leaving = exact && !stays && !isFirst ? mask : s.onMasks(stays ? M.s_andn2_b64 : M.s_and_b64, Reg.Exec, mask);
    if (isFirst) join.mask = leaving;
    else s.emitOnMasks(M.s_or_b64, join.mask, join.mask, leaving);
  }

  private skip(to: LabelFacts | undefined, isOptional: boolean): void {
    if (!to) return;
    const edge = emitEdge(this.s, undefined, this.labelOf(to), M.s_cbranch_execz);
    if (isOptional) edge.mask = EdgeFlag.OptionalSkip;
  }

  /** The lanes go on as helpers. The wave ends once it has only helpers. */
  private demote(inst: Value): void {
    const { s } = this;
    const { realLanes } = s.entry;
    const demoted = activeLanesWhere(s, s.code.operand(inst, 0), !(s.code.flags(inst) & Branch.Negated));
    s.emitOnMasks(M.s_andn2_b64, realLanes, realLanes, demoted);
    emitEdge(s, undefined, this.labelOf(s.divergence.end), M.s_cbranch_scc0);
    this.endsWithLanes = true;
  }

  private bind(facts: LabelFacts): void {
    const { s } = this;
    const label = this.labelOf(facts);
    if (this.fallsThrough) emitEdge(s, label, label, M.s_branch);
    this.definePhis(facts);
    const join = this.joins.at.get(facts.id);
    if (!join) return;
    s.openRegions--;
    if (join.kind === JoinKind.Else) s.emitOnMasks(M.s_andn2_b64, Reg.Exec, join.mask, Reg.Exec);
    else if (join.kind === JoinKind.Gather && facts.reachedDirectly)
      s.emitOnMasks(M.s_or_b64, Reg.Exec, Reg.Exec, join.mask);
    else s.emitOnMasks(M.s_mov_b64, Reg.Exec, join.mask);
    if (join.kind !== JoinKind.Restore) this.skip(s.divergence.resumeAfter(facts.row), join.kind === JoinKind.Else);
  }

  private enterLoop(loop: LabelFacts): void {
    const sources = this.phiSources(loop, 0);
    const label = this.labelOf(loop);
    this.startRegions(loop.row, undefined, false);
    emitEdge(this.s, label, label, M.s_branch, sources);
    this.definePhis(loop);
    if (loop.splitsLanes) this.escapes.push([]);
  }

  private repeatLoop(loop: LabelFacts): void {
    const { s } = this;
    const label = this.labelOf(loop);
    emitEdge(s, label, label, M.s_branch, this.phiSources(loop, 1));
    this.fallsThrough = false;
    for (const { value, words } of (loop.splitsLanes && this.escapes.pop()) || []) {
      const type = s.code.type(value);
      if (type === Type.Bool) s.boolWords.set(value, words[0]);
      else if (type !== Type.Word) s.scatter(value, words);
      s.seal(value, type === Type.Word ? words[0] : ABSENT);
    }
  }
}
