#!/bin/sh
# Installs the hub's system units and starts them. Run it as root, and again after each upgrade of odctl.
# `setup.sh ROOT` installs them in the system image at ROOT, and starts nothing.
set -eu
here=$(dirname "$0")
root=${1:-}

fail() {
  echo "setup.sh: $1" >&2
  exit 1
}

[ -n "$root" ] || [ "$(id -u)" = 0 ] || fail 'run this as root.'
[ -x "$root/usr/local/bin/odctl" ] ||
  fail 'there is no /usr/local/bin/odctl. Run: npm pack && sudo npm install --global --prefix /usr/local ./odctl-*.tgz'
if [ -z "$root" ]; then
  # The units' own PATH. They cannot see into anyone's home.
  PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
  for program in node nats-server git tmux curl ssh; do
    command -v "$program" >/dev/null || fail "$program is not in $PATH. Install it there."
  done
fi

units=$root/etc/systemd/system
install -D -m 644 -t "$units" "$here"/systemd/*.service "$here"/systemd/overdeck.target
install -D -m 644 -t "$units/overdeck-.service.d" "$here"/systemd/overdeck-.service.d/*.conf
install -D -m 755 -t "$root/usr/local/sbin" "$here/overdeck-admin"
systemd-sysusers --root="$root/" --inline 'u overdeck - Overdeck /var/lib/overdeck-ssh' 'g dialout -'
systemctl --root="$root/" enable overdeck.target
[ -z "$root" ] || exit 0

systemctl daemon-reload
systemctl restart overdeck.target
echo 'Overdeck is starting. `sudo overdeck-admin status` says when it is up.'
