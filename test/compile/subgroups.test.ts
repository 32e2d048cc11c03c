import { describe, test } from "vitest";
import { tools } from "../support/oracles.ts";
import { expectLanes, FOLD, fold, type LaneRow, range } from "./lane-table.ts";
import { I8, I32, I64, max, min, U16, U32, U64 } from "./scalar-table.ts";

const extensions = [
  ..."basic vote ballot arithmetic shuffle shuffle_relative clustered quad rotate"
    .split(" ")
    .map((name) => `KHR_shader_subgroup_${name}`),
  ..."int8 int16 int64 float16".split(" ").map((name) => `EXT_shader_subgroup_extended_types_${name}`),
];
/** Full subgroups, and one that is not. */
const SIZE = 104;
const isOn = (id: number) => id < SIZE && (id * 7) % 5 < 3 && id % 64 > 1 && (id & 56) !== 16;
const ON = "id * 7u % 5u < 3u && id % 64u > 1u && (id & 56u) != 16u";

/** Runs a row in a divergent branch. */
const divergent = ([glsl, answer]: LaneRow): LaneRow => [
  `uint word = 77u; if (${ON}) word = uint(${glsl}); word`,
  (id) => (isOn(id) ? answer(id) : 77),
];

describe.skipIf(!tools.glslang).each([64, 32] as const)("operations of %i lanes in divergent flow", (WAVE) => {
  const options = { waveSize: WAVE };
  const waveOf = (id: number) => Math.floor(id / WAVE);
  const peers = (id: number, cluster: number = WAVE) =>
    range(cluster)
      .map((lane) => id - (id % cluster) + lane)
      .filter(isOn);

  const scans = (
    name: string,
    value: string,
    finish: string,
    reduce: (ids: number[]) => number | bigint | boolean | undefined,
  ): LaneRow[] =>
    (
      [
        [`subgroup${name}(${value})`, (id) => reduce(peers(id))],
        [`subgroupInclusive${name}(${value})`, (id) => reduce(peers(id).filter((other) => other <= id))],
        [`subgroupExclusive${name}(${value})`, (id) => reduce(peers(id).filter((other) => other < id))],
        ...[1, 2, 8, 32].map(
          (size): LaneRow => [`subgroupClustered${name}(${value}, ${size})`, (id) => reduce(peers(id, size))],
        ),
      ] as LaneRow[]
    ).map(([glsl, answer]) => divergent([finish.replace("#", glsl), answer]));

  test.each([I8, U16, U32, I32, U64, I64])("scans of $glsl", ({ glsl, bits, isSigned, decode }) => {
    const most = (1n << BigInt(bits - Number(isSigned))) - 1n;
    const operations: [string, bigint, (a: bigint, b: bigint) => bigint][] = [
      ["Add", 0n, (a, b) => a + b],
      ["Mul", 1n, (a, b) => a * b],
      ["Min", most, min],
      ["Max", decode(most + 1n), max],
      ["And", -1n, (a, b) => a & b],
      ["Or", 0n, (a, b) => a | b],
      ["Xor", 0n, (a, b) => a ^ b],
    ];
    const rows = operations.flatMap(([name, identity, combine]) =>
      ["id", "gl_NumWorkGroups.x"].flatMap((source) =>
        scans(name, `${glsl}((2u * ${source} + 1u) * 0x9e3779b97f4a7c15ul)`, "fold(uint64_t(#))", (ids) => {
          const values = ids.map((id) => decode(BigInt(source === "id" ? 2 * id + 1 : 3) * 0x9e3779b97f4a7c15n));
          return fold(decode(values.reduce(combine, identity)));
        }).slice(0, source === "id" ? 7 : 4),
      ),
    );
    expectLanes({ extensions, declarations: FOLD, size: SIZE, options, rows });
  });

  test("scans of floats and bools", () => {
    const value = (id: number) => ((id * 11) % 23) - 9;
    const limit = (x: number) => Math.max(-99, Math.min(x, 99));
    const isSet = (id: number) => id % 13 === 0;
    const rows = ["float16_t", "float", "double"].flatMap((type) => {
      const [glsl, finish] = [`${type}(int(id * 11u % 23u) - 9)`, "int(clamp(float(#), -99, 99))"];
      return [
        ...scans("Add", glsl, "int(#)", (ids) => ids.reduce((sum, id) => sum + value(id), 0)),
        ...scans(
          "Mul",
          `${type}(id % 9u == 0u ? -2 : 1)`,
          "int(#)",
          (ids) => (-2) ** ids.filter((id) => id % 9 === 0).length,
        ),
        ...scans("Min", glsl, finish, (ids) => limit(Math.min(...ids.map(value)))),
        ...scans("Max", glsl, finish, (ids) => limit(Math.max(...ids.map(value)))),
      ];
    });
    rows.push(
      ...scans("And", "id % 13u != 0u", "#", (ids) => !ids.some(isSet)),
      ...scans("Or", "id % 13u == 0u", "#", (ids) => ids.some(isSet)),
      ...scans("Xor", "id % 13u == 0u", "#", (ids) => ids.filter(isSet).length % 2),
    );
    expectLanes({ extensions, size: SIZE, options, rows, apart: /double/ });
  });

  test("votes, ballots and moves between lanes", () => {
    const mask = (ids: number[]) => ids.reduce((bits, id) => bits | (1n << BigInt(id % WAVE)), 0n);
    const thirds = (id: number) => peers(id).filter((other) => other % 3 === 0);
    const ballot = "subgroupBallot(id % 3u == 0u)";
    const moves: [string, (lane: number) => number][] = [
      [`subgroupBroadcast(#, ${WAVE - 29})`, () => WAVE - 29],
      ["subgroupBroadcast(#, gl_NumWorkGroups.x + 9u)", () => 10],
      ["subgroupShuffle(#, id * 5u % gl_SubgroupSize)", (lane) => (lane * 5) % WAVE],
      ...[1, 7, 21, 32, 45]
        .filter((bits) => bits < WAVE)
        .map((bits): (typeof moves)[0] => [`subgroupShuffleXor(#, ${bits})`, (lane) => lane ^ bits]),
      ["subgroupShuffleUp(#, 5)", (lane) => lane - 5],
      ["subgroupShuffleDown(#, gl_NumWorkGroups.x)", (lane) => lane + 1],
      ["subgroupRotate(#, 10)", (lane) => (lane + 10) % WAVE],
      ["subgroupClusteredRotate(#, 3, 8)", (lane) => (lane & 56) + ((lane + 3) % 8)],
      ["subgroupQuadBroadcast(#, 2)", (lane) => (lane & 60) + 2],
      ["subgroupQuadBroadcast(#, gl_NumWorkGroups.x)", (lane) => (lane & 60) + 1],
      ["subgroupQuadSwapHorizontal(#)", (lane) => lane ^ 1],
      ["subgroupQuadSwapVertical(#)", (lane) => lane ^ 2],
      ["subgroupQuadSwapDiagonal(#)", (lane) => lane ^ 3],
    ];
    const payloads: LaneRow[] = [
      ["#(id * 3u)", (id) => id * 3],
      ["#(id % 3u == 0u)", (id) => id % 3 === 0],
      ["#(uint64_t(id) << 30) >> 30", (id) => id],
      ["#(i8vec2(0, -id)).y", (id) => -id],
    ];
    const masks = {
      Eq: (a: number, b: number) => a === b,
      Ge: (a: number, b: number) => a >= b,
      Gt: (a: number, b: number) => a > b,
      Le: (a: number, b: number) => a <= b,
      Lt: (a: number, b: number) => a < b,
    };
    const rows: LaneRow[] = [
      [
        "gl_SubgroupSize + 100u * gl_NumSubgroups + 1000u * gl_SubgroupID",
        (id) => WAVE + 100 * Math.ceil(SIZE / WAVE) + 1000 * waveOf(id),
      ],
      ["gl_SubgroupInvocationID", (id) => id % WAVE],
      ...Object.entries(masks).flatMap(([name, holds]) =>
        range(3).map(
          (word): LaneRow => [
            `gl_Subgroup${name}Mask[${word}]`,
            (id) => mask(range(WAVE).filter((lane) => holds(lane, id % WAVE))) >> BigInt(32 * word),
          ],
        ),
      ),
      ["subgroupElect()", (id) => id === peers(id)[0]],
      ["subgroupAny(id == 70u || id == 0u)", (id) => waveOf(id) === waveOf(70)],
      ["subgroupAll(id != 70u && id != 0u)", (id) => waveOf(id) !== waveOf(70)],
      ["subgroupAllEqual(id % 64u > 1u)", () => true],
      ["subgroupAllEqual(vec2(1, id / 100u))", (id) => waveOf(id) !== waveOf(100)],
      ["subgroupAllEqual(uint64_t(id / 100u) << 32)", (id) => waveOf(id) !== waveOf(100)],
      ["subgroupBroadcastFirst(id)", (id) => peers(id)[0]],
      ["subgroupBroadcastFirst(id == 3u)", (id) => id < WAVE],
      ...range(3).map((word): LaneRow => [`${ballot}[${word}]`, (id) => mask(thirds(id)) >> BigInt(32 * word)]),
      ["subgroupBallot(true).y", (id) => mask(peers(id)) >> 32n],
      ["subgroupBallot(gl_NumWorkGroups.x == 1u).x", (id) => mask(peers(id))],
      ["subgroupInverseBallot(uvec4(0xff00, 0xf, 0, 0))", (id) => (0xf0000ff00n >> BigInt(id % WAVE)) & 1n],
      [
        `subgroupBallotBitExtract(${ballot}, ${WAVE - 1}u - id % ${WAVE}u)`,
        (id) => thirds(id).includes(id ^ (WAVE - 1)),
      ],
      [`subgroupBallotBitCount(${ballot} | uvec4(0, 0, 1, 1))`, (id) => thirds(id).length],
      [`subgroupBallotInclusiveBitCount(${ballot})`, (id) => thirds(id).filter((other) => other <= id).length],
      [`subgroupBallotExclusiveBitCount(${ballot})`, (id) => thirds(id).filter((other) => other < id).length],
      [`subgroupBallotFindLSB(${ballot})`, (id) => thirds(id)[0] % WAVE],
      [`subgroupBallotFindMSB(${ballot})`, (id) => Math.max(...thirds(id)) % WAVE],
      ...moves.flatMap(([move, from]) =>
        payloads.map(
          ([glsl, answer]): LaneRow => [
            glsl.replace(/#(\(.*\))/, (_, value) => move.replace("#", value)),
            (id) => {
              const source = id - (id % WAVE) + from(id % WAVE);
              return peers(id).includes(source) ? answer(source) : undefined;
            },
          ],
        ),
      ),
    ];
    const waterfall: LaneRow = [
      "uint count; for (;;) if (subgroupBroadcastFirst(id % 5u) == id % 5u) { count = subgroupAdd(1u); break; } count",
      (id) => range(SIZE).filter((other) => waveOf(other) === waveOf(id) && other % 5 === id % 5).length,
    ];
    expectLanes({ extensions, size: SIZE, options, rows: [...rows.map(divergent), waterfall] });
  });
});
