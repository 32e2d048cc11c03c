/**
 * Index sites in straight-line code share one report, which follows the last of them. Drivers inline every call, so a
 * report for each site would multiply the code, and the branch to it would keep loads from overlapping.
 */
import type { Builder } from "../../spirv/edit/builder.ts";
import type { Id, Inst } from "../../spirv/edit/editor.ts";
import type { Func } from "../../spirv/edit/functions.ts";
import { Op } from "../../spirv/enums.generated.ts";
import type { GuardContext } from "../context.ts";
import { isZero } from "../origin/integers.ts";
import type { Site } from "../site.ts";

/** Each site's index and length stay in registers until the report. */
const MAX_RUN_SITES = 16;

/** After these, the invocation may have ended, lost its right to write, or run a loop that needs to know of a fault. */
const ENDS_RUN = new Set([
  Op.FunctionCall,
  Op.DemoteToHelperInvocation,
  Op.ReportIntersectionKHR,
  Op.TraceRayKHR,
  Op.TraceNV,
  Op.TraceMotionNV,
  Op.TraceRayMotionNV,
]);

export interface Outcome {
  readonly site: Id;
  readonly ok: Id;
  /** Writes the reason and the details, on the path that reports. */
  describe(): Id[];
}

export class Run {
  /** 0 for a site that stands alone. */
  size = 0;
  private readonly outcomes: Outcome[] = [];

  /** Writes the report when every site of the run has been added. */
  add(cx: GuardContext, b: Builder, outcome: Outcome): void {
    const { outcomes } = this;
    if (outcomes.push(outcome) < this.size) return;
    b.ifThen(b.not(b.and(...outcomes.map(({ ok }) => ok))), () => {
      if (outcomes.length > 1) reportSeveral(cx, b, outcomes);
      else {
        const [reason, ...details] = outcome.describe();
        cx.log.report(b, outcome.site, reason, details);
      }
    });
  }
}

/** The run of each index site that has its instruction to itself. One within another check has none. */
export function findRuns(cx: GuardContext, fn: Func, chosen: Iterable<Site>): Map<Site, Run> {
  const lone = new Map<Inst, Site | undefined>();
  for (const site of chosen) lone.set(site.at, site.kind === "index" && !lone.has(site.at) ? site : undefined);
  const runs = new Map<Site, Run>();
  for (const { code } of fn.blocks) {
    let run: Run | undefined;
    for (let i = 1; i < code.length; i++) {
      const site = lone.get(code[i]);
      if (site) {
        if (run === undefined || run.size === MAX_RUN_SITES) run = new Run();
        run.size++;
        runs.set(site, run);
      } else if (run && (ENDS_RUN.has(cx.editor.opcode(code[i])) || (cx.options.stop && lone.has(code[i])))) {
        run = undefined;
      }
    }
  }
  return runs;
}

/**
 * Each turn reports the first site that is left, so a driver cannot count the turns and unroll them.
 * The loop is in a function of its own, so that it is not cut like the shader's.
 */
function reportSeveral(cx: GuardContext, b: Builder, outcomes: readonly Outcome[]): void {
  const failed = outcomes
    .map(({ ok }, i) => b.select(ok, b.word(0), b.word(1 << i)))
    .reduce((all, bit) => b.binary(Op.BitwiseOr, all, bit));
  const rows = outcomes.map(({ site, describe }) => [site, ...describe()]);
  const width = rows[0].length;
  cx.call(b, `reportIndices${rows.length}`, 0, [failed, ...rows.flat()], (b, failed, ...words) => {
    b.loop(
      [failed],
      ([left]) => b.not(isZero(b, left)),
      ([left]) => {
        let row = words.slice(-width);
        for (let i = rows.length - 2; i >= 0; i--) {
          const isDone = isZero(b, b.binary(Op.BitwiseAnd, left, b.word(1 << i)));
          row = row.map((word, column) => b.select(isDone, word, words[i * width + column]));
        }
        const [site, reason, ...details] = row;
        cx.log.report(b, site, reason, details);
        return [b.binary(Op.BitwiseAnd, left, b.binary(Op.ISub, left, b.word(1)))];
      },
    );
  });
}
