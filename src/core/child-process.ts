/** A process below one that uses a GPU, such as a DataLoader's worker. */
export interface Child {
  pid: number;
  /** 0 for a child, 1 for a grandchild. */
  depth: number;
  name: string;
  command: string | null;
  /** 100 is one core. */
  cpuPercent: number | null;
  hostMemoryBytes: number | null;
  waitsForDisk: boolean;
}
