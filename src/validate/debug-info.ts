/** The operands of NonSemantic.Shader.DebugInfo, and of OpenCL.DebugInfo.100, which has literals for its numbers. */
import { ShaderDebugInfo as Debug, Op } from "../spirv/enums.generated.ts";
import { extendedInstructionName } from "../spirv/grammar.ts";
import { span, type Validation } from "./context.ts";
import { Is } from "./traits.ts";

interface Kind {
  readonly what: string;
  readonly accepts: (v: Validation, id: number) => boolean;
}

function opcodes(what: string, ...accepted: Op[]): Kind {
  return { what, accepts: (v, id) => accepted.includes(v.op(id)) };
}

function debug(what: string, ...accepted: Debug[]): Kind {
  const accepts = (v: Validation, id: number): boolean =>
    (v.op(id) === Op.ExtInst || v.op(id) === Op.ExtInstWithForwardRefsKHR) &&
    v.field(id, 3) === v.word(3) &&
    accepted.includes(v.field(id, 4));
  return { what, accepts };
}

function either(a: Kind, b: Kind): Kind {
  return { what: `${a.what} or ${b.what}`, accepts: (v, id) => a.accepts(v, id) || b.accepts(v, id) };
}

function isUnsigned(v: Validation, id: number): boolean {
  return v.isInt32(v.types[id]) && (v.is[v.types[id]] & Is.Unsigned) !== 0;
}

const ANYTHING: Kind = { what: "anything", accepts: () => true };
const SOURCE = debug("a DebugSource", Debug.DebugSource);

/** By instruction: what each operand must be. Where operands repeat, the last kind holds for the rest. */
function operandKinds(literals: boolean): Map<Debug, readonly Kind[]> {
  const any = ANYTHING;
  const unsigned: Kind = {
    what: "a 32-bit unsigned OpConstant",
    accepts: (v, id) => v.op(id) === Op.Constant && isUnsigned(v, id),
  };
  const number = literals ? any : unsigned;
  const text = opcodes("an OpString", Op.String);
  const basic = debug("a DebugTypeBasic", Debug.DebugTypeBasic);
  const type = debug(
    "a debug type",
    ...span(Debug.DebugTypeBasic, Debug.DebugTypeTemplateTemplateParameter),
    ...span(Debug.DebugTypeMatrix, Debug.DebugTypeCooperativeMatrixKHR),
  );
  const scope = debug(
    "a lexical scope",
    Debug.DebugCompilationUnit,
    Debug.DebugFunction,
    Debug.DebugLexicalBlock,
    Debug.DebugTypeComposite,
  );
  const inlined = debug("a DebugInlinedAt", Debug.DebugInlinedAt);
  const local = debug("a DebugLocalVariable", Debug.DebugLocalVariable);
  const expression = debug("a DebugExpression", Debug.DebugExpression);
  const functionType = debug("a DebugTypeFunction", Debug.DebugTypeFunction);
  const described = debug("a DebugFunction", Debug.DebugFunction);
  const none = debug("DebugInfoNone", Debug.DebugInfoNone);
  const constant: Kind = { what: "a constant", accepts: (v, id) => v.isConstant(id) };
  const specializable: Kind = {
    what: "a 32-bit unsigned constant",
    accepts: (v, id) => v.isConstant(id) && isUnsigned(v, id),
  };
  const size = either(constant, none);
  const count = either(size, debug("a debug variable", Debug.DebugGlobalVariable, Debug.DebugLocalVariable));
  const member = debug(
    "a member, a function or a base",
    Debug.DebugTypeMember,
    Debug.DebugFunction,
    Debug.DebugFunctionDeclaration,
    Debug.DebugTypeInheritance,
  );
  const variable = opcodes("a variable", Op.Variable, Op.UntypedVariableKHR, Op.FunctionParameter);
  const declaration = literals ? any : debug("a DebugFunctionDeclaration", Debug.DebugFunctionDeclaration);
  const parameter = debug(
    "a template parameter",
    Debug.DebugTypeTemplateParameter,
    Debug.DebugTypeTemplateTemplateParameter,
  );
  const index = either({ what: "an integer", accepts: (v, id) => v.fits(v.types[id], Is.Scalar, Is.Int) }, count);
  const place = [SOURCE, number, number];
  return new Map([
    [Debug.DebugCompilationUnit, [number, number, SOURCE, number]],
    [Debug.DebugSource, [text, text]],
    [Debug.DebugSourceContinued, [text]],
    [Debug.DebugTypeBasic, [text, size, number]],
    [Debug.DebugTypePointer, [either(type, none), number]],
    [Debug.DebugTypeQualifier, [type, number]],
    [Debug.DebugTypeVector, [basic, number]],
    [Debug.DebugTypeMatrix, [debug("a DebugTypeVector", Debug.DebugTypeVector), number, any]],
    [Debug.DebugTypeVectorIdEXT, [basic, constant]],
    [Debug.DebugTypeCooperativeMatrixKHR, [basic, specializable, specializable, specializable, specializable]],
    [Debug.DebugTypeArray, [type, count]],
    [Debug.DebugTypedef, [text, type, ...place, scope]],
    [Debug.DebugTypeFunction, [number, either(type, either(none, opcodes("void", Op.TypeVoid))), either(type, none)]],
    [Debug.DebugTypeEnum, [text, either(type, none), ...place, scope, size, number, any]],
    [Debug.DebugTypeComposite, [text, number, ...place, scope, text, size, number, literals ? any : member]],
    [Debug.DebugTypeMember, [text, type, ...place, number, number, number, any]],
    [
      Debug.DebugTypeTemplate,
      [debug("a composite or a function", Debug.DebugTypeComposite, Debug.DebugFunction), parameter],
    ],
    [Debug.DebugTypeTemplateParameter, [text, any, any, ...place]],
    [Debug.DebugFunction, [text, functionType, ...place, scope, text, number, number, declaration]],
    [Debug.DebugFunctionDeclaration, [text, functionType, ...place, scope, text, number]],
    [Debug.DebugFunctionDefinition, [described, opcodes("an OpFunction", Op.Function)]],
    [Debug.DebugLexicalBlock, [...place, scope, text]],
    [Debug.DebugScope, [scope, inlined]],
    [Debug.DebugInlinedAt, [number, scope, inlined]],
    [Debug.DebugLocalVariable, [text, type, ...place, scope, number, number]],
    [
      Debug.DebugGlobalVariable,
      [
        text,
        type,
        ...place,
        scope,
        text,
        either(variable, either(size, expression)),
        any,
        debug("a DebugTypeMember", Debug.DebugTypeMember),
      ],
    ],
    [Debug.DebugDeclare, [local, variable, expression, index]],
    [Debug.DebugValue, [local, any, expression, index]],
    [Debug.DebugExpression, [debug("a DebugOperation", Debug.DebugOperation)]],
    [Debug.DebugOperation, [number]],
    [Debug.DebugLine, [...place, number, number]],
    [Debug.DebugEntryPoint, [described, debug("a DebugCompilationUnit", Debug.DebugCompilationUnit), text, text]],
  ]);
}

