// The host's side of the guards: the tables that a guarded shader reads, and the reports from what it writes.
export { buildRangeIndex, rangeIndexBytes } from "../guard/address/range-index.ts";
export {
  DESCRIPTOR_FAULTS,
  DESCRIPTOR_MASKS,
  DESCRIPTOR_TYPES as DESCRIPTOR_TYPE_BITS,
} from "../guard/descriptor/layout.ts";
export { cHeader, type HeaderOptions } from "../guard/host/c-header.ts";
export * from "../guard/host/descriptors.ts";
export { decodeFaultRecord, decodeWrittenPages, type FaultRecord, faultBufferBytes } from "../guard/host/faults.ts";
export { type Address, type AddressRange, buildRangeTable, readRangeTable } from "../guard/host/ranges.ts";
export { decodeFaults, decodeFirstFault, type FaultReport, type ReportOptions } from "../guard/report/fault.ts";
export { formatFaults } from "../guard/report/text.ts";
