// What schedulers, launchers, shells and runtimes print when a process ends.
import { constants } from "node:os";
import type { Rule } from "./error-messages.ts";

export type Ending = Omit<Rule, "pattern">;

const INTERRUPTED: Ending = { cause: "interrupted", kind: "signal", says: "It was told to stop", ends: true };
const CTRL_C: Ending = { ...INTERRUPTED, kind: "ctrl-c", says: "It was interrupted with Ctrl-C (SIGINT)" };
const KILLED: Ending = {
  cause: "killed",
  kind: "sigkill",
  says: "It was killed with SIGKILL, and no reason is on record",
  advice:
    "The usual sender is the kernel, when host memory runs out. `sudo dmesg -T | grep -i oom` on that machine, or `sacct -j JOB`, would show it.",
  ends: true,
};
const CRASHED: Ending = {
  cause: "crashed",
  kind: "signal",
  says: "It crashed in native code",
  advice: "Run it with PYTHONFAULTHANDLER=1, which prints the Python line that it was at.",
  ends: true,
};
const ABORTED: Ending = { ...CRASHED, kind: "abort", says: "It aborted in native code" };
export const FAILED: Ending = {
  cause: "unknown",
  kind: "",
  says: "It failed, and the log does not say why",
  advice: "The error may be in another file: stderr, another node's log, or one for each rank.",
  ends: true,
};

const crash = (words: string): Ending => ({ ...CRASHED, says: `It crashed with ${words}` });

const BY_SIGNAL: Record<string, Ending> = {
  SIGKILL: KILLED,
  SIGINT: CTRL_C,
  SIGTERM: { ...INTERRUPTED, says: "It was told to stop with SIGTERM" },
  SIGHUP: {
    ...INTERRUPTED,
    kind: "hangup",
    says: "It got SIGHUP, as when its terminal or SSH connection closes",
    advice: "Start it with `gpubench-tui queue add` or in tmux. nohup does not protect torchrun.",
  },
  SIGQUIT: INTERRUPTED,
  SIGUSR1: INTERRUPTED,
  SIGUSR2: INTERRUPTED,
  SIGXCPU: { cause: "time-limit", kind: "cpu", says: "It used up its limit of CPU time", ends: true },
  SIGXFSZ: { cause: "disk-full", kind: "file-size", says: "A file outgrew its limit (ulimit -f)", ends: true },
  SIGABRT: ABORTED,
  SIGSEGV: crash("a segmentation fault"),
  SIGBUS: {
    ...crash("a bus error"),
    kind: "bus",
    advice: "Look for a full /dev/shm, or a mapped file that was changed.",
  },
  SIGILL: { ...crash("an illegal instruction"), advice: "A library was probably built for a newer CPU than this one." },
  SIGFPE: crash("an arithmetic fault"),
};

/** As strsignal(3) words them, and Python's faulthandler. */
const SIGNAL_WORDS: Record<string, string> = {
  Killed: "SIGKILL",
  Terminated: "SIGTERM",
  Hangup: "SIGHUP",
  Interrupt: "SIGINT",
  Aborted: "SIGABRT",
  "Segmentation fault": "SIGSEGV",
  "Bus error": "SIGBUS",
  "Illegal instruction": "SIGILL",
  "Floating point exception": "SIGFPE",
};
const WORDS = `(?<signal>${Object.keys(SIGNAL_WORDS).join("|")})`;
/** Logs come from Linux, whatever reads them. macOS numbers these otherwise. */
const LINUX_SIGNALS = { ...constants.signals, SIGBUS: 7, SIGUSR1: 10, SIGUSR2: 12 };

/** Takes a signal's name, number or words. */
export function endingBySignal(signal: string): Ending {
  const numbered = Object.entries(LINUX_SIGNALS).find(([, number]) => number === Number(signal))?.[0];
  return BY_SIGNAL[SIGNAL_WORDS[signal] ?? numbered ?? signal] ?? FAILED;
}

/** Python gives signal n as -n, and a shell as 128 + n. Null for success. */
export function endingByStatus(status: number): Ending | null {
  if (status === 0) return null;
  return status < 0 || (status > 128 && status < 160)
    ? endingBySignal(`${status < 0 ? -status : status - 128}`)
    : FAILED;
}

const TIME_LIMIT: Ending = {
  cause: "time-limit",
  kind: "scheduler",
  says: "It reached its time limit",
  advice: "Ask for more time, or save checkpoints and resume from them.",
  ends: true,
};

