# Runs named steps, alone or side by side. A step that fails does not stop the others, so one run shows every failure.
# A step that runs in the background keeps its output in the folder $scratch until it is finished.

declare -A running=()
failed=()

# step NAME COMMAND...: runs a command, and shows its output as it comes.
step() {
  local status=0
  echo "=== $1"
  "${@:2}" || status=$?
  conclude "$1" "$status"
}

# start NAME COMMAND...: runs a command in the background, in a process group of its own.
start() {
  set -m
  ("${@:2}") </dev/null >"$scratch/$1.log" 2>&1 &
  running[$1]=$!
  set +m
}

# finish NAME...: waits for each of these steps, and shows its output.
finish() {
  local name status
  for name; do
    status=0
    wait "${running[$name]}" || status=$?
    unset "running[$name]"
    echo "=== $name"
    cat "$scratch/$name.log"
    conclude "$name" "$status"
  done
}

conclude() {
  local verdict=passed
  if (($2)); then
    verdict="FAILED with status $2"
    failed+=("$1")
  fi
  printf '=== %s %s, %d s into the run\n\n' "$1" "$verdict" "$SECONDS"
}

exit_if_any_failed() {
  if ((${#failed[@]})); then
    echo "Failed: ${failed[*]}" >&2
    exit 1
  fi
}

stop_steps() {
  local group
  for group in "${running[@]}"; do kill -- "-$group" 2>/dev/null || true; done
}
