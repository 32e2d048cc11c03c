// Unpacks Turnip from Debian's unstable suite into the checkout. Nothing is installed, and apt's own state is left alone.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { checkout, withTemporaryFolder } from "../support/oracles.ts";

const PACKAGES =
  `mesa-vulkan-drivers mesa-drm-shim libvulkan1 libc6 libstdc++6 libgcc-s1 libdrm2 libdisplay-info3 libexpat1
  libzstd1 zlib1g libffi8 libwayland-client0 libx11-xcb1 libxcb1 libxcb-dri3-0 libxcb-present0 libxcb-randr0 libxcb-shm0
  libxcb-sync1 libxcb-xfixes0 libxshmfence1 libxau6 libxdmcp6`.split(/\s+/);
const KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg";

export const turnipRoot: string = join(checkout, ".turnip");

/** The Debian mirror that this machine uses. */
function mirror(): string {
  const sources = execFileSync("apt-get", ["--print-uris", "update"], { encoding: "utf8" });
  const found = /^'(\S+\/debian)\/dists\//m.exec(sources);
  if (!found) throw new Error("apt's sources name no Debian mirror to take Turnip from.");
  return found[1];
}

/** Does nothing if the folder is there; remove it to get a newer Turnip. */
export function setup(): void {
  if (existsSync(turnipRoot)) return;
  withTemporaryFolder((folder) => {
    for (const part of ["lists/partial", "archives/partial"]) mkdirSync(join(folder, part), { recursive: true });
    writeFileSync(join(folder, "sources.list"), `deb [signed-by=${KEYRING}] ${mirror()} sid main\n`);
    writeFileSync(join(folder, "status"), "");
    const settings = {
      "Dir::Etc::SourceList": join(folder, "sources.list"),
      "Dir::Etc::SourceParts": "-",
      "Dir::State::Lists": join(folder, "lists"),
      "Dir::State::status": join(folder, "status"),
      "Dir::Cache": folder,
    };
    const options = Object.entries(settings).flatMap(([key, value]) => ["-o", `${key}=${value}`]);
    for (const command of [["update"], ["download", ...PACKAGES]]) {
      execFileSync("apt-get", [...options, ...command], { cwd: folder, stdio: "pipe" });
    }
    const partial = `${turnipRoot}.partial`;
    rmSync(partial, { recursive: true, force: true });
    for (const name of readdirSync(folder)) {
      if (name.endsWith(".deb")) execFileSync("dpkg-deb", ["-x", join(folder, name), partial]);
    }
    renameSync(partial, turnipRoot);
  });
}
