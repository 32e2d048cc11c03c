/** The tabs below the panes. */
import type { ComponentChildren, VNode } from "preact";
import { formatNumber } from "../controls.tsx";

const TABS = ["Problems", "Statistics", "Registers", "Reflection", "Job"] as const;
export type Tab = (typeof TABS)[number];

interface Props {
  tab: Tab;
  onTab(tab: Tab): void;
  /** How many things are wrong in each. */
  alarms: Partial<Record<Tab, number>>;
  tools: ComponentChildren;
  children: ComponentChildren;
}

export function Details({ tab, onTab, alarms, tools, children }: Props): VNode {
  function onKeyDown({ key }: KeyboardEvent): void {
    const at = TABS.indexOf(tab);
    const index = { ArrowLeft: at - 1, ArrowRight: (at + 1) % TABS.length, Home: 0, End: -1 }[key];
    const next = index === undefined ? undefined : TABS.at(index);
    if (next === undefined) return;
    onTab(next);
    document.getElementById(`tab-${next}`)?.focus();
  }

  return (
    <section class="details" aria-label="Details" data-region>
      <header>
        <div role="tablist" aria-label="Details" onKeyDown={onKeyDown}>
          {TABS.map((name) => (
            <button
              key={name}
              id={`tab-${name}`}
              type="button"
              role="tab"
              aria-selected={name === tab}
              aria-controls="tab-panel"
              tabIndex={name === tab ? 0 : -1}
              onClick={() => onTab(name)}
            >
              {name} {alarms[name] ? <span class="alarm">{formatNumber(alarms[name])}</span> : null}
            </button>
          ))}
        </div>
        {tools}
      </header>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and may hold nothing else to focus */}
      <div key={tab} id="tab-panel" role="tabpanel" aria-labelledby={`tab-${tab}`} tabIndex={0}>
        {children}
      </div>
    </section>
  );
}
