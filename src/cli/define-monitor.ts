import type { Command } from "commander";
import { UserError } from "../core/errors.ts";
import { wholeNumber } from "../core/option-values.ts";
import { serverRoot } from "../core/server.ts";
import { byDefault, runs } from "./define.ts";

function addHookOption(program: Command): void {
  program
    .option(
      "--on-event <command>",
      "with the screen, serve or record start: run this for each event, with its JSON on stdin",
    )
    .hook("preAction", (_, command) => {
      const { onEvent, replay, host, hostsFile } = program.opts();
      if (onEvent === undefined) return;
      if (onEvent.trim() === "") throw new UserError("--on-event is given no command. Give one, in quotes.");
      const here = replay === undefined && !host && !hostsFile;
      if (command.name() === "start" || (here && (command === program || command.name() === "serve"))) return;
      throw new UserError("--on-event is for `record start`, and for this machine's screen or `serve`. Leave it out.");
    });
}

const MAX_SERVERS = 16;

function addServerOption(program: Command): void {
  const read = (text: string, earlier: string[] = []): string[] => {
    if (earlier.length < MAX_SERVERS) return [...new Set([...earlier, serverRoot(text)])];
    throw new UserError(`--server may be given ${MAX_SERVERS} times. Watch fewer at once.`);
  };
  program
    .option("--server <url>", "with the screen, snapshot, stream, serve or record start: watch this server too", read)
    .hook("preAction", (_, command) => {
      const { server, replay } = program.opts();
      if (server === undefined) return;
      if (replay !== undefined)
        throw new UserError("--server asks a server now, and --replay reads a file. Give one of them.");
      // Another machine's agent is given the option whatever it is to do.
      if (command === program || ["snapshot", "stream", "serve", "start", "agent"].includes(command.name())) return;
      throw new UserError(
        "--server is for the screen, `snapshot`, `stream`, `serve` and `record start`. Leave it out.",
      );
    });
}

function addRecording(program: Command): void {
  const past = (): Promise<typeof import("./commands/usage.ts")> => import("./commands/usage.ts");
  const overPeriod = (name: string, description: string): Command =>
    program
      .command(name)
      .description(description)
      .option("--since <when>", "an age such as 12h or 7d, or a date (default: 24h, or all of a --replay file)")
      .option("--until <when>", "the same for the period's end (default: now)");
  runs(
    overPeriod("usage", "what each GPU and each user did, from the recording"),
    "usage --since 12h",
    async () => (await past()).usage,
  );
  runs(
    overPeriod("events", "what happened to the machine, from the recording"),
    "events --since 7d",
    async () => (await past()).events,
  );
  runs(
    program.command("summaries", { hidden: true }).arguments("<from> <to> <step>"),
    "summaries",
    async () => (await past()).summaries,
  );

  const load = (): Promise<typeof import("./commands/record.ts")> => import("./commands/record.ts");
  const record = program.command("record").description("record readings and events in the background");
  runs(
    record.command("start").description("record until `record stop`"),
    "record start --on-event ./notify.sh",
    async () => (await load()).start,
  );
  runs(
    record.command("stop").description("end the background recorder"),
    "record stop",
    async () => (await load()).stop,
  );
  runs(
    record.command("status").description("say whether anything is recording (the default)"),
    "record status --json",
    async () => (await load()).status,
  );
  byDefault(record, "record start", async () => (await load()).status);
}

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
  addRecording(program);
  addHookOption(program);
  addServerOption(program);
}
