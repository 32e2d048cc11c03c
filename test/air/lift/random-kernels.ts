/** Random kernels in LLVM's text form. None has undefined behaviour, and thread `i` writes only its own row. */
import type { Random } from "../../support/random.ts";
import type { Launch } from "./kernels.ts";

const EDGES = [0, 0, 1, 0xffffffff, 0xffffffff, 0x80000000, 0x7fffffff, 0x80008080];

/** With many at the edges of their range. */
export function edgyWords(random: Random, length: number): number[] {
  return Array.from({ length }, () => (random.below(3) === 0 ? random.pick(EDGES) : random.word()));
}

export interface Kernel extends Launch {
  text: string;
}

const THREADS = 8;
const DEVICE = "ptr addrspace(1)";
const SHARED = "ptr addrspace(3)";

class Writer {
  text = "";
  private count = 0;

  value(instruction: string): string {
    this.text += `  %v${this.count} = ${instruction}\n`;
    return `%v${this.count++}`;
  }

  line(text: string): void {
    this.text += `${text}\n`;
  }

  /** The thread's own row of a buffer. */
  row(base: string, bytes: number, pointer = DEVICE): string {
    return this.value(`getelementptr [${bytes} x i8], ${pointer} ${base}, i32 %id`);
  }

  at(base: string, offset: number | string, pointer = DEVICE): string {
    return this.value(`getelementptr i8, ${pointer} ${base}, i32 ${offset}`);
  }
}

function kernelOf(name: string, w: Writer, random: Random, rowBytes: [number, number], before = ""): Kernel {
  const text = `${before}define void @${name}(${DEVICE} %in, ${DEVICE} %out, i32 %id) {\n${w.text}  ret void\n}\n`;
  return { name, text, threads: THREADS, buffers: rowBytes.map((bytes) => edgyWords(random, (bytes / 4) * THREADS)) };
}

const PREDICATES = ["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"];

