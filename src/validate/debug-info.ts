/** The operands of NonSemantic.Shader.DebugInfo. */
import { ShaderDebugInfo as Debug, Op } from "../spirv/enums.generated.ts";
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

/** By instruction: what each operand must be. */
function operandKinds(): Map<Debug, readonly Kind[]> {
  const any: Kind = { what: "anything", accepts: () => true };
  const number: Kind = {
    what: "a 32-bit unsigned OpConstant",
    accepts: (v, id) => v.op(id) === Op.Constant && v.isInt32(v.types[id]) && (v.is[v.types[id]] & Is.Unsigned) !== 0,
  };
  const text = opcodes("an OpString", Op.String);
  const source = debug("a DebugSource", Debug.DebugSource);
  const basic = debug("a DebugTypeBasic", Debug.DebugTypeBasic);
  const type = debug(
    "a debug type",
    ...span(Debug.DebugTypeBasic, Debug.DebugTypeTemplateTemplateParameter),
    Debug.DebugTypeMatrix,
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
  const none = debug("DebugInfoNone", Debug.DebugInfoNone);
  const place = [source, number, number];
  return new Map([
    [Debug.DebugCompilationUnit, [number, number, source, number]],
    [Debug.DebugSource, [text, text]],
    [Debug.DebugSourceContinued, [text]],
    [Debug.DebugTypeBasic, [text, any, number]],
    [Debug.DebugTypePointer, [either(type, none), number, number]],
    [Debug.DebugTypeQualifier, [type, number]],
    [Debug.DebugTypeVector, [basic, number]],
    [Debug.DebugTypeMatrix, [debug("a DebugTypeVector", Debug.DebugTypeVector), number]],
    [Debug.DebugTypeArray, [type]],
    [Debug.DebugTypedef, [text, type, ...place, scope]],
    [Debug.DebugTypeFunction, [number, either(type, opcodes("void", Op.TypeVoid))]],
    [Debug.DebugTypeEnum, [text, either(type, none), ...place, scope, any, number]],
    [
      Debug.DebugTypeComposite,
      [text, number, ...place, scope, text, either(opcodes("an OpConstant", Op.Constant), none), number],
    ],
    [Debug.DebugTypeMember, [text, type, ...place, number, number, number]],
    [Debug.DebugFunction, [text, functionType, ...place, scope, text, number, number]],
    [Debug.DebugFunctionDeclaration, [text, functionType, ...place, scope, text, number]],
    [
      Debug.DebugFunctionDefinition,
      [debug("a DebugFunction", Debug.DebugFunction), opcodes("an OpFunction", Op.Function)],
    ],
    [Debug.DebugLexicalBlock, [...place, scope, text]],
    [Debug.DebugScope, [scope, inlined]],
    [Debug.DebugInlinedAt, [number, scope, inlined]],
    [Debug.DebugLocalVariable, [text, type, ...place, scope, number, number]],
    [Debug.DebugGlobalVariable, [text, type, ...place, scope, text, any, number]],
    [
      Debug.DebugDeclare,
      [
        local,
        opcodes("a variable or a parameter", Op.Variable, Op.UntypedVariableKHR, Op.FunctionParameter),
        expression,
      ],
    ],
    [Debug.DebugValue, [local, any, expression]],
    [Debug.DebugLine, [source, number, number, number, number]],
    [
      Debug.DebugEntryPoint,
      [
        debug("a DebugFunction", Debug.DebugFunction),
        debug("a DebugCompilationUnit", Debug.DebugCompilationUnit),
        text,
        text,
      ],
    ],
  ]);
}

let table: Map<Debug, readonly Kind[]> | undefined;

export function checkDebugInfo(v: Validation): void {
  table ??= operandKinds();
  const kinds = table.get(v.word(4));
  if (kinds === undefined) return;
  for (let i = 0; i < kinds.length && 5 + i < v.length; i++) {
    if (!kinds[i].accepts(v, v.word(5 + i)))
      v.reject(`operand ${i + 1}, ${v.name(v.word(5 + i))}, must be ${kinds[i].what}`);
  }
  if (v.word(4) === Debug.DebugLine) {
    const [firstLine, lastLine, firstColumn, lastColumn] = [6, 7, 8, 9].map((index) => v.constantValue(v.word(index)));
    v.need(
      lastLine > firstLine || (lastLine === firstLine && lastColumn >= firstColumn),
      "the range ends before it starts",
    );
  }
}
