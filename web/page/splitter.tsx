import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";

const KEY_STEP = 0.05;
const LEAST_SHARE = 0.1;

/** Moves the border between the two flex items beside it, by pointer or by arrow keys. */
export function Splitter({ label, isUpright }: { label: string; isUpright: boolean }): VNode {
  const element = useRef<HTMLDivElement>(null);
  const [share, setShare] = useState(0.5);

  /** @param shareOf Gives the first item's new share of both. */
  function move(shareOf: (share: number, start: number, length: number) => number): void {
    const items = [element.current?.previousElementSibling, element.current?.nextElementSibling] as HTMLElement[];
    const [first, second] = items.map((item) => item.getBoundingClientRect());
    const size = isUpright ? "width" : "height";
    const length = first[size] + second[size];
    const wanted = shareOf(first[size] / length, isUpright ? first.left : first.top, length);
    const next = Math.min(Math.max(wanted, LEAST_SHARE), 1 - LEAST_SHARE);
    const growth = items.reduce((sum, item) => sum + Number(getComputedStyle(item).flexGrow), 0);
    items[0].style.flexGrow = `${growth * next}`;
    items[1].style.flexGrow = `${growth * (1 - next)}`;
    setShare(next);
  }

  return (
    // biome-ignore lint/a11y/useSemanticElements: an hr can be neither focused nor moved
    <div
      ref={element}
      class="splitter"
      role="separator"
      tabIndex={0}
      aria-label={label}
      aria-orientation={isUpright ? "vertical" : "horizontal"}
      aria-valuenow={Math.round(share * 100)}
      onFocus={() => move((now) => now)}
      onPointerDown={(event) => {
        event.preventDefault();
        event.currentTarget.setPointerCapture(event.pointerId);
      }}
      onPointerMove={({ currentTarget, pointerId, clientX, clientY }) => {
        if (currentTarget.hasPointerCapture(pointerId))
          move((_, start, length) => ((isUpright ? clientX : clientY) - start) / length);
      }}
      onKeyDown={({ key }) => {
        const direction = (isUpright ? ["ArrowLeft", "ArrowRight"] : ["ArrowUp", "ArrowDown"]).indexOf(key);
        if (direction >= 0) move((now) => now + (direction === 0 ? -KEY_STEP : KEY_STEP));
      }}
    />
  );
}
