// `run URL` on a server whose timings are known, beside guidellm, and with many fast streams.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { timedServer } from "../serving/timed-server.ts";
import { needExtra, REQUIRED } from "../support/extras.ts";
import { BIN } from "../support/paths.ts";
import { type Figure, median } from "./figure.ts";
import { folder, output, rig } from "./rig.ts";

const [USERS, TOKENS, SECONDS] = [8, 51, 12];
const TIMING = { firstTokenMs: 300, tokenMs: 20 };
const NAMES = ["output tokens a second", "time to the first token", "time between tokens"];

async function ours(url: string, users: number, tokens: number, pin: string[] = []) {
  const args = [
    process.execPath,
    BIN,
    "run",
    url,
    `--set=users=${users}`,
    `--set=generate=${tokens}`,
    `--duration=${SECONDS}s`,
    "--json",
  ];
  const [command = "", ...rest] = [...pin, ...args];
  const { serving } = JSON.parse(await output(command, rest, rig().env)).results[0];
  return {
    serving,
    figures: [
      serving.outputTokensPerSecond,
      1000 * serving.firstTokenSeconds.median,
      1000 * serving.tokenSeconds.median,
    ],
  };
}

/** The same three figures. */
async function guidellm(url: string): Promise<number[]> {
  const work = folder();
  const [data, report] = [join(work, "prompts.jsonl"), join(work, "report.json")];
  const rows = Array.from({ length: 10 * USERS }, (_, at) =>
    JSON.stringify({ prompt: `story ${at}`, output_tokens_count: TOKENS }),
  );
  writeFileSync(data, rows.join("\n"));
  const options = {
    backend: `kind=openai_http,target=${url},model=timed`,
    profile: `kind=concurrent,streams=${USERS}`,
    constraint: `kind=max_requests,count=${rows.length}`,
    data: `kind=json_file,path=${data}`,
    output: `kind=json,path=${report}`,
  };
  const args = [
    "run",
    "--disable-console",
    ...Object.entries(options).flatMap(([name, value]) => [`--${name}`, value]),
  ];
  await output(needExtra(REQUIRED, "guidellm/bin/guidellm"), args, { HF_HUB_OFFLINE: "1", HF_HOME: work });
  const { metrics } = JSON.parse(readFileSync(report, "utf8")).benchmarks[0];
  return [
    metrics.output_tokens_per_second.successful.mean,
    metrics.time_to_first_token_ms.successful.median,
    metrics.inter_token_latency_ms.successful.median,
  ];
}

export async function benchServing(): Promise<Figure[]> {
  const [timed, fast] = [await timedServer(TIMING), await timedServer({ firstTokenMs: 10, tokenMs: 10 })];
  try {
    const { figures } = await ours(timed.url, USERS, TOKENS);
    const truth = [
      (1000 * USERS * TOKENS) / (TIMING.firstTokenMs + (TOKENS - 1) * TIMING.tokenMs),
      TIMING.firstTokenMs,
      TIMING.tokenMs,
    ];
    const apart = (whose: string, theirs: number[], atMost: number): Figure[] =>
      NAMES.map((name, at) => ({
        name: `\`run URL\`'s ${name}, distance from ${whose}`,
        value: 100 * Math.abs(figures[at] / theirs[at]! - 1),
        unit: "%",
        target: { atMost },
        detail: `${figures[at].toFixed(1)} against ${theirs[at]!.toFixed(1)}`,
      }));
    const peer = await guidellm(timed.url);
    const { serving } = await ours(fast.url, 256, 300, ["taskset", "--cpu-list", "0"]);
    const sentMs = median(fast.answers.slice(256).map(({ tokenMs }) => tokenMs));
    return [
      ...apart("the server's set timing", truth, 2),
      ...apart("guidellm's", peer, 5),
      {
        name: "256 streams of 100 tokens a second, share that a client on one core reads",
        value: serving.outputTokensPerSecond / 256,
        unit: "%",
        target: { atLeast: 98 },
        detail: `${(1000 * serving.tokenSeconds.median).toFixed(2)} ms a token, sent at ${sentMs.toFixed(2)}; it ${serving.clientLimited ? "said that it was" : "was not"} the limit`,
      },
    ];
  } finally {
    timed.close();
    fast.close();
  }
}
