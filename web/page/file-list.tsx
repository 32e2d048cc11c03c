/** The opened shaders and jobs. Only the rows in sight exist, since an archive can hold very many. */
import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { baseName, folderOf } from "../paths.ts";
import { formatNumber } from "./controls.tsx";
import type { Entry, Workspace } from "./state/use-workspace.ts";

const ROW_HEIGHT = 42;
const PAGE_ROWS = 10;

function placeOf({ path, group }: Entry): string {
  return [group.isExample ? "example" : "", folderOf(path).slice(0, -1)].filter(Boolean).join(" · ");
}

export function FileList({ workspace }: { workspace: Workspace }): VNode {
  const { entries, picked, edits, pick } = workspace;
  const [filter, setFilter] = useState("");
  const [scrollTop, setScrollTop] = useState(0);
  const list = useRef<HTMLDivElement>(null);
  const rows = useMemo(() => {
    const wanted = filter.toLowerCase();
    return entries.filter(({ path }) => path.toLowerCase().includes(wanted));
  }, [entries, filter]);
  const current = useMemo(() => rows.indexOf(picked as Entry), [rows, picked]);

  useLayoutEffect(() => setFilter(""), [entries]);
  useLayoutEffect(() => {
    const element = list.current as HTMLElement;
    const top = Math.max(current, 0) * ROW_HEIGHT;
    element.scrollTop = Math.min(top, Math.max(element.scrollTop, top + ROW_HEIGHT - element.clientHeight));
    setScrollTop(element.scrollTop);
  }, [rows, current]);

  function onKeyDown(event: KeyboardEvent): void {
    const steps: Record<string, number | undefined> = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: PAGE_ROWS,
      PageUp: -PAGE_ROWS,
    };
    const step =
      event.currentTarget === list.current ? { ...steps, Home: -Infinity, End: Infinity }[event.key] : steps[event.key];
    if (step === undefined || rows.length === 0) return;
    event.preventDefault();
    pick(rows[Math.min(Math.max(current + step, 0), rows.length - 1)]);
  }

  const first = Math.floor(scrollTop / ROW_HEIGHT);
  const inSight = rows.slice(first, first + Math.ceil(screen.height / ROW_HEIGHT) + PAGE_ROWS);
  return (
    <nav class="files" aria-label="Files" data-region>
      <input
        type="search"
        aria-label="Filter the files"
        placeholder={`Filter ${formatNumber(entries.length)} files`}
        value={filter}
        onInput={({ currentTarget }) => setFilter(currentTarget.value)}
        onKeyDown={onKeyDown}
      />
      <div
        ref={list}
        role="listbox"
        tabIndex={0}
        aria-label="Shaders and jobs"
        aria-activedescendant={inSight.includes(picked as Entry) ? `file-${picked?.id}` : undefined}
        onKeyDown={onKeyDown}
        onScroll={({ currentTarget }) => setScrollTop(currentTarget.scrollTop)}
      >
        <div style={{ height: `${rows.length * ROW_HEIGHT}px`, paddingTop: `${first * ROW_HEIGHT}px` }}>
          {inSight.map((entry, n) => (
            // biome-ignore lint/a11y/useKeyWithClickEvents lint/a11y/useFocusableInteractive: the list has the focus and takes the keys
            <div
              key={entry.id}
              id={`file-${entry.id}`}
              role="option"
              aria-selected={entry === picked}
              aria-posinset={first + n + 1}
              aria-setsize={rows.length}
              title={entry.path}
              style={{ height: `${ROW_HEIGHT}px` }}
              onClick={() => pick(entry)}
            >
              <span class="name">{baseName(entry.path)}</span>
              {edits.has(entry) && <span class="tag">edited</span>}
              {entry.role === "job" && !edits.has(entry) && <span class="tag">job</span>}
              <span class="place">
                <bdi dir="ltr">{placeOf(entry)}</bdi>
              </span>
            </div>
          ))}
        </div>
      </div>
      <p class="hint">
        {rows.length === 0 && filter !== "" ? "No file's path holds that. " : ""}
        Drop .spv, .metallib or .foz files, or a folder. They stay on this machine.
      </p>
    </nav>
  );
}
