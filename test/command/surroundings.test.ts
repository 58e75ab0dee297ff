// A queued command has what its submitter had, and a rerun what its first run had.
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { box } from "../support/box.ts";
import { homeOf, installed, needRoot, USER } from "../support/installed.ts";
import { BIN } from "../support/paths.ts";
import { commands, holding } from "./commands.ts";

const REPORT = 'nice; nproc; ulimit -t; ulimit -Sn; ulimit -Hn; ulimit -s; umask; echo "$TMPDIR"';

/** Runs a line of bash, in which `add` is `queue add --`. */
function shell(line: string, env: NodeJS.ProcessEnv, { bin = BIN, uid = undefined as number | undefined } = {}) {
  const add = `add() { "${process.execPath}" "${bin}" queue add -- "$@"; }`;
  const ran = spawnSync("bash", ["-c", `${add}; ${line}; exit`], {
    env: { ...process.env, ...env, REPORT },
    uid,
    gid: uid,
    cwd: "/tmp",
  });
  return { stdout: ran.stdout.toString().trim(), stderr: ran.stderr.toString() };
}

test("arguments and variables arrive byte for byte", async () => {
  const { env, ended, stateDir } = commands(box());
  const line = `export ODD=$'\\xff\\n='; env a-b=1 "${process.execPath}" "${BIN}" queue add -- cat /proc/self/environ /proc/self/cmdline $'caf\\xe9' ''`;
  const id = shell(line, env).stdout;
  await ended(id);
  const log = readFileSync(join(stateDir, "logs", id, "0.log"), "latin1");
  for (const part of ["ODD=\xff\n=\0", "a-b=1\0", "\0caf\xe9\0\0"]) expect(log).toContain(part);
});

test("it has its submitter's niceness, cores and limits, whoever started the runner", async (context) => {
  needRoot(context);
  const [{ bin }, home] = [installed(), homeOf(USER)];
  const { env, log, ended, entry } = commands(box({ TMPDIR: home }, join(home, "state")));
  const asUser = (line: string) => shell(line, env, { bin, uid: USER });
  const poor =
    "renice -n 19 $$ >/dev/null; taskset -pc 0 $$ >/dev/null; ulimit -t 300 -n 512; umask 027; export TMPDIR=/tmp";
  const first = asUser(`${poor}; add sh -c "$REPORT; exec sleep 300"`).stdout;
  await commands(box(env, env.GPUBENCH_TUI_STATE_DIR)).printed(first, /tmp/);
  expect((await log(first)).trim()).toBe(asUser(`${poor}; sh -c "$REPORT"`).stdout);

  const rich = "ulimit -Sn 777; ulimit -Ss 4096";
  const second = asUser(`${rich}; add sh -c "$REPORT"`);
  expect(second.stderr).not.toContain("It will run with");
  expect((await ended(second.stdout)).warnings).toEqual([]);
  expect((await log(second.stdout)).trim()).toBe(asUser(`${rich}; sh -c "$REPORT"`).stdout);
  expect((await log(second.stdout)).split("\n")[1]).toBe(String(availableParallelism()));
  expect((await entry(first)).status).toBe("running");
});

test("what the system cannot grant is said as it is queued, and in its result", async (context) => {
  needRoot(context);
  const [{ bin }, home] = [installed(), homeOf(USER)];
  const { env, printed, ended } = commands(box({}, join(home, "state")));
  const first = shell("ulimit -t 300; add sh -c 'echo up; exec sleep 300'", env, { bin, uid: USER }).stdout;
  await printed(first, /up/);
  const second = shell("ulimit -n 256; add true", env, { bin, uid: USER });
  expect(second.stderr).toContain("a limit on cpu time of 300, not unlimited");
  expect((await ended(second.stdout)).warnings.join()).toContain("cpu time of 300");
});

test("a rerun has the first run's variables, and needs its secrets again", async () => {
  const first = commands(box({ LEARNING_RATE: "3e-4", HF_TOKEN: "hunter2", DATABASE: "postgres://me:swordfish@db/x" }));
  const id = await first.queue("--", "sh", "-c", 'echo "$LEARNING_RATE $(expr "$HF_TOKEN" : ".*") [$OTHER] $*"', "sh");
  await first.ended(id);
  await first.untilNothingRuns();
  expect(spawnSync("grep", ["-rE", "hunter2|swordfish", first.stateDir]).status).toBe(1);
  const caller = { LEARNING_RATE: "1", OTHER: "x" };
  expect(await box(caller, first.stateDir).cli("history", "rerun", id)).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/HF_TOKEN, DATABASE|DATABASE, HF_TOKEN/),
  });
  const second = commands(box({ ...caller, HF_TOKEN: "abc", DATABASE: "" }, first.stateDir));
  const again = (await second.cli("history", "rerun", id, "--", "--epochs", "2")).stdout.trim();
  await second.ended(again);
  expect(await second.log(again)).toBe("3e-4 3 [] --epochs 2\n");
  await second.json("history", "delete", id, again);
  expect(readdirSync(join(first.stateDir, "environments"))).toEqual([]);
});

test("every --after must succeed, and a failed chain is skipped", async () => {
  const { add, ended, release, heldBy } = commands(box());
  const [training, other] = [await add(`${holding("go")}; exit 1`), await add("true")];
  const evaluation = await add("true", "--after", training, "--after", other);
  const report = await add("true", "--after", evaluation);
  await heldBy(evaluation, new RegExp(`^job ${training} to succeed`));
  release("go");
  expect(await ended(report)).toMatchObject({ status: "skipped", command: { after: evaluation } });
  expect(await ended(evaluation)).toMatchObject({ status: "skipped", command: { dependencies: [training, other] } });
});

test.for([
  ["a later format", (submission) => ({ ...submission, schema: 99 })],
  [
    "an unknown option",
    ({ jobs: [job], ...rest }) => ({ ...rest, jobs: [{ ...job, command: { ...job.command, onlyAt: 3 } }] }),
  ],
] as const)("a job in %s is named, and left alone", async ([, change]) => {
  const { add, json, cli, ended, stateDir } = commands(box());
  await json("queue", "pause");
  const path = join(stateDir, "queue", `${await add("true")}.json`);
  writeFileSync(path, JSON.stringify(change(JSON.parse(readFileSync(path, "utf8")))));
  await json("queue", "resume");
  await ended(await add("true"));
  expect((await json("history")).results).toHaveLength(1);
  expect((await cli("queue")).stderr).toContain(`${path} is damaged, or from a newer`);
});
