/** What `dis --target` and `asm --target` share. */
import { ShaderError } from "../base/errors.ts";
import { OTHER_FILE, type Task } from "./action.ts";

/** Any bytes may be code, so in a folder only its name tells it from the files beside it. */
export function skipUnlessNamed({ path, inFolder }: Task, extension: string): void {
  if (inFolder && !path.toLowerCase().endsWith(extension))
    throw new ShaderError({ code: OTHER_FILE, message: `in a folder, only ${extension} files are taken` });
}
