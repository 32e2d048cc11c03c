/** The opened shaders and jobs, which of them are shown, and the user's edits. */
import { useEffect, useRef, useState } from "preact/hooks";
import type { Files, Item } from "../../protocol.ts";
import { Client } from "./client.ts";
import { exampleFiles } from "./files.ts";

const FIRST_EXAMPLE = "faulty-palette/job.json";

/** Files that were opened together, and so can name one another. */
export interface Group {
  files: Files;
  others: string[];
  entries: Entry[];
  isExample: boolean;
}

export interface Entry extends Item {
  id: number;
  group: Group;
}

interface Shown {
  /** The one that is marked in the list. */
  picked?: Entry;
  shader?: Entry;
  job?: Entry;
}

export interface Workspace extends Shown {
  entries: Entry[];
  edits: ReadonlyMap<Entry, string>;
  opening: boolean;
  /** Why the last files could not be opened. */
  refusal: string | undefined;
  dismiss(): void;
  open(files: Promise<Files>): void;
  /** Adds an item of the page's own making, and shows it. */
  add(item: Item, group?: Group): void;
  pick(entry: Entry): void;
  /** With no text, goes back to the file. */
  edit(entry: Entry, text: string | undefined): void;
}

const lister = new Client();
let lastId = 0;

/** Whether a job's path for a shader leads to the entry, or to the library that holds it. */
function isNamedBy(path: string, { path: own, content }: Entry): boolean {
  return own === path || (content.kind === "function" && content.library === path);
}

function shownFor(picked: Entry, before: Shown): Shown {
  const { entries } = picked.group;
  const uses = (job: Entry | undefined, shader: Entry | undefined): boolean =>
    shader !== undefined && job?.group === shader.group && !!job.shaders?.some((path) => isNamedBy(path, shader));
  if (picked.role === "shader")
    return { picked, shader: picked, job: [before.job, ...entries].find((job) => uses(job, picked)) };
  const named = (picked.shaders ?? []).map((path) => entries.find((entry) => isNamedBy(path, entry)));
  return { picked, job: picked, shader: [before.shader, ...named].find((shader) => uses(picked, shader)) };
}

/** Files that are opened again, as after a build, take the place of their older selves. Edits are never lost by it. */
function isReplaced(older: Group, newer: Group, edits: Workspace["edits"]): boolean {
  if (older.isExample || older.files.size === 0 || [...edits.keys()].some(({ group }) => group === older)) return false;
  return [...older.files.keys()].every((path) => newer.files.has(path));
}

function join(group: Group, item: Item): Entry {
  const entry = { ...item, id: ++lastId, group };
  group.entries.push(entry);
  return entry;
}

export function useWorkspace(): Workspace {
  const [groups, setGroups] = useState<{ list: Group[]; entries: Entry[] }>({ list: [], entries: [] });
  const [shown, setShown] = useState<Shown>({});
  const [edits, setEdits] = useState<ReadonlyMap<Entry, string>>(new Map());
  const [opening, setOpening] = useState(0);
  const [refusal, setRefusal] = useState<string>();
  const latest = useRef(0);
  const edited = useRef(edits);
  edited.current = edits;

  const pick = (entry: Entry): void => setShown((before) => shownFor(entry, before));
  const include = (group: Group): void =>
    setGroups(({ list: before }) => {
      const list = before.includes(group)
        ? before
        : [group, ...before.filter((older) => !isReplaced(older, group, edited.current))];
      return { list, entries: list.flatMap(({ entries }) => entries) };
    });

  async function open(coming: Promise<Files>, isExample = false): Promise<void> {
    const turn = ++latest.current;
    setRefusal(undefined);
    setOpening((count) => count + 1);
    try {
      const files = await coming;
      const { items, others } = await lister.call("list", files, new AbortController().signal);
      const group: Group = { files, others, entries: [], isExample };
      const entries = items.map((item) => join(group, item));
      include(group);
      const first = entries.find(({ path, role }) => (isExample ? path === FIRST_EXAMPLE : role === "job"));
      if (turn === latest.current) pick(first ?? entries[0]);
    } catch (error) {
      setRefusal((error as Error).message);
    } finally {
      setOpening((count) => count - 1);
    }
  }

  useEffect(() => void open(Promise.resolve(exampleFiles()), true), []);

  return {
    ...shown,
    entries: groups.entries,
    edits,
    opening: opening > 0,
    refusal,
    dismiss: () => setRefusal(undefined),
    open,
    add(item, group = { files: new Map(), others: [], entries: [], isExample: false }) {
      const entry = join(group, item);
      include(group);
      pick(entry);
    },
    pick,
    edit: (entry, text) =>
      setEdits((before) => {
        const after = new Map(before);
        if (text === undefined) after.delete(entry);
        else after.set(entry, text);
        return after;
      }),
  };
}
