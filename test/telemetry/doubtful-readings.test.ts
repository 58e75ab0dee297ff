// Readings that cannot be true, and cards that need something done to them.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { GIB, MIB } from "../../src/core/units.ts";
import { gpuBox } from "../support/box.ts";
import { cli, scratch } from "../support/cli.ts";

function logged(text: string): string {
  const path = join(scratch(), "log.csv");
  writeFileSync(path, text);
  return path;
}

test("a logged reading that cannot be true is unknown, with a notice, and the rest of its row stays", async () => {
  const log = logged(
    "index, name, utilization.gpu [%], memory.used [MiB], memory.total [MiB], temperature.gpu, power.draw [W]\n" +
      "0, Tesla T4, 740 %, 20000 MiB, 15360 MiB, 55, -12.5 W\n1, Tesla T4, 100 %, 15360 MiB, 15360 MiB, 511, 74 W\n",
  );
  const { gpus, notices } = JSON.parse((await cli(["snapshot", "--json", "--replay", log])).stdout);
  expect(gpus).toMatchObject([
    { utilizationPercent: null, memoryUsedBytes: null, powerWatts: null, temperatureCelsius: 55 },
    { utilizationPercent: 100, memoryUsedBytes: 15 * GIB, powerWatts: 74, temperatureCelsius: null },
  ]);
  expect(notices.map(({ message }) => message)).toEqual([
    expect.stringMatching(/^GPU 0 .*cannot be true.*busy 740%/),
    expect.stringMatching(/^GPU 1 .*temperature 511°C\.$/),
  ]);
  expect((await cli(["check", "--passive", "--replay", log])).status).toBe(0);
});

test("the driver's own impossible readings are unknown too", async (context) => {
  const { json } = gpuBox(context, { count: 1, "all.util": 127_622, "all.watts": 4000, "all.name": "???" });
  expect((await json("snapshot")).gpus).toMatchObject([{ utilizationPercent: null, powerWatts: null, name: null }]);
});

test("a card that needs a reset says so in a replay, and fails its check", async () => {
  const log = logged(
    "index, name, utilization.gpu [%], gpu_recovery_action\n0, NVIDIA A10, 3 %, None\n1, NVIDIA A10, 88 %, Reset\n",
  );
  expect((await cli(["snapshot", "--replay", log])).stdout).toMatch(/^ *1 .*needs reset/m);
  expect(await cli(["check", "--passive", "--replay", log])).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/Failed: GPU 1 \(recovery\)/),
  });
});

test("a container that loses all its GPUs is told to restart, and no card is blamed", async (context) => {
  const { json } = gpuBox(context, { count: 2, "all.lost": 999 }, { KUBERNETES_SERVICE_HOST: "pod" });
  const report = await json("check", "--passive");
  expect(report.devices.map(({ verdict }) => verdict)).not.toContain("fail");
  expect(JSON.stringify(report)).toMatch(/Restart the container/);
  expect(JSON.stringify(report)).not.toMatch(/seating|replace/);
});

test("activity and NVLink traffic are read where the card has the counters, and are unknown elsewhere", async (context) => {
  const { json } = gpuBox(context, { count: 2, "gpu1.gpm": 0, "gpu1.nvlinksActive": 0 });
  expect((await json("snapshot")).gpus).toMatchObject([
    { smActivePercent: 8, tensorActivePercent: 4, memoryActivePercent: 6, nvlinkTxBytesPerSecond: 100 * MIB },
    { smActivePercent: null, tensorActivePercent: null, memoryActivePercent: null, nvlinkTxBytesPerSecond: null },
  ]);
});