const LF = 0x0a;
const CR = 0x0d;

const tables: Map<Debug, readonly Kind[]>[] = [];

/** Adds the lines of an OpString to the last source's. Lengths are in bytes. */
function addText(v: Validation, text: number): void {
  const lines = v.sourceLines.get(v.lastSource) ?? [0];
  v.sourceLines.set(v.lastSource, lines);
  const bytes = new Uint8Array(
    v.words.buffer,
    v.words.byteOffset + (v.definitions[text] + 2) * 4,
    (v.lengthOf(text) - 2) * 4,
  );
  for (let i = 0; i < bytes.length && bytes[i] !== 0; i++) {
    if (bytes[i] === CR && bytes[i + 1] === LF) continue;
    if (bytes[i] === LF || bytes[i] === CR) lines.push(0);
    else lines[lines.length - 1]++;
  }
}

/** `index` is the word of the source, which the line and column follow. */
function checkPlace(v: Validation, index: number, literals: boolean): void {
  const numberAt = (offset: number): number =>
    literals ? v.word(index + offset) : v.constantValue(v.word(index + offset));
  const isRange = v.word(4) === Debug.DebugLine;
  const line = numberAt(isRange ? 2 : 1);
  const column = numberAt(isRange ? 4 : 2);
  if (isRange)
    v.need(line > numberAt(1) || (line === numberAt(1) && column >= numberAt(3)), "the range ends before it starts");
  const lines = v.sourceLines.get(v.word(index));
  // An empty text stands for one that was left out.
  if (lines === undefined || (lines.length === 1 && lines[0] === 0)) return;
  if (isRange) v.need(numberAt(1) !== 0, "lines are counted from 1");
  const count = lines.length > 1 && lines[lines.length - 1] === 0 ? lines.length - 1 : lines.length;
  if (line > count) v.reject(`the source text ends at line ${count}, before line ${line}`);
  if (line > 0 && column > lines[line - 1] + 1)
    v.reject(`column ${column} is past the end of line ${line} in the source text`);
}

export function checkDebugInfo(v: Validation, literals: boolean): void {
  const instruction: Debug = v.word(4);
  v.need(v.op(v.word(1)) === Op.TypeVoid, "the result type must be void");
  tables[Number(literals)] ??= operandKinds(literals);
  const kinds = tables[Number(literals)].get(instruction);
  if (kinds === undefined) return;
  // A later version of the set may add operands, of kinds that are not known here.
  const repeats =
    (instruction >= Debug.DebugTypeBasic && instruction <= Debug.DebugTypeTemplate) ||
    instruction === Debug.DebugExpression ||
    instruction === Debug.DebugDeclare ||
    instruction === Debug.DebugValue;
  for (let i = 0; 5 + i < v.length && (repeats || i < kinds.length); i++) {
    const kind = kinds[Math.min(i, kinds.length - 1)];
    if (!kind.accepts(v, v.word(5 + i)))
      v.reject(
        `operand ${i + 1} of ${extendedInstructionName(v.sets.get(v.word(3)) ?? "", instruction)}, ${v.name(v.word(5 + i))}, must be ${kind.what}`,
      );
  }
  if (instruction === Debug.DebugTypeVector || instruction === Debug.DebugTypeMatrix) {
    const count = literals ? v.word(6) : v.constantValue(v.word(6));
    v.need(count !== 0 && count <= 4, "the count must be from 1 to 4");
  } else if (instruction === Debug.DebugSource) {
    v.lastSource = v.word(2);
    if (v.length > 6) addText(v, v.word(6));
  } else if (instruction === Debug.DebugSourceContinued) addText(v, v.word(5));
  else if (instruction === Debug.DebugFunctionDefinition) {
    v.need(
      v.definitions[v.word(6)] === v.function?.at && v.block === v.function.firstBlock,
      "this must be in the first block of the function that it names",
    );
  } else if (instruction !== Debug.DebugCompilationUnit && kinds.includes(SOURCE))
    checkPlace(v, 5 + kinds.indexOf(SOURCE), literals);
}
