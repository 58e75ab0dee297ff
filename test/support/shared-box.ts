// A busy shared machine to look at: stand-in GPUs that follow a script, the processes on them, and its recorded night.

import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { CheckStore } from "../../src/check/store.ts";
import { checkReportSchema } from "../../src/core/check.ts";
import { GIB, MIB } from "../../src/core/units.ts";
import { folder, rig } from "../performance/rig.ts";
import { standinNvml, standinUuid } from "../standins/nvml.ts";
import { need, REQUIRED } from "./extras.ts";
import { HOUR, MINUTE, madeUpProcess, madeUpReading, recordPast } from "./recorded.ts";
import { madeUp, stock } from "./stored.ts";

const NAME = "Stand-in H100";
const PYTHON = "/opt/conda/envs/train/bin/python";
const RANK = {
  uid: 1,
  command: `${PYTHON} -u /home/ml-1/llm/finetune.py --lr 2e-5 --bf16`,
  cgroup: "/system.slice/slurmstepd.scope/job_48213/step_0/user/task_0",
  gib: 69,
};
const PROCESSES = [
  ...[0, 1, 2, 3].map((gpu) => ({ ...RANK, gpu, pid: 41877 + gpu })),
  {
    gpu: 4,
    pid: 39020,
    uid: 2,
    command: `${PYTHON} -m ipykernel_launcher -f /tmp/kernel-1.json`,
    cgroup: `/docker/3fa9c1d07be4${"0".repeat(52)}`,
    gib: 61,
  },
  {
    gpu: 5,
    pid: 52114,
    uid: 3,
    command: `${PYTHON} /usr/local/bin/vllm serve llama-3.1-8b`,
    cgroup: "/user.slice",
    gib: 38,
  },
];
const HOST = { cores: 64, gib: 512, usedGib: 140 };
const STARTED_MS = Date.now();

const noise = (ms: number, seed: number) =>
  (Math.abs(Math.sin(Math.floor(ms / 1000) * 12.9898 + seed * 78.233)) * 43758.5453) % 1;

/** Four ranks that pause for checkpoints, one of them starved; a notebook; a server; and two empty cards. */
function busyPercent(gpu: number, ms: number): number {
  const agoMs = STARTED_MS - ms;
  if (gpu < 4 && (agoMs + 2 * MINUTE) % (4 * MINUTE) < 20_000 && agoMs > 0) return 3;
  if (gpu === 2 && agoMs < 6 * MINUTE) return Math.round(50 + 25 * Math.sin(ms / 9000) + 10 * noise(ms, gpu));
  if (gpu < 4) return Math.round(94 + 6 * noise(ms, gpu));
  if (gpu === 4) return agoMs > 6.2 * HOUR ? 80 : 0;
  return gpu === 5 ? Math.round(38 + 22 * Math.sin(ms / 50_000) + 25 * noise(ms, gpu)) : 0;
}

function readings(gpu: number, ms: number) {
  const util = busyPercent(gpu, ms);
  const usedMib = 1024 * (PROCESSES.find((each) => each.gpu === gpu)?.gib ?? 0);
  const hot = gpu === 2 && Math.abs(STARTED_MS - ms - 5.5 * MINUTE) < 40_000;
  return {
    util,
    usedMib,
    watts: Math.round(72 + 5.7 * util),
    temperature: hot ? 88 : Math.round(33 + 0.38 * util),
    clock: util > 0 ? 1980 : 345,
    throttle: hot ? 0x20 : 0,
  };
}

const activity = (util: number) => ({
  smActive: Math.round(0.85 * util),
  tensorActive: Math.round(0.6 * util),
  memoryActive: Math.round(0.45 * util),
  nvlinkTxMib: 400 * util,
  nvlinkRxMib: 400 * util,
});

const hostPercent = (ms: number): number => 4 + 0.25 * busyPercent(0, ms) + 6 * noise(ms, 9);

function pastReading(ms: number) {
  const snapshot = madeUpReading(
    ms,
    Array.from({ length: 8 }, (_, gpu) => {
      const { util, usedMib, watts, temperature, clock, throttle } = readings(gpu, ms);
      return {
        name: NAME,
        utilizationPercent: util,
        smActivePercent: 0.85 * util,
        tensorActivePercent: 0.6 * util,
        memoryActivePercent: 0.45 * util,
        nvlinkRxBytesPerSecond: 400 * MIB * util,
        nvlinkTxBytesPerSecond: 400 * MIB * util,
        memoryUsedBytes: usedMib * MIB,
        memoryTotalBytes: 80 * GIB,
        powerWatts: watts,
        temperatureCelsius: temperature,
        clockMhz: clock,
        throttleReasons: throttle ? ["sw-thermal"] : [],
        processes: PROCESSES.filter((each) => each.gpu === gpu).map(({ pid, uid, command, gib }) =>
          madeUpProcess(pid, {
            user: `ml-${uid}`,
            command,
            memoryBytes: gib * GIB,
            utilizationPercent: util,
            startTicks: 100,
          }),
        ),
      };
    }),
  );
  snapshot.host.cpu.utilizationPercent = hostPercent(ms);
  snapshot.host.memory.usedBytes = HOST.usedGib * GIB;
  return snapshot;
}

