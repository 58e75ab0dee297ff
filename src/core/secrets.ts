// Keeps what looks like a secret out of names, events, the recording and exports.

export const HIDDEN = "***";

/** One word of a name: `HF_TOKEN` and `--api-key` have one, and `--max-tokens` and `--tokenizer` have none. */
const SECRET_WORD =
  /^(\w*(token|secret|password|passwd|passphrase|apikey|accesskey|privatekey)|secrets|pass|pw|key|auth|authorization|credentials?|creds|cookie|pat|dsn|webhook|signature|sig)$/;
/** These say where a secret is, or are a model's own tokens and a dictionary's own keys. */
const HARMLESS_NAME =
  /_(file|path|dir|sock|env|ids?|len|length|size|dim|heads|count|type|column)$|(^|_)(pad|eos|bos|unk|sep|cls|mask|per|next|stop|text|label|input|output|image|sort|metric)_(token|key)$|^(forward|backward|first|second|two|multi|single)_pass$|^pass_at/;

function isSecretName(name: string): boolean {
  const words = name
    .replace(/([a-z\d])([A-Z])/g, "$1_$2")
    .toLowerCase()
    .split(/[^a-z\d]+/)
    .filter(Boolean);
  if (/^(mysql|db|pg)pwd$|^awsaccesskeyid$/.test(words.join(""))) return true;
  return !HARMLESS_NAME.test(words.join("_")) && words.some((word) => SECRET_WORD.test(word));
}

/** By their issuers' prefixes: Hugging Face, OpenAI and Anthropic, GitHub, GitLab, Slack, AWS, Google, NGC, W&B, and any JWT. */
const ISSUED =
  /(?<![A-Za-z\d])(hf_[A-Za-z\d]{16,}|sk-[\w-]{16,}|gh[pousr]_\w{16,}|github_pat_\w{16,}|glpat-[\w-]{16,}|xox[a-z]-[\w-]{10,}|A[KS]IA[A-Z\d]{16}|AIza[\w-]{30,}|nvapi-[\w-]{16,}|wandb_v1_\w{16,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)/g;
const LOGIN_IN_URL = /(?<=:\/\/)[^\s/]{1,512}(?=@)/g;
const WEBHOOK = /(?<=hooks\.slack\.com\/|\/api\/webhooks\/)[^\s"']+/g;
const BEARER = /(?<=\b(?:Bearer|Authorization: Basic|Authorization: token) )[^\s"']+/gi;
const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*/g;
/** Random text: long, in one piece, and of letters and digits mixed. An address such as 0x7f… and a mangled symbol are not. */
const RANDOM = /(?<![\w+])(?!0x)(?=[A-Za-z+]{0,64}\d)(?=\d{0,64}[A-Za-z])[A-Za-z\d+]{32,}={0,2}(?![\w+])/g;
const VALUE = /"(?:[^"\\]|\\.)*"?|'[^']*'?|(?:\\.|[^\s"'&;,]|,(?=\S))+/.source;
/** `NAME=`, `"name": ` and `--name `. */
const NAMED =
  /(?<![\w.-])(?:([\w.-]{1,80})=|["']([\w.-]{1,80})["']\s?:\s?|(--?[A-Za-z][\w.-]{0,80})(?: +|["'], ?)(?!-)|([\w-]{0,40}(?:password|secret|api[_-]?key|[_-]token)): )/gi;

function withoutNamedValues(text: string): string {
  const value = new RegExp(`(?:${VALUE})+`, "y");
  let [kept, from] = ["", 0];
  for (const match of text.matchAll(NAMED)) {
    const start = match.index + match[0].length;
    if (match.index < from || !isSecretName(match.slice(1).find(Boolean) ?? "")) continue;
    value.lastIndex = start;
    if (!value.test(text)) continue;
    kept += text.slice(from, start) + HIDDEN;
    from = value.lastIndex;
  }
  return kept + text.slice(from);
}

/** For a line of a log, a message or a command in one string. */
export function redact(text: string): string {
  return [PRIVATE_KEY, ISSUED, LOGIN_IN_URL, WEBHOOK, RANDOM].reduce(
    (left, pattern) => left.replace(pattern, HIDDEN),
    withoutNamedValues(text.replace(BEARER, HIDDEN)),
  );
}

/** An argument is one value, whatever spaces it holds. */
export function redactArguments(argv: readonly string[]): string[] {
  return argv.map((word, at) => {
    const before = argv[at - 1] ?? "";
    if (/^--?[\w.-]+$/.test(before) && isSecretName(before) && !word.startsWith("--")) return HIDDEN;
    const name = /^([+\w.-]+)=/.exec(word)?.[1];
    return name && isSecretName(name) && before !== "-c" ? `${name}=${HIDDEN}` : redact(word);
  });
}

/** A path may hold a long hash, as a cache's or a Nix store's does, and is no secret for that. */
export function isSecretVariable(name: string, value: string): boolean {
  if (isSecretName(name)) return value !== "";
  return (
    !/^[/~.]|^$/.test(value) && !/(SHA\d*|HASH|COMMIT|REVISION|_ID|COLORS)$/i.test(name) && redact(value) !== value
  );
}