/** A row without an ending has a group, `signal` or `status`, that gives it. The first row that matches counts. */
export const ENDING_MESSAGES: readonly (readonly [RegExp, Ending?])[] = [
  // Slurm, PBS, LSF and submitit.
  [
    /\*\*\* .{0,200}DUE TO TIME LIMIT|job killed: walltime \d+ exceeded|TERM_RUNLIMIT|this job is timed-out/,
    TIME_LIMIT,
  ],
  [
    /\*\*\* .{0,200}DUE TO (?:PREEMPTION|JOB REQUEUE)|TERM_PREEMPT/,
    { ...INTERRUPTED, kind: "preempted", says: "The scheduler preempted or requeued it" },
  ],
  [
    /\*\*\* .{0,200}DUE TO NODE FAILURE|srun: error: Node failure on/,
    {
      ...INTERRUPTED,
      kind: "node-failure",
      says: "Slurm cancelled it because a node stopped answering",
      advice: "`scontrol show node` gives the reason.",
    },
  ],
  [/\*\*\* .{0,200}DUE TO TASK FAILURE|\*\*\* .{0,200} FAILED \(non-zero exit/i, FAILED],
  [
    /\*\*\* (?:JOB|STEP) .{0,200}CANCELLED AT|TERM_(?:OWNER|ADMIN)/,
    { ...INTERRUPTED, kind: "cancelled", says: "It was cancelled" },
  ],
  [new RegExp(String.raw`srun: error: .{0,200}tasks? [\d,-]+: (?:${WORDS}|Exited with exit code (?<status>\d+))`)],
  // torchrun, torch.multiprocessing, DeepSpeed, Lightning and accelerate.
  [/failed \(exitcode: (?<status>-?\d+)\)|^\W*exitcode +: (?=-(?:9|11)\b)-(?<signal>\d+)/],
  [/Received (?:Signals\.)?(?<signal>\w+) death signal/],
  [/SignalException: Process \d+ got signal: (?<signal>\d+)/],
  [/process \d+ terminated with (?:signal (?<signal>\w+)|exit code (?<status>\d+))/],
  [/(?:exits with return code =|Child process with PID \d+ terminated with code) (?<status>-?\d+)/],
  [/CalledProcessError: .{0,4000}died with <Signals\.(?<signal>\w+)/],
  [new RegExp(String.raw`DataLoader worker \(pid \d+\) is killed by signal: ${WORDS}`)],
  [
    /(?:Detected|Caught|Received) KeyboardInterrupt|(?<!(?:except|raise) |[a-z,] |\()KeyboardInterrupt:? *$|srun: interrupt \(one more|Keyboard interruption in main thread|^\^C|^Aborted!$/,
    CTRL_C,
  ],
  [/Received (?<signal>SIGTERM): 15/],
  // Open MPI, MPICH, UCX, glog and Python's faulthandler.
  [/noticed that process rank \d+ .{0,100}exited on signal (?<signal>\d+)/],
  [
    /(?:APPLICATION TERMINATED WITH THE EXIT STRING: .{0,40}\(signal|KILLED BY SIGNAL:|rank \d+ died from signal|^Command terminated by signal) (?<signal>\d+)/,
  ],
  [/Caught signal (?<signal>\d+) \(/],
  [new RegExp(String.raw`\] Signal: ${WORDS} \(\d+\)`)],
  [/\*\*\* (?<signal>SIG[A-Z]+) (?:\(@0x\w+\) )?received/],
  [new RegExp(`Fatal Python error: ${WORDS}`)],
  [
    /Unexpected segmentation fault encountered in worker|Segfault encountered|Windows fatal exception: access violation/,
    BY_SIGNAL.SIGSEGV,
  ],
  [
    /terminate called (?:after|without)|double free or corruption|(?:free|malloc|munmap_chunk)\(\): (?:invalid|corrupted)|stack smashing detected|Check failure stack trace|Fatal Python error: |LLVM ERROR: /,
    ABORTED,
  ],
  // bash, dash and zsh.
  [new RegExp(String.raw`(?:: line \d+: +\d+ |^\[\d+\][+-]? +(?:\d+ )?)${WORDS}(?: |$)`)],
  [new RegExp(String.raw`(?:^|\]|^\d+: )${WORDS}(?: \(core dumped\)|: \d+)? *$`)],
  // Summaries that say only that something failed.
  [
    /ChildFailedError:|Error executing job with overrides|^Exited with exit code [1-9]|^Command exited with non-zero status|MPI_ABORT was invoked|exited with non-zero status, thus causing|Primary job +terminated normally, but|BAD TERMINATION OF ONE|wandb: .{0,60}(?:\(failed [1-9]|Program failed with code)/,
    FAILED,
  ],
];

/** Exceptions that only report another process's failure. */
export const ECHOES =
  /DataLoader worker \(pid\(s\) .{0,200}exited unexpectedly|CalledProcessError|Engine(?:Dead|Generate)Error|Engine core initialization failed|Engine process failed to start|WorkerProc initialization failed|(?:Ray)?Actor(?:Died|Unavailable)?Error|WorkerCrashedError|TuneError|BrokenP(?:ipeError|rocessPool)|EOFError$|ConnectionResetError|\b_?queue\.Empty|Pin memory thread exited|communicator was aborted|subprocesses has abruptly died|CancelledError/;

/** Exceptions whose message holds another process's traceback. */
export const WRAPPERS =
  /: Caught \w+ in (?:DataLoader worker|replica|pin memory)|ProcessRaisedException|RayTaskError|RemoteTraceback|error raised in its creation task/;

/** A job's script ends these itself. */
export const HELPER_ENDED =
  /(?:Terminated|Killed) {2,}.{0,40}\b(?:nvidia-smi|rocm-smi|tail|watch|sleep|tensorboard|dcgmi|vmstat|while)\b/;

/** Errors that are not exceptions with a traceback, such as argparse's and the shell's. */
export const PLAIN_ERRORS =
  /\.py: error: |python[\d.]*: (?:can't open file|No module named)|: line \d+: \S+: (?:command not found|No such file or directory|Permission denied)|^(?:ba|da)?sh: (?:\d+: )?\S+: (?:command )?not found|execve\(\): \S+: No such file|srun: error: Unable to (?:allocate|create step)|FATAL Flags parsing error|\bwhat\(\): +\S|^Error: No such (?:option|command)|^thread '.{0,80}' panicked at/;

/** The run got past whatever came before. */
export const SUCCESSES =
  /exits successfully|(?:completed|finished) successfully|[Tt]raining (?:is |has )?(?:completed?|finished)\b|`Trainer\.fit` stopped|'train_runtime'|"run_stop".{0,400}"success"/;
