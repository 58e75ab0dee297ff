import { Box } from "ink";
import type { ReactNode } from "react";
import { firstShown, paintFrame, scrollFooter } from "../paint/frame.ts";
import { shortParagraph } from "../paint/text.ts";
import { Canvas, type Painter } from "../screen/canvas.tsx";
import { clip } from "../screen/cells.ts";
import type { Line, Span } from "../screen/grid.ts";
import { BOLD, CYAN, DIM, GREEN, INVERSE, PLAIN, RED, YELLOW } from "../screen/style.ts";
import { Styled } from "../screen/styled.tsx";
import type { Catalog } from "../services.ts";
import { describeJobs } from "../state/jobs.ts";
import { defaultOf, type Field, fieldsOf, matching, type PickerState } from "./model.ts";

const LABEL_COLUMNS = 12;
const SUMMARIES_FROM_COLUMNS = 120;
const FORM_COLUMNS = 54;
const MOST_LIST_COLUMNS = 110;

function previewOf({ preview }: PickerState): [Required<Span>] {
  if (!preview) return [{ text: "Looking for an engine…", style: DIM }];
  if ("problem" in preview) return [{ text: preview.problem, style: RED }];
  const { jobs } = preview;
  const skipped = jobs.filter(({ skipReason }) => skipReason !== null);
  if (skipped[0])
    return [{ text: `${describeJobs(skipped)} would be skipped. ${skipped[0].skipReason}`, style: YELLOW }];
  return [
    {
      text: `Enter runs ${describeJobs(jobs)}, through ${[...new Set(jobs.map(({ engine }) => engine))].join(" and ")}.`,
      style: GREEN,
    },
  ];
}

function fieldLine(picker: PickerState, field: Field, active: boolean, columns: number): Line {
  const labelColumns = Math.max(LABEL_COLUMNS, ...fieldsOf(picker).map(({ param }) => param?.name.length ?? 0));
  const typed = picker.values[field.key] ?? "";
  // The end of a long path is what is being typed, and names the file.
  const room = Math.max(8, columns - labelColumns - 8);
  const value = field.typed && typed.length > room ? `…${typed.slice(1 - room)}` : typed;
  const shown = field.choices.find((choice) => choice.value === value)?.label ?? value;
  const arrows = active && (field.choices.length > 0 || field.param);
  return [
    { text: active ? "›" : " ", style: CYAN | BOLD },
    { text: `${field.key.replace("--", "").padEnd(labelColumns)} `, style: active ? BOLD : PLAIN },
    { text: arrows ? "‹ " : "  ", style: CYAN },
    shown ? { text: shown, style: active ? BOLD : PLAIN } : { text: defaultOf(picker, field), style: DIM },
    { text: active && field.typed ? " " : "", style: INVERSE },
    { text: arrows ? " ›" : "", style: CYAN },
  ];
}

/** Those that pass the search, under their groups' headings. Each has its summary when there is a `width` for that. */
function listLines(picker: PickerState, width: number): { key: string; place?: number; line: Line }[] {
  const { workloads } = picker.catalog;
  const places = matching(picker);
  if (places.length === 0) return [{ key: "none", line: [{ text: " Nothing matches.", style: DIM }] }];
  const nameColumns = Math.max(...workloads.map(({ name }) => name.length)) + 2;
  return places.flatMap((place, at) => {
    const { name, group, summary } = workloads[place] as Catalog["workloads"][number];
    const marked = place === picker.workload;
    const line = [
      { text: marked ? " ›" : "  ", style: picker.field === null ? CYAN | BOLD : DIM },
      { text: width > 0 ? name.padEnd(nameColumns) : name, style: marked ? BOLD : PLAIN },
      { text: clip(summary, width - nameColumns - 2), style: DIM },
    ];
    const opens = workloads[places[at - 1] ?? -1]?.group !== group;
    return [...(opens ? [{ key: group, line: [{ text: ` ${group}`, style: CYAN }] }] : []), { key: name, place, line }];
  });
}

/** A border with Ink's text inside it. */
function Framed({
  paint,
  children,
  ...size
}: {
  paint: Painter;
  children: ReactNode;
  width?: number;
  flexGrow?: number;
}): ReactNode {
  return (
    <Canvas
      paint={paint}
      flexDirection="column"
      flexShrink={0}
      flexBasis={size.width ?? 0}
      padding={1}
      overflow="hidden"
      {...size}
    >
      {children}
    </Canvas>
  );
}

interface PickerProps {
  picker: PickerState;
  columns: number;
  rows: number;
  corner(): Line;
}

export function Picker({ picker, columns, rows, corner }: PickerProps): ReactNode {
  const { workloads } = picker.catalog;
  const workload = workloads[picker.workload];
  const room = Math.max(1, rows - 2);
  const wideColumns = Math.min(MOST_LIST_COLUMNS, columns - FORM_COLUMNS);
  const listed = listLines(picker, columns >= SUMMARIES_FROM_COLUMNS ? wideColumns - 2 : 0);
  const first = firstShown(
    listed.findIndex(({ place }) => place === picker.workload),
    room,
    listed.length,
  );
  const fields = fieldsOf(picker);
  // The rest of the form's room is for the summary, the help and the preview.
  const fieldRoom = Math.max(1, room - 8);
  const firstField = firstShown(picker.field ?? 0, fieldRoom, fields.length);
  const listColumns =
    columns >= SUMMARIES_FROM_COLUMNS
      ? wideColumns
      : Math.max(...workloads.map(({ name, group }) => Math.max(name.length + 5, group.length + 3)));
  const [{ text, style }] = previewOf(picker);
  const preview = shortParagraph(
    text,
    columns - listColumns - 4,
    Math.max(1, room - 4 - Math.min(fields.length, fieldRoom)),
    style,
  );
  const inList = picker.field === null;
  return (
    <Box height={rows}>
      <Framed
        width={listColumns}
        paint={(surface) =>
          paintFrame(surface, {
            title: picker.search === null ? "Workloads" : `Workloads: ${picker.search}_`,
            focused: inList,
            footer: scrollFooter(first, room, listed.length),
          })
        }
      >
        {listed.slice(first, first + room).map(({ key, line }) => (
          <Styled key={key} line={line} />
        ))}
      </Framed>
      <Framed
        flexGrow={1}
        paint={(surface) =>
          paintFrame(surface, {
            title: workload?.name ?? "",
            corner: corner(),
            focused: !inList,
            footer: scrollFooter(firstField, fieldRoom, fields.length),
          })
        }
      >
        <Box flexDirection="column" flexShrink={0}>
          {room > 4 && (
            <Box marginLeft={1} marginBottom={1}>
              <Styled line={[{ text: workload?.summary ?? "" }]} />
            </Box>
          )}
          {fields.slice(firstField, firstField + fieldRoom).map((field, position) => (
            <Styled
              key={field.key}
              line={fieldLine(picker, field, firstField + position === picker.field, columns - listColumns)}
            />
          ))}
          <Box marginTop={1} marginLeft={1} flexDirection="column">
            <Styled
              line={[{ text: fields[picker.field ?? -1]?.help ?? "Tab or → changes the settings.", style: DIM }]}
            />
            {preview.map((line) => (
              <Styled key={JSON.stringify(line)} line={line} />
            ))}
          </Box>
        </Box>
      </Framed>
    </Box>
  );
}
