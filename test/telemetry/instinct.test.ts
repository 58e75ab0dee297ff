// AMD's data-centre cards, and APUs, as the kernel lays them out.
import { expect, test } from "vitest";
import { whyOffLimits } from "../../src/bench/place/devices.ts";
import { anyUse } from "../../src/core/in-use.ts";
import { snapshotSchema } from "../../src/core/reading.ts";
import { openDrm } from "../../src/telemetry/drm/drm.ts";
import { narrowGpus } from "../../src/telemetry/sampler/allocation.ts";
import type { SourceReading } from "../../src/telemetry/source.ts";
import { type Files, optionsFor, tree, under } from "./tree.ts";

const GIB = 2 ** 30;
const link = (vendor: string, speed = 32, width = 16): Files => ({
  vendor,
  max_link_speed: "32.0 GT/s PCIe",
  max_link_width: 16,
  current_link_speed: `${speed}.0 GT/s PCIe`,
  current_link_width: width,
});

function card(at: number, id: string, files: Files = {}, outer = link("0x1022")): Files {
  const [slot, node] = [`sys/devices/slot${at}`, `renderD${128 + at}`];
  return {
    ...under(slot, link("0x1022")),
    ...under(`${slot}/up`, outer),
    ...under(`${slot}/up/down`, link("0x1002")),
    ...under(`${slot}/up/down/gpu`, {
      ...link("0x1002"),
      uevent: `DRIVER=amdgpu\nPCI_ID=1002:${id}\nPCI_SLOT_NAME=0000:${at}5:00.0`,
      ...files,
    }),
    [`sys/class/drm/${node}/device`]: { link: `../../../devices/slot${at}/up/down/gpu` },
  };
}
const read = (...files: Files[]) => openDrm(optionsFor(tree(Object.assign({}, ...files))))!.read() as SourceReading;
const three = (files: Files = {}) =>
  [0, 1, 2].map((at) => card(at, "74A1", { unique_id: `${at + 1}abcdef012345678`, ...files }));

function usable({ gpus }: SourceReading, env: NodeJS.ProcessEnv) {
  const snapshot = snapshotSchema.parse({ schema: 1, gpus });
  return gpus.filter((gpu) => whyOffLimits(gpu, snapshot, env) === null).map(({ index }) => index);
}

test("a degraded link and memory errors show, and an open render node is no use", () => {
  const errors = under("ras", {
    umc_err_count: "ue: 3\nce: 7",
    gfx_err_count: "ue: 0\nce: 1",
    xgmi_wafl_err_count: "ue: 0\nce: 50",
  });
  const holding = (at: number, kib: number) =>
    under("proc/9", {
      [`fd/${5 + at}`]: { link: `/dev/dri/renderD${128 + at}` },
      [`fdinfo/${5 + at}`]: `drm-client-id:\t${at}\ndrm-pdev:\t0000:${at}5:00.0\ndrm-memory-vram:\t${kib} KiB\ndrm-memory-gtt:\t2056 KiB`,
    });
  const { gpus } = read(
    card(0, "74A1"),
    card(1, "74A1", errors, link("0x1022", 8, 4)),
    holding(0, 7e7),
    holding(1, 148),
    { "proc/9/fd/3": { link: "/dev/kfd" } },
  );
  expect(gpus).toMatchObject([
    { pcie: { generation: 5, width: 16 }, ecc: null, processes: [{ pid: 9 }] },
    {
      pcie: { generation: 3, width: 4, maxGeneration: 5, maxWidth: 16 },
      ecc: { uncorrectedVolatile: 3, correctedVolatile: 8 },
      processes: [],
    },
  ]);
  expect(gpus.map((gpu) => anyUse(gpu) !== null)).toEqual([true, false]);
});

test.for([
  [{}, [0, 1, 2]],
  [{ ROCR_VISIBLE_DEVICES: "2,0" }, [0, 2]],
  [{ ROCR_VISIBLE_DEVICES: "" }, []],
  [{ ROCR_VISIBLE_DEVICES: "1,-1,2" }, [1]],
  [{ ROCR_VISIBLE_DEVICES: "GPU-2abcdef012345678" }, [1]],
  [{ ROCR_VISIBLE_DEVICES: "1,2", HIP_VISIBLE_DEVICES: "1" }, [2]],
] as const)("%j leaves %j", ([env, indices]) => expect(usable(read(...three()), env)).toEqual(indices));

test("ROCm numbers the cards that can be opened, in the kernel's order", () => {
  const container = read(...three(), { "dev/dri/renderD129": "", "dev/dri/renderD130": "" });
  expect([usable(container, {}), usable(container, { ROCR_VISIBLE_DEVICES: "0" })]).toEqual([[1, 2], [1]]);
  const nodes = [0, 0x2500, 0x0500, 0x1500].map((location, at) => ({
    [`sys/class/kfd/kfd/topology/nodes/${at}/properties`]: `simd_count ${location && 1216}\nlocation_id ${location}\ndomain 0`,
  }));
  expect(usable(read(...three(), ...nodes), { ROCR_VISIBLE_DEVICES: "0" })).toEqual([2]);
});

test("Slurm's GPUs are compute partitions", () => {
  const allotted = (from: number, count: number) => {
    const gpus = Array.from({ length: count }, (_, at) => `${from + at}`);
    const narrowed = narrowGpus(
      read(...three({ current_compute_partition: "CPX" })),
      { jobId: "1", key: "", gpus, cores: null, memoryBytes: null },
      [],
    );
    return [narrowed.gpus.map(({ index }) => index), narrowed.notices.at(-1)?.kind];
  };
  expect([allotted(0, 24), allotted(9, 4), allotted(0, 32)]).toEqual([
    [[0, 1, 2], "info"],
    [[1], "info"],
    [[0, 1, 2], "fault"],
  ]);
});

test("an MI250's first die has the power of both, and the second's is unknown", () => {
  const { gpus, notices } = read(
    ...[237e6, 0].map((power, at) => card(at, "740C", { "hwmon/hwmon0/power1_average": power })),
  );
  expect(gpus.map(({ powerWatts }) => powerWatts)).toEqual([237, null]);
  expect(notices).toMatchObject([{ message: expect.stringContaining("that of both") }]);
});

test.for([
  ["an MI300A", "74A0", 128, 250, 500, 250],
  ["an APU with its GTT set high", "1586", 1, 128, 120, 120],
  ["an APU with a large carve-out", "1586", 96, 16, 32, 112],
] as const)("%s has no more memory than its machine", ([, id, vram, gtt, machine, total]) => {
  const files = {
    mem_info_vram_total: vram * GIB,
    mem_info_gtt_total: gtt * GIB,
    ...(id === "1586" && { "hwmon/hwmon0/in1_label": "vddnb" }),
  };
  const { gpus } = read(card(0, id, files), { "proc/meminfo": `MemTotal: ${machine * 2 ** 20} kB` });
  expect(gpus).toMatchObject([{ memoryShared: true, memoryTotalBytes: total * GIB, pcie: null }]);
});
