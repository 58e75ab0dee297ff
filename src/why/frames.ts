// The lines of a Python traceback, as Python, rich and IPython print them.
import { basename } from "node:path";

export interface Frame {
  file: string;
  line: number;
  name: string;
}

const FRAME_FORMATS = [
  /File \\?"(?<file>[^"]{1,500}?)\\?", line (?<line>\d+)(?:,? in (?<name>[\w<>.]+))?/,
  /│ (?<file>\S{1,500}\.py):(?<line>\d+) in (?<name>[\w<>.]+)/,
  /^File (?<file>\S{1,500}\.py):(?<line>\d+), in (?<name>[\w<>.]+)/,
  /^Cell (?<file>In ?\[\d+\]), line (?<line>\d+)(?:, in (?<name>[\w<>.]+))?/,
];

export function frameIn(line: string): Frame | null {
  for (const format of FRAME_FORMATS) {
    const { file, line: at, name = "<module>" } = format.exec(line)?.groups ?? {};
    if (file) return { file, line: Number(at), name };
  }
  return null;
}

const LIBRARY =
  /(?:site|dist)-packages|[/\\][lL]ib(?:64)?[/\\]python\d|^<(?!string>|stdin>|ipython-)|torchinductor_|\/torch\/|\.pyx$|\/bin\/[\w-]+$|\/opt\/venv\//;

export const isUsersOwn = ({ file }: Frame): boolean => !LIBRARY.test(file);

/** As py-spy writes one. */
export const frameText = ({ name, file, line }: Frame): string => `${name} (${basename(file)}:${line})`;
