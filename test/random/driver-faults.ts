/** The faults of drivers that random programs have met. docs/testing.md has a row for each. */
import type { Job } from "../../src/job/job.ts";
import { type Kernel, kernel, times } from "../lower/kernel.ts";
import * as detours from "./detours.ts";

export interface DriverFault {
  name: string;
  /** A small job that the driver gets wrong. */
  reproducer(): Job;
  /** What the specification says that invocation `x` stores. */
  right(x: number): number;
  detour: detours.Detour;
  /** On a driver that has such a fault, every program goes round it from the start. */
  losesDevice?: boolean;
}

/** The buffer starts with `%u`, `%v` and `%w`. From here on, each of 64 invocations stores its `%result`. */
export const FIRST_RESULT = 4;

function reproducer(inputs: number[], parts: Kernel, more: Partial<Job> = {}): Job {
  const imports = `${parts.imports ?? ""} %glsl = OpExtInstImport "GLSL.std.450"`;
  const body = `%second = OpAccessChain %WordPointer %io %c0 %c1 %v = OpLoad %uint %second
    %third = OpAccessChain %WordPointer %io %c0 %c2 %w = OpLoad %uint %third
    ${parts.body}
    %slot = OpIAdd %uint %x %c${FIRST_RESULT} %own = OpAccessChain %WordPointer %io %c0 %slot OpStore %own %result`;
  const u32 = Array.from({ length: FIRST_RESULT + 64 }, (_, i) => inputs[i] ?? 0);
  const buffers = { io: { set: 0, binding: 0, u32 }, ...more.buffers };
  return { ...more, shader: kernel({ ...parts, imports, body }), buffers };
}

const MINUS_ONE = 0xffffffff;
const PATTERN = 0x12345677;
/** `uniform-field` shows only beside a certain amount of arithmetic that all invocations share. */
const [TERMS, SQUARED] = [24, 12];
const addend = (term: number): number => term && 59 + 7 * term;

