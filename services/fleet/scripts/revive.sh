# Starts the Overdeck that a join installed, unless its user has stopped it. Arguments: its home, and this hub's id.
[ -x "$1/bin/odctl" ] || { echo "$1/bin/odctl is missing"; exit 1; }
"$1/bin/odctl" uplink revive "$2"
