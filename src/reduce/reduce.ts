/** Shrinks a module for as long as a predicate holds, trying only what is valid and smaller. */
import { optimizeModule } from "../optimize/optimize.ts";
import type { OptimizeOptions } from "../optimize/options.ts";
import { Module } from "../spirv/module.ts";
import { EDIT_FINDERS, type EditFinder } from "./edits.ts";
import { Changes, Listing } from "./listing.ts";

export interface Judges {
  isValid(module: Module): boolean;
  stillFails(words: Uint32Array): Promise<boolean>;
}

/** Drops the blocks that an edit has cut off, and leaves all else. */
const PRUNE: OptimizeOptions = { passes: ["branches", "merge-blocks"] };
const CLEAN_UP: OptimizeOptions = { passes: ["branches", "merge-blocks", "dead-code"] };

/** With variables turned into values, to remove a store no longer leaves a load undefined. */
const SIMPLIFICATIONS: readonly OptimizeOptions[] = [
  { passes: [], stripDebug: true, stripNonSemantic: true },
  { passes: ["inline", "scalar-replacement", "ssa", "dead-code"] },
  { passes: ["ssa", "dead-code"] },
  { passes: ["fold", "numbering", "dead-code"], freezeSpecConstants: true },
  { goal: "size" },
  CLEAN_UP,
];

/** The module that is being reduced may be one that the optimizer fails on. */
function optimized(words: Uint32Array, options: OptimizeOptions): Uint32Array {
  try {
    return optimizeModule(new Module(words), options);
  } catch {
    return words;
  }
}

export class Reducer {
  private best: Listing;

  constructor(
    words: Uint32Array,
    private readonly judges: Judges,
  ) {
    this.best = new Listing(words);
  }

  async run(): Promise<Uint32Array> {
    // Cleaning up after each edit is much faster, but a fault may lie in code that it removes.
    for (const after of [CLEAN_UP, PRUNE, undefined]) {
      for (let before: Listing | undefined; before !== this.best; ) {
        before = this.best;
        for (const options of SIMPLIFICATIONS) await this.attempt(optimized(this.words, options));
        if (after && optimized(this.words, after).length < this.words.length) break;
        for (const find of EDIT_FINDERS) await this.edit(find, after);
      }
    }
    const compact = optimized(this.words, { passes: [], compactIds: true });
    const isBetter = compact.length <= this.words.length && compact[3] < this.words[3];
    return isBetter && (await this.holds(compact)) ? compact : this.words;
  }

  private get words(): Uint32Array {
    return this.best.module.originalWords;
  }

  /** Makes the edits in runs, from all at once down to one at a time. Going backward keeps the earlier ones in place. */
  private async edit(find: EditFinder, after: OptimizeOptions | undefined): Promise<void> {
    let edits = find(this.best);
    for (let run = edits.length; run > 0; run = run === 1 ? 0 : Math.min(Math.ceil(run / 2), edits.length)) {
      for (let end = edits.length; end > 0; end = Math.min(end - run, edits.length)) {
        const changes = new Changes(this.best);
        for (const edit of edits.slice(Math.max(end - run, 0), end)) edit(changes);
        const words = changes.apply();
        const cleaned = after && this.judges.isValid(new Module(words)) ? optimized(words, after) : words;
        if (await this.attempt(cleaned)) edits = find(this.best);
      }
    }
  }

  private async attempt(words: Uint32Array): Promise<boolean> {
    // Among modules of one size, that with less code counts as smaller, so no series of steps can go round.
    const growth = words.length - this.words.length || this.best.module.firstFunction - new Module(words).firstFunction;
    if (growth >= 0 || !(await this.holds(words))) return false;
    this.best = new Listing(words);
    return true;
  }

  private async holds(words: Uint32Array): Promise<boolean> {
    return this.judges.isValid(new Module(words)) && this.judges.stillFails(words);
  }
}
