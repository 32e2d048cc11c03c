/** The shader's side of the fault buffer: the record of the first address fault, and the set of written pages. */

import type { Builder } from "../../spirv/edit/builder.ts";
import type { Id } from "../../spirv/edit/editor.ts";
import { ExecutionModel, MemorySemantics, Op } from "../../spirv/enums.generated.ts";
import type { GuardContext } from "../context.ts";
import { byEntryPoint } from "../invocation.ts";
import {
  AddressDetail,
  AddressFault,
  FAULT_RECORD,
  FaultStage,
  FaultState,
  PAGE_LOW_BITS,
  PAGE_SET_HEADER,
  PAGE_SHIFT,
  PAGE_SLOT,
  wordOf,
} from "../layout.ts";
import type { Fault } from "../log.ts";
import type { FirstRecord } from "../notes.ts";
import { isZero } from "../origin/integers.ts";
import { widen } from "./numbers.ts";

const STAGES: Partial<Record<ExecutionModel, FaultStage>> = {
  [ExecutionModel.Vertex]: FaultStage.Vertex,
  [ExecutionModel.Fragment]: FaultStage.Fragment,
  [ExecutionModel.GLCompute]: FaultStage.Compute,
  [ExecutionModel.MeshEXT]: FaultStage.Mesh,
  [ExecutionModel.MeshNV]: FaultStage.Mesh,
  [ExecutionModel.TessellationControl]: FaultStage.TessellationControl,
  [ExecutionModel.TessellationEvaluation]: FaultStage.TessellationEvaluation,
};

const FIRST_SLOT_WORD = (FAULT_RECORD.size + PAGE_SET_HEADER.size) / 4;
const SLOT_WORDS = PAGE_SLOT.size / 4;
const SLOTS_TRIED = 32;
const GOLDEN_RATIO = 0x9e3779b1;

/** The reason of an access whose offset left the address space. It is reported as an overflow of no bytes at its root. */
export const WRAPPED = 0x10000 | AddressFault.Overflow;

function bufferOf(cx: GuardContext): Id {
  return cx.buffer("fault", { width: 1, readOnly: false });
}

/** Takes facts in the order of `AddressDetail`. Those of the translate profile have no root, and never say `WRAPPED`. */
export const ADDRESS_RECORD: FirstRecord = {
  name: "firstAddressFault",
  offer(cx, b, given, { isFirst }) {
    const fault = given.facts.length > AddressDetail.RootHigh ? unwrapped(b, given) : given;
    const { site, reason, facts } = fault;
    const { fields, size } = FAULT_RECORD;
    const rows = cx.buffer("fault", { width: 4, readOnly: false });
    const word = (index: number): Id => b.chain(b.types.u32, rows, b.word(0), b.word(0), b.word(index));
    const hasRoom = b.test(Op.UGreaterThanEqual, cx.length(b, rows), b.word(size / 16));
    b.ifThen(isFirst ? b.and(isFirst, hasRoom) : hasRoom, () => {
      const state = word(wordOf(fields.state));
      const before = cx.claim(b, state, b.word(FaultState.Writing));
      b.ifThen(b.test(Op.IEqual, before, b.word(FaultState.Empty)), () => {
        const stage = byEntryPoint(cx, b, (entry) => STAGES[entry.model] ?? FaultStage.Unknown);
        const [low, high, bytes] = facts;
        for (const [i, value] of [reason, low, high].entries()) cx.publish(b, word(wordOf(fields.reason) + i), value);
        cx.publish(b, cx.element(b, rows, b.word(1)), b.vector(bytes, stage, site, b.word(0)));
        const release = b.word(MemorySemantics.Release | MemorySemantics.UniformMemory);
        b.emit(Op.AtomicStore, state, cx.scope, release, b.word(FaultState.Ready));
      });
    });
    return fault;
  },
};

function unwrapped(b: Builder, fault: Fault): Fault {
  const hasWrapped = b.test(Op.IEqual, fault.reason, b.word(WRAPPED));
  const told = [fault.facts[AddressDetail.RootLow], fault.facts[AddressDetail.RootHigh], b.word(0)];
  return {
    ...fault,
    reason: b.select(hasWrapped, b.word(AddressFault.Overflow), fault.reason),
    facts: fault.facts.map((word, i) => (i < told.length ? b.select(hasWrapped, told[i], word) : word)),
  };
}

