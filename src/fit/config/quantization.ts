// How many bits each weight has in a checkpoint, with its share of the scales, from what the config says of that.
import { runInNewContext } from "node:vm";
import { type Config, isConfig, listOf, quoted, section, Unknowable } from "./fields.ts";
import type { Weight } from "./weights.ts";

/** A config brings its own regular expressions, which could take for ever. */
const MATCH_TIMEOUT_MS = 5000;
const PREFIXES = ["", "model.", "language_model.model.", "model.language_model.", "backbone."];

export interface Format {
  name: string;
  bits: number;
}

export const FP8: Format = { name: "FP8", bits: 8 };
const NVFP4: Format = { name: "NVFP4", bits: 4 + 8 / 16 };
const MXFP4: Format = { name: "MXFP4", bits: 4 + 8 / 32 };
/** Each group has a 16-bit scale and a zero point. */
export const integers = (name: string, bits: number, group: number): Format => ({
  name: `${bits}-bit ${name}`,
  bits: bits + (group > 0 ? (16 + bits) / group : 0),
});

const MODELOPT: [algorithm: RegExp, format: Format][] = [
  [/NVFP4/, NVFP4],
  [/MXFP4/, MXFP4],
  [/^(W4A\d+_AWQ|INT4)/, integers("AWQ", 4, 128)],
  [/^MXFP8/, { name: "MXFP8", bits: 8 + 8 / 32 }],
  [/^FP8/, FP8],
  [/^(W8A8|INT8)/, { name: "INT8", bits: 8 }],
];

/** Those that match, or null for 16 bits. The first rule that matches holds. */
type Rule = [matches: (name: string) => boolean, format: Format | null];

/** A pattern is a module's name with wildcards, which takes in all below it, or a regular expression after `re:`. */
function matcher(patterns: unknown): Rule[0] {
  const sources = listOf(patterns).map((each) => {
    const pattern = String(each);
    if (pattern === "Linear") return "";
    if (pattern.startsWith("re:")) return `^(?:${pattern.slice(3)})`;
    return `(?:^|\\.)${pattern.replace(/[^\w*]/g, "\\$&").replace(/\*+/g, ".*")}(?:$|\\.)`;
  });
  if (sources.length === 0) return () => false;
  const any = new RegExp(sources.join("|"));
  return (name) => PREFIXES.some((prefix) => any.test(prefix + name));
}

const everything = (): boolean => true;

function modeloptFormat(algorithm: unknown): Format {
  const format = MODELOPT.find(([pattern]) => pattern.test(String(algorithm).toUpperCase()))?.[1];
  if (!format) throw new Unknowable(`we do not know the quantisation ${quoted(algorithm)}`);
  return format;
}

function groupRule(group: unknown): Rule {
  const { targets, weights } = section(group);
  if (!weights) return [matcher(targets), null];
  const { num_bits, group_size, type } = section(weights);
  const [bits, size] = [Number(num_bits), Number(group_size)];
  if (type !== "float") return [matcher(targets), { name: `INT${bits}`, bits: bits + (size > 0 ? 16 / size : 0) }];
  return [matcher(targets), bits === 4 ? (size === 32 ? MXFP4 : NVFP4) : FP8];
}

function rulesOf(quantization: Config): Rule[] {
  const { quant_method, quant_algo, quantized_layers, config_groups, dynamic } = quantization;
  const method = String(quant_method).toLowerCase();
  if (isConfig(quantized_layers)) {
    const byAlgorithm = new Map<unknown, string[]>();
    for (const [name, layer] of Object.entries(quantized_layers)) {
      const algorithm = section(layer).quant_algo;
      // Experts are alike, and the first stands for them all.
      if (!/\.experts\.[1-9]/.test(name)) byAlgorithm.set(algorithm, [...(byAlgorithm.get(algorithm) ?? []), name]);
    }
    const listed = [...byAlgorithm].map(([algorithm, names]): Rule => [matcher(names), modeloptFormat(algorithm)]);
    return [...listed, [everything, method === "fp8" ? FP8 : null]];
  }
  const lists = ["modules_to_not_convert", "ignore", "exclude_modules", "ignored_layers", "llm_int8_skip_modules"];
  const gptqSkips = Object.keys(section(dynamic)).flatMap((key) => (key.startsWith("-:") ? `re:${key.slice(2)}` : []));
  const skipped: Rule = [matcher([...lists.flatMap((name) => listOf(quantization[name])), ...gptqSkips]), null];
  const rest = (format: Format): Rule[] => [skipped, [everything, format]];
  if (quant_algo) return rest(modeloptFormat(quant_algo));
  if (method === "compressed-tensors" && isConfig(config_groups))
    return [skipped, ...Object.values(config_groups).map(groupRule)];
  if (method === "fp8" || method === "fbgemm_fp8") return rest(FP8);
  if (method === "mxfp4") return [skipped, [matcher(["experts"]), MXFP4]];
  if (method === "awq" || method === "gptq")
    return rest(
      integers(
        method.toUpperCase(),
        Number(quantization.bits ?? quantization.w_bit),
        Number(quantization.group_size ?? 128),
      ),
    );
  if (method === "bitsandbytes" && quantization.load_in_8bit) return rest({ name: "8-bit bitsandbytes", bits: 8 });
  if (method === "bitsandbytes")
    return rest({ name: "4-bit bitsandbytes", bits: quantization.bnb_4bit_use_double_quant ? 4.127 : 4.5 });
  throw new Unknowable(`we do not know the quantisation ${quoted(quant_method ?? quantization)}`);
}

/** Older ModelOpt checkpoints have theirs only in hf_quant_config.json. */
export function quantizationOf(whole: Config, quantFile: Config | null): Config | null {
  const own = [whole, section(whole.text_config)].flatMap((each) => [
    each.quantization_config,
    each.compression_config,
    each.quantization,
  ]);
  const found = [...own, quantFile].find(isConfig);
  const flat = isConfig(found?.quantization) ? { quant_method: "modelopt", ...found.quantization } : found;
  return flat && (flat.quant_algo !== null || flat.quant_method !== "modelopt") ? flat : null;
}

export interface Stored {
  bytes: number;
  /** The formats that it has, the one with the most bytes first. */
  formats: string[];
}

/** `plain` is the format of what is not quantised. Throws Unknowable. */
export function storedSize(
  weights: readonly Weight[],
  whole: Config,
  quantization: Config | null,
  plain: Format,
): Stored {
  const sum = (): Stored => {
    const rules = quantization ? rulesOf(quantization) : [];
    // DeepSeek V4's config says FP8, and has the format of its experts beside that.
    if (whole.expert_dtype === "fp4") rules.splice(-1, 0, [matcher(["experts"]), MXFP4]);
    const bytes = new Map<string, number>();
    for (const { name, count, linear } of weights) {
      const format = (linear && count > 0 && rules.find(([matches]) => matches(name))?.[1]) || plain;
      if (!(format.bits >= 1 && format.bits <= 32))
        throw new Unknowable("its quantization_config has no number of bits");
      bytes.set(format.name, (bytes.get(format.name) ?? 0) + (count * format.bits) / 8);
    }
    const sorted = [...bytes].sort(([, a], [, b]) => b - a);
    return {
      bytes: Math.round(sorted.reduce((total, [, each]) => total + each, 0)),
      formats: sorted.map(([name]) => name),
    };
  };
  try {
    return runInNewContext("sum()", { sum }, { timeout: MATCH_TIMEOUT_MS });
  } catch (error) {
    throw error instanceof Unknowable ? error : new Unknowable("its quantisation's list of modules cannot be read");
  }
}
