import { existsSync, lstatSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { readSaved, save } from "../../src/cli/settings-file.ts";
import { FAULT, standinCuda } from "../standins/cuda.ts";
import { standinUuid } from "../standins/nvml.ts";
import { box, gpuBox } from "../support/box.ts";
import { scratch } from "../support/cli.ts";
import { lavapipeEnv } from "../support/targets.ts";
import { openTerminal } from "../support/terminal.ts";

const GPU_1 = "GPU-00000000-0000-0000-0000-000000000001";

function configured(content: string | Buffer | null, env: NodeJS.ProcessEnv = {}) {
  const home = scratch();
  const path = join(home, "gpubench-tui/settings.toml");
  if (content !== null) {
    mkdirSync(dirname(path));
    writeFileSync(path, content);
  }
  const made = box({ XDG_CONFIG_HOME: home, ...env });
  const plan = async (...args: string[]) => {
    const { jobs, stderr } = await made.json("run", "--quick", "--detach", ...args);
    return { device: jobs[0].device.id, engine: jobs[0].engine, stderr };
  };
  const terminal = (...args: string[]) => {
    const opened = openTerminal({ args, env: made.env });
    onTestFinished(opened.close);
    return opened;
  };
  return { ...made, path, plan, terminal, text: () => readFileSync(path, "utf8") };
}

describe("the settings file", () => {
  const clean = 'device = "cpu"\nengine = "torch"\n';
  test.for([
    `\uFEFF${clean.replaceAll("\n", "\r\n")}`,
    Buffer.from(`\uFEFF${clean}`, "utf16le"),
    '# mine\n\n  device=\'cpu\' # here\n"engine" = "torch"',
  ])("reads and saves form %# like a clean one", (content) => {
    const { path } = configured(content);
    expect(readSaved(path)).toEqual({ device: "cpu", engine: "torch" });
    save(path, { device: "0", python: '/a "b"/python' });
    expect(readSaved(path)).toEqual({ device: "0", engine: "torch", python: '/a "b"/python' });
  });

  test("saving keeps comments, other lines and a link", () => {
    const { path } = configured('# mine\ndevice = 1 # the quiet one\npython = "python3"\n');
    const link = join(scratch(), "link.toml");
    symlinkSync(path, link);
    save(link, { device: "cpu" });
    expect(readFileSync(path, "utf8")).toBe('# mine\ndevice = "cpu" # the quiet one\npython = "python3"\n');
    expect(lstatSync(link).isSymbolicLink()).toBe(true);
  });

  test.for([
    ["# mine\ndevice = cpu\n", /line 2: /],
    ['\ndevise = "cpu"\n', /line 2: there is no setting "devise". Did you mean "device"/],
    ['engine = "pytorch"\n', /line 1: there is no engine "pytorch". Did you mean "torch"/],
    ['device = ["cpu"]\n', /line 1: device must be/],
  ] as const)("%j is named, and never overwritten", async ([content, cause]) => {
    const { cli, path, text } = configured(content);
    const { status, stderr } = await cli("setup", "--device", "cpu");
    expect(status).toBe(2);
    expect(stderr).toContain(path);
    expect(stderr).toMatch(cause);
    expect(text()).toBe(content);
  });

  test("a broken one does not stop the monitor", async () => {
    const { cli, terminal } = configured("device = cpu\n");
    expect((await cli("snapshot")).status).toBe(0);
    await terminal().see(/settings\.toml,\s+line 1/);
  });
});

describe("devices", () => {
  test("says once what like cards share", async (context) => {
    const { stdout } = await gpuBox(context, { count: 4, "gpu3.name": "Tesla T4" }).cli("devices");
    expect(stdout.match(/^GPU .*?:/gm)).toEqual(["GPU 0-2:", "GPU 3:"]);
    expect(stdout.match(/^ {2}cuda /gm)).toHaveLength(2);
    expect(stdout).toContain(`GPU 1  ${standinUuid(1)}`);
  });

  test("lists the best first, with versions, and the cause and fix of what is missing", async (context) => {
    const { json } = configured(`device = "${GPU_1}"`, { ...standinCuda(context).env, ...lavapipeEnv(context) });
    const { devices, exit } = await json("devices");
    expect(exit).toBe(0);
    expect(devices.map(({ kind, saved }) => [kind, saved])).toEqual([
      ["gpu", false],
      ["gpu", true],
      ["cpu", false],
      ["software", false],
    ]);
    expect(devices[0].engines.slice(0, 2)).toMatchObject([
      { name: "cuda", usable: true, support: "supported", versions: { cublas: expect.stringMatching(/^12\./) } },
      { name: "torch", usable: false, reason: expect.stringMatching(/no Python.*--python/) },
    ]);
    for (const { usable, reason } of devices.flatMap(({ engines }) => engines)) expect(reason === null).toBe(usable);
  });

  test("says why an engine is for no device here", async () => {
    const { stdout } = await configured(null).cli("devices");
    expect(stdout).toMatch(/ort-cpu +ready +supported +onnxruntime 1\./);
    expect(stdout).toMatch(/cuda +It runs on an NVIDIA GPU/);
  });
});

describe("setup", () => {
  test("without a terminal it proves and saves the best, by its UUID", async (context) => {
    const { json, text } = configured(null, { ...standinCuda(context).env, CUDA_VISIBLE_DEVICES: GPU_1 });
    expect(await json("setup")).toMatchObject({
      exit: 0,
      saved: { device: GPU_1 },
      results: [{ engine: "cuda", correctness: { passed: true } }],
    });
    expect(text()).toContain(`device = "${GPU_1}"\nengine = "auto"\n`);
  });

  test("saves nothing that fails its matmul or cannot run", async (context) => {
    const { cli, path } = configured(null, standinCuda(context, { "all.fault": FAULT.idle }).env);
    expect(await cli("setup", "--device", "0")).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("Nothing was saved"),
    });
    expect((await cli("setup", "--engine", "torch")).status).toBe(3);
    expect((await cli("setup", "--device", "cpu,0")).status).toBe(2);
    expect((await cli("setup", "--readonly")).status).toBe(2);
    expect(existsSync(path)).toBe(false);
  });

  test("asks on a terminal, again after a wrong answer, and Ctrl-C saves nothing", async (context) => {
    const { terminal, text, path } = configured(null, standinCuda(context).env);
    const cancelled = terminal("setup");
    await cancelled.see("Which one?");
    cancelled.press("\x03");
    expect((await cancelled.exit()).exitCode).toBe(130);
    expect(existsSync(path)).toBe(false);

    const asked = terminal("setup");
    await asked.see("Which one?");
    asked.press("99\r");
    await asked.see("Give a number from 1 to");
    asked.press(`${/(\d+) +GPU 1 .* cuda/.exec(asked.text())![1]}\r`);
    expect((await asked.exit()).exitCode).toBe(0);
    expect(text()).toContain(GPU_1);
  });
});