/** Every integer operation and intrinsic, on one type. */
export function integerKernel(name: string, random: Random, bits: number, lanes: number): Kernel {
  const shaped = (width: number): string => (lanes === 0 ? `i${width}` : `<${lanes} x i${width}>`);
  const constant = (value: number): string => (lanes === 0 ? `${value}` : `splat (i${bits} ${value})`);
  const type = shaped(bits);
  const whole = 2 ** Math.max(5, Math.ceil(Math.log2(bits)));
  const slot = (whole / 8) * (lanes || 1);
  const w = new Writer();
  const row = w.row("%in", 3 * slot);
  const resized = (value: string, from: number, to: number, extension: string): string =>
    from === to ? value : w.value(`${from > to ? "trunc" : extension} ${shaped(from)} ${value} to ${shaped(to)}`);
  const [a, b, c] = [0, 1, 2].map((i) =>
    resized(w.value(`load ${shaped(whole)}, ${DEVICE} ${w.at(row, i * slot)}, align 4`), whole, bits, ""),
  );
  const binary = (op: string, x: string, y: string): string => w.value(`${op} ${type} ${x}, ${y}`);
  const call = (intrinsic: string, args: string[], result = type, more = ""): string =>
    w.value(`call ${result} @llvm.${intrinsic}(${args.map((arg) => `${type} ${arg}`).join(", ")}${more})`);
  const choose = (condition: string, x: string, y: string): string =>
    w.value(`select ${shaped(1)} ${condition}, ${type} ${x}, ${type} ${y}`);

  const results = ["add", "sub", "mul", "and", "or", "xor"].map((op) => binary(op, a, b));
  const flags = PREDICATES.map((predicate) => binary(`icmp ${predicate}`, a, b));
  if (bits > 2) {
    const count = binary("urem", c, constant(bits));
    const small = binary("lshr", b, count);
    const isBad = binary("icmp ult", binary("add", small, constant(1)), constant(2));
    const divisor = choose(isBad, constant(3), small);
    for (const op of ["shl", "lshr", "ashr"]) results.push(binary(op, a, count), binary(op, a, constant(bits >> 1)));
    for (const op of ["udiv", "sdiv", "urem", "srem"]) results.push(binary(op, a, divisor));
    for (const op of ["ushl.sat", "sshl.sat"]) results.push(call(op, [a, count]));
    for (const op of ["fshl", "fshr"]) results.push(call(op, [a, b, c]));
    for (const op of ["scmp", "ucmp"]) results.push(call(op, [a, b]));
  }
  for (const op of ["smin", "smax", "umin", "umax", "uadd.sat", "usub.sat", "sadd.sat", "ssub.sat"]) {
    results.push(call(op, [a, b]));
  }
  for (const op of ["abs", "ctlz", "cttz"]) results.push(call(op, [a], type, ", i1 false"));
  for (const op of ["ctpop", "bitreverse", ...(bits % 16 === 0 ? ["bswap"] : [])]) results.push(call(op, [a]));
  for (const op of ["uadd", "usub", "umul", "sadd", "ssub", "smul"]) {
    const pair = `{${type}, ${shaped(1)}}`;
    flags.push(w.value(`extractvalue ${pair} ${call(`${op}.with.overflow`, [a, b], pair)}, 1`));
  }
  if (lanes > 0) {
    const index = w.value(`urem i32 %id, ${lanes}`);
    const mask = Array.from({ length: lanes }, () => `i32 ${random.below(2 * lanes)}`).join(", ");
    const lane = w.value(`extractelement ${type} ${a}, i32 ${index}`);
    const sum = call(`vector.reduce.${random.pick(["add", "xor", "smax", "umin"])}`, [a], `i${bits}`);
    const joined = w.value(`bitcast ${type} ${a} to i${bits * lanes}`);
    results.push(
      w.value(`insertelement ${type} ${b}, i${bits} ${lane}, i32 0`),
      w.value(`insertelement ${type} ${b}, i${bits} ${sum}, i32 ${index}`),
      w.value(`shufflevector ${type} ${a}, ${type} ${b}, <${lanes} x i32> <${mask}>`),
      w.value(`bitcast i${bits * lanes} ${w.value(`mul i${bits * lanes} ${joined}, ${joined}`)} to ${type}`),
    );
  }
  const outputs = [
    ...results.map((result, i) => resized(result, bits, whole, i % 2 ? "sext" : "zext")),
    ...flags.map((flag, i) => resized(flag, 1, whole, i % 2 ? "sext" : "zext")),
  ];
  const out = w.row("%out", outputs.length * slot);
  for (const [i, value] of outputs.entries()) {
    w.line(`  store ${shaped(whole)} ${value}, ${DEVICE} ${w.at(out, i * slot)}, align 4`);
  }
  return kernelOf(name, w, random, [3 * slot, outputs.length * slot]);
}

const STORED: readonly [string, number][] = [
  ["i8", 1],
  ["i16", 2],
  ["half", 2],
  ["i24", 3],
  ["i32", 4],
  ["float", 4],
  ["<3 x i16>", 6],
  ["i64", 8],
  ["<2 x i8>", 2],
  ["<3 x float>", 12],
  ["<8 x i16>", 16],
  ["i96", 12],
  ["{i16, i16, [2 x i32]}", 12],
];

