// How programs print their progress. The first row that matches a line reads it.

export interface ProgressFormat {
  name: string;
  /**
   * Its groups are `step`, and where they are printed `total`, `left` (a clock), `perSecond`, and `seconds` or `ms` for a
   * step. What comes before the match is the counter's label.
   */
  pattern: RegExp;
  /** A bar may count anything. Steps are those of training. Epochs give way to a counter within them. */
  counts: "anything" | "steps" | "epochs";
  /** It is too common to be taken for progress unless the line has a loss. */
  needsLoss?: true;
}

const row = (name: string, counts: ProgressFormat["counts"], pattern: RegExp, needsLoss?: true): ProgressFormat => ({
  name,
  counts,
  pattern,
  needsLoss,
});

const TQDM_RATE = String.raw`, +(?:(?<perSecond>[\d.]+) ?[a-z ]+/s|(?<seconds>[\d.]+)s/|\?)`;
const STEP = String.raw`(?<![\w-])(?:(?:global|train(?:ing)?)[_ ])?(?:steps?|iter(?:ation)?s?|it|batch|updates?)`;
const OF = String.raw`(?<step>\d+) *(?:/|of) *(?<total>\d+)(?![\d/]|\.\d)`;

export const PROGRESS_FORMATS: readonly ProgressFormat[] = [
  // Also Hugging Face's Trainer, and Lightning without rich.
  row(
    "tqdm",
    "anything",
    new RegExp(
      String.raw`(?:\d{1,3}%)?(?:\|[^|]{0,400}\|)? (?<step>\d+)/(?:(?<total>\d+)|\?) \[[\d:]+<(?<left>[\d:]+|\?)${TQDM_RATE}`,
    ),
  ),
  row("tqdm without a total", "anything", new RegExp(String.raw`\b(?<step>\d+)it \[[\d:]+${TQDM_RATE}`)),
  row(
    "Lightning with rich",
    "anything",
    /(?<![━╸╺])[━╸╺]+ +(?<step>\d+)\/(?:(?<total>\d+)|-+) +[\d:]+ • (?<left>[\d:]+|[-:]+)(?: +(?<perSecond>[\d.]+)it\/s)?/,
  ),
  row(
    "Keras",
    "steps",
    /\b(?<step>\d+)\/(?:(?<total>\d+)|Unknown) (?:\[[=>.]+\] -|━+|-) (?:ETA: )?(?<left>[\d:]+)s?(?: (?:- )?(?:(?<ms>\d+)ms|(?<seconds>\d+)s)\/step)?/,
    true,
  ),
  row(
    "Megatron",
    "steps",
    /\biteration +(?<step>\d+)\/ *(?<total>\d+) \|(?:.{0,200}?time per iteration \((?:ms\): (?<ms>[\d.]+)|s\): (?<seconds>[\d.]+)))?/,
  ),
  // torchvision's references, timm and MMEngine.
  row(
    "Epoch [E] [N/M]",
    "steps",
    /(?<=(?:(?:Epoch|Train)(?:\(train\))?:? {0,9}\[?\d{1,6}(?:\/\d{1,6})?\]?|Iter\(train\)) {0,9})\[ *(?<step>\d+)\/ *(?<total>\d+)[\] ]/,
  ),
  row("step N/M", "steps", new RegExp(`${STEP}[ :=#[(]*${OF}`, "i")),
  row("step N", "steps", new RegExp(String.raw`${STEP}['"]?[ :=#[]+(?<step>\d+)(?![\d/]|\.\d)`, "i"), true),
  row("N/M", "steps", /(?<=^ {0,9}|(?<!epoch:? ?)\[ {0,9})(?<step>\d+) ?\/ *(?<total>\d+)[\] ]/i, true),
  row("epoch N/M", "epochs", /\bepoch[ :=#[]*(?<step>\d+)(?: *(?:\/|of) *(?<total>\d+))?(?![\d.])/i, true),
];

/** The label of a counter that shows life, but is not the run's own progress. */
export const ASIDE =
  /(?<![a-z])(?:(?:down|up|pre)?load|fetch|eval|val(?:id\w*)?(?![a-z])|test|sanity|predict|warm.?up|tokeniz|map(?![a-z])|filter|pars|resolv|extract|sav(?:e|ing)|writing|shard|captur|compil|autotun|generating \w+ split|preprocess|cach|scan|convert|calibrat|quantiz)/i;
export const TRAINING = /train|epoch|step|finetun/i;
export const EPOCH: RegExp = /\bepoch(?:\(train\))?[ :=#[]*(\d+)(?![\d.%])/i;

/** Not that of validation, nor one of its parts, such as `kl_loss`. */
export const LOSS =
  /(?<![\w/.-])(?<!(?:val|valid|validation|eval|test|dev|best|min|aux|kl)\.? )(?:(?:train(?:ing)?|total|avg|mean|running|step|batch|lm|reduced_train)[_/])?loss(?:_step|\/train|_train)?['"]?(?: *[:=] *| +)['"]?(?:tensor\(|Array\()?(-?(?:\d+\.?\d*(?:e[-+]?\d+)?|nan|inf))(?![\w/])/i;

/** Hugging Face's Trainer leaves nan out of its mean loss, which then reads 0. */
export const HIDDEN_NAN = /'loss': '?0(?:\.0)?'?, 'grad_norm': '?nan/;
/** Means over the whole run, printed at its end. */
export const SUMMARY = /train_runtime|^wandb: |train_loss += /;
