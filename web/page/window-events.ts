/** What the whole window listens for. */
import { useEffect, useState } from "preact/hooks";
import { droppedFiles } from "./state/files.ts";
import type { Workspace } from "./state/use-workspace.ts";

/** Where F6 lands in a region: the first of these that it has. */
const LANDINGS = ['[role="listbox"]', '[role="tab"][aria-selected="true"]', ".cm-content", "button, select"];

function cycleRegions(event: KeyboardEvent): void {
  if (event.key !== "F6") return;
  event.preventDefault();
  const landingOf = (region: Element): HTMLElement | undefined =>
    LANDINGS.flatMap((selector) => region.querySelector<HTMLElement>(selector) ?? [])[0];
  const regions = [...document.querySelectorAll("[data-region]")].filter(landingOf);
  const at = regions.findIndex((region) => region.contains(document.activeElement));
  landingOf(regions.at(event.shiftKey ? Math.max(at, 0) - 1 : (at + 1) % regions.length) as Element)?.focus();
}

/** Returns whether files are being dragged over the window. */
export function useWindowEvents({ open, edits }: Workspace): boolean {
  const [isDragging, setDragging] = useState(false);
  const hasEdits = edits.size > 0;

  useEffect(() => {
    const listening = new AbortController();
    // Captured, so that an editor does not take a dropped file for text to insert.
    const options = { signal: listening.signal, capture: true };
    const onDrag = (event: DragEvent): void => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      event.stopPropagation();
      setDragging(event.type === "dragover" || (event.type === "dragleave" && event.relatedTarget !== null));
      if (event.type === "drop") open(droppedFiles(event.dataTransfer));
    };
    for (const type of ["dragover", "dragleave", "drop"] as const) addEventListener(type, onDrag, options);
    addEventListener("keydown", cycleRegions, options);
    if (hasEdits) addEventListener("beforeunload", (event) => event.preventDefault(), options);
    return () => listening.abort();
  }, [hasEdits]);

  return isDragging;
}
