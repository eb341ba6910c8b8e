# Starts the Overdeck that a join installed, unless its user has stopped it. Argument: its home.
[ -x "$1/bin/odctl" ] || { echo "$1/bin/odctl is missing"; exit 1; }
"$1/bin/odctl" uplink revive
