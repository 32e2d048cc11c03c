/** Ray tracing, ray queries and hit objects. Their names are regular enough to pick the rows. */
import { Op, StorageClass } from "../spirv/enums.generated.ts";
import { opcodeName } from "../spirv/grammar.ts";
import {
  ANY,
  BOOL,
  CONSTANT_INT32,
  type Expectation,
  FLOAT32,
  INT32,
  like,
  type SignatureRow,
  UINT32,
  vectorOf,
} from "./expectations.ts";
import { onlyIn, Stage, type StageRule } from "./stages.ts";
import { Is } from "./traits.ts";

const VEC3 = vectorOf(FLOAT32, 3);

function variableIn(...storage: StorageClass[]): Expectation {
  return like(ANY, { storage });
}

/** The result of an instruction that reads a property of a query or a hit. */
function propertyType(name: string): Expectation {
  const array = (element: Expectation, count: number): Expectation => like(ANY, { shapes: Is.Array, count, element });
  if (/Is[A-Z]|FrontFace|AABBOpaque|Proceed/.test(name)) return BOOL;
  if (/ToWorld|ToObject/.test(name)) return like(ANY, { shapes: Is.Matrix, count: 4, element: VEC3 });
  if (name.includes("VertexPositions")) return array(VEC3, 3);
  if (name.includes("LSSPositions")) return array(VEC3, 2);
  if (name.includes("LSSRadii")) return array(FLOAT32, 2);
  if (/Direction|Origin|SpherePosition/.test(name)) return VEC3;
  if (name.includes("Barycentrics")) return vectorOf(FLOAT32, 2);
  if (name.includes("BufferHandle")) return vectorOf(INT32, 2);
  return /TMin|TMax|TKHR|Time|Radius|HitValue/.test(name) ? FLOAT32 : INT32;
}

const RAY = [VEC3, FLOAT32, VEC3, FLOAT32];
const STRUCTURE = like(ANY, { opcode: Op.TypeAccelerationStructureKHR });
const QUERY = like(ANY, { opcode: Op.TypeRayQueryKHR, pointer: true });
const PAYLOAD = variableIn(StorageClass.RayPayloadKHR, StorageClass.IncomingRayPayloadKHR);
const TRACE = [STRUCTURE, INT32, INT32, INT32, INT32, INT32, ...RAY];

function hitObjectRow(name: string): SignatureRow {
  const nv = name.endsWith("NV");
  const hit = like(ANY, { opcode: nv ? Op.TypeHitObjectNV : Op.TypeHitObjectEXT, pointer: true });
  const attributes = variableIn(nv ? StorageClass.HitObjectAttributeNV : StorageClass.HitObjectAttributeEXT);
  const time = name.includes("Motion") ? [FLOAT32] : [];
  const statement = (...operands: Expectation[]): SignatureRow => [[], undefined, hit, ...operands];
  if (name.includes("GetAttributes")) return statement(attributes);
  if (/Get|Is[A-Z]/.test(name)) return [[], propertyType(name), hit];
  if (name.includes("Trace")) return statement(...TRACE, ...time, PAYLOAD, INT32, INT32);
  if (name.includes("Execute")) return statement(PAYLOAD, INT32, INT32);
  if (name.includes("RecordMiss")) return statement(...(nv ? [] : [INT32]), UINT32, ...RAY, ...time);
  if (name.includes("FromQuery")) return statement(QUERY, INT32, attributes);
  if (!name.includes("RecordHit")) return statement(INT32, INT32);
  const record = name.includes("WithIndex") ? [UINT32] : [UINT32, UINT32];
  return statement(STRUCTURE, INT32, INT32, INT32, UINT32, ...record, ...RAY, ...time, attributes);
}

export function raySignature(opcode: Op): SignatureRow | undefined {
  switch (opcode) {
    case Op.TraceRayKHR:
      return [[], undefined, ...TRACE, PAYLOAD];
    case Op.ReportIntersectionKHR:
      return [[], BOOL, FLOAT32, UINT32];
    case Op.ExecuteCallableKHR:
      return [[], undefined, UINT32, variableIn(StorageClass.CallableDataKHR, StorageClass.IncomingCallableDataKHR)];
    case Op.RayQueryInitializeKHR:
      return [[], undefined, QUERY, STRUCTURE, INT32, INT32, ...RAY];
    case Op.RayQueryTerminateKHR:
    case Op.RayQueryConfirmIntersectionKHR:
    case Op.RayQueryGenerateIntersectionKHR:
      return [[], undefined, QUERY, FLOAT32];
    case Op.ConvertUToAccelerationStructureKHR:
      return [[], STRUCTURE];
    case Op.ReorderThreadWithHintNV:
    case Op.ReorderThreadWithHintEXT:
      return [[], undefined, INT32, INT32];
  }
  const name = opcodeName(opcode);
  if (name.startsWith("OpRayQuery")) return [[], propertyType(name), QUERY, CONSTANT_INT32];
  return /^Op(HitObject|Reorder)/.test(name) ? hitObjectRow(name) : undefined;
}

export function rayStages(opcode: Op): StageRule | undefined {
  if (opcode === Op.ReportIntersectionKHR) return onlyIn(Stage.Intersection);
  if (opcode === Op.IgnoreIntersectionKHR || opcode === Op.TerminateRayKHR) return onlyIn(Stage.AnyHit);
  if (opcode === Op.ExecuteCallableKHR) return onlyIn(Stage.Tracing | Stage.Callable);
  const name = opcodeName(opcode);
  if (name.includes("Reorder")) return onlyIn(Stage.RayGeneration);
  return opcode === Op.TraceRayKHR || name.startsWith("OpHitObject") ? onlyIn(Stage.Tracing) : undefined;
}
