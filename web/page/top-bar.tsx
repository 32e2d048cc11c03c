import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { Toggle } from "./controls.tsx";
import { draftShader } from "./state/drafts.ts";
import { chosenFiles } from "./state/files.ts";
import type { Workspace } from "./state/use-workspace.ts";

/** Which parts of the page are shown. */
export interface Layout {
  files: boolean;
  source: boolean;
  spirv: boolean;
  compare: boolean;
}

const PARTS: [keyof Layout, string][] = [
  ["files", "Files"],
  ["source", "Source"],
  ["spirv", "SPIR-V"],
  ["compare", "Compare"],
];

function Chooser({ workspace, isFolder }: { workspace: Workspace; isFolder: boolean }): VNode {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <button type="button" class={isFolder ? "" : "primary"} onClick={() => input.current?.click()}>
        {isFolder ? "Open folder" : "Open files"}
      </button>
      <input
        ref={input}
        type="file"
        hidden
        multiple
        {...{ webkitdirectory: isFolder }}
        onChange={({ currentTarget }) => {
          if (currentTarget.files?.length) workspace.open(chosenFiles([...currentTarget.files]));
          // Choosing the same file again must count as a change.
          currentTarget.value = "";
        }}
      />
    </>
  );
}

const SYSTEM_DARK = matchMedia("(prefers-color-scheme: dark)");

/** Its choice holds until the system's theme changes. */
function ThemeToggle(): VNode {
  const [isDark, setDark] = useState(SYSTEM_DARK.matches);
  useEffect(() => {
    SYSTEM_DARK.onchange = ({ matches }) => {
      document.documentElement.style.colorScheme = "";
      setDark(matches);
    };
  }, []);
  const choose = (dark: boolean): void => {
    document.documentElement.style.colorScheme = dark ? "dark" : "light";
    setDark(dark);
  };
  return (
    <Toggle pressed={isDark} onToggle={choose}>
      Dark
    </Toggle>
  );
}

interface Props {
  workspace: Workspace;
  hasSource: boolean;
  layout: Layout;
  onLayout(layout: Layout): void;
  children: ComponentChildren;
}

export function TopBar({ workspace, hasSource, layout, onLayout, children }: Props): VNode {
  return (
    <header class="top" data-region>
      <h1>
        shaderwright <span>explorer</span>
      </h1>
      <div class="row">
        <Chooser workspace={workspace} isFolder={false} />
        <Chooser workspace={workspace} isFolder />
        <button type="button" onClick={() => workspace.add(draftShader())}>
          New
        </button>
      </div>
      {children}
      <span class="quiet grow" role="status">
        {workspace.opening ? "Opening…" : ""}
      </span>
      <fieldset class="joined" aria-label="Show">
        {PARTS.map(([part, name]) => (
          <Toggle
            key={part}
            disabled={part === "source" && !hasSource}
            pressed={layout[part]}
            onToggle={(shown) => onLayout({ ...layout, [part]: shown })}
          >
            {name}
          </Toggle>
        ))}
      </fieldset>
      <ThemeToggle />
    </header>
  );
}