describe("the saved choice", () => {
  test("gives way to the environment, and that to flags", async (context) => {
    const { env } = standinCuda(context);
    const saved = `device = "${GPU_1}"`;
    expect(await configured(saved, env).plan("matmul")).toMatchObject({ device: GPU_1 });
    expect(await configured(saved, env).plan("matmul", "--engine", "ort-cpu")).toMatchObject({ device: "cpu" });
    const { plan } = configured(saved, { ...env, GPUBENCH_TUI_DEVICE: "cpu", GPUBENCH_TUI_ENGINE: "tfjs" });
    expect(await plan("matmul")).toMatchObject({ device: "cpu", engine: "tfjs" });
    expect(await plan("matmul", "--device", "1", "--engine", "auto")).toMatchObject({ device: GPU_1, engine: "cuda" });
    const wrong = await configured(null, { GPUBENCH_TUI_DEVICE: "cpuu" }).cli("run", "matmul");
    expect(wrong).toMatchObject({ status: 2, stderr: expect.stringContaining("GPUBENCH_TUI_DEVICE=cpuu") });
  });

  test("a device or engine that is gone is said to be, and the next is used", async () => {
    expect(await configured(`device = "${GPU_1}"\nengine = "cuda"`).plan("matmul")).toMatchObject({
      device: "cpu",
      stderr: expect.stringContaining(`The saved device ${GPU_1} is gone, so CPU`),
    });
    expect(await configured('device = "cpu"\nengine = "torch"').plan("matmul")).toMatchObject({
      engine: "ort-cpu",
      stderr: expect.stringContaining("The saved engine torch cannot be used"),
    });
  });

  test("an engine is used where it can run the workload", async () => {
    const { plan } = configured('device = "cpu"\nengine = "tfjs"');
    expect(await plan("matmul")).toMatchObject({ engine: "tfjs" });
    expect(await plan("matmul", "--set", "dtype=f64")).toMatchObject({ engine: "ort-cpu" });
    expect(await plan("matmul", "--engine", "auto")).toMatchObject({ engine: "ort-cpu" });
  });

  test("is selected when the screen opens", async (context) => {
    await configured(`device = "${GPU_1}"`, standinCuda(context).env).terminal().see(/› ?1 /);
  });
});
