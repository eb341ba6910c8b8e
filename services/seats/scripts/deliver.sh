# Reads a line of stdin into PREFIX.SUFFIX for each suffix, and the rest as the prompt. Then lists the files that are there.
prefix=$1
shift
umask 077
# A connection that was given up can still bring these bytes, after the teardown has come and gone.
trap '[ -e "$prefix/open" ] || { rm -f "$prefix".* "$prefix/prompt"; echo "the run was torn down"; exit 1; }' EXIT
for suffix; do
  read -r secret && printf '%s' "$secret" >"$prefix.$suffix" || exit
done
cat >"$prefix/prompt" || exit

for file in "$prefix".*; do
  [ ! -e "$file" ] || echo "${file##*.} $(stat -c %a "$file")"
done
