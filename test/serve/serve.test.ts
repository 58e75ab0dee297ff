import { spawn, spawnSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { checkBox } from "../check/machine.ts";
import { standinUuid } from "../standins/nvml.ts";
import { box, gpuBox } from "../support/box.ts";
import { scratch } from "../support/cli.ts";
import { need } from "../support/extras.ts";
import { ROOT } from "../support/paths.ts";
import { madeUp, stock } from "../support/stored.ts";
import { until } from "../support/until.ts";

async function serving(machine: ReturnType<typeof box>) {
  const server = machine.start("serve", "--listen", "0", "--interval", "200ms");
  const address = await until("the address", () => /http:\/\/(127\.0\.0\.1:\d+)\//.exec(server.output.stdout)?.[1]);
  const url = `http://${address}/metrics`;
  const showing = (wanted: RegExp) =>
    until(`${wanted}`, async () => {
      const text = await (await fetch(url)).text();
      return wanted.test(text) ? text : "";
    }) as Promise<string>;
  return { ...server, address, url, showing };
}

const of = (index: number) => `{gpu="${index}",uuid="${standinUuid(index)}"}`;

test("a real Prometheus scrapes it, and has an answer to every query of the dashboard", async (context) => {
  const program = need(context, "prometheus");
  const name = 'Odd "card" \\n';
  const machine = checkBox(context, { count: 1 });
  expect(await machine.check("--quick")).toMatchObject({ verdict: "pass" });
  machine.cuda.set({ "gpu0.name": name });
  const { address, showing } = await serving(machine);
  const input = await showing(/readings_stale 0/);
  const lint = spawnSync(join(dirname(program), "promtool"), ["check", "metrics"], { input, encoding: "utf8" });
  expect(lint).toMatchObject({ status: 0, stderr: "" });

  const folder = scratch();
  const job = { job_name: "gpubench", scrape_interval: "200ms", static_configs: [{ targets: [address] }] };
  writeFileSync(join(folder, "prometheus.yml"), JSON.stringify({ scrape_configs: [job] }));
  const flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0"];
  const prometheus = spawn(program, flags, { cwd: folder });
  onTestFinished(() => void prometheus.kill("SIGKILL"));
  let log = "";
  prometheus.stderr.on("data", (text) => {
    log += text;
  });
  const api = await until(
    () => `Prometheus: ${log}`,
    () => /ready to receive/.test(log) && /Listening on"? address=(127\.0\.0\.1:\d+)/.exec(log)?.[1],
  );
  const ask = async (query: string) =>
    JSON.parse(await (await fetch(`http://${api}/api/v1/query?${new URLSearchParams({ query })}`)).text());
  const info = await until("a scrape", async () => (await ask("gpubench_gpu_info")).data.result[0]);
  expect(info.metric).toMatchObject({ name, uuid: standinUuid(0) });
  const { panels } = JSON.parse(readFileSync(join(ROOT, "examples/grafana-dashboard.json"), "utf8"));
  expect(panels.length).toBeGreaterThan(0);
  for (const { expr } of panels.flatMap((panel) => panel.targets))
    expect((await ask(expr.replaceAll("$instance", ".+"))).data?.result.length, expr).toBeGreaterThan(0);
  const alerts = /```promql\n(.*?)\n```/s.exec(readFileSync(join(ROOT, "docs/recording.md"), "utf8"))![1]!;
  for (const alert of alerts.split("\n")) {
    expect(await ask(alert), alert).toMatchObject({ status: "success" });
    expect(input).toContain(`# TYPE ${/gpubench_\w+/.exec(alert)![0]} `);
  }
});

test("leaves out what is unknown, lost or stale, and says which", async (context) => {
  const machine = gpuBox(context, { count: 2, "gpu0.util": 57, "gpu1.temperature": -3 });
  const { showing } = await serving(machine);
  const first = await showing(/readings_stale 0/);
  expect(first).toContain(`gpubench_gpu_utilization_ratio${of(0)} 0.57\n`);
  expect(first).toContain(`gpubench_gpu_temperature_celsius${of(0)}`);
  expect(first).not.toContain(`gpubench_gpu_temperature_celsius${of(1)}`);
  machine.nvml.set({ "gpu1.lost": 15 });
  expect(await showing(/gpu="1".*status="lost"} 1/)).not.toContain(`watts${of(1)}`);
  machine.nvml.set({ hang: "read" });
  expect(await showing(/^gpubench_readings_stale 1/m)).not.toMatch(/watts|host_memory/);
  expect(readdirSync(machine.stateDir)).toEqual(["record"]);
});

test("bounds the results, flags a damaged one, and changes no file", async () => {
  const machine = box();
  stock(
    machine.stateDir,
    Array.from({ length: 120 }, (_, size) => madeUp(1, { params: { size } })),
  );
  writeFileSync(join(machine.stateDir, "results/zzz.json"), "{");
  const files = () =>
    readdirSync(machine.stateDir, { recursive: true })
      .filter((name) => !name.includes("record"))
      .sort();
  const before = files();
  const { showing, url, address, child, ended } = await serving(machine);
  const text = await showing(/unreadable{part="results"} 1/);
  expect(text.match(/^gpubench_result_ok/gm)).toHaveLength(100);
  expect(text).not.toContain("check_verdict");
  expect(files()).toEqual(before);
  expect((await fetch(url, { method: "POST" })).status).toBe(405);
  for (const [args, why] of [
    [["--listen", address], /port is in use/],
    [["--listen", "127.0.0.1:70000"], /Give HOST:PORT/],
    [["--replay", "night.jsonl"], /Leave out --replay/],
  ] as const)
    expect(await machine.cli("serve", ...args)).toMatchObject({ status: 2, stderr: expect.stringMatching(why) });
  child.kill("SIGTERM");
  expect((await ended).status).toBe(0);
});
