import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { EntryPointReflection } from "../../../src/index.ts";
import { headingOf, reflectionTables, type Table } from "../../../src/reflect/table.ts";
import { count, Message } from "../controls.tsx";

const MAX_TABLES = 100;
const MAX_ROWS = 200;

function ReflectionTable({ title, header, rows }: Table): VNode {
  const columns = [...header.keys()].filter((column) => rows.some((row) => (row[column] ?? "") !== ""));
  return (
    <table class="listed">
      <caption>
        {title}
        {rows.length > MAX_ROWS && ` (the first ${MAX_ROWS} of ${count(rows.length, "row")})`}
      </caption>
      <thead>
        <tr>
          {columns.map((column) => (
            <th key={column} scope="col">
              {header[column]}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.slice(0, MAX_ROWS).map((row, n) => (
          <tr key={n}>
            {columns.map((column) => (
              <td key={column}>{row[column]}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function Reflection({ point }: { point: EntryPointReflection | undefined }): VNode {
  const tables = useMemo(() => (point ? reflectionTables(point) : []), [point]);
  if (!point) return <Message title="No entry point to reflect" />;
  return (
    <div class="tables">
      <p>
        {headingOf(point)}
        {tables.length > MAX_TABLES && ` (the first ${MAX_TABLES} of ${count(tables.length, "table")})`}
      </p>
      {tables.slice(0, MAX_TABLES).map((table, n) => (
        <ReflectionTable key={n} {...table} />
      ))}
    </div>
  );
}
