# shellcheck shell=bash
# Counts results, for scripts whose last line is "N passed, N failed".

passed=0
failed=0
skipped=0
failures=()

record_failure() {
  failed=$((failed + ${2:-1}))
  failures+=("$1")
}

# check NAME COMMAND...: counts the command as one result.
check() {
  say "$1"
  if "${@:2}"; then
    passed=$((passed + 1))
  else
    record_failure "$1"
  fi
}

# add_counts NAME STATUS LINE: adds the closing line of a runner that exited with STATUS.
# A runner that died, or that ran nothing, counts as a failure even if no test of it did.
add_counts() {
  local name=$1 status=$2 line=$3
  if [[ ! $line =~ ^([0-9]+)\ passed,\ ([0-9]+)\ failed(,\ ([0-9]+)\ skipped)?$ ]]; then
    record_failure "$name (no results)"
    return
  fi
  passed=$((passed + BASH_REMATCH[1]))
  skipped=$((skipped + ${BASH_REMATCH[4]:-0}))
  if ((BASH_REMATCH[2] > 0)); then
    record_failure "$name" "${BASH_REMATCH[2]}"
  elif ((status != 0)); then
    record_failure "$name (exit status $status)"
  elif ((BASH_REMATCH[1] == 0)); then
    record_failure "$name (no test ran)"
  fi
}

# Prints the closing line, and fails if anything did.
finish() {
  local failure line="$passed passed, $failed failed"
  for failure in "${failures[@]}"; do
    echo "FAILED: $failure"
  done
  ((skipped == 0)) || line+=", $skipped skipped"
  echo "$line"
  ((failed == 0))
}

# require NAME COMMAND...: a step that the rest cannot do without. It counts only if it fails.
require() {
  if ! ("${@:2}"); then
    record_failure "$1"
    finish
    exit 1
  fi
}
