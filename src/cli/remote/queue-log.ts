// queue log, on whichever of the hosts has that job.
import { EXIT, UserError } from "../../core/errors.ts";
import { printLog } from "../print-log.ts";
import { type Fleet, onEachHost, reportOutcomes, withConnection } from "./each-host.ts";

export async function queueLog(fleet: Fleet, given: string, follow: boolean): Promise<number> {
  let found = false;
  const outcomes = await onEachHost(fleet, (host) =>
    withConnection(fleet, host, async (link) => {
      if (fleet.hosts.length > 1 && (!(await link.call("knowsId", given)) || found)) return { value: null };
      found = true;
      const id = await link.call("commandId", given);
      await printLog(fleet.settings, id, follow, (offset) => link.call("readLog", id, offset));
      return { value: null };
    }),
  );
  const status = reportOutcomes(fleet, outcomes);
  if (!found && status === EXIT.done)
    throw new UserError(`No host has a job "${given}". See \`queue\` and \`history\`.`);
  return status;
}
