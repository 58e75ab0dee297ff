import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { findNodes } from "../../../src/remote/slurm/nodes.ts";
import { readPlace } from "../../../src/telemetry/processes/place.ts";
import { scratch } from "../../support/cli.ts";

test.for([
  ["idle*", /not responding/, /not responding/],
  ["allocated*", /takes no jobs/, /takes no jobs/],
  ["reboot^", /takes no jobs/, /takes no jobs/],
  ["maint", /--reservation/, null],
  ["mixed$", /--reservation/, null],
  ["reserved", /--reservation/, null],
  ["mixed-", null, null],
] as const)("a node that is %s is waited for only if a job could start on it", ([state, ...problems]) => {
  const folder = scratch();
  writeFileSync(join(folder, "sinfo"), `#!/bin/sh\necho 'n1|gpu*|${state}|gpu:8|none'\n`, { mode: 0o755 });
  vi.stubEnv("PATH", folder);
  onTestFinished(() => void vi.unstubAllEnvs());
  expect([false, true].map((reserved) => findNodes(undefined, undefined, reserved).nodes[0]?.problem)).toEqual(
    problems.map((problem) => problem && expect.stringMatching(problem)),
  );
});

test("another user's job is known under the cgroup names of Slurm 26.05", () => {
  const root = scratch();
  const write = (path: string, text: string) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  };
  const step = "/system.slice/slurmstepd.scope/sEKNKTV3WPV500/step_batch";
  write("proc/70/cgroup", `0::${step}/user/task_0\n`);
  expect(readPlace(root, 70).slurmJob).toBe("sEKNKTV3WPV500");
  write(`sys/fs/cgroup${step}/slurm/cgroup.procs`, "61\n");
  write("proc/61/cmdline", "slurmstepd: [48213.batch]\0");
  expect(readPlace(root, 70).slurmJob).toBe("48213");
});
