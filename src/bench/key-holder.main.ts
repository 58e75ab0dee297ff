// Keeps a server's key in memory while the command that gave it runs, or a job that needs it is queued.
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { Queue } from "../queue/queue.ts";
import { KEY_SOCKET } from "../workloads/server/key.ts";

const POLL_MS = 1000;

async function main(): Promise<void> {
  const parentPid = process.ppid;
  const queue = new Queue(process.argv[2] ?? "");
  const held = await text(process.stdin);
  const folder = mkdtempSync(join(tmpdir(), "gpubench-key-"));
  const path = join(folder, "socket");
  process.once("SIGTERM", () => process.exit()).once("exit", () => rmSync(folder, { recursive: true, force: true }));
  createServer((socket) => socket.on("error", () => {}).end(held)).listen(path, () => process.stdout.write(path));

  setInterval(() => {
    if (process.ppid !== parentPid && !queue.read().jobs.some(({ job }) => job.env[KEY_SOCKET] === path))
      process.exit();
  }, POLL_MS);
}

void main();