/** Reports a fault at once. It leaves the record to an earlier one that is only noted so far. */
export function reportAddress(cx: GuardContext, b: Builder, site: Id, reason: Id, facts: readonly Id[]): void {
  const isFirst = isZero(b, b.load(cx.notes.firstFor(ADDRESS_RECORD)));
  cx.log.report(b, ADDRESS_RECORD.offer(cx, b, { site, count: b.word(1), reason, facts }, { isFirst }));
}

/** Notes each page of a write that lands, if pages are tracked. */
export function markWritten(cx: GuardContext, b: Builder, address: Id, bytes: Id): void {
  if (!cx.options.trackPages) return;
  cx.call(b, "markWritten", 0, [address, bytes], (b, address, bytes) => {
    const one = b.types.long(1);
    const pageOf = (byte: Id): Id => b.binary(Op.ShiftRightLogical, byte, b.word(PAGE_SHIFT));
    const last = pageOf(b.binary(Op.ISub, b.binary(Op.IAdd, address, widen(b, bytes)), one));
    b.loop(
      [pageOf(address)],
      ([page]) => b.test(Op.ULessThanEqual, page, last),
      ([page]) => {
        insertPage(cx, b, page);
        return [b.binary(Op.IAdd, page, one)];
      },
    );
  });
}

/** A slot's two words are claimed one after the other, so that a full page number needs no 64-bit atomic. */
function insertPage(cx: GuardContext, b: Builder, page: Id): void {
  const buffer = bufferOf(cx);
  const words = cx.length(b, buffer);
  const part = (bits: Id): Id => b.binary(Op.IAdd, b.op(Op.UConvert, b.types.u32, bits), b.word(1));
  const low = part(b.binary(Op.BitwiseAnd, page, b.types.long(2 ** PAGE_LOW_BITS - 1)));
  const high = part(b.binary(Op.ShiftRightLogical, page, b.word(PAGE_LOW_BITS)));
  const holds = (word: Id, key: Id): Id => {
    const before = cx.claim(b, cx.element(b, buffer, word), key);
    return b.or(b.test(Op.IEqual, before, b.word(0)), b.test(Op.IEqual, before, key));
  };
  b.ifThen(b.test(Op.UGreaterThanEqual, words, b.word(FIRST_SLOT_WORD)), () => {
    const slots = b.binary(Op.UDiv, b.binary(Op.ISub, words, b.word(FIRST_SLOT_WORD)), b.word(SLOT_WORDS));
    const mixed = b.binary(
      Op.IMul,
      b.binary(Op.IAdd, low, b.binary(Op.IMul, high, b.word(GOLDEN_RATIO))),
      b.word(GOLDEN_RATIO),
    );
    const start = b.binary(Op.ShiftRightLogical, mixed, b.word(8));
    const hasSlots = b.test(Op.INotEqual, slots, b.word(0));
    const no = b.types.boolean(false);
    const [, isStored] = b.loop(
      [b.word(0), no],
      ([tried, isStored]) => b.and(hasSlots, b.not(isStored), b.test(Op.ULessThan, tried, b.word(SLOTS_TRIED))),
      ([tried]) => {
        const slot = b.binary(Op.UMod, b.binary(Op.IAdd, start, tried), slots);
        const word = b.binary(Op.IAdd, b.binary(Op.IMul, slot, b.word(SLOT_WORDS)), b.word(FIRST_SLOT_WORD));
        const fits = b.valueIf(holds(word, low), no, () => holds(b.binary(Op.IAdd, word, b.word(1)), high));
        return [b.binary(Op.IAdd, tried, b.word(1)), fits];
      },
    );
    b.ifThen(b.not(isStored), () => {
      const flag = b.word(FAULT_RECORD.size / 4 + wordOf(PAGE_SET_HEADER.fields.overflowed));
      cx.atomic(b, Op.AtomicOr, cx.element(b, buffer, flag), b.word(1));
    });
  });
}
