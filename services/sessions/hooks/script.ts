/** The file whose presence holds tool calls back. It holds the pid of the Overdeck that made it. */
export const PAUSE_FILE = 'typing';

const MAX_SPOOLED = 1000;
const PAUSE_TICKS = 200;

/**
 * The hook: `sh hook.sh report|pause FOLDER`. It prints nothing and talks to nobody, so it behaves the same
 * whether Overdeck is up or down, and what it leaves in the folder is read whenever Overdeck gets to it.
 */
export const HOOK_SCRIPT = `
folder=$2
if [ "$1" = report ] && set -- "$folder"/*.json && [ $# -lt ${MAX_SPOOLED} ] && file=$(mktemp "$folder/XXXXXXXX"); then
  cat >"$file" && mv "$file" "$file.json" || rm -f "$file"
  exit 0
fi
cat >/dev/null
ticks=0
while [ $ticks -lt ${PAUSE_TICKS} ] && read -r pid <"$folder/${PAUSE_FILE}" && kill -0 "$pid"; do
  sleep 0.05
  ticks=$((ticks + 1))
done
`;
