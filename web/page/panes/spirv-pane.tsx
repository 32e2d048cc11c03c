import type { VNode } from "preact";
import { describe } from "../../../src/base/errors.ts";
import { baseName } from "../../paths.ts";
import { count, Message, Unanswered } from "../controls.tsx";
import { Editor } from "../editor/editor.tsx";
import { save } from "../state/files.ts";
import type { Note } from "../state/note.ts";
import type { Shader } from "../state/use-shader.ts";
import type { Entry, Workspace } from "../state/use-workspace.ts";
import { Pane } from "./pane.tsx";

interface Props {
  entry: Entry;
  shader: Shader;
  notes: Note[];
  workspace: Workspace;
}

/** The start of the names of the files that are saved. */
export function stemOf({ path }: Entry): string {
  return baseName(path).replace(/\.(spv|spvasm)$/i, "");
}

function verdictOf({ module, problems, isBroken, call }: Shader): string {
  if (call.failure !== undefined) return call.failure;
  if (isBroken) return "Cannot be read";
  if (!module) return "";
  const source = module.source.text ? "" : " · No source: glslang -g and dxc -Zi keep it";
  const verdict = problems.length === 0 ? "Valid" : count(problems.length, "problem");
  return `${verdict} · ${count(module.subject.binary.length, "byte")}${source}`;
}

export function SpirvPane({ entry, shader, notes, workspace }: Props): VNode {
  const { text, problems, call } = shader;
  const links = shader.isCurrent ? shader.module?.links : undefined;
  const tools = (
    <>
      <span class="quiet grow">{baseName(entry.path)}</span>
      {workspace.edits.has(entry) && (
        <button type="button" onClick={() => workspace.edit(entry, undefined)}>
          Revert
        </button>
      )}
      {text !== undefined && (
        <button type="button" aria-label="Save the SPIR-V text" onClick={() => save(`${stemOf(entry)}.spvasm`, text)}>
          Save
        </button>
      )}
    </>
  );
  return (
    <Pane name="spirv" title="SPIR-V" tools={tools} facts={verdictOf(shader)} links={links} busy={call.busy}>
      {text !== undefined ? (
        <Editor
          key={entry.id}
          pane="spirv"
          label="SPIR-V text"
          language="spirv"
          onEdit={(edited) => workspace.edit(entry, edited)}
          {...{ text, links, notes }}
        />
      ) : problems.length > 0 ? (
        <Message title="This cannot be read" isError>
          <p>{describe(problems[0])}</p>
        </Message>
      ) : (
        <Unanswered call={call} doing="Reading" />
      )}
    </Pane>
  );
}
