import { expect, onTestFinished, test, vi } from "vitest";
import { withMachine } from "../../src/bench/assemble.ts";
import type { JobRecord } from "../../src/bench/job/job-process.ts";
import { RunWatch } from "../../src/bench/run-watch.ts";
import { gpuDevice } from "../../src/core/device.ts";
import { snapshotSchema } from "../../src/core/reading.ts";
import { unknownGpu } from "../../src/core/unknown.ts";
import { FreeWatch } from "../../src/queue/free-watch.ts";
import { standinCuda } from "../standins/cuda.ts";
import { box } from "../support/box.ts";
import { madeUp } from "../support/stored.ts";

test("a GPU's result has that card's energy, memory, throttling and driver", async (context) => {
  const cuda = standinCuda(context, {
    "all.joules": -3,
    "gpu0.watts": 80,
    "gpu1.watts": 250,
    "gpu1.throttle": 0x20,
    driver: "550.10",
  });
  const { results } = await box(cuda.env).json(
    "run",
    "matmul",
    "--device",
    "1",
    "--set",
    "size=64",
    "--duration",
    "6s",
  );
  const [{ energy, measuredSeconds, memory, telemetry, versions, warnings, detail }] = results;
  expect(energy).toEqual({
    meanWatts: expect.closeTo(250),
    joules: expect.closeTo(250 * measuredSeconds, -2),
    method: "integrated",
  });
  expect(memory.peakGpuBytes).toBeGreaterThan(0);
  expect(telemetry).toMatchObject({ throttleReasons: ["sw-thermal"], maxTemperatureCelsius: 41 });
  expect(detail.timeline.at(-1)).toMatchObject({ powerWatts: 250 });
  expect(versions.driver).toBe("550.10");
  expect(warnings.join()).toContain("held back while it ran (too hot)");
});

test("a result records battery power, Low Power Mode and thermal pressure, and warns of each", () => {
  const power = { onBattery: true, lowPowerMode: true, thermalPressure: "heavy" };
  const { machine, warnings } = withMachine(madeUp(1), snapshotSchema.parse({ schema: 1, gpus: [], host: { power } }));
  expect(machine).toMatchObject(power);
  expect(warnings).toEqual([/battery/, /Low Power/, /heavy/].map((pattern) => expect.stringMatching(pattern)));
});

const GPU = unknownGpu({ id: "GPU-a", index: 0, vendor: "nvidia" });
const reading = (more: object) =>
  snapshotSchema.parse({ schema: 1, time: new Date().toISOString(), gpus: [], host: {}, ...more });

test.for([
  [null, undefined],
  [[], 0],
])("a driver that lists %j as its processes gives %s others", ([processes, others]) => {
  const record = { pid: 1, startedAtMs: 0, measuredFromMs: 0, measuredToMs: null } as JobRecord;
  const watch = new RunWatch(gpuDevice(GPU), record, null);
  watch.add(reading({ gpus: [{ ...GPU, processes }] }));
  expect(watch.conclude().telemetry).toMatchObject({ readings: 1, otherProcesses: others });
});

test("--wait-free does not take a GPU whose driver is still starting for a free one", () => {
  vi.useFakeTimers({ toFake: ["performance"] });
  onTestFinished(() => void vi.useRealTimers());
  const [slow, gone] = [new FreeWatch(), new FreeWatch()];
  const starting = reading({ notices: [{ kind: "fault", message: "The NVIDIA driver does not answer." }] });
  slow.add(starting);
  gone.add(reading({}));
  expect([slow.of(GPU.id).state, gone.of(GPU.id).state]).toEqual(["settling", "broken"]);
  vi.advanceTimersByTime(60_000);
  slow.add(starting);
  expect(slow.of(GPU.id).state).toBe("broken");
});
