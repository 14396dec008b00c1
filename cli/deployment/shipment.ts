import { findPackage, type InstalledPackage, packageAt, readManifest } from "./installed-packages.js";

export interface ShippedPackage {
  /** As npm takes it: exact, and with the real name if it is installed under another. */
  version: string;
  /** Where the project has it. */
  folder: string;
}

/** The packages that cannot be bundled, which workers install beside the bundle. */
export class Shipment {
  /** By the name that each is installed under. */
  readonly packages = new Map<string, ShippedPackage>();

  /** Of several versions of a package in `aliased`, one keeps its name and the others get aliases. */
  constructor(private readonly aliased: ReadonlySet<string>) {}

  /** Returns the name to import it by, or why it cannot be shipped. */
  add(installed: InstalledPackage): { name: string } | { problem: string } {
    const { folder } = installed;
    const { name: realName = installed.name, version: exact, peerDependencies = {} } = readManifest(folder);
    if (!exact) return { problem: `The package "${installed.name}" has no version, so workers cannot install it.` };
    const name = this.nameFor(installed, exact);
    const version = realName === name ? exact : `npm:${realName}@${exact}`;
    const other = this.packages.get(name)?.version;
    if (other === version) return { name };
    if (other !== undefined) {
      const both = [other, version].sort().join(" and ");
      return { problem: `The package "${name}" is needed at both ${both}. Make the project use one version.` };
    }
    this.packages.set(name, { version, folder });
    // Once it is outside the bundle, it can no longer find its peers inside.
    for (const peer of Object.keys(peerDependencies)) {
      const found = peer === "taskfleet" ? undefined : packageAt(findPackage(peer, folder));
      const added = found && this.add(found);
      if (added && "problem" in added) return added;
    }
    return { name };
  }

  private nameFor({ name, folder }: InstalledPackage, version: string): string {
    if (!this.aliased.has(folder)) return name;
    const namesakes = [...this.aliased].filter((other) => packageAt(other)?.name === name);
    const [outermost = folder] = namesakes.sort((a, b) => a.length - b.length || (a < b ? -1 : 1));
    return readManifest(outermost).version === version ? name : `${name}--${version.replace(/[^a-z0-9]/gi, "-")}`;
  }
}
