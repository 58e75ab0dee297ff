import { stringify } from "csv-stringify/sync";
import type { Result } from "../core/result.ts";
import { stepSecondsOf } from "../core/step-times.ts";
import { printable } from "../core/strings.ts";
import type { Format } from "./format.ts";
import { utcTime } from "./report-text.ts";

type Value = string | number | boolean | null | undefined;

/** Only a right answer has a speed, whatever a file from elsewhere says. */
const ifOk =
  (read: (result: Result) => Value) =>
  (result: Result): Value =>
    result.status === "ok" ? read(result) : null;

const pairs = (values: Record<string, Value>): string =>
  Object.entries(values)
    .map(([name, value]) => `${name}=${value}`)
    .join(" ");

const COLUMNS: Record<string, (result: Result) => Value> = {
  id: ({ id }) => id,
  time_utc: ({ finishedAt }) => utcTime(finishedAt),
  host: ({ machine }) => machine?.name,
  device: ({ device }) => device.name,
  device_kind: ({ device }) => device.kind,
  device_index: ({ device }) => device.index,
  device_id: ({ device }) => device.id,
  engine: ({ engine }) => engine,
  workload: ({ workload }) => workload,
  size: ({ params: { size, rows, cols } }) => size ?? (rows && cols ? `${rows}x${cols}` : rows),
  batch: ({ params }) => params.batch,
  dtype: ({ params }) => params.dtype,
  params: ({ params }) => pairs(params),
  quick: ({ options }) => options.quick,
  tag: ({ tag }) => tag,
  status: ({ status }) => status,
  seconds: ifOk(({ seconds }) => seconds?.median),
  min_seconds: ifOk(({ seconds }) => seconds?.min),
  p95_seconds: ifOk(({ seconds }) => seconds?.p95),
  spread_percent: ifOk(({ seconds }) => seconds?.spreadPercent),
  samples: ifOk(({ sampleCount }) => sampleCount),
  compile_seconds: ifOk(({ compileSeconds }) => compileSeconds),
  flops_per_second: ifOk(({ flopsPerSecond }) => flopsPerSecond),
  bytes_per_second: ifOk(({ bytesPerSecond }) => bytesPerSecond),
  items_per_second: ifOk(({ itemsPerSecond }) => itemsPerSecond),
  peak_memory_bytes: ({ memory }) => memory.peakProcessBytes,
  peak_gpu_memory_bytes: ({ memory }) => memory.peakGpuBytes,
  mean_watts: ({ energy }) => energy?.meanWatts,
  max_temperature_celsius: ({ telemetry }) => telemetry?.maxTemperatureCelsius,
  throttle_reasons: ({ telemetry }) => telemetry?.throttleReasons?.join(" "),
  threads: ({ threads }) => threads,
  correct: ({ correctness }) => correctness?.passed,
  driver: ({ versions }) => versions.driver,
  reason: ({ reason }) => reason,
  warnings: ({ warnings }) => warnings.join(" "),
  failed_requests: ({ serving }) => serving?.failedRequests,
  first_token_seconds: ifOk(({ serving }) => serving?.firstTokenSeconds.median),
  first_token_p99_seconds: ifOk(({ serving }) => serving?.firstTokenSeconds.p99),
  token_seconds: ifOk(({ serving }) => serving?.tokenSeconds.median),
  token_p99_seconds: ifOk(({ serving }) => serving?.tokenSeconds.p99),
  name: ({ name }) => name,
  cause: ({ cause }) => cause,
  last_step: ({ output }) => output?.step,
  last_loss: ({ output }) => (output?.lossIsNan ? "nan" : output?.loss),
  step_seconds: stepSecondsOf,
  energy_joules: ({ energy }) => energy?.joules,
};

/**
 * An apostrophe keeps a cell from being a formula. csv-stringify's own guard looks at the first character only, but
 * spreadsheets may skip spaces and quotes, and in much of Europe they start a new cell after every semicolon.
 */
const asText = (text: string): string => printable(text).replace(/(^|;)(?=[\s"]*[=+\-@＝＋－＠])/g, "$1'");

export const csv: Format = {
  name: "csv",
  extensions: [".csv"],
  kind: "data",
  mostResults: 200_000,
  write({ results }) {
    const swept = new Set(results.flatMap(({ kind, params }) => (kind === "command" ? Object.keys(params) : [])));
    const columns = { ...COLUMNS };
    for (const name of swept) columns[`sweep_${name}`] = ({ params }) => params[name];
    const rows = results.map((result) => Object.values(columns).map((read) => read(result)));
    const cast = { string: asText, boolean: String };
    return Buffer.from(stringify(rows, { header: true, columns: Object.keys(columns).map(asText), cast }));
  },
};
