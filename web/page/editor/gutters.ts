import type { Extension } from "@codemirror/state";
import { GutterMarker, gutter, lineNumbers } from "@codemirror/view";

/** A number for each line, drawn over a bar of its size. */
export interface Meter {
  /** What the numbers count. */
  title: string;
  /** By line, from 1. Zeros are left out. */
  values: Int32Array;
}

class MeterMarker extends GutterMarker {
  constructor(
    private readonly value: number,
    private readonly most: number,
    private readonly title: string,
  ) {
    super();
  }

  override eq({ value, most, title }: MeterMarker): boolean {
    return value === this.value && most === this.most && title === this.title;
  }

  override toDOM(): HTMLElement {
    const element = document.createElement("div");
    element.textContent = `${this.value}`;
    element.title = `${this.value} ${this.title}`;
    element.style.setProperty("--share", `${(100 * this.value) / this.most}%`);
    return element;
  }
}

function meterGutter({ title, values }: Meter): Extension {
  const most = values.reduce((a, b) => Math.max(a, b), 1);
  return gutter({
    class: "meter",
    initialSpacer: () => new MeterMarker(most, most, title),
    lineMarker({ state }, { from }) {
      const value = values[state.doc.lineAt(from).number];
      return value ? new MeterMarker(value, most, title) : null;
    },
  });
}

/** @param numbers By line, from 1, the numbers to show in place of the lines' own. */
export function gutters(numbers: Int32Array | undefined, meter: Meter | undefined): Extension {
  // The editor sizes the gutter by asking for a line past the last.
  const widest = numbers?.reduce((a, b) => Math.max(a, b), 1);
  const formatNumber = (line: number): string => `${(numbers ? (numbers[line] ?? widest) : line) || ""}`;
  return [lineNumbers({ formatNumber }), meter ? meterGutter(meter) : []];
}
