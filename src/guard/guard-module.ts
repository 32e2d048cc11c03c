/** Finds every site, rewrites the chosen ones, and then makes sure that what follows a fault ends. */
import { ShaderError, show } from "../base/errors.ts";
import { bytesOf } from "../spirv/binary.ts";
import type { Builder } from "../spirv/edit/builder.ts";
import { Editor, type Id, type Inst, Workspace } from "../spirv/edit/editor.ts";
import { bodyStart, type Func } from "../spirv/edit/functions.ts";
import { type Replacement, rewriteFunction } from "../spirv/edit/rewrite.ts";
import { ExecutionMode, FunctionControl, Op, StorageClass } from "../spirv/enums.generated.ts";
import { enumerantName } from "../spirv/grammar.ts";
import type { Module } from "../spirv/module.ts";
import { kindOf } from "./address/accesses.ts";
import { BoundsGuard } from "./address/bounds.ts";
import { isDevicePointer } from "./address/pointers.ts";
import { TranslateGuard } from "./address/translate.ts";
import { type Entry, GuardContext } from "./context.ts";
import { splitCopies } from "./copies.ts";
import { describeSites, hashSites, type NumberedSite } from "./describe.ts";
import { canTestEarly } from "./early-tests.ts";
import { placeFlushes } from "./flushes.ts";
import { introduce, invocationNames } from "./invocation.ts";
import { refuseUnknown } from "./known.ts";
import { logBytes } from "./layout.ts";
import { hasLoops, hasWorkgroup, LoopCutter } from "./loops.ts";
import { badOption, checkOptions, type GuardOptions } from "./options.ts";
import { ResourceGuard } from "./resources.ts";
import type { Guard, Site } from "./site.ts";
import { SITE_MAP_VERSION, type SiteMap } from "./site-map.ts";
import { Stops } from "./stop.ts";

const SPIRV_1_4 = 0x10400;
const WORDS_WORTH_COUNTING = 2 ** 19;
const workspace = new Workspace();

/** Outermost first. A bounds check may serve several accesses, so no other check may come around it. */
function guardsFor(cx: GuardContext, functions: readonly Func[], stops: Stops): Guard[] {
  const guards = [new ResourceGuard(cx, functions)];
  if (!cx.hasDeviceAddresses || !cx.wants("address")) return guards;
  return cx.options.profile === "translate"
    ? [...guards, new TranslateGuard(cx, stops)]
    : [new BoundsGuard(cx, stops), ...guards];
}

export function guardModule(module: Module, options: GuardOptions): { code: Uint8Array; map: SiteMap } {
  checkOptions(options);
  const editor = new Editor(module, workspace);
  refuseUnknown(editor);
  const cx = new GuardContext(editor, options);
  const stops = new Stops(cx);
  const functions = prepareFunctions(cx);
  const guards = guardsFor(cx, functions, stops);
  const found = findSites(cx, functions, guards);
  const chosen = chooseSites(found, options.sites);
  const hash = hashSites(editor, found);
  cx.log.hash = hash;
  cx.log.siteCount = found.length;
  const sites = describeSites(editor, chosen);
  if (chosen.length > 0) rewriteModule(cx, guards, stops, chosen);
  const map: SiteMap = {
    version: SITE_MAP_VERSION,
    hash: hexWord(hash[1]) + hexWord(hash[0]),
    profile: options.profile ?? "bounds",
    tracksPages: options.trackPages === true,
    bindings: cx.bindings,
    siteCount: found.length,
    logBytes: logBytes(found.length),
    entryPoints: cx.entries.map((entry) => ({
      name: entry.name,
      stage: enumerantName("ExecutionModel", entry.model),
      invocation: invocationNames(entry.model),
      stops: stops.canStop(entry.fn),
    })),
    sites,
  };
  return { code: chosen.length > 0 ? editor.encode() : bytesOf(module.originalWords), map };
}

/** The image guard alone, with no log: an atomic outside its image touches nothing and gives zero. */
export function suppressImageFaults(module: Module): Uint8Array {
  const editor = new Editor(module, workspace);
  const cx = new GuardContext(editor, { kinds: ["image"] });
  cx.log.isSilent = true;
  const functions = prepareFunctions(cx);
  const guard = new ResourceGuard(cx, functions);
  for (const [fn, sites] of sitesByFunction(findSites(cx, functions, [guard]))) rewriteSites(cx, fn, sites);
  guard.finish();
  return editor.encode();
}

function sitesByFunction(sites: readonly NumberedSite[]): Map<Func, Map<Site, number>> {
  const byFunction = new Map<Func, Map<Site, number>>();
  for (const { fn, site, id } of sites) byFunction.set(fn, (byFunction.get(fn) ?? new Map()).set(site, id));
  return byFunction;
}

/** Halves are small integers, which print much faster than a whole word. */
function hexWord(word: number): string {
  return ((word >>> 16) | 0x10000).toString(16).slice(1) + ((word & 0xffff) | 0x10000).toString(16).slice(1);
}

function chooseEntries({ entries, options }: GuardContext): Entry[] {
  if (entries.length === 0) {
    throw new ShaderError({ code: "guard/no-entry-point", message: "the module has no entry point to guard" });
  }
  if (options.entry === undefined) return entries;
  const names = [options.entry].flat();
  const missing = names.find((name) => !entries.some((entry) => entry.name === name));
  if (missing === undefined) return entries.filter((entry) => names.includes(entry.name));
  const known = entries.map((entry) => JSON.stringify(entry.name)).join(", ");
  throw badOption(`there is no entry point ${JSON.stringify(missing)}; the module has ${known}`);
}

