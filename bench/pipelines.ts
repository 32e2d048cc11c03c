import { type CorpusModule, corpusModules } from "../test/support/corpus.ts";

export interface Pipeline {
  /** A compute module, or a vertex and a fragment module. */
  modules: CorpusModule[];
  isLarge: boolean;
}

/** What the stages of one pipeline have in common: their path, but for the word that names the stage. */
function stemOf({ name }: CorpusModule): string {
  return name.replace(/(?<![a-z])(vert(ex)?|frag(ment)?|[vfp]s)(?![a-z])(?=[^/]*$)/g, "*");
}

/** Each valid compute module of the corpus, and each vertex and fragment pair with the same folder and stem. */
export function corpusPipelines(): Pipeline[] {
  const usable = corpusModules().filter(({ valid, tags }) => valid && !tags.includes("multi-entry"));
  const ofStage = (stage: string): CorpusModule[] => usable.filter(({ stages }) => stages.join() === stage);
  const fragments = new Map(ofStage("frag").map((module) => [stemOf(module), module]));
  const pairs = ofStage("vert").flatMap((vertex) => {
    const fragment = fragments.get(stemOf(vertex));
    return fragment ? [[vertex, fragment]] : [];
  });
  return [...ofStage("comp").map((module) => [module]), ...pairs].map((modules) => ({
    modules,
    isLarge: modules.some(({ tags }) => tags.includes("large")),
  }));
}
