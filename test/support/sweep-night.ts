// A sweep of eight real runs on stand-in GPUs, of which two die, one hangs and one goes nan.
import { spawnSync } from "node:child_process";
import { copyFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { folder, output, rig } from "../performance/rig.ts";
import { standinNvml } from "../standins/nvml.ts";
import { need, REQUIRED } from "./extras.ts";
import { BIN, ROOT } from "./paths.ts";
import { until } from "./until.ts";

const GPUS = 4;
const RUN = `case $lr,$batch in 0.01,256) f=shape;; 0.1,64) f=hang;; 10,256) f=memory;; *) f=none;; esac
case $lr,$batch in 0.001,*) n=20000;; *) n=160;; esac
exec python train.py --lr $lr --steps $n --fault $f`;

export function sweepNight() {
  const settings = { count: GPUS, "all.name": "Stand-in H100", "all.util": 0, "all.usedMib": 0, "all.limitWatts": 700 };
  const gpus = standinNvml({ header: need(REQUIRED, "nvmlHeader"), folder: folder() }, settings);
  const bin = `${dirname(need(REQUIRED, "torch"))}:${dirname(need(REQUIRED, "pySpy"))}`;
  const { env, json } = rig({ ...gpus.env, PATH: `${bin}:${gpus.env.PATH}`, GPUBENCH_TUI_STUCK_AFTER: "30s" });
  const cwd = folder();
  copyFileSync(join(ROOT, "test/command/train.py"), join(cwd, "train.py"));
  process.prependOnceListener("exit", () =>
    spawnSync(process.execPath, [BIN, "queue", "stop", "all"], { env: { ...process.env, ...env } }),
  );

  /** Has the cards read as if those that make steps were training on them. */
  function load(jobs) {
    for (let index = 0; index < GPUS; index++) {
      const job = jobs.find(({ pid, device }) => pid && device.index === index);
      const util = job?.output?.step && job.output.silentSeconds < 5 ? Math.round(91 + 8 * Math.random()) : 0;
      const usedMib = job?.output?.step ? 200 * Number(job.params.batch) + 9000 : 0;
      const processes = usedMib ? `${job.pid}:${usedMib}:C:${util}` : "none";
      const activity = { smActive: 0.85 * util, tensorActive: 0.6 * util, memoryActive: 0.45 * util };
      const readings = {
        util,
        usedMib,
        processes,
        watts: 72 + 6 * util,
        temperature: Math.round(33 + 0.38 * util),
        ...activity,
      };
      gpus.set(Object.fromEntries(Object.entries(readings).map(([name, value]) => [`gpu${index}.${name}`, value])));
    }
  }

  /** Resolves once all four troubles are known. */
  async function run() {
    const sweep = ["--sweep", "lr=0.001,0.01,0.1,10", "--sweep", "batch=64,256", "--tag", "sweep-a", "--cwd", cwd];
    await output(process.execPath, [BIN, "queue", "add", ...sweep, "--", "sh", "-c", RUN], env);
    const isOver = async () => {
      const { jobs } = await json("queue");
      load(jobs);
      return jobs.length === 3 && jobs.some(({ cause }) => cause === "stuck");
    };
    await until("the night's end", isOver, 600_000);
  }
  return { env, args: [], run };
}
