import { commandId, readLog } from "../../command/read-log.ts";
import { QueueClient } from "../../queue/client.ts";
import { printLog } from "../print-log.ts";
import type { Settings } from "../settings.ts";

export function log(settings: Settings, [given = ""]: string[], { follow = false }): Promise<number> {
  const { stateDir } = settings;
  const client = new QueueClient(stateDir, settings);
  const id = commandId(given, stateDir, client);
  return printLog(settings, id, follow, (offset) => readLog(id, offset, stateDir, client));
}
