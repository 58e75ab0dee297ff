import type { Gpu, Host, Notice } from "../core/reading.ts";

export interface WatchedServers {
  /** Besides those that are found on the GPUs. */
  urls: readonly string[];
  /** Where watchers share what they have heard. */
  stateDir: string;
}

export interface SamplerOptions {
  intervalMs: number;
  /** The folder that holds proc/ and sys/; "/" unless --sysroot says otherwise. */
  sysroot: string;
  /** Free space is reported for the file system that holds this path, or will. */
  diskPath: string;
  /** Slow calls are made less often while a job of this one measures. It may be on NFS, so only its own users give it. */
  stateDir?: string;
  /** While this file is there, readings are twice as far apart. */
  slowFile?: string;
  /** Also read each card's `details`, which take longer. With "links", only where its NVLinks lead need be known. */
  details?: boolean | "links";
  /** Without this, inference servers are listed and never asked. */
  servers?: WatchedServers;
}

export interface SourceReading {
  /** Each source numbers its own from 0; the sampler makes the numbers unique. */
  gpus: Gpu[];
  notices: Notice[];
  /** What the source knows of the machine's power state. */
  power?: Host["power"];
}

/** One vendor's GPUs. A fault is a notice or a device's status, and never an exception. */
export interface GpuSource {
  /** Rates cover the time since the call before, and are null on the first. */
  read(): SourceReading | Promise<SourceReading>;
  close(): void;
}

/** Gives null when the machine has no sign of that vendor. */
export type OpenSource = (options: SamplerOptions) => GpuSource | null | Promise<GpuSource | null>;
