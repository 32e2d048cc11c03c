/** Runs kernels in LLVM's text form, both through the lifter and in LLVM's own JIT. */
import { execFileSync } from "node:child_process";
import type { LlvmModule } from "../../../src/air/bitcode/module.ts";
import { readBitcode } from "../../../src/air/bitcode/read.ts";
import { I32, I64, TypeKind, vectorType } from "../../../src/air/bitcode/types.ts";
import { liftEntryPoint } from "../../../src/air/lift/lift.ts";
import type { Intrinsics } from "../../../src/air/lift/lifter.ts";
import { type EngineName, type Job, run } from "../../../src/api/run.ts";
import {
  BuiltIn,
  Capability,
  Decoration,
  ExecutionMode,
  ExecutionModel,
  GroupOperation,
  MemorySemantics,
  Op,
  Scope,
  StorageClass,
} from "../../../src/spirv/enums.generated.ts";
import { findTool, required } from "../../support/oracles.ts";

export const llvm = { as: findTool("llvm-as-22"), dis: findTool("llvm-dis-22"), lli: findTool("lli-22") };
export const hasLlvm: boolean = Object.values(llvm).every((tool) => tool !== undefined);

/** Each pointer parameter is the next buffer, and each other parameter is the thread's number. */
export interface Launch {
  name: string;
  buffers: number[][];
  threads: number;
  /** What a parameter has in place of the thread's number, by its position. */
  fixed?: Record<number, number>;
}

const OUTPUT_LIMIT = { maxBuffer: 1 << 28 };

export function assembleLlvm(text: string): Uint8Array {
  return new Uint8Array(execFileSync(required(llvm.as, "llvm-as-22"), ["-o", "-"], { input: text, ...OUTPUT_LIMIT }));
}

export function disassembleLlvm(bitcode: Uint8Array): string {
  const options = { input: bitcode, encoding: "utf8", stdio: "pipe", ...OUTPUT_LIMIT } as const;
  return execFileSync(required(llvm.dis, "llvm-dis-22"), ["-o", "-"], options);
}

export function moduleOf(text: string): LlvmModule {
  return readBitcode(assembleLlvm(text));
}

const intrinsics: Intrinsics = (lifter, { name, args, type }) => {
  const { b, editor } = lifter;
  if (name === "test.barrier") {
    const semantics = MemorySemantics.AcquireRelease | MemorySemantics.WorkgroupMemory;
    b.emit(Op.ControlBarrier, b.word(Scope.Workgroup), b.word(Scope.Workgroup), b.word(semantics));
    return undefined;
  }
  if (name === "test.sum") {
    editor.addCapability(Capability.GroupNonUniformArithmetic);
    const sum = lifter.op(Op.GroupNonUniformIAdd, I32, b.word(Scope.Subgroup), GroupOperation.Reduce, args[0].id);
    return lifter.value(I32, sum);
  }
  if (name !== "air.mul_hi.u.i64") return lifter.fail("air/unknown-intrinsic", `${name} is not known`);
  const pair = editor.types.type(Op.TypeStruct, lifter.typeId(I64), lifter.typeId(I64));
  const product = b.op(Op.UMulExtended, pair, args[0].id, args[1].id);
  return lifter.value(type, lifter.op(Op.CompositeExtract, type, product, 1));
};

export function liftKernel(module: LlvmModule, { name, threads, fixed }: Omit<Launch, "buffers">): Uint8Array {
  return liftEntryPoint(module, { name, model: ExecutionModel.GLCompute, intrinsics }, (lifter) => {
    const { editor, b } = lifter;
    const fn = module.functions.find((candidate) => candidate.name === name) ?? lifter.fail("test/missing", name);
    editor.declare(Op.ExecutionMode, [lifter.entry, ExecutionMode.LocalSize, threads, 1, 1]);
    const position = lifter.variable(StorageClass.Input, lifter.typeId(vectorType(I32, 3)));
    editor.decorate(position, Decoration.BuiltIn, BuiltIn.GlobalInvocationId);
    let binding = 0;
    const args = fn.parameters.map(({ type }, i) => {
      if (type.kind === TypeKind.Pointer)
        return lifter.buffer({ set: 0, binding: binding++, name: `b${i}`, readOnly: false });
      return lifter.value(I32, fixed?.[i] === undefined ? b.component(b.load(position), 0) : b.word(fixed[i]));
    });
    lifter.runConstructors();
    lifter.call(fn, args);
  });
}

export function jobOf(shader: Uint8Array, buffers: number[][]): Job {
  const named = Object.fromEntries(buffers.map((u32, binding) => [`b${binding}`, { set: 0, binding, u32 }]));
  return { shader, groups: [1, 1, 1], buffers: named };
}

/** The buffers afterwards. */
export function runLifted(shader: Uint8Array, buffers: number[][], on: EngineName): number[][] {
  const result = run(jobOf(shader, buffers), { on });
  return buffers.map((_, i) => result.buffers[`b${i}`].u32);
}

/** The buffers after each launch, whose threads run one after another. */
export function runInLlvm(text: string, module: LlvmModule, launches: readonly Launch[]): number[][][] {
  let globals = "declare i64 @write(i32, ptr, i64)\n";
  let main = "";
  for (const [n, { name, buffers, threads, fixed }] of launches.entries()) {
    const parameters = module.functions.find((fn) => fn.name === name)?.parameters ?? [];
    let next = 0;
    const args = parameters.map(({ type }, i) => {
      if (type.kind !== TypeKind.Pointer) return `i32 ${fixed?.[i] ?? `%i${n}`}`;
      const pointer = `ptr addrspace(${type.addressSpace})`;
      return `${pointer} inttoptr (i64 ptrtoint (ptr @b${n}.${next++} to i64) to ${pointer})`;
    });
    main += `br label %s${n}\ns${n}:\nbr label %l${n}\nl${n}:\n%i${n} = phi i32 [0, %s${n}], [%n${n}, %l${n}]
      call void @${name}(${args.join(", ")})\n%n${n} = add i32 %i${n}, 1\n%c${n} = icmp ult i32 %n${n}, ${threads}
      br i1 %c${n}, label %l${n}, label %e${n}\ne${n}:\n`;
    for (const [i, words] of buffers.entries()) {
      globals += `@b${n}.${i} = global [${words.length} x i32] [${words.map((word) => `i32 ${word | 0}`).join(", ")}], align 64\n`;
      main += `call i64 @write(i32 1, ptr @b${n}.${i}, i64 ${4 * words.length})\n`;
    }
  }
  const input = `${text.replace(/^target .*$/gm, "")}\n${globals}define i32 @main() {\n${main}ret i32 0\n}\n`;
  const output = execFileSync(required(llvm.lli, "lli-22"), ["-O0", "-fast-isel=false"], {
    input,
    stdio: "pipe",
    ...OUTPUT_LIMIT,
  });
  let at = -1;
  return launches.map(({ buffers }) => buffers.map((words) => words.map(() => output.readUInt32LE(4 * ++at))));
}
