# The parent of a queued command, and the writer of its log. It is a shell, so that the command, its output and its exit
# status outlast every Node process. It is the subreaper of the command's orphans, and descriptor 3 is the GPUs' lease.
# Given: NODE, LAUNCH, RUN (the run's folder), LOG (the log's folder) and FIRST (the offset at which this run's log starts).
# shellcheck shell=sh
trap '' HUP INT QUIT TERM USR1 USR2 ALRM PIPE XFSZ
umask 077
BLOCK=16384
PIECE_BYTES=4194304
LATEST_PIECES=3

# It writes over blanks, which a full disk allows.
record_end() {
  until printf '%s\nended\n' "$1" 1<>"$RUN/exit"; do
    [ -d "$RUN" ] || return
    sleep 1
  done
}

run_command() {
  # What the shell says of a signal, such as "Killed", tells that from an exit with the same status.
  said=$({
    (exec "$NODE" "$LAUNCH" exec "$RUN" 2>&4 >&4 3<&- 4>&-)
    echo "status $?"
    times
  } 2>&1)
  exec >&- 4>&-
  record_end "$said"
}

# Pieces are named for their offsets. The first stays, with the settings that a program prints as it starts.
# dd writes what it reads at once, and stops after so many reads, which bounds a piece.
write_log() {
  at=$FIRST
  for piece in "$LOG"/*.log; do
    piece=${piece##*/}
    [ "${piece%.log}" -gt "$at" ] && at=${piece%.log}
  done
  # A shell that cannot fork ends, and the command must still be read.
  trap 'exec cat >>"$LOG/$at.log"' EXIT
  size=$(wc -c <"$LOG/$at.log") || size=0
  while :; do
    if [ $((PIECE_BYTES - size)) -lt $BLOCK ]; then
      at=$((at + size)) size=0
      set -- "$@" "$at"
      [ $# -gt $LATEST_PIECES ] && rm -f "$LOG/$1.log" && shift
    fi
    if ! true >>"$LOG/$at.log"; then
      [ "$(dd bs=$BLOCK count=16 | wc -c)" -eq 0 ] && break
      true >"$RUN/lost"
      continue
    fi
    before=$size
    dd bs=$BLOCK count=$(((PIECE_BYTES - size) / BLOCK)) >>"$LOG/$at.log"
    status=$?
    size=$(wc -c <"$LOG/$at.log") || size=0
    [ $status -eq 0 ] && [ "$size" -eq "$before" ] && break
    [ $status -eq 0 ] || [ $status -gt 128 ] || true >"$RUN/lost"
  done
  trap - EXIT
}

run_command 4>&1 | {
  until (write_log); do sleep 0.1; done
  true >"$RUN/drained"
}
grep -q ended "$RUN/exit" || record_end ""

# What the command left behind stays our child until the runner lets go. With no runner, the lease must end some time.
left=1800
while [ -d "$RUN" ] && [ $((left -= 1)) -gt 0 ]; do sleep 1; done
