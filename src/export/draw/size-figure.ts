// Time against size, on log axes. Each line has a symbol of its own, so none depends on colour.
import { scaleLog } from "d3-scale";
import { line, type SymbolType, symbol, symbolsFill } from "d3-shape";
import { formatSeconds } from "../../core/units.ts";
import type { SizeChart } from "../../text/size-chart.ts";
import {
  COLORS,
  clipped,
  type Figure,
  gridLine,
  heading,
  INK,
  MUTED,
  ROW,
  stacked,
  text,
  textWidth,
  WIDTH,
} from "./figure.ts";
import { logAxis } from "./log-axis.ts";
import { type Markup, markup } from "./markup.ts";

const [LEFT, RIGHT, TOP, BOTTOM] = [70, WIDTH - 8, 24, 280];
const INSET = 36;

const colorOf = (at: number): string => COLORS[at % COLORS.length] as string;

/** Once the symbols are used up, they come again hollow. */
function mark(at: number, x: number, y: number): Markup {
  const shape = symbol(symbolsFill[at % symbolsFill.length] as SymbolType, 56).digits(1)();
  const fill = at < symbolsFill.length ? colorOf(at) : "#fff";
  return markup`<path transform="translate(${x} ${y})" d="${shape}" fill="${fill}" stroke="${colorOf(at)}"/>`;
}

function stroke(at: number, points: [number, number][], onCpu: boolean): Markup {
  return markup`<path d="${line().digits(1)(points)}" fill="none" stroke="${colorOf(at)}" stroke-width="2"${onCpu && markup` stroke-dasharray="6 4"`}/>`;
}

/** Those whose labels have room. The first win it. */
function spaced(sizes: readonly number[], x: (size: number) => number, room: (size: number) => number): number[] {
  const kept: number[] = [];
  for (const size of sizes)
    if (kept.every((other) => Math.abs(x(other) - x(size)) > (room(size) + room(other)) / 2)) kept.push(size);
  return kept;
}

export function sizeFigure({ title, axis, time, lines }: SizeChart): Figure {
  const points = lines.flatMap((each) => each.points);
  const sizes = [...new Set(points.map(({ size }) => size))].sort((a, b) => a - b);
  const x = scaleLog([Math.min(...sizes), Math.max(...sizes)], [LEFT + INSET, RIGHT - INSET]);
  const times = points.map(({ seconds }) => seconds);
  const y = logAxis(times, [BOTTOM, TOP]);
  const crossovers = [...new Set(lines.flatMap(({ crossover }) => crossover ?? []))];
  const middle = { anchor: "middle", color: MUTED } as const;
  const legendTop = BOTTOM + 54;
  const body = [
    y.ticks.map((tick) => [
      gridLine(LEFT, y.at(tick), RIGHT, y.at(tick)),
      text(LEFT - 8, y.at(tick) + 4, formatSeconds(tick), { anchor: "end", color: MUTED }),
    ]),
    spaced([...crossovers, ...sizes.slice(-1), ...sizes], x, (size) => textWidth(`${size}  `)).map((size) => [
      gridLine(x(size), TOP, x(size), BOTTOM),
      text(x(size), BOTTOM + 18, String(size), middle),
    ]),
    text((LEFT + RIGHT) / 2, BOTTOM + 36, clipped(time ? `${time} (up) against ${axis}` : axis, RIGHT - LEFT), middle),
    crossovers.map(
      (size) => markup`<path d="M${x(size)} ${TOP - 4}V${BOTTOM}" stroke="${INK}" stroke-dasharray="2 3"/>`,
    ),
    spaced(crossovers, x, () => 120).map((size) =>
      text(Math.min(x(size), RIGHT - 50), TOP - 9, "past the crossover", { anchor: "middle" }),
    ),
    lines.map(({ points: own, device, label, verdict }, at) => {
      const places = own.map(({ size, seconds }): [number, number] => [x(size), y.at(seconds)]);
      const row = legendTop + at * ROW;
      const sample = [LEFT, LEFT + 36].map((left): [number, number] => [left, row]);
      return [
        [places, sample].map((path) => stroke(at, path, device.kind === "cpu")),
        places.map((place) => mark(at, ...place)),
        own.map(({ size, seconds, words }) =>
          words ? text(x(size), y.at(seconds) - 9, words.replace(/:.*/, ""), middle) : [],
        ),
        mark(at, LEFT + 18, row),
        text(LEFT + 46, row + 4, clipped(verdict ? `${label}: ${verdict}` : label, RIGHT - LEFT - 46)),
      ];
    }),
  ];
  return stacked([
    heading(`${title}: ${time ?? "time for a step"} against ${axis}, on log axes`),
    { label: "", width: WIDTH, height: legendTop + lines.length * ROW, body },
  ]);
}
