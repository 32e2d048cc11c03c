import type { VNode } from "preact";
import { compareStatistics } from "../../../src/api/compare.ts";
import { formatNumber, Message } from "../controls.tsx";
import type { Side } from "../state/side.ts";

const ROWS_IN_TABLE = 8;
const ACRONYMS: Record<string, string> = { sgprs: "SGPRs", vgprs: "VGPRs", lds: "LDS", alu: "ALU", simd: "SIMD" };

function titleOf(key: string): string {
  const words = key.split(/(?=[A-Z])/).map((word) => ACRONYMS[word.toLowerCase()] ?? word.toLowerCase());
  return words.join(" ").replace(/^./, (first) => first.toUpperCase());
}

/** Only costs get better or worse, and the library knows which those are. */
function Change({ statistic, before, after }: { statistic: string; before?: number; after?: number }): VNode {
  if (before === undefined || after === undefined || before === after) return <td />;
  const [old, now] = [before, after].map((value) => [
    { input: "", entry: "", stage: "", stats: { [statistic]: value } },
  ]);
  const { regressions, improvements } = compareStatistics(old, now);
  const verdict = regressions.length > 0 ? "worse" : improvements.length > 0 ? "better" : undefined;
  const size = Math.abs(after - before);
  const amount = before === 0 ? formatNumber(size) : `${((100 * size) / before).toFixed(size * 10 < before ? 1 : 0)}%`;
  return (
    <td class={verdict} title={verdict}>
      {after > before ? "+" : "−"}
      {amount}
    </td>
  );
}

export function Statistics({ sides }: { sides: Side[] }): VNode {
  const columns = sides.map(({ call }): Record<string, number | undefined> => call.answer?.output?.statistics ?? {});
  const keys = [...new Set(columns.flatMap(Object.keys))];
  if (keys.length === 0) return <Message title="Nothing has been compiled" />;
  const isCompared = sides.length > 1;
  const tables = Array.from({ length: Math.ceil(keys.length / ROWS_IN_TABLE) }, (_, n) =>
    keys.slice(n * ROWS_IN_TABLE, (n + 1) * ROWS_IN_TABLE),
  );
  return (
    <div class="tables">
      {tables.map((rows) => (
        <table key={rows[0]} class="figures">
          <thead>
            <tr>
              <th scope="col">Statistic</th>
              {sides.map(({ name, settings }) => (
                <th key={name} scope="col">
                  {isCompared ? `${name}: ${settings.target}` : settings.target}
                </th>
              ))}
              {isCompared && <th scope="col">Change</th>}
            </tr>
          </thead>
          <tbody>
            {rows.map((key) => (
              <tr key={key}>
                <th scope="row">{titleOf(key)}</th>
                {columns.map(({ [key]: value }, n) => (
                  <td key={n}>{value === undefined ? "–" : formatNumber(value)}</td>
                ))}
                {isCompared && <Change statistic={key} before={columns[0][key]} after={columns[1][key]} />}
              </tr>
            ))}
          </tbody>
        </table>
      ))}
    </div>
  );
}
