// queue wait, on other machines. The jobs are followed from here, so that a dropped link loses none of them.
import { EXIT } from "../../core/errors.ts";
import { plural } from "../../core/strings.ts";
import { validated } from "../../remote/ssh/connection.ts";
import { type Fleet, onEachHost } from "./each-host.ts";
import { answerOf, documentSchema, reportAnswers } from "./forward.ts";
import { JobFollower } from "./job-follower.ts";

interface Wanted {
  ids: readonly string[];
  tags: readonly string[];
}

/** Gives the ids of all that it waited for, once nothing is left that can run. */
async function followQueue(
  { options }: Fleet,
  follower: JobFollower,
  { ids: given, tags }: Wanted,
): Promise<Set<string>> {
  const seen = new Set<string>();
  const list = [...options, "queue", "--json"];
  for (
    let listed = await follower.begin("command", list);
    listed.stdout;
    listed = await follower.call("command", list)
  ) {
    const { jobs = [] } = validated(documentSchema, listed.stdout);
    const isMeant = (id: string, tag: string | null): boolean =>
      given.length + tags.length === 0 ||
      tags.includes(tag ?? "") ||
      given.some((part) => part === "all" || id.startsWith(part) || id.endsWith(part));
    const ids = jobs.flatMap(({ id, tag, paused }) => (paused || !isMeant(id, tag) ? [] : id));
    if (ids.length === 0) break;
    for (const id of ids) seen.add(id);
    for (;;) {
      await follower.pause({ key: ids.join(), text: `Waiting for ${plural(ids.length, "job")}` });
      const { left, doing } = await follower.call("progress", ids);
      if (left.length === 0 || doing?.key === "paused") break;
    }
  }
  return seen;
}

export async function queueWait(fleet: Fleet, wanted: Wanted): Promise<number> {
  const outcomes = await onEachHost(fleet, async (host) => {
    // Ctrl-C ends the waiting, and stops no job.
    const follower = new JobFollower(fleet, host, new AbortController().signal);
    try {
      const seen = await followQueue(fleet, follower, wanted);
      const answer = answerOf(fleet, host, await follower.call("command", fleet.argv));
      const bad: string[] = [];
      for (const id of seen)
        if (["failed", "wrong"].includes((await follower.call("result", id))?.status ?? "")) bad.push(id);
      if (answer.exitStatus !== EXIT.done || bad.length === 0) return answer;
      const problem = `${plural(bad.length, "job")} did not succeed. See \`gpubench-tui show ${bad[0]} --host ${host}\`.`;
      return { ...answer, exitStatus: EXIT.failed, problem };
    } finally {
      follower.close();
    }
  });
  return reportAnswers(fleet, outcomes);
}
