import { expect, test } from "vitest";
import { box } from "../support/box.ts";
import { screen } from "../support/screen.ts";
import { TARGETS } from "../support/targets.ts";
import { KEY } from "../support/terminal.ts";

const runners = TARGETS.filter(({ declines }) => !declines("matmul"));

test.for(runners.map((target) => [target.backend ?? target.engine, target] as const))(
  "r, x, a run to its end, c and q, through %s",
  async ([, { engine, device, kind, env }], context) => {
    const machine = box({ ...env(context), GPUBENCH_TUI_ENGINE: engine, GPUBENCH_TUI_DEVICE: device });
    const tui = screen({ env: machine.env, columns: 120 });
    await tui.see(/CPU \d+%/);
    tui.press("r");
    await tui.see(/▶ +matmul/);
    tui.press("x");
    await tui.see(/■ +matmul.*stopped/);

    tui.press(`a\t${KEY.down}${KEY.down}64${KEY.down.repeat(20)}${KEY.up}300ms`);
    await tui.see(/Enter runs matmul 64 /);
    tui.press(KEY.enter);
    await tui.see(/✓ +matmul 64 .*FLOP\/s/);

    tui.press("cy");
    // A whole check of cards takes a minute, and test/check has it.
    if (kind === "gpu") {
      await tui.see(/Checking: .*GPU 1 /s);
      tui.press("x");
    }
    await tui.see("Check: NOT JUDGED");
    tui.press("q");
    expect(await tui.exit()).toMatchObject({ exitCode: 0 });
    expect(tui.restored()).toBe(true);
    await machine.untilNothingRuns();
    const { results } = await machine.json("history", "--all");
    expect(results.filter(({ checkId }) => !checkId)).toMatchObject(
      ["stopped", "ok"].map((status) => ({ status, engine, device: { kind } })),
    );
  },
);
