import { FleetError } from "../errors.js";
import { UNIT } from "./resources.js";

/** What one holder has: `units` of each of these devices. */
export interface GpuShare {
  devices: readonly number[];
  units: number;
}

/** A node's GPUs, and how much of each is held. A fraction lies on one device; a whole number takes whole ones. */
export class GpuDevices {
  private readonly free: number[];

  /** `visible` is the worker's own CUDA_VISIBLE_DEVICES, which names the devices that it may give out. */
  constructor(
    totalUnits: number,
    private readonly visible: string | undefined,
  ) {
    this.free = Array.from({ length: Math.ceil(totalUnits / UNIT) }, () => Math.min(UNIT, totalUnits));
    const count = this.names()?.length ?? this.free.length;
    if (count >= this.free.length) return;
    throw new FleetError(
      "BAD_CONFIGURATION",
      `The worker is to offer ${this.free.length} GPUs, and its CUDA_VISIBLE_DEVICES names ${count}.`,
    );
  }

  /** Free units that no single request can use, because they are spread over devices. Any request for the rest fits. */
  get stranded(): number {
    const parts = this.free.filter((units) => units > 0 && units < UNIT);
    return parts.reduce((sum, units) => sum + units, 0) - Math.max(0, ...parts);
  }

  /** A fraction goes to the fullest device with room, to keep others whole. Where none has room, the emptiest serve. */
  take(amountUnits: number): GpuShare {
    const units = Math.min(UNIT, amountUnits);
    const rank = (device: number) => {
      const left = (this.free[device] ?? 0) - units;
      return left >= 0 ? left : UNIT - left;
    };
    const best = [...this.free.keys()].sort((a, b) => rank(a) - rank(b));
    const share = { devices: best.slice(0, Math.ceil(amountUnits / UNIT)).sort((a, b) => a - b), units };
    this.change(share, -1);
    return share;
  }

  giveBack(share: GpuShare): void {
    this.change(share, 1);
  }

  /** The value of CUDA_VISIBLE_DEVICES for the holder. */
  describe({ devices }: GpuShare): string {
    return devices.map((device) => this.names()?.[device] ?? device).join(",");
  }

  private names(): string[] | undefined {
    const names = this.visible?.split(",").map((name) => name.trim());
    // CUDA ignores all from the first invalid entry on, which is how "-1" hides every device.
    const end = names?.findIndex((name) => name === "" || name.startsWith("-")) ?? -1;
    return end < 0 ? names : names?.slice(0, end);
  }

  private change({ devices, units }: GpuShare, sign: number): void {
    for (const device of devices) this.free[device] = (this.free[device] ?? 0) + sign * units;
  }
}
