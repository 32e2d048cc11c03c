import { expect, test } from "vitest";
import { MAX_ID_BOUND } from "../../src/base/limits.ts";
import { assemble } from "../../src/index.ts";
import { Editor } from "../../src/spirv/edit/editor.ts";
import { decodeModule } from "../../src/spirv/module.ts";

test("an edit that passes SPIR-V's id bound is refused", () => {
  const editor = new Editor(decodeModule(assemble("OpCapability Shader")));
  while (editor.bound < MAX_ID_BOUND) editor.newId();
  expect(new Uint32Array(editor.encode().buffer)[3]).toBe(MAX_ID_BOUND);
  editor.newId();
  expect(() => editor.encode()).toThrow("would need more than 4194303 ids");
});