export const DRIVER_FAULTS: readonly DriverFault[] = [
  {
    name: "sign-range",
    reproducer: () =>
      reproducer([MINUS_ONE], { body: "%sign = OpExtInst %uint %glsl SSign %u %result = OpUMod %uint %sign %c7" }),
    right: () => MINUS_ONE % 7,
    detour: detours.signByShifts,
  },
  {
    name: "converted-top-bit",
    reproducer: () =>
      reproducer([6], {
        globals: "%float = OpTypeFloat 32",
        body: `%low = OpBitwiseAnd %uint %u %c15 %small = OpISub %uint %low %c7 %real = OpConvertSToF %float %small
          %whole = OpConvertFToS %uint %real %result = OpExtInst %uint %glsl FindSMsb %whole`,
      }),
    right: () => MINUS_ONE,
    detour: detours.signedTopBitAsUnsigned,
  },
  {
    name: "non-uniform-length",
    reproducer: () =>
      reproducer(
        [],
        {
          imports: `OpCapability ShaderNonUniform OpCapability StorageBufferArrayNonUniformIndexing
            OpExtension "SPV_EXT_descriptor_indexing"`,
          annotations: `OpDecorate %banks DescriptorSet 0 OpDecorate %banks Binding 1
            OpDecorate %which NonUniform OpDecorate %bank NonUniform`,
          globals: `%Banks = OpTypeArray %Buffer %c2 %BanksPointer = OpTypePointer StorageBuffer %Banks
            %banks = OpVariable %BanksPointer StorageBuffer`,
          body: `%which = OpBitwiseAnd %uint %x %c1 %bank = OpAccessChain %BufferPointer %banks %which
            %result = OpArrayLength %uint %bank 0`,
        },
        { buffers: { even: { set: 0, binding: 1, size: 32 }, odd: { set: 0, binding: 1, element: 1, size: 36 } } },
      ),
    right: (x) => 8 + (x & 1),
    detour: detours.lengthFromIndex,
  },
  {
    name: "skipped-loop",
    reproducer: () =>
      reproducer(
        [0],
        {
          annotations: `OpDecorate %given DescriptorSet 0 OpDecorate %given Binding 1
            OpDecorate %Given Block OpMemberDecorate %Given 0 Offset 0 OpMemberDecorate %Given 1 Offset 52`,
          globals: `%Given = OpTypeStruct %uint %uint %GivenPointer = OpTypePointer Uniform %Given
            %UniformPointer = OpTypePointer Uniform %uint %given = OpVariable %GivenPointer Uniform`,
          body: `OpBranch %outer
            %outer = OpLabel %result = OpPhi %uint %c7 %entry %sum %after %turn = OpPhi %uint %c0 %entry %turns %after
            %turns = OpIAdd %uint %turn %c1 %enters = OpULessThan %bool %turn %u
            OpLoopMerge %end %before None OpBranchConditional %enters %before %end
            %before = OpLabel OpBranch %inner
            %inner = OpLabel %i = OpPhi %uint %c0 %before %next %again %last = OpPhi %uint %c0 %before %a %again
            %next = OpIAdd %uint %i %c1 %repeats = OpULessThan %bool %next %c3
            OpLoopMerge %after %again DontUnroll OpBranchConditional %repeats %again %after
            %again = OpLabel %atA = OpAccessChain %UniformPointer %given %c0 %a = OpLoad %uint %atA OpBranch %inner
            %after = OpLabel %atB = OpAccessChain %UniformPointer %given %c1 %b = OpLoad %uint %atB
            %sum = OpIAdd %uint %last %b OpBranch %outer
            %end = OpLabel`,
        },
        { buffers: { given: { set: 0, binding: 1, size: 64 } } },
      ),
    right: () => 7,
    detour: detours.withoutDontUnroll,
  },
  {
    name: "dont-inline",
    reproducer: () =>
      reproducer([], {
        globals: `%PrivatePointer = OpTypePointer Private %uint %hash = OpVariable %PrivatePointer Private %c0
          %true = OpConstantTrue %bool %false = OpConstantFalse %bool %Callee = OpTypeFunction %uint %uint %LocalPointer %bool`,
        locals: "%local = OpVariable %LocalPointer Function %c0",
        body: `OpBranch %loop %loop = OpLabel OpLoopMerge %end %tail Unroll OpBranch %test
          %test = OpLabel OpSelectionMerge %never None OpBranchConditional %true %call %end
          %call = OpLabel %ignored = OpFunctionCall %uint %callee %c0 %local %false OpBranch %tail
          %never = OpLabel OpUnreachable %tail = OpLabel OpBranchConditional %false %loop %end
          %end = OpLabel %result = OpLoad %uint %hash`,
        functions: `%callee = OpFunction %uint DontInline %Callee %word = OpFunctionParameter %uint
          %changed = OpFunctionParameter %LocalPointer %flag = OpFunctionParameter %bool %start = OpLabel OpBranch %one
          %one = OpLabel OpLoopMerge %two %work DontUnroll OpBranch %work
          %work = OpLabel %old = OpLoad %uint %hash %more = OpIAdd %uint %old %c1 OpStore %hash %more OpStore %changed %c0
          %back = OpLoad %uint %hash %new = OpIMul %uint %back %c33 OpStore %hash %new OpBranchConditional %false %one %two
          %two = OpLabel OpStore %changed %c0 OpLoopMerge %done %round DontUnroll OpBranchConditional %false %round %done
          %round = OpLabel OpBranch %two %done = OpLabel OpReturnValue %c0 OpFunctionEnd`,
      }),
    right: () => 33,
    detour: detours.withoutDontInline,
    losesDevice: true,
  },
  {
    name: "sign-beside-wide",
    reproducer: () =>
      reproducer([], {
        imports: "OpCapability Int64",
        globals: "%float = OpTypeFloat 32 %ulong = OpTypeInt 64 0 %wideZero = OpConstantNull %ulong",
        body: `%low = OpBitwiseAnd %uint %x %c15 %small = OpISub %uint %low %c7 %sign = OpExtInst %uint %glsl SSign %small
          %real = OpConvertUToF %float %v %part = OpExtInst %float %glsl Fract %real %wide = OpConvertFToS %ulong %part
          %never = OpINotEqual %bool %wideZero %wide %result = OpSelect %uint %never %c0 %sign`,
      }),
    right: (x) => Math.sign((x & 15) - 7) >>> 0,
    detour: detours.anySignWithoutSign,
  },
  {
    name: "negated-byte",
    reproducer: () =>
      reproducer([128], {
        imports: "OpCapability Int8",
        globals: "%char = OpTypeInt 8 1",
        body: `%product = OpIMul %uint %u %x %byte = OpSConvert %char %product %negated = OpSNegate %char %byte
          %once = OpSConvert %uint %negated %twice = OpSConvert %uint %negated %result = OpIAdd %uint %once %twice`,
      }),
    right: (x) => (x & 1 ? 2 ** 32 - 256 : 0),
    detour: detours.negationWithoutOverflow,
  },
  {
    name: "negated-exit",
    reproducer: () =>
      reproducer([1, 2], {
        imports: "OpCapability GroupNonUniform",
        entries: 'OpEntryPoint GLCompute %main "main" %index OpExecutionMode %main LocalSize 8 1 1',
        body: `%a = OpINotEqual %bool %u %c0 %low = OpBitwiseAnd %uint %v %c3 %b = OpIEqual %bool %low %c2 OpBranch %loop
          %loop = OpLabel %i = OpPhi %uint %c0 %entry %result %loop %result = OpIAdd %uint %i %c1
          %total = OpAccessChain %WordPointer %io %c0 %c3 %isFirst = OpGroupNonUniformElect %bool %c3
          %share = OpSelect %uint %isFirst %c3 %c0 %old = OpAtomicIAdd %uint %total %c1 %c0 %share
          %isBelow = OpULessThan %bool %result %c3 %same = OpLogicalEqual %bool %b %a
          %goesOn = OpLogicalAnd %bool %isBelow %same %stops = OpLogicalNot %bool %goesOn
          OpLoopMerge %end %loop None OpBranchConditional %stops %end %loop %end = OpLabel`,
      }),
    right: (x) => (x < 8 ? 3 : 0),
    detour: detours.withoutNegatedExit,
  },
  {
    name: "uniform-field",
    reproducer: () => {
      const terms = times(TERMS, (i) => {
        const sum = `%sum${i} = OpIAdd %uint %u %c${addend(i)}`;
        return `${sum} %term${i} = ${i < SQUARED ? `OpIMul %uint %sum${i}` : "OpCopyObject %uint"} %sum${i}`;
      });
      return reproducer([PATTERN], {
        body: `${terms} %offset = OpBitwiseAnd %uint %x %c15 %field = OpBitFieldSExtract %uint %u %offset %c13
          %mix0 = OpCopyObject %uint %c0 ${times(TERMS, (i) => `%mix${i + 1} = OpBitwiseXor %uint %mix${i} %term${i}`)}
          %result = OpIAdd %uint %field %mix${TERMS}`,
      });
    },
    right: (x) => {
      const sums = Array.from({ length: TERMS }, (_, i) => PATTERN + addend(i));
      const mix = sums.reduce((bits, sum, i) => bits ^ (i < SQUARED ? Math.imul(sum, sum) : sum), 0);
      return (((PATTERN << (19 - (x & 15))) >> 19) + mix) >>> 0;
    },
    detour: detours.fieldByShifts,
  },
];
