/** The shown shader: its text, its module and what it compiles to. */
import { useMemo, useRef } from "preact/hooks";
import type { EntryPointReflection } from "../../../src/index.ts";
import { baseName, folderOf } from "../../paths.ts";
import type { Compilation, Files, Inspection, ModuleView, Problem, Settings } from "../../protocol.ts";
import { compiler } from "./client.ts";
import { type CallState, useCall } from "./use-call.ts";
import type { Entry } from "./use-workspace.ts";

export const TYPING_PAUSE_MS = 200;
const NO_PROBLEMS: Problem[] = [];

export interface Shader {
  text: string | undefined;
  /** The last that could be read. While the text is broken, the other panes still show that one. */
  module: ModuleView | undefined;
  /** Whether `module` is that of `text`. */
  isCurrent: boolean;
  isBroken: boolean;
  /** While a shader is being read, that of the one before, so that the panes do not jump. */
  hasSource: boolean;
  problems: Problem[];
  call: CallState<Inspection>;
}

function sourcesBeside({ path, content, group }: Entry): Files {
  const folder = folderOf(content.kind === "function" ? content.library : path);
  const beside = group.others.filter((other) => folderOf(other) === folder);
  return new Map(beside.map((other) => [baseName(other), group.files.get(other) as Blob]));
}

export function useShader(entry: Entry | undefined, edit: string | undefined): Shader {
  const asOpened = useMemo(() => entry && { content: entry.content, sources: sourcesBeside(entry) }, [entry]);
  const asEdited = useMemo(
    () =>
      asOpened && edit !== undefined ? { ...asOpened, content: { kind: "text" as const, text: edit } } : undefined,
    [asOpened, edit],
  );
  const opened = useCall(compiler, "inspect", asOpened, { scope: entry });
  const edited = useCall(compiler, "inspect", asEdited, { scope: entry, delay: TYPING_PAUSE_MS });
  const call = asEdited ? edited : opened;
  const module = call.answer?.module;

  const lastRead = useRef<{ entry?: Entry; module?: ModuleView }>({});
  if (module || lastRead.current.entry !== entry) lastRead.current = { entry, module };
  const hasSource = useRef(true);
  if (!call.busy) hasSource.current = !!lastRead.current.module?.source.text;

  return {
    hasSource: hasSource.current,
    text: edit ?? (entry?.content.kind === "text" ? entry.content.text : opened.answer?.text),
    module: lastRead.current.module,
    isCurrent: module !== undefined && !call.busy,
    isBroken: call.answer ? module === undefined : call.failure !== undefined,
    problems: call.answer?.problems ?? NO_PROBLEMS,
    call,
  };
}

export function useOutput(
  scope: Entry | undefined,
  module: ModuleView | undefined,
  point: EntryPointReflection | undefined,
  settings: Settings | undefined,
): CallState<Compilation> {
  const request = useMemo(
    () =>
      module &&
      settings && { subject: module.subject, entry: point && { name: point.name, stage: point.stage }, settings },
    [module, point, settings],
  );
  return useCall(compiler, "compile", request, { scope });
}
