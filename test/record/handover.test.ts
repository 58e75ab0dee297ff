// Several real recorders in one state directory, under a clock that the test sets.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, test, vi } from "vitest";
import { Recorder } from "../../src/record/recorder.ts";
import { RecordStore } from "../../src/record/store.ts";
import { scratch } from "../support/cli.ts";
import { HOUR, madeUpReading } from "../support/recorded.ts";

const START = Date.UTC(2026, 0, 1);

/** It reads each second from `from` to `to`, and then ends. Summaries are due at each tenth second. */
interface Life {
  from: number;
  to: number;
  namesServer?: boolean;
  killed?: boolean;
}

/** A recorder is known by its process, so each borrows the PID of a real one. */
function recorderOf(stateDir: string, { namesServer, killed }: Life) {
  const child = spawn("sleep", ["600"]);
  onTestFinished(() => void child.kill());
  const ownPid = Object.getOwnPropertyDescriptor(process, "pid")!;
  Object.defineProperty(process, "pid", { value: child.pid });
  const exitListeners = vi.spyOn(process, "once").mockReturnThis();
  const servers = { urls: namesServer ? ["http://127.0.0.1:1"] : [], stateDir };
  const recorder = new Recorder({ stateDir, role: "serve", sampler: { intervalMs: 1000, servers } });
  exitListeners.mockRestore();
  Object.defineProperty(process, "pid", ownPid);
  return { recorder, end: () => (killed ? child.kill() && once(child, "exit") : recorder.close()) };
}

/** For each second that was recorded, in order: when it ended, and which of these wrote it. */
async function recordedSeconds(lives: Life[]) {
  vi.useFakeTimers({ toFake: ["Date", "setInterval", "clearInterval"], now: START });
  onTestFinished(() => void vi.useRealTimers());
  const stateDir = scratch();
  const all = lives.map((life) => ({ ...life, ...recorderOf(stateDir, life) }));
  for (let second = 0; second <= Math.max(...lives.map(({ to }) => to)); second++) {
    vi.setSystemTime(START + second * 1000);
    for (const [index, { from, to, recorder }] of all.entries())
      if (from <= second && second <= to) recorder.add(madeUpReading(Date.now(), [{ name: `${index}` }]));
    for (const { to, end } of all) if (to === second) await end();
  }
  return new RecordStore(stateDir)
    .summariesIn({ fromMs: START, toMs: START + HOUR })
    .flatMap(({ fromMs, toMs, gpus }) =>
      Array.from({ length: (toMs - fromMs) / 1000 }, (_, at) => ({
        second: (fromMs - START) / 1000 + at + 1,
        writer: Number(gpus[0]?.name),
      })),
    );
}

const upTo = (last: number) => Array.from({ length: last }, (_, at) => at + 1);
const life = (from: number, to: number, more: Partial<Life> = {}): Life => ({ from, to, ...more });

test.for<[string, Life[]]>([
  ["the first leaves just after another came", [life(0, 17), life(16, 35)]],
  ["the first leaves early in a summary", [life(0, 12), life(3, 35)]],
  ["the first leaves late in a summary", [life(0, 19), life(3, 35)]],
  ["both leave at once", [life(0, 35), life(3, 35)]],
  ["the first is killed", [life(0, 17, { killed: true }), life(3, 35)]],
  ["one comes and goes behind the first", [life(0, 35), life(13, 17)]],
  ["three take turns within one summary", [life(0, 13), life(12, 16), life(15, 35)]],
])("each second is recorded once when %s", async ([, lives]) => {
  expect((await recordedSeconds(lives)).map(({ second }) => second)).toEqual(upTo(35));
});

test("one that names a server records while it runs, and the seconds before and after are kept", async () => {
  expect(await recordedSeconds([life(0, 35), life(17, 26, { namesServer: true })])).toEqual(
    upTo(35).map((second) => ({ second, writer: Number(second > 17 && second <= 26) })),
  );
});