/** Copies of any type and alignment among the buffers, two allocas, threadgroup memory and a constant table. */
export function memoryKernel(name: string, random: Random): Kernel {
  const BYTES = 64;
  const w = new Writer();
  const table = edgyWords(random, BYTES / 4).map((word) => `i32 ${word | 0}`);
  const before = `@${name}.table = addrspace(2) constant [${BYTES / 4} x i32] [${table.join(", ")}], align 16
@${name}.shared = addrspace(3) global [${THREADS * BYTES} x i8] undef, align 16\n`;
  const allocas = [0, 1].map(() => w.value(`alloca [${BYTES} x i8], align 16`));
  const cell = w.value("alloca [2 x ptr], align 8");
  const generic = (pointer: string, type: string): string => w.value(`addrspacecast ${type} ${pointer} to ptr`);
  const input = generic(w.row("%in", BYTES), DEVICE);
  const out = w.row("%out", 4 * BYTES);
  const own = [...allocas, generic(w.row(`@${name}.shared`, BYTES, SHARED), SHARED)];
  const writable = [...own, input, generic(out, DEVICE)];
  const readable = [...writable, generic(`@${name}.table`, "ptr addrspace(2)")];
  const move = (kind: string, to: string, from: string, length: number | string, align: number): void =>
    w.line(`  call void @llvm.${kind}(ptr align ${align} ${to}, ${from}, i32 ${length}, i1 false)`);
  const noise = (): string =>
    w.value(`lshr i32 ${w.value(`mul i32 ${w.value("add i32 %id, 1")}, ${random.word() | 1}`)}, 20`);
  const leastAlignment = random.pick([1, 2, 4]);

  /** With room for 16 bytes. */
  const place = (bases: string[], align: number): string => {
    let base = random.pick(bases);
    const condition = (): string => w.value(`trunc i32 ${noise()} to i1`);
    const form = random.below(6);
    if (form === 0) base = w.value(`select i1 ${condition()}, ptr ${base}, ptr ${random.pick(bases)}`);
    if (form === 1 && bases === writable) {
      w.line(`  store ptr ${base}, ptr ${cell}\n  store ptr ${random.pick(bases)}, ptr ${w.at(cell, 8, "ptr")}`);
      base = w.value(
        `load ptr, ptr ${w.value(`getelementptr ptr, ptr ${cell}, i32 ${w.value(`and i32 ${noise()}, 1`)}`)}`,
      );
    }
    if (form === 2)
      base = w.value(`inttoptr i64 ${w.value(`add i64 ${w.value(`ptrtoint ptr ${base} to i64`)}, 16`)} to ptr`);
    base = w.at(base, random.below(16) & -align, "ptr");
    if (random.below(2) === 0) return base;
    return random.below(2) === 0
      ? w.at(base, w.value(`and i32 ${noise()}, ${15 & -align}`), "ptr")
      : w.value(`getelementptr i32, ptr ${w.at(base, 16, "ptr")}, i32 ${w.value(`or i32 ${noise()}, -4`)}`);
  };

  for (const base of own) move("memcpy", base, `ptr align 4 ${input}`, BYTES, 4);
  const isAtomic = random.below(3) === 0;
  for (let i = 0; i < 12; i++) {
    const align = Math.max(leastAlignment, random.pick([1, 2, 4]));
    const somewhere = (bases: string[]): string => place(bases, align);
    const form = random.below(8);
    if (form <= 1) {
      const length = random.below(2) ? random.below(13) : w.value(`urem i32 ${noise()}, 13`);
      if (form === 0) move("memmove", somewhere(writable), `ptr align ${align} ${somewhere(readable)}`, length, align);
      else move("memset", somewhere(writable), `i8 ${w.value(`trunc i32 ${noise()} to i8`)}`, length, align);
    } else if (form <= 3 && isAtomic) {
      const type = `i${8 * align}`;
      const target = somewhere(writable);
      const [x, y] = [0, 1].map(() => w.value(`load ${type}, ptr ${somewhere(readable)}, align ${align}`));
      const operations = "xchg add sub and nand or xor max min umax umin uinc_wrap udec_wrap usub_cond usub_sat".split(
        " ",
      );
      const expected = random.below(2) ? x : w.value(`load atomic ${type}, ptr ${target} acquire, align ${align}`);
      const old =
        form === 2
          ? w.value(`atomicrmw ${random.pick(operations)} ptr ${target}, ${type} ${x} monotonic`)
          : w.value(
              `extractvalue {${type}, i1} ${w.value(`cmpxchg ptr ${target}, ${type} ${expected}, ${type} ${y} seq_cst monotonic`)}, 0`,
            );
      w.line(`  store atomic ${type} ${old}, ptr ${somewhere(writable)} release, align ${align}`);
    } else {
      const [type] = random.pick(STORED.filter(([, bytes]) => bytes % leastAlignment === 0));
      w.line(
        `  store ${type} ${w.value(`load ${type}, ptr ${somewhere(readable)}, align ${align}`)}, ptr ${somewhere(writable)}, align ${align}`,
      );
    }
  }
  for (const [i, base] of own.entries())
    move("memcpy", generic(w.at(out, (i + 1) * BYTES), DEVICE), `ptr align 4 ${base}`, BYTES, 4);
  return kernelOf(name, w, random, [BYTES, 4 * BYTES], before);
}

