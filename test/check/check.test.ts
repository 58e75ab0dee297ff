// The whole check, from the command through the queue to the stand-in libraries.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { FAULT, PIDS } from "../standins/cuda.ts";
import { standinUuid } from "../standins/nvml.ts";
import { box } from "../support/box.ts";
import { scratch } from "../support/cli.ts";
import { until } from "../support/until.ts";
import { checkBox, said, verdicts } from "./machine.ts";

const THROTTLE = { powerCap: 0x4, hwThermal: 0x48 };

describe("check", () => {
  test("passes healthy cards that are power-capped, and does not take its own load for another's", async (context) => {
    const { check, json, cli } = checkBox(context, {
      "all.throttle": THROTTLE.powerCap,
      "gpu0.pids": PIDS.host,
      "gpu1.pids": PIDS.none,
    });
    const report = await check("--expect-gpus", "2");
    expect(report).toMatchObject({
      schema: 1,
      verdict: "pass",
      exit: 0,
      devices: [{ id: standinUuid(0) }, { id: standinUuid(1) }],
    });
    for (const device of report.devices) {
      expect(device.findings.filter((each) => each.verdict !== "pass")).toEqual([]);
      expect(said(device, "pass")).toMatch(/in bf16, 100% of.*to-host-speed.*pairs: To GPU/s);
      expect(said(device, "pass")).toMatch(/held back by power-cap.*drew up to 10\d W, with a limit of 700 W/s);
    }
    expect(await json("show", report.id)).toMatchObject({ verdict: "pass", devices: report.devices });
    expect((await cli("check", "--last")).stdout).toMatch(
      /^GPU +Name .*\n +0 +Stand-in +pass .*\n +1 +Stand-in +pass (.*\n)*.*\nCheck: PASS\. 2 GPUs: 2 pass\. Not judged: all-reduce\.\n$/,
    );
    expect((await cli("check", "--last", "--all")).stdout).toMatch(/GPU 1 \(Stand-in\): pass\n.*pass: memtest/s);
    expect(await check("--passive")).toMatchObject({ verdict: "pass", passive: true, jobIds: [] });
    expect((await json("check", "--last")).id).toBe(report.id);
  });

  test("fails the cards that are slow, wrong, NaN, unable to start or too hot, and only those", async (context) => {
    const { check } = checkBox(context, {
      count: 8,
      "gpu1.gflops": 0.35,
      "gpu2.fault": FAULT.wrong,
      "gpu3.fault": FAULT.nan,
      "gpu4.blasInit": 1,
      "gpu5.throttle": THROTTLE.hwThermal,
      "gpu6.stuckBit": 0.7,
    });
    const report = await check("--quick", "--expect-gpus", "9");
    expect(report).toMatchObject({ verdict: "fail", exit: 1 });
    expect(verdicts(report)).toEqual(["pass", "fail", "fail", "fail", "fail", "fail", "fail", "pass"]);
    expect(report.devices.slice(1, 7).map((device) => said(device, "fail"))).toEqual([
      expect.stringMatching(/compute-speed: .* 35% of.*\ncompute-siblings: 35% of/),
      expect.stringMatching(/wrong values.*float64/),
      expect.stringMatching(/NaN/),
      expect.stringMatching(/cublasCreate_v2 failed with CUBLAS_STATUS_NOT_INITIALIZED/),
      expect.stringMatching(/throttling: .*hw-thermal/),
      expect.stringMatching(/memtest: .*1 word of memory read back wrong/),
    ]);
    expect(report.devices[4].figures).toEqual({});
    expect(said(report, "fail")).toBe("gpu-count: 8 GPUs found, and 9 expected.");
    for (const { findings } of report.devices)
      for (const each of findings) if (each.verdict === "fail") expect(each.advice).toMatch(/\w/);
  });

  test("reports on a card that hangs and one that is lost in mid-run, and passes their sibling", async (context) => {
    const settings = { count: 3, "gpu0.fault": FAULT.hang };
    const { check, cuda, untilNothingRuns } = checkBox(context, settings, { patienceSeconds: 10 });
    const ended = check("--quick");
    await until(
      "the hang, and a context on GPU 1",
      () => cuda.logged("hang").length > 0 && cuda.logged("context").includes(1),
    );
    cuda.set({ "gpu1.lost": 15 });
    const report = await ended;
    expect(verdicts(report)).toEqual(["fail", "fail", "pass"]);
    expect(said(report.devices[0], "fail")).toMatch(/deadline/);
    expect(report.devices[0].figures).toEqual({});
    expect(said(report.devices[1], "fail")).toMatch(/present: The GPU is lost\.$/m);
    expect(cuda.logged("context").filter((gpu) => gpu === 0)).toHaveLength(1);
    await untilNothingRuns();
  });

  test("loads no GPU that is in use, whether or not its process is listed", async (context) => {
    const { check, cuda } = checkBox(context, {
      count: 3,
      "gpu0.processes": "5000000:900",
      "gpu1.usedMib": 40_000,
      "gpu2.util": 97,
    });
    const report = await check("--quick");
    expect(report).toMatchObject({ verdict: "not-judged", exit: 3 });
    expect(report.devices.map((device) => said(device, "not-judged").split("\n")[0])).toEqual([
      expect.stringMatching(/in-use: .*PID 5000000/),
      expect.stringMatching(/in-use: .*39\.1 GiB/),
      expect.stringMatching(/in-use: .*97% busy/),
    ]);
    expect(cuda.logged("context")).toEqual([]);
  });

  test("waits its turn behind a burn and for that load to fade, and gives its verdict after a hang-up", async (context) => {
    const { json, start, rules, cuda, running, untilNothingRuns } = checkBox(
      context,
      { count: 1 },
      { settleSeconds: 30 },
    );
    await json("run", "burn", "--quick", "--duration", "10m", "--detach");
    const burn = await running();
    const { child, output } = start("check", "--quick", "--rules", rules);
    await until("the check to be queued", () => output.stderr.includes("waiting in the queue"));
    child.kill("SIGHUP");
    cuda.set({ "gpu0.util": 80 });
    await json("queue", "stop", burn.id);
    cuda.set({ "gpu0.util": 0 });
    await untilNothingRuns();
    expect(await json("check", "--last", "--readonly")).toMatchObject({ verdict: "pass", exit: 0 });
  });

  test("fails a driver that is installed and does not start", async (context) => {
    const { check, cuda } = checkBox(context, { count: 1, "gpu0.cudaInit": 802 });
    const report = await check("--quick");
    expect(report.exit).toBe(1);
    expect(verdicts(report)).not.toContain("fail");
    expect(said(report, "fail")).toMatch(/CUDA_ERROR_SYSTEM_NOT_READY.*nvidia-fabricmanager/);
    cuda.set({ init: 18 });
    expect(await check()).toMatchObject({ verdict: "fail", exit: 1, findings: [{ rule: "driver" }] });
  });

  test("writes the evidence for a provider, with and without what names the machine", async (context) => {
    const { check, cli, json, sysroot } = checkBox(context, { count: 1, "gpu0.recoveryAction": -3 });
    sysroot.log("NVRM: Xid (PCI:0000:1a:00): 48, pid=4242, name=secret_job, An uncorrectable <b>DBE</b> was detected");
    const file = `${scratch()}/evidence.json`;
    const report = await check("--quick", "--output", file);
    const named = ["1650000077000", standinUuid(0), "0000:1a:00.0", "secret"];
    expect(JSON.parse(readFileSync(file, "utf8"))).toMatchObject({
      id: report.id,
      verdict: "fail",
      results: report.jobIds.map((id) => ({ id })),
    });
    for (const format of ["html", "md", "json"]) {
      const [whole, anonymous] = [
        (await cli("export", report.id, "--format", format)).stdout,
        (await cli("export", report.id, "--format", format, "--anonymous")).stdout,
      ];
      for (const text of [...named, "96.00.99.00.01", "580.105.08", "): 48, "]) expect(whole).toContain(text);
      for (const text of [...named, "4242,"]) expect(anonymous).not.toContain(text);
      if (format === "html") expect(whole).toMatch(/&#60;b&#62;DBE.*Under load.*<svg.*Temperature/s);
    }
    expect((await json("compare", file, file)).stderr).not.toMatch(/gpubench-tui:/);
  });

  test("does not judge a machine with no GPU", async (context) => {
    const report = await checkBox(context, { count: 0 }).check();
    expect(report).toMatchObject({ verdict: "not-judged", exit: 3, devices: [] });
  });

  test("refuses bad options in a line, before it queues anything", async () => {
    const { cli, json } = box();
    const missing = `${scratch()}/none.toml`;
    for (const [args, status, words] of [
      [["--device", "cpu"], 2, /judges GPUs/],
      [["--rules", missing], 2, /none\.toml: no such file/],
      [["--readonly"], 2, /--readonly forbids/],
      [["--passive", "--quick"], 2, /loads nothing/],
      [["--duration", "30m", "--quick"], 2, /Give one of them/],
      [["--output", "evidence.pdf"], 2, /\.html, \.md or \.json/],
      [["--output", `${missing}/evidence.md`], 2, /folder does not exist/],
      [["--anonymous"], 2, /Add --output/],
      [["--last"], 3, /No check has been run/],
    ] as const) {
      expect(await cli("check", ...args)).toMatchObject({ status, stdout: "", stderr: expect.stringMatching(words) });
    }
    expect((await json("history")).results).toEqual([]);
  });
});