/** This machine's own /proc, with that machine's processes and counters in place of its own. */
export function sharedSysroot(): string {
  const root = folder();
  const put = (path: string, text: string) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  };
  put("etc/passwd", [1, 2, 3].map((uid) => `ml-${uid}:x:${uid}:${uid}::/:\n`).join(""));
  put("proc/uptime", "11600.00 0.00\n");
  const stat = readFileSync("/proc/self/stat", "utf8").split(") ")[1]!.split(" ");
  const workers = [1, 2].map((worker) => ({ ...RANK, pid: 41900 + worker, parent: 41877 }));
  for (const { pid, uid, command, cgroup, parent } of [
    ...PROCESSES.map((each) => ({ ...each, parent: 41000 + each.uid })),
    ...workers,
  ]) {
    put(`proc/${pid}/stat`, `${pid} (python) ${stat.with(1, String(parent)).with(19, "100").join(" ")}`);
    put(`proc/${pid}/status`, `Uid:\t${uid}\t${uid}\t${uid}\t${uid}\nVmRSS:\t4194304 kB\n`);
    put(`proc/${pid}/cmdline`, command.replaceAll(" ", "\0"));
    put(`proc/${pid}/cgroup`, `0::${cgroup}\n`);
    mkdirSync(join(root, `proc/${pid}/fd`));
    symlinkSync("/dev/nvidia0", join(root, `proc/${pid}/fd/3`));
  }
  put("proc/self/status", "");
  put("proc/cpuinfo", "model name\t: Stand-in CPU\n");
  const kb = (gib: number) => `${(gib * GIB) / 1024} kB`;
  put("proc/meminfo", `MemTotal: ${kb(HOST.gib)}\nMemAvailable: ${kb(HOST.gib - HOST.usedGib)}\n`);
  let [ticks, busyTicks] = [0, 0];
  const count = () => {
    ticks += 100;
    busyTicks += Math.round(hostPercent(Date.now()));
    const times = (cores: number) => `${cores * busyTicks} 0 0 ${cores * (ticks - busyTicks)} 0 0 0 0 0 0`;
    const cores = Array.from({ length: HOST.cores }, (_, core) => `cpu${core} ${times(1)}\n`);
    put("proc/stat", `cpu  ${times(HOST.cores)}\n${cores.join("")}`);
    put("proc/diskstats", `259 0 nvme0n1 1 0 ${busyTicks * 2e4} 0 1 0 ${busyTicks * 900} 0 0 0 0\n`);
    put("proc/net/dev", `eth0: ${busyTicks * 7e5} 0 0 0 0 0 0 0 ${busyTicks * 2e4} 0 0 0 0 0 0 0\n`);
  };
  count();
  setInterval(count, 250).unref();
  for (const name of readdirSync("/proc").filter((each) => !/^\d+$/.test(each)))
    if (!existsSync(join(root, "proc", name))) symlinkSync(`/proc/${name}`, join(root, "proc", name));
  return root;
}

/** The last card failed a check before the night. */
function failedCheck(stateDir: string): void {
  const time = new Date(STARTED_MS - 11 * HOUR).toISOString();
  const [job] = stock(stateDir, [
    madeUp(1, { id: "000000000001", kind: "check", checkId: "000000000000", finishedAt: time }),
  ]);
  const wrong = { rule: "burn", verdict: "fail", message: "A product was wrong.", advice: "Have the card replaced." };
  const devices = Array.from({ length: 8 }, (_, index) => ({
    ...{ id: standinUuid(index), index, name: NAME },
    ...(index === 7 ? { verdict: "fail", findings: [wrong] } : { verdict: "pass", findings: [] }),
  }));
  const report = { id: job!.checkId, startedAt: time, finishedAt: time, quick: false, verdict: "fail", findings: [] };
  new CheckStore(stateDir).saveReport(checkReportSchema.parse({ ...report, devices, jobIds: [job!.id] }));
}

export function sharedBox() {
  const nvml = standinNvml(
    { header: need(REQUIRED, "nvmlHeader"), folder: folder() },
    { "all.name": NAME, "all.limitWatts": 700 },
  );
  const machine = rig(nvml.env);
  failedCheck(machine.stateDir);
  const follow = () => {
    for (let gpu = 0; gpu < 8; gpu++) {
      const now = readings(gpu, Date.now());
      const processes = PROCESSES.filter((each) => each.gpu === gpu).map(
        ({ pid, gib }) => `${pid}:${gib * 1024}:C:${now.util}`,
      );
      const all = { ...now, ...activity(now.util), processes: processes[0] ?? "none" };
      nvml.set(Object.fromEntries(Object.entries(all).map(([key, value]) => [`gpu${gpu}.${key}`, value])));
    }
  };
  follow();
  setInterval(follow, 1000).unref();
  return {
    ...machine,
    args: ["--sysroot", sharedSysroot()],
    /** Up to now, so call it just before the screen opens. */
    recordNight: () => recordPast(machine.stateDir, Date.now() - 9 * HOUR, Date.now() + 2000, 5000, pastReading),
  };
}
