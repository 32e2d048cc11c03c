/** Live registers along the code. The plot is also a slider, which moves the output's cursor. */
import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Output, Pressure } from "../../protocol.ts";
import { formatNumber, Message } from "../controls.tsx";
import { lighting, Match, matchOf, usePinned } from "../state/lighting.ts";
import type { Side } from "../state/side.ts";

/** Longer code is drawn with the highest value of each column, so that no peak is lost. */
const MAX_COLUMNS = 1000;
const GRID_LINES = 4;

const peakOf = (live: Int32Array): number => live.reduce((a, b) => Math.max(a, b), 0);

/** The outline of the steps, in a box that is as wide as `values` is long, with zero at its top. */
function stepsOf(values: Int32Array): string {
  const stride = Math.ceil(values.length / MAX_COLUMNS);
  let path = "M0 0";
  for (let at = 0; at < values.length; at += stride)
    path += `V${-peakOf(values.subarray(at, at + stride))}H${Math.min(at + stride, values.length)}`;
  return `${path}V0`;
}

interface PlotProps {
  side: Side;
  output: Output;
  pressure: Pressure;
  /** The value at the top of the plot. */
  ceiling: number;
}

function Plot({ side, output, pressure: { lines, files }, ceiling }: PlotProps): VNode {
  const [chosen, setChosen] = useState(0);
  const spot = usePinned();
  // The slider follows a cursor that was moved elsewhere.
  const at = useMemo(() => {
    const isLit = (line: number): boolean => matchOf(spot, side.name, output.links, line) === Match.Exact;
    const own = Math.min(chosen, lines.length - 1);
    const lit = isLit(lines[own]) ? own : lines.findIndex(isLit);
    return lit < 0 ? own : lit;
  }, [spot, output, chosen]);
  const series = useMemo(
    () => files.map(({ name, live }) => ({ name, peak: peakOf(live), path: stepsOf(live) })),
    [files],
  );
  const litPath = useMemo(
    () => stepsOf(lines.map((line) => (matchOf(spot, side.name, output.links, line) === Match.None ? 0 : ceiling))),
    [spot, output, ceiling],
  );

  function choose(index: number): void {
    const next = Math.min(Math.max(Math.floor(index), 0), lines.length - 1);
    setChosen(next);
    lighting.panes.get(side.name)?.moveCursor(lines[next]);
  }

  function onKeyDown(event: KeyboardEvent): void {
    const page = Math.ceil(lines.length / 20);
    const step = {
      ArrowRight: 1,
      ArrowUp: 1,
      ArrowLeft: -1,
      ArrowDown: -1,
      PageUp: page,
      PageDown: -page,
      Home: -at,
      End: lines.length,
    }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    choose(at + step);
  }

  function onPointer({ buttons, clientX, currentTarget }: PointerEvent): void {
    const { left, width } = (currentTarget as Element).getBoundingClientRect();
    if (buttons === 1) choose(((clientX - left) / width) * lines.length);
  }

  const live = files.map((file) => `${file.name} ${file.live[at]}`).join(", ");
  const reading = `Instruction ${formatNumber(at + 1)} of ${formatNumber(lines.length)}: ${live}`;
  const ticks = Array.from({ length: GRID_LINES + 1 }, (_, n) => (ceiling * (GRID_LINES - n)) / GRID_LINES);
  return (
    <figure class="plot">
      <figcaption>
        <b>{output.target}</b>
        {series.map(({ name, peak }, n) => (
          <button
            key={name}
            type="button"
            class={`link series-${n}`}
            title="Go to the peak"
            onClick={() => choose(files[n].live.indexOf(peak))}
          >
            {name}, peak {peak}
          </button>
        ))}
        <span class="quiet grow">{reading}</span>
      </figcaption>
      <div class="axis" aria-hidden="true">
        {ticks.map((tick) => (
          <span key={tick}>{tick}</span>
        ))}
      </div>
      <div
        class="area"
        role="slider"
        tabIndex={0}
        aria-label={`Live registers of output ${side.name}`}
        aria-valuemin={1}
        aria-valuemax={lines.length}
        aria-valuenow={at + 1}
        aria-valuetext={reading}
        onKeyDown={onKeyDown}
        onPointerDown={onPointer}
        onPointerMove={onPointer}
      >
        <svg viewBox={`0 ${-ceiling} ${lines.length} ${ceiling}`} preserveAspectRatio="none" aria-hidden="true">
          <path class="lit" d={litPath} />
          <path class="grid" d={ticks.map((tick) => `M0 ${-tick}H${lines.length}`).join("")} />
          {series.map(({ name, path }, n) => (
            <path key={name} class={`series series-${n}`} d={path} />
          ))}
          <path class="cursor" d={`M${at + 0.5} 0V${-ceiling}`} />
        </svg>
      </div>
    </figure>
  );
}

export function Registers({ sides }: { sides: Side[] }): VNode {
  const plots = sides.flatMap((side) => {
    const output = side.call.answer?.output;
    return output?.pressure ? { side, output, pressure: output.pressure } : [];
  });
  if (plots.length === 0) {
    return (
      <Message title="No registers to plot">
        <p>They come with code for an AMD or Adreno target.</p>
      </Message>
    );
  }
  // Both plots have one scale, with whole numbers at its grid lines.
  const peak = Math.max(...plots.flatMap(({ pressure }) => pressure.files.map(({ live }) => peakOf(live))));
  const ceiling = Math.ceil((peak + 1) / GRID_LINES) * GRID_LINES;
  return (
    <div class="plots">
      {plots.map((plot) => (
        <Plot key={plot.side.name} {...plot} ceiling={ceiling} />
      ))}
    </div>
  );
}
