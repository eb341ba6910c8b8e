# Says what a join needs to know, as lines of "KEY TEXT". It changes nothing.
home=${ODCTL_HOME:-$HOME/.odctl}
field() { sed -n "s/^ *\"$1\": \"\([a-z0-9_-]*\)\".*/\1/p" "$home/$2" 2>/dev/null; }

printf 'home %s\n' "$home"
printf 'platform %s\n' "$(uname -sm)"
printf 'machine %s\n' "$(field machine identity.json)"
printf 'hub %s\n' "$(field hub uplink.json)"
printf 'nats %s\n' "$(PATH=$home/bin:$PATH nats-server --version 2>/dev/null)"
for name in tar gzip npm; do
  printf '%s %s\n' "$name" "$(command -v "$name")"
done

# Every Node on the PATH, and last the one that an earlier join brought.
IFS=:
for folder in $PATH "$home/bin"; do
  [ -x "$folder/node" ] && printf 'node %s\t%s\n' "$("$folder/node" --version 2>/dev/null)" "$folder/node"
done
true
