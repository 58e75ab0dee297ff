import { deviceLabel } from "../core/device.ts";
import type { Device, Job } from "../core/job.ts";
import type { Snapshot } from "../core/reading.ts";
import { formatWhole } from "../core/units.ts";
import { workloadOf } from "../workloads/targets.ts";
import { paramsOf } from "./job/setting.ts";

/** Holds one device of a job to its workload's temperature limit, if it has one. */
export class HeatGuard {
  private readonly device: Device;
  /** What its messages call the device. */
  private readonly subject: string;
  private readonly limitCelsius: number | undefined;
  private known = 0;
  private unknown = 0;

  constructor(job: Job, device: Device) {
    this.device = device;
    this.subject = job.devices.length > 1 ? ` on ${deviceLabel(device)}` : "";
    const workload = workloadOf(job);
    this.limitCelsius = workload.outline(paramsOf(job, workload)).temperatureLimitCelsius;
  }

  /** Why the job must end now, or null. */
  add({ stale, gpus, host }: Snapshot, loaded: boolean): string | null {
    if (this.limitCelsius === undefined) return null;
    const { device } = this;
    const sensor =
      device.kind === "gpu" ? gpus.find(({ id, status }) => id === device.id && status === "ok") : host.cpu;
    const celsius = stale ? null : (sensor?.temperatureCelsius ?? null);
    if (celsius === null) this.unknown += Number(loaded);
    else this.known++;
    if (celsius === null || celsius < this.limitCelsius) return null;
    return `It was ended at ${formatWhole(celsius, "°C")}${this.subject}, as its temperature limit is ${this.limitCelsius}°C. Check the fans and the airflow.`;
  }

  warnings(): string[] {
    if (this.limitCelsius === undefined || (this.known > 0 && this.unknown === 0)) return [];
    const when = this.known === 0 ? "" : " for part of the run";
    return [
      `The temperature was unknown${this.subject}${when}, so the limit of ${this.limitCelsius}°C could not be enforced.`,
    ];
  }
}
