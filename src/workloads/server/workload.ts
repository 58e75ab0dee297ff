// An OpenAI-compatible server as a workload, named by its URL.
import { UserError } from "../../core/errors.ts";
import { AUTO, type Param, parseParam } from "../../core/params.ts";
import { serverUrl } from "../../core/server.ts";
import type { Workload } from "../workload.ts";
import { MAX_USERS } from "./search.ts";

const DURATION_SECONDS = 20;
const MAX_MODEL_LENGTH = 500;

const whole = (name: string, help: string, max: number, usual: Param["default"]): Param => ({
  name,
  help,
  type: "integer",
  min: 1,
  max,
  default: usual,
});

const users = whole(
  "users",
  "requests at once, or auto for the most that meet ttft and tpot",
  MAX_USERS,
  ({ quick }) => (quick ? 2 : 8),
);

const goal = (name: string, help: string, ms: number): Param =>
  whole(name, `with users=auto, the goal for ${help}, in ms at the 99th percentile`, 3_600_000, (_, earlier) =>
    earlier.users === AUTO ? ms : undefined,
  );

const PARAMS: readonly Param[] = [
  {
    name: "model",
    help: "as the server calls it; needed only when it has several",
    type: "text",
    choices: [],
    parse(text) {
      if (text.length <= MAX_MODEL_LENGTH) return text;
      throw new UserError(`model has over ${MAX_MODEL_LENGTH} characters. Give its name as the server lists it.`);
    },
    default: () => undefined,
  },
  {
    ...users,
    type: "text",
    choices: [AUTO],
    parse: (text) => (text.toLowerCase() === AUTO ? AUTO : parseParam(users, text)),
  },
  whole("prompt", "tokens in each prompt", 2 ** 21, ({ quick }) => (quick ? 64 : 512)),
  whole("generate", "tokens in each answer", 2 ** 17, ({ quick }) => (quick ? 16 : 128)),
  goal("ttft", "the time to the first token", 2000),
  goal("tpot", "the time between tokens", 100),
  { ...whole("stall", "seconds without a token, after which the server hangs", 86_400, () => 60), implied: true },
];

export function serverWorkload(target: string): Workload {
  const url = serverUrl(target);
  return {
    name: url.href.replace(/\/$/, ""),
    summary: "an OpenAI-compatible server",
    params: PARAMS,
    outline: () => ({
      work: { itemName: "tokens", headline: "items" },
      demand: { graphs: [] },
      hostBytes: 0,
      deviceBytes: 0,
      inPlaceBytes: 0,
      schedule: { warmup: 1, unbatched: true, durationSeconds: DURATION_SECONDS },
      quickSchedule: { warmup: 1, unbatched: true, samples: 3 },
    }),
    prepare: async (context) => (await import("./prepare.ts")).prepareLoad(url, context),
  };
}
