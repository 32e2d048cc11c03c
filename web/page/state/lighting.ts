/** Which lines are lit. It changes with every move of the pointer, so it is kept outside the components' state. */
import { useLayoutEffect, useState } from "preact/hooks";
import type { Links } from "../../protocol.ts";

export type PaneName = "source" | "spirv" | "A" | "B" | "job";

/** A line of the SPIR-V pane and one of the source pane. Either may be 0. */
export interface Spot {
  spirv: number;
  source: number;
}

export enum Match {
  None,
  /** From the same source line, but another instruction. */
  Near,
  Exact,
}

export const NOWHERE: Spot = { spirv: 0, source: 0 };

export function spotAt(links: Links | undefined, line: number): Spot {
  return { spirv: links?.spirv[line] ?? 0, source: links?.source[line] ?? 0 };
}

export function matchOf(spot: Spot, pane: PaneName, links: Links, line: number): Match {
  if (spot.spirv !== 0 && links.spirv[line] === spot.spirv) return Match.Exact;
  if (spot.source === 0 || links.source[line] !== spot.source) return Match.None;
  return spot.spirv === 0 || pane === "source" ? Match.Exact : Match.Near;
}

/** The lines that match best. */
export function bestLines(spot: Spot, pane: PaneName, links: Links | undefined): number[] {
  const found: number[][] = [[], [], []];
  for (let line = 1; links && line < links.spirv.length; line++) {
    const match = matchOf(spot, pane, links, line);
    if (match !== Match.None) found[match].push(line);
  }
  return found[found[Match.Exact].length > 0 ? Match.Exact : Match.Near];
}

export interface LitPane {
  /** Scrolls to the longest run of lit lines, unless it is in sight. */
  reveal(): void;
  /** Scrolls to the next run of lit lines. */
  revealNext(): void;
  moveCursor(line: number): void;
  focus(): void;
}

class Lighting {
  readonly panes = new Map<PaneName, LitPane>();
  /** Where the cursor was last put. */
  pinned = NOWHERE;
  private hovered: Spot | undefined;
  private readonly listeners = new Set<() => void>();

  get spot(): Spot {
    return this.hovered ?? this.pinned;
  }

  /** Returns what ends the subscription. */
  subscribe(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  pin(spot: Spot, from?: PaneName): void {
    this.pinned = spot;
    this.hovered = undefined;
    this.notify();
    for (const [name, pane] of this.panes) if (name !== from) pane.reveal();
  }

  hover(spot: Spot): void {
    const hovered = spot.spirv === 0 && spot.source === 0 ? undefined : spot;
    if (hovered?.spirv === this.hovered?.spirv && hovered?.source === this.hovered?.source) return;
    this.hovered = hovered;
    this.notify();
  }

  /** Puts the cursor and the keyboard's focus on a SPIR-V line. */
  goTo(line: number): void {
    this.panes.get("spirv")?.moveCursor(line);
    this.panes.get("spirv")?.focus();
  }

  private notify(): void {
    for (const listener of this.listeners) listener();
  }
}

export const lighting: Lighting = new Lighting();

export function usePinned(): Spot {
  const [, setSeen] = useState(lighting.pinned);
  useLayoutEffect(() => lighting.subscribe(() => setSeen(lighting.pinned)), []);
  return lighting.pinned;
}
