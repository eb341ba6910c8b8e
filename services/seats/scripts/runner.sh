# Runs the sandbox, which is the rest of the arguments, until it ends or the hub hangs up.
# It is told the prefix of the route and key files, and never reads them.
prefix=$1 socket=$2 edge=$3
shift 3
echo "$$ $(cut -d' ' -f22 /proc/$$/stat) $(cat /proc/sys/kernel/random/boot_id)" >"$prefix/runner"
[ -e "$prefix/open" ] || { echo "the run was torn down" >&2; exit 1; }

exec 3<&0 </dev/null
{ read -r _ <&3; kill -9 -$$; } >/dev/null 2>&1 &
exec 3<&-

# With no address for the edge, sshd listens on the socket.
if [ "$edge" ]; then
  socat "UNIX-LISTEN:$socket,fork,mode=600" "TCP:$edge,nodelay,connect-timeout=10" >/dev/null 2>&1 &
  until [ -S "$socket" ]; do
    kill -0 $! 2>/dev/null || { echo "socat could not listen on $socket" >&2; exit 1; }
    sleep 0.01
  done
fi
"$@" <"$prefix/prompt"
