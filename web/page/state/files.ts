/** Gets files from the user, and gives files back. */
import examples from "built:examples";
import type { Files } from "../../protocol.ts";

const MAX_FILES = 100_000;

function checkCount(count: number): void {
  if (count > MAX_FILES) throw new Error(`The folder is past the limit of ${MAX_FILES} files.`);
}

function sorted(files: [string, Blob][]): Files {
  checkCount(files.length);
  const { compare } = new Intl.Collator("en", { numeric: true });
  return new Map(files.sort(([a], [b]) => compare(a, b)));
}

export function exampleFiles(): Files {
  const bytesOf = (base64: string): Uint8Array<ArrayBuffer> => Uint8Array.from(atob(base64), (c) => c.charCodeAt(0));
  return sorted(Object.entries(examples).map(([path, base64]) => [path, new Blob([bytesOf(base64)])]));
}

export async function chosenFiles(chosen: File[]): Promise<Files> {
  return sorted(chosen.map((file) => [file.webkitRelativePath || file.name, file]));
}

/** Must be called within the drop event, after which the browser empties the transfer. */
export async function droppedFiles({ items }: DataTransfer): Promise<Files> {
  const files: [string, Blob][] = [];
  const entries: FileSystemEntry[] = [];
  for (const item of items) {
    const entry = item.webkitGetAsEntry();
    const file = entry?.isDirectory ? null : item.getAsFile();
    if (file) files.push([file.name, file]);
    else if (entry) entries.push(entry);
  }
  for (let entry = entries.pop(); entry !== undefined; entry = entries.pop()) {
    checkCount(files.length + entries.length);
    if (entry.isFile) files.push([entry.fullPath.slice(1), await fileOf(entry as FileSystemFileEntry)]);
    else for (const child of await childrenOf(entry as FileSystemDirectoryEntry)) entries.push(child);
  }
  return sorted(files);
}

function fileOf(entry: FileSystemFileEntry): Promise<File> {
  return new Promise((resolve, reject) => entry.file(resolve, reject));
}

async function childrenOf(folder: FileSystemDirectoryEntry): Promise<FileSystemEntry[]> {
  const reader = folder.createReader();
  const children: FileSystemEntry[] = [];
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (batch.length === 0) return children;
    children.push(...batch);
  }
}

export function save(name: string, data: string | Uint8Array): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([data.slice()]));
  link.download = name;
  link.click();
  URL.revokeObjectURL(link.href);
}
