// Tests every axis of an image atomic before its texel pointer is formed. A test of the flattened index would not do:
// (-1, 1) and (width, 0) land on real texels.
import type { Builder } from "../../spirv/edit/builder.ts";
import type { Id, Inst } from "../../spirv/edit/editor.ts";
import { Capability, Dim, Op } from "../../spirv/enums.generated.ts";
import type { GuardContext } from "../context.ts";
import type { Use } from "../origin/carriers.ts";
import { isBelow, saturatedWord } from "../origin/integers.ts";
import { nameOfPart, type Path, pathsTo, pointeeOf, subscriptsOf } from "../origin/path.ts";
import type { Rebuilder } from "../origin/rebuild.ts";
import { accessOf, skipUnless } from "../origin/skip.ts";
import type { Site } from "../site.ts";
import { ImageFault } from "./layout.ts";

const FACES = 6;
const AXES: Partial<Record<Dim, number>> = {
  [Dim.Buffer]: 1,
  [Dim.Dim1D]: 1,
  [Dim.Dim2D]: 2,
  [Dim.Rect]: 2,
  [Dim.Dim3D]: 3,
  [Dim.Cube]: 2,
};

export function imageSite(cx: GuardContext, rebuilder: Rebuilder, { user, word }: Use): Site {
  const { editor } = cx;
  const trace = (): [Path, Inst] => {
    const [path] = pathsTo(editor, editor.word(user, word));
    const link = path.links.find(({ inst }) => editor.opcode(inst) === Op.ImageTexelPointer);
    return [path, link?.inst ?? cx.refuse(user, "texel-pointer", "the texel pointer was not formed in this function")];
  };
  const [found, texel] = trace();
  const shape = shapeOf(cx, texel);
  const subscripts = subscriptsOf(editor, found);
  return {
    kind: "image",
    at: user,
    variable: nameOfPart(editor, found.root, subscripts, subscripts.length),
    access: accessOf(editor, user),
    facts: { axes: shape.coordinates },
    rewrite(b, id, proceed) {
      const [path, pointer] = trace();
      editor.addCapability(Capability.ImageQuery);
      const image = b.load(editor.word(pointer, 3));
      if (rebuilder.isNonUniform(path)) rebuilder.markNonUniform(image);
      const size = sizeOf(b, image, shape);
      const place = wordsOf(b, editor.word(pointer, 4), shape.coordinates);
      const isInside = allBelow(b, place, size);
      let ok = isInside;
      let cause = (): Id => b.word(ImageFault.Outside);
      let details = (): Id[] => [...padded(b, place, shape.coordinates), ...padded(b, size, shape.coordinates)];
      if (shape.isMultisampled) {
        const sample = saturatedWord(b, editor.word(pointer, 5));
        const samples = b.op(Op.ImageQuerySamples, b.types.u32, image);
        const ofTexel = details;
        ok = b.and(isInside, isBelow(b, sample, samples));
        cause = () => b.select(isInside, b.word(ImageFault.NoSuchSample), b.word(ImageFault.Outside));
        details = () => [...ofTexel(), sample];
      }
      const within = (): Id => {
        editor.setWord(user, word, rebuilder.rebuild(b, path));
        return proceed();
      };
      return skipUnless(b, user, ok, within, () =>
        cx.log.report(b, { site: b.word(id), reason: cause(), facts: details() }),
      );
    },
  };
}

interface Shape {
  /** The components of the image's size, and of a coordinate. A cube's face makes them differ. */
  readonly sizes: number;
  readonly coordinates: number;
  readonly isCube: boolean;
  readonly isMultisampled: boolean;
}

function shapeOf(cx: GuardContext, texel: Inst): Shape {
  const { editor } = cx;
  const type = pointeeOf(editor, editor.word(texel, 3));
  const dim: Dim = editor.wordOf(type, 3);
  const axes = editor.opcodeOf(type) === Op.TypeImage && editor.wordOf(type, 7) !== 1 ? AXES[dim] : undefined;
  if (axes === undefined) return cx.refuse(texel, "image-shape", "an atomic needs a storage image or texel buffer");
  const isCube = dim === Dim.Cube;
  const sizes = axes + editor.wordOf(type, 5);
  const coordinates = isCube ? 3 : sizes;
  const given = editor.typeOf(editor.word(texel, 4));
  if (coordinates > 3 || (editor.opcodeOf(given) === Op.TypeVector ? editor.wordOf(given, 3) : 1) !== coordinates) {
    cx.refuse(texel, "image-shape", `the coordinate must have ${coordinates} components for this image`);
  }
  return { sizes, coordinates, isCube, isMultisampled: editor.wordOf(type, 6) === 1 };
}

/** A cube's third coordinate counts faces, and its size counts cubes. */
function sizeOf(b: Builder, image: Id, { sizes, isCube }: Shape): Id {
  const size = b.op(Op.ImageQuerySize, b.types.vector(b.types.u32, sizes), image);
  if (!isCube) return size;
  const faces = sizes === 3 ? b.binary(Op.IMul, b.component(size, 2), b.word(FACES)) : b.word(FACES);
  return b.vector(b.component(size, 0), b.component(size, 1), faces);
}

function wordsOf(b: Builder, coordinate: Id, count: number): Id {
  if (count === 1) return saturatedWord(b, coordinate);
  const { editor, types } = b;
  const type = editor.typeOf(coordinate);
  const words = types.vector(types.u32, count);
  if (editor.wordOf(editor.wordOf(type, 2), 2) === 32)
    return type === words ? coordinate : b.op(Op.Bitcast, words, coordinate);
  return b.vector(...Array.from({ length: count }, (_, i) => saturatedWord(b, b.component(coordinate, i))));
}

function allBelow(b: Builder, place: Id, size: Id): Id {
  const { editor, types } = b;
  const type = editor.typeOf(place);
  if (type === types.u32) return isBelow(b, place, size);
  return b.op(Op.All, types.bool, b.op(Op.ULessThan, types.vector(types.bool, editor.wordOf(type, 3)), place, size));
}

function padded(b: Builder, value: Id, count: number): Id[] {
  return [0, 1, 2].map((i) => (i >= count ? b.word(0) : count === 1 ? value : b.component(value, i)));
}
