// Translates PTX to C, an instruction at a time, so that the stand-in driver runs the kernels that we ship.
// It knows what those kernels use, and refuses anything else. kernel.h has what the C relies on.

const TYPES: Record<string, string> = {
  ...{ pred: "_Bool", f32: "float", b32: "uint32_t", u32: "uint32_t", s32: "int32_t" },
  ...{ b64: "uint64_t", u64: "uint64_t", s64: "int64_t" },
};
const OPERATORS: Record<string, string> = {
  ...{ add: "+", sub: "-", "mul.lo": "*", div: "/", and: "&", or: "|", xor: "^" },
  ...{ "setp.eq": "==", "setp.ne": "!=", "setp.lt": "<", "setp.le": "<=", "setp.gt": ">", "setp.ge": ">=" },
};
const SPECIAL: Record<string, string> = {
  "%tid.x": "thread",
  "%ntid.x": "threads",
  "%ctaid.x": "block",
  "%nctaid.x": "blocks",
};

function operand(text: string): string {
  if (/^%[a-z]+\d+$/.test(text)) return text.slice(1);
  if (/^-?\d+$/.test(text)) return `${BigInt.asUintN(64, BigInt(text))}ULL`;
  if (/^0f[0-9A-F]{8}$/.test(text)) return `floatOf(0x${text.slice(2)})`;
  const special = SPECIAL[text];
  if (!special) throw new Error(`Unknown PTX operand: ${text}`);
  return special;
}

function address(text = ""): string {
  const [, base = "", offset = "0"] = /^\[(%\w+)(?:\+(-?\d+))?\]$/.exec(text) ?? [];
  return `${operand(base)} + ${operand(offset)}`;
}

/** A load or store of one register or several, through the driver's check of its address. */
function access(
  type: string,
  place: string | undefined,
  registers = "",
  move: (cell: string, register: string) => string,
) {
  const list = registers.replace(/[{}]/g, "").split(", ");
  const moves = list.map((register, at) => move(`cell[${at}]`, operand(register)));
  return `{ ACCESS(${type}, ${address(place)}, ${list.length}) ${moves.join(" ")} }`;
}

function instruction(opcode: string, operands: string[]): string {
  if (opcode === "ret") return "return;";
  if (opcode === "bra" || opcode === "bra.uni") return `goto ${operands[0]};`;
  const [, op = "", suffix = ""] = /^(.*?)(?:\.v[24])?\.(\w+)$/.exec(opcode) ?? [];
  const type = TYPES[suffix];
  if (!type) throw new Error(`Unknown PTX instruction: ${opcode}`);
  const [first = "", second = "", third = ""] = operands;
  if (op === "ld.param") return `${operand(first)} = *(${type} *)parameters[${/_(\d+)\]$/.exec(second)?.[1]}];`;
  if (op === "ld.global") return access(type, second, first, (cell, register) => `${register} = ${cell};`);
  if (op === "st.global") return access(type, first, second, (cell, register) => `${cell} = ${register};`);
  if (op === "atom.global.add" || op === "atom.global.or") {
    const operator = OPERATORS[op.slice("atom.global.".length)];
    return access(type, second, third, (cell, value) => `${operand(first)} = ${cell}, ${cell} ${operator}= ${value};`);
  }
  const [a, b, c] = operands.slice(1).map((each) => `(${type})${operand(each)}`);
  const bits = suffix.slice(1);
  const expressions: Record<string, string | false> = {
    mov: `${a}`,
    "cvta.to.global": `${a}`,
    "cvt.u64": suffix === "u32" && `${a}`,
    "cvt.u32": suffix === "u64" && `${a}`,
    not: suffix !== "pred" && `~${a}`,
    neg: `-${a}`,
    max: `${a} > ${b} ? ${a} : ${b}`,
    selp: `${c} ? ${a} : ${b}`,
    shl: `${b} < ${bits} ? ${a} << ${b} : 0`,
    shr: suffix[0] === "u" && `${b} < ${bits} ? ${a} >> ${b} : 0`,
    "mul.wide": suffix === "u32" && `(uint64_t)${a} * ${b}`,
    "mul.hi": suffix === "u64" && `(unsigned __int128)${a} * ${b} >> 64`,
    "fma.rn": suffix === "f32" && `(launch->flops += 2, fmaf(${a}, ${b}, ${c}))`,
  };
  const expression = OPERATORS[op] ? `${a} ${OPERATORS[op]} ${b}` : expressions[op];
  if (!expression) throw new Error(`Unknown PTX instruction: ${opcode}`);
  return `${operand(first)} = ${expression};`;
}

function line(text: string): string {
  if (/^(\/\/|\.(version|target|address_size|param|pragma) |\)?$)/.test(text)) return "";
  if (/^([{}]|\w+:)$/.test(text)) return text;
  const [, entry] = /^\.visible \.entry (\w+)\($/.exec(text) ?? [];
  if (entry) return `KERNEL(${entry})`;
  const [, kind = "", prefix, count] = /^\.reg \.(\w+)\s+%(\w+)<(\d+)>;$/.exec(text) ?? [];
  if (prefix) return `${TYPES[kind]} ${Array.from({ length: Number(count) }, (_, at) => prefix + at).join(", ")};`;
  const [, negated, guard, opcode = text, rest = ""] = /^(?:@(!?)%(\w+) )?([\w.]+)\s*(.*);$/.exec(text) ?? [];
  const code = instruction(opcode, rest.match(/\{.*?\}|[^,\s]+/g) ?? []);
  return guard ? `if (${negated}${guard}) ${code}` : code;
}

export function ptxToC(ptx: string): string {
  const names = [...ptx.matchAll(/\.entry (\w+)/g)].map(([, name]) => `{ "${name}", ${name} }`);
  return [
    '#include "kernel.h"',
    ...ptx.split("\n").map((text) => line(text.trim())),
    `struct CUfunc_st standinKernels[] = { ${names.join(", ")}, { 0 } };`,
    `const char standinPtx[] = ${JSON.stringify(ptx)};`,
  ].join("\n");
}
