/** The host's traffic in bytes a second, each with its Prometheus metric and help. */
export const HOST_RATES = {
  diskReadBytesPerSecond: ["disk_read_bytes_per_second", "Reads from local disks."],
  diskWriteBytesPerSecond: ["disk_write_bytes_per_second", "Writes to local disks."],
  networkRxBytesPerSecond: ["network_receive_bytes_per_second", "Network traffic to the machine, without RDMA."],
  networkTxBytesPerSecond: ["network_transmit_bytes_per_second", "Network traffic from the machine, without RDMA."],
} as const;

export type HostRateName = keyof typeof HOST_RATES;

export const HOST_RATE_NAMES = Object.keys(HOST_RATES) as HostRateName[];
