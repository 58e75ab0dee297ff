import type { Command } from "commander";
import { wholeNumber } from "../core/option-values.ts";
import { runs } from "./define.ts";

export function addMonitoring(program: Command): void {
  runs(program.command("agent", { hidden: true }), "agent", async () => (await import("./remote/agent.ts")).agent);
  runs(
    program.command("snapshot").description("print one reading"),
    "snapshot --json",
    async () => (await import("./commands/snapshot.ts")).snapshot,
  );
  runs(
    program
      .command("stream")
      .description("print readings as JSON Lines, which --replay opens")
      .option("--count <n>", "stop after this many", wholeNumber("--count", 1, Number.MAX_SAFE_INTEGER)),
    "stream --interval 500ms > night.jsonl",
    async () => (await import("./commands/stream.ts")).stream,
  );
  runs(
    program
      .command("serve")
      .description("serve readings, the queue, results and the last check as Prometheus metrics")
      .option("--listen <host:port>", "where to listen; port 0 takes any that is free", "127.0.0.1:9849"),
    "serve --listen 127.0.0.1:9849",
    async () => (await import("./commands/serve.ts")).serve,
  );
}
