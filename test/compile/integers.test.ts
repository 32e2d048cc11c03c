import { describe, test } from "vitest";
import { tools } from "../support/oracles.ts";
import { expectRows, I8, I16, I32, I64, INTEGERS, max, min, row, U8, U16, U32, U64, upTo } from "./scalar-table.ts";

const abs = (a: bigint) => (a < 0n ? -a : a);
const binary = (a: bigint, bits: number) => BigInt.asUintN(bits, a).toString(2).padStart(bits, "0");
const highestOne = (a: bigint) => (a === 0n ? -1 : a.toString(2).length - 1);
/** GLSL's `%` is OpSMod, whose result has the divisor's sign. */
const modulo = (a: bigint, b: bigint) => ((a % b) + b) % b;

describe.skipIf(!tools.glslang)("integers", () => {
  test.each(INTEGERS)("arithmetic on $glsl", (type) => {
    const { bits, glsl, isSigned } = type;
    const [one, two, count] = [[type], [type, type], upTo(U32, 0, bits - 1)];
    const overflows = (a: bigint, b: bigint) => b === 0n || type.decode(a / b) !== a / b;
    const divisors = [1n, 2n, 3n, 7n, 10n, 64n, 127n, 641n, 0x80000001n, 10n ** 12n + 1n, -1n, -2n, -7n, -128n];
    const constants = [...new Set([...divisors, 1n << BigInt(bits - 1)].map(type.decode))];
    expectRows([
      row("a + b", two, type, (a, b) => a + b),
      row("a - b", two, type, (a, b) => a - b),
      row("a * b", two, type, (a, b) => a * b),
      row("(a + b) >> 1", two, type, (a, b) => type.decode(a + b) >> 1n),
      row("~a ^ (a & b) | -b", two, type, (a, b) => (~a ^ (a & b)) | -b),
      row("a / b", two, type, (a, b) => (overflows(a, b) ? undefined : a / b)),
      row("a % b", two, type, (a, b) => (overflows(a, b) ? undefined : modulo(a, b))),
      ...constants.flatMap((b) => {
        const constant = `${glsl}(${BigInt.asUintN(64, b)}ul)`;
        return [
          row(`a / ${constant}`, one, type, (a) => (overflows(a, b) ? undefined : a / b)),
          row(`a % ${constant}`, one, type, (a) => (overflows(a, b) ? undefined : modulo(a, b))),
          row(`a * ${constant}`, one, type, (a) => a * b),
        ];
      }),
      row("a << b", [type, count], type, (a, b) => a << b),
      row("a >> b", [type, count], type, (a, b) => a >> b),
      ...[1, bits / 2, bits / 2 + 1, bits - 1].flatMap((b) => [
        row(`a << ${b}`, one, type, (a) => a << BigInt(b)),
        row(`a >> ${b}`, one, type, (a) => a >> BigInt(b)),
      ]),
      row("a < b", two, U32, (a, b) => a < b),
      row("a >= b", two, U32, (a, b) => a >= b),
      row("a + a == b", two, U32, (a, b) => type.decode(a + a) === b),
      row("min(a, b)", two, type, min),
      row("max(a, b)", two, type, max),
      row("clamp(a, b, c)", [type, type, type], type, (a, b, c) => (b > c ? undefined : min(max(a, b), c))),
      ...(isSigned ? [row("abs(a)", one, type, abs), row("sign(a)", one, type, (a) => max(-1n, min(a, 1n)))] : []),
      ...INTEGERS.map((to) => row("a + b", two, to, (a, b) => type.decode(a + b))),
    ]);
  });

  test("bit fields, carries and extended multiplies", () => {
    const place = upTo(I32, 0, 32);
    const fits = (offset: bigint, count: bigint, answer: bigint) => (offset + count > 32n ? undefined : answer);
    const insert = (a: bigint, b: bigint, offset: bigint, count: bigint) => {
      const mask = ((1n << count) - 1n) << offset;
      return fits(offset, count, (a & ~mask) | ((b << offset) & mask));
    };
    expectRows([
      ...[U32, I32].flatMap((type) => {
        const extract = (a: bigint, offset: bigint, count: bigint) =>
          fits(offset, count, (type.isSigned ? BigInt.asIntN : BigInt.asUintN)(Number(count), a >> offset));
        const extended = `${type.glsl} high, low; ${type.isSigned ? "i" : "u"}mulExtended(a, b, high, low);`;
        return [
          row("bitfieldExtract(a, b, c)", [type, place, place], type, extract),
          row("bitfieldInsert(a, b, c, d)", [type, type, place, place], type, insert),
          ...[
            [0n, 32n],
            [0n, 0n],
            [32n, 0n],
            [31n, 1n],
            [8n, 8n],
            [0n, 16n],
            [4n, 28n],
          ].flatMap(([offset, count]) => [
            row(`bitfieldExtract(a, ${offset}, ${count})`, [type], type, (a) => extract(a, offset, count)),
            row(`bitfieldInsert(a, b, ${offset}, ${count})`, [type, type], type, (a, b) => insert(a, b, offset, count)),
          ]),
          row("bitfieldReverse(a)", [type], type, (a) => BigInt(`0b${[...binary(a, 32)].reverse().join("")}`)),
          row("bitCount(a)", [type], I32, (a) => binary(a, 32).replaceAll("0", "").length),
          row("findLSB(a)", [type], I32, (a) => highestOne(a & -a)),
          row("findMSB(a)", [type], I32, (a) => highestOne(a < 0n ? ~a : a)),
          row(`${extended} high`, [type, type], type, (a, b) => (a * b) >> 32n),
          row(`${extended} low`, [type, type], type, (a, b) => a * b),
        ];
      }),
      row("uint c; uint sum = uaddCarry(a, b, c); pack64(uvec2(sum, c))", [U32, U32], U64, (a, b) => a + b),
      row("uint c; uint rest = usubBorrow(a, b, c); pack64(uvec2(rest, -c))", [U32, U32], I64, (a, b) => a - b),
      row("pack32(u8vec4(a, b, b, a))", [I8, U8], U32, (a, b) => U8.decode(a) * 0x1000001n + b * 0x10100n),
      row("pack32(i16vec2(a, b))", [I16, I16], I32, (a, b) => U16.decode(a) + (b << 16n)),
      row("unpack8(a).z", [I32], I32, (a) => I8.decode(a >> 16n)),
      row("unpackInt4x16(a).w", [I64], I32, (a) => a >> 48n),
    ]);
  });

  test("integer dot products", () => {
    const saturate = (type: typeof I32, sum: bigint) => {
      const top = 1n << BigInt(type.bits - Number(type.isSigned));
      return max(type.isSigned ? -top : 0n, min(sum, top - 1n));
    };
    const packed = (x: typeof I8, y: typeof I8, a: bigint, b: bigint) =>
      [0n, 8n, 16n, 24n].reduce((sum, shift) => sum + x.decode(a >> shift) * y.decode(b >> shift), 0n);
    const kinds = [
      [U32, U32, U8, U8, U16, U16],
      [I32, I32, I8, I8, I16, I16],
      [I32, U32, I8, U8, I16, U16],
    ];
    const rows = kinds.flatMap(([sum, other, x8, y8, x16, y16]) => {
      const vector = (type: typeof I8, parts: string) => `${type.isSigned ? "i" : "u"}${type.bits}vec2(${parts})`;
      const pair = (x: typeof I8, y: typeof I8) => `${vector(x, "a, b")}, ${vector(y, "c, d")}`;
      const accumulate = (dot: bigint, more: bigint) =>
        sum.decode(dot) === dot ? saturate(sum, dot + more) : undefined;
      return [
        row("dotPacked4x8EXT(a, b)", [sum, other], sum, (a, b) => packed(x8, y8, a, b)),
        row("dotPacked4x8AccSatEXT(a, b, c)", [sum, other, sum], sum, (a, b, c) => accumulate(packed(x8, y8, a, b), c)),
        ...[
          [x8, y8],
          [x16, y16],
          [sum, other],
        ].map(([x, y]) => row(`dotEXT(${pair(x, y)})`, [x, x, y, y], sum, (a, b, c, d) => a * c + b * d)),
        row(`dotAccSatEXT(${pair(x16, y16)}, e)`, [x16, x16, y16, y16, sum], sum, (a, b, c, d, e) =>
          accumulate(a * c + b * d, e),
        ),
      ];
    });
    expectRows(rows, "#extension GL_EXT_integer_dot_product : require");
  });
});
