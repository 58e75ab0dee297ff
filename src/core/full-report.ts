/** `value` is null on a heading, whose parts follow one level deeper. It is the driver's text, not yet made printable. */
export interface ReportLine {
  depth: number;
  label: string;
  value: string | null;
}

/** All that a vendor's own tool says of one card. */
export type FullReport = { lines: ReportLine[] } | { problem: string };