/** Those that the chosen entry points reach. */
function prepareFunctions(cx: GuardContext): Func[] {
  const { editor } = cx;
  const reached = cx.calls.withCallees(chooseEntries(cx).map((entry) => entry.fn));
  const functions = editor.functions.filter((fn) => reached.has(fn));
  for (const fn of functions) splitCopies(editor, fn);
  return functions;
}

function findSites(cx: GuardContext, functions: readonly Func[], guards: readonly Guard[]): NumberedSite[] {
  const { editor } = cx;
  if (editor.module.words.length > WORDS_WORTH_COUNTING) cx.checkSiteCount(fewestSites(cx, functions, guards));
  const found: NumberedSite[] = [];
  for (const fn of functions) {
    const sites = guards.flatMap((guard) => guard.find(fn)).filter((site) => cx.wants(site.kind));
    cx.checkSiteCount(found.length + sites.length);
    sites.sort((p, q) => editor.origin(p.at) - editor.origin(q.at) || p.at - q.at);
    for (const site of sites) found.push({ id: found.length + 1, fn, site });
  }
  return found;
}

/** Describing a site costs far more than counting it, so a module that has too many is mostly refused by this count. */
function fewestSites(cx: GuardContext, functions: readonly Func[], guards: readonly Guard[]): number {
  const { editor } = cx;
  const checksAddresses = cx.hasDeviceAddresses && cx.wants("address");
  const isSite = (access: Inst): boolean => {
    const pointer = editor.word(access, editor.resultType(access) === 0 ? 1 : 3);
    if (checksAddresses && isDevicePointer(editor, pointer)) return true;
    for (let n = 0; n < guards.length; n++) if (guards[n].isSite?.(access, pointer)) return true;
    return false;
  };
  let count = 0;
  for (const { blocks } of functions) {
    for (const { code } of blocks) {
      for (let i = 1; i < code.length; i++)
        if (kindOf(editor.opcode(code[i])) !== undefined && isSite(code[i])) count++;
    }
  }
  return count;
}

function chooseSites(found: NumberedSite[], ids: readonly number[] | undefined): NumberedSite[] {
  if (ids === undefined) return found;
  const missing = ids.findIndex((id) => !Number.isInteger(id) || id < 1 || id > found.length);
  if (missing >= 0) throw badOption(`there is no site ${show(ids[missing])}; the module has ${found.length}`);
  const wanted = new Set(ids);
  return found.filter(({ id }) => wanted.has(id));
}

function rewriteModule(
  cx: GuardContext,
  guards: readonly Guard[],
  stops: Stops,
  chosen: readonly NumberedSite[],
): void {
  const { editor } = cx;
  const byFunction = sitesByFunction(chosen);
  const faulting = cx.calls.withCallers(byFunction.keys());
  const entries = cx.entries.filter((entry) => faulting.has(entry.fn));
  const early = entries.filter((entry) => canTestEarly(cx, entry));
  const running = [...cx.calls.withCallees(entries.map((entry) => entry.fn))];
  for (const fn of running) allowInlining(editor, fn);
  const looping = cx.options.loopBudget === false ? [] : running.filter((fn) => hasLoops(editor, fn));
  cx.log.cutsLoops = looping.length > 0;
  for (const [fn, sites] of byFunction) {
    for (const guard of guards) guard.prepare?.(fn, sites);
    rewriteSites(cx, fn, sites);
  }
  for (const guard of guards) guard.finish?.();
  stops.unwind();
  const cutter = looping.length > 0 ? new LoopCutter(cx) : undefined;
  cutter?.cut(looping);
  placeFlushes(cx, entries, cutter);
  for (const entry of cx.entries) if (cutter?.votesIn(entry)) prepend(editor, entry.fn, (b) => cutter.clearStamp(b));
  if (cx.entries.length > 1) for (const entry of entries) prepend(editor, entry.fn, (b) => introduce(cx, b, entry));
  for (const entry of early) editor.declare(Op.ExecutionMode, [entry.fn.id, ExecutionMode.EarlyFragmentTests]);
  if (editor.module.version < SPIRV_1_4) return;
  const unshared = cx.variables.filter((id) => editor.wordOf(id, 3) !== StorageClass.Workgroup);
  for (const entry of cx.entries) editor.addToInterface(entry.index, hasWorkgroup(entry) ? cx.variables : unshared);
}

/** With the guards' branches in or around a call that it does not inline, NVIDIA's driver may lose the device. */
function allowInlining(editor: Editor, fn: Func): void {
  const inst = editor.definition(fn.id);
  editor.setWord(inst, 3, editor.word(inst, 3) & ~FunctionControl.DontInline);
}

function prepend(editor: Editor, fn: Func, write: (b: Builder) => void): void {
  const [first] = fn.blocks;
  const replacement: Replacement = (b, inst) => {
    write(b);
    b.add(inst);
  };
  rewriteFunction(editor, fn, new Map([[first.code[bodyStart(editor, first)], replacement]]));
}

function rewriteSites(cx: GuardContext, fn: Func, sites: ReadonlyMap<Site, number>): void {
  const nests = new Map<Inst, [Site, number][]>();
  for (const pair of sites) nests.set(pair[0].at, [...(nests.get(pair[0].at) ?? []), pair]);
  const replacements = new Map<Inst, Replacement>();
  for (const [inst, nest] of nests) replacements.set(inst, (b) => rewriteNest(cx, b, inst, nest));
  rewriteFunction(cx.editor, fn, replacements);
}

function rewriteNest(cx: GuardContext, b: Builder, inst: Inst, nest: readonly [Site, number][]): void {
  cx.notes.open(b);
  const step = (depth: number): Id =>
    depth < nest.length ? nest[depth][0].rewrite(b, nest[depth][1], () => step(depth + 1)) : b.addCopy(inst);
  b.defineAs(inst, step(0));
}
