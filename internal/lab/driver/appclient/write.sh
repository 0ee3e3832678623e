# Writes one numbered record after another. Its arguments are the command, its timeout and the pause in seconds, and a scratch file.
set -f
trap 'exit 0' TERM
export RECORD=0
while :; do
  RECORD=$((RECORD + 1))
  echo "begin $RECORD"
  timeout -s KILL "$2" sh -c "$1" </dev/null >"$4" 2>&1
  code=$? output=
  while read -r line || [ -n "$line" ]; do output="$output $line"; done <"$4"
  printf 'end %s %s %.2000s\n' "$RECORD" "$code" "$output"
  sleep "$3"
done
