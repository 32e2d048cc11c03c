import type { Dim } from "../../spirv/enums.generated.ts";
import type { Handle, HandlePiece } from "../value.ts";

/** A texture as it is declared in Metal. */
export interface Texture {
  type: string;
  scalar: string;
  /** SPIR-V's. */
  dim: Dim;
  arrayed: boolean;
  multisampled: boolean;
  isDepth: boolean;
  /** A 1D image or texel buffer for which a 2D texture stands in. */
  isWidened: boolean;
  access: "sample" | "read" | "write" | "read_write";
  hasAtomics: boolean;
}

/** `exists` says whether the index that picked an atomic image lay within its array. */
export type Role = "texture" | "sampler" | "words" | "swizzle" | "exists";

export interface Piece extends HandlePiece {
  role: Role;
  /** Of an element, if this is an array. */
  elementType: string;
}

export const SUFFIXES: Record<Role, string> = {
  texture: "",
  sampler: "_sampler",
  words: "_atomic",
  swizzle: "_swizzle",
  exists: "_exists",
};

export class ImageHandle implements Handle {
  constructor(
    readonly texture: Texture | undefined,
    readonly parts: Piece[],
    /** Of an array. */
    readonly length: number,
  ) {}

  /** The piece's text, or "". */
  text(role: Role): string {
    for (const part of this.parts) if (part.role === role) return part.text;
    return "";
  }

  /** An atomic image outside its array has the size 0, which fails the guard of every atomic on it. */
  element(index: string): Handle {
    const isChecked = this.texture?.hasAtomics && !(/^\d+u?$/.test(index) && Number.parseInt(index, 10) < this.length);
    const safe = isChecked ? `min(uint(${index}), ${this.length - 1}u)` : index;
    const parts = this.parts.map((part) => ({ ...part, type: part.elementType, text: `${part.text}[${safe}]` }));
    if (isChecked) {
      const text = `(ulong(${index}) < ${this.length}ul)`;
      parts.push({ role: "exists", type: "bool", elementType: "bool", suffix: SUFFIXES.exists, text });
    }
    return new ImageHandle(this.texture, parts, 0);
  }

  pieces(): HandlePiece[] {
    return this.parts;
  }

  renamed(names: string[]): Handle {
    const parts = this.parts.map((part, index) => ({ ...part, text: names[index] }));
    return new ImageHandle(this.texture, parts, this.length);
  }
}
