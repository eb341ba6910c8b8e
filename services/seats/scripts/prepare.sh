# Makes a run's folders, and says where the host keeps what a seat needs: one `NAME VALUE` a line.
run=$1 bridge=$2 engine=$3
umask 077
[ "$(uname -s)" = Linux ] || { echo "seats need Linux, and this is $(uname -s)"; exit 1; }
prefix=$HOME/.odctl-seats/$run
mkdir -p "$prefix/work" "$prefix/tmp" && mkdir "$bridge" && : >"$prefix/open" || exit
echo "prefix $prefix"

for program in bwrap podman socat curl node "$engine"; do
  path=$(command -v "$program") && echo "$program $(readlink -f "$path")"
done
path=$(command -v "$engine") && head -c 64 "$path" | grep -aq '^#!.*node' && echo "needsNode yes"

case $engine in
claude) folder=${CLAUDE_CONFIG_DIR:-$HOME/.claude} login=.credentials.json settings=settings.json ;;
codex) folder=${CODEX_HOME:-$HOME/.codex} login=auth.json settings=config.toml ;;
esac
[ -f "$folder/$login" ] && echo "login $folder/$login"
[ -f "$folder/$settings" ] && echo "settings $folder/$settings"
true
