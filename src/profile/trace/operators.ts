// Which operator launched each kernel, and each operator's own time. What "External id" means changed between versions,
// so a kernel is joined to its launch by its correlation id, and that to the innermost operator around it in time.
import { type Events, MOST_NAMES, type Thread } from "./events.ts";
import { Column } from "./spans.ts";

export interface Operators {
  /** By name, in µs, without the operators that it called. */
  selfMicros: Map<string, number>;
  /** The number of the name of the operator around a launch. */
  launcherOf(launchId: number): number | null;
}

export const addTo = <Key>(totals: Map<Key, number>, key: Key, amount: number): unknown =>
  totals.set(key, (totals.get(key) ?? 0) + amount);

function walk(thread: Thread, selfMicros: Map<number, number>, launched: Column): void {
  const {
    operators: { starts, ends },
    operatorNames,
    launchTimes,
    launchIds,
  } = thread;
  const operatorAt = starts.order((a, b) => starts.at(a) - starts.at(b) || ends.at(b) - ends.at(a));
  const launchAt = launchTimes.order();
  const open: number[] = [];
  for (let [operators, launches] = [0, 0]; operators < starts.length || launches < launchTimes.length; ) {
    const [operator, launch] = [operatorAt(operators), launchAt(launches)];
    const now = Math.min(starts.at(operator), launchTimes.at(launch));
    while (open.length > 0 && ends.at(open.at(-1) as number) <= now) open.pop();
    const around = open.at(-1);
    if (now === starts.at(operator)) {
      const end = ends.at(operator);
      addTo(selfMicros, operatorNames.at(operator), end - now);
      if (around !== undefined) addTo(selfMicros, operatorNames.at(around), now - Math.min(end, ends.at(around)));
      open.push(operator);
      operators++;
    } else {
      if (around !== undefined && launchIds.at(launch) > 0)
        launched.push(launchIds.at(launch) * MOST_NAMES + operatorNames.at(around));
      launches++;
    }
  }
}

export function operatorsOf({ threads, names }: Events): Operators {
  const [selfMicros, launched] = [new Map<number, number>(), new Column()];
  for (const thread of threads.values()) walk(thread, selfMicros, launched);
  launched.sort();
  return {
    selfMicros: new Map([...selfMicros].map(([number, micros]) => [names[number] ?? "", micros])),
    launcherOf(launchId) {
      const number = launched.firstFrom(launchId * MOST_NAMES) - launchId * MOST_NAMES;
      return number < MOST_NAMES ? number : null;
    },
  };
}
