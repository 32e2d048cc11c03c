/** Paths among the opened files. Their separator is always a slash. */

export function baseName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** With its last slash, or empty. */
export function folderOf(path: string): string {
  return path.slice(0, path.lastIndexOf("/") + 1);
}

/** Where a path leads that is written in the file `from`. */
export function resolvePath(from: string, relative: string): string {
  const parts: string[] = [];
  for (const part of (folderOf(from) + relative).split("/")) {
    if (part === ".." && parts.length > 0 && parts.at(-1) !== "..") parts.pop();
    else if (part !== "." && part !== "") parts.push(part);
  }
  return parts.join("/");
}
