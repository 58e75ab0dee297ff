// A real Slurm, in a network namespace that has only loopback. Node n1 has three GPUs, n2 is drained, and c1 is powered down.
import { type ChildProcess, execFile, spawn, spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { chmodSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { onTestFinished, type TestContext } from "vitest";
import { scratch } from "../../support/cli.ts";
import { need } from "../../support/extras.ts";
import { until } from "../../support/until.ts";

// The resolver gives no IPv4 address to a machine that has only 127.0.0.1.
const NETWORK = "hostname localhost && ip link set lo up && ip address add 127.0.0.2/8 dev lo && echo up && exec cat";

const config = (folder: string, plugins: string) => `
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=${folder}/munge.socket
PluginDir=${plugins}
PlugStackConfig=${folder}/plugstack.conf
StateSaveLocation=${folder}/state
SlurmdSpoolDir=${folder}/spool
SlurmctldPidFile=${folder}/slurmctld.pid
SlurmdPidFile=${folder}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1
DefMemPerCPU=1000
ReturnToService=2
GresTypes=gpu
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=4 RealMemory=8000 Gres=gpu:3
NodeName=n2 NodeAddr=127.0.0.2 CPUs=4 State=DRAIN Reason="bad fan"
NodeName=c1 NodeAddr=127.0.0.2 CPUs=4 State=CLOUD
PrivateData=cloud
SuspendProgram=/bin/true
ResumeProgram=/bin/true
PartitionName=gpu Nodes=n1,n2 Default=YES
PartitionName=cloud Nodes=c1 SuspendTime=600
`;

export async function cluster(context: TestContext, extraEnv: NodeJS.ProcessEnv) {
  const sbin = dirname(need(context, "slurm"));
  if (spawnSync("unshare", ["--net", "--uts", "true"]).status !== 0)
    context.skip("Slurm's daemons need root, and a network namespace of their own");
  const folder = scratch();
  chmodSync(folder, 0o755);
  const lib = join(sbin, "../lib", readdirSync(join(sbin, "../lib")).find((name) => name.endsWith("-linux-gnu"))!);
  const libraries = `${lib}:${lib}/slurm-wlm`;
  for (const name of ["state", "spool"]) mkdirSync(join(folder, name));
  // They go by their own names to know what they are.
  for (const name of ["slurmctld", "slurmd", "slurmstepd"]) symlinkSync(join(sbin, `${name}-wlm`), join(folder, name));
  // Slurm hands out only real devices.
  for (const [index, name] of ["null", "zero", "full"].entries())
    symlinkSync(`/dev/${name}`, join(folder, `gpu${index}`));
  const files = {
    "slurm.conf": config(folder, `${lib}/slurm-wlm`),
    "gres.conf": `NodeName=n1 Name=gpu File=${folder}/gpu[0-2]\n`,
    "cgroup.conf": "CgroupPlugin=cgroup/v1\n",
    "munge.key": randomBytes(128),
  };
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content, { mode: 0o600 });
  const env = {
    ...process.env,
    ...extraEnv,
    SLURM_CONF: join(folder, "slurm.conf"),
    PATH: `${join(sbin, "../bin")}:${process.env.PATH}:/usr/sbin`,
    LD_LIBRARY_PATH: `${extraEnv.LD_LIBRARY_PATH}:${libraries}`,
  };

  let log = "";
  const daemons: ChildProcess[] = [];
  const daemon = (program: string, args: string[]) => {
    const child = spawn(program, args, { env, cwd: folder });
    for (const stream of [child.stdout, child.stderr])
      stream.on("data", (text) => {
        log += text;
      });
    daemons.unshift(child);
    return child;
  };
  const holder = daemon("unshare", ["--net", "--uts", "sh", "-c", NETWORK]);
  const enter = [`--target=${holder.pid}`, "--net", "--uts"];
  const start = (...command: string[]) => {
    const { promise: ended, resolve } = deferred();
    const child = execFile("nsenter", [...enter, ...command], { env, cwd: folder }, (_, stdout, stderr) =>
      resolve({ status: child.exitCode, stdout, stderr }),
    );
    child.stdin?.end();
    return { child, ended };
  };
  const run = (...command: string[]) => start(...command).ended;
  const jobs = async () => (await run("squeue", "--noheader", "--format=%j %T")).stdout.trim();
  let ready = false;
  onTestFinished(async () => {
    try {
      if (ready) await run("scancel", "--partition=gpu");
      if (ready) await until("the jobs to end", async () => (await jobs()) === "", 8000);
    } finally {
      for (const child of daemons) child.kill("SIGKILL");
    }
  });
  const logged = (text: RegExp) =>
    until(
      () => `${text} in ${log}`,
      () => text.test(log),
      20_000,
    );

  await logged(/^up$/m);
  const munge = ["socket", "key-file", "pid-file", "seed-file"].map(
    (name) => `--${name}=${folder}/munge.${name.split("-")[0]}`,
  );
  daemon("nsenter", [...enter, join(sbin, "munged"), "--foreground", "--force", ...munge]);
  await logged(/Created \d+ work thread/);
  daemon("nsenter", [...enter, join(folder, "slurmctld"), "-D"]);
  await logged(/Running as primary/);
  daemon("nsenter", [...enter, join(folder, "slurmd"), "-D", "-N", "n1", "-d", join(folder, "slurmstepd")]);
  await until(
    () => `n1 to be idle: ${log}`,
    async () => /^idle$/m.test((await run("sinfo", "-h", "-o", "%T")).stdout),
    20_000,
  );
  ready = true;
  return { start, run, jobs };
}

function deferred() {
  type Ended = { status: number | null; stdout: string; stderr: string };
  let resolve: (ended: Ended) => void = () => {};
  const promise = new Promise<Ended>((given) => {
    resolve = given;
  });
  return { promise, resolve };
}