/**
 * Any graph, in a function that is called twice. Each block mixes its number into a hash, which picks the way on;
 * a count of steps sends every path forward in the end.
 */
export function graphKernel(name: string, random: Random, blocks: number, backwardShare: number): Kernel {
  const forward = (from: number): number => Math.min(blocks, from + 1 + random.below(random.pick([1, 2, 4, blocks])));
  const targets = Array.from({ length: blocks }, (_, from) => {
    const any = (): number => (random.below(100) < backwardShare ? 1 + random.below(from + 1) : forward(from));
    const count = from > 0 && random.below(12) === 0 ? 0 : random.pick([1, 2, 2, 2, 3, 5]);
    return Array.from({ length: count }, (_unused, i) => (i === 0 ? forward(from) : any()));
  });
  targets.push([]);
  const w = new Writer();
  for (const [n, successors] of targets.entries()) {
    const sources = targets.flatMap((list, from) => list.filter((to) => to === n).map(() => from));
    const phi = (type: string, stem: string, first: string): string =>
      sources.length === 0
        ? w.value(`freeze ${type} ${first}`)
        : w.value(`phi ${type} ${sources.map((from) => `[%${stem}${from}, %b${from}]`).join(", ")}`);
    w.line(`b${n}:`);
    const [hash, steps, pointer] = [phi("i32", "h", "%seed"), phi("i32", "s", "0"), phi(DEVICE, "p", "%first")];
    // A sole predecessor dominates, so its values can be used directly.
    const earlier = sources.length === 1 && sources[0] < n ? `%s${sources[0]}` : "%seed";
    const mixed = w.value(
      `add i32 ${w.value(`xor i32 ${hash}, ${w.value(`load i32, ${DEVICE} ${pointer}`)}`)}, ${earlier}`,
    );
    w.line(
      `  %h${n} = mul i32 ${w.value(`add i32 ${mixed}, ${n}`)}, ${random.word() | 1}\n  %s${n} = add i32 ${steps}, 1`,
    );
    w.line(`  %p${n} = getelementptr i32, ${DEVICE} ${random.pick(["%first", "%second"])}, i32 ${random.below(4)}`);
    const choice = w.value(`urem i32 ${w.value(`lshr i32 %h${n}, 16`)}, ${successors.length || 1}`);
    const way = w.value(`select i1 ${w.value(`icmp ult i32 %s${n}, 40`)}, i32 ${choice}, i32 0`);
    const [first, ...others] = successors.map((to) => `label %b${to}`);
    if (successors.length === 0) w.line(`  ret i32 %h${n}`);
    else if (others.length === 0) w.line(`  br ${first}`);
    else if (others.length === 1) w.line(`  br i1 ${w.value(`icmp eq i32 ${way}, 0`)}, ${first}, ${others[0]}`);
    else w.line(`  switch i32 ${way}, ${first} [${others.map((label, i) => `i32 ${i + 1}, ${label}`).join(" ")}]`);
  }
  const before = `define i32 @${name}.walk(i32 %seed, ${DEVICE} %first, ${DEVICE} %second) {\n${w.text}}\n`;
  const main = new Writer();
  const [input, out] = [main.row("%in", 16), main.row("%out", 16)];
  const walk = (seed: string): string =>
    main.value(`call i32 @${name}.walk(i32 ${seed}, ${DEVICE} ${input}, ${DEVICE} ${out})`);
  main.line(`  store i32 ${walk(walk("%id"))}, ${DEVICE} ${out}`);
  return kernelOf(name, main, random, [16, 16], before);
}
